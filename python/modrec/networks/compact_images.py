"""The default network for IF images. It reads a frame symbol by symbol, as a receiver would.

A fixed front finds the timing, correlates each symbol with a row of tones, and describes what it sees. Learnt blocks
then weigh each symbol against the one before and against the whole frame.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from modrec.networks.layers import Pair, complex_weight, times_conjugate

_TONES = (0, -0.25, 0.25, -0.75, 0.75, -1.25, 1.25, -1.75, 1.75)  # in symbol rates from the carrier
_STEPS = 16  # of a symbol
_QUARTERS = slice(len(_TONES), len(_TONES) + 4)


def _correlators() -> Tensor:
    """Return the matrix from a symbol's steps (I..., Q...) to its tones and the sums of its quarters (I..., Q...)."""
    time = (torch.arange(_STEPS) + 0.5) / _STEPS
    tones = torch.exp(-2j * math.pi * torch.tensor(_TONES)[:, None] * time)
    taps = torch.cat([tones, 2 * ((4 * time).long() == torch.arange(4)[:, None])]) / _STEPS
    return complex_weight(taps.real, taps.imag).T.contiguous()


def _waves(level: Tensor) -> Tensor:
    """Return cosines of a level. Whatever the spacing of a constellation's levels, one of them peaks on each."""
    return torch.cos(level * (math.pi * torch.arange(1, 9, device=level.device)))


def _described(i: Tensor, q: Tensor) -> list[Tensor]:
    """Return features of each symbol, from its correlations. Shapes are (batch, symbols, count)."""
    power = i * i + q * q
    signal = power[..., : len(_TONES)].amax(2, keepdim=True).mean(1, keepdim=True) + 1e-6
    shares = torch.cat([signal, (1.003 - signal).clamp(min=0.003)], 2).log()  # of the frame's power: they tell the SNR
    i, q, amplitude = i * signal.rsqrt(), q * signal.rsqrt(), (power.clamp(min=1e-9) / signal).sqrt()
    features = [shares.expand(-1, i.shape[1], -1), *(part[..., : len(_TONES)] for part in (i, q, amplitude))]

    centre, size = (i[..., :1], q[..., :1]), amplitude[..., :1]
    unit: Pair = centre[0] / size, centre[1] / size
    quarters = i[..., _QUARTERS], q[..., _QUARTERS]
    features += times_conjugate(quarters, unit)
    features += times_conjugate(
        (quarters[0][..., :1], quarters[1][..., :1]), (quarters[0][..., 3:].roll(1, 1), quarters[1][..., 3:].roll(1, 1))
    )
    turn = times_conjugate(unit, (unit[0].roll(1, 1), unit[1].roll(1, 1)))
    for _ in range(4):
        features += turn
        turn = turn[0] * turn[0] - turn[1] * turn[1], 2 * turn[0] * turn[1]

    level = size / size.amax(1, keepdim=True)
    peak = torch.maximum(centre[0].abs(), centre[1].abs()).amax(1, keepdim=True) + 1e-6
    return [*features, level, *map(_waves, (2 * level, 4.5 * level * level, centre[0] / peak, centre[1] / peak))]


def _coherent(i: Tensor, q: Tensor) -> list[Tensor]:
    """Return features that pay off in deep noise, where the timing and the phase are known.

    They keep the frame's own scale. FSK of index 0.5 turns by an odd number of quarters each symbol, which is undone.
    """
    is_odd = (torch.arange(i.shape[1], device=i.device) % 2 == 1)[:, None]
    along = torch.where(is_odd, q, i)[..., 1:]
    return [(3 * part).tanh() for part in (i[..., :1], q[..., :1], along, along.abs())]


class _Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm, self.frame = nn.LayerNorm(width), nn.Linear(2 * width, 2 * width)
        self.own, self.out = nn.Linear(2 * width, width), nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        y = self.norm(x)
        gain, bias = self.frame(torch.cat([y.mean(1), y.amax(1)], 1))[:, None].chunk(2, 2)
        return x + self.out(functional.relu(self.own(torch.cat([y, y.roll(1, 1)], 2)) * (1 + gain) + bias))


class CompactImages(nn.Module):
    """Takes images (1, height, width) of a real signal at `carrier`, in cycles a sample.

    Args:
        aligned: Every frame begins with a symbol, so the timing need not be sought.
    """

    mixer: Tensor
    correlators: Tensor

    def __init__(
        self,
        shape: tuple[int, ...],
        carrier: float = 1 / 32,
        samples_per_symbol: float = 64,
        aligned: bool = False,
        width: int = 96,
        depth: int = 3,
    ) -> None:
        super().__init__()
        size, self._aligned = math.prod(shape), aligned
        if size < 3 * samples_per_symbol:
            raise ValueError(f"an image must hold three symbols of {samples_per_symbol:g} samples, or more")
        self._group = max(int(samples_per_symbol / _STEPS), 1)
        self._num_steps = round(size * _STEPS / samples_per_symbol)
        self._num_symbols = self._num_steps // _STEPS - (not aligned)
        angle = -2 * math.pi * carrier * torch.arange(size, dtype=torch.float64)
        self.register_buffer("mixer", 2**0.5 * torch.stack([angle.cos(), angle.sin()]).float(), persistent=False)
        self.register_buffer("correlators", _correlators(), persistent=False)

        num_features = self._features(torch.ones(1, *shape)).shape[-1]
        self.first = nn.Sequential(nn.BatchNorm1d(num_features), nn.Linear(num_features, width))
        self.blocks = nn.Sequential(*(_Block(width) for _ in range(depth)), nn.LayerNorm(width))
        self.join = nn.Sequential(nn.Linear(2 * width, 128), nn.BatchNorm1d(128), nn.ReLU())

    def _features(self, x: Tensor) -> Tensor:
        steps = functional.avg_pool1d(x.flatten(1)[:, None] * self.mixer, self._group)
        if steps.shape[2] != self._num_steps:
            steps = functional.interpolate(steps, self._num_steps, mode="linear")
        timings = 1 if self._aligned else _STEPS
        windows = steps.unfold(2, _STEPS, _STEPS // timings)[:, :, : self._num_symbols * timings]
        found = (windows.transpose(1, 2).flatten(2) @ self.correlators).unflatten(1, (self._num_symbols, timings))
        if self._aligned:
            i, q = found[:, :, 0].chunk(2, 2)
            return torch.cat([*_described(i, q), *_coherent(i[..., : len(_TONES)], q[..., : len(_TONES)])], 2)

        # At the right timing, one tone holds the most of each symbol.
        i, q = found.chunk(2, 3)
        energy = (i * i + q * q)[..., : len(_TONES)].amax(3).mean(1)
        best = energy.argmax(1)[:, None, None, None].expand(-1, self._num_symbols, 1, found.shape[3])
        share = energy / energy.amax(1, keepdim=True).clamp(min=1e-9)
        contrast = (1.001 - torch.stack([share.amin(1), share.mean(1)], 1)).log()[:, None]
        features = _described(*found.gather(2, best)[:, :, 0].chunk(2, 2))
        return torch.cat([*features, contrast.expand(-1, self._num_symbols, -1)], 2)

    def forward(self, x: Tensor) -> Tensor:
        with torch.autocast(x.device.type, enabled=False):
            features = self._features(x)
        x = self.blocks(self.first(features.flatten(0, 1)).unflatten(0, (-1, self._num_symbols)).float())
        return self.join(torch.cat([x.mean(1), x.amax(1)], 1))
