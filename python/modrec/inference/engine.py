"""The streaming engine behind the block, the command line and the Python API."""

import math
import threading
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import count

import numpy as np

from modrec.inference.framing import FrameStretch, FrameVerdicts
from modrec.inference.model import Model
from modrec.inference.reporting import Reporter
from modrec.inference.routing import Route
from modrec.inference.runtimes import gpu_errors
from modrec.inference.stretch import Stretch
from modrec.inference.tracks import Verdict
from modrec.records.errors import ModrecError
from modrec.records.forms import STREAM, Form
from modrec.records.result import Result
from modrec.records.routed import Routed
from modrec.records.tuning import Tuning


class Engine:
    """Takes samples in chunks of any size, and returns results that do not depend on those sizes.

    The model chooses the path: a wideband one finds the signals, and one for frames or images names every frame.

    Args:
        sample_rate_hz: Where it is unknown, results count frequency in cycles a sample.
        center_freq_hz, start_time: Give each result its `freq_hz` and `time`.

    Attributes:
        cancelled: Another thread may set this to cut short the search. Clear it only after `finish`.
        num_unsearched: The samples that were taken, but that a cancelled search did not reach.
    """

    def __init__(
        self,
        sample_rate_hz: float | None = None,
        center_freq_hz: float | None = None,
        start_time: datetime | None = None,
        model: Model | None = None,
    ) -> None:
        self.tuning = Tuning(sample_rate_hz, center_freq_hz)
        self.model = model or Model()
        self.position = self._origin = 0
        self._numbers, self._reporter = count(), Reporter(self.tuning)
        self._stretch: Stretch | FrameStretch | None = None
        self._is_real = False
        self.cancelled, self.num_unsearched = threading.Event(), 0
        self._routing: tuple[Collection[str], float | None, Callable[[Routed], object]] | None = None
        self.retune(Tuning(time=start_time))

    def route(
        self, names: Collection[str], on_signal: Callable[[Routed], object], sample_rate_hz: float | None = None
    ) -> None:
        """Before the first sample, ask for the samples of signals whose label or family is in `names`, or of `all`.

        They come at `sample_rate_hz`, or by default at four times each signal's bandwidth.
        """
        self.model.bundle.require(STREAM, "routing cuts signals out of")
        if sample_rate_hz is not None and not 0 < sample_rate_hz <= (self.tuning.sample_rate_hz or math.inf):
            raise ModrecError(
                f"the rate of routed signals is {sample_rate_hz:g}; it must be positive, and at most the input's"
            )
        self._routing = [names] if isinstance(names, str) else names, sample_rate_hz, on_signal

    @gpu_errors()
    def reserve(self) -> None:
        """Before the first sample, claim the memory that a complex stream needs, so that it starts at full speed."""
        if self.model.form == STREAM and isinstance(stretch := self._begun(real=False), Stretch):
            stretch.reserve()

    @gpu_errors()
    def push(self, samples: np.ndarray) -> list[Result]:
        """Take complex or real samples, full scale 1, and return the results that they complete."""
        samples = np.asarray(samples)
        if samples.ndim != 1 or samples.dtype.kind not in "cf":
            raise ModrecError(
                f"samples are {samples.dtype} of shape {samples.shape}; they must be one row of complex or float"
            )
        if not len(samples):
            return []
        verdicts = self._begun(real=samples.dtype.kind == "f").push(samples)
        self.position += len(samples)
        return self._results(verdicts)

    @gpu_errors()
    def push_frames(self, items: np.ndarray, starts: np.ndarray | None = None) -> list[Result]:
        """Name complex frames (count, length) or real images (count, height, width).

        `starts` has the first sample of each; by default they follow each other.
        """
        items = np.asarray(items)
        if (items.ndim, items.dtype.kind) not in ((2, "c"), (3, "f"), (3, "u")):
            raise ModrecError(f"{items.dtype} of shape {items.shape} is neither complex frames nor real images")
        self.model.bundle.require(Form("frames" if items.ndim == 2 else "images", items.shape[1:]), "it was given")
        size, stretch = self.model.form.size, self._begun(self._is_real)
        assert isinstance(stretch, FrameStretch)
        starts = self.position + size * np.arange(len(items)) if starts is None else np.asarray(starts)
        if len(starts):
            self.position = int(starts[-1]) + size
        return self._results(stretch.judge(items, starts))

    @gpu_errors()
    def finish(self) -> list[Result]:
        """Return the remaining results. Samples that are pushed later begin new tracks."""
        stretch, self._stretch = self._stretch, None
        results = self._results(stretch.finish()) if stretch else []
        if isinstance(stretch, Stretch) and self.cancelled.is_set():
            self.num_unsearched += max(self.position - self._origin - stretch.num_searched, 0)
        return results

    def retune(self, tuning: Tuning, position: int | None = None) -> list[Result]:
        """Apply what is not None in `tuning` from the next sample on. A new rate or frequency ends every track.

        Between frames that do not follow each other, `position` says which sample that is.
        """
        position = self.position if position is None else position
        new = replace(self.tuning.overridden(tuning), time=None)
        results, time = [], tuning.time
        if new != self.tuning:
            results, time = self.finish(), time or self._reporter.time_of(position)
            self.tuning, self._reporter = new, Reporter(new)
        if time:
            self._reporter.set_time(position, time)
        return results

    def skip(self, num_samples: int) -> list[Result]:
        """Account for samples that were lost, so that later positions and times stay right."""
        results = self.finish()
        self.position += num_samples
        return results

    def _begun(self, real: bool) -> Stretch | FrameStretch:
        self.model.refresh()
        if self._stretch is None:
            self._origin, self._is_real = self.position, real
            if self.model.form == STREAM:
                second, route = self._reporter.second, self._route()
                self._stretch = Stretch(self.model, second, self._numbers, real, route=route, cancelled=self.cancelled)
            else:
                self._stretch = FrameStretch(self.model, self.position, next(self._numbers), real)
        if real != self._is_real:
            raise ModrecError("real and complex samples cannot be mixed in one stream")
        return self._stretch

    def _results(self, verdicts: Sequence[Verdict | FrameVerdicts]) -> list[Result]:
        results, model = [], self.model
        for verdict in verdicts:
            if isinstance(verdict, FrameVerdicts):
                results += self._reporter.of_frames(verdict, model.form.size, model.version)
            else:
                results += self._of_signal(verdict)
        return results

    def _route(self) -> Route | None:
        names, rate_hz, _ = self._routing or ((), None, None)
        return Route(names, rate_hz and min(rate_hz / (self.tuning.sample_rate_hz or 1), 1)) if names else None

    def _of_signal(self, verdict: Verdict) -> list[Result]:
        results, piece, rate_hz = (
            self._reporter.of_signal(verdict, self._origin),
            verdict.piece,
            self.tuning.sample_rate_hz or 1,
        )
        if self._routing and piece and len(piece.samples):
            whole = replace(results[0], sample_count=results[-1].sample_stop - results[0].sample_start)
            figures = piece.rate * rate_hz, self._origin + piece.start, piece.centre * rate_hz, 1 / piece.rate
            self._routing[2](Routed(whole, piece.samples, *figures))
        return results
