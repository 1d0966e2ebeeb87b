"""Parameters that follow the standard, or stray from it to make a relative."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.random import Generator

from modrec.signals.shaping import log_uniform

T = TypeVar("T")


def choose(rng: Generator, options: Sequence[T]) -> T:
    """Return one of `options`, keeping its type."""
    return options[rng.integers(len(options))]


@dataclass(frozen=True)
class Variation:
    """Each method returns its first argument, the standard's value, unless `varied`."""

    rng: Generator
    varied: bool

    def scale(self, value: float, factor: float = 1.2) -> float:
        return value * log_uniform(self.rng, 1 / factor, factor) if self.varied else value

    def count(self, value: int, factor: float = 2.5) -> int:
        return max(1, round(self.scale(value, factor)))

    def between(self, value: float, low: float, high: float) -> float:
        return self.rng.uniform(low, high) if self.varied else value

    def pick(self, value: T, *others: T) -> T:
        return choose(self.rng, (value, *others)) if self.varied else value

    def word(self, bits: np.ndarray) -> np.ndarray:
        """A relative's sync word is as long as the standard's."""
        return self.rng.integers(2, size=bits.shape) if self.varied else bits
