"""Losses that keep old modes while new ones are learnt. Equations are those of doi:10.3390/electronics13193948."""

from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional

from modrec.datasets.examples import Examples
from modrec.networks.classifier import Classifier

LossName = Literal["paper", "conventional", "none", "softmax", "bic"]
_BIC_TEMPERATURE = 2


def sigmoid_loss(logits: Tensor, targets: Tensor, taught: Tensor | None = None, rows: Tensor | None = None) -> Tensor:
    """Return binary cross-entropy, summed over the ports and averaged over the batch.

    The aim is one-hot, but on the old ports of `rows` it is the previous model's output, whose logits are `taught`.
    With the old samples as `rows` that is Eq. 2 to 4, and with every sample it is Eq. 7.
    """
    aims = functional.one_hot(targets, logits.shape[1]).float()
    if taught is not None:
        aims[slice(None) if rows is None else rows, : taught.shape[1]] = taught.sigmoid()
    return functional.binary_cross_entropy_with_logits(logits, aims, reduction="sum") / len(logits)


def bic_loss(logits: Tensor, targets: Tensor, taught: Tensor) -> Tensor:
    """Return the loss of BiC (Wu et al., 2019): softened distillation and cross-entropy, mixed by the old share."""
    num_old = taught.shape[1]
    soft = functional.cross_entropy(logits[:, :num_old] / _BIC_TEMPERATURE, (taught / _BIC_TEMPERATURE).softmax(1))
    share = num_old / logits.shape[1]
    return share * _BIC_TEMPERATURE**2 * soft + (1 - share) * functional.cross_entropy(logits, targets)


class StageLoss:
    """`previous` is the model as the stage before left it, or None in the initial stage."""

    def __init__(self, name: LossName, previous: Classifier | None) -> None:
        self._name, self._previous = name, previous and previous.eval()

    def __call__(self, logits: Tensor, batch: Examples, progress: float) -> Tensor:
        if self._name == "softmax":
            return functional.cross_entropy(logits, batch.targets, label_smoothing=0.02)
        if self._name == "none" or self._previous is None:
            return sigmoid_loss(logits, batch.targets)
        rows = batch.targets < self._previous.num_labels if self._name == "paper" else None
        if rows is not None and not rows.any():
            return sigmoid_loss(logits, batch.targets)
        with torch.no_grad():
            taught = self._previous(*(batch if rows is None else batch[rows]).inputs.values())
        if self._name == "bic":
            return bic_loss(logits, batch.targets, taught)
        return sigmoid_loss(logits, batch.targets, taught, rows)
