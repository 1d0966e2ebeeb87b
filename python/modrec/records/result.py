"""What the classifier says about one burst, or about up to a second of a lasting signal."""

from dataclasses import dataclass
from typing import Any

from modrec.records.units import with_prefix


@dataclass(frozen=True)
class Result:
    """The keys of `modrec classify --json` and of the block's messages; docs/results.md defines each."""

    label: str
    confidence: float
    family: str
    family_confidence: float
    track: int
    sample_start: int
    sample_count: int
    freq_offset_hz: float
    bandwidth_hz: float
    snr_db: float
    power_dbfs: float
    symbol_rate_hz: float | None
    freq_hz: float | None
    time: str | None
    model: str

    @property
    def sample_stop(self) -> int:
        return self.sample_start + self.sample_count

    def as_dict(self) -> dict[str, Any]:
        return dict(vars(self))

    def __str__(self) -> str:
        place = (
            with_prefix(self.freq_hz, digits=7)
            if self.freq_hz
            else with_prefix(self.freq_offset_hz, digits=4, sign="+")
        )
        rate = f"  {with_prefix(self.symbol_rate_hz, 'Bd')}" if self.symbol_rate_hz else ""
        return (
            f"track {self.track:<3} {place:>13}  {self.label:<8} {self.confidence:4.0%}"
            f"  {with_prefix(self.bandwidth_hz):>9} wide  {self.snr_db:5.1f} dB{rate}"
        )
