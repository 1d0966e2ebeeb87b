"""A recording, whatever its container: runs of samples in one file."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from modrec.io.formats import SampleFormat
from modrec.records.tuning import Tuning

_CHUNK = 1 << 18


@dataclass(frozen=True)
class Extent:
    """Bytes that hold samples, and the tuning that begins with them, if a new one does."""

    offset: int
    num_bytes: int
    tuning: Tuning | None = None


@dataclass(frozen=True)
class Annotation:
    """Its label may be empty. `band` is its centre and width in cycles a sample, where the metadata tell them."""

    label: str
    sample_start: int
    sample_count: int
    band: tuple[float, float] | None


@dataclass(frozen=True)
class Recording:
    """`is_planar` where an extent holds all of I and then all of Q. `given` is the tuning that a person stated."""

    data_path: Path
    sample_format: SampleFormat
    extents: list[Extent]
    annotations: tuple[Annotation, ...] = ()
    is_planar: bool = False
    given: Tuning = field(default_factory=Tuning)
    is_format_stated: bool = False

    @property
    def num_samples(self) -> int:
        return sum(extent.num_bytes // self.sample_format.sample_bytes for extent in self.extents)

    @property
    def tuning(self) -> Tuning:
        return self.extents[0].tuning or Tuning()

    def beginning_with(self, tuning: Tuning) -> "Recording":
        return replace(self, extents=[replace(self.extents[0], tuning=tuning), *self.extents[1:]])

    def segments(self) -> list[tuple[int, int, Tuning]]:
        """Return the first sample and the end of each run at one rate and frequency."""
        found, position, tuning = list[tuple[int, int, Tuning]](), 0, Tuning()
        for extent in self.extents:
            tuning = replace(tuning.overridden(extent.tuning or tuning), time=None)
            start = found.pop()[0] if found and found[-1][2] == tuning else position
            position += extent.num_bytes // self.sample_format.sample_bytes
            found.append((start, position, tuning))
        return found

    def samples(self, start: int, count: int) -> np.ndarray:
        """Return `count` samples from `start` on, or as many as there are."""
        return self.sample_format.decode(self.bytes_of(start, count))

    def bytes_of(self, start: int, count: int) -> bytes:
        size, data = self.sample_format.sample_bytes, []
        with self.data_path.open("rb") as file:
            for extent in self.extents:
                held = extent.num_bytes // size
                if (first := max(start, 0)) < (stop := min(start + count, held)):
                    data.append(self._interleaved(file, extent, first, stop))
                start -= held
        return b"".join(data)

    def read(self) -> Iterator[Tuning | np.ndarray]:
        """Yield the samples in chunks, and each tuning before those it applies to. A torn last sample is left out."""
        size = self.sample_format.sample_bytes
        with self.data_path.open("rb") as file:
            for extent in self.extents:
                if extent.tuning:
                    yield extent.tuning
                held = extent.num_bytes // size
                for first in range(0, held, _CHUNK):
                    data = self._interleaved(file, extent, first, min(first + _CHUNK, held))
                    yield self.sample_format.decode(data[: len(data) - len(data) % size])

    def _interleaved(self, file: BinaryIO, extent: Extent, first: int, stop: int) -> bytes:
        size = self.sample_format.sample_bytes
        if not self.is_planar:
            file.seek(extent.offset + first * size)
            return file.read((stop - first) * size)
        planes = []
        for offset in (extent.offset, extent.offset + extent.num_bytes // 2):
            file.seek(offset + first * size // 2)
            planes.append(np.frombuffer(file.read((stop - first) * size // 2), f"u{size // 2}"))
        return np.column_stack(planes).tobytes()
