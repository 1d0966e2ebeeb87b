"""The running noise floor of one spectrogram, by minimum statistics."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

GROUP = 8  # rows that are averaged before the minimum is taken
_RISE_DB = 0.02  # a row, which is how fast the minimum forgets
_MEMORY = 400  # rows in the running mean
_WIDEST_PEAK = 81  # bins; anything wider is a plateau, and the floor of what stands on it
_DYNAMIC_RANGE = 1e9  # further down there is only rounding error


@dataclass(frozen=True)
class Spectra:
    """Power densities for each bin.

    Attributes:
        mean, least: Of the latest rows.
        running_mean, running_least: The same with a longer memory.
        floor: What is left of `running_least` without its peaks.
    """

    mean: np.ndarray
    least: np.ndarray
    running_mean: np.ndarray
    running_least: np.ndarray
    floor: np.ndarray


def _without_peaks(spectrum: np.ndarray) -> np.ndarray:
    """Smooth over three bins, and open in the morphological sense."""
    around = np.concatenate([spectrum[-1:], spectrum, spectrum[:1]])
    smooth = (around[:-2] + spectrum + around[2:]) / np.float32(3)
    if len(smooth) <= _WIDEST_PEAK:
        return np.full_like(smooth, smooth.min())
    eroded = ndimage.minimum_filter1d(smooth, _WIDEST_PEAK, mode="wrap")
    return ndimage.maximum_filter1d(eroded, _WIDEST_PEAK, mode="wrap")


class NoiseFloor:
    def __init__(self) -> None:
        self._latest: Spectra | None = None
        self._num_rows = 0

    def update(self, rows: np.ndarray, num_new: int) -> Spectra:
        """Take the latest rows, of which the last `num_new` were not given before. Leave out rows of zeros."""
        size = min(GROUP, len(rows))
        groups = rows[len(rows) % size :].reshape(-1, size, rows.shape[1]).sum(1) / np.float32(size)
        running_mean = mean = groups.sum(0) / np.float32(len(groups))
        running_least = least = groups.min(0)
        self._num_rows = min(self._num_rows + num_new, _MEMORY)
        if before := self._latest:
            running_mean = before.running_mean + (mean - before.running_mean) * np.float32(
                min(num_new / self._num_rows, 1)
            )
            running_least = np.minimum(
                least, before.running_least * np.float32(10 ** (_RISE_DB * min(num_new, _MEMORY) / 10))
            )
        floor = _without_peaks(running_least)
        loudest = max(running_mean.max(), rows[: len(rows) % size].max(initial=0))  # the oldest rows may be in no group
        floor = np.maximum(floor, np.float32(loudest / _DYNAMIC_RANGE + 1e-37))
        self._latest = Spectra(mean, least, running_mean, running_least, floor)
        return self._latest
