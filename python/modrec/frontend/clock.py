"""Finds a symbol clock in isolated samples. Rates are in symbols a sample."""

from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage

from modrec.signals.shaping import phasor

MIN_EVIDENCE = 16.0  # a line's power over its surroundings; noise passes this once in about 10,000 searches


@dataclass(frozen=True)
class Clock:
    """A spectral line: its frequency, and how far it stands out."""

    rate: float
    evidence: float

    def first_peak(self, feature: np.ndarray) -> float:
        """Return where the feature's component at this rate first peaks, in samples."""
        tone = phasor(np.arange(len(feature)) * -self.rate)
        return float(-np.angle(np.dot(feature - feature.mean(), tone)) / (2 * np.pi)) % 1 / self.rate


def _standing_out(power: np.ndarray) -> np.ndarray:
    """Return power over the mean around it. A repeated packet's many lines raise that mean; a clock's does not."""
    power, reach = power.astype(float), min(max(len(power) // 16, 48), 600) | 1
    around = reach * ndimage.uniform_filter1d(power, reach) - 7 * ndimage.uniform_filter1d(power, 7)
    return power / (np.abs(around) / (reach - 7) + 1e-6 * power.mean() + 1e-30)


def _refined(power: np.ndarray, peak: int) -> float:
    left, top, right = np.sqrt(power.take([peak - 1, peak, peak + 1], mode="wrap").astype(float)) + 1e-30
    return peak + float(np.clip(0.5 * (left - right) / min(left - 2 * top + right, -1e-30), -0.5, 0.5))


def find_clock(features: np.ndarray, lowest: float, highest: float, likely: tuple[float, float] = (0, 0)) -> Clock:
    """Return the fundamental of the clearest line in any row of `features`, which peak once a symbol.

    A line in the `likely` range of rates counts for more, since there are fewer places there for noise to peak.
    """
    size = fft.next_fast_len(int(1.5 * features.shape[1]), real=True)
    powers = np.abs(fft.rfft(features - features.mean(1, keepdims=True), size)) ** 2
    first, stop = max(int(lowest * size), 16), min(int(highest * size), size // 2)
    best = Clock(0.4, 0.0)
    for power in powers if stop > first else ():
        evidence = _standing_out(power)
        evidence[int(likely[0] * size) : int(likely[1] * size)] *= 1.6
        peak = first + int(evidence[first:stop].argmax())
        if evidence[peak] > best.evidence:
            # A harmonic can stand out more than its fundamental, but is weaker unless the band's edges were favoured.
            least = 0.15 if likely[1] else 0.8
            lower = (
                (divisor, round(peak / divisor) + np.arange(-1, 2))
                for divisor in (7, 6, 5, 4, 3, 2)
                if peak >= first * divisor
            )
            clear = (
                d
                for d, bins in lower
                if power[bins].max() > least * power[peak] and evidence[bins].max() > max(12, 0.05 * evidence[peak])
            )
            best = Clock(_refined(power, peak) / next(clear, 1) / size, float(evidence[peak]))
    return best


def edge_power(spectrum: np.ndarray, half_width: float) -> np.ndarray:
    """Return the power at a band's edges, sample by sample. A linear modulation's clock comes from there."""
    weights = np.minimum(np.abs(fft.fftfreq(len(spectrum)).astype(np.float32)) / half_width, 1)
    edges = fft.ifft(spectrum * (weights * weights * weights))
    return edges.real**2 + edges.imag**2


def smoothed(values: np.ndarray, length: int) -> np.ndarray:
    """Return the moving mean, centred."""
    pairs = values.view(np.float32).reshape(len(values), -1)
    return ndimage.uniform_filter1d(pairs, length, axis=0).view(values.dtype).ravel()


def frequency_jumps(turns: np.ndarray, lag: int) -> np.ndarray:
    """Return how far the frequency changes across `2 * lag` samples, given each sample times the last's conjugate."""
    mean = smoothed(turns, 2 * lag)
    jumps = np.zeros(len(turns), np.float32)
    jumps[lag:-lag] = np.abs(mean[2 * lag :] - mean[: -2 * lag]) ** 2
    return jumps


def find_staggered_clock(squared_power: np.ndarray) -> Clock:
    """Return the clock of offset QPSK, whose square has a line a symbol rate to each side of twice the carrier."""
    size = len(squared_power)
    evidence = _standing_out(squared_power)
    clear = (
        np.where(evidence > max(12, 0.1 * evidence.max()), squared_power, 0) + 1e-9 * squared_power.mean() * evidence
    )
    upper, lower = (
        int(a * size) + int(clear[int(a * size) : int(b * size)].argmax()) for a, b in ((0.06, 0.5), (0.5, 0.94))
    )
    rate = (_refined(squared_power, upper) + size - _refined(squared_power, lower)) / (2 * size)
    return Clock(rate, float(min(evidence[upper], evidence[lower])))
