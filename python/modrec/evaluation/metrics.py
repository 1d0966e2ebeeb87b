"""The figures of a report, as plain lists and dictionaries."""

from typing import Any

import numpy as np

from modrec.evaluation.calibration import expected_calibration_error
from modrec.evaluation.predictions import Predictions
from modrec.records import marks
from modrec.records.labels import UNKNOWN, family_of

_Z = 1.959964  # 95%
_MOST_LEVELS = 40


def rate(right: np.ndarray) -> dict[str, Any]:
    """Return the share that is true, with its Wilson interval."""
    if not (count := len(right)):
        return {"value": None, "low": None, "high": None, "count": 0}
    share, weight = float(np.mean(right)), _Z**2 / count
    middle, reach = share + weight / 2, (weight * share * (1 - share) + weight**2 / 4) ** 0.5
    low, high = ((middle + sign * reach) / (1 + weight) for sign in (-1, 1))
    return {"value": round(share, 5), "low": round(low, 5), "high": round(high, 5), "count": count}


class _Groups:
    """Texts as small numbers, in the order in which they first appear."""

    def __init__(self, texts: np.ndarray, first: tuple[str, ...] = ()) -> None:
        numbers = {text: number for number, text in enumerate(dict.fromkeys([*first, *texts.tolist()]))}
        self.names, self.numbers = list(numbers), np.array([numbers[text] for text in texts.tolist()], int)

    def members(self) -> list[tuple[str, np.ndarray]]:
        return [(name, np.flatnonzero(self.numbers == number)) for number, name in enumerate(self.names)]


def _levels(values: np.ndarray) -> np.ndarray:
    """Round a condition that has too many values to show to the centres of some bins."""
    finite = values[np.isfinite(values)]
    if len(np.unique(finite)) <= _MOST_LEVELS:
        return values
    step = float(f"{np.ptp(finite) / 20:.1g}")
    return np.round(values / step) * step


def _confusion(truth: _Groups, said: _Groups, which: np.ndarray | slice = slice(None)) -> dict[str, Any]:
    counts = np.zeros((len(truth.names), len(said.names)), int)
    np.add.at(counts, (truth.numbers[which], said.numbers[which]), 1)
    return {"truth": truth.names, "answer": said.names, "counts": counts.tolist()}


def confusion_of(truth: list[str], said: list[str]) -> dict[str, Any]:
    """Return the counts of each truth against each answer. Answers that are also truths come first, in their order."""
    rows = _Groups(np.array(truth, object))
    return _confusion(rows, _Groups(np.array(said, object), tuple(name for name in rows.names if name in said)))


def calibration(confidence: np.ndarray, right: np.ndarray) -> dict[str, Any]:
    bins = np.minimum((confidence * 15).astype(int), 14)
    return {
        "error": round(expected_calibration_error(confidence, right), 5) if len(right) else None,
        "confidence": [round(float(confidence[bins == number].mean()), 5) for number in np.unique(bins)],
        "accuracy": [rate(right[bins == number]) for number in np.unique(bins)],
    }


def metrics(predictions: Predictions) -> dict[str, Any]:
    """docs/evaluation.md describes the keys."""
    truth, expected, label = predictions.truth, predictions.expected, predictions.label
    right, is_known, is_named = label == expected, expected != UNKNOWN, label != UNKNOWN
    true_family = np.array([family_of(text) for text in expected.tolist()], object)
    said_family = np.where(is_known | is_named, predictions.family, UNKNOWN)
    family_right = said_family == true_family
    modes, families = _Groups(truth), _Groups(true_family)
    answers = _Groups(label, (*dict.fromkeys(expected[is_known].tolist()), UNKNOWN))
    by_mode, by_family = modes.members(), families.members()

    against, confusion = {}, {"modes": _confusion(modes, answers)}
    confusion["families"] = _confusion(families, _Groups(said_family, tuple(families.names)))
    for key, values in predictions.conditions.items():
        values = _levels(values)
        if not len(levels := np.unique(values[np.isfinite(values)])):
            continue

        def curve(hits: np.ndarray, own: np.ndarray | slice, values: Any = values, levels: Any = levels) -> list[Any]:
            hits, values = hits[own], values[own]
            return [rate(hits[values == level]) for level in levels]

        against[key] = {
            "values": levels.tolist(),
            "accuracy": curve(right, slice(None)),
            "family_accuracy": curve(family_right, slice(None)),
            "by_mode": {name: curve(right, own) for name, own in by_mode},
            "by_family": {name: curve(family_right, own) for name, own in by_family},
        }
        if key != marks.DOPPLER and len(levels) > 1:
            for level in (levels[0], levels[-1]):
                confusion[f"modes at {level:g} dB"] = _confusion(modes, answers, values == level)
    forced = predictions.nearest
    return {
        "accuracy": rate(right),
        "family_accuracy": rate(family_right),
        "forced_choice_accuracy": None if forced is None else rate((forced == expected)[is_known]),
        "known_called_unknown": rate(~is_named[is_known]),
        "others_called_unknown": rate(~is_named[~is_known]),
        "by_mode": {name: rate(right[own]) for name, own in by_mode},
        "by_family": {name: rate(family_right[own]) for name, own in by_family},
        "against": against,
        "confusion": confusion,
        "calibration": calibration(predictions.confidence[is_named], right[is_named]),
    }
