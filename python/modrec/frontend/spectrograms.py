"""Spectrograms of the present window at several resolutions, and what is steady in them."""

from functools import cache

import numpy as np
import torch
from scipy import special

from modrec import _kernels
from modrec.frontend.band import Band

FFT_SIZES = (64, 512, 4096, 32768)
_STRIDES = {64: 4, 512: 4, 4096: 4, 32768: 4}
NUM_SLICES = 8
MIN_ROWS = 16  # fewer give no usable steady spectrum
BIN_CORRELATION = 1.7  # neighbouring Hann bins are not independent: so many of them count as one
_PIECE = 1 << 18  # samples that stay in the cache from the window to the power


@cache
def _window(size: int, device: torch.device) -> torch.Tensor:
    """Return a Hann window for interleaved I and Q, scaled for power density, that also moves 0 Hz to the middle."""
    window = torch.hann_window(size)
    window = window / window.square().sum().sqrt() * (1 - 2 * (torch.arange(size) % 2))
    return window.repeat_interleave(2).to(device)


def _transform(frames: torch.Tensor, out: torch.Tensor) -> None:
    """Write the power density of rows of interleaved I and Q to `out`, which is on the host."""
    rows, size = out.shape
    windowed = (frames * _window(size, frames.device)).view(rows, size, 2)
    parts = torch.view_as_real(torch.fft.fft(torch.view_as_complex(windowed)))
    parts *= parts
    if frames.is_cuda:
        out.copy_(parts[..., 0] + parts[..., 1])
    else:
        torch.add(parts[..., 0], parts[..., 1], out=out)


def nth_lowest(rows: np.ndarray, rank: int) -> np.ndarray:
    """Return each column's `rank`-th lowest value, counting from 1. For a few rows this far outruns a sort."""
    lowest = np.full((rank, rows.shape[1]), np.inf, np.float32)
    for row in rows:
        for kept in lowest:
            row, kept[:] = np.maximum(kept, row), np.minimum(kept, row)
    return lowest[-1]


def steady_level(power: np.ndarray, averages_each: float) -> np.ndarray:
    """Return each column's level with bursts left out: the third lowest of eight slices of time, unbiased for noise."""
    rows_each = len(power) // NUM_SLICES
    slices = power[len(power) - rows_each * NUM_SLICES :].reshape(NUM_SLICES, rows_each, -1)
    dof = rows_each * averages_each
    return nth_lowest(torch.from_numpy(slices).mean(1).numpy(), 3) * np.float32(dof / special.gammaincinv(dof, 0.32))


