"""What a live stream is made of."""

from dataclasses import dataclass

import numpy as np

from modrec.records.tuning import Tuning


@dataclass(frozen=True)
class Gap:
    """Samples that were dropped at this place in the stream."""

    num_samples: int


Item = Tuning | Gap | np.ndarray
