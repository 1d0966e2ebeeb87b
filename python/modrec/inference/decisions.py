"""From embeddings to labels and families."""

from dataclasses import dataclass

import numpy as np

from modrec.models.head import Head
from modrec.models.manifest import Description
from modrec.records.forms import STREAM
from modrec.records.labels import NOISE, UNKNOWN

_ODD_FAMILY, _ODD_AGAINST_TAUGHT = 0.05, 0.3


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
    """For a wideband model, noise is no answer. For the others it is a label like any."""

    def __init__(self, head: Head, about: Description) -> None:
        labels, families = about.labels, about.families
        self._head, self.labels = head, np.array(labels, object)
        self._is_noise = (self.labels == NOISE) & (about.form == STREAM)
        self._is_odd = self.labels == UNKNOWN
        self._is_taught = np.isin(self.labels, about.taught)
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
        # A taught mode was unknown until now, and will always resemble that class.
        most_odd = np.where(self._is_taught[nearest], probabilities[rows, nearest] / _ODD_AGAINST_TAUGHT, most_odd)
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
