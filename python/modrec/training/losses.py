"""The loss of ordinary training."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from modrec.datasets.examples import Examples
from modrec.records.labels import family_of


class ModeAndFamily(nn.Module):
    """Cross-entropy of the mode plus half that of the family, so that a mistake across families costs more."""

    def __init__(self, labels: Sequence[str]) -> None:
        super().__init__()
        self._families = torch.from_numpy(np.unique([family_of(label) for label in labels], return_inverse=True)[1])

    def each(self, logits: Tensor, targets: Tensor) -> Tensor:
        families = self._families = self._families.to(logits.device)
        by_family = (logits.softmax(1) @ functional.one_hot(families).float() + 1e-6).log()
        mode_loss = functional.cross_entropy(logits, targets, label_smoothing=0.02, reduction="none")
        return mode_loss + 0.5 * functional.nll_loss(by_family, families[targets], reduction="none")

    def forward(self, logits: Tensor, batch: Examples, progress: float) -> Tensor:
        return self.each(logits, batch.targets).mean()
