"""What a capture's signal looks like."""

from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from modrec.learner.capture import Capture

_NUM_POINTS, _MOMENT = 256, 400


class Portrait(NamedTuple):
    """Pairs of x and y. Frequencies are offsets from the signal, in Hz, and times are in seconds.

    The spectrum is in dB under its peak. The envelope, of 1 at its peak, and the frequency cover a short moment.
    """

    spectrum: tuple[np.ndarray, np.ndarray]
    envelope: tuple[np.ndarray, np.ndarray]
    frequency: tuple[np.ndarray, np.ndarray]


def portrait(capture: Capture) -> Portrait:
    (low, high), rate_hz = capture.about.band or (-0.5, 0.5), capture.about.sample_rate_hz or 1
    spectrum = fft.fft(capture.samples, size := fft.next_fast_len(len(capture.samples)))
    reach = max(min(int((high - low) * size), size // 2), 8)
    bins = np.arange(-reach, reach)
    around = spectrum[(round((low + high) / 2 * size) + bins) % size]
    groups = np.array_split(np.arange(2 * reach), min(_NUM_POINTS, 2 * reach))
    power = np.array([np.mean(np.abs(around[own]) ** 2) for own in groups]) + 1e-30
    offsets = np.array([bins[own].mean() for own in groups]) * rate_hz / size

    baseband = fft.ifft(fft.ifftshift(around * (np.abs(bins) < reach / 2)))
    level, each_s = ndimage.uniform_filter1d(np.abs(baseband), 16), size / (2 * reach) / rate_hz
    first = min(int(np.argmax(level > 0.6 * level.max())) + 8, max(len(level) - _MOMENT - 1, 0))
    moment = baseband[first : first + _MOMENT + 1]
    times, envelope = each_s * np.arange(len(moment) - 1), np.abs(moment[1:])
    turns = ndimage.uniform_filter1d(moment[1:] * moment[:-1].conj(), 3)
    return Portrait(
        (offsets, 10 * np.log10(power / power.max())),
        (times, envelope / (envelope.max() + 1e-30)),
        (times, np.angle(turns) * (envelope > 0.3 * envelope.max()) / (2 * np.pi * each_s)),
    )
