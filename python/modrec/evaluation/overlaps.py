"""How boxes in time and frequency lie on each other."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from modrec.records.result import Result
from modrec.records.truth import Truth

# A tone has no width, and a result states the resolution that it was measured with. Both are in cycles a sample.
_TONE_TOLERANCE, _WIDEST_TONE = 1e-4, 0.01


@dataclass(frozen=True)
class Region:
    """Samples from `start` to `stop`, and a band in cycles a sample, whose width is infinite where it is not stated."""

    start: int
    stop: int
    centre: float
    width: float
    is_tone: bool = False

    @classmethod
    def of(cls, signal: Result | Truth, rate_hz: float, is_tone: bool = False) -> Self:
        band = signal.freq_offset_hz / rate_hz, signal.bandwidth_hz / rate_hz
        return cls(signal.sample_start, signal.sample_stop, *band, is_tone)

    @property
    def count(self) -> int:
        return self.stop - self.start


@dataclass(frozen=True)
class Overlap:
    """What a true region and a reported one share: samples, and the share of each one's band."""

    truth: int
    result: int
    num_samples: int
    of_true_band: float
    of_reported_band: float

    @property
    def band_iou(self) -> float:
        return 1 / (1 / self.of_true_band + 1 / self.of_reported_band - 1)


def overlaps(truths: Sequence[Region], results: Sequence[Region]) -> Iterator[Overlap]:
    """Yield the pairs that share more than half of the shorter one's time, and half of the narrower one's band."""
    order = np.argsort([result.start for result in results], kind="stable")
    starts, stops, centres, widths = (
        np.array([getattr(results[index], key) for index in order], float)
        for key in ("start", "stop", "centre", "width")
    )
    reaches = np.maximum.accumulate(stops)
    for number, truth in enumerate(truths):
        first = int(np.searchsorted(reaches, truth.start, "right"))
        near = slice(first, np.searchsorted(starts, truth.stop))
        shared = np.minimum(stops[near], truth.stop) - np.maximum(starts[near], truth.start)
        of_truth, of_result = _band_shares(truth, centres[near], widths[near])
        in_time = shared > np.minimum(stops[near] - starts[near], truth.count) / 2
        for at in np.flatnonzero(in_time & (np.maximum(of_truth, of_result) > 0.5)):
            yield Overlap(number, int(order[first + at]), int(shared[at]), float(of_truth[at]), float(of_result[at]))


def _band_shares(truth: Region, centres: np.ndarray, widths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if math.isinf(truth.width):
        return np.ones_like(widths), np.ones_like(widths)
    apart, tiny = np.abs(centres - truth.centre), float(np.finfo(np.float32).eps)
    true_width, widths = max(truth.width, tiny), np.maximum(widths, tiny)
    shared = np.clip((true_width + widths) / 2 - apart, 0, np.minimum(true_width, widths))
    is_same_tone = truth.is_tone & (widths < _WIDEST_TONE) & (apart < (true_width + widths) / 2 + _TONE_TOLERANCE)
    return np.where(is_same_tone, 1, shared / true_width), np.where(is_same_tone, 1, shared / widths)
