"""Random numbers that depend on a seed and a position alone, so that chunking cannot change them."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
from numpy.random import SFC64, Generator


def keyed_rng(*key: int) -> Generator:
    return Generator(SFC64(key))


class Draws:
    """An endless array, made `block` rows at a time by `draw(rng, block)`."""

    def __init__(self, key: Sequence[int], block: int, draw: Callable[[Generator, int], np.ndarray]) -> None:
        self._block = block
        self._made = lru_cache(2)(lambda number: draw(keyed_rng(*key, number), block))

    def parts(self, start: int, stop: int) -> list[np.ndarray]:
        """Return some rows, in pieces that the caller must not change."""
        return [
            self._made(first // self._block)[max(start - first, 0) : stop - first]
            for first in range(start - start % self._block, stop, self._block)
        ]
