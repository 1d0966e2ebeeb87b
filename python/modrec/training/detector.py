"""Trains the detector network on crops of simulated bands, and the verifier on what it finds."""

import logging
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch
from safetensors import torch as safe_torch
from torch import Tensor
from torch.nn import functional

from modrec.datasets.detector_crops import INPUT_OFFSET_DB, INPUT_STEPS_EACH_DB, TARGET_STEPS, random_crops
from modrec.datasets.detector_targets import Target
from modrec.datasets.examples import Examples
from modrec.datasets.shards import generate_shards, read_shards
from modrec.datasets.wideband import ExampleMaker, verifier_examples
from modrec.detection.maps import MIRRORED_COLUMN_FEATURES, Output
from modrec.detection.pair_features import NUM_FEATURES
from modrec.models.bundle import DETECTOR_ONNX, DETECTOR_WEIGHTS, VERIFIER_ONNX, Bundle, detector_files
from modrec.models.export import export
from modrec.networks.detector import DetectorNetwork
from modrec.networks.verifier import verifier_network
from modrec.training.loop import Plan, fit
from modrec.training.recipe import DetectorRecipe
from modrec.training.runs import Run

log = logging.getLogger(__name__)

_LOSS_WEIGHTS = {Output.CENTRE: 2.0, Output.WIDTH: 1.0, Output.FLOOR: 2.0}
_RESOLVED_WEIGHT = 0.4
_CROPS, _PAIRS = 3, 4  # follow the classifier's three splits in the seeds of scenes
_VERIFIER_PLAN = Plan(epochs=30, batch_size=128, learning_rate=5e-3, weight_decay=0.1)
_LEAST_CELLS = 60  # that each crop counts for, so that a batch of empty ones does not swamp the rest


def unpacked(batch: Examples) -> Examples:
    """Restore the units of stored crops, and mirror half of them in frequency."""
    inputs = {name: values.div_(INPUT_STEPS_EACH_DB).add_(INPUT_OFFSET_DB) for name, values in batch.inputs.items()}
    targets, half = batch.targets / TARGET_STEPS, len(batch) // 2
    inputs["cells"][:half] = inputs["cells"][:half].flip(-1)
    inputs["columns"][:half] = inputs["columns"][:half, list(MIRRORED_COLUMN_FEATURES)].flip(-1)
    targets[:half] = targets[:half].flip(-1)
    targets[:half, Output.CENTRE] *= -1
    return replace(batch, inputs=inputs, targets=targets)


def loss_terms(outputs: Tensor, targets: Tensor) -> dict[Output, Tensor]:
    weights, is_signal = targets[:, Target.WEIGHT], targets[:, Output.SIGNAL]
    cells = torch.nonzero(is_signal, as_tuple=True)
    said, wanted = outputs.permute(0, 2, 3, 1)[cells], targets.permute(0, 2, 3, 1)[cells]
    own = wanted[:, Target.WEIGHT]
    entropy = functional.binary_cross_entropy_with_logits
    terms = {
        Output.SIGNAL: entropy(outputs[:, Output.SIGNAL], is_signal, weights, reduction="sum"),
        Output.RESOLVED: _RESOLVED_WEIGHT
        * entropy(said[:, Output.RESOLVED], wanted[:, Output.RESOLVED], own, reduction="sum"),
    }
    for output, weight in _LOSS_WEIGHTS.items():
        terms[output] = weight * (own * (said[:, output] - wanted[:, output]).abs()).sum()
    return {output: term / (own.sum() + _LEAST_CELLS * len(targets)) for output, term in terms.items()}


def detector_loss(outputs: Tensor, batch: Examples, _: float) -> Tensor:
    return torch.stack(list(loss_terms(outputs.float(), batch.targets).values())).sum()


def _fit_detector(recipe: DetectorRecipe, parent: Bundle | None, library: Path | None, run: Run) -> DetectorNetwork:
    make, seed = partial(random_crops, library, recipe.shares), (recipe.seed, _CROPS)
    with run.lock():
        paths = generate_shards(run.work / "detector", seed, recipe.training_shards, recipe.captures_per_shard, make)
    crops = read_shards(paths)
    torch.manual_seed(recipe.seed)
    network, checkpoint = DetectorNetwork(), run.work / "detector.pt"
    if parent:
        network.load_state_dict(safe_torch.load(parent.detector_files(or_shipped=True)[DETECTOR_WEIGHTS]))
    log.info("training the detector on %d crops, on %s", len(crops), run.device)
    fit(network, crops, detector_loss, recipe, run.device, augment=unpacked, checkpoint=checkpoint)
    return network.cpu()


def fit_verifier(examples: Examples, seed: int) -> bytes:
    """Return the export of a new verifier."""
    torch.manual_seed(seed)
    network = verifier_network(NUM_FEATURES)

    def loss(logits: Tensor, batch: Examples, _: float) -> Tensor:
        return functional.binary_cross_entropy_with_logits(logits[:, 0], batch.targets)

    fit(network, examples, loss, _VERIFIER_PLAN.changed(seed=seed), quiet=True)
    exported = export(network, examples[:16].inputs)
    assert exported
    return exported


def train_detector(recipe: DetectorRecipe, parent: Bundle | None, library: Path | None, run: Run) -> dict[str, bytes]:
    """Return the files of a detector, and of a verifier that has learnt its mistakes."""
    files = detector_files(_fit_detector(recipe, parent, library, run))
    make, seed = ExampleMaker(verifier_examples, files[DETECTOR_ONNX], library, recipe.shares), (recipe.seed, _PAIRS)
    with run.lock():
        paths = generate_shards(run.work / "verifier", seed, recipe.verifier_shards, recipe.captures_per_shard, make)
    return files | {VERIFIER_ONNX: fit_verifier(read_shards(paths), recipe.seed)}
