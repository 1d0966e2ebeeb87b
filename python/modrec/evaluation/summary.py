"""Sums up the results of each track."""

from collections.abc import Iterable

from modrec.records.dominant import Dominant, energy_of
from modrec.records.result import Result

_MOST_BURSTS_KEPT = 256  # enough to show a hopper's timing


class TrackSummary:
    """Running totals, so that a long recording needs no more memory than a short one. Times are in samples."""

    def __init__(self, first: Result) -> None:
        self._dominant = Dominant(first)
        self.start, self.stop, self.energy = first.sample_start, first.sample_stop, energy_of(first)
        self.num_bursts, self.num_samples = 1, first.sample_count
        self.longest_burst, self._burst_start = first.sample_count, first.sample_start
        self.first_bursts = {first.sample_start: first.sample_stop}  # each one's stop, by its start

    @property
    def result(self) -> Result:
        return self._dominant.result

    def add(self, result: Result) -> None:
        self._dominant.add(result)
        self.energy += energy_of(result)
        if result.sample_start > self.stop:
            self.num_bursts, self._burst_start = self.num_bursts + 1, result.sample_start
        self.num_samples += max(result.sample_stop - max(result.sample_start, self.stop), 0)  # frames may overlap
        self.stop = max(self.stop, result.sample_stop)
        self.longest_burst = max(self.longest_burst, self.stop - self._burst_start)
        if self.num_bursts <= _MOST_BURSTS_KEPT:
            self.first_bursts[self._burst_start] = self.stop


class Summary:
    """`by_label` sums up each label of a track apart: a frame model puts all that it hears on one track."""

    def __init__(self, results: Iterable[Result] = (), by_label: bool = False) -> None:
        self._by_label, self._tracks = by_label, dict[tuple[int, str], TrackSummary]()
        for result in results:
            self.add(result)

    def add(self, result: Result) -> None:
        if track := self._tracks.get(self._key(result)):
            track.add(result)
        else:
            self._tracks[self._key(result)] = TrackSummary(result)

    def track_of(self, result: Result) -> TrackSummary:
        return self._tracks[self._key(result)]

    def tracks(self) -> list[TrackSummary]:
        return list(self._tracks.values())

    def _key(self, result: Result) -> tuple[int, str]:
        return result.track, result.label if self._by_label else ""
