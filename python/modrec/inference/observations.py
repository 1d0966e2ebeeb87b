"""Classifies a hop's candidates, and keeps those that are signals in their own right."""

from dataclasses import dataclass, replace

import numpy as np

from modrec.frontend.band import Band
from modrec.frontend.inputs import stacked
from modrec.frontend.symbol_rate import symbol_rate
from modrec.frontend.timing import timing_of
from modrec.frontend.wideband import Candidate
from modrec.inference.decisions import Decision
from modrec.inference.model import Loaded
from modrec.models.systems import Traits
from modrec.records.labels import UNKNOWN

MIN_SNR_DB = 0.0
MIN_ENERGY_DB = 21.0
_MOST_NOISE = 0.25  # the probability of noise above which nothing is reported
_MOST_NOISE_ON_SHELF = 0.05  # stricter for a shelf, which every empty band offers once a second


@dataclass(frozen=True)
class Observation:
    """One classified sighting, without its samples. Units are input samples and cycles a sample."""

    start: int
    stop: int
    strand: int
    lasting: bool
    occupied: Band
    sidebands: Band
    extent: Band
    power: float
    floor: float
    time_bandwidth: float
    embedding: np.ndarray
    decision: Decision
    symbol_rate: float | None = None
    timing: np.ndarray | None = None  # where there are systems to match, or details are kept
    views: dict[str, np.ndarray] | None = None  # where details are kept

    def traits(self, samples_per_second: float) -> Traits:
        assert self.timing is not None
        hertz = np.array([self.occupied.width, self.symbol_rate or np.nan]) * samples_per_second
        figures = [*hertz, (self.stop - self.start) / samples_per_second]
        return Traits(self.embedding[None], np.array([figures], np.float32), self.timing[None])

    @property
    def is_keyed_burst(self) -> bool:
        """Whether it is clearly data, and so no part of a voice signal."""
        return (
            self.decision.family in ("fsk", "psk", "qam") and self.decision.family_confidence > 0.8 and not self.lasting
        )

    @property
    def is_distinct(self) -> bool:
        """Whether it plainly has a family of its own."""
        return self.decision.family_confidence > 0.9 and self.decision.family != UNKNOWN and self.time_bandwidth > 150

    def band_as(self, label: str) -> Band:
        return self.sidebands if label == "AM" else self.occupied


