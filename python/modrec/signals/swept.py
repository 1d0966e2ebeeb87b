"""Chirps, hops and coded pulses."""

import numpy as np
from numpy.random import Generator

from modrec.signals.keyed import frequency_keyed
from modrec.signals.shaping import Waveform, hold, log_uniform, nyquist_pulses, phasor, stretch

BARKER_CODES = ("+++-+", "+++--+-", "+++---+--+-", "+++++--++-+-+")


def sweep_phase(rng: Generator, size: int, width: float, duty: float = 1.0) -> np.ndarray:
    """Return each sample's place in a repeating sweep: 0 to 1 while it is on, and above 1 in the pause."""
    length = min(log_uniform(rng, 20, 2000) / width, size / rng.uniform(1, 3))
    return (np.arange(size) / length) % (1 / duty)


def lfm(rng: Generator, size: int, width: float, tidy: bool) -> Waveform:
    place = sweep_phase(rng, size, width, 1.0 if tidy or rng.random() < 0.55 else rng.uniform(0.1, 0.8))
    return Waveform((place < 1) * phasor(np.cumsum(rng.choice([-1, 1]) * width * (place % 1 - 0.5))))


def fmcw(rng: Generator, size: int, width: float, tidy: bool) -> Waveform:
    """A triangular sweep."""
    return Waveform(phasor(np.cumsum(width * (2 * np.abs(sweep_phase(rng, size, width) - 0.5) - 0.5))))


def lora(rng: Generator, size: int, width: float, tidy: bool) -> Waveform:
    num_chips = 2 ** int(rng.integers(6, np.clip(np.log2(size * width / 4), 7, 13)))
    time = np.arange(size) * width / num_chips
    count = int(time[-1]) + 2
    shifts = rng.integers(num_chips, size=count) / num_chips
    falling = np.zeros(size, bool)
    if count > 12 and rng.random() < 0.7:  # eight plain chirps, the sync word, and two and a quarter falling ones
        shifts[:13] = np.array([0] * 8 + [8, 16, 0, 0, 0]) / num_chips
        falling = (time >= 10) & (time < 12.25)
        time = np.where(time >= 12.25, time + 0.75, time)
    freq = ((time + shifts[time.astype(int)]) % 1 - 0.5) * np.where(falling, -1, 1)
    return Waveform(phasor(np.cumsum(rng.choice([-1, 1]) * width * freq)))


def coded_pulses(
    rng: Generator, size: int, width: float, code: np.ndarray, duty: float, tidy: bool = False
) -> Waveform:
    """Repeat a phase code, with silence between the pulses."""
    samples_each = max(2 / width, 1.5)
    period = np.concatenate([code, np.zeros(int(len(code) * (1 / duty - 1)))])
    if tidy:
        return Waveform(
            stretch(nyquist_pulses(np.resize(period, int(size * width) + 2), 2, 0.5, True), 0.5 / width, size)
        )
    return Waveform(hold(np.resize(period, int(size / samples_each) + 2), samples_each, size))


def barker_chips(code: str) -> np.ndarray:
    return np.array([1.0 if chip == "+" else -1.0 for chip in code])


def barker(rng: Generator, size: int, width: float, tidy: bool) -> Waveform:
    code = barker_chips(BARKER_CODES[rng.choice([0, 1, 2, 2, 3, 3, 3])])
    return coded_pulses(rng, size, width, code, log_uniform(rng, 0.08, 0.6), tidy)


def frank(rng: Generator, size: int, width: float, tidy: bool) -> Waveform:
    steps = np.arange(rng.integers(4, 9))
    code = np.exp(2j * np.pi * np.outer(steps, steps).ravel() / len(steps))
    return coded_pulses(rng, size, width, code, 1.0 if rng.random() < 0.4 else rng.uniform(0.2, 0.7))


def costas(rng: Generator, size: int, width: float, tidy: bool) -> Waveform:
    """Hops in the order of a Welch array: the powers of a primitive root of a prime."""
    prime, root = [(7, 3), (11, 2), (13, 2), (17, 3)][rng.integers(4)]
    hops = np.array([pow(root, k, prime) for k in range(prime - 1)]) - prime / 2
    index = float(rng.choice([1, 1, 2, 4]))
    sps = index * (prime - 1) / width
    return Waveform(frequency_keyed(np.resize(hops, int(size / sps) + 2), 1, index, sps, size))
