"""Streams of samples or frames with marks on them. In a flowgraph a mark is a stream tag."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np

# Each of these holds until the next mark with the same key. docs/simulation.md defines them.
LABEL, OCCUPANCY = "label", "occupancy"
SNR, FULL_BAND_SNR, DOPPLER = "snr_db", "full_band_snr_db", "doppler_hz"
SAMPLE_START, HOP, RX_TIME_SAMPLE = "sample_start", "hop", "rx_time_sample"
SOURCE, CHANNEL, SLICER, IMAGER = SETTINGS = tuple(
    f"{stage}_settings" for stage in ("source", "channel", "slicer", "imager")
)
TRANSMISSION = "transmission"  # one `Truth` of a scene, as a dictionary
RESUMED_AT = "resumed_at"  # after a restart, which loses what was in the buffers: the sample that this item begins at
RX_RATE, RX_FREQ, RX_TIME = RETUNES = ("rx_rate", "rx_freq", "rx_time")
CONDITIONS = (LABEL, SNR, FULL_BAND_SNR, DOPPLER)


class Mark(NamedTuple):
    """`offset` counts items from the start of the stream."""

    offset: int
    key: str
    value: Any


@dataclass(frozen=True)
class Chunk:
    """Items from `start` on, along the first axis, with their marks in order."""

    start: int
    items: np.ndarray
    marks: Sequence[Mark] = ()

    @property
    def stop(self) -> int:
        return self.start + len(self.items)


@dataclass(frozen=True)
class Run:
    """Items with no mark after the first. They begin at `sample_start` of the original stream, `hop` apart."""

    items: np.ndarray
    marks: Sequence[Mark]
    state: dict[str, Any]
    sample_start: int
    hop: int

    @property
    def starts(self) -> np.ndarray:
        return self.sample_start + self.hop * np.arange(len(self.items))


class Follower:
    """Keeps the latest value of each mark. Until a mark says otherwise, items follow each other `hop` samples apart."""

    def __init__(self, hop: int) -> None:
        self._state: dict[str, Any] = {HOP: hop}
        self.position = 0  # the original sample at which the next item begins

    def runs(self, chunk: Chunk) -> Iterator[Run]:
        at = {offset: list(marks) for offset, marks in groupby(chunk.marks, lambda mark: mark.offset)}
        edges = sorted({chunk.start, *at, chunk.stop})
        for first, last in pairwise(edges):
            marks = at.get(first, [])
            self._state = self._state | {mark.key: mark.value for mark in marks}
            start, hop = self._state.pop(SAMPLE_START, self.position), self._state[HOP]
            start = max(start, self._state.pop(RESUMED_AT, 0))
            self.position = start + hop * (last - first)
            yield Run(chunk.items[first - chunk.start : last - chunk.start], marks, self._state, start, hop)
