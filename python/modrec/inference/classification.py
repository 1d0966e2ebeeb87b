"""Measures and classifies detections, and tells which are transmitters."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from modrec.detection.detection import Detection
from modrec.dsp.band import Band
from modrec.dsp.intake import Intake
from modrec.features.context import measured_features, placed_features, verifier_inputs
from modrec.features.inputs import stacked
from modrec.features.measurement import Measurement, is_worth_naming, measure
from modrec.features.symbol_rate import symbol_rate
from modrec.features.timing import timing_of
from modrec.features.wideband import Features, extract_features
from modrec.inference.decisions import Decision
from modrec.inference.model import Loaded
from modrec.models.systems import Systems, Traits
from modrec.networks.verifier import Role
from modrec.records.cancelling import checkpoint

_BATCH = 64
_KEEP = 0.55  # of a running probability, each time
_MOST_REMEMBERED = 4096  # transmissions
_LIKELY_ARTEFACT = 0.7  # the probability from which a detection is not even added to a known track
_SURE_ARTEFACT = 0.96  # the probability from which a detection is not worth its measurement


@dataclass(frozen=True)
class Classification:
    """One classified detection, without its samples. Units are input samples and cycles a sample.

    One that was only recognised repeats an earlier one's decision, and has a `time_bandwidth` of 0.
    """

    start: int
    stop: int
    transmission: int
    lasting: bool
    occupied: Band
    sidebands: Band
    power: float
    floor: float
    time_bandwidth: float
    embedding: np.ndarray
    decision: Decision
    symbol_rate: float | None = None
    credence: float = 1.0  # the verifier's probability that it is a transmitter, unless it is a tone
    size: int = 0  # the bins of the spectrogram that found it
    is_whole: bool = False  # a burst, from its start to its end
    timing: np.ndarray | None = None  # where there are systems to match, or details are kept
    features: dict[str, np.ndarray] | None = None  # where details are kept

    def traits(self, samples_per_second: float) -> Traits:
        assert self.timing is not None
        hertz = np.array([self.occupied.width, self.symbol_rate or np.nan]) * samples_per_second
        figures = [*hertz, (self.stop - self.start) / samples_per_second]
        return Traits(self.embedding[None], np.array([figures], np.float32), self.timing[None])

    def system_among(self, systems: Systems | None, samples_per_second: float) -> str | None:
        if not systems or self.timing is None:
            return None
        return systems.match(self.traits(samples_per_second), self.decision.family)

    @property
    def band(self) -> Band:
        return self.band_as(self.decision.label)

    def band_as(self, label: str) -> Band:
        return self.sidebands if label == "AM" else self.occupied


class DetectionClassifier:
    """`judge` is the search's. What it finds to report gathers in `classifications`, and the rest in `first_looks`."""

    def __init__(self, model: Loaded, intake: Intake, samples_per_second: float, keeps_details: bool) -> None:
        self.model, self.classifications, self.first_looks = model, list[Classification](), list[Classification]()
        self._intake, self._second, self._keeps_details = intake, samples_per_second, keeps_details
        self._artefacts: dict[int, float] = {}

    def judge(self, asked: Sequence[tuple[Detection, bool]]) -> list[bool]:
        batches = (asked[first : first + _BATCH] for first in range(0, len(asked), _BATCH))
        return [answer for batch in batches for answer in self._judge(batch)]

    def _judge(self, asked: Sequence[tuple[Detection, bool]]) -> list[bool]:
        answers, seen = [False] * len(asked), []
        placed = np.stack([placed_features(detection) for detection, _ in asked])
        for number in np.flatnonzero(self._roles(placed)[:, Role.ARTEFACT] < _SURE_ARTEFACT).tolist():
            checkpoint()
            detection = asked[number][0]
            if is_worth_naming(measured := measure(self._intake.channelizer, detection), detection):
                context = measured_features(measured, detection, self._intake.envelope)
                seen.append((number, measured, extract_features(measured, detection), context))
        if not seen:
            return answers
        numbers, _, inputs, contexts = zip(*seen, strict=True)
        embeddings, decider = self.model.runtime(stacked([features.arrays for features in inputs])), self.model.decider
        artefacts, tones, others = self._roles(placed[list(numbers)], np.stack(contexts), decider.kinds(embeddings)).T
        decisions = decider.decide_each(embeddings, tone_shares := tones / (tones + others + 1e-30))
        for at, (number, measured, features, _) in enumerate(seen):
            detection, is_final = asked[number]
            is_tone = decisions[at].family == "tone"  # which cannot be what fills the band
            artefact = self._running(detection, 1 if is_tone and detection.fills else artefacts[at])
            answers[number] = artefact < 0.5
            if artefact < (0.5 if is_tone else _LIKELY_ARTEFACT):
                own = self._classification(detection, measured, features, embeddings[at], decisions[at], is_final)
                own = replace(own, credence=1 if is_tone else (1 - artefact) * float(1 - tone_shares[at]))
                (self.classifications if is_final else self.first_looks).append(own)
        return answers

    def _roles(self, *features: np.ndarray) -> np.ndarray:
        return special.softmax(self.model.detector[1]({"features": verifier_inputs(*features)}), 1)

    def _running(self, detection: Detection, artefact: float) -> float:
        """Average over a lasting transmission, so that one chance in many neither makes nor drops it."""
        artefact += _KEEP * (self._artefacts.pop(detection.transmission, artefact) - artefact)
        if not detection.closes:
            self._artefacts[detection.transmission] = artefact
            if len(self._artefacts) > _MOST_REMEMBERED:
                del self._artefacts[next(iter(self._artefacts))]
        return float(artefact)

    def _classification(
        self,
        detection: Detection,
        measured: Measurement,
        features: Features,
        embedding: np.ndarray,
        decision: Decision,
        is_final: bool,
    ) -> Classification:
        return Classification(
            *(measured.start, measured.stop, detection.transmission, not detection.closes),
            *(measured.occupied, measured.sidebands, measured.power, measured.floor),
            *(features.time_bandwidth, embedding, decision),
            symbol_rate=symbol_rate(measured, decision.label, decision.family) if is_final else None,
            size=detection.size,
            is_whole=detection.opens and detection.closes,
            timing=timing_of(measured, self._second) if self._keeps_details or self.model.systems else None,
            features=features.arrays if self._keeps_details else None,
        )
