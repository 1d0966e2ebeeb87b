"""A tile is the latest rows of one spectrogram. The detector network takes crops of it, in decibels over the floor."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from modrec.detection.maps import NUM_ROWS
from modrec.detection.noise_floor import Spectra
from modrec.dsp.stft import FRAMES_EACH

CHUNK = 16  # bins, in which crops begin and end
_NEARBY_CHUNKS = 21  # the stretch in which a stronger signal may be the cause of a weaker


def _decibels(ratio: np.ndarray) -> np.ndarray:
    return np.float32(10 / np.log(10)) * np.log(ratio + np.float32(0.01))  # several times as fast as log10


@dataclass(frozen=True)
class Tile:
    """It is valid until more samples are taken.

    Attributes:
        power: Up to `NUM_ROWS` rows, the last of which is row `stop_row` - 1 of the stream.
        finer: The rows of the same time from the next two spectrograms, where there are any.
        fresh: The rows of the stream that this tile decides on; the others are context.
        is_finest: No other spectrogram resolves what this one cannot.
    """

    power: np.ndarray
    peaks: np.ndarray
    spectra: Spectra
    finer: list[np.ndarray]
    stop_row: int
    fresh: range
    is_finest: bool

    @property
    def size(self) -> int:
        return self.power.shape[1]

    @property
    def row_length(self) -> int:
        return FRAMES_EACH * self.size

    @property
    def first_row(self) -> int:
        """The stream's row at the top of a crop, which is negative while the stream is short."""
        return self.stop_row - NUM_ROWS

    @property
    def fresh_rows(self) -> slice:
        return slice(self.fresh.start - self.stop_row, self.fresh.stop - self.stop_row or None)

    @cached_property
    def chunk_peaks(self) -> np.ndarray:
        """The largest value in each chunk of each row."""
        peaks = self.power
        while peaks.shape[1] * CHUNK > self.size:
            peaks = np.maximum(peaks[:, ::2], peaks[:, 1::2])
        return peaks

    @cached_property
    def row_powers(self) -> np.ndarray:
        return self.power.sum(1) / np.float32(self.size)

    @cached_property
    def _nearby(self) -> np.ndarray:
        return ndimage.maximum_filter1d(self.chunk_peaks, _NEARBY_CHUNKS, mode="wrap")

    @cached_property
    def _reference(self) -> np.float32:
        return np.median(self.spectra.floor[::CHUNK])

    @cached_property
    def _row_features(self) -> np.ndarray:
        """Each row's peak, its power, and its crest factor, which shows clipping; and whether it holds samples."""
        total, is_live = self.row_powers + np.float32(1e-37), self.peaks > 0
        quietest = max(total[is_live].min(), total.max() / np.float32(1e30))  # a dying tail would overflow the ratio
        levels = [self.chunk_peaks.max(1) / self._reference, total / self._reference, total / quietest]
        return np.stack([*_decibels(np.stack(levels)), 4 * _decibels(self.peaks**2 / total) + 20, 20 * is_live])

    def harmonics(self, bins: np.ndarray) -> list[np.ndarray]:
        """Return the mean density at the frequencies whose third and fifth harmonics fall on some bins."""
        size, sources = self.size, []
        for order in (-3, 5):  # as clipping I and Q makes them
            near = bins - size // 2 + np.arange(-(abs(order) // 2), abs(order) // 2 + 1)[:, None]
            sources.append(self.spectra.mean[(near * pow(order, -1, size) + size // 2) % size].max(0))
        return sources

    def crop(self, bins: np.ndarray) -> dict[str, np.ndarray]:
        """Return the network's inputs for some bins, round the band's edge if need be."""
        size, spectra, top = self.size, self.spectra, NUM_ROWS - len(self.power)
        bins, count = bins % size, len(bins)
        over_floor, mirrored, power = 1 / spectra.floor[bins], -bins % size, self.power.take(bins, 1)
        cells = np.zeros((3, NUM_ROWS, count), np.float32)
        cells[0, top:], cells[1, top:] = power, self.power.take(mirrored, 1)
        cells[2, top:] = self._nearby.take(bins // CHUNK, 1)

        own = [spectra.least, spectra.mean, spectra.running_least, spectra.running_mean]
        columns = [*(spectrum[bins] for spectrum in own), power.max(0), spectra.mean[mirrored]]
        parts = [np.tile(spectra.mean[bins], (4, 1))]
        for rows in self.finer:
            each = rows.shape[1] // size
            parts.append(rows.take(bins * each + np.arange(each)[:, None] - each // 2, 1).mean(0))
        fine, finest = parts[min(len(parts) - 1, 1)], parts[-1].reshape(4, -1, count)
        levels = np.concatenate([columns, fine, finest.max(1), finest.min(1), self.harmonics(bins)]) * over_floor
        from_centre = np.abs(bins - size // 2)
        places = [20 * (from_centre == 0), 80 * from_centre / size, _decibels(spectra.floor[bins] / self._reference)]

        rows = np.zeros((len(self._row_features), NUM_ROWS), np.float32)
        rows[:, top:] = self._row_features
        return {
            "cells": _decibels(cells * over_floor),
            "columns": np.concatenate([_decibels(levels), places], dtype=np.float32),
            "rows": rows,
        }
