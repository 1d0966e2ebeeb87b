"""Trains the detector network on crops of simulated bands."""

import logging
from dataclasses import replace

import torch
from safetensors import torch as safe_torch
from torch import Tensor
from torch.nn import functional

from modrec.datasets.detector_crops import INPUT_OFFSET_DB, INPUT_STEPS_EACH_DB, TARGET_STEPS
from modrec.datasets.detector_targets import Target
from modrec.datasets.examples import Examples
from modrec.detection.maps import MIRRORED_COLUMN_FEATURES, Output
from modrec.models.bundle import DETECTOR_WEIGHTS, Bundle, detector_files
from modrec.networks.detector import DetectorNetwork
from modrec.training.loop import fit
from modrec.training.recipe import DetectorRecipe
from modrec.training.runs import Run

log = logging.getLogger(__name__)

_RESOLVED_WEIGHT, _LOSS_WEIGHTS = 0.4, (2.0, 1.0, 2.0)  # the last three for the centre, the width and the floor
_LEAST_CELLS = 60  # that each crop counts for, so that a batch of empty ones does not swamp the rest


def unpacked(batch: Examples) -> Examples:
    """Restore the units of stored crops, and mirror half of them in frequency."""
    inputs = {name: values.div_(INPUT_STEPS_EACH_DB).add_(INPUT_OFFSET_DB) for name, values in batch.inputs.items()}
    targets, half = batch.targets / TARGET_STEPS, len(batch) // 2
    inputs["cells"][:half] = inputs["cells"][:half].flip(-1)
    columns = inputs["columns"][:half].unbind(1)  # an index would be copied to the GPU, which makes it wait
    inputs["columns"][:half] = torch.stack([columns[row] for row in MIRRORED_COLUMN_FEATURES], 1).flip(-1)
    targets[:half] = targets[:half].flip(-1)
    targets[:half, Output.CENTRE] *= -1
    return replace(batch, inputs=inputs, targets=targets)


def detector_loss(outputs: Tensor, batch: Examples, _: float) -> Tensor:
    """Whether a cell is on a centre line counts everywhere, and the other maps only on one."""
    said, wanted, entropy = outputs.float(), batch.targets, functional.binary_cross_entropy_with_logits
    weights = wanted[:, Target.WEIGHT]
    own = weights * wanted[:, Output.SIGNAL]
    total = entropy(said[:, Output.SIGNAL], wanted[:, Output.SIGNAL], weights, reduction="sum")
    total += _RESOLVED_WEIGHT * entropy(said[:, Output.RESOLVED], wanted[:, Output.RESOLVED], own, reduction="sum")
    errors = (said[:, Output.CENTRE :] - wanted[:, Output.CENTRE : Target.WEIGHT]).abs() * own[:, None]
    total += sum(weight * error for weight, error in zip(_LOSS_WEIGHTS, errors.sum((0, 2, 3)), strict=True))
    return total / (own.sum() + _LEAST_CELLS * len(wanted))


def train_detector(recipe: DetectorRecipe, crops: Examples, parent: Bundle | None, run: Run) -> dict[str, bytes]:
    """Return its files."""
    torch.manual_seed(recipe.seed)
    network, checkpoint = DetectorNetwork(), run.work / "detector.pt"
    if parent:
        network.load_state_dict(safe_torch.load(parent.detector_files(or_shipped=True)[DETECTOR_WEIGHTS]))
    log.info("training the detector on %d crops, on %s", len(crops), run.device)
    fit(network, crops, detector_loss, recipe, run.device, augment=unpacked, checkpoint=checkpoint)
    return detector_files(network.cpu())
