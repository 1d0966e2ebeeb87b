"""Spectrum rows for people to look at."""

import numpy as np
from scipy import fft

NUM_BINS = 1024
_MOST_TRANSFORMS = 16  # for each row, so that the cost does not grow with the rate
FLOOR_DB = -200.0


class Waterfall:
    """Makes a row, in dBFS for each bin and from the lowest frequency up, of every `stride` samples."""

    def __init__(self, stride: int, num_bins: int = NUM_BINS, most_transforms: int = _MOST_TRANSFORMS) -> None:
        self.stride, self.num_bins = max(stride, 16), num_bins
        self._size = min(num_bins, 1 << self.stride.bit_length() - 1)
        self._used = min(self.stride // self._size, most_transforms) * self._size
        self._window = (np.hanning(self._size) * 2 / self._size).astype(np.float32)
        self._parts, self._position = list[np.ndarray](), 0

    def push(self, samples: np.ndarray) -> np.ndarray:
        blocks, first = [], self._position
        self._position += len(samples)
        for start in range(first - first % self.stride, self._position, self.stride):
            if start + self._used > first:
                self._parts.append(samples[max(start - first, 0) : start + self._used - first].astype(np.complex64))
                if start + self._used <= self._position:
                    blocks.append(np.concatenate(self._parts))
                    self._parts = []
        if not blocks:
            return np.empty((0, self.num_bins), np.float32)
        pieces = np.nan_to_num(blocks, posinf=0, neginf=0).reshape(len(blocks), -1, self._size) * self._window
        power = (np.abs(fft.fft(pieces, self.num_bins)) ** 2).mean(1)
        return 10 * np.log10(fft.fftshift(power, 1) + np.float32(10 ** (FLOOR_DB / 10)))


def shades(rows: np.ndarray) -> tuple[float, float]:
    """Return the levels to draw black and white: just under the noise, and near the top."""
    heard = rows[rows > FLOOR_DB + 1]
    low, high = np.quantile(heard[:: 1 + len(heard) // 20_000], [0.15, 0.999]) if len(heard) else (-100, -60)
    return float(low), float(max(high, low + 20))
