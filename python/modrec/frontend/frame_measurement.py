"""Rough measurements of single frames, many at a time."""

from typing import NamedTuple

import numpy as np
from scipy import fft

from modrec.frontend.slicer import frame_power

_LEAST_POWER = 1e-20


class FrameMeasurements(NamedTuple):
    """Frequencies are in cycles a sample."""

    centre: np.ndarray
    width: np.ndarray
    snr_db: np.ndarray
    power_dbfs: np.ndarray


def measure_frames(frames: np.ndarray) -> FrameMeasurements:
    """Measure the band that holds 95% of what stands above each frame's noise. Real frames have positive ones alone."""
    count, length = frames.shape
    windowed = frames * np.hanning(length + 2)[1:-1].astype(np.float32)
    is_complex = np.iscomplexobj(frames)
    spectrum = np.abs(fft.fftshift(fft.fft(windowed), 1) if is_complex else fft.rfft(windowed)) ** 2
    size = spectrum.shape[1]
    floor = np.partition(spectrum, size // 4, 1)[:, size // 4] / 0.288  # the lower quartile of noise, over its mean
    excess = np.maximum(spectrum - 4 * floor[:, None], 0).cumsum(1)
    low, high = ((excess < share * excess[:, -1:]).sum(1) for share in (0.025, 0.975))
    high = np.where(excess[:, -1] > 0, high + 1, size)

    total = np.pad(spectrum.cumsum(1, dtype=float), ((0, 0), (1, 0)))
    rows, margin = np.arange(count), (high - low) // 4 + 2
    first, last = np.maximum(low - margin, 0), np.minimum(high + margin, size)
    num_outside = size - (last - first)
    outside = total[:, -1] - total[rows, last] + total[rows, first]
    floor = np.where(num_outside >= size / 8, outside / np.maximum(num_outside, 1), floor)
    snr = (total[:, -1] - size * floor) / ((high - low) * floor + _LEAST_POWER)
    return FrameMeasurements(
        ((low + high - 1) / 2 - is_complex * (length // 2)) / length,
        (high - low) / length,
        10 * np.log10(np.clip(snr, 0.01, 1e10)),
        10 * np.log10(frame_power(frames).astype(float) + _LEAST_POWER),
    )
