"""A receiver of random quality: its filters, spurs, gain control and converter."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import fft, ndimage, signal

from modrec.signals import impairments
from modrec.signals.arrival import Arrival
from modrec.signals.shaping import gaussian_noise, log_uniform, wander
from modrec.signals.spurs import add_spurs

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


def receive(rng: Generator, spectrum: np.ndarray, passband: tuple[float, float], is_dongle: bool = False) -> Reception:
    """Take the orthonormal spectrum of a band whose noise has unit density, and whose length divides by 64.

    A dongle, with a transmitter beside it, has every fault more often.
    """
    size, grid, faulty = len(spectrum), np.arange(_GRID) / _GRID - 0.5, 1 + 1.5 * is_dongle
    response = np.ones(_GRID)
    if passband[1] < 1 or rng.random() < 0.4:
        response = np.abs(impairments.filter_response(rng, grid, passband if passband[1] < 1 else None, 1e-6))
    spectrum, density = spectrum.copy(), response**2
    spurs = add_spurs(rng, spectrum, 0.3 * faulty)
    spurs = [spur for spur in spurs if density[int((spur.centre + 0.5) % 1 * _GRID)] > _STOPBAND * density.max()]
    spectrum *= np.interp(fft.fftfreq(size), grid, response).astype(np.float32)
    if passband[1] < 0.8 and rng.random() < 0.4:
        density = density + _after_the_filter(rng, spectrum, grid)
    samples = fft.ifft(spectrum, norm="ortho", overwrite_x=True)
    if passband[1] > 0.7 and rng.random() < 0.1 * faulty:
        samples = impairments.mix_down(rng, samples)
    if rng.random() < 0.3 * faulty + 0.15:
        level = log_uniform(rng, 0.01, 5 if rng.random() < 0.8 else 40) * max(response[_GRID // 2], rng.random() < 0.3)
        samples += np.float32(level) * impairments.dc_offset(rng, size)
    if rng.random() < 0.08:
        for place in rng.integers(size, size=int(log_uniform(rng, 1, 200))):
            click = samples[place : place + int(log_uniform(rng, 1, 40))]
            click += gaussian_noise(rng, len(click)) * np.float32(log_uniform(rng, 3, 40))

    gain = _gain(rng, samples, faulty)
    samples *= np.repeat(gain, _GAIN_STEP)
    if rng.random() < 0.06 * faulty:
        samples = impairments.compress(rng, samples)
    if rng.random() < 0.45:
        samples = impairments.unbalance(samples, rng.uniform(-55, -22), rng.uniform(0, 7))
    noise = float(np.sqrt(density.mean() * np.median(gain) ** 2))
    peak = float(np.quantile(np.abs(samples[::7].copy().view(np.float32)), 0.9999))
    full_scale = peak * log_uniform(rng, 1.2, 8)
    if rng.random() < 0.2 * faulty and peak > 5 * noise:  # only a strong signal drives it past its range
        full_scale = max(peak * log_uniform(rng, 0.05, 0.9), rng.uniform(1.5, 4) * noise)
    samples = impairments.clip(samples * np.float32(1 / full_scale), 1)
    density, step = density / full_scale**2, 0.0
    if rng.random() < 0.5 + 0.3 * is_dongle:
        step = min(2.0 ** -rng.choice([7, 7, 7, 11, 15]), 2.5 * noise / full_scale)
        samples = impairments.quantise(samples, step, rng.random() < 0.6)
    if passband[0] >= 0.499 * passband[1] and rng.random() < 0.8:  # a real stream, made analytic
        samples = fft.ifft(fft.fft(samples) * (fft.fftfreq(size) > 0)).astype(np.complex64)
        peak = max(float(np.abs(samples).max()), 1)
        samples, density, step = samples / np.float32(peak), density / peak**2, step / peak
        spurs = [spur for spur in spurs if spur.centre > 0]
    if rng.random() < 0.05:  # lost buffers
        first = int(rng.integers(len(gain)) * (rng.random() < 0.6))
        last = first + int(len(gain) * log_uniform(rng, 0.005, 0.3))
        samples[first * _GAIN_STEP : last * _GAIN_STEP], gain[first:last] = 0, 0
    elif rng.random() < 0.02 and peak > 10 * noise:  # a squelch
        power = ndimage.maximum_filter1d((np.abs(samples) ** 2).reshape(len(gain), -1).mean(1), rng.integers(1, 30))
        gain = gain * (power > power.max() / 30)
        samples[np.repeat(gain == 0, _GAIN_STEP)] = 0
    return Reception(samples, passband, spurs, density, gain**2, step**2 / 6)


def _after_the_filter(rng: Generator, spectrum: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """Add the faint lines and shaped dither of a sound card or a resampler, and return the density of that noise."""
    size, level = len(spectrum), 10 ** rng.uniform(-8, -2.5)
    density = level * np.exp(rng.uniform(0, 5) * (np.tanh(wander(rng, _GRID, log_uniform(rng, 1, 8))) - 1))
    spectrum += gaussian_noise(rng, size) * np.sqrt(np.interp(fft.fftfreq(size), grid, density)).astype(np.float32)
    for place in rng.integers(size, size=rng.integers(5)):
        spectrum[place] += np.sqrt(min(level * log_uniform(rng, 30, 1e6), 10))
    return density


def _gain(rng: Generator, samples: np.ndarray, faulty: float) -> np.ndarray:
    """Return the gain of voltage: steady, wandering, switched, or under automatic control, which pumps the floor."""
    count, draw = len(samples) // _GAIN_STEP, rng.random()
    if draw < 0.06:
        return np.exp(rng.uniform(0.05, 0.4) * wander(rng, count, log_uniform(rng, 1, 30))).astype(np.float32)
    if draw < 0.16:
        return impairments.changing_gain(rng, count, 20)
    if draw > 0.16 + 0.14 * faulty:
        return np.ones(count, np.float32)
    power = (np.abs(samples) ** 2).reshape(count, -1).mean(1)
    step, quiet = 1 / log_uniform(rng, 1, count / 8), np.quantile(power, 0.2)
    level = signal.lfilter([step], [1, step - 1], power, zi=[(1 - step) * quiet])[0]
    if rng.random() < 0.5:  # a quick attack, and a release of so many decibels a second
        release = np.arange(count) * log_uniform(rng, 3, count / 4) / count
        level = np.exp(np.maximum.accumulate(np.log(np.maximum(power, quiet)) + release) - release)
    gain_db = -20 * rng.uniform(0.1, 0.5) * np.log10(level / level.min())
    step_db = rng.choice([0.01, rng.uniform(1, 6)], p=[0.7, 0.3])
    return (10 ** (np.round(gain_db / step_db) * step_db / 20)).astype(np.float32)
