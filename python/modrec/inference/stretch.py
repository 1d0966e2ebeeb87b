"""One unbroken run of samples at one tuning, from the front end to verdicts."""

import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from modrec.frontend.analytic import Analytic
from modrec.frontend.cancelling import checkpoint, until
from modrec.frontend.intake import HISTORY_HOPS
from modrec.frontend.threads import one_thread
from modrec.frontend.wideband import WidebandFrontEnd
from modrec.frontend.window import Window
from modrec.inference.model import Model
from modrec.inference.observations import Observer
from modrec.inference.routing import Route, Router
from modrec.inference.tracks import Tracks, Verdict

_THREADED_HOP = 1 << 19  # from this hop on, one window is judged on a second thread while the next is transformed


class Stretch:
    """It counts samples from its own start, and takes its track numbers from `numbers`.

    Once `cancelled` is set it searches no further than `num_searched`, and only gives up the verdicts that it holds.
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
        self._front_end = WidebandFrontEnd(samples_per_second, model.device)
        self._observer = Observer(samples_per_second, keeps_details)
        self._tracks = Tracks(model.loaded, samples_per_second, numbers)
        self._pool = ThreadPoolExecutor(1, "modrec-judge")
        self._judging: Future[list[Verdict]] | None = None

    def reserve(self) -> None:
        self._front_end.intake.reserve()

    def push(self, samples: np.ndarray) -> list[Verdict]:
        verdicts = self._take(self._front_end.intake.push(self._analytic.push(samples) if self._analytic else samples))
        return verdicts + self._collect() if self._judging and self._judging.done() else verdicts

    def finish(self) -> list[Verdict]:
        intake = self._front_end.intake
        with self._pool:
            verdicts = self._take(intake.push(self._analytic.finish())) if self._analytic else []
            return verdicts + self._take(intake.finish()) + self._collect()

    def _take(self, windows: Iterator[Window]) -> list[Verdict]:
        verdicts = []
        for window in windows:
            verdicts += self._collect()
            if self._front_end.intake.hop < _THREADED_HOP:
                verdicts += self._judge(window)
            else:
                self._judging = self._pool.submit(self._judge, window)
        return verdicts

    def _collect(self) -> list[Verdict]:
        judging, self._judging = self._judging, None
        return judging.result() if judging else []

    @one_thread()
    def _judge(self, window: Window) -> list[Verdict]:
        model, observations = self._model.loaded, []
        with until(self._cancelled):
            checkpoint()
            candidates = self._front_end.candidates(window)
            observations = self._observer.observe(candidates, self._front_end.strands.open_numbers, model)
            self.num_searched = window.stop
        verdicts = self._tracks.swap(model) + self._tracks.update(observations, window.stop, window.last)
        if not self._router:
            return verdicts
        verdicts = [replace(own, piece=self._router.piece(own, window.history, window.stop)) for own in verdicts]
        next_start = window.stop - (HISTORY_HOPS - 1) * self._front_end.intake.hop  # of the next window's history
        self._router.rescue(self._tracks.held(), window.history, window.stop, next_start)
        return verdicts
