"""The tracker: gives each transmitter a track, and decides its label over everything heard of it."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from modrec.dsp.band import Band, wrap
from modrec.inference.classification import Classification
from modrec.inference.decisions import Decision
from modrec.inference.model import Loaded
from modrec.inference.track_report import TrackReport
from modrec.records.labels import UNKNOWN, VOICE_MODES

_HOLD_S = 3.0  # how long the first results of a possible voice signal wait, since it may have begun in a pause
_MEMORY_S = 600.0  # how long a silent transmitter keeps its track
_MAX_TRACKS = 1024
_FULL_WEIGHT = 3300  # the duration times bandwidth that the classifier sees at most
_KEEP, _KEEP_FOR_VOICE = 0.7, 0.95  # of the votes so far, at each classification of full weight
_ANALOGUE = {"am", "fm", "tone", UNKNOWN}
_LIKE_WIDTHS = 3.0  # the ratio within which two bands may be one transmitter's
_LIKE_POWERS = 10.0  # and that of a pause's carrier to the speech around it
_LEAST_AGREEMENT = 0.03  # the probability of one family, under which two sure classifications are of two transmitters
_SURE_WEIGHT, _SURE_CONFIDENCE = 300, 0.9
_LEAST_CREDENCE = 0.75  # a transmitter has many chances, and each stray that is let in is a row


@dataclass(eq=False)
class _Track:
    """Classifications vote for their label, by how much signal they show. A bare carrier shows next to none."""

    number: int
    born: int
    last: Classification
    typical: Classification  # the latest that had the track's label
    band: Band
    votes: dict[str, float] = field(default_factory=dict)
    decisions: dict[str, Decision] = field(default_factory=dict)  # for each label, the mean of those that gave it
    held: list[Classification] = field(default_factory=list)
    reported_to: int = 0

    @property
    def decision(self) -> Decision:
        return self.decisions[max(self.votes, key=self.votes.__getitem__)] if self.votes else self.typical.decision

    @property
    def weight(self) -> float:
        return sum(self.votes.values())

    def add(self, new: Classification) -> None:
        self.last = max(new, self.last, key=lambda own: own.stop)
        self.held.append(new)
        if new.time_bandwidth or not self.votes:
            self._vote(new)

    def _vote(self, new: Classification) -> None:
        label, weight = new.decision.label, _weight(new)
        keep = (_KEEP_FOR_VOICE if self.decision.label in VOICE_MODES else _KEEP) ** (weight / _FULL_WEIGHT) * 0.98
        self.votes = {own: keep * vote for own, vote in self.votes.items()}
        self.votes[label] = self.votes.get(label, 0) + weight
        share = weight / self.votes[label]
        self.decisions[label] = _mixed(self.decisions.get(label, new.decision), new.decision, share)
        if label == self.decision.label:
            centre = self.band.centre + share * wrap(new.band.centre - self.band.centre)
            self.band = Band(wrap(centre), self.band.width + share * (new.band.width - self.band.width))
            self.typical = new


def _weight(seen: Classification) -> float:
    """`unknown` counts for less, since one odd moment does not make a known transmitter a stranger."""
    shown = 1 if seen.decision.family == "tone" else min(seen.time_bandwidth, _FULL_WEIGHT)
    return shown * seen.decision.family_confidence * (0.5 if seen.decision.label == UNKNOWN else 1) + 1e-3


def _mixed(old: Decision, new: Decision, share: float) -> Decision:
    if old.family != new.family:
        return new if share > 0.5 else old
    return replace(
        new,
        confidence=old.confidence + share * (new.confidence - old.confidence),
        family_confidence=old.family_confidence + share * (new.family_confidence - old.family_confidence),
    )


class Tracker:
    """The tracks of one stretch of a stream, numbered from `numbers`."""

    def __init__(self, model: Loaded, samples_per_second: float, numbers: Iterator[int]) -> None:
        self._model, self._second, self._numbers = model, samples_per_second, numbers
        self._tracks, self._doubtful = list[_Track](), deque[Classification](maxlen=_MAX_TRACKS)

    def swap(self, model: Loaded) -> list[TrackReport]:
        """Return what the old version still held. The tracks live on, and the new one names them afresh."""
        if model is self._model:
            return []
        reports = [report for track in self._tracks for report in self._release(track)]
        for track in self._tracks:
            track.votes, track.decisions = {}, {}
        self._model = model
        return reports

    def update(self, classifications: list[Classification], now: int, last: bool) -> list[TrackReport]:
        """Take a block's classifications, and return the reports that are ready."""
        for new in classifications:
            affinities = {track: affinity for track in self._tracks if (affinity := self._affinity(track, new))}
            track = max(affinities, key=affinities.__getitem__, default=None)
            if new.credence < self._least_credence(new, track):
                self._doubtful.append(new)
                continue
            if not track:
                self._tracks.append(track := _Track(next(self._numbers), new.start, new, new, new.band))
                for earlier in (own for own in self._doubtful if own.transmission == new.transmission):
                    track.add(earlier)
            track.add(new)
        reports = []
        for track in (track for track in self._tracks if track.held):
            decision = track.decision
            undecided = decision.family in ("am", "fm") or (decision.label in (UNKNOWN, "CW") and track.last.lasting)
            if last or not undecided or now - track.born >= _HOLD_S * self._second:
                reports += self._release(track)
        alive = [track for track in self._tracks if track.held or now - track.last.stop < _MEMORY_S * self._second]
        if len(alive) > _MAX_TRACKS:
            alive = sorted(alive, key=lambda track: (bool(track.held), track.last.stop))[-_MAX_TRACKS:]
        self._tracks = alive
        return sorted(reports, key=lambda report: (report.classification.start, report.track))

    def held(self) -> list[TrackReport]:
        """Return the reports that are still held back, as they stand now."""
        return [report for track in self._tracks for report in self._reports(track)]

    def _least_credence(self, new: Classification, track: _Track | None) -> float:
        """It takes more to begin a track than to add to one, and most beside a transmitter that may be its cause."""
        if track and track.decision.family != "tone":
            return 0
        is_weaker = any(own.last.power > new.power and own.decision.family != "tone" for own in self._tracks)
        return _LEAST_CREDENCE if is_weaker else 0.5

    def _affinity(self, track: _Track, new: Classification) -> float:
        """Return how likely `new` is the track's transmitter; 0 where it cannot be."""
        if new.transmission == track.last.transmission:
            return 3.0
        if new.start < track.last.stop and track.last.start < new.stop and not track.band.overlap(new.band):
            return 0.0  # side by side at the same time
        narrow, wide = sorted((track.band.width, new.band.width))
        if min(track.band.distance(new.band), track.last.band.distance(new.band)) > 0.6 * wide:
            return 0.0
        held, own, likeness = track.decision, new.decision, track.band.likeness(new.band)
        families = self._model.bundle.manifest.families
        agreement = max(
            sum(share for label, share in one.probabilities.items() if families.get(label, UNKNOWN) in (other, UNKNOWN))
            for one, other in ((own, held.family), (held, own.family))
        )
        is_sure = min(track.weight, _weight(new)) > _SURE_WEIGHT
        if wide < _LIKE_WIDTHS * narrow and (agreement > _LEAST_AGREEMENT or not is_sure):
            return likeness + agreement + 0.01
        # Speech changes its spectrum with every syllable, and leaves a bare carrier in a pause. Its power stays.
        has_voice = held.label in VOICE_MODES or own.label in VOICE_MODES
        is_analogue = {held.family, own.family} <= _ANALOGUE
        is_alike = 1 / _LIKE_POWERS < new.power / track.last.power < _LIKE_POWERS
        is_keyed = any(one.family not in _ANALOGUE and one.family_confidence > _SURE_CONFIDENCE for one in (held, own))
        if has_voice and (is_analogue or not (is_sure or is_keyed)):
            return (likeness + 0.01) * (is_alike or held.family == own.family)
        return (likeness + 0.01) * (is_alike and agreement > 0.5)

    def _release(self, track: _Track) -> list[TrackReport]:
        reports, track.held = self._reports(track), []
        if reports:
            track.reported_to = reports[-1].classification.stop
        return reports

    def _reports(self, track: _Track) -> list[TrackReport]:
        reports, reported_to, decision = [], track.reported_to, track.decision
        for held in sorted(track.held, key=lambda held: (held.start, -held.stop)):
            if held.stop - max(held.start, reported_to) < 0.1 * (held.stop - held.start):
                continue
            system = held.system_among(self._model.systems, self._second)
            held = replace(held, start=max(held.start, reported_to))
            if held.decision.family == "tone" != decision.family:  # a pause
                held = replace(held, occupied=track.typical.occupied, sidebands=track.typical.sidebands)
            reports.append(TrackReport(track.number, held, decision, self._model.version, system))
            reported_to = held.stop
        return reports
