"""Makes a real stream analytic, so that it takes the same path as a complex one."""

import numpy as np
from scipy import fft

from modrec.frontend.unusable import LARGEST, report_unusable

_SIZE = 1 << 15
_MARGIN = _SIZE // 8
_STEP = _SIZE - 2 * _MARGIN
_EDGE_BINS = 24


class Analytic:
    """Removes negative frequencies in fixed blocks, with no delay in the output. A tone keeps its power."""

    def __init__(self) -> None:
        bins = np.arange(_SIZE // 2 + 1)
        place = np.minimum(np.minimum(bins, bins[::-1]) / _EDGE_BINS, 1)
        self._response = (np.sqrt(2) * (place - np.sin(2 * np.pi * place) / (2 * np.pi))).astype(np.float32)
        self._pending = np.zeros(_MARGIN, np.float32)

    def push(self, samples: np.ndarray) -> np.ndarray:
        usable = np.abs(samples) < LARGEST
        report_unusable(len(samples) - np.count_nonzero(usable))
        pending = np.concatenate([self._pending, np.where(usable, samples, 0)], dtype=np.float32)
        count = max(len(pending) - 2 * _MARGIN, 0) // _STEP
        self._pending = pending[count * _STEP :]
        blocks = (pending[first : first + _SIZE] for first in range(0, count * _STEP, _STEP))
        pieces = [fft.ifft(fft.rfft(block) * self._response, _SIZE)[_MARGIN:-_MARGIN] for block in blocks]
        return np.concatenate([np.empty(0, np.complex64), *pieces])

    def finish(self) -> np.ndarray:
        count = len(self._pending) - _MARGIN
        return self.push(np.zeros(_SIZE, np.float32))[:count]
