"""Checks what was taught on examples that the fit has not seen: of the old modes, and of the captures."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from modrec.inference.decisions import Decider
from modrec.learner.refit import FOR_TRIAL, Footing, Taught, embeddings_of, fit_modes, fit_systems, matched
from modrec.models.systems import Systems
from modrec.records.labels import NOISE, UNKNOWN

WEIGHTS = (6.0, 3.0, 1.0, 0.3)  # of a taught mode against the others, tried in turn until it takes little from them
_MOST_TAKEN, _MOST_TAKEN_OF_ONE, _LEAST_NAMED = 0.008, 0.3, 0.5


@dataclass(frozen=True)
class Score:
    """A taught mode's shares: of its own examples, of the old modes' that were right, and of its worst-hit `rival`."""

    named: float
    taken: float
    rival: str
    taken_of_rival: float

    @property
    def takes_too_much(self) -> bool:
        return self.taken_of_rival > _MOST_TAKEN_OF_ONE or self.taken > _MOST_TAKEN

    @property
    def objection(self) -> str | None:
        if self.takes_too_much:
            return f"it would take {self.taken_of_rival:.0%} of {self.rival}, and {self.taken:.1%} of all the old modes"
        if self.named < _LEAST_NAMED:
            return f"only {self.named:.0%} of its held-out examples would get the label"
        return None


def try_modes(footing: Footing, modes: Taught, weights: Mapping[str, float]) -> dict[str, Score]:
    fitted, labels = fit_modes(footing, modes, weights, for_trial=True), np.array(footing.base.labels, object)
    decider, truth = Decider(fitted.head, fitted.about), labels[footing.targets[FOR_TRIAL]]
    decided, is_mode = (
        decider.decide_many(footing.embeddings[FOR_TRIAL].astype(np.float32)),
        ~np.isin(truth, (NOISE, UNKNOWN)),
    )
    was_right = is_mode & (labels[decided.probabilities[:, : len(labels)].argmax(1)] == truth)
    answers = {label: decided.label[was_right & (truth == label)] for label in np.unique(truth[was_right])}
    for label, studies in modes.items():
        held = embeddings_of(studies, footing, True)
        answers[label] = decider.decide_many(held if len(held) else embeddings_of(studies, footing, None)).label
    scores = {}
    for label in modes:
        shares = {
            other: float(np.mean(said == label)) for other, said in answers.items() if other != label and len(said) > 3
        }
        rival = max(shares, key=shares.__getitem__, default="")
        taken = np.sum(was_right & (decided.label == label) & (truth != label)) / max(is_mode.sum(), 1)
        scores[label] = Score(float(np.mean(answers[label] == label)), float(taken), rival, shares.get(rival, 0))
    return scores


def weighed(
    footing: Footing, modes: Taught, weights: Mapping[str, float], free: Collection[str]
) -> tuple[dict[str, float], dict[str, Score]]:
    """Give each of the `free` labels the greatest weight at which it takes little from the others."""
    found, lighter = dict(weights), set(free)
    for weight in WEIGHTS:
        found |= dict.fromkeys(lighter, weight)
        scores = try_modes(footing, modes, found)
        if not (lighter := {label for label in lighter if scores[label].takes_too_much}):
            break
    return found, scores


def try_system(footing: Footing, systems: Taught, inherited: Systems | None, label: str) -> float:
    """Return the share of a system's held-out examples that get its label."""
    model, decider = footing.model, footing.model.decider
    fitted = fit_systems(model, decider, systems, inherited, for_trial=True)
    held = [answer == label for own in systems[label] for answer in matched(fitted, own, model, decider)[own.is_held]]
    return float(np.mean(held)) if held else 1.0
