"""The default network for frames: a learnt filter bank, features that ignore the carrier's phase, a trunk."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from modrec.networks.layers import complex_weight, rows, statistics, times_conjugate, trunk

_FEATURES = 10  # for each filter
_REACH = 6


def _phase_blind(i: Tensor, q: Tensor, lags: tuple[int, int]) -> Tensor:
    """Return amplitude, two lag products, and the second, fourth and eighth powers turned by their own means.

    The powers place each sample in a constellation, as a receiver's carrier recovery would.
    """
    amplitude = (i * i + q * q + 1e-3).sqrt()
    unit = i / amplitude, q / amplitude
    now = unit[0] * (root := amplitude.sqrt()), unit[1] * root
    features = [2 * amplitude - 2]
    for lag in lags:
        features += times_conjugate(now, (functional.pad(now[0], (lag, -lag)), functional.pad(now[1], (lag, -lag))))
    for _ in range(3):
        unit = unit[0] * unit[0] - unit[1] * unit[1], 2 * unit[0] * unit[1]
        power = unit[0] * amplitude, unit[1] * amplitude
        mean = (power[0] * amplitude).mean(-1, keepdim=True), (power[1] * amplitude).mean(-1, keepdim=True)
        size = (mean[0] * mean[0] + mean[1] * mean[1] + 1e-3).sqrt()
        features += times_conjugate(power, (mean[0] / size, mean[1] / size))
    return torch.cat(features[:_FEATURES], 1)


class CompactFrames(nn.Module):
    """Takes frames (2, length). `lags` are in samples; the second is best about a symbol."""

    def __init__(
        self,
        shape: tuple[int, ...],
        num_filters: int = 3,
        widths: tuple[int, ...] = (32, 48, 64),
        lags: tuple[int, int] = (1, 4),
    ) -> None:
        super().__init__()
        self._lags = lags
        spans = torch.logspace(math.log10(1.5), math.log10(0.4), num_filters)[:, None]
        low_pass = torch.softmax(-0.5 * (torch.arange(-_REACH, _REACH + 1) / spans) ** 2, 1)[:, None, None]
        self.real, self.imag = nn.Parameter(low_pass), nn.Parameter(torch.zeros_like(low_pass))
        self.trunk = trunk(_FEATURES * num_filters, tuple(widths), first_kernel=5)
        self.join = nn.Sequential(nn.Linear(2 * widths[-1], 128), nn.BatchNorm1d(128), nn.ReLU())

    def forward(self, x: Tensor) -> Tensor:
        with torch.autocast(x.device.type, enabled=False):
            i, q = functional.conv1d(x, complex_weight(self.real, self.imag)[:, :, 0], padding=_REACH).chunk(2, 1)
            level = (i * i + q * q).mean(-1, keepdim=True).clamp(min=1e-8).rsqrt()  # the export drops a tiny sum
            features = _phase_blind(i * level, q * level, self._lags)
        return self.join(statistics(self.trunk(rows(features))))
