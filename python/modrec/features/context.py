"""What the verifier is told of a detection: how the detector saw it, how it lies to others, and what it holds.

Sidelobes, spectral lines, mirror images and harmonics come and go with their source, far below it and at places that
follow from its own. A spur sinks whenever a strong signal turns the gain down. The verifier learns that from these.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from modrec.detection.detection import Box, Detection
from modrec.dsp.band import wrap
from modrec.dsp.envelope import Envelope
from modrec.dsp.stft import FRAMES_EACH
from modrec.features.measurement import Measurement
from modrec.records.labels import FAMILIES, NOISE, UNKNOWN

KINDS = (NOISE, UNKNOWN, *FAMILIES)  # for each of which the classifier gives a probability
NUM_PLACED, NUM_MEASURED = 26 + 2 * 11, 11 + 2 * 4
NUM_FEATURES = NUM_PLACED + NUM_MEASURED + len(KINDS)
_HARMONICS = np.array([-3, 3, 5, -7])  # the multiples of its frequency at which clipping repeats a signal
_NEAR_ROWS = 8  # within which a signal counts as being on at the same time
_NUM_MOMENTS = (256, 16)  # into which an excerpt is cut, to follow pulses and to follow packets


def _bels(ratios: Sequence[float] | np.ndarray) -> list[float]:
    return np.log10(np.maximum(ratios, 1e-7)).clip(None, 7).tolist()


def placed_features(whole: Detection) -> np.ndarray:
    """Return the `NUM_PLACED` features that cost no samples."""
    row, band, others = FRAMES_EACH * whole.size, whole.band, whole.others
    lengths = np.array([part.stop - part.start for part in whole.parts])
    figures = np.array([(*part.evidence, np.log(part.band.width)) for part in whole.parts])
    *evidence, log_width = lengths @ figures / lengths.sum()
    ratios = [band.width * whole.size, (whole.stop - whole.onset) / row, band.width]
    ratios += [whole.power / (whole.floor * band.width) + 0.1, 1 + min(abs(band.centre) * whole.size, 10)]
    own = [*evidence, figures[:, 0].max(), np.abs(figures[:, -1] - log_width).mean(), *_bels(ratios)]
    own += [min(lengths.sum() / (whole.stop - whole.start), 2), min(abs(band.centre) / band.width, 1)]
    own += [whole.is_resolved, whole.opens, whole.closes, whole.onset == 0, whole.fills]
    starts, stops, centres, widths, powers, _ = others.T
    near = _NEAR_ROWS * row
    is_near = (starts < whole.stop + near) & (stops > whole.start - near) & (powers > whole.power)
    own.append(np.log10(1 + is_near.sum()))
    if is_near.any():
        skirts = powers / widths / (1 + (wrap(centres - band.centre) / widths) ** 2)
        for measure in (skirts, powers):
            own += _pair(whole, Box(*others[np.argmax(measure * is_near)]), row)
    return np.array(own + [0] * (NUM_PLACED - len(own)), np.float32)


def _pair(own: Detection, source: Box, row: int) -> list[float]:
    band, others, apart = own.band, own.others, abs(wrap(own.band.centre - source.centre))
    starts, stops = others[np.abs(wrap(others[:, 2] - source.centre)) < source.width / 2, :2].T  # all of its bursts
    shared = (np.minimum(stops, own.stop) - np.maximum(starts, own.start)).clip(0).sum() / (own.stop - own.start)
    from_harmonics = np.abs(wrap(band.centre - _HARMONICS * source.centre))
    ratios = [
        *(source.power / own.power, source.width / band.width, 0.1 + apart / source.width, 0.1 + apart / band.width),
        (source.stop - source.start) / (own.stop - own.onset),
        1 + np.abs(starts - own.onset).min() / row,
        1 + (np.abs(stops - own.stop).min() if own.closes else max(own.stop - stops.max(), 0)) / row,
        0.1 + abs(wrap(band.centre + source.centre)) / (source.width + band.width),
        0.1 + (from_harmonics / (np.abs(_HARMONICS) * source.width + band.width)).min(),
    ]
    return [1, min(shared, 1), *_bels(ratios)]


def measured_features(measured: Measurement, detection: Detection, envelope: Envelope) -> np.ndarray:
    """Return the `NUM_MEASURED` features that come of a detection's samples, beside those of the whole band."""
    box, excerpt, shown = detection.band, measured.excerpt, measured.modulation
    length = len(excerpt.samples) / excerpt.rate
    ratios = [
        *(measured.power / (measured.floor * width) for width in (measured.occupied.width, shown.width)),
        *(band.width / box.width for band in (measured.occupied, measured.sidebands, shown)),
        *(length * shown.width, measured.floor / detection.floor, measured.power / detection.power),
        (measured.stop - measured.start) / (detection.stop - detection.start),
    ]
    features = [*_bels(ratios), measured.line is not None, min(box.distance(shown) / box.width, 1)]

    wide = shown.scaled(1.5).hull(measured.occupied).within(measured.passband)
    own = np.abs(excerpt.cut(wide, wide.centre, max(wide.width, 2 * min(_NUM_MOMENTS) / length))).astype(float) ** 2
    own = own[: max(len(own) * len(excerpt.samples) // len(excerpt.spectrum), 2)]
    for count in _NUM_MOMENTS:
        edges = np.linspace(0, len(own), max(min(count, len(own) // 2), 2) + 1).astype(int)
        part = np.add.reduceat(own, edges[:-1]) / np.diff(edges) + 1e-300
        total = envelope.powers(measured.excerpt_start + edges * (length / len(own)))
        features += _in_step(part, np.maximum(total - part, 0.02 * total) + 1e-300)
    return np.array(features, np.float32)


def _in_step(own: np.ndarray, rest: np.ndarray) -> list[float]:
    """Tell how two series of powers vary, and how far together."""
    is_loud = rest > rest.mean()
    swings = np.sqrt([own, rest])
    swings = swings / swings.mean(1, keepdims=True) - 1
    (first, shared), (_, second) = swings @ swings.T / len(own) + 1e-9
    contrast = own[is_loud].mean() / own[~is_loud].mean() if 0 < is_loud.sum() < len(own) else 1
    return [shared / np.sqrt(first * second), *_bels([first + 1e-4, second + 1e-4, contrast])]


def kinds_of(labels: Sequence[str], families: Mapping[str, str]) -> np.ndarray:
    """Return the matrix that sums the probabilities of a model's labels into those of `KINDS`."""
    kinds = [families.get(label, label) for label in labels]
    return np.eye(len(KINDS), dtype=np.float32)[[KINDS.index(kind if kind in KINDS else UNKNOWN) for kind in kinds]]


def verifier_inputs(
    placed: np.ndarray, measured: np.ndarray | None = None, kinds: np.ndarray | None = None
) -> np.ndarray:
    """Each has a row for each detection. Those that have not been classified yet give `placed` alone."""
    if measured is None or kinds is None:
        return np.pad(placed, ((0, 0), (0, NUM_FEATURES - NUM_PLACED)))
    return np.concatenate([placed, measured, 3 + np.log10(kinds + 3e-3)], 1, dtype=np.float32)
