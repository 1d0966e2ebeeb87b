"""Cuts a stream into blocks of fixed length, so that the way the input is chunked changes nothing."""

from collections.abc import Iterator

import numpy as np
import torch

from modrec.dsp.channelizer import Channelizer
from modrec.dsp.envelope import Envelope
from modrec.dsp.unusable import LARGEST, report_unusable

_BLOCK_S, _LONGEST_BLOCK_S = 0.025, 0.25  # the second for slow streams, whose time would go on the overhead of blocks
_SHORT_BLOCK, _LONGEST_BLOCK = 7168, 458_752  # samples
_HELD_S = 14  # a tile of the finest spectrogram spans up to 13
_LEAST_HELD, _HELD, _MOST_HELD = 1 << 16, 1 << 24, 1 << 25  # samples; the last only where those are under two seconds


class Intake:
    """Puts each block into the channelizer and the envelope.

    Attributes:
        block: About 25 ms, and up to a quarter of a second in a slow stream.
        held: How many of the latest samples they keep.
        position, has_ended: How many they have been given, and whether that is all.
    """

    def __init__(self, samples_per_second: int, device: torch.device) -> None:
        second, self._device, self.position, self.has_ended = samples_per_second, device, 0, False
        self.held = int(np.clip(_HELD_S * second, _LEAST_HELD, np.clip(2 * second, _HELD, _MOST_HELD)))
        self.channelizer = Channelizer(1 << int(np.clip(np.log2(second / 28), 9, 14)), self.held, device)
        length = np.clip(_BLOCK_S * second, min(_SHORT_BLOCK, _LONGEST_BLOCK_S * second), _LONGEST_BLOCK)
        self.block = self.channelizer.step * max(round(length / self.channelizer.step), 1)
        self.envelope = Envelope(self.held + self.block)
        self._filled, self._num_unusable = self.channelizer.margin, 0
        self._buffer = torch.zeros(
            self.block + 2 * self._filled, dtype=torch.complex64, pin_memory=device.type == "cuda"
        )

    def push(self, samples: np.ndarray) -> Iterator[int]:
        """Yield the position after each block that the samples complete."""
        buffer, margin = self._buffer.numpy(), self.channelizer.margin
        while len(samples):
            count = min(len(samples), len(buffer) - self._filled)
            buffer[self._filled : self._filled + count] = samples[:count]
            samples, self._filled = samples[count:], self._filled + count
            if self._filled == len(buffer):
                yield self._take(self.block)
                buffer[: 2 * margin] = buffer[-2 * margin :]
                self._filled = 2 * margin

    def finish(self) -> Iterator[int]:
        """The same for what is left at the end of the stream."""
        left = self._filled - self.channelizer.margin
        if left > self.block:
            yield from self.push(np.zeros(len(self._buffer) - self._filled, np.complex64))
            left -= self.block
        self.has_ended = True
        yield self._take(left)

    def _take(self, count: int) -> int:
        step, margin = self.channelizer.step, self.channelizer.margin
        self._buffer.numpy()[self._filled :] = 0
        padded = self._buffer[: max(-(-count // step), 1) * step + 2 * margin].to(self._device)
        flat = torch.view_as_real(padded).view(-1)
        if not (is_sound := torch.dot(flat, flat) < LARGEST**2):
            finite = padded.abs() < LARGEST
            self._num_unusable += int((~finite[margin : margin + count]).sum())
            padded = padded.where(finite, 0)
        if is_sound or self.has_ended or self._num_unusable > self.held:  # one warning for a stretch
            report_unusable(self._num_unusable)
            self._num_unusable = 0
        self.channelizer.append(padded)
        self.envelope.append(padded[margin:-margin])
        self.position += count
        return self.position

    @classmethod
    def of(cls, samples: np.ndarray, samples_per_second: int) -> "Intake":
        """Return one on the CPU that has taken a whole stream."""
        intake = cls(samples_per_second, torch.device("cpu"))
        list(intake.push(samples)), list(intake.finish())
        return intake
