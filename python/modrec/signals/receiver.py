"""A receiver of random quality: its filters, spurs, gain control and converter."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import fft, signal

from modrec.signals import impairments
from modrec.signals.arrival import Arrival
from modrec.signals.shaping import gaussian_noise, log_uniform, phasor, wander

SPUR = "spur"
_GRID = 4096  # points on which the noise density is kept
_STOPBAND = 0.003  # of the passband's power gain. What is left of a spur down there is no signal
_GAIN_STEP = 64  # samples for each value of the gain


@dataclass(frozen=True)
class Reception:
    """What the converter gives, at a full scale of 1.

    Attributes:
        passband: Its centre and width, in cycles a sample.
        density: Of the noise, from -0.5 to 0.5 cycles a sample, at a gain of 1.
        gain: Of power, at evenly spaced times. It is 0 where samples were lost.
        quantisation: The density of the converter's noise, which the gain does not change.
    """

    samples: np.ndarray
    passband: tuple[float, float]
    spurs: list[Arrival]
    density: np.ndarray
    gain: np.ndarray
    quantisation: float

    def density_at(self, freq: float, samples: np.ndarray) -> np.ndarray:
        gain = self.gain[np.clip(samples * len(self.gain) // len(self.samples), 0, len(self.gain) - 1)]
        return self.density[int((freq + 0.5) % 1 * _GRID)] * gain + self.quantisation * (gain > 0)


def receive(rng: Generator, spectrum: np.ndarray, passband: tuple[float, float], overloads: bool = False) -> Reception:
    """Take the orthonormal spectrum of a band whose noise has unit density, and whose length divides by 64."""
    size, grid = len(spectrum), np.arange(_GRID) / _GRID - 0.5
    response = np.ones(_GRID)
    if passband[1] < 1 or rng.random() < 0.4:
        response = np.abs(impairments.filter_response(rng, grid, passband if passband[1] < 1 else None, 1e-6))
    spectrum, density = spectrum.copy(), response**2
    spurs = _comb(rng, spectrum) if rng.random() < 0.05 else []
    spurs += [_spur(rng, spectrum) for _ in range(int(log_uniform(rng, 1, 20)) * (rng.random() < 0.3))]
    spurs = [spur for spur in spurs if density[int((spur.centre + 0.5) % 1 * _GRID)] > _STOPBAND * density.max()]
    spectrum *= np.interp(fft.fftfreq(size), grid, response).astype(np.float32)
    samples = fft.ifft(spectrum, norm="ortho", overwrite_x=True)
    if rng.random() < 0.45:
        samples += np.float32(log_uniform(rng, 0.01, 5) * response[_GRID // 2]) * impairments.dc_offset(rng, size)
    if rng.random() < 0.08:
        for place in rng.integers(size, size=int(log_uniform(rng, 1, 200))):
            click = samples[place : place + int(log_uniform(rng, 1, 40))]
            click += gaussian_noise(rng, len(click)) * np.float32(log_uniform(rng, 3, 40))

    gain = _gain(rng, samples)
    samples *= np.repeat(gain, _GAIN_STEP)
    if rng.random() < 0.06:
        samples = impairments.compress(rng, samples)
    if rng.random() < 0.45:
        samples = impairments.unbalance(samples, rng.uniform(-55, -22), rng.uniform(0, 7))
    noise = float(np.sqrt(density.mean() * np.median(gain) ** 2))
    peak = float(np.quantile(np.abs(samples[::7].copy().view(np.float32)), 0.9999))
    full_scale = peak * log_uniform(rng, 1.2, 8)
    if (rng.random() < 0.2 or overloads) and peak > 5 * noise:  # only a strong signal drives it past its range
        full_scale = max(peak * log_uniform(rng, 0.08, 0.9), 3 * noise)
    samples = impairments.clip(samples * np.float32(1 / full_scale), 1)
    density, step = density / full_scale**2, 0.0
    if rng.random() < 0.5:
        step = min(2.0 ** -rng.choice([7, 7, 7, 11, 15]), 2.5 * noise / full_scale)
        samples = impairments.quantise(samples, step, rng.random() < 0.6)
    if rng.random() < 0.05:  # lost buffers, or a squelch
        first = int(rng.integers(len(gain)) * (rng.random() < 0.6))
        last = first + int(len(gain) * log_uniform(rng, 0.005, 0.3))
        samples[first * _GAIN_STEP : last * _GAIN_STEP], gain[first:last] = 0, 0
    return Reception(samples, passband, spurs, density, gain**2, step**2 / 6)


def _gain(rng: Generator, samples: np.ndarray) -> np.ndarray:
    """Return the gain of voltage: steady, wandering, switched, or under automatic control, which pumps the floor."""
    count, kind = len(samples) // _GAIN_STEP, rng.choice(4, p=[0.72, 0.06, 0.08, 0.14])
    if kind == 1:
        return np.exp(rng.uniform(0.05, 0.4) * wander(rng, count, log_uniform(rng, 1, 30))).astype(np.float32)
    if kind == 2:
        return impairments.changing_gain(rng, count, 20)
    if kind == 3:
        power = (np.abs(samples) ** 2).reshape(count, -1).mean(1)
        step = 1 / log_uniform(rng, 1, count / 8)
        level = signal.lfilter([step], [1, step - 1], power, zi=[(1 - step) * np.quantile(power, 0.2)])[0]
        return ((level / level.min()) ** -rng.uniform(0.1, 0.5)).astype(np.float32)
    return np.ones(count, np.float32)


def _line(freq: float, drift: np.ndarray, size: int, power: float, width: float = 0.0) -> Arrival:
    width = max(width, 4 / size)
    return Arrival("CW", SPUR, np.array([[0, size]]), freq, width, (freq, width), drift, size, power)


def _spur(rng: Generator, spectrum: np.ndarray) -> Arrival:
    """Add a tone. It is steady or, as from a free-running oscillator, wanders, jitters or hums."""
    size, count = len(spectrum), len(spectrum) // 64
    place, time = int(rng.integers(size)) - size // 2, np.arange(count) / count
    # Frequencies are in bins of the whole scene's spectrum.
    drift = wander(rng, 64, log_uniform(rng, 1, 16)) * min(log_uniform(rng, 1, 100), count / 16) * (rng.random() < 0.45)
    fast, rate = np.zeros(count), min(log_uniform(rng, 8, 200), count / 8)
    if rng.random() < 0.4:
        shape = wander(rng, count, 2 * rate) if rng.random() < 0.6 else np.sin(2 * np.pi * rate * time)
        fast = shape * min(rate * log_uniform(rng, 0.05, 1.5), count / 16)
    cycles = np.cumsum(np.interp(time, np.linspace(0, 1, 64), drift) + fast) / count
    spur = _line(place / size, drift / size, size, log_uniform(rng, 30, 30_000) / size, 4 * fast.std() / size)
    bins = (place + np.rint(fft.fftfreq(count) * count).astype(int)) % size
    spectrum[bins] += fft.fft(phasor(cycles + rng.random()), norm="forward") * np.float32((spur.power * size) ** 0.5)
    return spur


def _comb(rng: Generator, spectrum: np.ndarray) -> list[Arrival]:
    """Add the harmonics of a switching power supply."""
    size, spacing = len(spectrum), log_uniform(rng, 0.004, 0.08)
    freqs = np.arange(rng.uniform(0, spacing) - 0.5, 0.5, spacing)
    hump = np.exp(-(((freqs - rng.uniform(-0.5, 0.5)) / log_uniform(rng, 0.1, 3)) ** 2))
    powers = spacing * log_uniform(rng, 0.05, 20) * hump * 10 ** rng.normal(0, rng.uniform(0, 0.6), len(freqs))
    bins = np.rint(freqs * size).astype(int)
    spectrum[bins] += np.sqrt(powers * size) * phasor(rng.random(len(freqs)))
    return [_line(at / size, np.zeros(2), size, power) for at, power in zip(bins, powers, strict=True) if power > 0]
