"""Records a stretch of a stream when it is told to, and makes it a capture."""

import time

import numpy as np
from pydantic import PositiveFloat

from modrec.frontend.band import Band
from modrec.learner.capture import MOST_SAMPLES, About, Capture, LabelKind
from modrec.learner.taking import MOST_READ, band_at, captured
from modrec.records.errors import ModrecError
from modrec.records.settings import Settings
from modrec.records.tuning import Tuning


class Order(Settings):
    """What the next trigger records. Equal edges mean the strongest signal anywhere in the band."""

    label: str = "new mode"
    sample_rate_hz: PositiveFloat = 1e6
    center_freq_hz: float = 0
    low_hz: float = 0
    high_hz: float = 0
    duration_s: PositiveFloat = 1
    kind: LabelKind | None = None

    @property
    def tuning(self) -> Tuning:
        return Tuning(self.sample_rate_hz, self.center_freq_hz or None)

    def band(self) -> Band | None:
        """The edges are absolute where that puts them in the band, and otherwise offsets from the centre."""
        if self.low_hz == self.high_hz:
            return None
        offset = band_at((self.low_hz + self.high_hz) / 2, self.tuning).centre
        if abs(offset) > 0.5:
            raise ModrecError(f"{self.low_hz:g} to {self.high_hz:g} Hz lies outside the band")
        return Band(offset, min(abs(self.high_hz - self.low_hz) / self.sample_rate_hz, 1))


class Recorder:
    """One recording, which begins with the first samples that it is given."""

    def __init__(self, order: Order, may_narrow: bool) -> None:
        self._order, self._band, self._may_narrow = order, order.band(), may_narrow
        self.about = About.of(label=order.label, kind=order.kind, time=time.time())
        most = MOST_READ if self._band and may_narrow else MOST_SAMPLES
        self._left = max(min(int(order.duration_s * order.sample_rate_hz), most), 1)
        self._parts: list[np.ndarray] = []

    def push(self, samples: np.ndarray) -> bool:
        """Copy what is still wanted, and tell whether that was all."""
        self._parts.append(samples[: self._left].copy())
        self._left -= len(self._parts[-1])
        return not self._left

    def capture(self) -> Capture:
        return captured(np.concatenate(self._parts), self._order.tuning, self._band, self.about, self._may_narrow)
