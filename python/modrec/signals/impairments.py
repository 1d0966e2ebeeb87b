"""What cheap transmitters, the air and cheap receivers do to a signal.

No function here is told the mode, so no impairment can become the cue for one.
"""

import numpy as np
from numpy.random import Generator
from scipy import fft

from modrec.signals.shaping import gaussian_noise, log_uniform, phasor, raised_cosine, wander


def transmit(rng: Generator, samples: np.ndarray, width: float) -> np.ndarray:
    """Add a random choice of drift, key-up chirp, phase noise, compression, multipath and fading."""
    size = len(samples)
    time = np.arange(size)
    freq = np.zeros(size)
    if rng.random() < 0.35:
        freq += width * log_uniform(rng, 3e-4, 0.05) * wander(rng, size, log_uniform(rng, 0.3, 4))
    if rng.random() < 0.08:  # a supply that sags and recovers
        freq += width * log_uniform(rng, 0.005, 0.04) * wander(rng, size, size * width / log_uniform(rng, 50, 1500))
    if rng.random() < 0.15:
        freq += width * rng.normal(0, 0.2) * np.exp(-time * width / log_uniform(rng, 2, 40))
    cycles = np.cumsum(freq)
    if rng.random() < 0.35:
        cycles += log_uniform(rng, 0.003, 0.04) * wander(rng, size, size * width / log_uniform(rng, 3, 100))
    samples = samples * phasor(cycles)
    if rng.random() < 0.12:
        power = np.abs(samples) ** 2
        samples = samples / (1 + (power / (power.max() * rng.uniform(0.4, 1.5) + 1e-30)) ** 2) ** 0.25
    if rng.random() < 0.25:
        echoes = samples.copy()
        for _ in range(rng.integers(1, 4)):
            delay = min(1 + int(log_uniform(rng, 0.05, 2) / width), size - 1)
            echoes[delay:] += log_uniform(rng, 0.05, 0.5) * np.exp(2j * np.pi * rng.random()) * samples[:-delay]
        samples = echoes
    if rng.random() < 0.2:
        samples = samples * np.exp(log_uniform(rng, 0.03, 0.35) * wander(rng, size, log_uniform(rng, 0.5, 8)))
    return samples.astype(np.complex64)


def scatter(rng: Generator, samples: np.ndarray, width: float) -> np.ndarray:
    """Send a signal over many paths of like strength, which cut deep notches into its band."""
    delays = np.append(0, rng.uniform(0, log_uniform(rng, 0.5, 6) / width, rng.integers(2, 9))).astype(int)
    gains = gaussian_noise(rng, len(delays))
    gains[0] = rng.uniform(0.5, 3)
    gains /= np.linalg.norm(gains)
    padded = np.pad(samples, (longest := delays.max(), 0))
    return np.sum(
        [gain * padded[longest - delay :][: len(samples)] for gain, delay in zip(gains, delays, strict=True)], 0
    )


def band_limit(rng: Generator, samples: np.ndarray, centre: float, width: float) -> np.ndarray:
    """Cut a signal's skirts off, as a transmitter's channel filter does. That gives even FM a varying envelope."""
    freq = fft.fftfreq(fft.next_fast_len(len(samples))).astype(np.float32)
    response = raised_cosine(((freq - centre + 0.5) % 1 - 0.5) / width, rng.uniform(0.05, 0.4))
    return fft.ifft(fft.fft(samples, len(freq)) * response)[: len(samples)].astype(np.complex64)


def compress(rng: Generator, samples: np.ndarray) -> np.ndarray:
    """Drive an amplifier towards saturation, which also turns the phase with the amplitude."""
    power = np.abs(samples) ** 2
    drive = power / np.float32(np.quantile(power[::8], 0.99) * log_uniform(rng, 0.3, 3) + 1e-30)
    return (samples / (1 + drive * drive) ** 0.25 * phasor(rng.normal(0, 0.04) * drive / (1 + drive))).astype(
        np.complex64
    )


