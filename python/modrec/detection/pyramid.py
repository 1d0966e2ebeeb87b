"""Spectrograms of 64 to 65,536 bins, in steps of four, so that every signal is resolved in one of them."""

from collections.abc import Iterator

import numpy as np

from modrec.detection.maps import NUM_ROWS
from modrec.detection.noise_floor import NoiseFloor
from modrec.detection.tiles import Tile
from modrec.dsp.intake import Intake
from modrec.dsp.stft import FRAMES_EACH, Stft

SIZES = (64, 256, 1024, 4096, 16384, 65536)
STEP = 4  # rows, in which a level goes on
CONTEXT = 8  # rows on each side of those that a tile decides on
MOST_FRESH = NUM_ROWS - 2 * CONTEXT
_NARROWEST_BIN_HZ = 10  # finer ones would take too long to fill a tile
_LEAST_ROWS = 6  # in a whole stream, for a spectrogram to count


class Level:
    """One spectrogram, which is only made where it is looked at.

    Attributes:
        hop: The most rows that a tile waits for, which are about a second's at most.
        finer: The next two spectrograms, where there are any.
        searched_to: The row up to which the latest tile decided.
    """

    def __init__(self, size: int, samples_per_second: float, intake: Intake) -> None:
        self.size, self.row_length, self._intake = size, FRAMES_EACH * size, intake
        # A coarser tile, or the gate of a finer one, takes several tiles' worth of these rows at once.
        capacity = min(NUM_ROWS * (20 if size < SIZES[-2] else 2), intake.held // self.row_length + 1)
        self.stft = Stft(size, intake.channelizer.read, capacity + intake.block // self.row_length)
        self.hop = STEP * int(np.clip(samples_per_second / self.row_length / STEP, 1, MOST_FRESH // STEP))
        self.finer, self.searched_to, self._noise_floor = list[Stft](), 0, NoiseFloor()

    @property
    def num_rows(self) -> int:
        position = self._intake.position
        return round(position / self.row_length) if self._intake.has_ended else self.stft.rows_before(position)

    def tile(self, decides_to: int) -> Tile | None:
        """Return one that reaches as far back as it can over rows that were passed, unless it holds only zeros."""
        length, stop = self.row_length, min(decides_to + CONTEXT, self.num_rows)
        first = max(stop - NUM_ROWS, -(-self._intake.channelizer.start // length))
        fresh = range(max(self.searched_to, decides_to - MOST_FRESH, first), decides_to)
        num_new, self.searched_to = decides_to - self.searched_to, decides_to
        if not (peaks := self._intake.envelope.peaks(first * length, stop * length, length)).any():
            return None
        power, finer = self.stft.power(first, stop), []
        for other in self.finer:
            if last := other.rows_before(stop * length):
                finer.append(other.power(min(max(last - len(power) * self.size // other.size, 0), last - 1), last))
        spectra = self._noise_floor.update(power if peaks.all() else power[peaks > 0], num_new)
        return Tile(power, peaks, spectra, finer, stop, fresh, not self.finer)

    def tiles(self) -> Iterator[Tile]:
        """Yield a tile for each hop of a stream that has ended."""
        while self.searched_to < self.num_rows:
            if tile := self.tile(min(max(self.searched_to + self.hop, 2 * CONTEXT), self.num_rows)):
                yield tile


class Pyramid:
    def __init__(self, samples_per_second: float, intake: Intake) -> None:
        sizes = [size for size in SIZES if samples_per_second / size >= _NARROWEST_BIN_HZ] or [SIZES[0]]
        self._levels, self._intake = [Level(size, samples_per_second, intake) for size in sizes], intake

    def levels(self) -> list[Level]:
        """Return them from that of the widest signals, without those that a whole stream is too short for."""
        levels, intake = self._levels, self._intake
        if intake.has_ended:
            levels[1:] = [level for level in levels[1:] if intake.position >= _LEAST_ROWS * level.row_length]
        for number, level in enumerate(levels):
            level.finer = [other.stft for other in levels[number + 1 : number + 3]]
        return levels
