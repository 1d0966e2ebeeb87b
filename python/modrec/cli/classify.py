"""What `modrec classify` prints."""

import json
import math
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from modrec.cli.interrupts import until_interrupted
from modrec.cli.progress import progress_bar
from modrec.cli.tables import print_summary
from modrec.evaluation.listing import Listing
from modrec.evaluation.summary import Summary
from modrec.io.annotating import Annotator
from modrec.io.opening import open_pipe, open_recording
from modrec.io.outputs import refuse_existing
from modrec.io.pipe import Pipe, is_pipe
from modrec.io.recording import Recording
from modrec.records.errors import ModrecError
from modrec.records.forms import STREAM
from modrec.records.result import Result
from modrec.records.tuning import Tuning
from modrec.records.units import with_prefix

if TYPE_CHECKING:
    from modrec.inference.model import Model


@dataclass(frozen=True)
class Outputs:
    as_json: bool
    annotate: bool
    plot: Path | None
    overwrite: bool
    lists_all: bool


def classify_files(
    files: list[str],
    sample_format: str | None,
    given: Tuning,
    model_path: str | None,
    device: str,
    outputs: Outputs,
) -> bool:
    """Print each file's results or what is wrong with it, and tell whether all could be read."""
    if outputs.plot:
        if len(files) > 1:
            raise ModrecError(f"--plot draws one file, but {len(files)} were given")
        refuse_existing(outputs.plot, outputs.overwrite)

    model = cache(lambda: _loaded(model_path, device))
    failures = []

    def fail(file: str, error: Exception) -> None:
        print(f"modrec: {file}: {error}", file=sys.stderr)
        failures.append(file)

    for file in files:
        try:
            recording, annotator = _opened(file, sample_format, given, outputs)
        except (ModrecError, OSError) as error:
            fail(file, error)
            continue
        loaded = model()
        try:
            results, listing = _classify(file, recording, loaded, outputs)
            if annotator:
                annotator.write(results)
            if outputs.plot and isinstance(recording, Recording):
                from modrec.evaluation.spectrogram import plot_recording

                plot_recording(outputs.plot, recording, results, Path(file).name, outputs.overwrite, listing)
        except BrokenPipeError:
            raise
        except (ModrecError, OSError) as error:
            fail(file, error)
    return not failures


def classify_radio(
    name: str | None,
    given: Tuning,
    gain_db: float | None,
    seconds: float | None,
    model_path: str | None,
    device: str,
    as_json: bool,
) -> None:
    """Print each result as it comes, from the radio that `open_radio` knows by this name."""
    if seconds is not None and not 0 < seconds < math.inf:
        raise ModrecError(f"--seconds is {seconds:g}; it must be a positive number")
    from modrec.inference.engine import Engine
    from modrec.radios.opening import open_radio
    from modrec.radios.streams import first_samples, paced, results_of

    with open_radio(name, given, gain_db) as radio:
        rate_hz, centre_hz = radio.tuning.sample_rate_hz or 1, radio.tuning.center_freq_hz or 0
        engine = Engine(rate_hz, centre_hz, model=_loaded(model_path, device))
        engine.reserve()
        with until_interrupted(radio.read() if radio.is_live else paced(radio.read())) as items:
            print(f"modrec: listening at {with_prefix(centre_hz, digits=9)}", file=sys.stderr)
            for result in results_of(first_samples(items, math.ceil(seconds * rate_hz)) if seconds else items, engine):
                print(json.dumps(result.as_dict()) if as_json else f"{result.time}  {result}", flush=True)


def _loaded(model_path: str | None, device: str) -> "Model":
    from modrec.inference.model import Model

    loaded = Model(model_path, device)
    print(f"modrec: {loaded}", file=sys.stderr)
    return loaded


def _opened(
    file: str, sample_format: str | None, given: Tuning, outputs: Outputs
) -> tuple[Recording | Pipe, Annotator | None]:
    if not is_pipe(file):
        recording = open_recording(file, sample_format, given.sample_rate_hz, given.center_freq_hz)
        return recording, Annotator(Path(file), recording) if outputs.annotate else None
    if outputs.annotate or outputs.plot:
        raise ModrecError("a pipe cannot be annotated or plotted; save it to a file")
    return open_pipe(file, sample_format, given), None


def _classify(file: str, recording: Recording | Pipe, model: "Model", outputs: Outputs) -> tuple[list[Result], Listing]:
    """Print a file's results, and return them too if they are to be annotated or drawn."""
    from modrec.inference.api import stream_results
    from modrec.inference.engine import Engine
    from modrec.radios.streams import results_of

    summary, kept = Summary(by_label=model.form != STREAM), []
    as_json, keeps = outputs.as_json, bool(outputs.annotate or outputs.plot)
    hidden = isinstance(recording, Pipe) or (as_json and sys.stdout.isatty())
    with progress_bar(Path(file).name, hidden) as show, ExitStack() as stack:
        if isinstance(recording, Pipe):
            results = results_of(stack.enter_context(until_interrupted(recording.read())), Engine(model=model))
        else:
            results = stream_results(recording, model, lambda done: show(done / max(recording.num_samples, 1)))
        for result in results:
            kept += [result] * keeps
            if as_json:
                print(json.dumps({"file": file, **result.as_dict()}), flush=True)
            if outputs.plot or not as_json:
                summary.add(result)
    listing = Listing(summary, recording.tuning.sample_rate_hz, recording.num_samples, folds=not outputs.lists_all)
    if not as_json:
        print_summary(file, recording, listing)
    return kept, listing
