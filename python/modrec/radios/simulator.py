"""A simulated radio, and what there is for it to hear."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache

import numpy as np

from modrec.radios.radio import Radio, nearest
from modrec.records.radio import Item
from modrec.records.tuning import Tuning
from modrec.signals.scenes import Emitter, render

_LOOP_S, _CHUNK_S = 4.0, 0.02
_GAINS_DB, _UNITY_GAIN_DB = ((0, 60),), 30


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


class SimulatedRadio(Radio):
    """Like most real ones, it obeys a retune `late_s` later, and does not say when. Its clock is `ppm` fast."""

    is_live = False
    default_tuning = Tuning(1e6, 433.92e6)
    sample_rates_hz = ((1e4, 1e7),)

    def __init__(
        self, tuning: Tuning, stations: Sequence[Emitter] = STATIONS, late_s: float = 0.06, ppm: float = 0
    ) -> None:
        super().__init__("the simulator")
        self._stations, self._late_s, self._ppm, self._gain = stations, late_s, ppm, np.float32(1)
        self._loop, self._now_s = lru_cache(2)(self._render), 0.0
        self._heard: Tuning | None = None  # until it is first read
        self._due_s, self._is_announced = 0.0, False
        self.tune(self.default_tuning.overridden(tuning))

    def read(self) -> Generator[Item, None, None]:
        while True:
            if not self._is_announced:
                rate_hz = self.tuning.sample_rate_hz or 1
                self._now_s += self._settle_samples(rate_hz) / rate_hz if self._heard else 0
                self._is_announced = True
                yield replace(self.tuning, time=datetime.now(UTC))
                continue
            if self._heard is None or self._now_s >= self._due_s:
                self._heard = self.tuning
            loop, rate_hz = self._loop(self._heard), self._heard.sample_rate_hz or 1
            first = round(self._now_s * rate_hz) % len(loop)
            chunk = loop[first : first + round(_CHUNK_S * rate_hz)] * self._gain
            self._now_s += len(chunk) / rate_hz
            yield chunk

    def close(self) -> None:
        self._loop.cache_clear()

    def _set_sample_rate(self, sample_rate_hz: float) -> float:
        return sample_rate_hz

    def _set_frequency(self, freq_hz: float) -> float:
        return freq_hz

    def _set_gain(self, gain_db: float | None) -> float | None:
        gain_db = None if gain_db is None else nearest(gain_db, _GAINS_DB)
        self._gain = np.float32(1 if gain_db is None else 10 ** ((gain_db - _UNITY_GAIN_DB) / 20))
        return gain_db

    def _retuned(self) -> None:
        self._due_s, self._is_announced = self._now_s + self._late_s, False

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
