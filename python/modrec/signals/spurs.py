"""What a receiver hears of itself and of the electronics around it: tones, combs and humps of noise."""

import numpy as np
from numpy.random import Generator
from scipy import fft

from modrec.records.labels import NOISE
from modrec.signals.arrival import Arrival
from modrec.signals.shaping import gaussian_noise, log_uniform, phasor, wander

SPUR = "spur"


def add_spurs(rng: Generator, spectrum: np.ndarray, chance: float) -> list[Arrival]:
    """Add to the orthonormal spectrum of a band whose noise has unit density. `chance` is that of having any."""
    spurs = _comb(rng, spectrum) if rng.random() < chance / 6 else []
    if rng.random() < chance:
        spurs += [_tone(rng, spectrum) for _ in range(int(log_uniform(rng, 1, 20)))]
        spurs += [_hump(rng, spectrum) for _ in range(int(log_uniform(rng, 1, 4)) * (rng.random() < 0.35))]
    return spurs


def _lasting(label: str, freq: float, width: float, drift: np.ndarray, size: int, power: float) -> Arrival:
    width = max(width, 4 / size)
    return Arrival(label, SPUR, np.array([[0, size]]), freq, width, (freq, width), drift, size, power)


def _disturbance(rng: Generator, count: int, rate: float) -> np.ndarray:
    """Return noise, hum, or the ticking of a bus, of about unit variance and with `rate` cycles in all."""
    cycles, kind = rate * np.arange(count) / count + rng.random(), rng.random()
    if kind < 0.5:
        return wander(rng, count, 2 * rate)
    if kind < 0.7:
        return 1.4 * np.sin(2 * np.pi * cycles)
    return 3.4 * (cycles % 1 - 0.5) if kind < 0.85 else 2.0 * (cycles % 1 < rng.uniform(0.05, 0.5)) - 0.5


def _tone(rng: Generator, spectrum: np.ndarray) -> Arrival:
    """It is steady or, as from a free-running oscillator, wanders, jitters, hums or flutters."""
    size, count = len(spectrum), len(spectrum) // 32
    place, time = int(rng.integers(size)) - size // 2, np.arange(count) / count
    # Frequencies are in bins of the whole scene's spectrum.
    drift = wander(rng, 64, log_uniform(rng, 1, 16)) * min(log_uniform(rng, 1, 150), count / 16) * (rng.random() < 0.45)
    fast, level, rate = np.zeros(count), np.ones(count), min(log_uniform(rng, 3, 300), count / 8)
    if rng.random() < 0.45:
        fast = _disturbance(rng, count, rate) * min(rate * log_uniform(rng, 0.05, 4), count / 16)
    if rng.random() < 0.3:
        level = np.exp(log_uniform(rng, 0.05, 0.5) * _disturbance(rng, count, rate))
    cycles = np.cumsum(np.interp(time, np.linspace(0, 1, 64), drift) + fast - fast.mean()) / count
    width = 4 * fast.std() / size
    # One that is spread is faint, or it would be a transmitter.
    power = min(log_uniform(rng, 30, 100_000) / size, 40 * width if width * size > 20 else np.inf)
    samples = phasor(cycles + rng.random()) * (level * np.sqrt(power * size / np.mean(level**2)))
    spectrum[(place + np.rint(fft.fftfreq(count) * count).astype(int)) % size] += fft.fft(samples, norm="forward")
    return _lasting("CW", place / size, width, drift / size, size, power)


def _hump(rng: Generator, spectrum: np.ndarray) -> Arrival:
    """Add noise around one frequency, as from a clock with a spread spectrum."""
    size, width = len(spectrum), max(log_uniform(rng, 0.002, 0.08), 30 / len(spectrum))
    place, offsets = int(rng.integers(size)) - size // 2, np.arange(-int(width * size), int(width * size))
    density = log_uniform(rng, 0.7, 15) * np.exp(-(np.abs(2.8 * offsets / (width * size)) ** rng.uniform(1.3, 5)))
    spectrum[(place + offsets) % size] += gaussian_noise(rng, len(offsets)) * np.sqrt(density)
    return _lasting(NOISE, place / size, width, np.zeros(2), size, density.sum() / size)


def _comb(rng: Generator, spectrum: np.ndarray) -> list[Arrival]:
    """Add the harmonics of a switching power supply."""
    size, spacing = len(spectrum), log_uniform(rng, 0.004, 0.08)
    freqs = np.arange(rng.uniform(0, spacing) - 0.5, 0.5, spacing)
    hump = np.exp(-(((freqs - rng.uniform(-0.5, 0.5)) / log_uniform(rng, 0.1, 3)) ** 2))
    powers = spacing * log_uniform(rng, 0.05, 20) * hump * 10 ** rng.normal(0, rng.uniform(0, 0.6), len(freqs))
    bins = np.rint(freqs * size).astype(int)
    spectrum[bins] += np.sqrt(powers * size) * phasor(rng.random(len(freqs)))
    lines = zip(bins, powers, strict=True)
    return [_lasting("CW", at / size, 0, np.zeros(2), size, power) for at, power in lines if power > 0]
