"""Rough measurements of single frames, many at a time."""

from functools import cache, reduce
from typing import NamedTuple

import numpy as np
from scipy import fft

from modrec.frontend.slicer import frame_power

_LEAST_POWER = 1e-20
_MOST_GROUPS = 256


class FrameMeasurements(NamedTuple):
    """Frequencies are in cycles a sample."""

    centre: np.ndarray
    width: np.ndarray
    snr_db: np.ndarray
    power_dbfs: np.ndarray


@cache
def _window(length: int) -> np.ndarray:
    return np.hanning(length + 2)[1:-1].astype(np.float32)


def _grouped(bins: np.ndarray, each: int) -> np.ndarray:
    return reduce(np.add, (bins[:, first : bins.shape[1] // each * each : each] for first in range(each)))


def measure_frames(frames: np.ndarray) -> FrameMeasurements:
    """Measure the band that holds 95% of what stands above each frame's noise. Real frames have positive ones alone."""
    length = frames.shape[1]
    windowed = frames * _window(length)
    is_complex = np.iscomplexobj(frames)
    spectrum = np.square(np.abs(fft.fftshift(fft.fft(windowed), 1) if is_complex else fft.rfft(windowed)))
    # Sums along a row are sequential, and cost more than the transform. So long frames' bins go in groups.
    each = max(spectrum.shape[1] // _MOST_GROUPS, 1)
    size = spectrum.shape[1] // each
    some = spectrum[:, :: max(spectrum.shape[1] // 64, 1)]
    floor = np.partition(some, some.shape[1] // 4, 1)[:, some.shape[1] // 4] / 0.288  # noise's lower quartile
    excess = _grouped(np.maximum(spectrum - 4 * floor[:, None], 0), each).cumsum(1)
    low, high = ((excess >= share * excess[:, -1:]).argmax(1) for share in (0.025, 0.975))
    high = np.where(excess[:, -1] > 0, high + 1, size)

    spectrum, margin, places = _grouped(spectrum, each), (high - low) // 4 + 2, np.arange(size, dtype=np.int32)
    first, last = np.maximum(low - margin, 0).astype(np.int32), np.minimum(high + margin, size).astype(np.int32)
    num_outside = size - (last - first)
    outside = np.einsum("ij,ij->i", spectrum, (places < first[:, None]) | (places >= last[:, None]))
    floor = np.where(num_outside >= size / 8, outside / np.maximum(num_outside, 1), floor * each)
    snr = (np.einsum("ij->i", spectrum) - size * floor) / ((high - low) * floor + _LEAST_POWER)
    low, high = low * each, high * each
    return FrameMeasurements(
        ((low + high - 1) / 2 - is_complex * (length // 2)) / length,
        (high - low) / length,
        10 * np.log10(np.clip(snr, 0.01, 1e10)),
        10 * np.log10(frame_power(frames).astype(float) + _LEAST_POWER),
    )
