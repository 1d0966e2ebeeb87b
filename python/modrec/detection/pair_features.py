"""What the verifier is told of a detection: how the detector saw it, and how it lies to stronger signals.

Sidelobes, spectral lines, mirror images and harmonics come and go with their source, far below it and at places
that follow from its own. The verifier learns that from these figures.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from modrec.detection.detection import Detection
from modrec.dsp.band import wrap
from modrec.dsp.stft import FRAMES_EACH

NUM_FEATURES = 19 + 2 * 11
_HARMONICS = np.array([-3, 3, 5, -7])  # the multiples of its frequency at which clipping repeats a signal
_NEAR_ROWS = 8  # within which a signal counts as being on at the same time


class Box(NamedTuple):
    """A transmission, as the spectrogram of `size` bins found it."""

    start: int
    stop: int
    centre: float
    width: float
    power: float
    size: int


def _bels(ratio: float) -> float:
    return float(np.clip(np.log10(ratio + 1e-30), -7, 7))


def features_of(parts: Sequence[Detection], whole: Detection, size: int, others: np.ndarray) -> np.ndarray:
    """`parts` are the detections that make up `whole`, and `others` has a `Box` in each row."""
    row, band = FRAMES_EACH * size, whole.band
    lengths = np.array([part.stop - part.start for part in parts])
    figures = np.array([(*part.evidence, np.log(part.band.width)) for part in parts])
    *evidence, log_width = lengths @ figures / lengths.sum()
    own = [
        *(*evidence, figures[:, 0].max(), np.abs(figures[:, -1] - log_width).mean()),
        *(_bels(band.width * size), _bels((whole.stop - whole.onset) / row), _bels(band.width)),
        _bels(whole.power / (whole.floor * band.width) + 0.1),
        min(lengths.sum() / (whole.stop - whole.start), 2),
        _bels(1 + min(abs(band.centre) * size, 10)),
        *(whole.is_resolved, whole.opens, whole.closes, whole.onset == 0),
    ]
    starts, stops, centres, widths, powers, _ = others.T
    is_near = (
        (starts < whole.stop + _NEAR_ROWS * row) & (stops > whole.start - _NEAR_ROWS * row) & (powers > whole.power)
    )
    if not is_near.any():
        return np.array(own + [0] * (NUM_FEATURES - len(own)), np.float32)
    skirts = powers / widths / (1 + (wrap(centres - band.centre) / widths) ** 2)
    sources = [others[np.argmax(measure * is_near)] for measure in (skirts, powers)]
    return np.array(own + [value for box in sources for value in _pair(whole, Box(*box), others, row)], np.float32)


def _pair(own: Detection, source: Box, others: np.ndarray, row: int) -> list[float]:
    band, apart = own.band, abs(wrap(own.band.centre - source.centre))
    starts, stops = others[np.abs(wrap(others[:, 2] - source.centre)) < source.width / 2, :2].T  # all of its bursts
    shared = (np.minimum(stops, own.stop) - np.maximum(starts, own.start)).clip(0).sum() / (own.stop - own.start)
    from_harmonics = np.abs(wrap(band.centre - _HARMONICS * source.centre)) / (
        np.abs(_HARMONICS) * source.width + band.width
    )
    return [
        *(1, _bels(source.power / own.power), _bels(source.width / band.width), _bels(0.1 + apart / source.width)),
        _bels(0.1 + apart / band.width),
        min(shared, 1),
        _bels((source.stop - source.start) / (own.stop - own.onset)),
        _bels(1 + np.abs(starts - own.onset).min() / row),
        _bels(1 + (np.abs(stops - own.stop).min() if own.closes else max(own.stop - stops.max(), 0)) / row),
        _bels(0.1 + abs(wrap(band.centre + source.centre)) / (source.width + band.width)),
        _bels(0.1 + from_harmonics.min()),
    ]
