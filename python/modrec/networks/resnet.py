"""StudentNet: the bottleneck ResNet of He et al. (2016), with one input channel."""

from torch import Tensor, nn
from torch.nn import functional

BLOCKS = {14: (1, 1, 1, 1), 26: (2, 2, 2, 2), 50: (3, 4, 6, 3), 101: (3, 4, 23, 3), 152: (3, 8, 36, 3)}


def convolution(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False), nn.BatchNorm2d(outputs))


class Bottleneck(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int) -> None:
        super().__init__()
        last = convolution(width, 4 * width, 1)
        nn.init.zeros_(
            last.get_parameter("1.weight")
        )  # each block starts as the identity, so a deep net learns at once
        self.layers = nn.Sequential(
            convolution(inputs, width, 1), nn.ReLU(True), convolution(width, width, 3, stride), nn.ReLU(True), last
        )
        self.shortcut = nn.Identity() if inputs == 4 * width else convolution(inputs, 4 * width, 1, stride)

    def forward(self, x: Tensor) -> Tensor:
        return functional.relu(self.layers(x) + self.shortcut(x))


class ResNet(nn.Module):
    """Takes images, or frames as images two rows high. `width` is that of the first layer."""

    def __init__(self, shape: tuple[int, ...], depth: int = 101, width: int = 64) -> None:
        super().__init__()
        if depth not in BLOCKS:
            raise ValueError(f"depth is {depth}; it must be one of {', '.join(map(str, BLOCKS))}")
        self._size = shape[-2:]
        self.layers = nn.Sequential(convolution(1, width, 7, 2), nn.ReLU(True), nn.MaxPool2d(3, 2, 1))
        inputs = width
        for stage, count in enumerate(BLOCKS[depth]):
            for number in range(count):
                self.layers.append(Bottleneck(inputs, width << stage, 2 if stage and not number else 1))
                inputs = 4 * width << stage

    def forward(self, x: Tensor) -> Tensor:
        return self.layers(x.reshape(-1, 1, *self._size)).mean((2, 3))
