"""Listens to a stream for a while at a time, for a person to pick a signal from."""

import math
from collections.abc import Iterator

import numpy as np

from modrec.inference.engine import Engine
from modrec.inference.model import Model
from modrec.learner.keeping import Keeper, Signal
from modrec.learner.taking import band_at
from modrec.records.errors import ModrecError
from modrec.records.labels import UNKNOWN
from modrec.records.radio import Gap, Item
from modrec.records.result import Result
from modrec.records.seconds import samples_in_a_second
from modrec.records.tuning import Tuning
from modrec.records.units import parse_hertz


class Listener(Keeper):
    def __init__(self, items: Iterator[Item], wideband: Model, may_narrow: bool, most_each: int) -> None:
        super().__init__(may_narrow, most_each)
        self._items, self._engine, self.has_ended = items, Engine(model=wideband), False

    def listen(self, seconds: float) -> None:
        """Take in so many seconds of samples, or all that are left."""
        engine, heard_s = self._engine, 0.0
        while heard_s < seconds and not self.has_ended:
            item, tuning = next(self._items, None), engine.tuning
            if isinstance(item, np.ndarray):
                self.add_samples(engine.position, item, tuning)
                heard_s += len(item) / samples_in_a_second(tuning.sample_rate_hz)
            self.has_ended = item is None
            for result in self._results(item):
                self.cut(self.add_result(result, tuning), 1)
            if engine.tuning != tuning:
                self.forget_samples()

    def _results(self, item: Item | None) -> list[Result]:
        if item is None:
            return self._engine.finish()
        if isinstance(item, Gap):  # a radio drops samples while a person types, and no capture may span that
            return self._engine.skip(item.num_samples)
        return self._engine.retune(item) if isinstance(item, Tuning) else self._engine.push(item)

    def ranked(self) -> list[Signal]:
        """Return the signals that can be taught, the strongest first."""
        signals = [signal for signal in self.signals.values() if signal.captures]
        return sorted(signals, key=lambda signal: -sum(spot.energy for spot in signal.spots))

    def chosen(self, words: str) -> Signal:
        """Read a place in the ranking from 1, `strongest`, `unknown`, or `@` and a frequency."""
        signals = self.ranked()
        if words.startswith("@"):
            freq_hz = parse_hertz(words[1:])
            signals = [signal for signal in signals if signal.spots[-1].is_near(band_at(freq_hz, signal.tuning).centre)]
        elif words == UNKNOWN:
            signals = [signal for signal in signals if signal.result.label == UNKNOWN]
        elif words != "strongest":
            signals = signals[int(words) - 1 :] if words.isdecimal() and int(words) else []
        if not signals:
            raise ModrecError(f"none of the signals that were heard is {words!r}")
        return signals[0]

    def wait_for_more(self, chosen: Signal, seconds: float) -> None:
        for _ in range(math.ceil(seconds / 0.25)):
            if len(self.captures_like(chosen)) < self.most_each:
                self.listen(0.25)
