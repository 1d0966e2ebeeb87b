"""Raw samples that can be read only once: from standard input, or a named pipe."""

import sys
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from modrec.io import meta_sink, npy, sdriq
from modrec.io.formats import SampleFormat
from modrec.io.plausibility import PROBE_BYTES, check_format
from modrec.records.errors import ModrecError
from modrec.records.tuning import Tuning

STANDARD_INPUT = "-"


def is_pipe(path: str | Path) -> bool:
    return str(path) == STANDARD_INPUT or Path(path).is_fifo()


@dataclass
class Pipe:
    """`num_samples` counts those read so far."""

    path: str | Path
    sample_format: SampleFormat
    tuning: Tuning
    num_samples: int = 0
    is_format_stated: bool = False

    def read(self) -> Iterator[Tuning | np.ndarray]:
        """Yield the tuning, and then samples as soon as they come."""
        size = self.sample_format.sample_bytes
        with nullcontext(sys.stdin.buffer) if str(self.path) == STANDARD_INPUT else Path(self.path).open("rb") as file:
            data = file.read(PROBE_BYTES)
            if data[8:12] == b"WAVE":
                raise ModrecError("a WAV file cannot be piped; give its name")
            if data.startswith(npy.MAGIC) or sdriq.is_sdriq(data) or meta_sink.is_header(data):
                raise ModrecError("a file with a header cannot be piped; give its name")
            if len(data) < size:
                raise ModrecError("it holds no samples")
            check_format(data, self.sample_format, self.is_format_stated, str(self.path))
            yield self.tuning
            while True:
                count = len(data) // size
                self.num_samples += count
                yield self.sample_format.decode(data[: count * size])
                if not (more := file.read1(1 << 20)):  # type: ignore[union-attr]
                    return
                data = data[count * size :] + more
