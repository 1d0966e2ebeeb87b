"""Mean average precision of boxes in time and frequency, at COCO's ten thresholds of intersection over union."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any, TypeVar

import numpy as np

from modrec.evaluation.answers import Answer, family_said
from modrec.evaluation.overlaps import Region, overlaps
from modrec.evaluation.transmitters import Judgement, commonest, true_region
from modrec.records.result import Result
from modrec.records.truth import Truth

THRESHOLDS = [percent / 100 for percent in range(50, 100, 5)]
_SIGNAL = "signal"
_Signal = TypeVar("_Signal", Result, Truth)


@dataclass(frozen=True)
class _Box:
    """Results of one track that follow each other, with the IoU and the number of each true box that they may be."""

    results: list[Result]
    candidates: list[tuple[float, int]]


@dataclass(frozen=True)
class _Task:
    """What counts as a class: the one that a result says, how sure it is, and those that are right."""

    said: Callable[[Result], str]
    confidence: Callable[[Result], float]
    right: Callable[[Answer], frozenset[str]]


_TASKS = {
    "signal": _Task(lambda _: _SIGNAL, lambda result: result.family_confidence, lambda _: frozenset([_SIGNAL])),
    "family": _Task(family_said, lambda result: result.family_confidence, lambda answer: answer.families),
    "mode": _Task(lambda result: result.label, lambda result: result.confidence, lambda answer: answer.labels),
}


def mean_average_precision(judgements: Iterable[Judgement]) -> dict[str, Any]:
    """Return, for any signal, for families and for modes, the mAP at an IoU of 0.5 and its mean up to 0.95."""
    answers, boxes = list[Answer](), list[_Box]()
    for judgement in judgements:
        truths, rate_hz, first = list[Region](), judgement.rate_hz, len(answers)
        for transmitter in judgement.transmitters:
            for run in _runs(transmitter.truths):
                truths.append(_joined([true_region(truth, transmitter.answer, rate_hz) for truth in run]))
                answers.append(transmitter.answer)
        found = [_Box(run, []) for results in judgement.tracks.values() for run in _runs(results)]
        regions = [_joined([Region.of(result, rate_hz) for result in box.results]) for box in found]
        for overlap in overlaps(truths, regions):
            # Each area is counted in units of the intersection.
            true_area = truths[overlap.truth].count / overlap.num_samples / overlap.of_true_band
            reported_area = regions[overlap.result].count / overlap.num_samples / overlap.of_reported_band
            found[overlap.result].candidates.append((1 / (true_area + reported_area - 1), first + overlap.truth))
        boxes += found
    return {name: _scores(task, answers, boxes) for name, task in _TASKS.items()}


def _runs(signals: Sequence[_Signal]) -> list[list[_Signal]]:
    runs: list[list[_Signal]] = []
    for signal in sorted(signals, key=lambda signal: signal.sample_start):
        if runs and signal.sample_start <= runs[-1][-1].sample_stop:
            runs[-1].append(signal)
        else:
            runs.append([signal])
    return runs


def _joined(regions: list[Region]) -> Region:
    """Return their whole time, with their mean band."""
    counts = [region.count for region in regions]
    centre, width = fmean([region.centre for region in regions], counts), fmean([r.width for r in regions], counts)
    return replace(regions[0], stop=max(region.stop for region in regions), centre=centre, width=width)


def _scores(task: _Task, answers: list[Answer], boxes: list[_Box]) -> dict[str, Any]:
    def confidence(box: _Box) -> float:
        return fmean(map(task.confidence, box.results), [result.sample_count for result in box.results])

    right, by_class = (
        [task.right(answer) for answer in answers],
        defaultdict[str | None, list[tuple[float, _Box]]](list),
    )
    for sureness, box in sorted(((confidence(box), box) for box in boxes), key=lambda pair: -pair[0]):
        by_class[commonest(box.results, task.said)].append((sureness, box))
    names = sorted({name for names in right if len(names) == 1 for name in names})
    table = {name: [_average_precision(name, by_class[name], right, least) for least in THRESHOLDS] for name in names}
    return {
        "at_50": round(fmean(row[0] for row in table.values()), 5) if table else None,
        "at_50_to_95": round(fmean(map(fmean, table.values())), 5) if table else None,
        "by_class_at_50": {name: round(row[0], 5) for name, row in table.items()},
    }


def _average_precision(
    name: str, boxes: list[tuple[float, _Box]], right: list[frozenset[str]], least_iou: float
) -> float:
    """Return the area under the envelope of precision against recall. `boxes` begin with the surest.

    A box is neither right nor wrong on a truth that may or may not be of this class.
    """
    taken, hits, confidences, only = set[int](), list[bool](), list[float](), frozenset([name])
    for confidence, box in boxes:
        free = [(iou, truth) for iou, truth in box.candidates if iou > least_iou - 1e-9 and truth not in taken]
        sure = [(iou, truth) for iou, truth in free if right[truth] == only]
        possible = [(iou, truth) for iou, truth in free if name in right[truth] or not right[truth]]
        if possible:
            taken.add(max(sure or possible)[1])
        if sure or not possible:
            hits.append(bool(sure))
            confidences.append(confidence)
    # Boxes that are equally sure make one point, so that their order does not matter.
    ends = np.flatnonzero(np.diff(confidences, append=-np.inf))
    num_hits = np.cumsum(hits)[ends]
    envelope = np.maximum.accumulate((num_hits / (ends + 1))[::-1])[::-1]
    return float(envelope @ np.diff(num_hits, prepend=0) / right.count(only))
