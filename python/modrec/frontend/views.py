"""What the network sees of a signal: a fixed set of views that show neither its gain, its offset nor its rate."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import fft, ndimage

from modrec.frontend.band import Band
from modrec.frontend.clock import Clock, edge_power, find_clock, frequency_jumps, smoothed
from modrec.frontend.measurement import Measurement
from modrec.frontend.sightings import Sighting
from modrec.signals.shaping import raised_cosine

VERSION = 1  # a bundle names the version of the views that it was trained on
OVERSAMPLING = 2.5  # samples for each cycle of the modulation's bandwidth
MAX_SAMPLES = 8192
MIN_TIME_BANDWIDTH = 48  # a tone or a lone pulse is shown with this much of its surroundings

SHAPES = {
    "wave": (2, 1024),  # I and Q; a short burst repeats to fill it
    "slow": (3, 512),  # amplitude, frequency and coherence, 16 samples a point
    "lines": (9, 256),  # spectra of x, x^2, x^4, x^8; on a log axis, of four features, and the autocorrelation
    "levels": (6, 64),  # histograms: amplitude, frequency twice; at symbol instants, amplitude, phase step, frequency
    "facts": (9,),  # SNR, valid length, and the like
}
TWO_SIDED_LINES = (0, 1, 2, 3)
SIGNED_LEVELS = (1, 2, 4, 5)


@dataclass(frozen=True)
class Views:
    """The network's inputs, and how much signal they show: its duration times its bandwidth."""

    arrays: dict[str, np.ndarray]
    time_bandwidth: float


def make_views(measurement: Measurement, sighting: Sighting) -> Views:
    excerpt = measurement.excerpt
    duration = len(excerpt.samples) / excerpt.rate
    band = Band(measurement.modulation.centre, min(max(measurement.modulation.width, MIN_TIME_BANDWIDTH / duration), 1))
    spectrum = excerpt.cut_spectrum(
        band.scaled(1.5).within(measurement.passband), band.centre, OVERSAMPLING * band.width
    )
    rate = len(spectrum) * excerpt.rate / len(excerpt.spectrum)
    spectrum /= np.abs(spectrum).max() + np.float32(1e-38)
    whole = fft.ifft(spectrum)[: max(round(duration * rate), 16)]
    x = _liveliest(whole, MAX_SAMPLES)
    x = x / (np.sqrt(np.mean(x.real**2 + x.imag**2)) + np.float32(1e-20))

    amplitude = np.abs(x)
    turns = np.concatenate([x[1:] * x[:-1].conj(), x[-1:] * x[-2:-1].conj()])
    frequencies = [np.angle(smoothed(turns, length)) for length in (2, 5, 14)]
    padded = fft.fft(x, max(1 << (len(x) - 1).bit_length(), 256))
    edges = edge_power(padded, 0.5 / OVERSAMPLING)[: len(x)]
    strength = np.minimum(amplitude, 1)
    limited = turns / (np.abs(turns) + np.float32(0.3))
    jumps = np.stack([frequency_jumps(limited, lag) for lag in (1, 2, 5)])
    linear = find_clock(edges[None], 0.04, 0.5, (0.8 / OVERSAMPLING, 0.5))
    keyed = find_clock(jumps, 0.012, 0.5)

    squared = x * x / (np.sqrt(amplitude) + np.float32(1e-6))
    fourth = squared * squared / (amplitude + np.float32(1e-6))
    eighth = fourth * fourth / (amplitude**2 + np.float32(1e-6))
    powers = np.abs(fft.fft(np.stack([x, squared, fourth, eighth]), len(padded))) ** 2
    features = np.stack([amplitude, edges, frequencies[0] * strength, jumps[1]])
    feature_powers = np.abs(fft.rfft(features - features.mean(1, keepdims=True), len(padded))) ** 2
    lines = [
        _pooled(fft.fftshift(powers, -1)),
        _on_log_axis(feature_powers, 2000),
        _autocorrelation(spectrum, len(whole)),
    ]

    levels = [_histogram(smoothed(amplitude, 3), 0, 2.6)]
    levels += [_histogram(f, -1.8, 1.8, strength**2) for f in frequencies[1:]]
    levels += [*_linear_levels(padded, len(x), linear), _frequency_levels(turns, jumps[1], keyed)]
    time_bandwidth = len(whole) / OVERSAMPLING
    facts = [
        np.clip(measurement.snr_db(band), -10, 40) / 20,
        np.log(len(x) / OVERSAMPLING / 500) / 2,
        np.log(measurement.occupied.width / band.width) / 3,
        sighting.opens and sighting.closes,
        sighting.fills,
        sighting.has_sidebands,
        np.log1p(linear.evidence) / 4,
        np.log1p(keyed.evidence) / 4,
        min(measurement.passband.width / band.width, 1.5) - 1,
    ]
    wave = np.resize(_liveliest(x, SHAPES["wave"][1]), SHAPES["wave"][1])
    arrays = {
        "wave": np.stack([wave.real, wave.imag]),
        "slow": _slow(amplitude, turns),
        "lines": np.concatenate(lines),
        "levels": np.stack(levels),
        "facts": np.array(facts),
    }
    return Views({name: array.astype(np.float32) for name, array in arrays.items()}, time_bandwidth)


