"""One unbroken run of samples at one tuning, from the search to reports."""

import threading
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch

from modrec.detection.search import Search
from modrec.dsp.analytic import Analytic
from modrec.dsp.intake import Intake
from modrec.dsp.threads import one_thread
from modrec.inference.classification import DetectionClassifier
from modrec.inference.model import Model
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
        self._search = Search(model.loaded.detector[0], samples_per_second, self._intake, model.device)
        self._classifier = DetectionClassifier(model.loaded, self._intake, samples_per_second, keeps_details)
        self._tracker, self._position = Tracker(model.loaded, samples_per_second, numbers), 0

    def reserve(self) -> None:
        self._intake.channelizer.reserve()

    def push(self, samples: np.ndarray) -> list[TrackReport]:
        return self._push(self._analytic.push(samples) if self._analytic else samples)

    def finish(self) -> list[TrackReport]:
        reports = self._push(self._analytic.finish()) if self._analytic else []
        with one_thread():
            return reports + [report for block, last in self._intake.finish() for report in self._take(block, last)]

    def _push(self, samples: np.ndarray) -> list[TrackReport]:
        with one_thread():
            return [report for block in self._intake.push(samples) for report in self._take(block, False)]

    def _take(self, block: torch.Tensor, last: bool) -> list[TrackReport]:
        model = self._classifier.model = self._model.loaded
        self._position += len(block)
        now, channelizer = self._position, self._intake.channelizer
        with until(self._cancelled):
            checkpoint()
            self._search.push(block, self._classifier.judge, last)
            self.num_searched = self._search.given_to
        classifications, self._classifier.classifications = self._classifier.classifications, []
        reports = self._tracker.swap(model) + self._tracker.update(classifications, now, last)
        if not self._router:
            return reports
        reports = [replace(own, piece=self._router.piece(own, channelizer, now)) for own in reports]
        next_start = now + 2 * self._intake.block - self._intake.held  # of the channelizer, after the next block
        self._router.rescue(self._tracker.held(), channelizer, now, next_start)
        return reports
