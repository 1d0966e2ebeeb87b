"""Spectrograms of 64 to 65,536 bins, in steps of four, so that every signal is resolved in one of them."""

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view

from modrec.detection.maps import NUM_ROWS
from modrec.detection.noise_floor import GROUP, NoiseFloor
from modrec.detection.tiles import Tile
from modrec.dsp.stft import FRAMES_EACH, Stft

SIZES = (64, 256, 1024, 4096, 16384, 65536)
_NARROWEST_BIN_HZ = 10  # finer ones would take too long to fill a tile
_CONTEXT = 8  # rows on each side of those that a tile decides on
_MOST_FRESH = NUM_ROWS - 2 * _CONTEXT
_MOST_WAITING = NUM_ROWS // 3 + 2  # rows, for the coarser spectrograms: a quarter of a tile, a sixteenth, and so on
_LEAST_ROWS, _FIRST_ROWS = 6, 16  # in a whole stream, for a spectrogram to count; and in the first tile of a longer one


class Level:
    """One spectrogram, cut into tiles that are at most a second apart.

    Attributes:
        tiles: For each that is ready, the row at which it stops, and that up to which it decides.
    """

    def __init__(self, size: int, samples_per_second: float, block: int) -> None:
        self.size, self.stft = size, Stft(size, NUM_ROWS + _MOST_WAITING + block // (FRAMES_EACH * size))
        self._hop = int(min(max(samples_per_second / self.stft.row_length, 4), _MOST_FRESH))
        self._ahead, self._noise_floor = min(_CONTEXT, self._hop // 2), NoiseFloor()
        self.tiles, self.finer, self.decided = list[tuple[int, int]](), list[Stft](), 0

    def plan(self, most_sample: float, last: bool) -> int:
        """List the tiles that decide on nothing past a sample, and return the sample up to which they decide."""
        decided, length = self.decided, self.stft.row_length
        ready = min(self.stft.num_rows, most_sample / length + self._ahead)
        while (stop := max(decided + self._hop + self._ahead, _FIRST_ROWS)) <= ready:
            self.tiles.append((stop, decided := stop - self._ahead))
        if last and decided < self.stft.num_rows:
            self.tiles.append((self.stft.num_rows, decided := self.stft.num_rows))
        return decided * length

    def preview(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Return, for the gate, each tile's peak and mean spectrum, and its spectra over groups of rows.

        The shapes are (tiles, 2, bins) and (tiles, groups, bins). The tiles at a stream's two ends have none.
        """
        first, count = self.decided + self._hop - _MOST_FRESH, sum(stop > to for stop, to in self.tiles)
        if not (self.decided and first >= 0 and count):
            return None
        rows = self.stft.power(first, self.decided + count * self._hop)
        windows = sliding_window_view(rows, _MOST_FRESH, 0)[:: self._hop].transpose(0, 2, 1)
        groups = windows.reshape(count, -1, GROUP, self.size).sum(2) / np.float32(GROUP)
        return np.stack([windows[:, -self._hop :].max(1), groups.mean(1)], 1), groups

    def take(self, num_skipped: int = 0) -> Tile | None:
        """Return the next tile after some, unless it holds only zeros."""
        start, (stop, decides_to) = [self.decided, *(to for _, to in self.tiles)][num_skipped], self.tiles[num_skipped]
        num_new, self.decided, self.tiles = decides_to - self.decided, decides_to, self.tiles[num_skipped + 1 :]
        power, peaks = (part(max(stop - NUM_ROWS, 0), stop) for part in (self.stft.power, self.stft.peaks))
        if not peaks.any():
            return None
        finer = [
            other.power(max(last - NUM_ROWS * self.size // other.size, 0), last)
            for other in self.finer
            if (last := other.rows_before(stop * self.stft.row_length))
        ]
        spectra = self._noise_floor.update(power if peaks.all() else power[peaks > 0], num_new)
        return Tile(power, peaks, spectra, finer, stop, range(start, decides_to), not self.finer)


class Pyramid:
    """Takes blocks of at most `block` samples. Its tiles do not depend on how long they are."""

    def __init__(self, samples_per_second: float, block: int, device: torch.device) -> None:
        sizes = [size for size in SIZES if samples_per_second / size >= _NARROWEST_BIN_HZ] or [SIZES[0]]
        self.levels, self.position = [Level(size, samples_per_second, block) for size in sizes], 0
        self._samples = torch.zeros(sizes[-1] // 2, dtype=torch.complex64, device=device)

    def push(self, samples: torch.Tensor, last: bool = False) -> list[Level]:
        """Return the levels, from that of the widest signals. Their tiles must be taken before the next push."""
        start, levels = self.position - len(self._samples), self.levels
        self.position += len(samples)
        held = torch.cat([self._samples, samples, samples.new_zeros(3 * levels[-1].size * last)])
        if last:
            levels[1:] = [level for level in levels[1:] if self.position >= _LEAST_ROWS * level.stft.row_length]
        decided = np.inf  # wider signals must be known first, or they would be found here again
        for number, level in enumerate(levels):
            stft, level.finer = level.stft, [other.stft for other in levels[number + 1 : number + 3]]
            num_rows = round(self.position / stft.row_length) if last else stft.rows_before(self.position)
            stft.extend(held, start, num_rows)
            decided = level.plan(np.inf if last else decided, last)
        self._samples = held[min(level.stft.needs_from for level in levels) - start :]
        return levels
