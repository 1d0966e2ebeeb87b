"""Cuts a stream into frames."""

from typing import Any, Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field, NonNegativeInt

from modrec.records import marks
from modrec.records.forms import MOST_SAMPLES
from modrec.records.marks import Chunk, Mark
from modrec.records.settings import Settings


class SlicerSettings(Settings):
    """docs/simulation.md explains each key."""

    length: int = Field(default=128, ge=2, le=MOST_SAMPLES)
    hop: NonNegativeInt = 0
    normalise: Literal["power", "peak", "none"] = "power"
    squelch_dbfs: float | None = None


def frame_power(frames: np.ndarray) -> np.ndarray:
    """Return the mean power of each row of single-precision samples."""
    flat = np.ascontiguousarray(frames).view(np.float32)
    return np.einsum("ij,ij->i", flat, flat) / frames.shape[1]


def scaled_down(frames: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Divide each row by its level. A silent row stays silent."""
    gains = np.divide(1, levels, out=np.zeros_like(levels), where=levels > 0)
    return (np.ascontiguousarray(frames).view(np.float32) * gains[:, None]).view(frames.dtype)


class Slicer:
    """Starts afresh at a retune or a restart, and where the label, SNR or Doppler changes.

    A mark goes to the first frame that holds its sample, or else to the next frame that is let through.
    """

    def __init__(self, settings: SlicerSettings) -> None:
        self.settings = settings
        self._hop = settings.hop or settings.length
        self._kept = np.empty(0, np.float32)  # samples from `_next` on
        self._next = self._count = 0  # the next frame's first sample, and its number in the output
        self._expected = -1  # where the next frame would begin for a reader of the marks so far
        self._conditions: dict[str, Any] = {}
        self._waiting = [Mark(0, marks.HOP, self._hop), Mark(0, marks.SLICER, settings.model_dump(mode="json"))]

    def push(self, chunk: Chunk) -> Chunk:
        start, used = self._count, chunk.start
        pieces: list[Chunk] = []
        for mark in chunk.marks:
            changes = mark.key in marks.CONDITIONS and self._conditions.get(mark.key) != mark.value
            if changes or mark.key in (*marks.RETUNES, marks.RESUMED_AT):
                pieces.append(self._cut(chunk.items[used - chunk.start : mark.offset - chunk.start], used))
                self._kept, self._next, used = self._kept[:0], mark.offset, mark.offset
                self._conditions[mark.key] = mark.value
            if mark.key != marks.RESUMED_AT:  # frames are placed by the samples that came here
                self._waiting.append(mark)
            if mark.key == marks.RX_TIME:
                self._waiting.append(Mark(mark.offset, marks.RX_TIME_SAMPLE, mark.offset))
        pieces.append(self._cut(chunk.items[used - chunk.start :], used))
        full = [piece.items for piece in pieces if len(piece.items)] or [pieces[0].items]
        found = [mark for piece in pieces for mark in piece.marks]
        return Chunk(start, full[0] if len(full) == 1 else np.concatenate(full), found)

    def _cut(self, samples: np.ndarray, position: int) -> Chunk:
        settings, length = self.settings, self.settings.length
        samples = samples[max(self._next - position, 0) :]
        if len(self._kept):
            samples = np.concatenate([self._kept, samples])
        if len(samples) < length:
            self._kept = samples.copy()
            return Chunk(self._count, np.empty((0, length), samples.dtype))
        frames = sliding_window_view(samples, length)[:: self._hop]
        starts = self._next + self._hop * np.arange(len(frames))
        self._kept, self._next = samples[self._hop * len(frames) :].copy(), int(starts[-1]) + self._hop
        power = frame_power(frames)
        if settings.squelch_dbfs is not None:
            loud = power >= 10 ** (settings.squelch_dbfs / 10)
            frames, starts, power = frames[loud], starts[loud], power[loud]
        if settings.normalise == "none":
            frames = frames.copy()
        else:
            frames = scaled_down(frames, np.sqrt(power) if settings.normalise == "power" else np.abs(frames).max(1))
        chunk = Chunk(self._count, frames, self._placed(starts))
        self._count = chunk.stop
        return chunk

    def _placed(self, starts: np.ndarray) -> list[Mark]:
        """Move the waiting marks onto the frames that begin at `starts`, and mark where those do not follow on."""
        places = np.searchsorted(starts + self.settings.length, [mark.offset for mark in self._waiting], "right")
        found, later = [], []
        for mark, place in zip(self._waiting, places.tolist(), strict=True):
            if place < len(starts):
                found.append(mark._replace(offset=self._count + place))
            else:
                later.append(mark)
        self._waiting = later
        for place in np.flatnonzero(starts != np.append(self._expected, starts[:-1] + self._hop)).tolist():
            found.append(Mark(self._count + place, marks.SAMPLE_START, int(starts[place])))
        if len(starts):
            self._expected = int(starts[-1]) + self._hop
        return sorted(found, key=lambda mark: mark.offset)
