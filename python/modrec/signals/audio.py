"""Audio for the analogue modes. Its top frequency is `TOP`, in cycles a sample; speech takes that for 3.4 kHz."""

import numpy as np
from numpy.random import Generator
from scipy import fft, ndimage

from modrec.signals.shaping import log_uniform, wander

TOP = 0.425
RATE_HZ = 8000


def _coloured(rng: Generator, source: np.ndarray, formants: bool) -> np.ndarray:
    size = fft.next_fast_len(len(source), real=True)
    hz = fft.rfftfreq(size, 1 / RATE_HZ)
    response = (1 + (hz / 600) ** 2) ** -rng.uniform(-0.1, 0.5)
    if formants:
        centres = rng.uniform([[300], [900], [2200]], [[850], [2200], [3100]])
        response = response * (0.1 + (1 / (1 + ((hz - centres) / rng.uniform(80, 300)) ** 2)).sum(0))
    shaped = fft.irfft(fft.rfft(source, size) * response, size)[: len(source)]
    return shaped / (shaped.std() + 1e-12)


def _buzz(rng: Generator, size: int) -> np.ndarray:
    """Return pulses or a sawtooth at a wandering pitch."""
    pitch = rng.uniform(90, 240) / RATE_HZ * np.exp(rng.uniform(0, 0.15) * wander(rng, size, 1 + size / 3000))
    pulses = np.diff(np.floor(np.cumsum(pitch)), prepend=0) - pitch
    return (np.cumsum(pitch) % 1 - 0.5 if rng.random() < 0.3 else pulses) + 0.01 * rng.standard_normal(size)


def _syllable(rng: Generator, size: int, voiced: bool) -> np.ndarray:
    source = _buzz(rng, size) if voiced else rng.standard_normal(size)
    return _coloured(rng, source, True) * np.hanning(size) ** rng.uniform(0.3, 1) * rng.uniform(0.4, 1)


def speech(rng: Generator, size: int) -> np.ndarray:
    """Syllables of pitched or hissed sound through formants, with pauses between words and phrases."""
    pieces, total, voicing = [], 0, rng.choice([0.0, 0.8, 0.8, 1.0])
    skip = int(rng.integers(200, 500))
    while total < size + skip:
        pieces.append(_syllable(rng, int(rng.uniform(0.1, 0.35) * RATE_HZ), rng.random() < voicing))
        pause_s = rng.choice([0, rng.uniform(0.03, 0.15), rng.uniform(0.3, 0.8)], p=[0.55, 0.35, 0.1])
        pieces.append(np.zeros(int(pause_s * RATE_HZ)))
        total += len(pieces[-2]) + len(pieces[-1])
    return np.concatenate(pieces)[skip : skip + size]


def _tones(rng: Generator, size: int) -> np.ndarray:
    time = np.arange(size)
    tones = [rng.uniform(0.3, 1) * np.cos(2 * np.pi * (rng.uniform(0.04, TOP) * time + rng.random())) for _ in range(6)]
    return np.sum(tones[: rng.choice([1, 1, 1, 2, 2, 3, 4, 6])], 0)


def programme(rng: Generator, size: int, steady: float) -> np.ndarray:
    """Return band-limited audio that peaks near 1: speech, or with probability `steady`, hiss, buzz or chords."""
    size = fft.next_fast_len(size + 16, real=True)
    if rng.random() >= steady:
        audio = speech(rng, size)
    else:
        source = _buzz(rng, size) if rng.random() < 0.45 else rng.standard_normal(size)
        audio = _tones(rng, size) if rng.random() < 0.45 else _coloured(rng, source, False)
        audio = audio * np.abs(wander(rng, size, size / rng.uniform(600, 3000))) ** rng.choice([0, 0, 0, 0.5, 1, 2])
    if rng.random() < 0.4:  # a speech processor
        audio = np.tanh(audio / (audio.std() * log_uniform(rng, 0.7, 3) + 1e-12))
    freq = fft.rfftfreq(size)
    passband = ndimage.uniform_filter1d(1.0 * ((freq > rng.uniform(0.008, 0.04)) & (freq < TOP)), 1 + size // 100)
    audio = fft.irfft(fft.rfft(audio) * passband, size)
    return audio / (np.quantile(np.abs(audio), 0.999) + 1e-12)
