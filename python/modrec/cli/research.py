"""The commands that make datasets, train and evaluate."""

import json
from pathlib import Path
from typing import Annotated

import typer

from modrec.cli.options import MODEL_HELP, Device, Overwrite
from modrec.records.errors import ModrecError
from modrec.records.forms import STREAM

_DATA_HELP = "A dataset's recipe, HDF5, .npz, a RadioML pickle, or a folder of SigMF recordings."


def generate(
    recipe: Annotated[Path, typer.Argument(help="A dataset's recipe, such as recipes/datasets/rice.toml.")],
    output: Annotated[Path, typer.Argument(help="A new HDF5 file, or for scenes a new folder.")],
    seed: Annotated[int | None, typer.Option(help="In place of the recipe's.")] = None,
    frames: Annotated[int | None, typer.Option(help="For each mode and step, in place of the recipe's.")] = None,
    scenes: Annotated[int | None, typer.Option(help="How many, in place of the recipe's.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Make labelled frames, or whole bands as annotated SigMF, from simulated signals."""
    from modrec.cli.progress import progress_bar
    from modrec.datasets.generation import DatasetRecipe, write_dataset
    from modrec.datasets.scenes import SceneRecipe, makes_scenes, write_scenes

    given = {"seed": seed, "frames": frames, "scenes": scenes}
    changes = {key: value for key, value in given.items() if value is not None}
    kind, other = ("scenes", "frames") if makes_scenes(recipe) else ("frames", "scenes")
    if other in changes:
        raise ModrecError(f"{recipe} makes {kind}; give --{kind}, not --{other}")
    with progress_bar(output.name) as show:
        if kind == "scenes":
            bands = SceneRecipe.load(recipe).changed(**changes)
            made = f"{bands.scenes:,} scenes with {write_scenes(bands, output, show):,} transmitters"
        else:
            loaded = DatasetRecipe.load(recipe).changed(**changes)
            write_dataset(loaded, output, overwrite, show)
            made = f"{loaded.num_frames:,} {loaded.form}"
    print(f"{output}: {made}")


def train(
    recipe: Annotated[Path, typer.Argument(help="A model's recipe, such as recipes/frames.toml.")],
    output: Annotated[Path, typer.Argument(help="A new folder for the model.")],
    data: Annotated[Path | None, typer.Option(help=f"In place of the recipe's. {_DATA_HELP}")] = None,
    parent: Annotated[
        str | None, typer.Option("--from", help=f"Add the data's modes to this model. {MODEL_HELP}")
    ] = None,
    work: Annotated[Path | None, typer.Option(help="Keep examples and checkpoints here, not in OUTPUT.work.")] = None,
    device: Device = "auto",
) -> None:
    """Train a model. After a kill, the same command carries on."""
    from modrec.cli.progress import progress_bar
    from modrec.training.api import train

    with progress_bar(output.name) as show:
        bundle = train(recipe, output, data, parent=parent, work=work, device=device, on_progress=show)
    if bundle:
        print(json.dumps(bundle.manifest.scores))


def evaluate(
    model: Annotated[str, typer.Argument(help=MODEL_HELP)],
    data: Annotated[Path, typer.Argument(help=_DATA_HELP)],
    report: Annotated[Path, typer.Argument(help="A new page; its numbers go beside it.")] = Path("report.html"),
    device: Device = "auto",
    overwrite: Overwrite = False,
) -> None:
    """Score a wideband model on annotated recordings, or a frame or image model on frames that are new to it."""
    from modrec.cli.progress import progress_bar
    from modrec.cli.tables import print_table
    from modrec.evaluation.band_report import counts_in_words, summary_tables, write_band_report
    from modrec.evaluation.datasets import predict, unseen_data
    from modrec.evaluation.page import check_free
    from modrec.evaluation.recordings import evaluate_recordings
    from modrec.evaluation.report import headline_table, write_report
    from modrec.inference.model import Model

    check_free(report, overwrite)
    loaded = Model(model, device, pinned=0)
    with progress_bar(data.name) as show:
        if loaded.form == STREAM:
            write_band_report(report, numbers := evaluate_recordings(loaded, data, show), overwrite)
            tables = summary_tables(numbers)
        else:
            with unseen_data(loaded, data) as (frames, what):
                numbers = write_report(report, predict(loaded, frames, show), loaded.version, what, overwrite)
            tables = [headline_table(numbers)]
    print(f"{loaded}, scored on {numbers['data']}")
    for headers, *rows in tables:
        print_table(headers, rows)
        print()
    if loaded.form == STREAM:
        print(counts_in_words(numbers))
    print(f"The report is {report}, and its numbers are in {report.with_suffix('.json')}.")
