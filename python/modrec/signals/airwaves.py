"""A simulated radio, and what there is for it to hear."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from modrec.records.errors import ModrecError
from modrec.records.tuning import Tuning
from modrec.signals.scenes import Emitter, render

_LOOP_S, _CHUNK_S = 4.0, 0.02


def _station(label: str, freq_mhz: float, width_khz: float, snr_db: float, *on_s: tuple[float, float]) -> Emitter:
    return Emitter(
        label, 1e6 * freq_mhz, 1e3 * width_khz, snr_db, [(int(1e3 * on), int(1e3 * span)) for on, span in on_s] or None
    )


# Frequencies are absolute, and bursts are in milliseconds of a loop of four seconds.
STATIONS = (
    *(_station("WBFM", freq, 130, snr) for freq, snr in ((89.1, 30), (94.7, 24), (101.3, 27))),
    _station("AM", 118.7, 7, 28),
    _station("AM", 127.25, 7, 25, (0.5, 2.5)),
    _station("OOK", 433.53, 10, 22, (0.2, 0.25), (1.6, 0.25), (3.0, 0.25)),
    _station("QPSK", 433.62, 45, 18),
    _station("4FSK", 433.73, 9, 20, (0.4, 2.2)),
    _station("LoRa", 433.84, 100, 14, (1.0, 0.3), (2.8, 0.3)),
    _station("GFSK", 433.97, 22, 18, (0.1, 0.12), (1.1, 0.12), (2.1, 0.12), (3.1, 0.12)),
    _station("Costas", 434.06, 50, 18, (0.2, 0.7), (2.2, 0.7)),
    _station("16QAM", 434.16, 36, 25),
    _station("OFDM", 434.3, 110, 18, (0.6, 1.2)),
)


def _checked(tuning: Tuning) -> Tuning:
    if not 1e4 <= (tuning.sample_rate_hz or 0) <= 1e7:
        raise ModrecError(f"the rate is {tuning.sample_rate_hz:g}; the simulated radio takes 10k to 10M")
    return tuning


class SimulatedRadio:
    """Like most real ones, it obeys a retune `late_s` later, and does not say when. Its clock is `ppm` fast."""

    def __init__(
        self, tuning: Tuning, stations: Sequence[Emitter] = STATIONS, late_s: float = 0.06, ppm: float = 0
    ) -> None:
        self.tuning = _checked(Tuning(1e6, 433.92e6).overridden(tuning))
        self._stations, self._late_s, self._ppm, self._gain = stations, late_s, ppm, np.float32(1)
        self._loop = lru_cache(2)(self._render)
        self._heard, self._due_s, self._now_s = self.tuning, 0.0, 0.0

    def tune(self, tuning: Tuning) -> None:
        self.tuning, self._due_s = _checked(self.tuning.overridden(tuning)), self._now_s + self._late_s

    def set_gain(self, gain_db: float | None) -> None:
        self._gain = np.float32(10 ** (((30 if gain_db is None else gain_db) - 30) / 20))

    def chunks(self) -> Iterator[np.ndarray]:
        while True:
            if self._now_s >= self._due_s:
                self._heard = self.tuning
            loop, rate_hz = self._loop(self._heard), self._heard.sample_rate_hz or 1
            first = round(self._now_s * rate_hz) % len(loop)
            chunk = loop[first : first + round(_CHUNK_S * rate_hz)] * self._gain
            self._now_s += len(chunk) / rate_hz
            yield chunk

    def _render(self, tuning: Tuning) -> np.ndarray:
        rate_hz, centre_hz = tuning.sample_rate_hz or 1, (tuning.center_freq_hz or 0) * (1 + self._ppm / 1e6)
        emitters = [
            replace(
                own,
                freq_offset_hz=own.freq_offset_hz - centre_hz,
                bursts=own.bursts and [(int(on * rate_hz / 1e3), int(span * rate_hz / 1e3)) for on, span in own.bursts],
            )
            for own in self._stations
            if abs(own.freq_offset_hz - centre_hz) + own.width_hz / 2 < rate_hz / 2
        ]
        return render(emitters, int(_LOOP_S * rate_hz), rate_hz, seed=1).samples
