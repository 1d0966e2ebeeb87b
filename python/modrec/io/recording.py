"""A recording, whatever its container: runs of samples in one file."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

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
    data_path: Path
    sample_format: SampleFormat
    extents: list[Extent]
    annotations: tuple[Annotation, ...] = ()

    @property
    def num_samples(self) -> int:
        return sum(extent.num_bytes // self.sample_format.sample_bytes for extent in self.extents)

    @property
    def tuning(self) -> Tuning:
        return self.extents[0].tuning or Tuning()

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
                    file.seek(extent.offset + first * size)
                    data.append(file.read((stop - first) * size))
                start -= held
        return b"".join(data)

    def read(self) -> Iterator[Tuning | np.ndarray]:
        """Yield the samples in chunks, and each tuning before those it applies to. A torn last sample is left out."""
        size = self.sample_format.sample_bytes
        with self.data_path.open("rb") as file:
            for extent in self.extents:
                if extent.tuning:
                    yield extent.tuning
                file.seek(extent.offset)
                for left in range(extent.num_bytes // size, 0, -_CHUNK):
                    data = file.read(min(left, _CHUNK) * size)
                    yield self.sample_format.decode(data[: len(data) - len(data) % size])
