"""Makes the examples of the verifier and the wideband classifier: what the detector cuts out of simulated bands."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator

from modrec.datasets.drawn_boxes import drawn_boxes
from modrec.datasets.labelling import label_of, owner_of
from modrec.datasets.shards import TARGETS
from modrec.detection.detection import Detection
from modrec.detection.search import Search
from modrec.dsp.band import Band
from modrec.dsp.channelizer import Channelizer
from modrec.dsp.intake import Intake
from modrec.features.measurement import is_worth_naming, measure
from modrec.features.wideband import extract_features
from modrec.networks.sessions import open_detector
from modrec.records.labels import KNOWN_MODES, NOISE, UNKNOWN, UNLISTED_QAM
from modrec.signals.air import SHARES, AirScene, random_scene
from modrec.signals.arrival import Arrival
from modrec.signals.sound import Audio

LABELS = (*KNOWN_MODES, UNKNOWN, NOISE, UNLISTED_QAM)
EXAMPLES_A_SCENE = 3  # on average, where the boxes are drawn
_MOST_SAMPLES, _MOST_DRAWN_SAMPLES = 1 << 18, 1 << 16  # of a scene
_MOST_EACH, _MOST_OF_A_LABEL = 3, 9  # examples from one transmitter, and from one scene
_RARER = {"CW": 0.35, NOISE: 0.5}  # the share that is taken of what nearly every scene has


@dataclass(frozen=True)
class ExampleMaker:
    """`detector` is its ONNX export. `shares` weighs the systems and modes, where that is not 1."""

    examples_of: Callable[[Generator, AirScene, bytes], list[dict[str, np.ndarray]]]
    detector: bytes
    library: Path | None
    shares: Mapping[str, float]

    def __call__(self, rng: Generator) -> list[dict[str, np.ndarray]]:
        return self.examples_of(rng, _scene(rng, self.library, self.shares, _MOST_SAMPLES), self.detector)


def _scene(rng: Generator, library: Path | None, shares: Mapping[str, float], most_samples: int) -> AirScene:
    return random_scene(rng, Audio(library), SHARES | {UNLISTED_QAM: 1.0} | dict(shares), most_samples)


def _search(scene: AirScene, detector: bytes, is_transmitter: Callable[[Detection, Channelizer], bool]) -> None:
    """Search a scene as the engine does, with the truth in the place of the verifier and the classifier."""
    second, cpu = max(int(scene.rate_hz), len(scene.samples) // 8), torch.device("cpu")
    intake = Intake(second, cpu)
    search, order = Search(open_detector(detector), second, intake, cpu), np.random.default_rng(0)

    def judge(asked: Sequence[tuple[Detection, bool]]) -> list[bool]:
        answers = {at: is_transmitter(asked[at][0], intake.channelizer) for at in order.permutation(len(asked))}
        return [answers[at] for at in range(len(asked))]

    for block in intake.push(scene.samples):
        search.push(block, judge)
    for block, last in intake.finish():
        search.push(block, judge, last)


def _draw(rng: Generator, scene: AirScene, is_transmitter: Callable[[Detection, Channelizer], bool]) -> None:
    intake = Intake(len(scene.samples) // 8, torch.device("cpu"))
    for _ in chain(intake.push(scene.samples), intake.finish()):  # fills the channelizer
        pass
    for detection in drawn_boxes(rng, scene):
        is_transmitter(detection, intake.channelizer)


def classifier_examples(rng: Generator, scene: AirScene, detector: bytes | None) -> list[dict[str, np.ndarray]]:
    """With no detector, the boxes are drawn from the truth."""
    examples, counts = [], Counter[Arrival | str]()

    def is_transmitter(detection: Detection, channelizer: Channelizer) -> bool:
        if (owner := owner_of(detection, scene)) is None:
            return False
        name = owner.label if isinstance(owner, Arrival) else owner
        if counts[owner] < _MOST_EACH and counts[name] < _MOST_OF_A_LABEL and rng.random() < _RARER.get(name, 1):
            measured = measure(channelizer, detection)
            if is_worth_naming(measured, detection) and (label := label_of(owner, detection, measured, scene)):
                counts.update({owner, name})
                features = extract_features(measured, detection).arrays
                examples.append({key: values.astype(np.float16) for key, values in features.items()})
                examples[-1][TARGETS] = np.array(LABELS.index(label), np.int64)
        return name != NOISE

    if detector:
        _search(scene, detector, is_transmitter)
    else:
        _draw(rng, scene, is_transmitter)
    return examples


def drawn_examples(library: Path | None, shares: Mapping[str, float], rng: Generator) -> list[dict[str, np.ndarray]]:
    """Return the classifier's examples of one short band, at a fraction of the cost of searching it."""
    return classifier_examples(rng, _scene(rng, library, shares, _MOST_DRAWN_SAMPLES), None)


def verifier_examples(rng: Generator, scene: AirScene, detector: bytes) -> list[dict[str, np.ndarray]]:
    """Noise in the receiver's passband is left out: it is the classifier's to tell from OFDM."""
    examples, counts = [], Counter[Arrival | None]()

    def is_transmitter(detection: Detection, _: Channelizer) -> bool:
        owner = found if isinstance(found := owner_of(detection, scene), Arrival) else None
        is_passband = not owner and detection.band.likeness(Band(*scene.reception.passband)) > 0.6
        if detection.pair_features is not None and not is_passband:
            counts[owner] += 1
            if rng.random() < (_MOST_EACH if owner else 5 * _MOST_EACH) / counts[owner]:  # a long train counts for less
                examples.append({"features": detection.pair_features, TARGETS: np.array(bool(owner), np.float32)})
        return bool(owner)

    _search(scene, detector, is_transmitter)
    return examples
