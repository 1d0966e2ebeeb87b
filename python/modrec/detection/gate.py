"""The gate spares the network what holds only noise, by a constant false alarm rate test, and what has not changed."""

from collections.abc import Sequence

import numpy as np

from modrec.detection.detection import Detection
from modrec.detection.maps import STRIDE
from modrec.detection.noise_floor import Spectra
from modrec.detection.tiles import CHUNK, Tile
from modrec.dsp.band import Band

# The floor is a minimum, some 5 dB under the mean of noise. A cell, and a bin's mean, are just clear of noise at these.
_THRESHOLDS = 10 ** (np.array([[15.0], [7.0]], np.float32) / 10)
_RISES = np.array([[2.0], [1.8]], np.float32)  # the ratios of each that count as a change
_CREST = 5.0  # the peak over the mean that anything like noise soon reaches
_FALL = 0.4  # the ratio of a lasting signal's power that counts as a change
_BACK_OFF, _MOST_SKIPPED = 4, 64  # what stays the same is searched ever less often, down to once in so many tiles
_LINE_BINS = 5  # that the window spreads a line over
_LINE_MEMORY = 400  # tiles, for which a bin where a narrower signal was keeps its level
_ALL_TRUE = np.ones(CHUNK // STRIDE, bool).view(f"u{CHUNK // STRIDE}")[0]  # a chunk's flags, compared as one word


def active_chunks(tile: Tile, explained: np.ndarray | None = None) -> np.ndarray:
    """Tell of each chunk whether some cell stands out in it, or its mean spectrum does, that is not explained."""
    floor = tile.spectra.floor.reshape(-1, CHUNK).mean(1)
    cells, means = tile.chunk_peaks[tile.fresh_rows], tile.spectra.mean.reshape(-1, CHUNK).max(1)
    if explained is not None:
        whole = explained.view(f"u{CHUNK // STRIDE}") == _ALL_TRUE
        cells, means = cells * ~whole[tile.fresh_rows], means * ~whole.any(0)
    return (np.stack([cells.max(0), means]) > _THRESHOLDS * floor).any(0)


def is_flat(spectra: Spectra) -> bool:
    """Tell whether nearly all the power is that of the floor."""
    return bool(spectra.mean.sum() < _THRESHOLDS[1, 0] * spectra.floor.sum())


def with_neighbours(chunks: np.ndarray) -> np.ndarray:
    """The centre of FSK lies between its tones, so the chunks on each side are searched too."""
    around = np.concatenate([chunks[-1:], chunks, chunks[:1]])
    return chunks | around[:-2] | around[2:]


class ChangeGate:
    """Holds the peak and the mean of each bin of one spectrogram, as they were when it was last searched."""

    def __init__(self, size: int) -> None:
        self._held, self._limits = np.zeros((2, 2, size), np.float32)
        self._interval, self._lines = np.ones(size // CHUNK, int), np.zeros(size, int)
        self._size, self._count = size, 0

    def first_due(
        self, levels: np.ndarray, groups: np.ndarray, lasting: Sequence[Detection], owned: Sequence[Band]
    ) -> tuple[int, np.ndarray]:
        """Pass over tiles up to the first that must be searched, or the last. Return its place and its due chunks.

        Args:
            levels, groups: As `Level.preview` gives them.
            lasting: The latest detection of each signal that is still on. It is watched by its power.
            owned: The bands of transmitters that are still on, within which anything may happen.
        """
        is_watched, may_go = np.ones(self._size, bool), self._lines <= 0
        for band in owned:
            band = Band(band.centre, max(band.width, _LINE_BINS / self._size))
            is_watched[band.bins(self._size)] = may_go[band.scaled(2).bins(self._size)] = False
        stands_out = levels > self._limits
        # What has gone must not hide what comes next.
        is_gone = np.logical_or.accumulate(~stands_out) & may_go
        held = np.where(is_gone, np.minimum(self._held, _RISES * self._limits), self._held)
        by_chunk = (len(levels), 2, -1, CHUNK)
        is_changed = (stands_out & (levels > held) & is_watched).reshape(by_chunk).any((1, 3))
        for signal in lasting:
            bins = signal.band.bins(self._size)
            noise = signal.floor * len(bins)
            shares = (groups.take(bins, 2).sum(2) - noise) / max(signal.power * self._size - noise, 0.1 * noise)
            is_changed[:, bins[len(bins) // 2] // CHUNK] |= (shares.min(1) < _FALL) | (shares.mean(1) > 1 / _FALL)
        is_stale = (self._count + np.arange(len(levels)))[:, None] % self._interval == 0
        is_due = is_changed | (is_stale & stands_out.reshape(by_chunk).any((1, 3)))
        place = min([*np.flatnonzero(is_due.any(1))[:1].tolist(), len(levels) - 1])
        self._held, self._count, self._lines = held[place], self._count + place + 1, self._lines - place - 1
        self._interval[is_changed[place] & (self._interval > 1)] //= _BACK_OFF
        return place, is_due[place]

    def searched(self, tile: Tile, chunks: np.ndarray, explained: np.ndarray, found: Sequence[Detection]) -> None:
        """Take the levels of the chunks that were due."""
        self._limits = _THRESHOLDS * tile.spectra.floor
        if not chunks.any():
            return
        bins, rows = np.flatnonzero(chunks.repeat(CHUNK)), tile.fresh_rows
        cells = tile.power[rows].take(bins, 1) * ~explained[rows].take(bins // STRIDE, 1)
        levels = _RISES * np.stack([np.maximum(cells.max(0), _CREST * cells.mean(0)), cells.mean(0)])
        self._held[:, bins] = np.maximum(levels, self._held[:, bins])
        self._interval[chunks] = np.minimum(self._interval[chunks] * _BACK_OFF, _MOST_SKIPPED)
        for signal in found:
            if not (signal.is_resolved or tile.is_finest):
                self._lines[signal.band.scaled(2).bins(self._size)] = _LINE_MEMORY
            elif signal.opens or signal.closes:  # a burst is no background
                bins = signal.band.bins(self._size)
                self._held[:, bins], self._lines[bins], self._interval[bins // CHUNK] = 0, 0, 1