def _liveliest(x: np.ndarray, length: int) -> np.ndarray:
    """Return the `length` samples that change the most, which avoids pauses and bare carrier."""
    if len(x) <= length:
        return x
    change = np.cumsum(np.abs(x[1:] - x[:-1]), dtype=float)
    first = int(np.argmax(change[length - 1 :] - change[: len(change) - length + 1]))
    return x[first : first + length]


def _log_scaled(powers: np.ndarray, reference: np.ndarray) -> np.ndarray:
    return np.log10(powers / (reference.mean(1, keepdims=True) + 1e-20) + 1e-3) / 2


def _pooled(powers: np.ndarray) -> np.ndarray:
    """Return spectra in 256 points, by the maximum of lightly smoothed bins, so that lines survive."""
    each = powers.shape[1] // 256
    smooth = ndimage.uniform_filter1d(powers.astype(float), max(each // 4, 1), mode="wrap")
    return _log_scaled(np.maximum.reduceat(np.abs(smooth), np.arange(0, powers.shape[1], each), 1), powers)


@cache
def _log_starts(size: int, span: int) -> np.ndarray:
    return np.minimum(np.geomspace(size / span, size, 257)[:-1].astype(int), size - 1)


def _on_log_axis(powers: np.ndarray, span: int) -> np.ndarray:
    return _log_scaled(np.maximum.reduceat(powers, _log_starts(powers.shape[1], span), 1), powers)


def _autocorrelation(spectrum: np.ndarray, count: int) -> np.ndarray:
    """Return the autocorrelation in units of its scatter for noise. OFDM's prefix shows here, as does any repeat."""
    power = spectrum.real**2 + spectrum.imag**2
    # Flatten the spectrum first, so that neither tilt nor a spur hides the peak.
    level = ndimage.uniform_filter1d(power.astype(float), max(len(power) // 128, 32), mode="wrap")
    flat = np.minimum(power / (np.abs(level) + 0.05 * power.mean() + 1e-30), 6).astype(np.float32)
    values = np.zeros(20000, np.float32)
    usable = min(count // 2, len(values))
    values[:usable] = np.abs(fft.rfft(flat))[:usable] / (np.sqrt(np.dot(flat, flat) / 2) + 1e-20)
    return np.log(np.maximum.reduceat(values, _log_starts(len(values), 2500)) / 2 + 0.5)[None]


def _histogram(values: np.ndarray, low: float, high: float, weights: np.ndarray | None = None) -> np.ndarray:
    counts = np.bincount(np.clip((values - low) * (64 / (high - low)), 0, 63).astype(np.intp), weights, 64)
    return np.sqrt(counts * (32 / (counts.sum() + 1e-20)))


def _linear_levels(spectrum: np.ndarray, count: int, clock: Clock) -> list[np.ndarray]:
    """Return histograms of amplitude and phase step after a matched filter, at the symbol instants."""
    size, rate = len(spectrum), clock.rate if clock.evidence > 12 else 1 / OVERSAMPLING
    filtered = spectrum * np.sqrt(raised_cosine(fft.fftfreq(size, rate), 0.35)).astype(np.float32)
    fine = fft.ifft(np.concatenate([filtered[: size // 2], np.zeros(3 * size, np.complex64), filtered[size // 2 :]]))
    first = Clock(rate, 0).first_peak(np.abs(fine[: 4 * count : 4]) ** 2)
    instants = 4 * np.arange(first, max(count - 1, first + 2 / rate), 1 / rate)
    index = np.minimum(instants.astype(np.intp), len(fine) - 2)
    symbols = fine[index] + (fine[index + 1] - fine[index]) * np.minimum(instants - index, 1)
    symbols /= np.sqrt(np.mean(np.abs(symbols) ** 2)) + 1e-30
    steps = symbols[1:] * symbols[:-1].conj()
    return [_histogram(np.abs(symbols), 0, 2.2), _histogram(np.angle(steps), -np.pi, np.pi, np.abs(steps))]


def _frequency_levels(turns: np.ndarray, jumps: np.ndarray, clock: Clock) -> np.ndarray:
    """Return a histogram of the frequency in the middle of each symbol."""
    period = 1 / clock.rate
    middles = np.arange(clock.first_peak(jumps) + period / 2 - 0.5, len(turns) - 1, period)
    phase = np.cumsum(np.angle(smoothed(turns, max(int(period / 4), 1) | 1)), dtype=float)
    time = np.arange(len(phase)) + 0.5
    half = 0.35 * period
    return _histogram(
        (np.interp(middles + half, time, phase) - np.interp(middles - half, time, phase)) / (2 * half), -1.8, 1.8
    )


def _slow(amplitude: np.ndarray, turns: np.ndarray) -> np.ndarray:
    count = len(amplitude) // 16
    power = (amplitude[: 16 * count] ** 2).reshape(count, 16).mean(1)
    turn = turns[: 16 * count].reshape(count, 16).mean(1)
    rows = [np.sqrt(power) - 1, np.angle(turn) * np.minimum(power * 3, 1), np.abs(turn) / (power + 0.02) - 0.7]
    return np.stack(rows)[:, np.arange(SHAPES["slow"][1]) % count]
