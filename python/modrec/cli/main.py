"""The `modrec` command. Heavy packages are imported inside the commands, so that `--help` is quick."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from modrec.cli import research, studies
from modrec.cli.options import MODEL_HELP, Device, StandardError, plain_errors
from modrec.records.errors import ModrecError
from modrec.records.units import parse_hertz

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def main() -> None:
    """Name the modulation of every signal in a radio band."""
    logging.basicConfig(format="modrec: %(message)s", handlers=[StandardError()])
    logging.getLogger("modrec").setLevel(logging.INFO)


@app.command()
def classify(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="SigMF, WAV or raw recordings.")],
    sample_format: Annotated[
        str | None, typer.Option("--format", metavar="cu8|ci8|ci16|cf32|rf32|...", help="Sample format of raw files.")
    ] = None,
    rate: Annotated[str | None, typer.Option(metavar="HZ", help="Sample rate, such as 2.4M.")] = None,
    center: Annotated[str | None, typer.Option(metavar="HZ", help="Centre frequency, such as 433.92M.")] = None,
    model: Annotated[Path | None, typer.Option(help=MODEL_HELP)] = None,
    device: Device = "auto",
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object for each result.")] = False,
) -> None:
    """Name every signal in recordings."""
    from modrec.cli.classify import classify_files

    with plain_errors():
        rate_hz, center_hz = (None if text is None else parse_hertz(text) for text in (rate, center))
        if not classify_files(files, sample_format, rate_hz, center_hz, model, device, as_json):
            raise typer.Exit(1)


@app.command()
def demo(
    seed: Annotated[int, typer.Option(min=0, help="Picks the signals' data and noise.")] = 0, device: Device = "auto"
) -> None:
    """Run a flowgraph on a simulated band, and print what was sent beside what was heard."""
    with plain_errors():
        try:
            from modrec.flowgraphs.demo import SAMPLE_RATE_HZ, run_demo
        except ModuleNotFoundError as error:
            raise ModrecError(f"the demo needs GNU Radio 3.10: {error}") from error
        from modrec.cli.tables import print_comparison

        print_comparison(run_demo(seed, device), SAMPLE_RATE_HZ)


for command in (research.generate, research.train, research.evaluate):
    app.command()(command)
app.add_typer(studies.app, name="study")
