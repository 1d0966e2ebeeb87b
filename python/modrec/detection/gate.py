"""The gate spares the network what holds only noise, by a constant false alarm rate test, and what has not changed."""

from collections.abc import Iterator, Sequence

import numpy as np

from modrec.detection.maps import STRIDE
from modrec.detection.tiles import CHUNK, Tile
from modrec.dsp.band import Band

# The floor is a minimum, some 5 dB under the mean of noise. These lie just clear of what noise reaches over it.
_CELL_DB, _MEAN_DB = 15.0, 7.0
_RISE, _FALL = 2.0, 0.4  # the ratios of power that count as a change
_MOST_SKIPPED = 48  # tiles, after which the network looks again anyway
_ALL_TRUE = np.ones(CHUNK // STRIDE, bool).view(f"u{CHUNK // STRIDE}")[0]  # a chunk's flags, compared as one word
_LONGEST_RUN = 32  # chunks, for which the network's activations stay in the cache


def active_chunks(tile: Tile, explained: np.ndarray | None = None) -> np.ndarray:
    """Tell of each chunk whether some cell stands out in it, or its mean spectrum does.

    `explained` has a value for each chunk of each row.
    """
    floor = tile.spectra.floor.reshape(-1, CHUNK).mean(1)
    cells, means = tile.chunk_peaks, tile.spectra.mean.reshape(-1, CHUNK).max(1)
    if explained is not None:
        cells, means = cells * ~explained, means * ~explained.any(0)
    return (cells.max(0) > 10 ** (_CELL_DB / 10) * floor) | (means > 10 ** (_MEAN_DB / 10) * floor)


def is_flat(tile: Tile) -> bool:
    """Tell whether nearly all the power in a tile is that of its floor."""
    return bool(tile.spectra.mean.sum() < 10 ** (_MEAN_DB / 10) * tile.spectra.floor.sum())


def open_runs(tile: Tile, explained: np.ndarray) -> Iterator[tuple[int, int]]:
    """Yield the first bin and the end of each stretch in which the centre of an unexplained signal may lie."""
    whole_chunks = explained[-len(tile.power) :].view(f"u{CHUNK // STRIDE}") == _ALL_TRUE
    active = active_chunks(tile, whole_chunks) & ~whole_chunks[tile.fresh_rows].all(0)
    around = np.concatenate([active[-1:], active, active[:1]])  # the centre of FSK lies between its tones
    edges = np.flatnonzero(np.diff(active | around[:-2] | around[2:], prepend=False, append=False)).tolist()
    for first, stop in zip(edges[::2], edges[1::2], strict=True):
        for own in range(first, stop, _LONGEST_RUN):
            yield own * CHUNK, min(own + _LONGEST_RUN, stop) * CHUNK


class ChangeGate:
    """Holds the peaks of one spectrogram's tiles for as long as no signal starts or ends in them.

    The longer that has lasted, the more tiles in a row it may pass over.
    """

    def __init__(self) -> None:
        self._peaks = self._means = self._least = np.empty(0)
        self._num_steady = self._num_skipped = 0

    def is_unchanged(self, tile: Tile, lasting: Sequence[Band]) -> bool:
        """Tell whether nothing has risen in a tile, and none of the `lasting` signals has fallen."""
        if not self._num_steady:
            return False
        spectra, peaks = tile.spectra, tile.power[tile.fresh.start - tile.stop_row :].max(0)
        most_peak, most_mean = (10 ** (level_db / 10) * spectra.floor for level_db in (_CELL_DB, _MEAN_DB))
        # What has gone must not hide what comes next.
        np.minimum(self._peaks, _RISE * most_peak, out=self._peaks, where=peaks <= most_peak)
        np.minimum(self._means, np.sqrt(_RISE) * most_mean, out=self._means, where=spectra.mean <= most_mean)
        if self._num_skipped >= min(self._num_steady - 1, _MOST_SKIPPED):
            return False
        if (peaks > self._peaks).any() or (spectra.mean > self._means).any():
            return False
        for bins in (band.bins(tile.size) for band in lasting):
            if spectra.least[bins].sum() < max(_FALL * self._least[bins].sum(), 3 * spectra.floor[bins].sum()):
                return False
        self._num_skipped += 1
        return True

    def searched(self, tile: Tile, is_steady: bool) -> None:
        spectra = tile.spectra
        # Only the fresh rows count: a burst in those ahead is still to be found, and one in those before is over.
        fresh = tile.power[tile.fresh_rows]
        peaks = np.maximum(_RISE * fresh.max(0), 10 ** (_CELL_DB / 10) * spectra.floor)
        means = np.maximum(np.sqrt(_RISE) * spectra.mean, 10 ** (_MEAN_DB / 10) * spectra.floor)
        if self._num_steady:
            peaks, means = np.maximum(peaks, self._peaks), np.maximum(means, self._means)
        self._peaks, self._means, self._least = peaks, means, spectra.least
        self._num_steady, self._num_skipped = (self._num_steady + self._num_skipped + 1) * is_steady, 0
