"""Runs an engine on a thread of its own, behind a bounded queue."""

import logging
import threading
from collections import deque
from collections.abc import Callable
from functools import partial

import numpy as np

from modrec.inference.engine import Engine
from modrec.records.errors import ModrecError
from modrec.records.result import Result
from modrec.records.tuning import Tuning

log = logging.getLogger(__name__)

OVERLOADS = ("wait", "drop")
CAPACITY = 1 << 23  # samples: two of the longest hops, so that reading goes on while one is searched


class Worker:
    """Feeds `engine` from a queue, and hands its results to `on_results`, or its first failure to `on_error`.

    Args:
        overload: When the queue is full, `wait` for room, or `drop` samples and count them.

    Attributes:
        num_samples: All that it was given. Once it has stopped, they are `num_processed` and `num_dropped` together.
    """

    def __init__(
        self,
        engine: Engine,
        on_results: Callable[[list[Result]], object],
        on_error: Callable[[Exception], None],
        overload: str = "wait",
        capacity: int = CAPACITY,
    ) -> None:
        if overload not in OVERLOADS:
            raise ModrecError(f"overload is {overload!r}; it must be one of {', '.join(OVERLOADS)}")
        self._engine, self._on_results, self._on_error = engine, on_results, on_error
        self._waits, self._capacity = overload == "wait", capacity
        self._jobs: deque[tuple[Callable[[], list[Result]], int] | None] = deque()
        self._changed = threading.Condition()
        self._queued = self._gap = 0
        self._failed = False
        self._thread: threading.Thread | None = None
        self.num_samples = self.num_processed = self.num_dropped = 0

    def start(self) -> None:
        self._thread = threading.Thread(target=self._run, name="modrec-engine", daemon=True)
        self._thread.start()

    def push(self, samples: np.ndarray, starts: np.ndarray | None = None) -> None:
        """Queue a copy of `samples`, which are frames or images if they have `starts`."""
        with self._changed:
            self.num_samples += samples.size
            if self._waits:
                self._changed.wait_for(lambda: self._queued < self._capacity)
            # Once dropping, go on until the queue is empty: long runs can be classified, and scraps cannot.
            elif self._queued >= self._capacity or (self._gap and self._queued):
                self._gap += samples.size
                self.num_dropped += samples.size
                return
        push = self._engine.push if starts is None else partial(self._engine.push_frames, starts=starts)
        self._put(partial(push, samples.copy()), samples.size)

    def retune(self, tuning: Tuning, position: int | None = None) -> None:
        self._put(partial(self._engine.retune, tuning, position))

    def stop(self) -> None:
        """Finish everything that is queued, and wait for that."""
        if self._thread:
            self._put(self._engine.finish)
            with self._changed:
                self._jobs.append(None)
                self._changed.notify_all()
            self._thread.join()
            self._thread = None

    def _put(self, job: Callable[[], list[Result]], num_samples: int = 0) -> None:
        with self._changed:
            if self._gap:
                log.warning("overloaded: dropped %d samples, %d in all", self._gap, self.num_dropped)
                self._jobs.append((partial(self._engine.skip, self._gap), 0))
                self._gap = 0
            self._jobs.append((job, num_samples))
            self._queued += num_samples
            self._changed.notify_all()

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._jobs)
                item = self._jobs.popleft()
            if item is None:
                return
            job, num_samples = item
            try:
                if not self._failed and (results := job()):
                    self._on_results(results)
            except Exception as error:  # the queue must go on draining, or whoever fills it would hang
                self._failed = True
                self._on_error(error)
            with self._changed:
                self._queued -= num_samples
                self.num_processed += num_samples * (not self._failed)
                self._changed.notify_all()
