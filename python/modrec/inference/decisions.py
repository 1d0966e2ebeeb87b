"""From an embedding to a label and a family."""

from dataclasses import dataclass

import numpy as np

from modrec.models.bundle import Bundle
from modrec.records.labels import NOISE, UNKNOWN

_ODD_FAMILY = 0.05


@dataclass(frozen=True)
class Decision:
    """`probabilities` covers every label of the model, given that there is a signal at all."""

    label: str
    confidence: float
    family: str
    family_confidence: float
    noise_probability: float
    probabilities: dict[str, float]


class Decider:
    def __init__(self, bundle: Bundle) -> None:
        self._head = bundle.head()
        self._labels, self._families = bundle.manifest.labels, bundle.manifest.families

    def decide(self, embedding: np.ndarray) -> Decision:
        probabilities = dict(zip(self._labels, self._head.probabilities(embedding).tolist(), strict=True))
        noise = probabilities.pop(NOISE)
        total = sum(probabilities.values())
        probabilities = {label: value / total for label, value in probabilities.items()}
        by_family: dict[str, float] = {}
        for label, value in probabilities.items():
            family = self._families.get(label, UNKNOWN)
            by_family[family] = by_family.get(family, 0) + value

        # An odd signal still gets its nearest family, with a confidence to match, unless it is like none.
        family = max(by_family, key=lambda family: by_family[family] * (_ODD_FAMILY if family == UNKNOWN else 1))
        modes = [label for label, own in self._families.items() if family in (own, UNKNOWN)]
        label = max(modes, key=probabilities.__getitem__)
        confidence, oddness = probabilities[label], probabilities.get(UNKNOWN, 0.0)
        most_distant, most_odd = self._head.limits
        if (
            family == UNKNOWN
            or oddness > most_odd
            or self._head.distance(embedding, self._labels.index(label)) > most_distant
        ):
            # Past either limit the named mode is no longer the better bet, whatever the head's own figure.
            label, confidence = UNKNOWN, max(oddness, 0.5)
        return Decision(label, min(confidence, 1.0), family, min(by_family[family], 1.0), noise, probabilities)
