"""Finds a symbol clock in isolated samples. Rates are in symbols a sample."""

from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage

MIN_EVIDENCE = 16.0  # a line's power over its surroundings; noise passes this once in about 10,000 searches


@dataclass(frozen=True)
class Clock:
    """A spectral line: its frequency, and how far it stands out."""

    rate: float
    evidence: float

    def first_peak(self, feature: np.ndarray) -> float:
        """Return where the feature's component at this rate first peaks, in samples."""
        tone = np.exp(np.arange(len(feature)) * (-2j * np.pi * self.rate))
        return float(-np.angle(np.dot(feature - feature.mean(), tone)) / (2 * np.pi)) % 1 / self.rate


def _standing_out(power: np.ndarray) -> np.ndarray:
    """Return power over its local level, which the mean logarithm estimates whatever lines there are."""
    level = ndimage.uniform_filter1d(np.log(power + np.float32(1e-20)), min(max(len(power) // 40, 31), 127))
    return power / (np.exp(level) * np.float32(1.78))


def _refined(power: np.ndarray, peak: int) -> float:
    left, top, right = np.sqrt(power.take([peak - 1, peak, peak + 1], mode="wrap").astype(float)) + 1e-30
    return peak + float(np.clip(0.5 * (left - right) / min(left - 2 * top + right, -1e-30), -0.5, 0.5))


def find_clock(features: np.ndarray, lowest: float, highest: float) -> Clock:
    """Return the fundamental of the clearest line in any row of `features`, which peak once a symbol."""
    size = fft.next_fast_len(2 * features.shape[1], real=True)
    powers = np.abs(fft.rfft(features - features.mean(1, keepdims=True), size)) ** 2
    first, stop = max(int(lowest * size), 16), min(int(highest * size), size // 2)
    best = Clock(0.4, 0.0)
    for power in powers if stop > first else ():
        evidence = _standing_out(power)[first:stop]
        # Harmonics can stand out more than the fundamental, but they are weaker.
        clear = evidence >= min(max(MIN_EVIDENCE, 0.1 * evidence.max()), evidence.max())
        peak = int(np.argmax(power[first:stop] * clear)) + first
        if evidence.max() > best.evidence:
            for divisor in (4, 3, 2):
                lower = round(peak / divisor) - 1
                if lower >= first and (clear * power[first:stop])[lower - first :][:3].max() > 0.4 * power[peak]:
                    break
            else:
                divisor = 1
            best = Clock(_refined(power, peak) / divisor / size, float(evidence.max()))
    return best


def find_staggered_clock(squared_power: np.ndarray) -> Clock:
    """Return the clock of offset QPSK, whose square has a line a symbol rate to each side of twice the carrier."""
    size = len(squared_power)
    evidence = _standing_out(squared_power)
    upper, lower = (int(a * size) + int(evidence[int(a * size) : int(b * size)].argmax()) for a, b in ((0.06, 0.5), (0.5, 0.94)))
    rate = (_refined(squared_power, upper) + size - _refined(squared_power, lower)) / (2 * size)
    return Clock(rate, float(min(evidence[upper], evidence[lower])))
