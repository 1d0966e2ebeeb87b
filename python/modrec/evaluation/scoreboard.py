"""Scores results against a stream's truth marks while both are still arriving."""

import logging
import sys
from bisect import bisect_right
from collections import deque
from typing import Any

import numpy as np

from modrec.evaluation.matching import results_of
from modrec.evaluation.predictions import Predictions
from modrec.records import marks
from modrec.records.labels import NOISE, UNKNOWN, canonical
from modrec.records.marks import Chunk, Follower
from modrec.records.result import Result
from modrec.records.truth import Truth

log = logging.getLogger(__name__)

MOST_KEPT = 2_000_000  # results that the report covers
_MOST_SPANS = 1 << 18  # changes of the truth, and results, that may wait for each other
_CONDITIONS = marks.CONDITIONS[1:]
_MISSED = "nothing"


class Scoreboard:
    """Either may come first: a result waits until the stream has reached it.

    In a scene, a result that matches no transmission has the truth `noise`, and a transmission with no result has the
    answer `nothing`.

    Args:
        hop: The samples in each item of the stream, until its marks say otherwise.
    """

    def __init__(self, hop: int) -> None:
        self._follower, self._is_framed = Follower(hop), hop > 1
        self._starts: list[int] = []
        self._spans: list[tuple[Any, ...]] = []  # the label and the conditions from each start on
        self._transmissions: dict[Truth, bool] = {}  # and whether each was heard
        self._waiting: deque[Result] = deque(maxlen=_MOST_SPANS)
        self._rows: list[tuple[tuple[Any, ...], str, float, str]] = []
        self._reach = self.num_scored = self.num_right = 0

    @property
    def accuracy(self) -> float:
        return self.num_right / max(self.num_scored, 1)

    def add_stream(self, chunk: Chunk) -> None:
        for run in self._follower.runs(chunk):
            span = tuple(run.state.get(key, np.nan) for key in marks.CONDITIONS)
            if marks.LABEL in run.state and span != (self._spans[-1] if self._spans else None):
                self._starts.append(run.sample_start)
                self._spans.append(span)
            self._transmissions |= {Truth(**mark.value): False for mark in run.marks if mark.key == marks.TRANSMISSION}
        self._reach = self._follower.position
        if len(self._starts) > 2 * _MOST_SPANS:
            del self._starts[:_MOST_SPANS], self._spans[:_MOST_SPANS]
        self._settle()

    def add_result(self, result: Result) -> None:
        self._waiting.append(result)
        self._settle()

    def finish(self) -> Predictions | None:
        """Return everything that was scored, or None if nothing was."""
        self._reach = 1 << 63
        self._settle()
        self._retire(self._follower.position)
        if not self._rows:
            return None
        spans, label, confidence, family = zip(*self._rows, strict=True)
        truth, *columns = zip(*spans, strict=True)
        expected = [_expected(own, said) for own, said in zip(truth, label, strict=True)]
        texts = [np.array(column, object) for column in (truth, expected, label, family)]
        conditions = {key: np.array(column, float) for key, column in zip(_CONDITIONS, columns, strict=True)}
        known = {key: values for key, values in conditions.items() if not np.isnan(values).all()}
        return Predictions(texts[0], texts[1], texts[2], np.array(confidence), texts[3], None, known)

    def _settle(self) -> None:
        while self._waiting and self._moment(self._waiting[0]) < self._reach:
            self._score(self._waiting.popleft())

    def _moment(self, result: Result) -> int:
        """A frame has one truth throughout. A wideband result has that of its middle."""
        return result.sample_start + (0 if self._is_framed else result.sample_count // 2)

    def _score(self, result: Result) -> None:
        if self._transmissions:
            truth = next((truth for truth in self._transmissions if results_of(truth, [result])), None)
            if truth:
                self._transmissions[truth] = True
            self._add(_span_of(truth), result.label, result.confidence, result.family)
            if len(self._transmissions) > 4096:
                self._retire(list(self._transmissions)[2048].sample_start)
        elif place := bisect_right(self._starts, self._moment(result)):
            self._add(self._spans[place - 1], result.label, result.confidence, result.family)

    def _retire(self, position: int) -> None:
        for truth in [truth for truth in self._transmissions if truth.sample_stop <= position]:
            if not self._transmissions.pop(truth):
                self._add(_span_of(truth), _MISSED, 0.0, _MISSED)

    def _add(self, span: tuple[Any, ...], label: str, confidence: float, family: str) -> None:
        self.num_scored += 1
        self.num_right += _expected(span[0], label) == label
        if self.num_scored <= MOST_KEPT:
            self._rows.append((span, sys.intern(label), confidence, sys.intern(family)))
        elif self.num_scored == MOST_KEPT + 1:
            log.warning("the report will cover the first %d results; the live accuracy goes on", MOST_KEPT)


def _span_of(truth: Truth | None) -> tuple[Any, ...]:
    return (truth.label, truth.snr_db, np.nan, np.nan) if truth else (NOISE, np.nan, np.nan, np.nan)


def _expected(truth: str, said: str) -> str:
    """Return the right answer, spelt as the model spelt it if it gave it."""
    return said if canonical(said) == canonical(truth) else UNKNOWN if truth == NOISE else canonical(truth)
