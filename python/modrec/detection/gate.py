"""The gate spares the network what has not changed, and what holds only noise by a constant false alarm rate test."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from modrec.detection.detection import Box, Detection
from modrec.detection.maps import STRIDE
from modrec.detection.noise_floor import Spectra
from modrec.detection.pyramid import CONTEXT, MOST_FRESH, STEP, Level
from modrec.detection.tiles import CHUNK, Tile
from modrec.dsp.band import Band
from modrec.dsp.stft import FRAMES_EACH, Stft

# The floor is a minimum, some 5 dB under the mean of noise. A cell, and a bin's mean, are just clear of noise at these.
_THRESHOLDS = 10 ** (np.array([[15.0], [7.0]], np.float32) / 10)
_ALL_TRUE = np.ones(CHUNK // STRIDE, bool).view(f"u{CHUNK // STRIDE}")[0]  # a chunk's flags, compared as one word
_SPREAD = 0.25  # of the mean density, that half of the bins must have
_CELL = 4  # bins. Over a step, noise passes twice its mean in one such cell of 100,000
_RISE, _FALL = 2.1, 0.4  # the ratios of power that count as a change
_SKIRT = 1.3  # of its box's width, within which a transmitter may do anything
_FAR_SKIRT, _SPLATTER = 2.4, 0.05  # and within which one that lasts may splatter so much of its density
_SETTLING_ROWS, _MEMORY_S = 12, 10  # over which a background is averaged; and for which one that comes and goes is kept
_BACK_OFF, _LONGEST_HOPS = 4, 64  # what stays the same is searched ever less often, down to once in so many hops,
_LONGEST_S = 1, 8  # within these seconds
_QUICK_ROW_S, _PATIENCE_S = 0.01, 0.015  # with rows that short, a tile is cut so long after a signal has ended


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


def is_spread(spectra: Spectra) -> bool:
    """Tell whether the power lies all over the band, as that of noise does, or of a signal that fills it."""
    return bool(np.median(spectra.mean) > _SPREAD * spectra.mean.mean())


def with_neighbours(chunks: np.ndarray) -> np.ndarray:
    """The centre of FSK lies between its tones, so the chunks on each side are searched too."""
    around = np.concatenate([chunks[-1:], chunks, chunks[:1]])
    return chunks | around[:-2] | around[2:]


class Watch(NamedTuple):
    """The power in some bins of the survey stays within these limits while a signal lasts."""

    bins: np.ndarray
    low: float
    high: float


class Change(NamedTuple):
    """Nothing happens before row `first`. Once there are rows enough, a tile up to `stop` is due in some `chunks`."""

    first: int
    stop: int | None = None
    chunks: np.ndarray | None = None


class ChangeGate:
    """Watches for one level in a survey: a spectrogram that is always made, and that serves three levels."""

    def __init__(self, level: Level, survey: Stft, samples_per_second: float) -> None:
        self._level, self._survey, row_s = level, survey, level.row_length / samples_per_second
        self._rows_each, self._bins_each = STEP * level.size // survey.size, max(_CELL * survey.size // level.size, 1)
        self.patience = min(max(int(_PATIENCE_S / row_s), STEP), level.hop) if row_s < _QUICK_ROW_S else level.hop
        self._memory = _MEMORY_S / row_s
        self._longest = 1 << int(
            np.log2(max(np.clip(_LONGEST_HOPS * level.hop * row_s, *_LONGEST_S) / row_s / level.hop, 1))
        )
        self._background, self._kept_to = np.zeros(survey.size, np.float32), np.zeros(survey.size)
        self._weights, self._settled_to = np.zeros(survey.size, np.float32), 0
        self._intervals, self._stale_at = np.ones(level.size // CHUNK, int), np.full(level.size // CHUNK, 0)
        self._ones = np.full(self._bins_each, 1 / self._bins_each, np.float32)

    def _steps(self, first: int, last: int) -> np.ndarray:
        """Return the survey's mean spectrum in each whole step between two rows of the level."""
        each = self._rows_each
        rows = self._survey.power(first // STEP * each, last // STEP * each)
        return rows if each == 1 else np.einsum("srb->sb", rows.reshape(-1, each, rows.shape[1])) / np.float32(each)

    def _cells(self, steps: np.ndarray) -> np.ndarray:
        each = self._bins_each
        return steps if each == 1 else (steps.reshape(-1, each) @ self._ones).reshape(-1, steps.shape[1] // each)

    def _bins(self, centre: float, width: float) -> np.ndarray:
        return Band(centre, width + 2 / self._survey.size).bins(self._survey.size)

    def _clear(self, steps: np.ndarray, first: int, boxes: Sequence[Box]) -> None:
        """Zero what some boxes cover, or touch with a row's window."""
        length, reach = STEP * self._level.row_length, max(self._survey.size, self._level.size)
        for box in boxes:
            top, bottom = (box.start - reach) // length - first // STEP, (box.stop + reach) // length - first // STEP
            if top < len(steps) and bottom >= 0:
                steps[max(top, 0) : bottom + 1, self._bins(box.centre, _SKIRT * box.width)] = 0

    def release(self) -> None:
        """Watch again the bands of transmitters that were on."""
        self._weights = np.float32(1 / _RISE) / np.maximum(self._background, 1e-9 * self._background.max() + 1e-30)

    def next_change(
        self, first: int, ready: int, watches: Sequence[Watch], known: Callable[[], Sequence[Box]]
    ) -> Change:
        """Look at the whole steps from one row to another. `known` lists the transmitters."""
        level, size = self._level, len(self._intervals)
        if not level.searched_to:
            return Change(0, max(level.hop, 2 * CONTEXT), np.ones(size, bool))
        steps, stale = self._steps(first, ready), max(int(self._stale_at.min()), first + STEP)
        with np.errstate(over="ignore"):
            if (rises := self._cells(steps * self._weights) > 1).any():
                boxes = known()
                for box in boxes:  # these need not be cleared every time
                    if box.is_open and box.start <= first * level.row_length:
                        skirts = self._bins(box.centre, _FAR_SKIRT * box.width)
                        self._weights[skirts] = np.minimum(self._weights[skirts], box.width / (_SPLATTER * box.power))
                        self._weights[self._bins(box.centre, _SKIRT * box.width)] = 0
                self._clear(ratios := steps * self._weights, first, boxes)
                rises = self._cells(ratios) > 1
        rising, ends = np.flatnonzero(rises.any(1)), []
        starts, is_off = rising[:1].tolist(), np.zeros((len(steps), 0), bool)
        if watches:
            bins, low, high = zip(*watches, strict=True)
            powers = np.add.reduceat(steps.take(np.concatenate(bins), 1), np.cumsum([0, *map(len, bins[:-1])]), 1)
            is_off = (powers < low) | (powers > high)
            starts += np.flatnonzero(is_off.any(1))[:1].tolist()
            ends += np.flatnonzero(((powers < low) & np.isfinite(low)).any(1))[:1].tolist()
        start = first + STEP * min(starts, default=len(steps))
        self._settle(min(start, stale))
        if stale <= start:
            start, stop = stale - STEP, stale
        elif starts:
            longest = min(level.hop, MOST_FRESH - STEP)
            ends += (rising[first + STEP * rising < start + longest][-1:] + 1).tolist()
            stop = min([start + longest, *(first + STEP * end + self.patience // STEP * STEP for end in ends)])
        else:
            return Change(start)
        taken, chunks = (stop - first) // STEP, self._stale_at <= stop
        is_changed = rises[:taken].any(0).reshape(size, -1).any(1)
        for number in np.flatnonzero(is_off[:taken].any(0)).tolist():
            is_changed[watches[number].bins * size // self._survey.size] = True
        return Change(start, stop, chunks | is_changed)

    def _least(self, steps: np.ndarray) -> np.ndarray:
        """Return the level that lasts through some steps, with room for the scatter of noise."""
        each = min(max(_SETTLING_ROWS // self._rows_each, 1), len(steps))
        return np.einsum("gsb->gb", steps[len(steps) % each :].reshape(-1, each, steps.shape[1])).min(0) * np.float32(
            1.7 / each
        )

    def _settle(self, row: int) -> None:
        """What has gone must not hide what comes next."""
        count = STEP * max(4 * _SETTLING_ROWS // self._rows_each, 4)
        if row - self._settled_to >= count:
            quiet, self._settled_to = self._least(self._steps(row - count, row)), row
            if (is_gone := (quiet < _FALL * self._background) & (self._kept_to < row)).any():
                self._background[is_gone] = np.maximum(quiet, np.float32(0.01) * self._background)[is_gone]
                self.release()

    def searched(self, tile: Tile, chunks: np.ndarray, boxes: Sequence[Box], found: Sequence[Detection]) -> None:
        """Take for background what lasts in the chunks, and the peaks of narrower signals and of skirts."""
        level, stop = self._level, tile.fresh.stop
        first = max(stop - MOST_FRESH, tile.stop_row - len(tile.power) + STEP - 1) // STEP * STEP
        boxes, is_stale = [box for box in boxes if box.stop > first * level.row_length], self._stale_at <= stop
        self._intervals[is_stale] = np.minimum(self._intervals[is_stale] * _BACK_OFF, self._longest)
        for signal in found:
            if not (signal.is_resolved or tile.is_finest) or (signal.power and not (signal.opens or signal.closes)):
                self._kept_to[self._bins(signal.band.centre, 2 * signal.band.width)] = stop + self._memory
            elif signal.power:
                boxes.append(Box(signal.start, signal.stop, signal.band.centre, signal.band.width, 0, level.size))
        each = level.hop * self._intervals[is_stale]
        self._stale_at[is_stale] = (stop + each // 2) // each * each + each
        for box in boxes:
            self._kept_to[self._bins(box.centre, 3 * box.width)] = stop + self._memory
        for box in (box for box in boxes if box.size <= level.size):
            self._kept_to[self._bins(box.centre, box.width)] = 0
        if len(steps := self._steps(first, stop)):
            is_seen = np.ones_like(steps)
            self._clear(is_seen, first, boxes)
            least, steps = self._least(steps), steps * is_seen
            mean = steps.sum(0) / np.maximum(is_seen.sum(0), 1)
            crests = self._cells(steps / (mean + np.float32(1e-37))).max(0) * np.float32(1.4 / _RISE)
            new = np.where(
                self._kept_to > stop, mean * np.maximum(crests, 1).repeat(self._bins_each), np.minimum(mean, least)
            )
            np.maximum(self._background, new, out=self._background, where=chunks.repeat(len(new) // len(chunks)))
        self.release()

    def look_again(self, band: Band) -> None:
        """One tile may mislead, so a new signal is soon searched again."""
        own = band.bins(self._level.size) // CHUNK
        self._intervals[own], self._stale_at[own] = 1, self._level.searched_to + self._level.hop

    def watch(self, signal: Detection, before: Watch | None) -> Watch:
        """Return the limits for a signal that is on. Where its end would not show, it is always outside them."""
        length, bins = self._level.row_length, self._bins(signal.band.centre, signal.band.width - 1 / self._survey.size)
        first, last = -(-signal.start // length // STEP) * STEP, signal.stop // length // STEP * STEP
        powers = self._steps(max(min(first, last - STEP), 0), max(last, STEP)).take(bins, 1).sum(1, dtype=float)
        mean, noise = powers.mean(), signal.floor * len(bins)
        own = mean - noise
        if len(bins) <= _CELL:  # which it may share with others
            own = min((signal.power - signal.floor * signal.band.width) * self._survey.size, own)
        low, high = mean - (1 - _FALL) * own, powers.max() / _FALL
        if mean - low < 3.5 * mean / np.sqrt(FRAMES_EACH * self._rows_each * len(bins)) and own < 0.7 * mean:
            return Watch(bins, np.inf, np.inf)
        if own > 0.6 * mean:  # one that fades, or whose slots differ, shows how far
            low = min(low, max(min(_FALL * powers.min(), before.low if before else low), 2.5 * noise))
        return Watch(bins, low, max(high, before.high if before and np.isfinite(before.high) else 0))
