"""Listens to a stream, and keeps the samples of recent signals, so that a burst which has ended can be taught."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from modrec.frontend.wideband import NOMINAL_RATE_HZ
from modrec.inference.engine import Engine
from modrec.inference.hearing import Spot
from modrec.inference.model import Model
from modrec.learner.capture import About, Capture
from modrec.learner.taking import MOST_READ, band_at, capture_of, spot_of
from modrec.records.errors import ModrecError
from modrec.records.labels import UNKNOWN
from modrec.records.result import Result
from modrec.records.tuning import Tuning
from modrec.records.units import parse_hertz

_RECENT_S = 8  # longer than a result can be late
_MOST_BYTES = 1 << 29
_ENOUGH = 20_000  # duration times bandwidth, past which more of one transmission teaches little
_UNNAMED = About(label="unnamed")


@dataclass
class Signal:
    """One track, with captures of its latest transmissions."""

    result: Result
    spots: list[Spot] = field(default_factory=list)
    captures: deque[Capture] = field(default_factory=deque)

    def is_like(self, other: "Signal") -> bool:
        own, theirs = self.spots[-1].band, other.spots[-1].band
        return own.likeness(theirs) > 0.3 and self.result.family == other.result.family


class Listener:
    def __init__(self, items: Iterator[Tuning | np.ndarray], wideband: Model, may_narrow: bool, most_each: int) -> None:
        self._items, self._engine = items, Engine(model=wideband)
        self._may_narrow, self._most_each = may_narrow, most_each
        self._recent: deque[tuple[int, np.ndarray]] = deque()
        self.signals: dict[int, Signal] = {}
        self.has_ended = False

    @property
    def tuning(self) -> Tuning:
        return self._engine.tuning

    def listen(self, seconds: float) -> None:
        """Take in so many seconds of samples, or all that are left."""
        engine, heard_s = self._engine, 0.0
        while heard_s < seconds and not self.has_ended:
            if isinstance(item := next(self._items, None), np.ndarray):
                rate_hz = self.tuning.sample_rate_hz or NOMINAL_RATE_HZ
                self._recent.append((engine.position, item))
                self._keep(engine.push(item), self.tuning)
                heard_s += len(item) / rate_hz
                while engine.position - self._recent[0][0] - len(self._recent[0][1]) > min(
                    _RECENT_S * rate_hz, 2 * MOST_READ
                ):
                    self._recent.popleft()
            else:
                tuning, self.has_ended = self.tuning, item is None
                self._keep(engine.finish() if item is None else engine.retune(item), tuning)

    def captures_like(self, chosen: Signal) -> list[Capture]:
        alike = [signal for signal in self.signals.values() if signal is not chosen and signal.is_like(chosen)]
        return [capture for signal in (chosen, *alike) for capture in signal.captures][: self._most_each]

    def ranked(self) -> list[Signal]:
        """Return the signals that can be taught, the strongest first."""
        signals = [signal for signal in self.signals.values() if signal.captures]
        return sorted(signals, key=lambda signal: -sum(spot.energy for spot in signal.spots))

    def chosen(self, words: str) -> Signal:
        """Read a place in the ranking from 1, `strongest`, `unknown`, or `@` and a frequency."""
        signals = self.ranked()
        if words.startswith("@"):
            centre = band_at(parse_hertz(words[1:]), self.tuning).centre
            signals = [signal for signal in signals if signal.spots[-1].is_near(centre)]
        elif words == UNKNOWN:
            signals = [signal for signal in signals if signal.result.label == UNKNOWN]
        elif words != "strongest":
            signals = signals[int(words) - 1 :] if words.isdecimal() and int(words) else []
        if not signals:
            raise ModrecError(f"none of the signals that were heard is {words!r}")
        return signals[0]

    def wait_for_more(self, chosen: Signal, seconds: float) -> None:
        for _ in range(math.ceil(seconds / 0.25)):
            if len(self.captures_like(chosen)) < self._most_each:
                self.listen(0.25)

    def labelled(self, chosen: Signal, **about: Any) -> list[Capture]:
        return [Capture(capture.about.changed(**about), capture.samples) for capture in self.captures_like(chosen)]

    def _read(self, start: int, count: int) -> np.ndarray:
        return np.concatenate(
            [own[max(start - first, 0) : max(start + count - first, 0)] for first, own in self._recent]
        )

    def _keep(self, results: list[Result], tuning: Tuning) -> None:
        for result in results:
            spot, signal = spot_of(result, tuning.sample_rate_hz), self.signals.setdefault(result.track, Signal(result))
            signal.result, signal.spots = result, [*signal.spots[-99:], spot]
            bounds = (
                self._recent[0][0],
                min(
                    self._engine.position, max(spot.start + int(2 * _ENOUGH / spot.band.width), spot.start + (1 << 18))
                ),
            )
            if spot.start >= bounds[0]:
                signal.captures.append(capture_of([spot], self._read, bounds, tuning, _UNNAMED, self._may_narrow))
                if len(signal.captures) > self._most_each:
                    signal.captures.popleft()
        while (
            results
            and sum(capture.samples.nbytes for own in self.signals.values() for capture in own.captures) > _MOST_BYTES
        ):
            max(self.signals.values(), key=lambda own: (len(own.captures), -own.spots[-1].stop)).captures.popleft()
