"""Measures and classifies detections, and tells which are transmitters."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from modrec.detection.detection import Detection
from modrec.dsp.band import Band
from modrec.dsp.channelizer import Channelizer
from modrec.features.inputs import stacked
from modrec.features.measurement import Measurement, is_worth_naming, measure
from modrec.features.symbol_rate import symbol_rate
from modrec.features.timing import timing_of
from modrec.features.wideband import Features, extract_features
from modrec.inference.decisions import Decision
from modrec.inference.model import Loaded
from modrec.models.systems import Traits
from modrec.records.cancelling import checkpoint

_BATCH = 64
_KEEP = 0.55  # of a running probability, each time
_MOST_DOUBTS = 4096  # transmissions that are remembered


@dataclass(frozen=True)
class Observation:
    """One classified detection, without its samples. Units are input samples and cycles a sample."""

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
    timing: np.ndarray | None = None  # where there are systems to match, or details are kept
    features: dict[str, np.ndarray] | None = None  # where details are kept

    def traits(self, samples_per_second: float) -> Traits:
        assert self.timing is not None
        hertz = np.array([self.occupied.width, self.symbol_rate or np.nan]) * samples_per_second
        figures = [*hertz, (self.stop - self.start) / samples_per_second]
        return Traits(self.embedding[None], np.array([figures], np.float32), self.timing[None])

    @property
    def band(self) -> Band:
        return self.band_as(self.decision.label)

    def band_as(self, label: str) -> Band:
        return self.sidebands if label == "AM" else self.occupied


class _Doubts:
    """A running probability for each lasting transmission, so that one chance in many neither makes nor drops it."""

    def __init__(self) -> None:
        self._doubts: dict[int, float] = {}

    def update(self, detection: Detection, doubt: float) -> float:
        doubt += _KEEP * (self._doubts.pop(detection.transmission, doubt) - doubt)
        if not detection.closes:
            self._doubts[detection.transmission] = doubt
            if len(self._doubts) > _MOST_DOUBTS:
                del self._doubts[next(iter(self._doubts))]
        return doubt


class Observer:
    """`judge` is the search's. What it finds to report gathers in `observations`."""

    def __init__(self, model: Loaded, channelizer: Channelizer, samples_per_second: float, keeps_details: bool) -> None:
        self.model, self.observations = model, list[Observation]()
        self._channelizer, self._second, self._keeps_details = channelizer, samples_per_second, keeps_details
        self._artefacts, self._noise = _Doubts(), _Doubts()

    def judge(self, asked: Sequence[tuple[Detection, bool]]) -> list[bool]:
        batches = (asked[first : first + _BATCH] for first in range(0, len(asked), _BATCH))
        return [answer for batch in batches for answer in self._judge(batch)]

    def _judge(self, asked: Sequence[tuple[Detection, bool]]) -> list[bool]:
        answers, seen = [False] * len(asked), []
        for number, (detection, _) in enumerate(asked):
            checkpoint()
            if self._is_verified(detection) and is_worth_naming(
                measured := measure(self._channelizer, detection), detection
            ):
                seen.append((number, measured, extract_features(measured, detection)))
        if not seen:
            return answers
        embeddings = self.model.runtime(stacked([features.arrays for _, _, features in seen]))
        decisions = self.model.decider.decide_each(embeddings)
        for (number, measured, features), embedding, decision in zip(seen, embeddings, decisions, strict=True):
            detection, is_final = asked[number]
            answers[number] = self._is_transmitter(detection, decision)
            if answers[number] and is_final:
                self.observations.append(self._observation(detection, measured, features, embedding, decision))
        return answers

    def _is_verified(self, detection: Detection) -> bool:
        if detection.pair_features is None:
            return True
        logit = self.model.detector[1]({"features": detection.pair_features[None]}).item()
        return self._artefacts.update(detection, special.expit(-logit)) < 0.5

    def _is_transmitter(self, detection: Detection, decision: Decision) -> bool:
        is_noise = self._noise.update(detection, decision.noise_probability) >= 0.5
        return not is_noise and (decision.family == "ofdm" or not detection.fills)

    def _observation(
        self, detection: Detection, measured: Measurement, features: Features, embedding: np.ndarray, decision: Decision
    ) -> Observation:
        return Observation(
            *(measured.start, measured.stop, detection.transmission, not detection.closes),
            *(measured.occupied, measured.sidebands, measured.power, measured.floor),
            *(features.time_bandwidth, embedding, decision),
            symbol_rate=symbol_rate(measured, decision.label, decision.family),
            timing=timing_of(measured, self._second) if self._keeps_details or self.model.systems else None,
            features=features.arrays if self._keeps_details else None,
        )
