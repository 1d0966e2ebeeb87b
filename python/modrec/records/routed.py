"""One signal's own samples."""

from dataclasses import dataclass

import numpy as np

from modrec.records.result import Result


@dataclass(frozen=True)
class Routed:
    """The first sample lies at the input's `first_sample`, and 0 Hz at the input's `center_offset_hz`."""

    result: Result
    samples: np.ndarray
    sample_rate_hz: float
    first_sample: float
    center_offset_hz: float
