"""The networks that the second paper compares with. It gives no sizes, so these follow their families' plans."""

import torch
from torch import Tensor, nn

from modrec.networks.layers import Residual, layer, rows
from modrec.networks.resnet import convolution


def _unit(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    return convolution(inputs, outputs, kernel, stride).append(nn.ReLU(True))


class _InceptionModule(nn.Module):
    """Four branches side by side, which together give `8 * eighth` channels."""

    def __init__(self, inputs: int, eighth: int) -> None:
        super().__init__()
        self.branches = nn.ModuleList(
            [
                _unit(inputs, 2 * eighth, 1),
                _unit(inputs, 3 * eighth, 1) + _unit(3 * eighth, 4 * eighth, 3),
                _unit(inputs, eighth, 1) + _unit(eighth, eighth, 5),
                nn.Sequential(nn.MaxPool2d(3, 1, 1)) + _unit(inputs, eighth, 1),
            ]
        )

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([branch(x) for branch in self.branches], 1)


class Inception(nn.Sequential):
    """GoogLeNet's stem and three of its modules (Szegedy et al., 2015), for images."""

    def __init__(self, shape: tuple[int, ...], width: int = 32) -> None:
        super().__init__(
            *(_unit(1, width, 7, 2), nn.MaxPool2d(3, 2, 1), _InceptionModule(width, width // 4)),
            *(nn.MaxPool2d(3, 2, 1), _InceptionModule(2 * width, width // 2), _InceptionModule(4 * width, width // 2)),
            nn.AdaptiveAvgPool2d(1),
        )


class CnnLstm(nn.Module):
    """Convolutions along the samples of a frame or an image, down to a 64th of their rate, and then an LSTM."""

    def __init__(self, shape: tuple[int, ...], width: int = 32) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            *layer(shape[0], width, 33, 8), *layer(width, 2 * width, 5, 4), *layer(2 * width, 2 * width, 3, 2)
        )
        self.lstm = nn.LSTM(2 * width, 2 * width, batch_first=True)

    def forward(self, x: Tensor) -> Tensor:
        return self.lstm(self.layers(rows(x.flatten(2)))[:, :, 0].transpose(1, 2))[0][:, -1]


class Cldnn(nn.Module):
    """Three convolutions, a bypass from the first, and an LSTM (West and O'Shea, 2017), for frames."""

    def __init__(self, shape: tuple[int, ...], width: int = 50) -> None:
        super().__init__()
        self.first = nn.Sequential(*layer(shape[0], width, 7))
        self.rest = nn.Sequential(*layer(width, width, 7), *layer(width, width, 7))
        self.lstm = nn.LSTM(2 * width, width, batch_first=True)

    def forward(self, x: Tensor) -> Tensor:
        first = self.first(rows(x))
        return self.lstm(torch.cat([first, self.rest(first)], 1)[:, :, 0].transpose(1, 2))[0][:, -1]


class PlainResNet(nn.Module):
    """Stacks of two residual units and a pooling (O'Shea et al., 2018), for frames."""

    def __init__(self, shape: tuple[int, ...], width: int = 32) -> None:
        super().__init__()
        self.layers = nn.Sequential(*layer(shape[0], width, 1))
        for _ in range(4):
            units = [Residual(*layer(width, width, 3), *layer(width, width, 3)[:2]) for _ in range(2)]
            self.layers.extend([*units, nn.MaxPool2d((1, 2))])

    def forward(self, x: Tensor) -> Tensor:
        return self.layers(rows(x))
