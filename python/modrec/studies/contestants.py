"""Trains one method of the second paper's study, and scores it on each test set."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from pydantic import PositiveFloat
from torch import Tensor, nn

from modrec.datasets.examples import Examples
from modrec.datasets.frameset import FrameSet
from modrec.datasets.generation import DatasetRecipe
from modrec.datasets.opening import open_dataset
from modrec.datasets.splits import split
from modrec.networks.classifier import Classifier
from modrec.networks.mentor import MentorNet
from modrec.networks.registry import build_network
from modrec.records.settings import Several
from modrec.signals.shaping import to_real_if
from modrec.studies.jobs import dataset, digest, stopwatch
from modrec.studies.likelihood import log_likelihoods
from modrec.studies.svm import features, fit_svm
from modrec.training.curriculum import CLEAN_SNR_DB, StudentPlan, Weighted, held_on, weighted_loss
from modrec.training.frames import network_options
from modrec.training.loop import fit, outputs_of
from modrec.training.validation import Validation

Answer = Callable[[FrameSet], np.ndarray]
MENTOR_LOSSES, MENTOR_EXCESSES = np.linspace(0, 4, 9), np.linspace(-2, 2, 9)


class Contestant(StudentPlan):
    """docs/curriculum.md explains each key."""

    kind: Literal["network", "svm", "likelihood"] = "network"
    network: str = "resnet"
    network_options: dict[str, Any] = {}
    learning_rates: Several[PositiveFloat] | None = None
    least_snr_db: float | None = None
    parts: list[dict[str, Any]] | None = None
    share: PositiveFloat = 1.0
    robustness: bool = False
    radioml: bool = False


def _named(model: nn.Module, examples: Examples, method: Contestant) -> np.ndarray:
    return outputs_of(model, examples, 4 * method.batch_size).argmax(1)


def _trained(
    method: Contestant, training: FrameSet, validation: FrameSet, folder: Path, device: torch.device
) -> tuple[nn.Module, dict[str, Any]]:
    """Return the model at its best epoch, and the record of its training."""
    curves: dict[str, list[Any]] = defaultdict(list)
    result: dict[str, Any] = {"learning_rate": method.learning_rate, "curves": curves}
    drawn = np.sort(np.random.default_rng(method.seed).permutation(len(training))[: len(validation)])
    held = held_on(training, device)
    watched = {"training": training[drawn].examples(), "validation": validation.examples()}

    def accuracy() -> float:
        for name, examples in watched.items():
            is_right, snr_db = _named(model, examples, method) == examples.targets.numpy(), examples.snr_db.numpy()
            curves[name].append(is_right.mean())
            curves[f"{name}_from_10_db"].append(is_right[snr_db >= min(CLEAN_SNR_DB, snr_db.max())].mean())
        if isinstance(loss, Weighted):
            curves["clean_weights"].append(loss.clean_weights())
        return curves["validation"][-1]

    def note(losses: Tensor, snr_db: Tensor, mentor: MentorNet) -> None:
        result["loss_by_snr"] = [(level, losses[snr_db == level].mean().item()) for level in snr_db.unique().tolist()]
        grid = torch.cartesian_prod(*(torch.from_numpy(axis).float() for axis in (MENTOR_LOSSES, MENTOR_EXCESSES)))
        weights = (mentor(*grid.T, torch.full((len(grid),), percent)).sigmoid() for percent in (20, 90))
        result["mentor_weights"] = [own.view(len(MENTOR_LOSSES), -1).tolist() for own in weights]

    torch.manual_seed(method.seed)
    options = network_options(method.network, method.network_options, training)
    model = Classifier(build_network(method.network, training.form, options), len(training.labels))
    probes_path = (
        folder / f"probes-{digest(method.changed(weighting='none', robustness=False), training.fingerprint())}.pt"
    )
    loss = weighted_loss(model, training, method, device, probes_path=probes_path, on_probes=note)
    best = Validation(accuracy, method.patience)
    fit(model, held, loss, method, device, validation=best, cuda_graph=method.cuda_graph)
    return model, result | {"epoch_kept": best.best_epoch}


def _tuned(
    method: Contestant, training: FrameSet, validation: FrameSet, folder: Path, device: torch.device
) -> tuple[Answer, dict[str, Any]]:
    """Train at each learning rate, and keep the model that is best on validation data."""
    rates = method.learning_rates or (method.learning_rate,)
    trials = (_trained(method.changed(learning_rate=rate), training, validation, folder, device) for rate in rates)
    model, result = max(trials, key=lambda trial: max(trial[1]["curves"]["validation"]))
    return lambda data: _named(model, data.examples(), method), result | {"rates_tried": rates}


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
    sets = {name: dataset(recipe, folder) for name, recipe in scored.items()}
    with stopwatch(device) as seconds:
        if data is None:
            answer: Answer = partial(_likelihood, folder=folder)
        elif method.kind == "svm":
            answer = _svm(method, data)
        else:
            answer, result = _tuned(method, data, sets["validation"], folder, device)
    return result | {"seconds": seconds(), "sets": {name: _confusion(own, answer(own)) for name, own in sets.items()}}


def contest_on_radioml(
    method: Contestant, path: str, scale: float, folder: Path, device: torch.device
) -> dict[str, Any]:
    training, validation, test = split(open_dataset(path), method.seed)
    kept = np.random.default_rng(method.seed).random(len(training)) < scale
    answer, _ = _tuned(method, training[np.flatnonzero(kept)], validation, folder, device)
    return {"snr_db": np.unique(test.snr_db).tolist(), "sets": {"test": _confusion(test, answer(test))}}
