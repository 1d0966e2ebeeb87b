"""What `modrec classify` prints."""

import json
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from modrec.cli.progress import progress_bar
from modrec.cli.tables import print_summary
from modrec.evaluation.summary import Summary
from modrec.io.annotating import Annotator
from modrec.io.opening import open_pipe, open_recording
from modrec.io.outputs import refuse_existing
from modrec.io.pipe import Pipe, is_pipe
from modrec.io.recording import Recording
from modrec.records.errors import ModrecError
from modrec.records.result import Result
from modrec.records.tuning import Tuning

if TYPE_CHECKING:
    from modrec.inference.model import Model


@dataclass(frozen=True)
class Outputs:
    as_json: bool
    annotate: bool
    plot: Path | None
    overwrite: bool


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

    @cache
    def model() -> "Model":
        from modrec.inference.model import Model

        loaded = Model(model_path, device)
        print(f"modrec: {loaded}", file=sys.stderr)
        return loaded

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
            results = _classify(file, recording, loaded, outputs.as_json, keeps=bool(annotator or outputs.plot))
            if annotator:
                annotator.write(results)
            if outputs.plot and isinstance(recording, Recording):
                from modrec.evaluation.spectrogram import plot_recording

                plot_recording(outputs.plot, recording, results, Path(file).name, outputs.overwrite)
        except BrokenPipeError:
            raise
        except (ModrecError, OSError) as error:
            fail(file, error)
    return not failures


def _opened(
    file: str, sample_format: str | None, given: Tuning, outputs: Outputs
) -> tuple[Recording | Pipe, Annotator | None]:
    if not is_pipe(file):
        recording = open_recording(file, sample_format, given.sample_rate_hz, given.center_freq_hz)
        return recording, Annotator(Path(file), recording) if outputs.annotate else None
    if outputs.annotate or outputs.plot:
        raise ModrecError("a pipe cannot be annotated or plotted; save it to a file")
    return open_pipe(file, sample_format, given), None


@contextmanager
def _ended_by_interrupt(pipe: Pipe) -> Iterator[None]:
    """A radio's stream has no other end, and what was heard must still be printed. A second Ctrl-C quits."""

    def end(*_: object) -> None:
        pipe.is_ended = True
        signal.signal(signal.SIGINT, before)

    before = signal.signal(signal.SIGINT, end)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


def _classify(file: str, recording: Recording | Pipe, model: "Model", as_json: bool, keeps: bool) -> list[Result]:
    from modrec.inference.api import stream_results

    summary, kept = Summary(), []
    hidden = isinstance(recording, Pipe) or (as_json and sys.stdout.isatty())
    ending = _ended_by_interrupt(recording) if isinstance(recording, Pipe) else nullcontext()
    with progress_bar(Path(file).name, hidden) as show, ending:
        for result in stream_results(recording, model, lambda done: show(done / max(recording.num_samples, 1))):
            kept += [result] * keeps
            if as_json:
                print(json.dumps({"file": file, **result.as_dict()}), flush=True)
            else:
                summary.add(result)
    if not as_json:
        print_summary(file, recording, summary)
    return kept
