"""Modes that carry audio."""

import numpy as np
from numpy.random import Generator
from scipy import fft

from modrec.signals.audio import RATE_HZ, TOP, programme
from modrec.signals.keyed import frequency_keyed
from modrec.signals.shaping import Waveform, hold, log_uniform, payload, phasor, stretch


def _audio(rng: Generator, size: int, top: float, steady: float) -> np.ndarray:
    """Return `size` samples of audio that reaches up to the frequency `top`."""
    return stretch(programme(rng, int(size * top / TOP), steady), TOP / top, size).real


def _fm(deviation: np.ndarray) -> Waveform:
    return Waveform(phasor(np.cumsum(deviation, dtype=float)))


def am(rng: Generator, size: int, width: float, tidy: bool) -> Waveform:
    return Waveform(1 + rng.uniform(0.2, 0.95) * _audio(rng, size, min(width / 1.5, 0.45), 0.35))


def dsb(rng: Generator, size: int, width: float, tidy: bool) -> Waveform:
    return Waveform(_audio(rng, size, min(width / 1.5, 0.45), 0.2))


def ssb(rng: Generator, size: int, width: float, tidy: bool) -> Waveform:
    top = min(width * 1.3, 0.8)
    spectrum = fft.fft(programme(rng, int(size * top / TOP), 0.0))
    spectrum[len(spectrum) // 2 :] = 0
    upper = stretch(fft.ifft(np.roll(spectrum, -len(spectrum) // 6)), TOP / top, size)
    return Waveform(upper if rng.random() < 0.5 else upper.conj())


def nbfm(rng: Generator, size: int, width: float, tidy: bool) -> Waveform:
    ratio = rng.uniform(0.5, 1.9)
    top = width / (1 + ratio)
    audio = _audio(rng, size, top, 0.4)
    if rng.random() < 0.5:
        ctcss = rng.uniform(67, 254) / RATE_HZ * top / TOP
        audio = 0.85 * audio + 0.15 * phasor(ctcss * np.arange(size) + rng.random()).real
    return _fm(ratio * top * audio)


def wbfm(rng: Generator, size: int, width: float, tidy: bool) -> Waveform:
    if width > 0.5 or rng.random() < 0.6:
        ratio = log_uniform(rng, 3.2, 30)
        top = width * 0.8 / (1 + ratio)
        return _fm(ratio * top * _audio(rng, size, top, 0.6))
    khz = width / 130
    pilot = phasor(19 * khz * np.arange(size))
    rds_bits = 2.0 * rng.integers(2, size=int(size * 1.1875 * khz) + 2) - 1
    rds = hold(np.outer(rds_bits, [1, -1]).ravel(), 1 / (2.375 * khz), size)
    middle, side = _audio(rng, size, 15 * khz, 0.7), rng.uniform(0, 0.4) * _audio(rng, size, 15 * khz, 0.7)
    stereo = 0.8 * (middle + side * (pilot * pilot).imag)
    return _fm(75 * khz * (stereo + 0.09 * pilot.imag + 0.04 * rds * (pilot * pilot * pilot).imag))


def afsk(rng: Generator, size: int, width: float, tidy: bool) -> Waveform:
    """Audio tones on an FM carrier: Bell 202 (1200 and 2200 Hz) or fast FSK (1200 and 1800 Hz), at 1200 Bd."""
    deviation_hz, space_hz = rng.uniform(1500, 4500), rng.choice([2200, 2200, 1800])
    hz = width / (2 * deviation_hz + 3000)
    sps = 1 / (1200 * hz)
    tones = np.where(payload(rng, 2, int(size / sps) + 2), 1200, space_hz) / 1200
    return Waveform(_fm(deviation_hz * hz * frequency_keyed(tones, 1, 1.0, sps, size).real).samples, 1 / sps)


def cw(rng: Generator, size: int, width: float, tidy: bool) -> Waveform:
    return Waveform(np.ones(size, np.complex64))
