"""A delay line that can be read between its samples."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

REACH = 8  # samples that interpolation needs on either side
LONGEST_DELAY = 4096
_PHASES = 1024

_lags = np.arange(1 - REACH, REACH + 1) - np.arange(_PHASES + 1)[:, None] / _PHASES
_TAPS = (np.sinc(_lags) * np.i0(6 * np.sqrt(1 - (_lags / REACH) ** 2)) / np.i0(6)).astype(np.complex64)


class DelayLine:
    """Positions count from the first sample pushed; before that the line holds zeros."""

    def __init__(self) -> None:
        self._samples = np.zeros(2 * LONGEST_DELAY, np.complex64)
        self.stop = 0

    def push(self, samples: np.ndarray, needed_from: int) -> None:
        """Append `samples`, and forget those that no delay reaches from `needed_from` on."""
        keep = self.stop - needed_from + 2 * LONGEST_DELAY
        self._samples = np.concatenate([self._samples[-keep:], samples], dtype=np.complex64)
        self.stop += len(samples)

    def read(self, first: int, count: int, shift: float | np.ndarray) -> np.ndarray:
        """Return the signal at `first`, `first` + 1, ... plus `shift`, which is one number or one for each sample."""
        index = first - self.stop + len(self._samples)
        whole, phase = np.divmod(np.rint(np.multiply(shift, _PHASES)).astype(np.int64), _PHASES)
        if np.ndim(shift):
            windows = sliding_window_view(self._samples, 2 * REACH)[index + np.arange(count) + whole + 1 - REACH]
            return np.einsum("ij,ij->i", windows, _TAPS[phase])
        index += whole
        if not phase:
            return self._samples[index : index + count]
        return np.correlate(self._samples[index + 1 - REACH : index + count + REACH], _TAPS[phase])
