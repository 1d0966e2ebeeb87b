"""The four-flow network of the first paper (doi:10.3390/electronics13193948).

The paper gives its plan but no layer's size, so this is a reconstruction.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from modrec.networks.layers import complex_weight, layer, rows, statistics


class _ComplexConvolution(nn.Module):
    """Channels are (I..., Q...), and the counts are of complex ones."""

    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int) -> None:
        super().__init__()
        self._stride, self._padding = (1, stride), (0, kernel // 2)
        self.weight = nn.Parameter(torch.randn(2, outputs, inputs, 1, kernel) / (6 * inputs * kernel) ** 0.5)

    def forward(self, x: Tensor) -> Tensor:
        return functional.conv2d(x, complex_weight(self.weight[0], self.weight[1]), None, self._stride, self._padding)


class _Modulus(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        i, q = (x * x).chunk(2, 1)
        return (i + q + 1e-3).sqrt()


class _Domain(nn.Module):
    """A real flow and a complex one, weighted by attention: convolution, global average, sigmoid, multiply."""

    def __init__(self, width: int) -> None:
        super().__init__()
        half = width // 2
        self.real = nn.Sequential(*layer(2, half, 7, 2), *layer(half, width, 5, 2))
        self.complex = nn.Sequential(
            *(_ComplexConvolution(1, half, 9, 2), _Modulus(), nn.BatchNorm2d(half)), *layer(half, width, 5, 2)
        )
        self.attention = nn.Sequential(nn.Conv2d(2 * width, 2 * width, 1), nn.AdaptiveAvgPool2d(1), nn.Sigmoid())

    def forward(self, x: Tensor) -> Tensor:
        features = torch.cat([self.real(x), self.complex(x)], 1)
        return features * self.attention(features)


class FourFlow(nn.Module):
    """Takes frames (2, length)."""

    def __init__(self, shape: tuple[int, ...], width: int = 32) -> None:
        super().__init__()
        if len(shape) != 2:
            raise ValueError("it takes frames")
        self.time, self.frequency = _Domain(width), _Domain(width)
        self.fused = nn.Sequential(*layer(4 * width, 2 * width, 3, 2), *layer(2 * width, 2 * width, 3))

    def forward(self, x: Tensor) -> Tensor:
        spectrum = torch.view_as_real(torch.fft.fft(torch.complex(x[:, 0], x[:, 1]), norm="ortho"))
        spectrum = spectrum.roll(x.shape[2] // 2, 1).transpose(1, 2)
        return statistics(self.fused(torch.cat([self.time(rows(x)), self.frequency(rows(spectrum))], 1)))
