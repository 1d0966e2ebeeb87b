"""`modrec bench` and `doctor`."""

import json
import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from modrec.cli.options import BaseModel, Device, hertz
from modrec.records.units import with_prefix

if TYPE_CHECKING:
    from modrec.evaluation.speed import Speed


def bench(
    rate: Annotated[
        str | None, typer.Option(metavar="HZ", help="Try this rate, in place of seeking the highest.")
    ] = None,
    signals: Annotated[int, typer.Option(min=0, max=256, help="Lasting signals in the band.")] = 8,
    seconds: Annotated[float, typer.Option(min=0, max=600, help="For each trial.")] = 3,
    model: BaseModel = None,
    device: Device = "auto",
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as one JSON object.")] = False,
) -> None:
    """Measure what sample rate this machine sustains."""
    from modrec.evaluation.speed import busy_band, measure, sustained
    from modrec.inference.model import Model
    from modrec.records.forms import STREAM

    rate_hz, loaded, trials = hertz(rate), Model(model, device), list["Speed"]()
    print(f"modrec: {loaded}, with {signals} signals", file=sys.stderr)

    def show(speed: "Speed") -> None:
        trials.append(speed)
        named = f", naming {speed.num_named} of {signals}" if loaded.form == STREAM else ""
        if not as_json:
            times = speed.achieved_hz / speed.sample_rate_hz
            print(f"At {with_prefix(speed.sample_rate_hz, 'S/s')} it runs at {times:.2f} times real time{named}.")

    if rate_hz is None:
        rate_hz = sustained(loaded, busy_band(signals), seconds, show)
        if not as_json:
            print(f"This machine sustains about {with_prefix(rate_hz, 'S/s', 2)}, less what the radio's driver takes.")
    else:
        show(measure(loaded, busy_band(signals), rate_hz, seconds))
    if as_json:
        about = {"model": loaded.version, "device": loaded.device.type, "signals": signals}
        print(json.dumps(about | {"sustained_hz": None if rate else rate_hz, "trials": list(map(asdict, trials))}))


def doctor() -> None:
    """Check the installation, and say how to fix what is wrong."""
    from modrec.flowgraphs.checkup import findings

    states = set()
    for name, state, text in findings():
        print(f"{state:7}{name:10} {text}", flush=True)
        states.add(state)
    if "FAULT" in states:
        raise typer.Exit(1)