def changing_gain(rng: Generator, size: int, most_db: float) -> np.ndarray:
    """Return the gain of a receiver that switches once, or whose automatic control settles after a jump."""
    since, jump_db = np.arange(size) - rng.integers(size), rng.uniform(-most_db, most_db)
    settling = size * log_uniform(rng, 0.01, 0.5) if rng.random() < 0.35 else np.inf
    return (10 ** (jump_db / 20 * (since >= 0) * np.exp(-np.abs(since) / settling))).astype(np.float32)


def colour(rng: Generator, samples: np.ndarray, passband: tuple[float, float] | None) -> np.ndarray:
    """Apply a receiver's filters."""
    freq = fft.fftfreq(fft.next_fast_len(len(samples))).astype(np.float32)
    response = filter_response(rng, freq, passband, 1e-4)
    return fft.ifft(fft.fft(samples, len(freq)) * response)[: len(samples)].astype(np.complex64)


def filter_response(
    rng: Generator, freq: np.ndarray, passband: tuple[float, float] | None, least_leak: float
) -> np.ndarray:
    """Return tilt and ripple, and a passband (centre, width) if one is given, outside which some voltage leaks."""
    centre, width = passband or (0.0, 1.0)
    place = ((freq - centre + 0.5) % 1 - 0.5) / width
    inside = np.clip(place, -0.6, 0.6)
    ripple = rng.uniform(0, 1.2) * np.cos(rng.uniform(3, 18) * inside + rng.uniform(0, 7))
    response = np.exp((rng.normal(0, 3) * inside - rng.uniform(0, 16) * inside**2 + ripple) / 8.686)
    if rng.random() < 0.3:  # the fine ripple of a long filter, or a hollow around the centre
        period = log_uniform(rng, 0.01, 0.1) if rng.random() < 0.5 else rng.uniform(0.8, 1.5)
        response = response * np.exp(
            -rng.uniform(0, 1 if period < 0.5 else 3) * np.cos(2 * np.pi * inside / period) / 8.686
        )
    if passband:
        response = response * (raised_cosine(place, log_uniform(rng, 0.03, 0.3)) + log_uniform(rng, least_leak, 0.1))
    if rng.random() < 0.3:  # an analogue filter's uneven delay
        response = response * phasor(rng.normal(0, 0.5) * inside**2)
    return response


def dc_offset(rng: Generator, size: int) -> np.ndarray:
    """Return a direct-conversion receiver's offset, of about unit power: steady, or with flicker noise."""
    offset = np.full(size, np.exp(2j * np.pi * rng.random()))
    if rng.random() < 0.5:
        corner, freq = log_uniform(rng, 1e-4, 3e-3), fft.fftfreq(fft.next_fast_len(size))
        flicker = fft.ifft(gaussian_noise(rng, len(freq)) / (np.abs(freq) + corner) ** rng.uniform(0.6, 1.5))[:size]
        flicker = flicker.real * offset[0] if rng.random() < 0.4 else flicker
        offset += flicker / flicker.std() * log_uniform(rng, 0.03, 0.7)
    return offset.astype(np.complex64)


def unbalance(samples: np.ndarray, image_db: float, phase: float = 0.0) -> np.ndarray:
    """Add the mirror image that IQ imbalance makes, `image_db` relative to the signal."""
    return samples + np.complex64(10 ** (image_db / 20) * np.exp(1j * phase)) * samples.conj()


def clip(samples: np.ndarray, limit: float) -> np.ndarray:
    """Limit I and Q each, as a converter does."""
    return np.clip(samples.view(np.float32), -limit, limit).view(np.complex64)


def quantise(samples: np.ndarray, step: float, mid_rise: bool = True) -> np.ndarray:
    """Round I and Q to a converter's levels; with `mid_rise`, zero is not one of them."""
    shift = np.float32(0.5 * mid_rise)
    return ((np.rint(samples.view(np.float32) / np.float32(step) - shift) + shift) * np.float32(step)).view(
        np.complex64
    )
