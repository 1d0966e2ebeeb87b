"""The queue between a driver's thread and the reader. It numbers and times the samples, lost ones too."""

import threading
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

CAPACITY = 1 << 23  # samples: two of the engine's longest hops
MOST_LAG_S = 5.0
_MOST_DRIFT = 200e-6  # of a radio's clock against the host's; a cheap crystal is off by up to half of this


class Block(NamedTuple):
    position: int  # of the first sample
    samples: np.ndarray
    age_s: float  # since the first sample was taken


class SampleQueue:
    """A sample cannot arrive before it is taken, so the promptest arrivals give the time of the whole stream.

    That tells how many samples a driver or a network still holds, and how many were lost in an overflow.
    """

    def __init__(self, capacity: int = CAPACITY, clock: Callable[[], float] = time.monotonic) -> None:
        self._capacity, self._clock, self._changed = capacity, clock, threading.Condition()
        self._blocks: deque[tuple[int, np.ndarray, float]] = deque()
        self._rate_hz, self._num_queued, self._is_dropping = 1.0, 0, False
        self._wanted_from = self._timed_from = self.position = 0
        self._origin_s: float | None = None  # when sample 0 was taken

    def put(self, samples: np.ndarray, after_loss: bool = False) -> None:
        """Keep samples that the caller will not change. It never waits: without room, they are dropped."""
        with self._changed:
            if after_loss:
                num_lost = max(self._num_awaited() - len(samples), 0)
                self._wanted_from += num_lost * (self._wanted_from > self.position)
                self.position += num_lost
            start = max(self.position, self._wanted_from)
            self.position += len(samples)
            origin_s = self._clock() - self.position / self._rate_hz
            if self._origin_s is not None:
                origin_s = min(origin_s, self._origin_s + _MOST_DRIFT * len(samples) / self._rate_hz)
            if self.position > self._timed_from:
                self._origin_s = origin_s
            # Once dropping, go on until the queue is empty: long runs can be classified, and scraps cannot.
            self._is_dropping = self._num_queued >= (1 if self._is_dropping else self._capacity)
            if start < self.position and not self._is_dropping:
                self._blocks.append((start, samples[start - self.position :], origin_s + start / self._rate_hz))
                self._num_queued += self.position - start
                self._changed.notify()

    def get(self, timeout_s: float) -> Block | None:
        with self._changed:
            if not self._changed.wait_for(lambda: self._blocks, timeout_s):
                return None
            position, samples, taken_s = self._blocks.popleft()
            self._num_queued -= len(samples)
            return Block(position, samples, self._clock() - taken_s)

    def discard(self, num_more: int) -> None:
        """Leave out every sample that has been taken so far, wherever it is now, and `num_more` after those."""
        with self._changed:
            self._blocks.clear()
            self._num_queued = 0
            self._wanted_from = max(self._wanted_from, self.position + self._num_awaited() + num_more)

    def set_sample_rate(self, sample_rate_hz: float, num_unsettled: int) -> None:
        """Discard as `discard` does, and time the stream anew from there."""
        with self._changed:
            self.discard(num_unsettled)
            self._rate_hz, self._origin_s, self._timed_from = sample_rate_hz, None, self._wanted_from

    @property
    def is_behind(self) -> bool:
        """Whether samples come far later than they are due, as they do after a loss that nothing reported."""
        with self._changed:
            return self._num_awaited() > MOST_LAG_S * self._rate_hz

    def _num_awaited(self) -> int:
        if self._origin_s is None:
            return 0
        return max(round((self._clock() - self._origin_s) * self._rate_hz) - self.position, 0)
