"""Sums up results, one row for each track."""

from collections import Counter
from dataclasses import dataclass, field

from modrec.records.result import Result


@dataclass
class TrackSummary:
    """Running totals, so that a long recording needs no more memory than a short one."""

    first: Result
    typical: Result  # the one that holds the most energy
    num_bursts: int = 0
    num_samples: int = 0
    stop: int = -1
    _labels: Counter[str] = field(default_factory=Counter)

    def add(self, result: Result) -> None:
        self.num_bursts += result.sample_start != self.stop
        self.num_samples += result.sample_count
        self.stop = result.sample_stop
        self._labels[result.label] += result.sample_count
        self.typical = max(self.typical, result, key=lambda r: (self._labels[r.label], _energy(r)))


def _energy(result: Result) -> float:
    return result.sample_count * 10 ** (result.power_dbfs / 10)


class Summary:
    def __init__(self) -> None:
        self._tracks: dict[int, TrackSummary] = {}

    def add(self, result: Result) -> None:
        self._tracks.setdefault(result.track, TrackSummary(result, result)).add(result)

    def rows(self) -> list[TrackSummary]:
        """Return the tracks from the lowest frequency to the highest."""
        return sorted(self._tracks.values(), key=lambda row: (row.typical.freq_hz or 0, row.typical.freq_offset_hz))
