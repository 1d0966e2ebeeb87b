"""The `modrec` command. Heavy packages are imported inside the commands, so that `--help` is quick."""

from pathlib import Path
from typing import Annotated

import typer

from modrec.cli import capture, learning, machine, research, studies, watching
from modrec.cli.options import (
    BaseModel,
    Center,
    Device,
    OneLineErrors,
    Overwrite,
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
        list[str], typer.Argument(metavar="FILE...", help="SigMF, WAV or raw recordings; - is standard input.")
    ],
    sample_format: SampleFormat = None,
    rate: Rate = None,
    center: Center = None,
    model: BaseModel = None,
    device: Device = "auto",
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object for each result.")] = False,
    annotate: Annotated[
        bool, typer.Option("--annotate", help="Add the results to each file's SigMF metadata.")
    ] = False,
    plot: Annotated[Path | None, typer.Option(metavar="PNG", help="Draw one file's labelled spectrogram.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Name every signal in recordings."""
    from modrec.cli.classify import Outputs, classify_files

    given, outputs = Tuning(hertz(rate), hertz(center)), Outputs(as_json, annotate, plot, overwrite)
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
