"""Decides which transmitters a person is shown. The table, the plot and the monitor all draw a `Listing`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import pairwise
from statistics import median

from modrec.evaluation.summary import Summary, TrackSummary
from modrec.records.labels import FAMILIES, UNKNOWN
from modrec.records.result import Result
from modrec.records.seconds import samples_in_a_second
from modrec.records.tuning import Tuning
from modrec.records.units import place_of

_SHORT_BURST_S = 0.5  # FCC 15.247 lets a hopper dwell for 0.4 s; a spoken turn is longer

_FEWEST_CHANNELS = 4  # fewer stations often take turns by chance, or by protocol
_LIKE_WIDTH_RATIO = 1.5  # the next channel width is usually twice as wide
_LIKE_LEVEL_DB = 6.0  # multipath and the receiver's passband make one transmitter's channels differ
_EDGE_ERROR = 0.2  # of a burst: how far the measured edges of two hops may overlap
_PROMPT_GAP = 2.0  # in bursts. Independent stations that were so busy would collide
_CLOCK_ERROR = 0.1  # of a hop period, so one random start in five is on the clock
_SHARE_ON_CLOCK = 0.8

_LINE_SHARE = 1 / 200  # of the sample rate: about the narrowest box that a picture of the band can show
_FAINT_SNR_DB = 9.0  # over the noise in that width


class Kind(Enum):
    TRACK = auto()
    HOPPER = auto()
    FAINT_TONES = auto()


@dataclass(frozen=True, eq=False)
class Row:
    """One track, or several that are folded into one line. They run from the lowest frequency to the highest."""

    kind: Kind
    tracks: Sequence[TrackSummary]
    result: Result  # the dominant result of the track with the most energy

    @classmethod
    def of(cls, kind: Kind, tracks: Sequence[TrackSummary]) -> "Row":
        return cls(kind, sorted(tracks, key=_frequency), max(tracks, key=lambda track: track.energy).result)

    @property
    def note(self) -> str:
        """What follows the label, to say what is folded."""
        if self.kind is Kind.HOPPER:
            return f", {_num_channels(self.tracks)} hop channels"
        return f", {len(self.tracks)} faint tones" if self.kind is Kind.FAINT_TONES else ""

    def place(self, tuning: Tuning) -> str:
        low, high = (place_of(track.result, tuning) for track in (self.tracks[0], self.tracks[-1]))
        return low if low == high else f"{low} to {high}"


class Listing:
    """`rows` run by frequency, with the faint tones last. `num_samples` is how long the stream has been."""

    def __init__(self, summary: Summary, rate_hz: float | None, num_samples: int, folds: bool = True) -> None:
        self._summary, tracks, folded = summary, summary.tracks(), list[Row]()
        if folds:
            short = _SHORT_BURST_S * samples_in_a_second(rate_hz)
            lasting = min(short, num_samples / 2)
            tones = [track for track in tracks if _is_faint_tone(track.result, rate_hz) and _is_steady(track, lasting)]
            folded += [Row.of(Kind.FAINT_TONES, tones)] if len(tones) > 1 else []
            bursty = [track for track in tracks if track.longest_burst < lasting]
            folded += [Row.of(Kind.HOPPER, channels) for channels in _hoppers(bursty)]
        self._rows = {track: row for row in folded for track in row.tracks}
        self._rows |= {track: Row.of(Kind.TRACK, [track]) for track in tracks if track not in self._rows}
        self.rows = sorted(
            dict.fromkeys(self._rows.values()),
            key=lambda row: (row.kind is Kind.FAINT_TONES, _frequency(row.tracks[0])),
        )

    def find(self, result: Result) -> tuple[Row, TrackSummary]:
        """Return the row and the track in which a result is summed up."""
        track = self._summary.track_of(result)
        return self._rows[track], track


def _frequency(track: TrackSummary) -> tuple[float, float]:
    return track.result.freq_hz or 0, track.result.freq_offset_hz


def _is_faint_tone(result: Result, rate_hz: float | None) -> bool:
    """Most such are the receiver's own spurs. A tone that was taught a name is wanted, however faint."""
    share = result.bandwidth_hz / (_LINE_SHARE * (rate_hz or 1))
    is_tone = result.family == "tone" and result.label in (*FAMILIES["tone"], UNKNOWN)
    return is_tone and share < 1 and share * 10 ** (result.snr_db / 10) < 10 ** (_FAINT_SNR_DB / 10)


def _is_steady(track: TrackSummary, lasting: float) -> bool:
    """A faint tone is lost now and then, so it need only be on for most of its time."""
    return track.longest_burst >= lasting and 2 * track.num_samples > track.stop - track.start


def _hoppers(tracks: Sequence[TrackSummary]) -> Iterator[list[TrackSummary]]:
    """Like tracks are judged all together: among many independent stations, some few never collide."""
    judged, folded = set[TrackSummary](), set[TrackSummary]()
    for seed in sorted(tracks, key=lambda track: -track.energy):
        if seed in judged:
            continue
        alike = [track for track in tracks if track not in folded and _are_alike(seed.result, track.result)]
        judged.update(alike)
        if _num_channels(alike) >= _FEWEST_CHANNELS and _are_hops(alike):
            folded.update(alike)
            yield alike


def _are_alike(one: Result, other: Result) -> bool:
    narrower_hz, wider_hz = sorted((one.bandwidth_hz, other.bandwidth_hz))
    return (
        (one.label, one.family) == (other.label, other.family)
        and wider_hz <= _LIKE_WIDTH_RATIO * narrower_hz
        and abs(one.power_dbfs - other.power_dbfs) <= _LIKE_LEVEL_DB
        and abs(_centre_hz(one) - _centre_hz(other)) < 1  # a receiver that scans also hears one station at a time
    )


def _centre_hz(result: Result) -> float:
    """Return what the receiver was tuned to, or 0 where that is unknown."""
    return 0 if result.freq_hz is None else result.freq_hz - result.freq_offset_hz


def _num_channels(tracks: Sequence[TrackSummary]) -> int:
    results = sorted((track.result for track in tracks), key=lambda result: result.freq_offset_hz)
    return 1 + sum(high.freq_offset_hz - low.freq_offset_hz > low.bandwidth_hz / 2 for low, high in pairwise(results))


def _are_hops(tracks: Sequence[TrackSummary]) -> bool:
    """Tell whether the bursts never overlap, and not by chance: they follow each other promptly, or keep a clock."""
    bursts = sorted(burst for track in tracks for burst in track.first_bursts.items())
    length = median(stop - start for start, stop in bursts)
    gaps = [start - stop for (_, stop), (start, _) in pairwise(bursts)]
    intervals = [later - earlier for (earlier, _), (later, _) in pairwise(bursts)]
    return min(gaps) >= -_EDGE_ERROR * length and (median(gaps) <= _PROMPT_GAP * length or _keep_a_clock(intervals))


def _keep_a_clock(intervals: Sequence[int]) -> bool:
    """Hops that fall outside the band are not heard, so an interval may be any whole number of periods."""
    shortest = min(intervals)
    period = max(median(interval for interval in intervals if interval <= (1 + 2 * _CLOCK_ERROR) * shortest), 1)
    errors = [abs(interval / period - round(interval / period)) for interval in intervals]
    return sum(error < _CLOCK_ERROR for error in errors) >= _SHARE_ON_CLOCK * len(errors)
