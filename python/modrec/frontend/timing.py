"""A signal's timing: how long its pulses, gaps and tones last. It tells apart systems that share a mode."""

import numpy as np
from scipy import ndimage

from modrec.frontend.measurement import Measurement

_SHORTEST_OCTAVE, _NUM_OCTAVES, _BINS_EACH = -26, 28, 12  # from 15 ns to 4 s
_BLUR_BINS = 1.6  # about a tenth, which cheap transmitters' clocks and pulse widths stray by
PULSES, GAPS, TONES = range(3)
SHAPE = (3, _NUM_OCTAVES * _BINS_EACH)


def _runs(values: np.ndarray, low: float, high: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the lengths of the whole runs above `high` and below `low`. Between the two, a run goes on."""
    decided = np.flatnonzero((values > high) | (values < low))
    is_high = values[decided] > high
    changes = np.flatnonzero(np.diff(is_high)) + 1
    lengths, levels = np.diff(decided[changes]), is_high[changes[:-1]]
    return lengths[levels], lengths[~levels]


def _histogram(seconds: np.ndarray) -> np.ndarray:
    """Return a row of unit length, so that the product of two is 1 where they are alike and 0 where they never meet."""
    bins = np.clip((np.log2(seconds) - _SHORTEST_OCTAVE) * _BINS_EACH, 0, SHAPE[1] - 1).astype(int)
    shares = ndimage.gaussian_filter1d(np.bincount(bins, np.sqrt(seconds), SHAPE[1]).astype(float), _BLUR_BINS)
    return np.sqrt(shares / (shares.sum() + 1e-30))


def timing_of(measurement: Measurement, samples_per_second: float) -> np.ndarray:
    excerpt, band = measurement.excerpt, measurement.occupied.hull(measurement.modulation)
    samples = excerpt.cut(band.scaled(1.3).within(measurement.passband), band.centre, 6 * band.width)
    each = len(excerpt.samples) / excerpt.rate / len(samples) / samples_per_second
    envelope = ndimage.uniform_filter1d(np.abs(samples), 5)
    top = np.median(envelope[envelope >= 0.5 * np.quantile(envelope, 0.99)])
    freq = np.angle(ndimage.uniform_filter1d(samples[1:] * samples[:-1].conj(), 5))
    low, high = np.quantile(freq[envelope[1:] >= 0.5 * top], [0.1, 0.9])
    tones = np.concatenate(_runs(freq, 0.65 * low + 0.35 * high, 0.35 * low + 0.65 * high))
    rows = *_runs(envelope, 0.4 * top, 0.6 * top), tones
    return np.stack([_histogram(lengths * each) for lengths in rows]).astype(np.float32)
