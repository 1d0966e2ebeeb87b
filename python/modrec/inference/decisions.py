"""From embeddings to labels and families."""

from dataclasses import dataclass

import numpy as np

from modrec.features.context import kinds_of
from modrec.models.head import Head
from modrec.models.manifest import Description
from modrec.records.forms import STREAM
from modrec.records.labels import NOISE, UNKNOWN, UNLISTED_QAM

_ODD_FAMILY, _ODD_AGAINST_TAUGHT = 0.05, 0.3


@dataclass(frozen=True)
class Decision:
    """`probabilities` covers every label of the model, given that there is a signal at all."""

    label: str
    confidence: float
    family: str
    family_confidence: float
    probabilities: dict[str, float]


@dataclass(frozen=True)
class Decisions:
    """The same for many embeddings, as columns. `nearest` is the label that it would give if it could not refuse."""

    label: np.ndarray
    confidence: np.ndarray
    family: np.ndarray
    family_confidence: np.ndarray
    probabilities: np.ndarray
    nearest: np.ndarray


class Decider:
    """For a wideband model, noise is no answer. For the others it is a label like any."""

    def __init__(self, head: Head, about: Description) -> None:
        labels, families = about.labels, about.families
        self._head, self.labels = head, np.array(labels, object)
        self._is_noise = (self.labels == NOISE) & (about.form == STREAM)
        self._is_tone, self._kinds = self.labels == "CW", kinds_of(labels, families)
        self._is_odd = self.labels == UNKNOWN
        self._names = np.where(self.labels == UNLISTED_QAM, UNKNOWN, self.labels)
        self._is_taught = np.isin(self.labels, about.taught)
        self._is_mode = ~(self._is_noise | self._is_odd)
        names, self._family_of = np.unique([families.get(label, UNKNOWN) for label in labels], return_inverse=True)
        self._families = names.astype(object)

    def kinds(self, embeddings: np.ndarray) -> np.ndarray:
        """Return the probabilities that the verifier is told."""
        return self._head.probabilities(embeddings) @ self._kinds

    def decide_many(
        self, embeddings: np.ndarray, is_silent: np.ndarray | bool = False, tones: np.ndarray | None = None
    ) -> Decisions:
        """`tones` is the verifier's probability of a tone. It knows more than the head, but not what was taught."""
        rows, is_silent = np.arange(len(embeddings)), is_silent | ~np.isfinite(embeddings).all(1)
        embeddings = np.where(is_silent[:, None], np.float32(0), embeddings)
        probabilities = self._head.probabilities(embeddings) * ~self._is_noise
        probabilities /= probabilities.sum(1, keepdims=True)
        if tones is not None:
            tones = (tones * (1 - probabilities[:, self._is_taught].sum(1)))[:, None]
            others = probabilities * ~self._is_tone
            probabilities = np.where(self._is_tone, tones, (1 - tones) * others / others.sum(1, keepdims=True))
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
        is_strange = (oddness > most_odd) | (self._head.distance(embeddings, nearest) > most_distant)
        refused = is_like_none | (is_strange & ~(self._is_tone[nearest] & (tones is not None)))
        return Decisions(
            np.where(refused, UNKNOWN, self._names[nearest]),
            # Past either limit the named mode is no longer the better bet, whatever the head's own figure.
            np.minimum(np.where(refused, np.maximum(oddness, 0.5), probabilities[rows, nearest]), 1),
            self._families[family],
            np.minimum(by_family[rows, family], 1),
            probabilities,
            self._names[nearest],
        )

    def decide_each(self, embeddings: np.ndarray, tones: np.ndarray | None = None) -> list[Decision]:
        many, kept = self.decide_many(embeddings, tones=tones), ~self._is_noise
        columns = many.label, many.confidence, many.family, many.family_confidence
        labels = self.labels[kept].tolist()
        each = [dict(zip(labels, row, strict=True)) for row in many.probabilities[:, kept].tolist()]
        return list(map(Decision, *(column.tolist() for column in columns), each))
