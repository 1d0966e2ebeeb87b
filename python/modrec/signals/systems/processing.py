"""What a transmitter does to its audio: filters, pre-emphasis, compression and limiting."""

import numpy as np
from numpy.random import Generator
from scipy import fft, ndimage

from modrec.signals.sound import Audio

MARGIN = 64  # audio samples beyond those needed, for the ends of the filters


def equalise(sound: np.ndarray, rate_hz: float, low_hz: float, high_hz: float, emphasis_s: float = 0.0) -> np.ndarray:
    """Band-pass the last axis, and pre-emphasise it with the time constant `emphasis_s` and unit gain at 1 kHz."""
    size = fft.next_fast_len(sound.shape[-1], real=True)
    hz = fft.rfftfreq(size, 1 / rate_hz).astype(np.float32)
    low = np.square(np.square(hz / np.float32(low_hz)))
    response = low / (1 + low) * np.clip((np.float32(1.06 * high_hz) - hz) / np.float32(0.12 * high_hz), 0, 1)
    corner = float(2 * np.pi * emphasis_s) ** 2
    response *= np.sqrt((1 + corner * hz * hz) / (1 + corner * 1e6))
    return fft.irfft(fft.rfft(sound, size) * response, size)[..., : sound.shape[-1]]


def compress(sound: np.ndarray, rate_hz: float, most_gain: float, drive: float) -> np.ndarray:
    """Raise quiet passages by up to `most_gain` towards a peak level of `drive`, and limit softly at 1."""
    block, size = int(0.005 * rate_hz), sound.shape[-1]
    magnitude = np.abs(sound).reshape(-1, size).max(0)
    peaks = ndimage.maximum_filter1d(np.maximum.reduceat(magnitude, np.arange(0, size, block)), 15)
    gain = drive / np.maximum(ndimage.uniform_filter1d(peaks, 9), 1 / most_gain)
    smooth = ndimage.uniform_filter1d(np.repeat(gain.astype(np.float32), block), block)
    return np.tanh(sound * smooth[:size])


def microphone(rng: Generator, audio: Audio, count: int, rate_hz: float) -> np.ndarray:
    """Return `count` samples of speech over the noise of a room."""
    hiss = np.float32(10 ** rng.uniform(-3.2, -1.8))
    return audio.speech(rng, count / rate_hz, rate_hz) + hiss * rng.standard_normal(count, np.float32)


def programme(rng: Generator, audio: Audio, count: int, rate_hz: float, speech_share: float) -> np.ndarray:
    """Return left and right of music or of a speaker, with shape (2, count)."""
    if rng.random() < speech_share:
        return np.tile(microphone(rng, audio, count, rate_hz), (2, 1))
    return np.ascontiguousarray(audio.music(rng, count / rate_hz, rate_hz).T)