class Observer:
    def __init__(self, samples_per_second: float, keeps_details: bool) -> None:
        self._second, self._keeps_details = samples_per_second, keeps_details
        self._hosts: list[Observation] = []  # recent signals, whose own pieces must not be reported again
        self._open: set[int] = set()
        self._model: Loaded | None = None
        self._noise_power = 0.0  # of the strongest noise seen lately
        self._doubted: set[int] = set()  # strands that were last judged to be noise

    def observe(self, candidates: list[Candidate], open_strands: set[int], model: Loaded) -> list[Observation]:
        """Classify in waves, strongest first, so that the pieces of a signal cost nothing once it is named."""
        renewed = {candidate.sighting.strand for candidate in candidates}
        settled = {host.strand for host in self._hosts if _is_settled(host)} if model is self._model else set()
        for candidate in candidates:
            candidate.is_settled = candidate.sighting.strand in settled and not candidate.sighting.closes
        self._model = model
        self._open, self._noise_power = open_strands, self._noise_power / 2
        self._doubted &= open_strands | renewed
        earliest = min((candidate.sighting.start for candidate in candidates), default=0)
        self._hosts = [
            host
            for host in self._hosts
            if host.strand not in renewed and (host.strand in self._open or host.stop > earliest)
        ][-512:]
        waiting = sorted(candidates, key=lambda candidate: -candidate.sighting.energy)
        observations = []
        while waiting:
            wave, later = list[Candidate](), list[Candidate]()
            for candidate in waiting:
                if any(_may_host(other, candidate) for other in wave[:16]):
                    later.append(candidate)
                elif self._is_worth_a_look(candidate):
                    wave.append(candidate)
            embeddings = model.runtime(stacked([candidate.views.arrays for candidate in wave])) if wave else ()
            for candidate, embedding in zip(wave, embeddings, strict=True):
                observation = _observation(candidate, embedding, model.decider.decide(embedding))
                if self._is_signal(candidate, observation):
                    decision = observation.decision
                    measured, wants_timing = candidate.measurement, self._keeps_details or model.systems
                    observations.append(
                        replace(
                            observation,
                            symbol_rate=symbol_rate(measured, decision.label, decision.family),
                            timing=timing_of(measured, self._second) if wants_timing else None,
                            views=candidate.views.arrays if self._keeps_details else None,
                        )
                    )
                    self._hosts.append(observation)
            waiting = later
        return observations

    def _is_worth_a_look(self, candidate: Candidate) -> bool:
        sighting = candidate.sighting
        for host in self._overlapping(sighting.start, sighting.stop, sighting.band):
            inside = host.extent.overlap(sighting.band) > 0.6 * sighting.band.width
            stands_out = sighting.power / sighting.band.width > 10 * host.power / host.occupied.width
            if (
                inside
                and sighting.power < _most_power_within(host)
                and not (stands_out and not _is_part(sighting.band, host))
            ):
                return False
        measured = candidate.measurement
        # In decibels, the energy over the noise density: below this there is nothing to tell a mode from.
        energy_db = measured.snr_db(Band(0, 1 / (measured.stop - sighting.onset)))
        return sighting.fills or (measured.snr_db(measured.occupied) >= MIN_SNR_DB and energy_db >= MIN_ENERGY_DB)

    def _is_signal(self, candidate: Candidate, new: Observation) -> bool:
        if self._is_noise(candidate, new):
            self._doubted.add(new.strand)
            if new.decision.noise_probability > 0.5:
                self._noise_power = max(self._noise_power, new.power)
            return False
        self._doubted.discard(new.strand)
        return not (self._is_piece(new, candidate.sighting.fills) or self._is_sidelobe(new, candidate.sighting.opens))

    def _is_noise(self, candidate: Candidate, new: Observation) -> bool:
        sighting, decision = candidate.sighting, new.decision
        unsure = decision.family_confidence < 0.6 and decision.probabilities[UNKNOWN] < 0.5
        slight = new.time_bandwidth < 500 or candidate.measurement.snr_db(new.occupied) < 6
        limits = [_MOST_NOISE]
        if sighting.fills and not sighting.busy:
            limits.append(_MOST_NOISE_ON_SHELF)
        if unsure:  # more like a scrap of something than like any mode
            is_plain_burst = sighting.opens and sighting.closes and not (slight or sighting.fills)
            limits.append(
                0.02 if decision.family_confidence < 0.35 and not is_plain_burst else 0.04 if slight else 0.12
            )
        if new.strand in self._doubted:  # lasting noise is judged anew each second, and must not pass by chance
            limits.append(0.02)
        if decision.noise_probability > min(limits):
            return True
        nameless = decision.label in (UNKNOWN, "CW")
        # True AM is found by its carrier, and a shelf looks like it when a narrow burst crosses.
        if sighting.fills and (nameless or decision.label == "AM" or decision.family_confidence < 0.6):
            return True
        if (
            (nameless or unsure)
            and not sighting.opens
            and decision.label != "CW"
            and new.power < 1e-4 * self._noise_power
        ):
            return True  # the sidelobes of a filter that the noise came through
        if not sighting.opens and new.occupied.width > 3 * sighting.band.width and new.power < 0.03 * self._noise_power:
            return True  # a row of such sidelobes, which looks like OFDM's carriers
        if decision.label == "CW" and candidate.measurement.snr_db(new.occupied) < 4:
            return True  # a real tone is measured in so narrow a band that it stands far higher
        if not candidate.is_line_at_zero:
            return False
        if decision.label == "AM" and not candidate.is_amplitude_modulated:
            return True
        return nameless or decision.family_confidence < 0.8

    def _is_piece(self, new: Observation, fills: bool) -> bool:
        """Tell whether it belongs to a signal already named."""
        decision = new.decision
        for host in self._overlapping(new.start, new.stop, new.occupied):
            shared = host.extent.overlap(new.occupied)
            alike = host.decision.family == decision.family and (fills or new.power < 2 * host.power)
            if alike and shared > 0.5 * min(host.extent.width, new.occupied.width):
                return True
            if not new.is_distinct and shared > 0.6 * new.occupied.width and new.power < _most_power_within(host):
                return True
        # The detector tests mirror images peak by peak, and can miss a few of a signal that is all peaks.
        image = Band(-new.occupied.centre, new.occupied.width)
        sources = self._overlapping(new.start, new.stop, image) if decision.label in (UNKNOWN, "CW") else []
        if any(host.power / new.power > 300 and not host.extent.overlap(new.occupied) for host in sources):
            return True
        # A peak of deviation can carry FM briefly out of its usual band.
        if new.time_bandwidth >= 300 or new.is_distinct:
            return False
        near, far = (self._overlapping(new.start, new.stop, new.occupied, reach) for reach in (2.2, 14))
        return any(host.decision.family == "fm" and new.power < 1.2 * host.power for host in near) or any(
            host.decision.label == "WBFM"
            and host.extent.width < new.occupied.width * 4
            and 0.05 < new.power / host.power < 2
            for host in far
        )

    def _is_sidelobe(self, new: Observation, opens: bool) -> bool:
        """Tell whether it starts and stops with a far stronger burst nearby.

        A neighbouring channel of a slotted system does that too, but is as wide as the burst, and has a plain mode.
        """
        duration = new.stop - new.start
        slack = min(0.03 * duration + 8 / new.occupied.width, 0.25 * duration)
        return opens and any(
            not host.lasting
            and abs(new.start - host.start) < slack
            and (new.lasting or abs(new.stop - host.stop) < slack)  # a faint end is not seen near the window's
            and new.power < 0.05 * host.power
            and (
                new.occupied.width < 0.7 * host.occupied.width
                or (new.power < 0.005 * host.power and not new.is_distinct)
            )
            for host in self._overlapping(new.start, new.stop, new.occupied, 6)
        )

    def _overlapping(self, start: int, stop: int, band: Band, reach: float = 1) -> list[Observation]:
        return [
            host
            for host in self._hosts
            if (stop if host.strand in self._open else min(host.stop, stop)) - max(host.start, start)
            > 0.5 * (stop - start)
            and host.extent.scaled(reach).overlap(band)
        ]


def _is_settled(host: Observation) -> bool:
    """Tell whether a short look will do next time. QAM, OFDM, sweeps and speech need a long one."""
    return host.lasting and host.decision.family in ("fsk", "psk") and host.decision.confidence > 0.9


def _most_power_within(host: Observation) -> float:
    """Return the most power that a piece of `host` can have. The peaks of a busy wide signal far exceed its mean."""
    return host.power * (20 if host.occupied.width > 0.5 else 2)


def _is_part(band: Band, host: Observation) -> bool:
    return band.width > 0.25 * host.occupied.width


def _may_host(strong: Candidate, weak: Candidate) -> bool:
    a, b = strong.sighting, weak.sighting
    return a.start < b.stop and b.start < a.stop and a.band.overlap(b.band) > 0.5 * b.band.width


def _observation(candidate: Candidate, embedding: np.ndarray, decision: Decision) -> Observation:
    sighting, measured, views = candidate.sighting, candidate.measurement, candidate.views
    extent = measured.occupied.hull(measured.modulation).scaled(1.2)
    return Observation(
        *(measured.start, measured.stop, sighting.strand, not sighting.closes, measured.occupied, measured.sidebands),
        *(extent, measured.power, measured.floor, views.time_bandwidth, embedding, decision),
    )
