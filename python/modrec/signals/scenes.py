"""Scenes: transmissions placed in noise, with their truth."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import fft

from modrec.records.errors import ModrecError
from modrec.records.truth import Truth
from modrec.signals.impairments import transmit
from modrec.signals.modes import GENERATORS
from modrec.signals.shaping import gaussian_noise, phasor


@dataclass(frozen=True)
class Emitter:
    """A transmitter to place in a scene.

    Attributes:
        width_hz: Roughly the bandwidth; the truth has the measured one.
        bursts: The first sample and the length of each transmission. None lasts for the whole scene.
        tidy: Keep to shaped pulses and modest deviations, as a licensed channel requires.
        impaired: Add a cheap transmitter's and the channel's impairments.
    """

    label: str
    freq_offset_hz: float
    width_hz: float
    snr_db: float
    bursts: Sequence[tuple[int, int]] | None = None
    tidy: bool = True
    impaired: bool = False


@dataclass(frozen=True)
class Scene:
    samples: np.ndarray
    sample_rate_hz: float
    truths: list[Truth]


def occupied_band(samples: np.ndarray, without_carrier: bool = False) -> tuple[float, float]:
    """Return the centre and width, in cycles a sample, of the band that holds 95% of clean samples' power."""
    size = fft.next_fast_len(len(samples))
    power = fft.fftshift(np.abs(fft.fft(samples - samples.mean() * without_carrier, size)) ** 2)
    cumulative = np.cumsum(power, dtype=float)
    low, high = np.searchsorted(cumulative, np.array([0.025, 0.975]) * cumulative[-1])
    return float((low + high) / 2 - size // 2) / size, float(high - low + 1) / size


def _power_while_on(samples: np.ndarray, bandwidth: float) -> float:
    """Return the mean power, leaving out silences that are too long to be part of the keying."""
    power = np.abs(samples) ** 2
    on = np.flatnonzero(power > 0.01 * power.mean())
    gaps = np.diff(on)
    return float(power.sum(dtype=float)) / (1 + int(gaps[gaps < 48 / bandwidth].sum())) + 1e-30


def add_emitter(rng: Generator, band: np.ndarray, emitter: Emitter, rate_hz: float, noise_power: float) -> list[Truth]:
    """Add an emitter's transmissions to `band`, in place, at its SNR over white noise of `noise_power`."""
    if emitter.label not in GENERATORS:
        raise ModrecError(f"no generator for {emitter.label!r}; there are {', '.join(GENERATORS)}")
    bursts = emitter.bursts or [(0, len(band))]
    width = emitter.width_hz / rate_hz
    waveform = GENERATORS[emitter.label](rng, sum(count for _, count in bursts), width, emitter.tidy)
    clean = waveform.samples.astype(np.complex64)
    centre, bandwidth = occupied_band(clean, without_carrier=emitter.label == "AM")
    # A tone has no width of its own, so its SNR is stated in a twentieth of the nominal one.
    bandwidth = max(bandwidth, 4 / bursts[0][1], width / 20)
    gain = np.sqrt(10 ** (emitter.snr_db / 10) * noise_power * bandwidth / _power_while_on(clean, bandwidth))
    truths, used = [], 0
    for start, count in bursts:
        burst = clean[used : used + count]
        used += count
        if emitter.impaired:
            burst = transmit(rng, burst, min(width, 4 * bandwidth))
        carrier = phasor(emitter.freq_offset_hz / rate_hz * np.arange(count) + rng.random())
        band[start : start + count] += np.float32(gain) * burst * carrier
        symbol_rate_hz = waveform.symbol_rate and waveform.symbol_rate * rate_hz
        centre_hz = emitter.freq_offset_hz + centre * rate_hz
        truths.append(
            Truth(emitter.label, start, count, centre_hz, bandwidth * rate_hz, emitter.snr_db, symbol_rate_hz)
        )
    return truths


def random_emitters(
    rng: Generator, modes: Sequence[str], count: int, num_samples: int, rate_hz: float
) -> list[Emitter]:
    """Return transmitters at 15 to 30 dB, each in a slot of its own and on for a third of the time or more."""
    slot_hz, emitters = 0.9 * rate_hz / count, []
    for number in range(count):
        length = int(num_samples * rng.uniform(1 / 3, 0.95))
        burst = int(rng.integers(num_samples - length)), length
        centre_hz = (number - (count - 1) / 2 + rng.uniform(-0.1, 0.1)) * slot_hz
        mode, width_hz = modes[rng.integers(len(modes))], slot_hz * rng.uniform(0.1, 0.35)
        emitters.append(Emitter(mode, centre_hz, width_hz, rng.uniform(15, 30), [burst]))
    return emitters


def render(
    emitters: Sequence[Emitter], num_samples: int, sample_rate_hz: float, seed: int, noise_dbfs: float = -40.0
) -> Scene:
    """Return the emitters in white noise whose power over the whole band is `noise_dbfs`."""
    noise_power = 10 ** (noise_dbfs / 10)
    band = gaussian_noise(np.random.default_rng([seed, 0]), num_samples) * np.float32(np.sqrt(noise_power))
    truths = []
    for number, emitter in enumerate(emitters, 1):
        truths += add_emitter(np.random.default_rng([seed, number]), band, emitter, sample_rate_hz, noise_power)
    return Scene(band, sample_rate_hz, truths)
