"""A short-time Fourier transform of a stream's recent past, whose rows are made when they are first asked for."""

from collections.abc import Callable
from functools import cache

import numpy as np
import torch

FRAMES_EACH = 2  # that are averaged into a row
_KAISER_BETA = 8.0  # sidelobes 58 dB down, and a main lobe 2.7 bins wide
_MOST_AT_ONCE = 1 << 16  # samples, whose transforms stay in the cache


@cache
def _window(size: int, device: torch.device) -> tuple[torch.Tensor, ...]:
    """Return the halves of a window twice as long as the transform, for I and Q. It moves 0 Hz to the middle."""
    window = np.kaiser(2 * size, _KAISER_BETA)
    window *= (-1) ** np.arange(2 * size) / np.sqrt(FRAMES_EACH * np.dot(window, window))
    return torch.from_numpy(window.repeat(2).reshape(2, -1)).float().to(device).unbind()


class Stft:
    """Row r is the power density of the samples from r to r + 1 times `row_length`, with 0 Hz in the middle.

    `read` gives the samples from a start to a stop. Up to `capacity` rows in a run are kept.
    """

    def __init__(self, size: int, read: Callable[[int, int], torch.Tensor], capacity: int) -> None:
        self.size, self.row_length, self._read = size, FRAMES_EACH * size, read
        self._power, self._rows = np.empty((capacity, size), np.float32), np.full(capacity, -1)

    def rows_before(self, sample: int) -> int:
        """Return how many rows can be made of the samples before this one."""
        return max((sample - self.size // 2) // self.row_length, 0)

    def power(self, first: int, last: int) -> np.ndarray:
        """Return some rows, which stay valid until others are asked for."""
        slot, count = first % len(self._rows), last - first
        if (room := len(self._rows) - slot) < count:
            return np.concatenate([self.power(first, first + room).copy(), self.power(first + room, last)])
        power, rows, wanted = self._power[slot : slot + count], self._rows[slot : slot + count], np.arange(first, last)
        if len(missing := (rows != wanted).nonzero()[0]):
            stop, each = int(missing[-1]) + 1, max(_MOST_AT_ONCE // self.row_length, 1)
            samples = self._read(
                (first + (start := int(missing[0]))) * self.row_length - self.size // 2,
                (first + stop) * self.row_length + self.size // 2,
            )
            halves = torch.view_as_real(samples).view(-1, 2 * self.size)
            for at in range(0, stop - start, each):
                own = halves[FRAMES_EACH * at : FRAMES_EACH * (at + each) + 1]
                self._transform(own, power[start:stop][at : at + each])
            rows[:] = wanted
        return power

    def _transform(self, halves: torch.Tensor, power: np.ndarray) -> None:
        rising, falling = _window(self.size, halves.device)
        folded = (halves[:-1] * rising).addcmul_(halves[1:], falling)
        spectra = torch.view_as_real(torch.fft.fft(torch.view_as_complex(folded.view(-1, self.size, 2))))
        first, second = spectra[::2], spectra[1::2]
        squares = (first * first).addcmul_(second, second).cpu().numpy()
        np.add(squares[..., 0], squares[..., 1], out=power)
