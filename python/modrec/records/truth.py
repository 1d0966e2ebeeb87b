"""What a generated scene really holds."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Truth:
    """One transmission. Fields mean what they do in `Result`; those of one `transmitter` belong in one track."""

    label: str
    sample_start: int
    sample_count: int
    freq_offset_hz: float
    bandwidth_hz: float
    snr_db: float
    symbol_rate_hz: float | None
    transmitter: int | None = None
    system: str | None = None

    @property
    def sample_stop(self) -> int:
        return self.sample_start + self.sample_count
