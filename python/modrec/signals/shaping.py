"""Building blocks of the generators. Frequencies are in cycles a sample."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import fft, ndimage

GRID = 16  # points a symbol on which frequency pulses are drawn, before interpolation to the sample rate


@dataclass(frozen=True)
class Waveform:
    """Complex baseband at any gain, and its symbols a sample where it has any."""

    samples: np.ndarray
    symbol_rate: float | None = None


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def phasor(cycles: np.ndarray) -> np.ndarray:
    """Return exp(2 pi j cycles) in single precision, keeping the phase exact however many cycles have passed."""
    angle = (2 * np.pi * (cycles - np.rint(cycles))).astype(np.float32)
    out = np.empty(angle.shape, np.complex64)
    out.real, out.imag = np.cos(angle), np.sin(angle)
    return out


def to_real_if(samples: np.ndarray, carrier: float, start: int = 0) -> np.ndarray:
    """Move baseband up to `carrier` along the last axis, keeping its power. The carrier's phase is 0 at sample 0."""
    return (samples * phasor(carrier * np.arange(start, start + samples.shape[-1]))).real * np.float32(2**0.5)


def integral(values: np.ndarray, samples_each: float, num_samples: int) -> np.ndarray:
    """Return the running sum, at each sample, of real `values` that each last `samples_each` samples."""
    edges = np.arange(len(values) + 1) * samples_each
    return np.interp(np.arange(num_samples), edges, np.concatenate([[0], np.cumsum(values)]) * samples_each)


def hold(values: np.ndarray, samples_each: float, num_samples: int) -> np.ndarray:
    """Return rectangular pulses of any length; a sample that spans an edge takes the mean over its interval."""
    if np.iscomplexobj(values):
        return hold(values.real, samples_each, num_samples) + 1j * hold(values.imag, samples_each, num_samples)
    return np.diff(integral(values, samples_each, num_samples + 1))


def stretch(samples: np.ndarray, factor: float, num_samples: int) -> np.ndarray:
    """Resample to `factor` times the rate, band-limited, and return the first `num_samples`."""
    size = max(fft.next_fast_len(len(samples)), int(num_samples / factor) + 2)
    spectrum = fft.fft(samples.astype(np.complex64), size)
    # Transform at a fast length well above the wanted rate; linear interpolation does the rest.
    fine_size = fft.next_fast_len(int(size * max(min(factor, 24), 12 if factor > 1.5 else 6)))
    half = int(size * min(factor, 1) / 2)
    padded = np.zeros(fine_size, np.complex64)
    padded[:half], padded[-half:] = spectrum[:half], spectrum[-half:]
    fine = fft.ifft(padded, overwrite_x=True) * np.float32(fine_size / size)
    position = np.arange(num_samples) * (fine_size / size / factor)
    index = position.astype(np.int64)
    before = fine[index]
    return before + (fine[(index + 1) % fine_size] - before) * (position - index).astype(np.float32)


def raised_cosine(freq: np.ndarray, rolloff: float) -> np.ndarray:
    """Return the raised-cosine response at `freq`, in cycles a symbol."""
    return 0.5 + 0.5 * np.cos(np.pi * np.clip((np.abs(freq) - (1 - rolloff) / 2) / rolloff, 0, 1))


def nyquist_pulses(symbols: np.ndarray, points_each: int, rolloff: float, root: bool) -> np.ndarray:
    """Return the symbols as (root-)raised-cosine pulses, `points_each` points a symbol."""
    spectrum = np.tile(fft.fft(symbols, fft.next_fast_len(len(symbols))), points_each)
    response = raised_cosine(fft.fftfreq(len(spectrum), 1 / points_each), rolloff)
    return fft.ifft(spectrum * (np.sqrt(response) if root else response)) * points_each


def gaussian_pulses(levels: np.ndarray, bandwidth_time: float) -> np.ndarray:
    """Return rectangular pulses through a Gaussian filter, `GRID` points a symbol."""
    sigma = GRID * np.sqrt(np.log(2)) / (2 * np.pi * bandwidth_time)
    return ndimage.gaussian_filter1d(np.repeat(levels.astype(float), GRID), sigma)


def payload(rng: Generator, order: int, count: int) -> np.ndarray:
    """Return symbol indices as devices send them: often random, sometimes with preambles, padding and repeats."""
    data = rng.integers(order, size=count)
    if rng.random() < 0.55:
        return data
    if order > 2 and rng.random() < 0.3:  # unscrambled data favours some symbols
        data = np.where(rng.random(count) < rng.uniform(0.05, 0.35), rng.integers(order), data)
    packet = data[: int(log_uniform(rng, 40, 1500)) * max(1, order // 4)]
    preamble = int(min(len(packet) * rng.uniform(0.05, 0.45 if order == 2 else 0.15), 96))
    packet[:preamble] = np.resize([0, order - 1], preamble)
    if order == 2 and rng.random() < 0.4:
        start = int(rng.integers(len(packet)))
        packet[start : start + int(min(len(packet) * 0.2, 32) * rng.random())] = rng.integers(2)
    if rng.random() < (0.5 if order == 2 else 0.1):
        return np.resize(packet, count)
    return np.where(np.arange(count) % len(packet) < preamble, np.resize(packet, count), data)


def wander(rng: Generator, num_samples: int, num_turns: float) -> np.ndarray:
    """Return a slow Gaussian process of about unit variance that changes direction some `num_turns` times."""
    knots = np.repeat(rng.standard_normal(int(num_turns) + 3), 4)
    smooth = ndimage.gaussian_filter1d(knots, 1.5)
    return np.interp(np.linspace(4, 4 + 4 * num_turns, num_samples), np.arange(len(smooth)), smooth)


def gaussian_noise(rng: Generator, num_samples: int) -> np.ndarray:
    """Return circular white noise of unit power."""
    return rng.standard_normal(2 * num_samples, np.float32).view(np.complex64) * np.float32(np.sqrt(0.5))
