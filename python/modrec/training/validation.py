"""Keeps the weights of the epoch that did best on validation data, and tells when to stop."""

from collections.abc import Callable
from typing import Any

from torch import Tensor, nn

from modrec.training import processes


class Validation:
    """`accuracy` scores the model as it is now. With `patience`, so many epochs without a better score are the end."""

    def __init__(self, accuracy: Callable[[], float], patience: int | None = None) -> None:
        self._accuracy, self._patience = accuracy, patience
        self.accuracies: list[float] = []
        self.best_weights: dict[str, Tensor] = {}

    @property
    def best_epoch(self) -> int:
        """From 1. Of equals, the last."""
        return len(self.accuracies) - self.accuracies[::-1].index(max(self.accuracies))

    @property
    def has_stalled(self) -> bool:
        if not (self._patience and self.accuracies):
            return False
        return max(self.accuracies) in self.accuracies[: -self._patience]

    def after_epoch(self, model: nn.Module) -> float:
        self.accuracies.append(processes.from_first(float(self._accuracy())))
        if self.best_epoch == len(self.accuracies):
            self.best_weights = {name: values.clone() for name, values in model.state_dict().items()}
        return self.accuracies[-1]

    def state_dict(self) -> dict[str, Any]:
        return {"accuracies": self.accuracies, "best_weights": self.best_weights}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.accuracies, self.best_weights = state["accuracies"], state["best_weights"]
