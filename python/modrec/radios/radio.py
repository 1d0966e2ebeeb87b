"""The interface of every radio."""

import math
from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from typing import Self

from modrec.records.errors import ModrecError
from modrec.records.radio import Item
from modrec.records.tuning import Tuning
from modrec.records.units import with_prefix

Range = tuple[float, float]

_SETTLE_S = 0.25  # for the command to arrive, the tuner's PLL to lock and its AGC to settle
_STALE_BUFFERS = 2  # one that is being filled during a retune, and one on its way to the host


def nearest(value: float, ranges: Sequence[Range]) -> float:
    """Return the closest value that lies in one of the ranges. With no ranges, any value is allowed."""
    allowed = (min(max(value, low), high) for low, high in ranges)
    return min(allowed, key=lambda candidate: abs(candidate - value), default=value)


class Radio(ABC):
    """A receiver. One thread tunes it and reads it, and it must be closed.

    Attributes:
        tuning, gain_db: What the radio really uses. The gain is None under AGC.
        settle_s: What to discard after a retune, in place of what the driver needs.
        num_dropped: The samples in all the gaps so far.
        is_live: False where samples come as fast as they are read.
    """

    is_live = True
    default_tuning = Tuning(2.4e6, 433.92e6)
    sample_rates_hz: Sequence[Range] = ()
    frequencies_hz: Sequence[Range] = ()
    buffer_samples = 0  # how many the driver hands over at a time

    def __init__(self, name: str) -> None:
        self.name, self.tuning, self.num_dropped = name, Tuning(), 0
        self.gain_db: float | None = None
        self.settle_s: float | None = None
        self._asked_rate_hz = 0.0
        self._asked_gain_db: float | None = None

    def tune(self, tuning: Tuning) -> None:
        """Take the nearest rate that the radio has, and the frequency. `read` goes on from when they hold."""
        if tuning.center_freq_hz is not None:
            self.check_frequency(tuning.center_freq_hz)
        try:
            if tuning.sample_rate_hz and tuning.sample_rate_hz != self._asked_rate_hz:
                rate_hz = self._set_sample_rate(nearest(tuning.sample_rate_hz, self.sample_rates_hz))
                self.tuning, self._asked_rate_hz = self.tuning.overridden(Tuning(rate_hz)), tuning.sample_rate_hz
            if tuning.center_freq_hz is not None:
                self.tuning = self.tuning.overridden(Tuning(None, self._set_frequency(tuning.center_freq_hz)))
        finally:  # the rate may have changed although the frequency was refused
            self._retuned()

    def set_gain(self, gain_db: float | None) -> None:
        """Take the nearest gain that the radio has. None is its AGC or, where it has none, a middle gain."""
        if gain_db is not None and not math.isfinite(gain_db):
            raise ModrecError(f"the gain is {gain_db}; it must be a number of decibels")
        self.gain_db, self._asked_gain_db = self._set_gain(gain_db), gain_db

    def check_frequency(self, freq_hz: float) -> None:
        if nearest(freq_hz, self.frequencies_hz) != freq_hz:
            ranges = ", ".join(" to ".join(with_prefix(edge, digits=4) for edge in own) for own in self.frequencies_hz)
            raise ModrecError(f"{self.name} cannot tune to {with_prefix(freq_hz, digits=7)}; it covers {ranges}")

    @property
    def settings(self) -> str:
        """The rate and the gain in words, with what was asked for where that differs."""
        rate, asked_rate = (
            with_prefix(own or 0, "S/s", 6) for own in (self.tuning.sample_rate_hz, self._asked_rate_hz)
        )
        rate += f" (the nearest to {asked_rate})" * (rate != asked_rate)
        if self.gain_db is None:
            return f"{self.name} at {rate}, with automatic gain"
        if self._asked_gain_db is None:
            why = " (it has no AGC)"
        else:
            why = f" (the nearest to {self._asked_gain_db:g} dB)" * (abs(self.gain_db - self._asked_gain_db) > 0.05)
        return f"{self.name} at {rate}, with a gain of {self.gain_db:g} dB{why}"

    def _settle_samples(self, sample_rate_hz: float) -> int:
        if self.settle_s is not None:
            return int(self.settle_s * sample_rate_hz)
        return max(int(_SETTLE_S * sample_rate_hz), _STALE_BUFFERS * self.buffer_samples)

    @abstractmethod
    def read(self) -> Generator[Item, None, None]:
        """Yield samples without end, or raise if the radio fails.

        A `Tuning` with the time comes first, after each retune, and when the sample clock has drifted from the
        host's. A `Gap` stands for samples that were dropped.
        """

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _set_sample_rate(self, sample_rate_hz: float) -> float: ...

    @abstractmethod
    def _set_frequency(self, freq_hz: float) -> float: ...

    @abstractmethod
    def _set_gain(self, gain_db: float | None) -> float | None: ...

    @abstractmethod
    def _retuned(self) -> None:
        """Have `read` leave out every sample that may be from before this moment."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
