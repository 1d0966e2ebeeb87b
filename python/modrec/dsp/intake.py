"""Cuts a stream into blocks of fixed length, so that the way the input is chunked changes nothing."""

from collections.abc import Iterator

import numpy as np
import torch

from modrec.dsp.channelizer import Channelizer
from modrec.dsp.envelope import Envelope
from modrec.dsp.unusable import LARGEST, report_unusable

_BLOCKS_A_SECOND, _HELD_S, _MOST_HELD = 4, 9, 1 << 25


class Intake:
    """Each block is in the channelizer and the envelope by the time it is yielded.

    Attributes:
        block: An eighth to a quarter of a second, and at most 229,376 samples.
        held: How many of the latest samples the channelizer keeps.
    """

    def __init__(self, samples_per_second: int, device: torch.device) -> None:
        unit = 1 << int(np.clip(np.log2(samples_per_second / 7 / _BLOCKS_A_SECOND), 9, 15))
        self.block, self._device = 7 * unit, device
        self.held = int(np.clip(_HELD_S * samples_per_second, 16 * self.block, _MOST_HELD))
        self.channelizer = Channelizer(min(unit, 16384), self.held, 0, device)
        self.envelope = Envelope(self.held + self.block)
        self._filled = self.channelizer.margin
        self._buffer = torch.zeros(
            self.block + 2 * self._filled, dtype=torch.complex64, pin_memory=device.type == "cuda"
        )

    def push(self, samples: np.ndarray) -> Iterator[torch.Tensor]:
        """Yield the blocks that the samples complete. Each is valid until the next is asked for."""
        buffer, margin = self._buffer.numpy(), self.channelizer.margin
        while len(samples):
            count = min(len(samples), len(buffer) - self._filled)
            buffer[self._filled : self._filled + count] = samples[:count]
            samples, self._filled = samples[count:], self._filled + count
            if self._filled == len(buffer):
                yield self._taken(self.block)
                buffer[: 2 * margin] = buffer[-2 * margin :]
                self._filled = 2 * margin

    def finish(self) -> Iterator[tuple[torch.Tensor, bool]]:
        """Yield what is left at the end of the stream, and whether that is the last of it."""
        left = self._filled - self.channelizer.margin
        if left > self.block:
            yield from ((block, False) for block in self.push(np.zeros(len(self._buffer) - self._filled, np.complex64)))
            left -= self.block
        yield self._taken(left), True

    def _taken(self, count: int) -> torch.Tensor:
        step, margin = self.channelizer.step, self.channelizer.margin
        padded = self._buffer[: max(-(-count // step), 1) * step + 2 * margin]
        padded[self._filled :] = 0
        padded = padded.to(self._device)
        flat = torch.view_as_real(padded).view(-1)
        if not torch.dot(flat, flat) < LARGEST**2:
            finite = padded.abs() < LARGEST
            report_unusable(int((~finite[margin : margin + count]).sum()))
            padded = padded.where(finite, 0)
        self.channelizer.append(padded)
        self.envelope.append(padded[margin:-margin])
        return padded[margin : margin + count]
