"""Signals of no known mode, from which the network learns that such things exist, and noise that looks like one.

None of these is a reserved mode.
"""

import numpy as np
from numpy.random import Generator
from scipy import fft

from modrec.signals.keyed import mfsk
from modrec.signals.shaping import Waveform, gaussian_noise, integral, log_uniform, phasor, raised_cosine
from modrec.signals.swept import coded_pulses, sweep_phase


def _curved_sweep(rng: Generator, size: int, width: float) -> Waveform:
    place = sweep_phase(rng, size, width, 1.0 if rng.random() < 0.7 else rng.uniform(0.3, 0.8))
    if rng.random() < 0.4:
        freq = (place % 1) ** (rng.uniform(2, 4) ** rng.choice([-1, 1]))
    else:
        knots = rng.random(rng.integers(4, 8))
        freq = np.interp(place % 1, np.linspace(0, 1, len(knots) + 1), [*knots, knots[0]])
    freq = (freq - freq.min()) / (np.ptp(freq) + 1e-9) - 0.5
    return Waveform((place < 1) * phasor(np.cumsum(rng.choice([-1, 1]) * width * freq)))


def _chords(rng: Generator, size: int, width: float) -> Waveform:
    sps = log_uniform(rng, 10, 100) / width
    scale = rng.uniform(-width / 2, width / 2, rng.integers(6, 24))
    voices = [phasor(integral(rng.choice(scale, int(size / sps) + 2), sps, size)) for _ in range(rng.integers(3, 6))]
    return Waveform(np.sum(voices, 0))


def _polyphase_pulses(rng: Generator, size: int, width: float) -> Waveform:
    length = int(rng.integers(12, 90))
    chips = np.arange(length)
    zadoff_chu = rng.integers(2, length // 2) * chips * (chips + length % 2) / (2 * length)
    code = np.exp(2j * np.pi * (rng.random(length) if rng.random() < 0.5 else zadoff_chu))
    return coded_pulses(rng, size, width, code, 1.0 if rng.random() < 0.3 else rng.uniform(0.15, 0.7))


def _many_tones(rng: Generator, size: int, width: float) -> Waveform:
    return mfsk(rng, size, width, False, order=int(rng.integers(24, 66)))


def _siren(rng: Generator, size: int, width: float) -> Waveform:
    """A short tune on unevenly spaced notes, repeated."""
    sps = log_uniform(rng, 5, 80) / width
    tune = rng.uniform(-width / 2, width / 2, rng.integers(5, 24))
    return Waveform(phasor(integral(np.resize(tune, int(size / sps) + 2), sps, size)))


def oddity(rng: Generator, size: int, width: float, tidy: bool) -> Waveform:
    return (_curved_sweep, _chords, _polyphase_pulses, _many_tones, _siren)[rng.integers(5)](rng, size, width)


def noise_band(rng: Generator, size: int, width: float, tidy: bool) -> Waveform:
    """Filtered Gaussian noise, with steep or gentle edges."""
    freq = fft.fftfreq(fft.next_fast_len(size)) / width
    if rng.random() < 0.6:
        response = raised_cosine(freq, log_uniform(rng, 0.02, 1))
    else:
        response = 1 / np.sqrt(1 + (2 * freq) ** (2 * rng.integers(1, 7)))
    return Waveform(fft.ifft(gaussian_noise(rng, len(freq)) * response.astype(np.float32))[:size])
