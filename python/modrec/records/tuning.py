"""What is known about a stream from some sample on."""

import math
from dataclasses import dataclass, replace
from datetime import datetime

from modrec.records.errors import ModrecError


@dataclass(frozen=True)
class Tuning:
    """The sample rate, the centre frequency, and the time of the next sample. Each is None where it is unknown."""

    sample_rate_hz: float | None = None
    center_freq_hz: float | None = None
    time: datetime | None = None

    def __post_init__(self) -> None:
        if self.sample_rate_hz is not None and not 0 < self.sample_rate_hz < math.inf:
            raise ModrecError(f"the sample rate is {self.sample_rate_hz}; it must be a positive number of hertz")
        if self.center_freq_hz is not None and not math.isfinite(self.center_freq_hz):
            raise ModrecError(f"the centre frequency is {self.center_freq_hz}; it must be a finite number of hertz")

    def overridden(self, other: "Tuning") -> "Tuning":
        """Return this tuning with whatever `other` knows in its place."""
        return replace(self, **{name: value for name, value in vars(other).items() if value is not None})
