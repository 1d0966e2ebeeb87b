"""Trains the detector network on crops of simulated bands."""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional

from modrec.datasets.detector_crops import INPUT_OFFSET_DB, INPUT_STEPS_EACH_DB, TARGET_STEPS
from modrec.datasets.detector_targets import Target
from modrec.datasets.examples import Examples
from modrec.networks.detector import MIRRORED_COLUMN_FEATURES, Output

_LOSS_WEIGHTS = {Output.CENTRE: 2.0, Output.WIDTH: 1.0, Output.FLOOR: 2.0}
_RESOLVED_WEIGHT = 0.4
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
