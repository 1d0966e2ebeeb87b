"""`modrec study`."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from modrec.cli.options import Device

app = typer.Typer(no_args_is_help=True, help="Repeat a paper's experiments. After a kill, the same command carries on.")

Recipe = Annotated[Path | None, typer.Option(help="A file of the keys that differ from the shipped recipe.")]
Quick = Annotated[bool, typer.Option("--quick", help="The main methods, at a scale of about five minutes.")]
Scale = Annotated[
    float | None, typer.Option(min=0.001, help="The share of the paper's frames, in place of the recipe's.")
]
Methods = Annotated[list[str] | None, typer.Option("--method", help="Run this method alone. May be repeated.")]
Work = Annotated[Path, typer.Option(help="Keeps the datasets, each finished run, and the reports.")]
Jobs = Annotated[int | None, typer.Option(min=1, help="Runs at a time; by default one for each core.")]
Json = Annotated[bool, typer.Option("--json", help="Print the numbers as one JSON object.")]


def _study(
    study: Any, run: Callable[..., Any], report: Any, work: Path, device: str, jobs: int | None, as_json: bool
) -> None:
    from modrec.cli.tables import print_table
    from modrec.evaluation.page import write_page
    from modrec.inference.runtimes import choose_device
    from modrec.studies.jobs import digest

    numbers = run(study, work / study.name, choose_device(device), jobs)
    page = work / study.name / f"report-{digest(study)}.html"
    write_page(page, f"The {study.name} study", report.sections(numbers), numbers, overwrite=True)
    if as_json:
        print(json.dumps(numbers))
    else:
        headers, *rows = report.final_table(numbers)
        print_table(headers, rows)
    typer.echo(f"The plots are in {page}, and the numbers beside it.", err=True)


@app.command()
def incremental(
    recipe: Recipe = None,
    quick: Quick = False,
    scale: Scale = None,
    methods: Methods = None,
    work: Work = Path("work"),
    device: Device = "auto",
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Learn 13 modes in six stages, by the first paper's method, its baselines and ours."""
    from modrec.studies import incremental_report
    from modrec.studies.incremental import IncrementalStudy, run_study

    study = IncrementalStudy.read(recipe, quick, scale=scale, methods=methods)
    _study(study, run_study, incremental_report, work, device, jobs, as_json)


@app.command()
def curriculum(
    recipe: Recipe = None,
    quick: Quick = False,
    scale: Scale = None,
    methods: Methods = None,
    radioml: Annotated[Path | None, typer.Option(help="RadioML 2016.10b, for Figure 13.")] = None,
    work: Work = Path("work"),
    device: Device = "auto",
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Name 11 modes from IF images, with and without a mentor, against the second paper's baselines and ours."""
    from modrec.studies import curriculum_report
    from modrec.studies.curriculum import CurriculumStudy, run_study

    study = CurriculumStudy.read(recipe, quick, scale=scale, methods=methods, radioml=radioml and str(radioml))
    _study(study, run_study, curriculum_report, work, device, jobs, as_json)
