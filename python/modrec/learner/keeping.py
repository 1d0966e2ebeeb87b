"""Keeps the samples of recent signals, so that a burst which has ended can be taught."""

from collections import deque
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from modrec.inference.hearing import Spot
from modrec.learner.capture import About, Capture
from modrec.learner.taking import MOST_READ, capture_of, spot_of
from modrec.records.dominant import Dominant
from modrec.records.result import Result
from modrec.records.seconds import samples_in_a_second
from modrec.records.tuning import Tuning

RECENT_S = 12
_MOST_BYTES, _MOST_SIGNALS = 1 << 28, 500
_ENOUGH = 40_000  # duration times bandwidth, past which more of one transmission teaches little
_UNNAMED = About(label="unnamed")


@dataclass
class Signal:
    """One track: its dominant result, where it was heard, and captures of some of that, by their first sample."""

    dominant: Dominant
    tuning: Tuning
    spots: list[Spot] = field(default_factory=list)
    captures: dict[int, Capture] = field(default_factory=dict)

    @property
    def result(self) -> Result:
        return self.dominant.result

    def is_like(self, other: "Signal") -> bool:
        own, theirs = self.spots[-1].band, other.spots[-1].band
        return own.likeness(theirs) > 0.3 and (self.result.family, self.tuning) == (other.result.family, other.tuning)


class Keeper:
    def __init__(self, may_narrow: bool, most_each: int) -> None:
        self._may_narrow, self.most_each = may_narrow, most_each
        self._recent: deque[tuple[int, np.ndarray]] = deque()
        self.signals: dict[int, Signal] = {}

    def add_samples(self, position: int, samples: np.ndarray, tuning: Tuning) -> None:
        """Take samples that the caller will not change."""
        if self._recent and position != self._recent[-1][0] + len(self._recent[-1][1]):
            self._recent.clear()
        self._recent.append((position, samples))
        most = min(RECENT_S * samples_in_a_second(tuning.sample_rate_hz), MOST_READ)
        while len(self._recent) > 1 and position - self._recent[1][0] > most:
            self._recent.popleft()

    def forget_samples(self) -> None:
        self._recent.clear()

    def clear(self) -> None:
        self.signals.clear()
        self.forget_samples()

    def add_result(self, result: Result, tuning: Tuning) -> Signal:
        if signal := self.signals.pop(result.track, None):
            signal.dominant.add(result)
        else:
            signal = Signal(Dominant(result), tuning)
        signal.spots = [*signal.spots[-99:], spot_of(result, tuning.sample_rate_hz)]
        self.signals[result.track] = signal
        if len(self.signals) > _MOST_SIGNALS:
            del self.signals[next(iter(self.signals))]
        return signal

    def cut(self, signal: Signal, count: int) -> None:
        """Capture a signal's last `count` transmissions, or those of them that are still held."""
        recent = list(self._recent)

        def read(start: int, size: int) -> np.ndarray:
            parts = [own[max(start - first, 0) : start + size - first] for first, own in recent if first < start + size]
            return np.concatenate(parts)

        for spot in signal.spots[-count:] if recent else ():
            if spot.start >= recent[0][0] and spot.start not in signal.captures:
                stop = min(
                    recent[-1][0] + len(recent[-1][1]), spot.start + max(int(_ENOUGH / spot.band.width), 1 << 18)
                )
                capture = capture_of([spot], read, (recent[0][0], stop), signal.tuning, _UNNAMED, self._may_narrow)
                signal.captures = dict(sorted((signal.captures | {spot.start: capture}).items())[-self.most_each :])
        signals = list(self.signals.values())
        while sum(capture.samples.nbytes for own in signals for capture in own.captures.values()) > _MOST_BYTES:
            richest = max(signals, key=lambda own: len(own.captures))
            richest.captures = dict(list(richest.captures.items())[1:])

    def captures_like(self, chosen: Signal) -> list[Capture]:
        alike = [signal for signal in list(self.signals.values()) if signal is not chosen and signal.is_like(chosen)]
        return [capture for signal in (chosen, *alike) for capture in signal.captures.values()][: self.most_each]

    def labelled(self, chosen: Signal, **about: Any) -> list[Capture]:
        return [Capture(capture.about.changed(**about), capture.samples) for capture in self.captures_like(chosen)]
