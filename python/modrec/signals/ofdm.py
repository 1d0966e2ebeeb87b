"""OFDM, from Wi-Fi-like packets to a lightly loaded cellular downlink."""

import numpy as np
from numpy.random import Generator
from scipy import fft

from modrec.signals.keyed import psk_points, qam_points
from modrec.signals.shaping import Waveform, stretch


def ofdm(rng: Generator, size: int, width: float, tidy: bool) -> Waveform:
    sizes = [n for n in (32, 64, 64, 64, 128, 128, 256, 512, 1024, 2048) if n <= max(64, size * width / 6)]
    fft_size = int(rng.choice(sizes))
    half = int(fft_size * rng.uniform(0.29, 0.45))
    prefix = int(fft_size * rng.choice([1 / 4, 1 / 4, 1 / 8, 9 / 128]))
    factor = 2 * half / fft_size / width
    count = int(size / factor / (fft_size + prefix)) + 2

    points = [psk_points(2), psk_points(4), psk_points(4), qam_points(4), qam_points(8)][rng.integers(5)]
    grid = rng.choice(points / np.sqrt(np.mean(np.abs(points) ** 2)), (count, 2 * half + 1))
    if rng.random() < 0.5:
        grid[:, 3 :: int(rng.integers(7, 16))] = rng.choice([-1, 1], (count, 1)) if rng.random() < 0.6 else 1
    if not tidy and fft_size >= 128 and rng.random() < 0.55:
        # Blocks of 12 carriers are scheduled for 14 symbols at a time; reference symbols are always sent.
        symbol, carrier = np.indices(grid.shape)
        busy = (rng.random((count // 14 + 1, half // 6 + 1)) < rng.random() ** 2)[symbol // 14, carrier // 12]
        grid *= 10 ** rng.normal(0, rng.uniform(0, 0.25), (count // 14 + 1, 1))[symbol[:, 0] // 14]
        reference = np.isin(symbol % 7, (0, 4)) & ((carrier + 3 * (symbol % 7 == 4)) % rng.choice([3, 6]) == 0)
        grid *= busy | reference | (symbol % 14 == 0)
    elif fft_size <= 256 and count > 8 and rng.random() < 0.55:
        # Packets: two short training symbols, two long ones, data and a pause.
        length = int(rng.integers(8, 60)) if not tidy and rng.random() < 0.6 else count + 8
        place, training = np.arange(count) % length, rng.choice([-1, 1], 2 * half + 1)
        grid[place < 4] = training
        grid[place < 2] *= 2 * (np.arange(-half, half + 1) % 4 == 0)
        grid[place >= length - rng.integers(3)] = 0
    if rng.random() < 0.25:  # Zadoff-Chu synchronisation symbols, which look like chirps
        index, every = np.arange(2 * half + 1), int(rng.integers(7, 30))
        for place in rng.integers(min(every, count), size=rng.integers(1, 3)):
            root = rng.choice([1, 2 * half, rng.choice(np.flatnonzero(np.gcd(index, len(index)) == 1))])
            grid[place::every] = np.exp(-1j * np.pi * root * index * (index + 1) / len(index))
    if rng.random() < 0.8:
        grid[:, half] = 0

    carriers = np.zeros((count, fft_size), np.complex64)
    carriers[:, np.arange(-half, half + 1)] = grid
    symbols = fft.ifft(carriers)
    return Waveform(stretch(np.concatenate([symbols[:, -prefix:], symbols], 1).ravel(), factor, size))
