"""`modrec monitor`, `scan` and `link-grc`."""

import json
import os
import signal
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import typer

from modrec.cli.interrupts import handling, until_interrupted
from modrec.cli.options import (
    BaseModel,
    Center,
    Device,
    Gain,
    Key,
    Learner,
    RadioDevice,
    Rate,
    SampleFormat,
    hertz,
)
from modrec.records.errors import ModrecError
from modrec.records.forms import STREAM
from modrec.records.tuning import Tuning


def monitor(
    file: Annotated[
        Path | None,
        typer.Argument(help="A recording; - is standard input. With no file and no radio, a simulated band."),
    ] = None,
    radio: RadioDevice = None,
    center: Center = None,
    rate: Rate = None,
    gain: Gain = None,
    sample_format: SampleFormat = None,
    model: BaseModel = None,
    device: Device = "auto",
    learner: Learner = "",
    key: Key = None,
) -> None:
    """Open a waterfall with a label on every signal, and teach new ones from it."""
    if file and radio is not None:
        raise ModrecError("give a file or --radio, not both")
    if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"} & set(os.environ):
        raise ModrecError("there is no display for a window; `modrec scan` and `modrec classify --plot` need none")
    try:
        from PyQt5.QtCore import QTimer
        from PyQt5.QtWidgets import QApplication

        from modrec.gui.receiver import Receiver
    except ImportError as error:
        raise ModrecError(f"the monitor needs PyQt5 and pyqtgraph: {error}") from error
    from modrec.inference.model import Model
    from modrec.io.opening import open_pipe, open_recording
    from modrec.io.pipe import STANDARD_INPUT, Pipe, is_pipe
    from modrec.io.recording import Recording
    from modrec.learner.client import Address
    from modrec.learner.mirror import Mirror
    from modrec.radios.opening import open_radio

    tuning, address = Tuning(hertz(rate), hertz(center)), Address.of(learner, key)
    recording: Recording | Pipe | None = None
    try:
        if file and is_pipe(file):
            # Python aborts at its exit if a thread is still waiting in `sys.stdin`, so that is opened once more.
            recording = open_pipe("/dev/stdin" if str(file) == STANDARD_INPUT else file, sample_format, tuning)
        elif file:
            recording = open_recording(file, sample_format, tuning.sample_rate_hz, tuning.center_freq_hz)
    except ModrecError as error:
        raise ModrecError(f"{file}: {error}") from error
    with ExitStack() as stack:
        source = recording or stack.enter_context(open_radio(radio, tuning, gain))
        loaded = Model(model, device, learner=learner)
        loaded.bundle.require(STREAM, "the monitor has")
        if learner:
            Mirror(address, loaded.line)
        application = QApplication(["modrec"])
        window = Receiver(source, loaded, address)
        with handling(signal.SIGINT, lambda *_: QTimer.singleShot(0, window.close)):
            window.show()
            application.exec_()


def scan(
    ranges: Annotated[list[str], typer.Argument(metavar="RANGE...", help="Such as 88M:108M, or one frequency.")],
    radio: RadioDevice = None,
    simulate: Annotated[bool, typer.Option("--simulate", help="Scan a simulated band.")] = False,
    rate: Rate = None,
    gain: Gain = None,
    ppm: Annotated[float, typer.Option(min=-1000, max=1000, help="How fast the radio's clock runs.")] = 0,
    dwell: Annotated[
        float, typer.Option(metavar="SECONDS", min=0.01, max=3600, help="How long to listen at each step.")
    ] = 1,
    settle: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", min=0, max=60, help="What to discard after a retune; by default, enough."),
    ] = None,
    passes: Annotated[int, typer.Option(min=0, help="How often to go through the ranges; 0 until Ctrl-C.")] = 2,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="RANGE", help="Leave out what is here. May be repeated.")
    ] = None,
    model: BaseModel = None,
    device: Device = "auto",
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object for each transmitter.")] = False,
) -> None:
    """Step a radio, by default the first on USB, across ranges, and list each transmitter once."""
    from modrec.cli.progress import progress_bar
    from modrec.cli.tables import print_transmitters
    from modrec.inference.model import Model
    from modrec.radios.opening import open_radio
    from modrec.radios.scanning import Scan, parse_range

    if radio and simulate:
        raise ModrecError("give --radio or --simulate, not both")
    wanted, ignored = ([parse_range(text) for text in texts] for texts in (ranges, ignore or []))

    def report(row: dict[str, Any], final: bool = False) -> None:
        if as_json and (final or not passes):
            print(json.dumps(row | {"final": final}), flush=True)

    with open_radio(None if simulate else radio or "", Tuning(hertz(rate), sum(wanted[0]) / 2), gain) as source:
        source.settle_s, loaded = settle, Model(model, device)
        loaded.bundle.require(STREAM, "a scan has")
        found = Scan(source, loaded, wanted, ignored, dwell, ppm, report)
        with until_interrupted(source.read()) as items:
            try:
                with progress_bar(f"{len(found.steps)} steps", as_json and not passes and sys.stdout.isatty()) as show:
                    found.run(passes, show, items)
            finally:  # what was heard before a radio failed is still worth having
                for row in found.rows():
                    report(row, final=True)
                if not as_json:
                    print_transmitters(found.rows())


def link_grc(remove: Annotated[bool, typer.Option("--remove", help="Undo it.")] = False) -> None:
    """Make the blocks appear, and run, in a GNU Radio Companion that is started the usual way."""
    from modrec.flowgraphs import linking

    if remove:
        linking.unlink_grc()
    else:
        print("The blocks are linked into {}, and {} brings in their code.".format(*linking.link_grc()))
