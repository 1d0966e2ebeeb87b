"""Runs a wideband model over annotated recordings, and scores it."""

import logging
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from modrec.datasets.annotated import sigmf_paths
from modrec.datasets.scenes import SceneRecipe, makes_scenes, write_scenes
from modrec.evaluation.answers import Answers
from modrec.evaluation.band_metrics import band_metrics
from modrec.evaluation.transmitters import judge
from modrec.inference.api import stream_results
from modrec.inference.model import Model
from modrec.io import sigmf
from modrec.io.annotating import is_our_guess
from modrec.io.opening import open_recording
from modrec.io.recording import Recording
from modrec.io.truths import read_truths
from modrec.records.errors import ModrecError
from modrec.records.forms import STREAM
from modrec.records.labels import family_of
from modrec.records.truth import Truth
from modrec.signals.receiver import SPUR

log = logging.getLogger(__name__)

Annotated = dict[str, tuple[Recording, list[Truth]]]


def evaluate_recordings(model: Model, data: Path, on_progress: Callable[[float], object] = float) -> dict[str, Any]:
    """Return the report's figures. `data` is a folder of SigMF recordings, one of them, or a recipe of scenes."""
    with _as_recordings(data, on_progress) as path:
        annotated, answers = read_annotated_recordings(path), Answers(_families(model))
        labels = {truth.label for _, truths in annotated.values() for truth in truths if truth.system != SPUR}
        if strangers := sorted(label for label in labels if label and not answers[label].families):
            log.warning("these are no mode, family or system, so any name for them passes: %s", ", ".join(strangers))
        judgements, done, total = {}, 0, sum(recording.num_samples for recording, _ in annotated.values())

        def show(position: int) -> None:
            on_progress((done + position) / total)

        for name, (recording, truths) in annotated.items():
            with _naming(name):
                results = list(stream_results(recording, model, show))
            judgements[name] = judge(truths, results, recording.tuning.sample_rate_hz or 1, answers)
            done += recording.num_samples
    what = f"{len(judgements):,} recording{'s' * (len(judgements) > 1)} from {data.resolve().name}"
    return {"model": model.version, "data": what, **band_metrics(judgements)}


def read_annotated_recordings(path: Path) -> Annotated:
    """Open every recording that has a truth, so that a bad one is refused before any is classified."""
    with _naming(str(path)):
        files = (
            {str(file.relative_to(path)): file for file in sigmf_paths(path)} if path.is_dir() else {path.name: path}
        )
    annotated, bare, num_guesses = Annotated(), [], 0
    for name, file in files.items():
        with _naming(name):
            if not isinstance(recording := open_recording(file), sigmf.SigmfRecording):
                raise ModrecError(f"it has no {sigmf.META} file")
            num_guesses += sum(map(is_our_guess, recording.annotation_items))
            if (truths := read_truths(recording)) is None:
                bare.append(name)
            else:
                annotated[name] = recording, truths
    if not annotated:
        ours = "; those of `classify --annotate` count once a person has edited them" * bool(num_guesses)
        raise ModrecError(f"{path}: no annotation says what the recordings hold{ours}")
    if num_guesses:
        log.info("annotations of `classify --annotate` that nobody has edited are no truth: %d left out", num_guesses)
    if bare:
        log.warning("left out, since no annotation says what they hold: %s", ", ".join(bare))
    return annotated


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except ModrecError as error:
        raise ModrecError(f"{name}: {error}") from error


@contextmanager
def _as_recordings(data: Path, on_progress: Callable[[float], object]) -> Iterator[Path]:
    if not data.exists():
        raise ModrecError(f"{data}: No such file or directory")
    if data.is_dir() or data.suffix.lower() in (sigmf.META, sigmf.DATA, sigmf.ARCHIVE):
        yield data
    elif data.suffix.lower() == ".toml" and makes_scenes(data):
        with tempfile.TemporaryDirectory() as scratch:
            write_scenes(SceneRecipe.load(data), Path(scratch, "scenes"), on_progress)
            yield Path(scratch, "scenes")
    else:
        raise ModrecError(f"a wideband model needs {STREAM}, but {data} is neither SigMF nor a recipe of scenes")


def _families(model: Model) -> dict[str, str]:
    """Return the family of each label that the model can give, taught systems included."""
    manifest, systems = model.bundle.manifest, model.bundle.systems()
    families = {label: manifest.families.get(label, family_of(label)) for label in manifest.labels}
    return families | (dict(zip(systems.labels, systems.families, strict=True)) if systems else {})
