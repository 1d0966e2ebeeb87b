"""`modrec teach`, `learner`, `keys` and `models`."""

import logging
import math
import signal
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from modrec.cli.options import (
    BaseModel,
    Center,
    Device,
    Force,
    Key,
    Kind,
    Learner,
    Rate,
    SampleFormat,
    hertz,
)
from modrec.records.errors import ModrecError

if TYPE_CHECKING:
    from modrec.learner.capture import Capture
    from modrec.learner.client import Address
    from modrec.models.store import Line

models = typer.Typer(no_args_is_help=True, help="See and undo what has been taught.")


def _opened(model: str | None, learner: str = "", key: Path | None = None) -> "tuple[Address, Line]":
    from modrec.learner.client import Address
    from modrec.models.bundle import Bundle

    address = Address.of(learner, key)
    return address, address.store.line(Bundle.open(model))


def _learn(address: "Address", line: "Line", captures: "Iterable[Capture]", device: str) -> None:
    from modrec.cli.progress import progress_bar
    from modrec.learner.client import outcomes, reached, summary

    captures = list(captures)
    logging.getLogger("modrec.learner").setLevel(logging.WARNING)  # its news is printed below
    with progress_bar("teaching") as show, reached(address, device, show) as call:
        for capture in captures:
            call(address.request(line, "capture", about=capture.about, more=capture is not captures[-1]), capture.data)
        found, version = outcomes(call, address.request(line, "outcomes", ids=[own.id for own in captures]), print)
    if all(outcome.state == "live" for outcome in found.values()):
        print(*summary(list(found.values())), f"The model is {version}.", sep="\n")
    else:
        raise ModrecError("\n".join(summary(list(found.values()))))


def teach(
    label: Annotated[str, typer.Argument(help="Any printable text. An earlier label gets more examples.")],
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Recordings: SigMF, WAV, raw IQ and others.")],
    kind: Kind = None,
    freq: Annotated[str | None, typer.Option(metavar="HZ", help="Take the signal here, not the strongest.")] = None,
    sample_format: SampleFormat = None,
    rate: Rate = None,
    center: Center = None,
    model: BaseModel = None,
    force: Force = False,
    learner: Learner = "",
    key: Key = None,
    device: Device = "auto",
) -> None:
    """Teach a new mode or system from recordings. It returns when the classifier can answer the label."""
    from modrec.inference.model import Model
    from modrec.io.opening import open_recording
    from modrec.learner.capture import About
    from modrec.learner.taking import captures_in
    from modrec.models.bundle import SHIPPED
    from modrec.records.forms import STREAM

    about, (address, line) = (
        About.of(label=label, kind=kind, force=force, time=time.time()),
        _opened(model, learner, key),
    )
    is_wideband, captures = line.base.manifest.form == STREAM, []
    wideband = Model(line.base.path if is_wideband else SHIPPED / "wideband", device, pinned=0)
    for file in files:
        try:
            recording = open_recording(file, sample_format, hertz(rate), hertz(center))
            for capture, what in captures_in(recording, wideband, about, hertz(freq), is_wideband):
                print(f"{file}: took {what}")
                captures.append(capture)
        except ModrecError as error:
            raise ModrecError(f"{file}: {error}. Nothing was taught") from error
    _learn(address, line, captures, device)


def learner(
    listen: Annotated[
        str | None, typer.Option(metavar="tcp://ADDRESS:PORT", help="Also serve receivers that have keys.")
    ] = None,
    idle: Annotated[
        float, typer.Option(metavar="SECONDS", min=0, help="End after this long with nothing to do.")
    ] = math.inf,
    stop: Annotated[bool, typer.Option("--stop", help="End the learner that is running.")] = False,
    device: Device = "auto",
) -> None:
    """Learn in the background from the captures that it is sent."""
    from modrec.learner.client import Address
    from modrec.learner.wire import Request

    address = Address.of()
    if stop:
        address.call(Request(op="stop"))
        address.store.lock().acquire(timeout=60).lock.release()
        return
    from modrec.inference.runtimes import check_device
    from modrec.learner.server import serve

    check_device(device)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    ready = f"The learner is ready, with the store {address.store.path}"
    serve(
        address.store,
        listen,
        idle,
        device,
        on_ready=lambda at: print(f"{ready}, at {at}" if at else ready, flush=True),
    )


def keys(file: Annotated[Path, typer.Argument(help="A new file, to copy to one remote receiver.")]) -> None:
    """Make a key with which a remote receiver may use this machine's learner."""
    from modrec.learner.keys import make_key
    from modrec.models.store import Store

    entry = make_key(Store.open(), file)
    print(f"Copy {file} to the receiver, and give it there as the key. To shut it out, delete {entry}.")


def _ask(model: str | None, device: str, op: Any, **fields: Any) -> None:
    from modrec.inference.runtimes import check_device
    from modrec.learner.client import reached

    check_device(device)
    address, line = _opened(model)
    with reached(address, device) as call:
        print(call(address.request(line, op, **fields), b"")[0]["text"])


@models.command("list")
def list_models(model: BaseModel = None) -> None:
    """Show the taught labels, and the versions of the model."""
    from modrec.cli.tables import print_line
    from modrec.models.store import Store

    store = Store.open()
    for line in [_opened(model)[1]] if model else map(store.line_named, store.line_names() or ["wideband"]):
        print_line(line)


@models.command()
def rollback(model: BaseModel = None, device: Device = "auto") -> None:
    """Undo the last change."""
    _ask(model, device, "rollback")


@models.command()
def forget(label: str, model: BaseModel = None, device: Device = "auto") -> None:
    """Unlearn a taught label."""
    _ask(model, device, "forget", label=label)


@models.command()
def consolidate(model: BaseModel = None, device: Device = "auto") -> None:
    """Adapt the network to the taught modes now, as a learner does in the background."""
    _ask(model, device, "consolidate")


@models.command()
def rebuild(model: BaseModel = None, device: Device = "auto") -> None:
    """Learn any captures that the current version lacks. After an upgrade this happens by itself."""
    _ask(model, device, "rebuild")


@models.command()
def export(output: Annotated[Path, typer.Argument(help="A new folder.")], model: BaseModel = None) -> None:
    """Copy the current version, with its captures, to a folder that serves as --model and for import."""
    from modrec.learner.exchange import export_line

    print(f"{output} holds model {export_line(_opened(model)[1], output).manifest.version}.")


@models.command("import")
def import_captures(
    folder: Annotated[Path, typer.Argument(help="What export wrote.")], model: BaseModel = None, device: Device = "auto"
) -> None:
    """Learn what another store was taught, beside what this one knows."""
    from modrec.inference.runtimes import check_device
    from modrec.learner.exchange import exported_captures

    check_device(device)
    address, line = _opened(model)
    _learn(address, line, exported_captures(folder, line), device)
