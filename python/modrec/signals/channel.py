"""A channel for streams: paths that fade, offsets of carrier and clock, noise, and the receiver's filter."""

import math
from collections import deque
from typing import Annotated, Any, Literal, Self

import numpy as np
import scipy  # which loads its slow-starting signal package only on first use
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from modrec.records import marks
from modrec.records.errors import ModrecError
from modrec.records.marks import Chunk, Mark
from modrec.records.settings import Settings, Several
from modrec.signals.delays import LONGEST_DELAY, REACH, DelayLine
from modrec.signals.draws import Draws
from modrec.signals.fading import draws_needed, path_gain
from modrec.signals.shaping import phasor

_BLOCK = 1 << 16  # samples worked on at once, to stay in the cache
_CELL_CYCLES = 0.01  # gains are interpolated over this much of a Doppler cycle, which errs by under -66 dB
_POWER_MEMORY = 1 << 20  # samples
_FADES, _NOISE = 2, 3  # keys that keep the draws apart
_FIXED = ("sample_rate_hz", "passband_hz", "redraw", "seed")  # settings that cannot change in a stream


class ChannelSettings(Settings):
    """docs/simulation.md explains each key."""

    sample_rate_hz: PositiveFloat = 1e6
    fading: Literal["none", "rayleigh", "rice"] = "rice"
    k_factor: NonNegativeFloat = 4.0
    num_sinusoids: int = Field(default=32, ge=4, le=256)
    doppler_hz: Several[NonNegativeFloat] = (10.0,)
    los_doppler_hz: float = 0.0
    path_delays_s: Several[NonNegativeFloat] = (0.0,)
    path_gains_db: Several[Annotated[float, Field(ge=-200, le=200)]] = (0.0,)
    freq_offset_hz: float = 0.0
    freq_spread_hz: NonNegativeFloat = 0.0
    phase_deg: float = 0.0
    phase_spread_deg: NonNegativeFloat = 0.0
    clock_offset_ppm: float = Field(default=0.0, ge=-50_000, le=50_000)
    snr_db: Several[Annotated[float, Field(ge=-200, allow_inf_nan=True)]] = (20.0,)
    snr_over: Literal["full_band", "band"] = "full_band"
    bandwidth_hz: NonNegativeFloat = 0.0
    input_power: NonNegativeFloat = 0.0
    passband_hz: NonNegativeFloat = 0.0
    dwell: PositiveInt = 1 << 17
    redraw: NonNegativeInt = 0
    seed: NonNegativeInt = 0

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        rate = self.sample_rate_hz
        if len(self.path_delays_s) != len(self.path_gains_db):
            raise ValueError(f"there are {len(self.path_delays_s)} path delays but {len(self.path_gains_db)} gains")
        if (delay := max(self.path_delays_s) * rate + self.slip) > LONGEST_DELAY:
            raise ValueError(f"the paths and the clock delay it by {delay:.0f} samples; the most is {LONGEST_DELAY}")
        for key, value, limit in (
            ("doppler_hz", max(self.doppler_hz), rate / 2),
            ("los_doppler_hz", self.los_doppler_hz, rate / 2),
            ("freq_offset_hz", self.freq_offset_hz, rate / 2),
            ("bandwidth_hz", self.bandwidth_hz, rate),
            ("passband_hz", self.passband_hz, 0.99 * rate),
        ):
            if abs(value) > limit:
                raise ValueError(f"{key} is {value:g}; at a sample rate of {rate:g} the most is {limit:g}")
        return self

    def changed_in_a_stream(self, **values: Any) -> Self:
        new = self.changed(**values)
        if fixed := [key for key in _FIXED if getattr(new, key) != getattr(self, key)]:
            raise ModrecError(f"{fixed[0]} cannot change while the channel runs")
        return new

    @property
    def num_steps(self) -> int:
        return len(self.snr_db) * len(self.doppler_hz)

    @property
    def slip(self) -> float:
        """How many samples the clock gains or loses between redraws."""
        return self.redraw * abs(self.clock_offset_ppm) / 1e6

    def step(self, position: int) -> tuple[float, float]:
        """Return the SNR and the Doppler at an output sample."""
        doppler, snr = divmod(position // self.dwell % self.num_steps, len(self.snr_db))
        return self.snr_db[snr], self.doppler_hz[doppler]


def _box_muller(rng: np.random.Generator, count: int) -> np.ndarray:
    """Return circular noise of unit power. Logarithms and sines vectorise, and numpy's own normal draws do not."""
    bits = rng.bit_generator.random_raw(count).view(np.uint32)
    radius = np.sqrt(-np.log((bits[:count].astype(np.float32) + 1) * np.float32(2.0**-32)))
    angle = bits[count:].view(np.int32).astype(np.float32) * np.float32(np.pi * 2.0**-31)
    noise = np.empty(count, np.complex64)
    np.multiply(radius, np.cos(angle), out=noise.real)
    np.multiply(radius, np.sin(angle), out=noise.imag)
    return noise


class Channel:
    """Its output does not depend on chunking. A fractional delay or a clock offset holds back the last few samples."""

    def __init__(self, settings: ChannelSettings) -> None:
        self.settings, self._line = settings, DelayLine()
        self._noise = Draws((settings.seed, _NOISE), _BLOCK, _box_muller)
        self._waiting: deque[Mark] = deque()
        self._occupancy: float | None = None
        self._power = np.zeros(1)
        self._position = self._anchor = 0
        # The turns of the maximum Doppler, of the line of sight and of the carrier, and the clock's lead in samples:
        # their values at the anchor, and their change with each sample.
        self._origin, self._rates = np.zeros(4), np.zeros(4)
        if settings.passband_hz:
            self._filter = scipy.signal.butter(6, settings.passband_hz / settings.sample_rate_hz, output="sos")
            self._filter_state = np.zeros((len(self._filter), 2), complex)
        self.change(settings)

    def change(self, settings: ChannelSettings) -> None:
        """Apply `changed_in_a_stream` settings from the next sample on. Fades and carrier keep their phases."""
        self.settings, self._is_changed = settings, True
        columns = 2 + len(settings.path_delays_s) * draws_needed(settings.num_sinusoids)
        self._draws = Draws((settings.seed, _FADES), 256, lambda rng, rows: rng.random((columns, rows)).T)

    def push(self, chunk: Chunk) -> Chunk:
        settings, start = self.settings, self._position
        self._line.push(chunk.items, start + math.floor(self._lead(start)))
        self._waiting.extend(chunk.marks)
        pieces, found = [np.empty(0, np.complex64)], list[Mark]()
        while True:
            position = self._position
            steps = self._is_changed or (settings.num_steps > 1 and position % settings.dwell == 0)
            if steps:
                self._set_rates()
            stop = min(self._output_at(self._line.stop - self._lookahead()), position + _BLOCK)
            if stop <= position:
                return Chunk(start, pieces[1] if len(pieces) == 2 else np.concatenate(pieces), found)
            while self._waiting and self._output_at(self._waiting[0].offset) <= position:
                found.append(self._waiting.popleft()._replace(offset=position))
                if found[-1].key == marks.OCCUPANCY:
                    self._occupancy = found[-1].value
            if steps:
                found += self._step_marks()
            if self._waiting:
                stop = min(stop, self._output_at(self._waiting[0].offset))
            if settings.num_steps > 1:
                stop = min(stop, position - position % settings.dwell + settings.dwell)
            pieces.append(self._received(position, stop))
            self._position, self._is_changed = stop, False

    def _set_rates(self) -> None:
        settings = self.settings
        if not settings.redraw:
            self._origin = self._origin + self._rates * (self._position - self._anchor)
            self._anchor = self._position
        hertz = settings.step(self._position)[1], settings.los_doppler_hz, settings.freq_offset_hz
        self._rates = np.array([*np.divide(hertz, settings.sample_rate_hz), settings.clock_offset_ppm / 1e6])

    def _step_marks(self) -> list[Mark]:
        settings = self.settings
        snr_db, doppler_hz = settings.step(self._position)
        values: dict[str, object] = {
            marks.SNR if settings.snr_over == "band" else marks.FULL_BAND_SNR: snr_db,
            marks.DOPPLER: 0.0 if settings.fading == "none" else doppler_hz,
        }
        if self._is_changed:
            values[marks.CHANNEL] = settings.model_dump(mode="json")
        return [Mark(self._position, key, value) for key, value in values.items()]

    def _elapsed(self, position: int | np.ndarray) -> int | np.ndarray:
        """Count samples since the anchor. A redraw starts the count again, so the clock cannot run away."""
        return position % self.settings.redraw if self.settings.redraw else position - self._anchor

    def _lead(self, position: int | np.ndarray) -> np.ndarray:
        return self._origin[3] + self._rates[3] * self._elapsed(position)

    def _output_at(self, input_position: int) -> int:
        if self.settings.redraw:
            return input_position
        return self._anchor + math.ceil((input_position - self._anchor - self._origin[3]) / (1 + self._rates[3]))

    def _lookahead(self) -> int:
        settings = self.settings
        interpolates = any(settings.path_delays_s) or self._rates[3] or self._origin[3]
        return REACH + 1 + math.ceil(settings.slip) if interpolates else 0

    def _received(self, start: int, stop: int) -> np.ndarray:
        settings, count = self.settings, stop - start
        lead = self._lead(np.arange(start, stop)) if self._rates[3] else self._origin[3]
        paths = [
            self._line.read(start, count, lead - delay * settings.sample_rate_hz) for delay in settings.path_delays_s
        ]
        samples = self._faded(paths, start, stop)
        amplitude, used = np.broadcast_to(self._noise_amplitude(paths[0], start), count), 0
        for noise in self._noise.parts(start, stop):
            samples[used : used + len(noise)] += noise * amplitude[used : used + len(noise)]
            used += len(noise)
        if settings.passband_hz:
            filtered, self._filter_state = scipy.signal.sosfilt(self._filter, samples, zi=self._filter_state)
            return filtered.astype(np.complex64)
        return samples

    def _cell_size(self) -> int:
        most = int(max(_CELL_CYCLES / max(*np.abs(self._rates[:2]), _CELL_CYCLES / 1024), 1))
        return next(size for size in range(most, 0, -1) if self.settings.redraw % size == 0)

    def _faded(self, paths: list[np.ndarray], start: int, stop: int) -> np.ndarray:
        """Sum the paths under their gains and turn the carrier. Both are worked out at the edges of short cells."""
        settings, size = self.settings, self._cell_size()
        skipped = (start - self._anchor) % size
        edges, wanted = np.arange(start - skipped, stop, size), slice(skipped, skipped + stop - start)
        numbers = edges // settings.redraw if settings.redraw else np.zeros(1, int)
        draws = np.concatenate(self._draws.parts(numbers[0], numbers[-1] + 1))[numbers - numbers[0]]
        elapsed, ramp = np.asarray(self._elapsed(edges)), np.arange(size, dtype=np.float32)
        turns = self._origin[:2, None, None] + self._rates[:2, None, None] * (elapsed + np.array([[0], [size]]))

        powers, faded = 10 ** (np.array(settings.path_gains_db) / 10), []
        for number, (path, own) in enumerate(zip(paths, np.split(draws[:, 2:], len(paths), 1), strict=True)):
            amplitude = float(powers[number] / powers.sum()) ** 0.5
            if settings.fading == "none":
                faded.append(amplitude * path)
                continue
            k_factor = settings.k_factor if settings.fading == "rice" and number == 0 else 0.0
            first, last = amplitude * path_gain(own, k_factor, *turns)[..., None]
            gains = (last - first) / size * ramp.astype(np.complex64)
            gains += first
            faded.append(gains.ravel()[wanted] * path)
        samples = sum(faded[1:], faded[0])

        spread = 2 * draws[:, :2] - 1
        freq_spread = spread[:, 0] * settings.freq_spread_hz / settings.sample_rate_hz
        phase = (settings.phase_deg + spread[:, 1] * settings.phase_spread_deg) / 360
        cycles = self._origin[2] + self._rates[2] * elapsed + phase
        cycles += freq_spread * (elapsed if settings.redraw else edges)
        if cycles.any() or self._rates[2] or settings.freq_spread_hz:
            slopes = (self._rates[2] + freq_spread).astype(np.float32)
            samples *= phasor((cycles % 1).astype(np.float32)[:, None] + slopes[:, None] * ramp).ravel()[wanted]
        return samples

    def _noise_amplitude(self, sent: np.ndarray, start: int) -> np.ndarray:
        settings, power = self.settings, np.float32(self.settings.input_power)
        if not settings.input_power:
            decay = 1 - 1 / _POWER_MEMORY
            total, self._power = scipy.signal.lfilter([1 - decay], [1, -decay], np.abs(sent) ** 2, zi=self._power)
            power = total / -np.expm1(math.log(decay) * np.arange(start + 1, start + len(sent) + 1))
        occupancy: float | None = 1.0
        if settings.snr_over == "band":
            occupancy = settings.bandwidth_hz / settings.sample_rate_hz or self._occupancy
        if not occupancy:
            raise ModrecError("an SNR in band needs bandwidth_hz, or the occupancy tag of a Modulated Source")
        return np.sqrt(power * 10 ** (-settings.step(start)[0] / 10) / occupancy).astype(np.complex64)
