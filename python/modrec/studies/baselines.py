"""What iCaRL (Rebuffi et al., 2017) and BiC (Wu et al., 2019) add to an incremental stage."""

import numpy as np
import torch
from scipy import optimize, special
from torch import nn

from modrec.datasets.examples import Examples
from modrec.networks.classifier import Classifier
from modrec.training.exemplars import unit_rows
from modrec.training.loop import outputs_of


def nearest_mean(embeddings: np.ndarray, exemplars: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return the label whose exemplars' mean is nearest, with every embedding and mean of unit length."""
    means = np.stack([unit_rows(exemplars[targets == label]).mean(0) for label in range(targets.max() + 1)])
    return (unit_rows(embeddings) @ unit_rows(means).T).argmax(1)


def held_out_for_bias(old: Examples, new: Examples, seed: int) -> tuple[Examples, Examples, Examples]:
    """Set aside a tenth of each old label, and as many of each new one. Return the rest of each, and those."""
    each = max(len(old) // len(old.targets.unique()) // 10, 1)
    generator, kept, held = torch.Generator().manual_seed(seed), [], []
    for part in (old, new):
        order, is_held = torch.randperm(len(part), generator=generator), torch.zeros(len(part), dtype=torch.bool)
        for label in part.targets.unique():
            is_held[order[part.targets[order] == label][:each]] = True
        kept.append(part[~is_held])
        held.append(part[is_held])
    return kept[0], kept[1], Examples.joined(held)


@torch.no_grad()
def correct_bias(model: Classifier, held: Examples) -> None:
    """Fit one gain and one offset for the newest ports, and fold them into those ports."""
    linear = next(module for module in model.ports[-1].modules() if isinstance(module, nn.Linear))
    logits, targets = outputs_of(model, held).astype(float), held.targets.numpy()
    is_new = np.arange(model.num_labels) >= model.num_labels - linear.out_features

    def loss(line: np.ndarray) -> float:
        corrected = np.where(is_new, line[0] * logits + line[1], logits)
        return -special.log_softmax(corrected, 1)[np.arange(len(targets)), targets].mean()

    gain, offset = optimize.minimize(loss, [1, 0], bounds=[(0.05, 20), (-50, 50)]).x
    linear.weight *= gain
    linear.bias.mul_(gain).add_(offset)
