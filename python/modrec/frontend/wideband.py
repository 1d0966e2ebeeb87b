"""The streaming front end: samples in, measured signals out."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from modrec.frontend.band import wrap
from modrec.frontend.detection import detect
from modrec.frontend.history import History
from modrec.frontend.measurement import Measurement, measure
from modrec.frontend.sightings import Sighting, Strands, sightings_of
from modrec.frontend.spectrograms import Spectrograms
from modrec.frontend.views import Views, make_views
from modrec.frontend.window import Window

NOMINAL_RATE_HZ = 250e3  # sets the hop and the intervals where the rate is unknown
HISTORY_HOPS = 9
MIN_SAMPLES = 128  # anything shorter is a click


@dataclass
class Candidate:
    """A sighting that is measured only when asked, which must be before the front end is given more samples."""

    sighting: Sighting
    history: History

    @cached_property
    def measurement(self) -> Measurement:
        return measure(self.history, self.sighting)

    @property
    def is_line_at_zero(self) -> bool:
        """Whether much of its power is a line at 0 Hz that was not seen both to start and to stop, like a DC offset."""
        measured = self.measurement
        if measured.line is None or (self.sighting.onset > 0 and self.sighting.closes):
            return False
        return abs(wrap(measured.line)) < max(
            measured.excerpt.rate / len(measured.excerpt.samples), measured.passband.width / 128
        )

    @cached_property
    def views(self) -> Views:
        return make_views(self.measurement, self.sighting)


class WidebandFrontEnd:
    """Works in hops of fixed length, so the way the input is chunked changes nothing.

    Args:
        samples_per_second: Sets the hop (half a second to a second, and at most 3.7 million samples) and how often a
            lasting signal is reported.
    """

    def __init__(self, samples_per_second: float, device: torch.device) -> None:
        unit = 1 << int(np.clip(np.log2(samples_per_second / 7), 9, 19))
        self.hop = 7 * unit
        self._device = device
        self._history = History(min(unit, 16384), HISTORY_HOPS * self.hop, device)
        self._spectrograms = Spectrograms(self.hop, min(self.hop, 1 << 19))
        interval = max(min(int(samples_per_second) // self.hop, 5), 1) * self.hop
        self._strands = Strands(self.hop, interval, (HISTORY_HOPS - 2) * self.hop)
        self._longest_gap = interval // 2
        margin = self._history.margin
        self._buffer = torch.empty(self.hop + 2 * margin, dtype=torch.complex64, pin_memory=device.type == "cuda")
        self._buffer[:margin] = 0
        self._filled = margin
        self.num_skipped = 0

    @property
    def position(self) -> int:
        """How many samples have been searched."""
        return self._spectrograms.stop

    @property
    def open_strands(self) -> set[int]:
        """The strands that are still on."""
        return self._strands.open_numbers

    def push(self, samples: np.ndarray) -> Iterator[list[Candidate]]:
        """Take samples, and yield the candidates of each hop that they complete."""
        buffer, margin = self._buffer.numpy(), self._history.margin
        while len(samples):
            count = min(len(samples), len(buffer) - self._filled)
            buffer[self._filled : self._filled + count] = samples[:count]
            samples, self._filled = samples[count:], self._filled + count
            if self._filled == len(buffer):
                yield self._search(self.hop, last=False)
                buffer[: 2 * margin] = buffer[-2 * margin :]
                self._filled = 2 * margin

    def finish(self) -> Iterator[list[Candidate]]:
        """Yield whatever is left at the end of the stream."""
        left = self._filled - self._history.margin
        if left > self.hop:
            yield from self.push(np.zeros(len(self._buffer) - self._filled, np.complex64))
            left -= self.hop
        yield self._search(left, last=True)

    def _search(self, count: int, last: bool) -> list[Candidate]:
        history, spectrograms = self._history, self._spectrograms
        fresh, sightings = spectrograms.stop, []
        if count and fresh + count >= MIN_SAMPLES:
            padded = self._buffer[: -(-count // history.step) * history.step + 2 * history.margin]
            padded[self._filled :] = 0
            self._blank_non_finite(padded)
            padded = padded.to(self._device, non_blocking=True)
            history.append(padded)
            spectrograms.advance(padded[history.margin : history.margin + count])
            found = detect(Window(spectrograms, history, fresh, self._longest_gap))
            sightings = sightings_of(found, spectrograms.start, spectrograms.stop)
        ready = self._strands.update(sightings, spectrograms.start, fresh, spectrograms.stop, last)
        return [Candidate(sighting, history) for sighting in ready if sighting.stop - sighting.onset >= MIN_SAMPLES]

    def _blank_non_finite(self, samples: torch.Tensor) -> None:
        if not torch.view_as_real(samples).sum().isfinite():
            bad = ~samples.isfinite()
            self.num_skipped += int(bad.sum())
            samples[bad] = 0
