"""Gives each transmitter a track, and decides its label over everything heard of it."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from modrec.frontend.band import Band
from modrec.inference.decisions import Decision
from modrec.inference.model import Loaded
from modrec.inference.observations import Observation
from modrec.records.labels import UNKNOWN, VOICE_MODES

if TYPE_CHECKING:
    from modrec.inference.routing import Piece

_HOLD_S = 3.0  # how long the first results of a possible voice signal wait, since it may have begun in a pause
_PAUSE_S = 10.0  # the longest pause in speech
_MEMORY_S = 600.0  # how long a silent transmitter keeps its track
_MAX_TRACKS = 1024


@dataclass(frozen=True)
class Verdict:
    track: int
    observation: Observation
    decision: Decision
    model: str
    system: str | None = None
    piece: "Piece | None" = None  # its samples, where it is routed


@dataclass(eq=False)
class _Track:
    number: int
    born: int
    last: Observation
    decision: Decision
    band: Band
    voiced: Observation | None = None  # the last in which the speaker was heard
    total: np.ndarray | float = 0.0
    weight: float = 0.0
    held: list[Observation] = field(default_factory=list)
    reported_to: int = 0

    @property
    def is_voice(self) -> bool:
        return self.decision.label in VOICE_MODES

    def is_pause(self, new: Observation) -> bool:
        """Tell whether `new` is only this voice signal's carrier, which FM also seems to key on and off."""
        is_line = new.sidebands.width < 0.01 * self.band.width and not new.is_keyed_burst
        return self.is_voice and (new.decision.label == "CW" or is_line)


class Tracks:
    """The tracks of one stretch of a stream, numbered from `numbers`."""

    def __init__(self, model: Loaded, samples_per_second: float, numbers: Iterator[int]) -> None:
        self._model, self._second, self._numbers = model, samples_per_second, numbers
        self._tracks: list[_Track] = []

    def swap(self, model: Loaded) -> list[Verdict]:
        """Return what the old version still held. The tracks live on, and the new one names them afresh."""
        if model is self._model:
            return []
        verdicts = [verdict for track in self._tracks for verdict in self._release(track)]
        for track in self._tracks:
            track.total, track.weight = 0.0, 0.0
        self._model = model
        return verdicts

    def update(self, observations: list[Observation], now: int, last: bool) -> list[Verdict]:
        """Take a hop's observations, strongest first, and return the verdicts that are ready."""
        for observation in observations:
            self._add(observation)
        verdicts = []
        for track in self._tracks:
            decision = track.decision
            undecided = decision.family in ("am", "fm") or (decision.label in (UNKNOWN, "CW") and track.last.lasting)
            if track.held and (last or not undecided or now - track.born >= _HOLD_S * self._second):
                verdicts += self._release(track)
        alive = [track for track in self._tracks if track.held or now - track.last.stop < _MEMORY_S * self._second]
        if len(alive) > _MAX_TRACKS:
            alive = sorted(alive, key=lambda track: (bool(track.held), track.last.stop))[-_MAX_TRACKS:]
        self._tracks = alive
        return sorted(verdicts, key=lambda verdict: (verdict.observation.start, verdict.track))

    def held(self) -> list[Verdict]:
        """Return the verdicts that are still held back, as they stand now."""
        return [verdict for track in self._tracks for verdict in self._verdicts(track)]

    def _add(self, new: Observation) -> None:
        track = max(self._tracks, key=lambda track: self._affinity(track, new), default=None)
        if track is None or not self._affinity(track, new):
            track = _Track(next(self._numbers), new.start, new, new.decision, new.sidebands)
            self._tracks.append(track)
        speaks = new.decision.label in VOICE_MODES
        if speaks and track.decision.label in ("CW", UNKNOWN):
            track.total, track.weight = 0.0, 0.0
        if not track.is_pause(new) or not track.weight:
            keep, weight = (0.98 if track.is_voice else 0.8), min(new.time_bandwidth, 3300)
            track.total, track.weight = keep * track.total + weight * new.embedding, keep * track.weight + weight
            track.decision = self._model.decider.decide(np.asarray(track.total) / track.weight)
        if speaks:
            track.voiced = new
        if not track.is_voice:
            track.band = new.sidebands
        elif speaks and track.band.width < 3 * new.sidebands.width:
            track.band = track.band.hull(new.sidebands)
        if new.stop >= track.last.stop:
            track.last = new
        track.held.append(new)

    def _affinity(self, track: _Track, new: Observation) -> float:
        """Return how likely `new` is the track's transmitter; 0 where it cannot be."""
        wider = max(track.band.width, new.sidebands.width)
        if track.band.gap(new.sidebands) > 0.3 * wider and track.last.strand != new.strand:
            return 0.0
        own, held = new.decision, track.decision
        likeness = max(track.band.likeness(new.sidebands), track.last.occupied.likeness(new.occupied))
        continues = track.last.strand == new.strand
        centred = track.band.distance(new.sidebands) < 0.35 * wider
        if new.start - track.last.stop < _PAUSE_S * self._second:
            # Speech changes its spectrum with every syllable, and leaves a bare carrier in a pause.
            suppressed = {own.label, held.label} & {"SSB", "DSB"} and new.sidebands.width < 4 * track.band.width
            vague = (
                own.family in ("am", "fm", "tone", UNKNOWN)
                or own.label == UNKNOWN
                or own.family_confidence < 0.8
                or new.time_bandwidth < 100
                or track.is_pause(new)
            )
            if track.is_voice and vague and (continues or centred or suppressed):
                return 1 + continues + likeness
            quiet = held.label == "CW" or (held.label == UNKNOWN and continues) or track.weight < 500
            if quiet and own.label in VOICE_MODES and (continues or centred or (suppressed and track.held)):
                return 1 + continues + likeness
        within = track.band.overlap(new.sidebands) > 0.7 * min(track.band.width, new.sidebands.width)
        within &= 0.05 < new.power / track.last.power < 20  # or else it is a spur under a strong signal
        if within and own.label == held.label and new.start <= track.last.stop < new.stop + self._second:
            return 2 * continues + likeness + 0.01  # the detector lost its hold on a lasting signal, and found it again
        if not continues and (likeness < 0.4 and not (centred and held.family == own.family)):
            return 0.0
        if not continues and any(new.start < old.stop and old.start < new.stop for old in [track.last, *track.held]):
            return 0.0
        # After a swap, one of the two versions may lack the other's label.
        mutual = max(own.probabilities.get(held.label, 1), held.probabilities.get(own.label, 1))
        if own.label != held.label and mutual < 0.02 and track.weight:
            return 0.0
        return 2 * continues + likeness + 0.01

    def _release(self, track: _Track) -> list[Verdict]:
        verdicts, track.held = self._verdicts(track), []
        if verdicts:
            track.reported_to = verdicts[-1].observation.stop
        return verdicts

    def _verdicts(self, track: _Track) -> list[Verdict]:
        verdicts, reported_to = [], track.reported_to
        for held in sorted(track.held, key=lambda held: (held.start, -held.stop)):
            if held.stop - max(held.start, reported_to) < 0.1 * (held.stop - held.start):
                continue
            systems, system = self._model.systems, None
            if systems and held.timing is not None:
                system = systems.match(held.traits(self._second), held.decision.family)
            held = replace(held, start=max(held.start, reported_to))
            if track.voiced and track.is_pause(held):
                held = replace(held, occupied=track.voiced.occupied, sidebands=track.voiced.sidebands)
            verdicts.append(Verdict(track.number, held, track.decision, self._model.version, system))
            reported_to = held.stop
        return verdicts
