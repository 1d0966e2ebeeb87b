"""A stretch of frequency. The front end counts frequency in cycles a sample, on a circle."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np


def wrap(freq: float) -> float:
    """Return the same frequency between -0.5 and 0.5."""
    return (freq + 0.5) % 1 - 0.5


@dataclass(frozen=True, slots=True)
class Band:
    centre: float
    width: float

    @classmethod
    def between(cls, low: float, high: float) -> "Band":
        return cls(wrap((low + high) / 2), min(high - low, 1.0))

    def distance(self, other: "Band") -> float:
        return abs((other.centre - self.centre + 0.5) % 1 - 0.5)

    def gap(self, other: "Band") -> float:
        """Return the space between the two, negative where they overlap."""
        return self.distance(other) - (self.width + other.width) / 2

    def overlap(self, other: "Band") -> float:
        if self.width >= 1 or other.width >= 1:
            return min(self.width, other.width)
        shared = (self.width + other.width) / 2 - self.distance(other)
        return min(shared, self.width, other.width) if shared > 0 else 0.0

    def likeness(self, other: "Band") -> float:
        """Return intersection over union."""
        shared = self.overlap(other)
        return shared / (self.width + other.width - shared)

    def holds(self, freq: float) -> bool:
        return abs(wrap(freq - self.centre)) <= self.width / 2

    def scaled(self, factor: float) -> "Band":
        return Band(self.centre, min(self.width * factor, 1.0))

    def hull(self, other: "Band") -> "Band":
        there = wrap(other.centre - self.centre)
        low, high = min(-self.width / 2, there - other.width / 2), max(self.width / 2, there + other.width / 2)
        return Band.between(self.centre + low, self.centre + high)

    def within(self, limit: "Band") -> "Band":
        """Return the part inside `limit`, which must hold the centre."""
        if limit.width >= 1:
            return self
        there = wrap(limit.centre - self.centre)
        low, high = max(-self.width / 2, there - limit.width / 2), min(self.width / 2, there + limit.width / 2)
        return Band.between(self.centre + low, self.centre + high) if high > low else self

    def bins(self, size: int) -> np.ndarray:
        """Return its bins, from low to high, in a spectrum of `size` bins that has 0 Hz in the middle."""
        count = min(max(round(self.width * size), 1), size)
        first = round((self.centre + 0.5) * size - (count - 1) / 2)
        bins = np.arange(first, first + count)
        return bins if 0 <= first <= size - count else bins % size


def power_span(power: np.ndarray, share: float) -> tuple[float, float]:
    """Return the edges, in bins from the first bin's lower edge, that leave half of 1 - `share` on each side."""
    cumulative = np.concatenate([[0], np.cumsum(np.maximum(power, 0) + 1e-300, dtype=float)])
    tail = (1 - share) / 2 * cumulative[-1]
    low, high = np.interp([tail, cumulative[-1] - tail], cumulative, np.arange(len(cumulative)))
    return float(low), float(high)


def touching(firsts: Sequence[Band], seconds: Sequence[Band], reach: float = 0) -> list[list[int]]:
    """For each of `firsts`, return the places in `seconds` of the bands within `reach` times its width of it."""
    (centres, widths), (others, other_widths) = (
        np.array([(band.centre, band.width) for band in bands]).reshape(-1, 2).T for bands in (firsts, seconds)
    )
    gaps = np.abs((others - centres[:, None] + 0.5) % 1 - 0.5) - (widths[:, None] + other_widths) / 2
    return [np.flatnonzero(row).tolist() for row in gaps < reach * widths[:, None]]


def hull_of(bands: Iterable[Band]) -> Band:
    return reduce(Band.hull, bands)
