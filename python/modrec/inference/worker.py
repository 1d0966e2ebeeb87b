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
GRACE_S = 1.0  # enough for the last hop of a quiet band, and short enough for whoever pressed Ctrl-C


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
        self._failed, self._is_idle = False, True
        self._thread: threading.Thread | None = None
        self.num_samples = self.num_processed = self.num_dropped = 0

    def start(self) -> None:
        self._is_idle = False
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

    def skip(self, num_samples: int) -> None:
        """Account for samples that were lost before they got here."""
        self._put(partial(self._engine.skip, num_samples))

    def stop(self, completely: bool = False) -> None:
        """Finish what is queued, and wait for that.

        With `drop`, what is left after `GRACE_S` is dropped, unless it must be done `completely`.
        """
        if not self._thread:
            return
        self._put(self._engine.finish)
        with self._changed:
            self._jobs.append(None)
            self._changed.notify_all()
        if not completely:
            self.hurry()
        self._thread.join()
        self._thread = None
        if self._engine.cancelled.is_set():
            self._engine.cancelled.clear()
            unsearched, self._engine.num_unsearched = self._engine.num_unsearched, 0
            self.num_processed -= unsearched
            self.num_dropped += unsearched
            log.warning("stopped while overloaded: dropped %d samples in all", self.num_dropped)

    def hurry(self) -> None:
        """With `drop`, give a `stop` that is under way `GRACE_S` to end, and then cancel what is left."""
        if not self._waits:
            with self._changed:
                if not self._changed.wait_for(lambda: self._is_idle, GRACE_S):
                    self._engine.cancelled.set()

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
                if (item := self._jobs.popleft()) is None:
                    self._is_idle = True
                    self._changed.notify_all()
                    return
            job, num_samples = item
            if is_dropped := bool(num_samples) and self._engine.cancelled.is_set():
                job = partial(self._engine.skip, num_samples)
            try:
                if not self._failed and (results := job()):
                    self._on_results(results)
            except Exception as error:  # the queue must go on draining, or whoever fills it would hang
                self._failed = True
                self._on_error(error)
            with self._changed:
                self._queued -= num_samples
                self.num_dropped += num_samples * is_dropped
                self.num_processed += num_samples * (not self._failed and not is_dropped)
                self._changed.notify_all()
