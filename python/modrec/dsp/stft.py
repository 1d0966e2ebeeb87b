"""A streaming short-time Fourier transform."""

from functools import cache

import numpy as np
import torch

FRAMES_EACH = 2  # that are averaged into a row
_KAISER_BETA = 8.0  # sidelobes 58 dB down, and a main lobe 2.7 bins wide


@cache
def _window(size: int, device: torch.device) -> torch.Tensor:
    """Return the halves of a window twice as long as the transform, for I and Q. It moves 0 Hz to the middle."""
    window = np.kaiser(2 * size, _KAISER_BETA)
    window *= (-1) ** np.arange(2 * size) / np.sqrt(FRAMES_EACH * np.dot(window, window))
    return torch.from_numpy(window.repeat(2).reshape(2, -1)).float().to(device)


class Stft:
    """Row r is the power density of the samples from r to r + 1 times `row_length`, with 0 Hz in the middle.

    Attributes:
        num_rows: How many have been made. The latest `capacity` are kept.
    """

    def __init__(self, size: int, capacity: int) -> None:
        self.size, self.row_length, self.num_rows = size, FRAMES_EACH * size, 0
        self._capacity, self._first = capacity, 0
        self._power, self._peaks = np.empty((2 * capacity, size), np.float32), np.empty(2 * capacity, np.float32)

    @property
    def needs_from(self) -> int:
        """The first sample under the next row's window."""
        return self.num_rows * self.row_length - self.size // 2

    def rows_before(self, sample: int) -> int:
        """Return how many rows can be made of the samples before this one."""
        return max((sample - self.size // 2) // self.row_length, 0)

    def extend(self, samples: torch.Tensor, start: int, num_rows: int) -> None:
        """Make the rows up to `num_rows` from samples that begin at `start`, no later than `needs_from`."""
        if (count := num_rows - self.num_rows) <= 0:
            return
        window = _window(self.size, samples.device)
        flat = torch.view_as_real(samples[self.needs_from - start :][: count * self.row_length + self.size]).flatten()
        halves = flat.view(-1, 2 * self.size)
        folded = torch.addcmul(halves[:-1] * window[0], halves[1:], window[1])
        spectra = torch.fft.fft(torch.view_as_complex(folded.view(-1, self.size, 2)))
        squares = torch.view_as_real(spectra).square_().view(count, FRAMES_EACH, -1).sum(1)
        peaks = flat[self.size : -self.size].view(count, -1).abs().amax(1)

        if num_rows - self._first > len(self._power):
            first = min(num_rows - self._capacity, self.num_rows)
            for kept in (self._power, self._peaks):
                kept[: self.num_rows - first] = kept[first - self._first : self.num_rows - self._first]
            self._first = first
        new = slice(self.num_rows - self._first, num_rows - self._first)
        self._power[new], self._peaks[new] = (squares[:, ::2] + squares[:, 1::2]).cpu().numpy(), peaks.cpu().numpy()
        self.num_rows = num_rows

    def power(self, first: int, last: int) -> np.ndarray:
        """Return some rows, which stay valid until the next `extend`."""
        return self._power[first - self._first : last - self._first]

    def peaks(self, first: int, last: int) -> np.ndarray:
        """Return the largest I or Q in each of some rows."""
        return self._peaks[first - self._first : last - self._first]
