"""Speech and music for the simulated systems: recorded where there is a library of it, and otherwise synthetic."""

from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy import fft

from modrec.signals import audio
from modrec.signals.shaping import log_uniform

RATES_HZ = {"speech": 16_000, "music": 32_000}  # of a library's files, speech.npy and music.npy
_SYNTHETIC_SHARE = 0.1  # where there is a library


class Audio:
    """Gives unprocessed sound that peaks near 1. `library` is a folder that `datasets.sound_library` has filled."""

    def __init__(self, library: Path | None = None) -> None:
        self._recorded = {kind: np.load(library / f"{kind}.npy", mmap_mode="r") for kind in RATES_HZ if library}

    def speech(self, rng: Generator, seconds: float, rate_hz: float) -> np.ndarray:
        """Return samples of shape (count,), with a talker's pauses."""
        return self._sound(rng, "speech", seconds, rate_hz)[:, 0]

    def music(self, rng: Generator, seconds: float, rate_hz: float) -> np.ndarray:
        """Return samples of shape (count, 2)."""
        return self._sound(rng, "music", seconds, rate_hz)

    def _sound(self, rng: Generator, kind: str, seconds: float, rate_hz: float) -> np.ndarray:
        count = round(seconds * rate_hz)
        size = fft.next_fast_len(count + 16, real=True)
        is_recorded = bool(self._recorded) and rng.random() > _SYNTHETIC_SHARE
        source_hz = audio.RATE_HZ if kind == "speech" and not is_recorded else RATES_HZ[kind]
        length = fft.next_fast_len(int(size / rate_hz * source_hz * log_uniform(rng, 0.85, 1.15)) + 2, real=True)
        # The level is taken over a second at least, so that a short excerpt of a pause stays quiet.
        context = max(length, source_hz)
        if is_recorded:
            recorded = self._recorded[kind]
            source = recorded.take(rng.integers(len(recorded)) + np.arange(context), axis=0, mode="wrap")
        else:
            source = audio.speech(rng, context)[:, None] if kind == "speech" else _band(rng, context)
        source = source.astype(np.float32) / np.float32(np.abs(source[::4]).max() + 1e-9)
        spectrum = fft.rfft(source[:length], axis=0, norm="forward")
        return fft.irfft(spectrum, size, axis=0, norm="forward")[:count]


def _band(rng: Generator, size: int) -> np.ndarray:
    """Return a bass line, chords and drums, each placed somewhere between left and right."""
    time_s = np.arange(size, dtype=np.float32) / RATES_HZ["music"]
    beats = time_s / log_uniform(rng, 0.15, 0.7)
    parts = []
    for lowest_hz, level in ((40, rng.uniform(0.3, 2)), (130, 0.5), (260, 0.4), (520, 0.3)):
        notes_hz = (lowest_hz * 2 ** (rng.integers(16, size=int(beats[-1]) + 1) / 12))[beats.astype(int)]
        angle = (2 * np.pi * (np.cumsum(notes_hz) / RATES_HZ["music"] % 1)).astype(np.float32)
        decay = np.exp(-rng.uniform(0, 4) * (beats % 1))
        parts.append(level * decay * np.sin(angle + rng.uniform(0, 3) * np.sin(angle)))
    parts.append(rng.uniform(0, 0.5) * np.exp(-12 * (2 * beats % 1)) * rng.standard_normal(size, np.float32))
    left = rng.uniform(0.2, 0.8, len(parts))
    return np.stack(parts, 1) @ np.stack([left, 1 - left], 1)
