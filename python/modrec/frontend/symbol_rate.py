"""Measures a signal's symbol rate, once its mode says where the clock is to be found."""

import numpy as np
from scipy import fft

from modrec.frontend.cancelling import checkpoint
from modrec.frontend.clock import MIN_EVIDENCE, Clock, edge_power, find_clock, find_staggered_clock, frequency_jumps
from modrec.frontend.measurement import Measurement

_QUICK, _SURE = 2500, 40.0  # so much time-bandwidth is tried first, and so much evidence then settles it


def symbol_rate(measurement: Measurement, label: str, family: str) -> float | None:
    """Return the symbols for each input sample, or None where there are none or they cannot be told."""
    checkpoint()
    if family not in ("ask", "psk", "qam", "fsk"):
        return None
    excerpt, band = measurement.excerpt, measurement.occupied.hull(measurement.modulation)
    quick = excerpt.head(_QUICK / band.width)
    for source in [quick] if quick is excerpt else [quick, excerpt]:
        # Narrow FSK sends over two symbols for each cycle of its bandwidth, and its clock lies in its skirts.
        passed, oversampling = (2.0, 5.5) if family == "fsk" else (1.6, 3.0)
        spectrum = source.cut_spectrum(
            band.scaled(passed).within(measurement.passband), band.centre, oversampling * band.width
        )
        spectrum /= np.abs(spectrum).max() / np.float32(len(spectrum) ** 0.5) + np.float32(1e-38)
        count = max(len(spectrum) * len(source.samples) // len(source.spectrum), 16)
        if family == "fsk":
            clock = _frequency_clock(fft.ifft(spectrum)[:count])
        elif label == "OQPSK":
            clock = find_staggered_clock(np.abs(fft.fft(fft.ifft(spectrum) ** 2)) ** 2)
        else:
            likely = 0.8 / oversampling, (1.4 if family == "ask" else 1.15) / oversampling
            clock = find_clock(edge_power(spectrum, 0.5 / oversampling)[None, :count], 0.04, 0.5, likely)
        if clock.evidence >= _SURE:
            break
    rate = len(spectrum) * source.rate / len(source.spectrum)
    return clock.rate * rate if clock.evidence >= MIN_EVIDENCE else None


def _frequency_clock(x: np.ndarray) -> Clock:
    x = x / (np.abs(x) + np.float32(0.3) * np.abs(x).mean())
    turns = x * np.roll(x, 2).conj()
    features = [frequency_jumps(turns, lag) for lag in (1, 3, 9) if 4 * lag < len(x)]
    features += [(x * np.roll(x, lag).conj()).real for lag in (3, 5)]
    return find_clock(np.stack(features), 0.008, 0.49)
