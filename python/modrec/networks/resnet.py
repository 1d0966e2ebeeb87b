"""StudentNet: the bottleneck ResNet of He et al. (2016), with one input channel."""

import math

from torch import Tensor, nn
from torch.nn import functional

BLOCKS = {14: (1, 1, 1, 1), 26: (2, 2, 2, 2), 50: (3, 4, 6, 3), 101: (3, 4, 23, 3), 152: (3, 8, 36, 3)}


def convolution(inputs: int, outputs: int, kernel: int | tuple[int, int], stride: int = 1) -> nn.Sequential:
    rows, columns = (kernel, kernel) if isinstance(kernel, int) else kernel
    layer = nn.Conv2d(inputs, outputs, (rows, columns), stride, (rows // 2, columns // 2), bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs))


class Bottleneck(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int, kernel: tuple[int, int]) -> None:
        super().__init__()
        last = convolution(width, 4 * width, 1)
        nn.init.zeros_(
            last.get_parameter("1.weight")
        )  # each block starts as the identity, so a deep net learns at once
        self.layers = nn.Sequential(
            convolution(inputs, width, 1), nn.ReLU(True), convolution(width, width, kernel, stride), nn.ReLU(True), last
        )
        self.shortcut = nn.Identity() if inputs == 4 * width else convolution(inputs, 4 * width, 1, stride)

    def forward(self, x: Tensor) -> Tensor:
        return functional.relu(self.layers(x) + self.shortcut(x))


class ResNet(nn.Module):
    """Takes images, or frames as images two rows high.

    Args:
        width: That of the first layer.
        stem: The first layer. `imagenet` is the published 7 x 7 convolution and pooling. `rows` is a bank of filters
            as long as a row, so that a row is summed coherently before anything is rectified or pooled.
        columns: Cuts the samples into rows of this length, in place of the image's own.
    """

    def __init__(
        self,
        shape: tuple[int, ...],
        depth: int = 101,
        width: int = 64,
        stem: str = "imagenet",
        columns: int | None = None,
    ) -> None:
        super().__init__()
        if depth not in BLOCKS:
            raise ValueError(f"depth is {depth}; it must be one of {', '.join(map(str, BLOCKS))}")
        size, columns = math.prod(shape), shape[-1] if columns is None else columns
        if columns < 1 or size % columns:
            raise ValueError(f"columns is {columns}; it must divide the {size} samples")
        self._size = size // columns, columns
        if stem == "imagenet":
            self.layers = nn.Sequential(convolution(1, width, 7, 2), nn.ReLU(True), nn.MaxPool2d(3, 2, 1))
        elif stem == "rows":
            filters = nn.Conv2d(1, width, (1, columns), bias=False)
            self.layers = nn.Sequential(filters, nn.BatchNorm2d(width), nn.ReLU(True))
        else:
            raise ValueError(f"stem is {stem!r}; it must be imagenet or rows")
        kernel = (3, 1) if stem == "rows" else (3, 3)  # those filters leave one column
        inputs = width
        for stage, count in enumerate(BLOCKS[depth]):
            for number in range(count):
                self.layers.append(Bottleneck(inputs, width << stage, 2 if stage and not number else 1, kernel))
                inputs = 4 * width << stage

    def forward(self, x: Tensor) -> Tensor:
        return self.layers(x.reshape(-1, 1, *self._size)).mean((2, 3))
