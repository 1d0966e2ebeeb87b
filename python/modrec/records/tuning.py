"""What is known about a stream from some sample on."""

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
        if self.sample_rate_hz is not None and not 1 <= self.sample_rate_hz <= 1e12:
            raise ModrecError(f"the sample rate is {self.sample_rate_hz:g}; it must be from 1 to 1e12 hertz")
        if self.center_freq_hz is not None and not abs(self.center_freq_hz) <= 1e15:
            raise ModrecError(f"the centre frequency is {self.center_freq_hz:g}; it must be at most 1e15 hertz")
        if self.time is not None and not 1900 <= self.time.year <= 3000:
            raise ModrecError(f"the time is {self.time}; its year must be from 1900 to 3000")

    def overridden(self, other: "Tuning") -> "Tuning":
        """Return this tuning with whatever `other` knows in its place."""
        return replace(self, **{name: value for name, value in vars(other).items() if value is not None})
