"""Makes the examples of the wideband classifier and the verifier: what the detector cuts out of simulated bands."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator

from modrec.datasets.drawn_boxes import drawn_boxes
from modrec.datasets.examples import Examples
from modrec.datasets.labelling import label_of, owner_of, role_of
from modrec.datasets.shards import TARGETS
from modrec.detection.detection import Detection
from modrec.detection.search import Search
from modrec.dsp.intake import Intake
from modrec.features.context import measured_features, placed_features
from modrec.features.measurement import Measurement, is_worth_naming, measure
from modrec.features.wideband import SHAPES, extract_features
from modrec.networks.sessions import open_detector
from modrec.records.labels import KNOWN_MODES, NOISE, UNKNOWN, UNLISTED_QAM
from modrec.signals.air import SHARES, AirScene, random_scene
from modrec.signals.arrival import Arrival
from modrec.signals.sound import Audio

LABELS = (*KNOWN_MODES, UNKNOWN, NOISE, UNLISTED_QAM)
NO_LABEL = -1  # the target of an example that only the verifier learns from
EXAMPLES_A_SCENE = 3  # on average, where the boxes are drawn
_MOST_SAMPLES, _MOST_DRAWN_SAMPLES = 1 << 18, 1 << 16  # of a scene
_MOST_EACH, _MOST_OF_A_LABEL = 3, 9  # examples from one transmitter, and from one scene
_RARER = {"CW": 0.2, NOISE: 0.5}  # the share that is drawn of what nearly every scene has

Example = dict[str, np.ndarray]


def _scene(rng: Generator, library: Path | None, shares: Mapping[str, float], most_samples: int) -> AirScene:
    return random_scene(rng, Audio(library), SHARES | {UNLISTED_QAM: 1.0} | dict(shares), most_samples)


def _example(measured: Measurement, detection: Detection, label: str | None) -> Example:
    arrays = extract_features(measured, detection).arrays
    target = np.array(LABELS.index(label) if label else NO_LABEL, np.int64)
    return {name: values.astype(np.float16) for name, values in arrays.items()} | {TARGETS: target}


def _search(scene: AirScene, detector: bytes, is_transmitter: Callable[[Detection, Intake], bool]) -> None:
    """Search a scene as the engine does, with the truth in the place of the verifier."""
    second, cpu = max(int(scene.rate_hz), len(scene.samples) // 8), torch.device("cpu")
    intake = Intake(second, cpu)
    search, order = Search(open_detector(detector), second, intake), np.random.default_rng(0)

    def judge(asked: Sequence[tuple[Detection, bool]]) -> list[bool]:
        answers = {at: is_transmitter(asked[at][0], intake) for at in order.permutation(len(asked))}
        return [answers[at] for at in range(len(asked))]

    for _ in chain(intake.push(scene.samples), intake.finish()):
        search.advance(judge)


def searched_examples(
    detector: bytes, library: Path | None, shares: Mapping[str, float], rng: Generator
) -> list[Example]:
    """`detector` is its ONNX export. Each example has the verifier's `placed`, `measured` and `role` too."""
    scene, examples, counts = _scene(rng, library, shares, _MOST_SAMPLES), [], Counter[object]()

    def is_transmitter(detection: Detection, intake: Intake) -> bool:
        owner = owner_of(detection, scene)
        name = owner.label if isinstance(owner, Arrival) else None
        kind = name or detection.fills  # the floor is offered so often that it would crowd out the other artefacts
        counts.update({owner if name else None, kind})
        # A long train of bursts, and a crowd of like signals, count for less. The weight keeps the verifier's odds.
        chance = min(1, _MOST_OF_A_LABEL / 2 / counts[kind])
        if rng.random() < chance * (min(1, _MOST_EACH / counts[owner]) if name else 1):
            measured = measure(intake.channelizer, detection)
            if is_worth_naming(measured, detection):
                context = {
                    "placed": placed_features(detection),
                    "measured": measured_features(measured, detection, intake.envelope),
                    "role": np.array(role_of(owner, measured), np.int64),
                    "weight": np.array(chance**-0.5, np.float32),
                }
                label = label_of(owner, detection, measured, scene) if owner else None
                examples.append(_example(measured, detection, label) | context)
        return name not in (None, NOISE)

    _search(scene, detector, is_transmitter)
    return examples


def drawn_examples(library: Path | None, shares: Mapping[str, float], rng: Generator) -> list[Example]:
    """Return the classifier's examples of one short band, at a fraction of the cost of searching it."""
    scene, examples, counts = _scene(rng, library, shares, _MOST_DRAWN_SAMPLES), [], Counter[str]()
    intake = Intake.of(scene.samples, len(scene.samples) // 8)
    for detection in drawn_boxes(rng, scene):
        owner = owner_of(detection, scene)
        name = owner.label if isinstance(owner, Arrival) else owner
        if owner and name and counts[name] < _MOST_OF_A_LABEL and rng.random() < _RARER.get(name, 1):
            measured = measure(intake.channelizer, detection)
            if is_worth_naming(measured, detection) and (label := label_of(owner, detection, measured, scene)):
                counts[name] += 1
                examples.append(_example(measured, detection, label))
    return examples


def views_of(searched: Examples) -> Examples:
    """Return only what the classifier takes."""
    return replace(searched, inputs={name: searched.inputs[name] for name in SHAPES})


def labelled(searched: Examples) -> Examples:
    return views_of(searched)[searched.targets != NO_LABEL]
