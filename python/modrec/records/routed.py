"""One signal's own samples."""

from dataclasses import dataclass, replace

import numpy as np

from modrec.records.result import Result


@dataclass(frozen=True)
class Routed:
    """The first sample lies at the input's `first_sample`, and 0 Hz at the input's `center_offset_hz`.

    `decimation` is the number of input samples for each of these, and need not be whole.
    """

    result: Result
    samples: np.ndarray
    sample_rate_hz: float
    first_sample: float
    center_offset_hz: float
    decimation: float = 1.0

    def part(self, start: int, stop: int) -> "Routed":
        return replace(self, samples=self.samples[start:stop], first_sample=self.first_sample + start * self.decimation)
