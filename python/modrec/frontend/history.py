"""The recent past, in overlap-save blocks, from which any band of any moment can be cut cheaply."""

from copy import copy
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import torch
from scipy import fft

from modrec.frontend.band import Band, wrap
from modrec.frontend.cancelling import checkpoint

TAPER_BINS = 40  # smooth enough that a cut's impulse response fits in the overlap
_GROUP = 8  # blocks that are transformed together


@dataclass(frozen=True)
class Baseband:
    """Part of the stream, moved from `centre` to 0 Hz, at `rate` samples for each input sample."""

    samples: np.ndarray
    centre: float
    rate: float

    @cached_property
    def spectrum(self) -> np.ndarray:
        return fft.fft(self.samples, fft.next_fast_len(len(self.samples)))

    def head(self, length: float) -> "Baseband":
        """Return the first `length` input samples' worth, or all of it if that is nearly as much."""
        count = int(length * self.rate)
        return self if 1.5 * count > len(self.samples) else Baseband(self.samples[:count], self.centre, self.rate)

    def cut(self, band: Band, centre: float, rate: float) -> np.ndarray:
        """Return `band` alone, with `centre` moved to 0 Hz, at about `rate` samples for each input sample."""
        return fft.ifft(self.cut_spectrum(band, centre, rate), overwrite_x=True)

    def cut_spectrum(self, band: Band, centre: float, rate: float) -> np.ndarray:
        size = len(self.spectrum)
        step = self.rate / size
        out = np.zeros(fft.next_fast_len(max(round(rate / step), 4)), np.complex64)
        middle, half = wrap(band.centre - centre) / step, min(band.width / step, size) / 2
        offsets = np.arange(
            max(round(middle - half), -(len(out) // 2)), min(round(middle + half) + 1, (len(out) + 1) // 2)
        )[:size]
        out[offsets] = self.spectrum.take(offsets + round(wrap(centre - self.centre) / step), mode="wrap")
        return out * np.float32(len(out) / size)


@cache
def _passband(size: int, device: torch.device) -> torch.Tensor:
    """Return the response of a cut of `size` bins, in FFT order."""
    place = ((size / 2 - torch.fft.fftfreq(size, 1 / size).abs()) / TAPER_BINS).clamp(max=1)
    return (place - torch.sin(2 * torch.pi * place) / (2 * torch.pi)).to(device)


class History:
    """A ring of blocks. Each covers `step` samples, with `margin` more on each side.

    A block becomes its spectrum, in place, when it is first cut from. Most of a fast stream never is.
    It holds `capacity` samples. A snapshot of it stays valid while `spare` more are appended.
    """

    def __init__(self, fft_size: int, capacity: int, spare: int, device: torch.device) -> None:
        self.fft_size = fft_size
        self.margin = fft_size // 16
        self.step = fft_size - 2 * self.margin
        self._capacity = capacity // self.step
        self._is_spectrum = np.zeros(-(-(self._capacity + spare // self.step) // _GROUP), bool)
        shape = len(self._is_spectrum) * _GROUP, fft_size
        if device.type == "cpu":  # numpy asks for huge pages, which makes the first pass over the ring much faster
            self._ring = torch.from_numpy(np.empty(shape, np.complex64))
        else:
            self._ring = torch.empty(shape, dtype=torch.complex64, device=device)
        self._num_blocks = 0

    @property
    def start(self) -> int:
        """The oldest sample still held."""
        return max(self._num_blocks - self._capacity, 0) * self.step

    def reserve(self) -> None:
        self._ring.zero_()

    def snapshot(self) -> "History":
        return copy(self)

    def append(self, padded: torch.Tensor) -> None:
        """Take whole groups of blocks, or what is left at the end, with `margin` samples before and after."""
        blocks = padded.unfold(0, self.fft_size, self.step)
        slot = self._num_blocks % len(self._ring)
        self._ring[slot : slot + len(blocks)] = blocks
        self._is_spectrum[slot // _GROUP : -(-(slot + len(blocks)) // _GROUP)] = False
        self._num_blocks += len(blocks)

    def isolate(self, band: Band, start: int, stop: int) -> Baseband:
        """Return the samples from `start` to `stop`, decimated by a power of two, with at least `band` intact."""
        checkpoint()
        start = max(start, self.start)
        needed = band.width * self.fft_size + 2 * TAPER_BINS + 8
        size = min(1 << int(np.ceil(np.log2(needed))), self.fft_size)
        # A shift by a multiple of 8 bins turns each step by whole cycles, so the blocks join with no phase jump.
        shift = 8 * round(band.centre * self.fft_size / 8)
        first, last = start // self.step, min(-(-stop // self.step), self._num_blocks)
        self._transform(first, last)
        device = self._ring.device
        rows = torch.arange(first, last, device=device) % len(self._ring)
        bins = torch.cat([*self._bins(rows, shift, size // 2), *self._bins(rows, shift - size // 2, size // 2)], 1)
        if size < self.fft_size:
            bins *= _passband(size, device)
        rate = size / self.fft_size
        samples = (torch.fft.ifft(bins)[:, size // 16 : -size // 16] * rate).reshape(-1)
        skip = int((start - first * self.step) * rate)
        samples = samples[skip : skip + max(round((stop - start) * rate), 4)]
        return Baseband(samples.cpu().numpy(), shift / self.fft_size, rate)

    def _transform(self, first: int, last: int) -> None:
        groups = np.arange(first // _GROUP, -(-last // _GROUP)) % len(self._is_spectrum)
        for group in groups[~self._is_spectrum[groups]].tolist():
            blocks = self._ring[group * _GROUP : (group + 1) * _GROUP]
            blocks.copy_(torch.fft.fft(blocks))
            self._is_spectrum[group] = True

    def _bins(self, rows: torch.Tensor, first: int, count: int) -> list[torch.Tensor]:
        """Return `count` bins of some blocks: in two pieces where they wrap round."""
        first %= self.fft_size
        pieces = [self._ring[:, first : first + count]]
        if first + count > self.fft_size:
            pieces.append(self._ring[:, : first + count - self.fft_size])
        return [piece.index_select(0, rows) for piece in pieces]
