"""Layers that several networks share. Sequences travel as images one row high, whose CPU kernels are much faster."""

from itertools import pairwise

import torch
from torch import Tensor, nn

Pair = tuple[Tensor, Tensor]  # I and Q, since complex tensors neither export nor autocast


class Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


def layer(inputs: int, outputs: int, kernel: int, stride: int = 1) -> list[nn.Module]:
    convolution = nn.Conv2d(inputs, outputs, (1, kernel), (1, stride), (0, kernel // 2), bias=False)
    return [convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]


def trunk(inputs: int, widths: tuple[int, ...], first_stride: int = 2, first_kernel: int = 7) -> nn.Sequential:
    layers = layer(inputs, widths[0], first_kernel, first_stride)
    for narrow, wide in pairwise(widths):
        layers += layer(narrow, wide, 5, 2)
    return nn.Sequential(*layers, Residual(*layer(widths[-1], widths[-1], 3)))


def rows(x: Tensor) -> Tensor:
    return x.unsqueeze(2).contiguous(memory_format=torch.channels_last)


def statistics(x: Tensor) -> Tensor:
    x = x.float().flatten(2)
    return torch.cat([x.mean(2), x.amax(2) / 2], 1)


def times_conjugate(a: Pair, b: Pair) -> Pair:
    return a[0] * b[0] + a[1] * b[1], a[1] * b[0] - a[0] * b[1]


def complex_weight(real: Tensor, imag: Tensor) -> Tensor:
    """Return the real kernel that convolves channels (I..., Q...) with a complex one."""
    return torch.cat([torch.cat([real, -imag], 1), torch.cat([imag, real], 1)])