def steps_of(power: np.ndarray, num_averages: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the widths and levels of the fewest constant steps that explain a spectrum."""
    # Keyed and periodic signals have spectra far more ragged than noise. The median scatter between nearby bins
    # says how much so, and is blind to a lone line or a slope.
    levels = np.log(power)
    scatter = np.abs(levels - (np.roll(levels, 2) + np.roll(levels, -2)) / 2)
    scatter = scatter.reshape(-1, {64: 16, 512: 32}.get(len(power), 64))
    variance = np.partition(scatter, scatter.shape[1] // 2)[:, scatter.shape[1] // 2] ** 2 * 1.47
    averages = np.where(variance > 2.5 / num_averages, np.maximum(1 / (variance + 1e-9), 1.5), num_averages)
    averages = np.repeat(np.minimum(averages, num_averages) / BIN_CORRELATION, scatter.shape[1])
    starts = np.array(_kernels.staircase(power, averages, 11.0))
    widths = np.diff(starts, append=len(power))
    return widths, _without_notches(widths, np.add.reduceat(power, starts, dtype=float) / widths)


def _without_notches(widths: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Fill each thin notch in a level stretch. Chance leaves some in noise, and they would be taken for its floor."""
    low, high = np.sort([np.roll(levels, 1), np.roll(levels, -1)], 0)
    is_thin = 25 * widths < np.minimum(np.roll(widths, 1), np.roll(widths, -1))
    return np.where(is_thin & (levels < low) & (high < 1.25 * low), low, levels)


class Spectrograms:
    """Power density, rows by bins, for each FFT size, over the newest hop and `lookback` samples before it.

    Attributes:
        steps: For each size, the samples from one row to the next. With `skipping` that is more than the size:
            in a fast stream even the shortest burst spans many rows.
    """

    def __init__(self, hop: int, lookback: int, skipping: bool = False) -> None:
        self.sizes = [size for size in FFT_SIZES if hop % size == 0 and lookback % size == 0]
        self.steps = {size: size * (_STRIDES[size] if skipping else 1) for size in self.sizes}
        self.start = self.stop = 0
        self._lookback = lookback
        self._buffers = {
            size: np.empty(((hop + lookback) // self.steps[size], size), np.float32) for size in self.sizes
        }
        self._steady: dict[int, np.ndarray] = {}
        self._background: dict[int, np.ndarray] = {}
        self.least = 0.0

    def follow(self, before: "Spectrograms") -> None:
        """Begin the window after `before`, with the end of that."""
        kept = min(self._lookback, before.stop - before.start)
        for size, step in self.steps.items():
            self._buffers[size][: kept // step] = before.power(size)[(before.stop - before.start - kept) // step :]
        self.start, self.stop = before.stop - kept, before.stop
        self._steady.clear()
        self._background.clear()

    def extend(self, samples: torch.Tensor) -> None:
        """Take whole rows of every size, or what is left at the stream's end."""
        flat, held = torch.view_as_real(samples).reshape(-1), self.stop - self.start
        for first in range(0, len(samples), _PIECE):
            piece = flat[2 * first : 2 * (first + _PIECE)]
            for size, step in self.steps.items():
                if rows := len(piece) // (2 * step):
                    frames = piece[: rows * 2 * step].view(rows, -1)[:, step - size : step + size]
                    row = (held + first) // step
                    _transform(frames, torch.from_numpy(self._buffers[size][row : row + rows]))
        self.stop += len(samples)

    def close(self) -> None:
        # Nothing 70 dB under the mean is taken for real: it is rounding, or a filter's stopband.
        self.least = float(torch.from_numpy(power).mean()) * 1e-7 if len(power := self.power(self.sizes[0])) else 0.0

    def power(self, size: int) -> np.ndarray:
        return self._buffers[size][: (self.stop - self.start) // self.steps[size]]

    def rows(self, size: int, start: int, stop: int) -> np.ndarray:
        """Return the rows nearest to a span of the stream, at least one."""
        power, step = self.power(size), self.steps[size]
        first = min(max(round((start - self.start) / step), 0), len(power) - 1)
        return power[first : max(round((stop - self.start) / step), first + 1)]

    def finest_size(self, length: int, min_rows: int) -> int:
        """Return the longest FFT that has `min_rows` in `length`."""
        longest = min(length // min_rows, (self.stop - self.start) // MIN_ROWS)
        return max((size for size, step in self.steps.items() if step <= longest), default=self.sizes[0])

    def quickest_size(self, width: float) -> int:
        """Return the shortest FFT that gives `width` three bins."""
        finest = self.finest_size(self.stop - self.start, MIN_ROWS)
        return min((size for size in self.sizes if size * width >= 3 and size <= finest), default=finest)

    def profile(self, size: int, band: Band, start: int, stop: int) -> np.ndarray:
        """Return the mean power density in `band`, row by row."""
        rows, bins = torch.from_numpy(self.rows(size, start, stop)), band.bins(size)
        total = rows[:, bins[0] : bins[0] + len(bins)].sum(1)
        if bins[0] + len(bins) > size:
            total += rows[:, : bins[-1] + 1].sum(1)
        return total.numpy() / len(bins)

    def is_noise_like(self, band: Band, start: int, stop: int) -> bool:
        """Tell whether most of a band, most of the time, varies as Gaussian noise does. Keying and FM vary more."""
        size = self.quickest_size(band.width / 3)
        rows = self.rows(size, start, stop)
        if len(rows) < 24:
            return True
        count = min(len(rows) // 24, 5) | 1
        length = min(len(rows) // count, 400)
        firsts = np.linspace(0, len(rows) - length, count).astype(int)
        bins = band.bins(size)
        bins = bins[:: 1 + len(bins) // 48]
        power = np.stack([rows[first : first + length, bins] for first in firsts]) + np.float32(self.least)
        evenness = np.sqrt(power).mean(1) ** 2 / power.mean(1)  # pi / 4 for noise
        return bool(np.median(evenness) > 0.74)

    def steady_averages(self, size: int) -> float:
        """How many plain averages the steady spectrum is worth."""
        return max(0.5 * len(self.power(size)), 1.0)

    def steady(self, size: int) -> np.ndarray:
        if size not in self._steady:
            power = self.power(size)
            level = steady_level(power, 1) if len(power) >= NUM_SLICES else power.mean(0)
            self._steady[size] = level + np.float32(self.least)
        return self._steady[size]

    def background(self, size: int) -> np.ndarray:
        """Return the steady spectrum with its own scatter smoothed away."""
        if size not in self._background:
            widths, levels = steps_of(self.steady(size), self.steady_averages(size))
            self._background[size] = np.repeat(levels.astype(np.float32), widths)
        return self._background[size]
