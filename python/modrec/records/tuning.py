"""What is known about a stream from some sample on."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from modrec.records.errors import ModrecError

_EARLIEST_DATE = datetime(2000, 1, 1, tzinfo=UTC)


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


class HostAnchor:
    """Dates the times of a radio that counts from zero, as an RTL-SDR does. Any time before 2000 is such a count.

    The host's clock is read once, so the radio's own spacing is kept, and again if the count is set back.
    """

    def __init__(self) -> None:
        self._latest, self._offset = _EARLIEST_DATE, timedelta()

    def absolute(self, tuning: Tuning) -> Tuning:
        if tuning.time is None or tuning.time >= _EARLIEST_DATE:
            return tuning
        if tuning.time < self._latest:
            self._offset = datetime.now(UTC) - tuning.time
        self._latest = tuning.time
        return replace(tuning, time=tuning.time + self._offset)
