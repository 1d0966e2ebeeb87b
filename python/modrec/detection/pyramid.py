"""Spectrograms of 64 to 65,536 bins, in steps of four, so that every signal is resolved in one of them."""

from collections.abc import Iterator

import torch

from modrec.detection.maps import NUM_ROWS
from modrec.detection.noise_floor import NoiseFloor
from modrec.detection.tiles import Tile
from modrec.dsp.stft import FRAMES_EACH, Stft

SIZES = (64, 256, 1024, 4096, 16384, 65536)
_NARROWEST_BIN_HZ = 10  # finer ones would take too long to fill a tile
_CONTEXT = 8  # rows on each side of those that a tile decides on
_MOST_WAITING = NUM_ROWS // 3 + 2  # rows, for the coarser spectrograms: a quarter of a tile, a sixteenth, and so on
_LEAST_ROWS, _FIRST_ROWS = 6, 16  # in a whole stream, for a spectrogram to count; and in the first tile of a longer one


class _Level:
    """One spectrogram, cut into tiles that are at most a second apart."""

    def __init__(self, size: int, samples_per_second: float, block: int) -> None:
        self.stft = Stft(size, NUM_ROWS + _MOST_WAITING + block // (FRAMES_EACH * size))
        self.hop = int(min(max(samples_per_second / self.stft.row_length, 4), NUM_ROWS - 2 * _CONTEXT))
        self.ahead = min(_CONTEXT, self.hop // 2)
        self.noise_floor, self.decided = NoiseFloor(), 0


class Pyramid:
    """Takes blocks of at most `block` samples. Its tiles do not depend on how long they are."""

    def __init__(self, samples_per_second: float, block: int, device: torch.device) -> None:
        self.sizes = [size for size in SIZES if samples_per_second / size >= _NARROWEST_BIN_HZ] or [SIZES[0]]
        self._levels = [_Level(size, samples_per_second, block) for size in self.sizes]
        self._samples = torch.zeros(self.sizes[-1] // 2, dtype=torch.complex64, device=device)
        self.position = 0

    def decided(self, size: int) -> int:
        """Return the sample up to which the spectrogram of this size has been given out."""
        return next((level.decided * level.stft.row_length for level in self._levels if level.stft.size == size), 0)

    def push(self, samples: torch.Tensor, last: bool = False) -> Iterator[Tile]:
        """Yield the tiles that the samples complete, those of the widest signals first."""
        start = self.position - len(self._samples)
        self.position += len(samples)
        padding = samples.new_zeros(3 * self._levels[-1].stft.size * last)
        held = torch.cat([self._samples, samples, padding])
        if last:
            self._levels[1:] = [
                level for level in self._levels[1:] if self.position >= _LEAST_ROWS * level.stft.row_length
            ]
        for stft in (level.stft for level in self._levels):
            stft.extend(
                held, start, round(self.position / stft.row_length) if last else stft.rows_before(self.position)
            )
        self._samples = held[min(level.stft.needs_from for level in self._levels) - start :]

        for number, level in enumerate(self._levels):
            ready = level.stft.num_rows
            if number and not last:  # wider signals must be known first, or they would be found here again
                ready = min(ready, self.decided(self.sizes[number - 1]) // level.stft.row_length + level.ahead)
            while (stop := max(level.decided + level.hop + level.ahead, _FIRST_ROWS)) <= ready:
                yield from self._tile(number, stop, stop - level.ahead)
            if last and level.decided < level.stft.num_rows:
                yield from self._tile(number, level.stft.num_rows, level.stft.num_rows)

    def _tile(self, number: int, stop: int, decides_to: int) -> Iterator[Tile]:
        level, first = self._levels[number], max(stop - NUM_ROWS, 0)
        fresh, level.decided = range(level.decided, decides_to), decides_to
        power, peaks = level.stft.power(first, stop), level.stft.peaks(first, stop)
        if not peaks.any():
            return
        finer = []
        for other in (other.stft for other in self._levels[number + 1 : number + 3]):
            if last := other.rows_before(stop * level.stft.row_length):
                finer.append(other.power(max(last - NUM_ROWS * level.stft.size // other.size, 0), last))
        spectra = level.noise_floor.update(power if peaks.all() else power[peaks > 0], len(fresh))
        yield Tile(power, peaks, spectra, finer, stop, fresh, level is self._levels[-1])
