"""Trains one method of the second paper's study, and scores it on each test set."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from pydantic import PositiveFloat
from torch import Tensor

from modrec.datasets.frameset import FrameSet
from modrec.datasets.generation import DatasetRecipe
from modrec.datasets.opening import open_dataset
from modrec.datasets.splits import split
from modrec.networks.classifier import Classifier
from modrec.networks.mentor import MentorNet
from modrec.networks.registry import build_network
from modrec.signals.shaping import to_real_if
from modrec.studies.jobs import dataset, stopwatch
from modrec.studies.likelihood import log_likelihoods
from modrec.studies.svm import features, fit_svm
from modrec.training.curriculum import Weighting, weighted_loss
from modrec.training.frames import network_options
from modrec.training.loop import Plan, fit, outputs_of

Answer = Callable[[FrameSet], np.ndarray]
MENTOR_LOSSES, MENTOR_EXCESSES = np.linspace(0, 4, 9), np.linspace(-2, 2, 9)


class Contestant(Plan):
    """docs/curriculum.md explains each key."""

    kind: Literal["network", "svm", "likelihood"] = "network"
    network: str = "resnet"
    network_options: dict[str, Any] = {}
    weighting: Weighting = "none"
    least_snr_db: float | None = None
    parts: list[dict[str, Any]] | None = None
    share: PositiveFloat = 1.0
    robustness: bool = False
    radioml: bool = False


def _trained(method: Contestant, training: FrameSet, device: torch.device, result: dict[str, Any]) -> Answer:
    def note(losses: Tensor, snr_db: Tensor, mentor: MentorNet) -> None:
        result["loss_by_snr"] = [losses[snr_db == level].mean().item() for level in snr_db.unique()]
        grid = torch.cartesian_prod(*(torch.from_numpy(axis).float() for axis in (MENTOR_LOSSES, MENTOR_EXCESSES)))
        weights = (mentor(*grid.T, torch.full((len(grid),), percent)).sigmoid() for percent in (20, 90))
        result["mentor_weights"] = [own.view(len(MENTOR_LOSSES), -1).tolist() for own in weights]

    torch.manual_seed(method.seed)
    options = network_options(method.network, method.network_options, training)
    model = Classifier(build_network(method.network, training.form, options), len(training.labels))
    fit(
        model,
        training,
        weighted_loss(method.weighting, model, training, method, device, on_probes=note),
        method,
        device,
    )
    return lambda data: outputs_of(model, data.examples()).argmax(1)


def _svm(method: Contestant, training: FrameSet) -> Answer:
    def described(data: FrameSet) -> np.ndarray:
        rows = (part.examples().inputs["images"].flatten(1).numpy() for part in data.parts())
        return np.concatenate([features(real, data.carrier, data.samples_per_symbol or 1) for real in rows])

    predict = fit_svm(described(training), training.targets, method.seed)
    return lambda data: predict(described(data))


def _likelihood(data: FrameSet, folder: Path) -> np.ndarray:
    """It reads the very frames that the images were made from, before they lost their gain."""
    recipe = DatasetRecipe.of(**data.recipe or {})
    frames = dataset(recipe.changed(imager=None, normalise="none"), folder).read()
    return log_likelihoods(to_real_if(frames, data.carrier), data.snr_db, recipe.stages()[0][0], data.carrier).argmax(1)


def _confusion(data: FrameSet, answers: np.ndarray) -> list[Any]:
    """Count truths against answers at each SNR, from the lowest."""
    levels, level = np.unique(data.snr_db, return_inverse=True)
    counts = np.zeros((len(levels), len(data.labels), len(data.labels)), int)
    np.add.at(counts, (level, data.targets, answers), 1)
    return counts.tolist()


def contest(
    method: Contestant, training: DatasetRecipe, scored: dict[str, DatasetRecipe], folder: Path, device: torch.device
) -> dict[str, Any]:
    result: dict[str, Any] = {}
    data = None if method.kind == "likelihood" else dataset(training, folder)
    with stopwatch(device) as seconds:
        if data is None:
            answer: Answer = partial(_likelihood, folder=folder)
        else:
            answer = _svm(method, data) if method.kind == "svm" else _trained(method, data, device, result)
    sets = {name: dataset(recipe, folder) for name, recipe in scored.items()}
    return result | {"seconds": seconds(), "sets": {name: _confusion(own, answer(own)) for name, own in sets.items()}}


def contest_on_radioml(
    method: Contestant, path: str, scale: float, folder: Path, device: torch.device
) -> dict[str, Any]:
    training, _, test = split(open_dataset(path), method.seed)
    kept = np.random.default_rng(method.seed).random(len(training)) < scale
    answer = _trained(method, training[np.flatnonzero(kept)], device, {})
    return {"snr_db": np.unique(test.snr_db).tolist(), "sets": {"test": _confusion(test, answer(test))}}
