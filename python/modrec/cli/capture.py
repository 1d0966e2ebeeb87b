"""The dialogue of `apps/capture_and_label.py`."""

import math
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from modrec.cli.interrupts import sigterm_as_ctrl_c
from modrec.cli.options import (
    BaseModel,
    Center,
    Device,
    Force,
    Gain,
    Key,
    Kind,
    Learner,
    RadioDevice,
    Rate,
    SampleFormat,
    hertz,
    plain_errors,
    start_logging,
)
from modrec.records.errors import ModrecError
from modrec.records.tuning import Tuning

if TYPE_CHECKING:
    from modrec.learner.capture import Capture
    from modrec.learner.keeping import Signal
    from modrec.learner.listening import Listener

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


def _stream(
    stack: ExitStack,
    radio: str | None,
    file: Path | None,
    zmq: str | None,
    simulate: bool,
    tuning: Tuning,
    gain: float | None,
    sample_format: str | None,
) -> Iterator[Any]:
    from modrec.io.opening import open_recording
    from modrec.learner.subscribing import subscribed
    from modrec.radios.opening import open_radio

    if sum(map(bool, (radio, file, zmq, simulate))) != 1:
        raise ModrecError("give one of --radio, --file, --zmq and --simulate")
    if radio or simulate:
        return stack.enter_context(open_radio(radio or None, tuning, gain)).read()
    if file:
        try:
            return open_recording(file, sample_format, tuning.sample_rate_hz, tuning.center_freq_hz).read()
        except ModrecError as error:
            raise ModrecError(f"{file}: {error}") from error
    if not tuning.sample_rate_hz:
        raise ModrecError("a ZMQ stream does not tell its rate; give --rate")
    return subscribed(zmq or "", tuning)


def _picked(listener: "Listener", seconds: float, pick: str | None) -> "Signal":
    from modrec.cli.tables import print_signals

    while True:
        print("Listening...", flush=True)
        listener.listen(seconds)
        signals = listener.ranked()
        print_signals(signals)
        if listener.has_ended and not signals:
            raise ModrecError("no signal was heard")
        answer = pick or typer.prompt("Which one? Its number, or Enter to listen on", "", show_default=False).strip()
        try:
            if answer:
                return listener.chosen(answer)
        except ModrecError as error:
            if pick:
                raise
            print(error)


def _set_aside(captures: "list[Capture]") -> None:
    from modrec.models.store import Store

    folder = Store.open().folder("unlabelled")
    for capture in captures:
        if not (folder / capture.id).exists():
            capture.save(folder / capture.id)
    print(f"\nThe captures are kept in {folder}, for `modrec teach`.", file=sys.stderr)


def _asked_label() -> str:
    from modrec.learner.capture import checked_label

    while True:
        # `input` misses a signal that comes between its prompt and its read, and then waits for ever.
        print("What is it called: ", end="", flush=True)
        if not (line := sys.stdin.readline()):
            raise typer.Abort
        try:
            return checked_label(line.rstrip("\r\n"))
        except ModrecError as error:
            print(error)


@app.command()
def capture_and_label(
    radio: RadioDevice = None,
    file: Annotated[Path | None, typer.Option(help="A recording.")] = None,
    zmq: Annotated[str | None, typer.Option(metavar="ENDPOINT", help="What a flowgraph's ZMQ PUB Sink sends.")] = None,
    simulate: Annotated[bool, typer.Option("--simulate", help="A simulated band with one unknown mode.")] = False,
    rate: Rate = None,
    center: Center = None,
    gain: Gain = None,
    sample_format: SampleFormat = None,
    listen: Annotated[
        float, typer.Option(metavar="SECONDS", min=0.01, help="How long, before it lists the signals.")
    ] = 5,
    pick: Annotated[
        str | None,
        typer.Option(
            metavar="N|strongest|unknown|@HZ", help="The signal, without asking: `unknown` is the strongest such."
        ),
    ] = None,
    label: Annotated[str | None, typer.Option(help="Its name, without asking.")] = None,
    kind: Kind = None,
    count: Annotated[int, typer.Option(min=1, max=50, help="The most captures to send.")] = 5,
    wait: Annotated[
        float | None, typer.Option(metavar="SECONDS", min=0, help="How long to wait for more like it, without asking.")
    ] = None,
    force: Force = False,
    model: BaseModel = None,
    device: Device = "auto",
    learner: Learner = "",
    key: Key = None,
) -> None:
    """Pick a signal from the air, name it, and have the running classifiers answer with that name."""
    from modrec.cli.sketch import sketch
    from modrec.inference.model import Model
    from modrec.learner.capture import About
    from modrec.learner.client import Address
    from modrec.learner.listening import Listener
    from modrec.learner.sender import Sender
    from modrec.models.bundle import SHIPPED, Bundle
    from modrec.records.forms import STREAM

    start_logging()
    with plain_errors(), sigterm_as_ctrl_c(), ExitStack() as stack:
        About.of(label="any" if label is None else label, kind=kind)
        address = Address.of(learner, key)
        line = address.store.line(Bundle.open(model))
        items = _stream(stack, radio, file, zmq, simulate, Tuning(hertz(rate), hertz(center)), gain, sample_format)
        is_wideband = line.base.manifest.form == STREAM
        with closing(Sender(address, line, lambda text: print(text, flush=True), device)) as sender, closing(items):  # type: ignore[type-var]
            wideband = Model(line.base.path if is_wideband else SHIPPED / "wideband", device, learner=learner)
            listener = Listener(items, wideband, is_wideband, count)
            signal = _picked(listener, math.inf if file else listen, pick)
            print(sketch(signal.captures[max(signal.captures)]))
            try:
                name = label or _asked_label()
            except (KeyboardInterrupt, typer.Abort):
                _set_aside(listener.captures_like(signal))
                raise
            try:
                if (held := len(listener.captures_like(signal))) < count and not listener.has_ended:
                    if wait is None:
                        question = f"It has {held} of {count} captures. How many seconds should it wait for more"
                        wait = 10 if label and pick else typer.prompt(question, 10.0)
                    listener.wait_for_more(signal, wait)
            finally:
                captures = listener.labelled(signal, label=name, kind=kind, force=force, time=time.time())
                sender.send(captures)
                print(
                    f"{len(captures)} captures of {name} are saved. If you stop now, they are still learnt.", flush=True
                )
            found, version = sender.results.get()
    if not any(outcome.state == "live" for outcome in found):
        raise typer.Exit(1)
    print(f"The model is {version}.")
