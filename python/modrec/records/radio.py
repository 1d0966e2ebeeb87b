"""What the monitor, the scanner and the capture app need of a radio."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from modrec.records.tuning import Tuning

SETTLE_S = 0.25  # of samples that may still be from before a retune: a USB radio's buffers hold about half of this


class Radio(Protocol):
    tuning: Tuning

    def tune(self, tuning: Tuning) -> None:
        """Ask for a rate or a frequency. The samples that follow may take a while to obey."""

    def set_gain(self, gain_db: float | None) -> None:
        """None leaves it to the radio."""

    def chunks(self) -> Iterator[np.ndarray]: ...
