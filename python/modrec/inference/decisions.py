"""From embeddings to labels and families."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from modrec.models.head import Head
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


@dataclass(frozen=True)
class Decisions:
    """The same for many embeddings, as columns. `nearest` is the label that it would give if it could not refuse."""

    label: np.ndarray
    confidence: np.ndarray
    family: np.ndarray
    family_confidence: np.ndarray
    noise_probability: np.ndarray
    probabilities: np.ndarray
    nearest: np.ndarray


class Decider:
    """`families` gives the family of each label that is a mode. With `drops_noise`, that class is no answer."""

    def __init__(self, head: Head, labels: Sequence[str], families: Mapping[str, str], drops_noise: bool) -> None:
        self._head, self.labels = head, np.array(labels, object)
        self._is_noise = (self.labels == NOISE) & drops_noise
        self._is_odd = self.labels == UNKNOWN
        self._is_mode = ~(self._is_noise | self._is_odd)
        names, self._family_of = np.unique([families.get(label, UNKNOWN) for label in labels], return_inverse=True)
        self._families = names.astype(object)

    def decide_many(self, embeddings: np.ndarray, is_silent: np.ndarray | bool = False) -> Decisions:
        rows, is_silent = np.arange(len(embeddings)), is_silent | ~np.isfinite(embeddings).all(1)
        embeddings = np.where(is_silent[:, None], np.float32(0), embeddings)
        everything = self._head.probabilities(embeddings)
        probabilities = everything * ~self._is_noise
        probabilities /= probabilities.sum(1, keepdims=True)
        by_family = probabilities @ np.eye(len(self._families), dtype=np.float32)[self._family_of]

        # An odd signal still gets its nearest family, with a confidence to match, unless it is like none.
        family = (by_family * np.where(self._families == UNKNOWN, _ODD_FAMILY, 1)).argmax(1)
        is_like_none = (self._families[family] == UNKNOWN) | is_silent
        allowed = self._is_mode & ((self._family_of == family[:, None]) | is_like_none[:, None])
        nearest = np.where(allowed, probabilities, -1).argmax(1)
        oddness = probabilities[:, self._is_odd].sum(1)
        most_distant, most_odd = self._head.limits
        refused = is_like_none | (oddness > most_odd) | (self._head.distance(embeddings, nearest) > most_distant)
        return Decisions(
            np.where(refused, UNKNOWN, self.labels[nearest]),
            # Past either limit the named mode is no longer the better bet, whatever the head's own figure.
            np.minimum(np.where(refused, np.maximum(oddness, 0.5), probabilities[rows, nearest]), 1),
            self._families[family],
            np.minimum(by_family[rows, family], 1),
            everything[:, self._is_noise].sum(1),
            probabilities,
            self.labels[nearest],
        )

    def decide(self, embedding: np.ndarray) -> Decision:
        one = self.decide_many(embedding[None])
        kept = ~self._is_noise
        return Decision(
            one.label[0],
            one.confidence.item(),
            one.family[0],
            one.family_confidence.item(),
            one.noise_probability.item(),
            dict(zip(self.labels[kept], one.probabilities[0, kept].tolist(), strict=True)),
        )
