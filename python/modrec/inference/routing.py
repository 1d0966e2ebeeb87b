"""Cuts chosen signals out of the stream, centred and filtered, and without gaps while one lasts."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import scipy

from modrec.frontend.band import Band, wrap
from modrec.frontend.history import History
from modrec.inference.observations import Observation
from modrec.inference.tracks import Verdict
from modrec.signals.delays import REACH, DelayLine
from modrec.signals.shaping import phasor

_PASSED, _OVERSAMPLING = 2.0, 4.0  # of the signal's bandwidth: what is kept, and the rate where none is asked for
_MARGIN = 12  # before and after a burst, in units of one over its bandwidth
_MOST_TAPS = 1024


@dataclass(frozen=True)
class Route:
    """`names` are labels or families, and `all` is everything. `rate` is in samples for each input sample."""

    names: Collection[str]
    rate: float | None = None

    def takes(self, verdict: Verdict) -> bool:
        return any(
            name in self.names for name in ("all", verdict.system, verdict.decision.label, verdict.decision.family)
        )


@dataclass(frozen=True)
class Piece:
    """`samples` at `rate` for each input sample. The first lies at the input's `start`, and `centre` is now 0 Hz."""

    samples: np.ndarray
    start: float
    centre: float
    rate: float


class _Tap:
    """Follows one transmission. It keeps its band and its filter's state, so that its pieces join."""

    def __init__(self, history: History, band: Band, start: int, rate: float | None) -> None:
        self.band, self._rate = band, rate or min(_OVERSAMPLING * band.width, 1)
        self._passband = Band(band.centre, min(_PASSED * band.width, 0.9 * self._rate, 1))
        self._wide = Band(band.centre, min(2 * self._passband.width + 16 / history.fft_size, 1))
        self._cut_rate = history.isolate(self._wide, start, start + 1).rate
        self._step = round(1 / self._cut_rate)
        self._origin = self.stop = -(-start // self._step) * self._step
        self._filter = scipy.signal.butter(8, min(self._passband.width / self._cut_rate, 0.99), output="sos")
        self._state, self._line, self._count = np.zeros((len(self._filter), 2), complex), DelayLine(), 0

    def read(self, history: History, stop: int) -> Piece:
        count, ratio = max((stop - self.stop) // self._step, 0), self._cut_rate / self._rate
        if count:
            cut = history.isolate(self._wide, self.stop, self.stop + count * self._step)
            samples = cut.samples[:count]
            turn = wrap(cut.centre - self.band.centre) * self._step
            centred = samples * phasor(turn * (self._line.stop + np.arange(len(samples))))
            filtered, self._state = scipy.signal.sosfilt(self._filter, centred, zi=self._state)
            self._line.push(filtered, int(self._count * ratio))
            self.stop += len(samples) * self._step
        numbers = np.arange(self._count, max(math.ceil((self._line.stop - REACH - 1) / ratio), self._count))
        parts = [
            self._line.read(0, len(own), own * ratio - np.arange(len(own)))
            for own in np.array_split(numbers, 1 + len(numbers) // 65536)
        ]
        start, self._count = self._origin + self._count / self._rate, self._count + len(numbers)
        return Piece(np.concatenate(parts), start, self.band.centre, self._rate)


def _band_and_margin(seen: Observation, history: History) -> tuple[Band, int]:
    band = seen.sidebands.hull(seen.occupied)
    return Band(band.centre, max(band.width, 1 / history.fft_size)), int(_MARGIN / max(band.width, 1e-4))


class Router:
    def __init__(self, route: Route) -> None:
        self._route, self._taps = route, dict[int, _Tap]()
        self._rescued: dict[tuple[int, int], Piece | None] = {}  # by track, and by where the verdict ends

    def piece(self, verdict: Verdict, history: History, now: int) -> Piece | None:
        """Return the samples of a verdict that the route takes."""
        if not self._route.takes(verdict):
            self._taps.pop(verdict.track, None)
            return None
        return self._cut(verdict, history, now)

    def rescue(self, held: list[Verdict], history: History, now: int, next_start: int) -> None:
        """Cut out the held verdicts that begin before `next_start`, where the history will begin when next asked.

        Their labels may still change, so this is done whatever the route takes.
        """
        self._rescued = {
            (verdict.track, verdict.observation.stop): self._cut(verdict, history, now)
            for verdict in held
            if max(verdict.observation.start - _band_and_margin(verdict.observation, history)[1], 0) < next_start
        }

    def _cut(self, verdict: Verdict, history: History, now: int) -> Piece | None:
        seen = verdict.observation
        if (verdict.track, seen.stop) in self._rescued:
            return self._rescued[verdict.track, seen.stop]
        tap, (band, margin) = self._taps.pop(verdict.track, None), _band_and_margin(seen, history)
        if seen.stop <= history.start:
            return None
        holds = tap and tap.band.scaled(_PASSED).overlap(band) > 0.9 * band.width
        if not (tap and holds and tap.stop >= max(seen.start - 4 * margin, history.start)):
            tap = _Tap(history, band, max(seen.start - margin, history.start), self._route.rate)
        piece = tap.read(history, min(seen.stop + margin, now))
        self._taps[verdict.track] = tap
        if len(self._taps) > _MOST_TAPS:
            del self._taps[next(iter(self._taps))]
        return piece
