"""The work that is done on every sample: cutting the stream into hops, and transforming them."""

import logging
from collections.abc import Iterator

import numpy as np
import torch

from modrec.frontend.history import History
from modrec.frontend.spectrograms import Spectrograms
from modrec.frontend.threads import one_thread
from modrec.frontend.window import Window

log = logging.getLogger(__name__)

HISTORY_HOPS = 9
_MOST_LOOKBACK = 1 << 19
_FAST_HZ = 12e6  # above this rate the spectrograms skip samples


class Intake:
    """Works in hops of fixed length, so the way the input is chunked changes nothing.

    A window stays valid until the one after the next is made, so one can be searched while the next is filled.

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
        self._filled = self._history.margin
        self._buffer = torch.from_numpy(np.zeros(self.hop + 2 * self._filled, np.complex64))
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
                yield self._transform(self.hop, last=False)
                buffer[: 2 * margin] = buffer[-2 * margin :]
                self._filled = 2 * margin

    def finish(self) -> Iterator[Window]:
        """Yield whatever is left at the end of the stream."""
        left = self._filled - self._history.margin
        if left > self.hop:
            yield from self.push(np.zeros(len(self._buffer) - self._filled, np.complex64))
            left -= self.hop
        yield self._transform(left, last=True)

    @one_thread()
    def _transform(self, count: int, last: bool) -> Window:
        history, before, spectrograms = self._history, self._latest, self._spare
        padded = self._buffer[: max(-(-count // history.step), 1) * history.step + 2 * history.margin]
        padded[self._filled :] = 0
        padded = padded.to(self._device, non_blocking=True)
        if not torch.view_as_real(padded).sum().isfinite():
            finite = padded.isfinite()
            if num_bad := int((~finite[history.margin : history.margin + count]).sum()):
                log.warning("skipped %d samples that were NaN or infinite", num_bad)
            padded = padded.where(finite, 0)
        spectrograms.follow(before, padded[history.margin : history.margin + count])
        history.append(padded)
        self._latest, self._spare = spectrograms, before
        return Window(spectrograms, history.snapshot(), before.stop, self.interval // 2, last)
