"""One unbroken run of samples at one tuning, from the search to reports."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from modrec.detection.detection import Detection
from modrec.detection.search import Search
from modrec.dsp.analytic import Analytic
from modrec.dsp.intake import Intake
from modrec.dsp.threads import one_thread
from modrec.inference.classification import Classification, DetectionClassifier
from modrec.inference.model import Model
from modrec.inference.recognition import Bursts, LastingSignals
from modrec.inference.routing import Route, Router
from modrec.inference.track_report import TrackReport
from modrec.inference.tracker import Tracker
from modrec.records.cancelling import checkpoint, until


class Pipeline:
    """It counts samples from its own start, and takes its track numbers from `numbers`.

    Once `cancelled` is set it searches no further than `num_searched`, and only gives up the reports that it holds.
    """

    def __init__(
        self,
        model: Model,
        samples_per_second: int,
        numbers: Iterator[int],
        real: bool,
        keeps_details: bool = False,
        route: Route | None = None,
        cancelled: threading.Event | None = None,
    ) -> None:
        self._cancelled, self.num_searched = cancelled or threading.Event(), 0
        self._model, self._router = model, route and Router(route)
        self._analytic = Analytic() if real else None
        self._intake = Intake(samples_per_second, model.device)
        self._search = Search(model.loaded.detector[0], samples_per_second, self._intake)
        self._classifier = DetectionClassifier(model.loaded, self._intake, samples_per_second, keeps_details)
        self._tracker = Tracker(model.loaded, samples_per_second, numbers)
        self._second, self._keeps_details, self._classifications = (
            samples_per_second,
            keeps_details,
            list[Classification](),
        )
        self._forget()

    def reserve(self) -> None:
        self._intake.channelizer.reserve()

    def push(self, samples: np.ndarray) -> list[TrackReport]:
        return self._push(self._analytic.push(samples) if self._analytic else samples)

    def finish(self) -> list[TrackReport]:
        reports = self._push(self._analytic.finish()) if self._analytic else []
        with one_thread():
            return reports + [report for now in self._intake.finish() for report in self._take(now)]

    def _push(self, samples: np.ndarray) -> list[TrackReport]:
        with one_thread():
            return [report for now in self._intake.push(samples) for report in self._take(now)]

    def _forget(self) -> None:
        """Whoever wants each burst's details, or its system, must have every one classified."""
        search, model = self._search, self._classifier.model
        self._lasting, self._bursts = LastingSignals(search.surveys), Bursts(search.spectrograms, self._second)
        self._recognises = not (self._keeps_details or model.systems)
        search.recogniser = self._bursts

    def _judge(self, asked: Sequence[tuple[Detection, bool]]) -> list[bool]:
        known = [self._lasting.recognise(detection) if is_final else None for detection, is_final in asked]
        answers = iter(self._classifier.judge([own for own, seen in zip(asked, known, strict=True) if not seen]))
        self._classifications += [seen for seen in known if seen] + self._classifier.classifications
        for seen in self._classifier.first_looks + self._classifier.classifications if self._recognises else ():
            self._lasting.learn(seen)
            self._bursts.learn(seen)
        self._classifier.classifications, self._classifier.first_looks = [], []
        return [bool(seen) or next(answers) for seen in known]

    def _take(self, now: int) -> list[TrackReport]:
        last, channelizer = self._intake.has_ended, self._intake.channelizer
        if (model := self._model.loaded) is not self._classifier.model:
            self._classifier.model = model
            self._forget()
        with until(self._cancelled):
            checkpoint()
            self._search.advance(self._judge)
            self.num_searched = self._search.given_to
        classifications = self._classifications + self._bursts.classifications
        self._classifications, self._bursts.classifications = [], []
        reports = self._tracker.swap(model) + self._tracker.update(classifications, now, last)
        if not self._router:
            return reports
        reports = [replace(own, piece=self._router.piece(own, channelizer, now)) for own in reports]
        next_start = now + 2 * self._intake.block - self._intake.held  # of the channelizer, after the next block
        self._router.rescue(self._tracker.held(), channelizer, now, next_start)
        return reports
