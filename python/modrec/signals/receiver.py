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
_GAIN_STEP = 64  # samples for each value of the gain


@dataclass(frozen=True)
class Reception:
    """What the converter gives, at a full scale of 1.

    Attributes:
        passband: Its centre and width, in cycles a sample.
        density: Of the noise, from -0.5 to 0.5 cycles a sample, at a gain of 1.
        gain: Of power, at evenly spaced times. It is 0 where samples were lost.
    """

    samples: np.ndarray
    passband: tuple[float, float]
    spurs: list[Arrival]
    density: np.ndarray
    gain: np.ndarray

    def density_at(self, freq: float, samples: np.ndarray) -> np.ndarray:
        gain = self.gain[np.clip(samples * len(self.gain) // len(self.samples), 0, len(self.gain) - 1)]
        return self.density[int((freq + 0.5) % 1 * _GRID)] * gain


def receive(rng: Generator, spectrum: np.ndarray, passband: tuple[float, float]) -> Reception:
    """Take the orthonormal spectrum of a band whose noise has unit density, and whose length divides by 64."""
    size, grid = len(spectrum), np.arange(_GRID) / _GRID - 0.5
    response = np.ones(_GRID)
    if passband[1] < 1 or rng.random() < 0.4:
        response = np.abs(impairments.filter_response(rng, grid, passband if passband[1] < 1 else None, 1e-6))
    density, spurs = response**2, _comb(rng, spectrum) if rng.random() < 0.05 else []
    spectrum = spectrum * np.interp(fft.fftfreq(size), grid, response).astype(np.float32)
    samples = fft.ifft(spectrum, norm="ortho", overwrite_x=True)
    for _ in range(int(log_uniform(rng, 1, 7)) * (rng.random() < 0.25)):
        spurs.append(_spur(rng, samples, response))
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
    if rng.random() < 0.25 and peak > 8 * noise:  # only a strong signal drives a converter past its range
        full_scale = max(peak * log_uniform(rng, 0.08, 0.9), 4 * noise)
    samples = impairments.clip(samples * np.float32(1 / full_scale), 1)
    density = density / full_scale**2
    if rng.random() < 0.5:
        step = min(2.0 ** -rng.choice([7, 7, 7, 11, 15]), 2.5 * noise / full_scale)
        samples, density = impairments.quantise(samples, step, rng.random() < 0.6), density + step**2 / 6
    if rng.random() < 0.05:  # lost buffers, or a squelch
        first = int(rng.integers(len(gain)) * (rng.random() < 0.6))
        last = first + int(len(gain) * log_uniform(rng, 0.005, 0.3))
        samples[first * _GAIN_STEP : last * _GAIN_STEP], gain[first:last] = 0, 0
    return Reception(samples, passband, spurs, density, gain**2)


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


def _line(freq: float, drift: np.ndarray, size: int, power: float) -> Arrival:
    return Arrival("CW", SPUR, np.array([[0, size]]), freq, 4 / size, (freq, 4 / size), drift, size, power)


def _spur(rng: Generator, samples: np.ndarray, response: np.ndarray) -> Arrival:
    """Add a tone, which is steady, or wanders as a free-running oscillator does."""
    size, freq = len(samples), rng.uniform(-0.5, 0.5)
    drift = wander(rng, 256, log_uniform(rng, 1, 60)) * log_uniform(rng, 3, 300) / size * (rng.random() < 0.4)
    spur = _line(freq, drift, size, log_uniform(rng, 30, 100_000) / size)
    amplitude = np.float32(spur.power**0.5 * response[int((freq + 0.5) * _GRID)])
    samples += amplitude * phasor(np.cumsum(freq + spur.drift_at(np.arange(size))))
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
