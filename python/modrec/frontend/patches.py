"""Finds where a spectrogram rises above its steady background: the hints from which bursts are resolved."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from modrec import _kernels
from modrec.frontend.band import Band
from modrec.frontend.spectrograms import BIN_CORRELATION, NUM_SLICES, Spectrograms, nth_lowest, steady_level

_FALSE_ALARMS = 2e-8  # for each cell
_CELL = 4  # rows and bins in the smallest cell


@dataclass(frozen=True)
class Patch:
    """Excess `energy` between `start` and `stop`; with no `peak` frequency, the whole band rose."""

    start: int
    stop: int
    band: Band
    peak: float | None
    energy: float
    fft_size: int
    cell: int  # samples in one of its rows

    def repeats(self, other: "Patch") -> bool:
        """Tell whether two patches are one thing at two resolutions."""
        shared = min(self.stop, other.stop) - max(self.start, other.start)
        longer = max(self.stop - self.start, other.stop - other.start)
        return shared > 0.5 * longer and self.band.likeness(other.band) > 0.3


def _pool(power: np.ndarray, rows: int, bins: int) -> np.ndarray:
    stop = len(power) // rows * rows
    tall = power[0:stop:rows] + power[1:stop:rows]
    for first in range(2, rows):
        tall += power[first:stop:rows]
    pooled = tall[:, 0::bins] + tall[:, 1::bins]
    for first in range(2, bins):
        pooled += tall[:, first::bins]
    pooled *= np.float32(1 / (rows * bins))
    return pooled


def find_patches(spectrograms: Spectrograms) -> list[Patch]:
    """Return the patches at every resolution, in small cells for short bursts and large ones for faint bursts."""
    patches: list[Patch] = []
    gain = np.ones(0, np.float32)
    for size in spectrograms.sizes:
        cells, rows, bins = spectrograms.power(size), 1, 1
        for more_rows, more_bins in (
            (_CELL if len(cells) >= _CELL * NUM_SLICES or not len(gain) else 2, _CELL),
            (4, 2),
        ):
            if len(cells) < more_rows * NUM_SLICES:
                break
            cells, rows, bins = _pool(cells, more_rows, more_bins), rows * more_rows, bins * more_bins
            averages, length = rows * bins / BIN_CORRELATION * (1 + 0.7 / bins), rows * spectrograms.steps[size]
            background = steady_level(cells, averages) + np.float32(spectrograms.least)
            if not len(gain):
                gain = _follow_whole_band(spectrograms, cells, background, patches)
            row_gain = (
                gain[: len(cells) * length // (_CELL * spectrograms.steps[spectrograms.sizes[0]])]
                .reshape(len(cells), -1)
                .mean(1)
            )
            dof = 2 * averages, averages * len(cells)
            trigger, hold = (float(special.fdtri(*dof, 1 - chance)) for chance in (_FALSE_ALARMS, 2e-3))
            found = _kernels.track_patches(cells, background, row_gain, trigger, hold)
            step, origin = bins / size, -0.5 - 0.5 / size
            for first, stop, low, high, peak, energy in sorted(found, key=lambda patch: -patch[5])[:2000]:
                span = spectrograms.start + first * length, spectrograms.start + stop * length
                band = Band.between(origin + low * step, origin + high * step)
                patches.append(Patch(*span, band, origin + (peak + 0.5) * step, energy * step * length, size, length))
    return sorted(patches, key=lambda patch: -patch.energy)


def _follow_whole_band(
    spectrograms: Spectrograms, cells: np.ndarray, background: np.ndarray, patches: list[Patch]
) -> np.ndarray:
    """Return how far each row has risen as a whole (a gain step, a click, a wide burst), and add those patches."""
    quartile = nth_lowest((cells / background).T.copy(), 5) / np.float32(0.8)
    size = spectrograms.sizes[0]
    length = _CELL * spectrograms.steps[size]
    for first, stop in _kernels.track_runs(quartile, 2.2, 1.4, 0):
        energy = float((cells[first:stop] - background).mean(1).sum()) * length
        span = spectrograms.start + first * length, spectrograms.start + stop * length
        patches.append(Patch(*span, Band(0.0, 1.0), None, energy, size, length))
    return np.where(quartile > 1.4, quartile, 1).astype(np.float32)
