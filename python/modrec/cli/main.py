"""The `modrec` command. Heavy packages are imported inside the commands, so that `--help` is quick."""

from pathlib import Path
from typing import Annotated

import typer

from modrec.cli import capture, learning, machine, research, studies, watching
from modrec.cli.options import (
    BaseModel,
    Center,
    Device,
    Gain,
    OneLineErrors,
    Overwrite,
    RadioDevice,
    Rate,
    SampleFormat,
    hertz,
    start_logging,
)
from modrec.records.errors import ModrecError
from modrec.records.tuning import Tuning

app = typer.Typer(cls=OneLineErrors, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def main() -> None:
    """Name the modulation of every signal in a radio band."""
    start_logging()


@app.command()
def classify(
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="FILE...", help="Recordings: SigMF, WAV, raw IQ and others; - is standard input."),
    ] = None,
    radio: RadioDevice = None,
    simulate: Annotated[bool, typer.Option("--simulate", help="Listen to a simulated radio.")] = False,
    gain: Gain = None,
    seconds: Annotated[
        float | None, typer.Option(metavar="S", help="How long to listen to the radio; by default until Ctrl-C.")
    ] = None,
    sample_format: SampleFormat = None,
    rate: Rate = None,
    center: Center = None,
    model: BaseModel = None,
    device: Device = "auto",
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object for each result.")] = False,
    lists_all: Annotated[
        bool, typer.Option("--all", help="List and draw each channel of a hopper, and each faint tone.")
    ] = False,
    annotate: Annotated[
        bool, typer.Option("--annotate", help="Add the results to each file's SigMF metadata.")
    ] = False,
    plot: Annotated[Path | None, typer.Option(metavar="PNG", help="Draw one file's labelled spectrogram.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Name every signal in recordings, or on one frequency of a radio."""
    from modrec.cli.classify import Outputs, classify_files, classify_radio

    given, outputs = Tuning(hertz(rate), hertz(center)), Outputs(as_json, annotate, plot, overwrite, lists_all)
    if bool(files) + (radio is not None) + simulate != 1:
        raise typer.BadParameter("give one of FILE, --radio and --simulate")
    if not files:
        if sample_format or annotate or plot:
            raise ModrecError("--format, --annotate and --plot are for files, not for a radio")
        classify_radio(radio, given, gain, seconds, model, device, as_json)
        return
    if gain is not None or seconds is not None:
        raise ModrecError("--gain and --seconds are for a radio, not for files")
    if not classify_files(files, sample_format, given, model, device, outputs):
        raise typer.Exit(1)


@app.command()
def demo(
    seed: Annotated[int, typer.Option(min=0, help="Picks the signals' data and noise.")] = 0, device: Device = "auto"
) -> None:
    """Run a flowgraph on a simulated band, and print what was sent beside what was heard."""
    try:
        from modrec.flowgraphs.demo import SAMPLE_RATE_HZ, run_demo
    except ImportError as error:
        raise ModrecError(f"the demo needs GNU Radio 3.10: {error}") from error
    from modrec.cli.tables import print_comparison

    pairs = run_demo(seed, device)
    print("To watch a simulated band on a labelled waterfall, and teach it a mode: ./run monitor\n")
    print_comparison(pairs, SAMPLE_RATE_HZ)


app.command()(learning.teach)
app.command("capture")(capture.capture_and_label)
app.add_typer(learning.models, name="models")
for command in (
    watching.monitor,
    watching.scan,
    watching.link_grc,
    learning.learner,
    learning.keys,
    research.generate,
    research.train,
    research.evaluate,
    machine.bench,
    machine.doctor,
):
    app.command()(command)
app.add_typer(studies.app, name="study")
