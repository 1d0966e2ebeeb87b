"""A capture drawn in three lines of text."""

import numpy as np
from scipy import fft

from modrec.learner.capture import Capture

_BARS, _WIDTH = np.array(list("▁▂▃▄▅▆▇█")), 64


def _bars(values: np.ndarray) -> str:
    means = np.array([part.mean() for part in np.array_split(values, min(_WIDTH, len(values)))])
    return "".join(_BARS[np.rint(7 * (means - means.min()) / (np.ptp(means) or 1)).astype(int)])


def sketch(capture: Capture) -> str:
    """Show the spectrum around the signal, its level over the capture, and its frequency over a moment."""
    low, high = capture.about.band or (-0.5, 0.5)
    spectrum, size = fft.fft(capture.samples), len(capture.samples)
    reach = max(min(int((high - low) * size), size // 2), 8)
    around = spectrum[(round((low + high) / 2 * size) + np.arange(-reach, reach)) % size]
    baseband = fft.ifft(fft.ifftshift(around * (np.abs(np.arange(-reach, reach)) < reach / 2)))
    power, level = np.abs(around) ** 2, np.abs(baseband)
    first = min(int(np.argmax(level > 0.6 * level.max())) + 20, max(len(level) - 9 * _WIDTH, 0))
    moment = baseband[first : first + 8 * _WIDTH + 1]
    rows = {
        "spectrum": np.log([part.mean() + 1e-30 for part in np.array_split(power, min(_WIDTH, len(power)))]),
        "level": level,
        "frequency": np.angle(moment[1:] * moment[:-1].conj()),
    }
    return "\n".join(f"{name:>9}  {_bars(values)}" for name, values in rows.items())
