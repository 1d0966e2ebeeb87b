"""An engine that also keeps what a window shows. The window asks for it, so nothing piles up while that is stalled."""

import threading
import time
from collections import deque
from dataclasses import dataclass

import numpy as np

from modrec.frontend.waterfall import FLOOR_DB, NUM_BINS, Waterfall
from modrec.inference.engine import Engine
from modrec.inference.model import Model
from modrec.inference.tracks import Verdict
from modrec.learner.keeping import Keeper, Signal
from modrec.records.labels import UNKNOWN
from modrec.records.result import Result
from modrec.records.tuning import Tuning

NUM_ROWS, SPAN_S = 400, 10.0
_MOST_RESULTS = 3000
_BRIEF = 1 << 19  # samples. An unknown burst as short as this is captured at once, while its samples are still there


@dataclass(frozen=True)
class Sight:
    """The stream at one tuning. `rows` are newest first and cover the `span` samples before `position`."""

    tuning: Tuning
    position: int
    span: int
    rows: np.ndarray
    results: list[Result]
    signals: list[Signal]
    load: float


class Watch(Engine):
    def __init__(
        self, sample_rate_hz: float | None, center_freq_hz: float | None, model: Model, span_s: float = SPAN_S
    ) -> None:
        self._lock, self._span_s, self._shown = threading.Lock(), span_s, Tuning(1)
        self.keeper, self.runners_up = Keeper(may_narrow=True, most_each=5), dict[int, list[tuple[str, float]]]()
        self._busy_s = self._heard_s = 0.0
        self._rows: np.ndarray | None = None
        super().__init__(sample_rate_hz, center_freq_hz, model=model)

    def sight(self) -> Sight:
        with self._lock:
            assert self._rows is not None
            rows, signals = np.roll(self._rows, -self._newest, 0), list(self.keeper.signals.values())
            load = self._busy_s / (self._heard_s or 1)
            return Sight(
                self._shown, self._top, NUM_ROWS * self._waterfall.stride, rows, list(self._recent), signals, load
            )

    def push(self, samples: np.ndarray) -> list[Result]:
        began = time.perf_counter()
        self.keeper.add_samples(self.position, samples, self.tuning)
        self._add_rows(self._waterfall.push(samples))
        results = super().push(samples)
        keep = np.exp(-(seconds := len(samples) / self._reporter.second) / 4)
        self._busy_s, self._heard_s = keep * self._busy_s + time.perf_counter() - began, keep * self._heard_s + seconds
        return results

    def retune(self, tuning: Tuning, position: int | None = None) -> list[Result]:
        results = super().retune(tuning, position)
        if self._rows is None or self.tuning != self._shown:
            with self._lock:
                self._waterfall = Waterfall(int(self._span_s * self._reporter.second / NUM_ROWS))
                self._rows, self._newest = np.full((NUM_ROWS, NUM_BINS), FLOOR_DB, np.float32), 0
                self._shown, self._top, self._recent = self.tuning, self.position, deque[Result](maxlen=_MOST_RESULTS)
                self.keeper.clear()
        return results

    def skip(self, num_samples: int) -> list[Result]:
        results = super().skip(num_samples)
        self._waterfall = Waterfall(self._waterfall.stride)
        self._add_rows(
            np.full((min((self.position - self._top) // self._waterfall.stride, NUM_ROWS), NUM_BINS), FLOOR_DB)
        )
        self._top = self.position
        return results

    def _add_rows(self, rows: np.ndarray) -> None:
        with self._lock:
            assert self._rows is not None
            self._top += len(rows) * self._waterfall.stride
            for row in rows[-NUM_ROWS:]:
                self._newest = (self._newest - 1) % NUM_ROWS
                self._rows[self._newest] = row

    def _of_signal(self, verdict: Verdict) -> list[Result]:
        results = super()._of_signal(verdict)
        self.runners_up[verdict.track] = sorted(verdict.decision.probabilities.items(), key=lambda pair: -pair[1])[:4]
        for result in results:
            with self._lock:
                self._recent.append(result)
                while (
                    self._recent[0].sample_stop < self._top - 2 * NUM_ROWS * self._waterfall.stride
                    and len(self._recent) > 1
                ):
                    self._recent.popleft()
                signal = self.keeper.add_result(result, self.tuning)
            if result.label == UNKNOWN and result.sample_count <= _BRIEF and len(signal.captures) < 3:
                self.keeper.cut(signal, 1)
        if len(self.runners_up) > 2 * len(self.keeper.signals) + 100:
            self.runners_up = {track: self.runners_up[track] for track in list(self.keeper.signals)}
        return results
