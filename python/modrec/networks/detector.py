"""The detector network. It marks the centre line of each signal in a crop of a spectrogram, and measures it.

The same weights serve every spectrogram. docs/model.md describes the inputs and the outputs.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from modrec.detection.maps import NUM_COLUMN_FEATURES, NUM_ROW_FEATURES, Output
from modrec.networks.layers import Residual


def _layer(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _across(inputs: int, outputs: int, kernel: int, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    """A layer along frequency alone."""
    padding = (kernel - stride) // 2 * dilation
    convolution = nn.Conv2d(inputs, outputs, (1, kernel), (1, stride), (0, padding), (1, dilation), bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _compressed(decibels: Tensor) -> Tensor:
    """Keep the few decibels around the floor apart, and make room for a hundred."""
    return 3 * decibels / (decibels.abs() + 30)


class DetectorNetwork(nn.Module):
    """Takes what `Tile.crop` gives, with a batch axis, and returns (batch, `Output`, rows, bins / `STRIDE`)."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Conv2d(4, 16, 4, 2, 1)
        self.columns = nn.Sequential(_across(2 * NUM_COLUMN_FEATURES + 2, 48, 4, 2), _across(48, 48, 3))
        self.columns_to_stem = nn.Conv2d(48, 16, 1, bias=False)
        self.rows = nn.Sequential(nn.Conv2d(NUM_ROW_FEATURES, 16, (4, 1), (2, 1), (1, 0)))
        self.narrow, self.wide = _layer(16, 32, 2), _layer(32, 48, 2)
        self.near, self.far = _layer(48, 48), _layer(48, 48)
        self.deep = nn.Sequential(_layer(48, 80, 2), Residual(_layer(80, 80)), nn.Conv2d(80, 48, 1))
        self.columns_narrow, self.columns_wide = _across(48, 64, 4, 2), _across(64, 64, 4, 2)
        self.lasting = nn.Sequential(_across(64 + 2 * 48, 96, 3), _across(96, 96, 3, dilation=2))
        self.lasting_to_wide = nn.Conv2d(96, 48, 1)
        self.lasting_to_narrow = nn.Sequential(_across(96 + 64, 64, 3), nn.Conv2d(64, 32, 1))
        self.up, self.joined = nn.Conv2d(48, 32, 1), _layer(32, 32)
        self.head = nn.Conv2d(32, len(Output) * 8, 1)
        assert self.head.bias is not None
        nn.init.constant_(self.head.bias[:8], -3)

    def forward(self, cells: Tensor, columns: Tensor, rows: Tensor) -> Tensor:
        own, columns = cells[:, :1], columns.unsqueeze(2)
        cells = torch.cat([own, own - columns[:, :1], cells[:, 1:] - own], 1)
        # How much each bin varies, and how far in step with the whole band, tells copies and pumped spurs from signals.
        is_live, total = rows[:, 4:, :, None] / 20, rows[:, 1:2, :, None]
        shares = is_live / (is_live.sum(2, keepdim=True) + 1e-3)
        swing, total = (part - (part * shares).sum(2, keepdim=True) for part in (own, total))
        in_step = shares * total / ((shares * total * total).sum(2, keepdim=True) + 0.1).sqrt()
        swings = torch.cat([(swing * in_step).sum(2, keepdim=True), (swing.abs() * shares).sum(2, keepdim=True)], 1)
        columns = torch.cat([columns / 25, _compressed(2 * (columns - columns[:, 1:2])), _compressed(4 * swings)], 1)
        columns = self.columns(columns.contiguous(memory_format=torch.channels_last))
        stem = self.stem(_compressed(cells).contiguous(memory_format=torch.channels_last))
        stem = stem + self.columns_to_stem(columns) + self.rows(_compressed(rows).unsqueeze(3))
        narrow = self.narrow(functional.relu(stem))
        wide = self.wide(narrow)
        wide = wide + self.near(wide)

        # What lasts is best seen over all the rows at once, where a layer costs little.
        columns = self.columns_narrow(columns)
        pooled = [self.columns_wide(columns), wide.mean(2, keepdim=True), wide.amax(2, keepdim=True)]
        lasting = self.lasting(torch.cat(pooled, 1))
        wide = wide + self.lasting_to_wide(lasting)
        wide = wide + functional.interpolate(self.deep(wide), scale_factor=2)
        wide = wide + self.far(wide)
        lasting = self.lasting_to_narrow(torch.cat([functional.interpolate(lasting, scale_factor=(1, 2)), columns], 1))
        narrow = narrow + functional.interpolate(self.up(wide), scale_factor=2) + lasting

        # Each position stands for four rows and two columns of the output.
        maps = self.head(self.joined(narrow)).unflatten(1, (len(Output), 4, 2))
        return maps.permute(0, 1, 4, 2, 5, 3).flatten(4).flatten(2, 3)
