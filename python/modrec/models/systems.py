"""Taught systems. A system never enters the network: it is matched afterwards, and keeps its mode's family."""

from dataclasses import dataclass, fields

import numpy as np

from modrec.frontend.timing import GAPS, PULSES, TONES

# How far a signal may lie from one that was taught. An on-off signal's bandwidth follows its SNR, so it says little.
_BANDWIDTH_RATIO = {"ask": 5.0, "fsk": 1.6}
_OTHER_BANDWIDTH_RATIO, _SYMBOL_RATE_RATIO, _DURATION_RATIO = 1.35, 1.05, 40.0
_LEAST_COSINE, _LEAST_LIKENESS = 0.3, 0.72


@dataclass(frozen=True)
class Traits:
    """What is matched, with a row for each signal.

    Attributes:
        figures: The bandwidth in Hz, the symbol rate in Bd or NaN, and the duration in seconds.
    """

    embeddings: np.ndarray
    figures: np.ndarray
    timings: np.ndarray

    def __getitem__(self, which: np.ndarray) -> "Traits":
        return Traits(*(getattr(self, field.name)[which] for field in fields(self)))

    @staticmethod
    def joined(parts: "list[Traits]") -> "Traits":
        return Traits(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(Traits)))


@dataclass(frozen=True)
class Systems:
    """Signals that were taught, each with its system's label and its family."""

    labels: list[str]
    families: list[str]
    traits: Traits

    def match(self, one: Traits, family: str) -> str | None:
        """Return the system whose nearest signal is within every limit of this one."""
        own = np.flatnonzero(np.array(self.families) == family)
        if not len(own):
            return None
        taught = self.traits[own]
        ratios = _BANDWIDTH_RATIO.get(family, _OTHER_BANDWIDTH_RATIO), _SYMBOL_RATE_RATIO, _DURATION_RATIO
        gaps = np.nan_to_num(np.abs(np.log(taught.figures / one.figures)) / np.log(ratios), nan=0.5)
        lengths = np.linalg.norm(taught.embeddings, axis=1) * np.linalg.norm(one.embeddings)
        columns = [*gaps.T, (1 - taught.embeddings @ one.embeddings[0] / lengths) / (1 - _LEAST_COSINE)]
        likeness = np.sum(taught.timings * one.timings, 2)
        if family == "ask":  # a line code has no one symbol rate
            columns[1] = (1 - likeness[:, [PULSES, GAPS]].min(1)) / (1 - _LEAST_LIKENESS)
        elif family == "fsk":
            columns.append((1 - likeness[:, TONES]) / (1 - _LEAST_LIKENESS))
        costs = np.where(np.max(columns, 0) < 1, np.square(columns).sum(0), np.inf)
        return self.labels[own[costs.argmin()]] if np.isfinite(costs.min()) else None
