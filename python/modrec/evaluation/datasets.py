"""Runs a model over a dataset, and never over frames that it has learnt from."""

import logging
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from modrec.datasets.annotated import guessed_frames
from modrec.datasets.frameset import FrameSet
from modrec.datasets.generation import DatasetRecipe, write_dataset
from modrec.datasets.opening import open_dataset
from modrec.datasets.scenes import makes_scenes
from modrec.datasets.splits import split
from modrec.evaluation.predictions import Predictions
from modrec.inference.model import Model
from modrec.records.errors import ModrecError
from modrec.records.forms import STREAM
from modrec.records.labels import NOISE, UNKNOWN, canonical

log = logging.getLogger(__name__)

_FRESH = 1 << 31  # added to a recipe's seed, so that its frames are not those that `generate` and `train` make


@contextmanager
def unseen_data(model: Model, path: Path) -> Iterator[tuple[FrameSet, str]]:
    """Yield the frames to score, and what they are in words. `path` is a dataset or a dataset's recipe."""
    manifest = model.bundle.manifest
    if model.form == STREAM:
        raise ModrecError(f"model {model.version} needs {STREAM}, but a dataset holds frames or images")
    if path.suffix.lower() == ".toml":
        if makes_scenes(path):
            raise ModrecError(f"model {model.version} needs {model.form}, but {path} makes scenes for a wideband model")
        recipe = DatasetRecipe.load(path)
        model.bundle.require(recipe.form, f"{path} makes")
        with tempfile.TemporaryDirectory() as folder:
            write_dataset(recipe.changed(seed=recipe.seed + _FRESH), Path(folder, "fresh.h5"))
            yield open_dataset(Path(folder, "fresh.h5")), f"{recipe.num_frames:,} fresh {recipe.form} from {path.name}"
        return
    data = open_dataset(path, model.form, manifest.carrier)
    model.bundle.require(data.form, f"{path} holds")
    seed = manifest.datasets.get(data.fingerprint())
    data = data if seed is None else split(data, seed).test
    if path.is_dir() and not len(data := data[~guessed_frames(path, model.form)[data.rows]]):
        raise ModrecError(f"{path}: annotations of `classify --annotate` count only once a person has edited them")
    yield data, f"the {len(data):,} {data.form} of {path.name}{'' if seed is None else ' that training held out'}"


def expected_answers(labels: list[str], known: list[str]) -> list[str]:
    """Return the model's name for each label, or `unknown` where it has none."""
    names = {canonical(label): label for label in known} | {label: label for label in known}
    return [names.get(label) or names.get(canonical(label), UNKNOWN) for label in labels]


def predict(model: Model, data: FrameSet, on_progress: Callable[[float], object] = float) -> Predictions:
    known = model.bundle.manifest.labels
    expected = expected_answers(data.labels, known)
    lacking = [label for label, answer in zip(data.labels, expected, strict=True) if answer == UNKNOWN]
    if strangers := [label for label in lacking if label not in (UNKNOWN, NOISE)]:
        log.warning("the model knows %s; for %s the right answer is unknown", ", ".join(known), ", ".join(strangers))
    columns, done = [], 0
    for part in data.parts():
        decided = model.decide(part.read())
        columns.append((decided.label, decided.confidence, decided.family, decided.nearest))
        done += len(part)
        on_progress(done / len(data))
    truths = (np.array(names, object)[data.targets] for names in (data.labels, expected))
    label, confidence, family, nearest = map(np.concatenate, zip(*columns, strict=True))
    return Predictions(next(truths), next(truths), label, confidence, family, nearest, data.conditions)
