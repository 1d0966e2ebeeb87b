"""The work that is done on every sample: cutting the stream into hops, and transforming them."""

from collections.abc import Iterator

import numpy as np
import torch

from modrec.frontend.history import History
from modrec.frontend.spectrograms import Spectrograms
from modrec.frontend.threads import one_thread
from modrec.frontend.unusable import LARGEST, report_unusable
from modrec.frontend.window import Window

HISTORY_HOPS = 9
_MOST_LOOKBACK = 1 << 19
_MOST_PART = 1 << 17  # a long hop is taken in parts of seven times this, which stay in the cache
_FAST_HZ = 12e6  # above this rate the spectrograms skip samples


class Intake:
    """Works in hops of fixed length, so the way the input is chunked changes nothing.

    A window stays valid until the next has been yielded, so one can be searched while the next is filled.

    Attributes:
        hop: Half a second to a second, and at most 3.7 million samples.
        interval: How often a lasting signal is reported: whole hops, and at most a second.
    """

    def __init__(self, samples_per_second: float, device: torch.device) -> None:
        unit = 1 << int(np.clip(np.log2(samples_per_second / 7), 9, 19))
        self.hop = 7 * unit
        self.interval = max(min(int(samples_per_second) // self.hop, 5), 1) * self.hop
        self._device = device
        self._history = History(min(unit, 16384), HISTORY_HOPS * self.hop, self.hop, device)
        self._latest, self._spare = (
            Spectrograms(self.hop, min(self.hop, _MOST_LOOKBACK), samples_per_second > _FAST_HZ) for _ in range(2)
        )
        self._part = 7 * min(unit, _MOST_PART)
        self._filled, self._num_taken = self._history.margin, 0  # in the buffer, and of the present hop
        self._buffer = torch.from_numpy(np.zeros(self._part + 2 * self._filled, np.complex64))
        if device.type == "cuda":
            self._buffer = self._buffer.pin_memory()

    def reserve(self) -> None:
        """Claim the history's memory now. Doing so page by page would slow the first seconds of a fast stream."""
        self._history.reserve()

    def push(self, samples: np.ndarray) -> Iterator[Window]:
        """Take samples, and yield a window for each hop that they complete."""
        buffer, margin = self._buffer.numpy(), self._history.margin
        while len(samples):
            count = min(len(samples), len(buffer) - self._filled)
            buffer[self._filled : self._filled + count] = samples[:count]
            samples, self._filled = samples[count:], self._filled + count
            if self._filled == len(buffer):
                self._transform(self._part)
                buffer[: 2 * margin] = buffer[-2 * margin :]
                self._filled = 2 * margin
                if self._num_taken == self.hop:
                    yield self._window(last=False)

    def finish(self) -> Iterator[Window]:
        """Yield whatever is left at the end of the stream."""
        left = self._filled - self._history.margin
        if left > self._part:
            yield from self.push(np.zeros(len(self._buffer) - self._filled, np.complex64))
            left -= self._part
        self._transform(left)
        yield self._window(last=True)

    @one_thread()
    def _transform(self, count: int) -> None:
        history = self._history
        padded = self._buffer[: max(-(-count // history.step), 1) * history.step + 2 * history.margin]
        padded[self._filled :] = 0
        padded = padded.to(self._device)
        flat = torch.view_as_real(padded).view(-1)
        if not torch.dot(flat, flat) < LARGEST**2:
            finite = padded.abs() < LARGEST
            report_unusable(int((~finite[history.margin : history.margin + count]).sum()))
            padded = padded.where(finite, 0)
        if not self._num_taken:
            self._spare.follow(self._latest)
        self._spare.extend(padded[history.margin : history.margin + count])
        history.append(padded)
        self._num_taken += count

    @one_thread()
    def _window(self, last: bool) -> Window:
        self._latest, self._spare, self._num_taken = self._spare, self._latest, 0
        self._latest.close()
        return Window(self._latest, self._history.snapshot(), self._spare.stop, self.interval // 2, last)
