"""MentorNet, as the second paper (doi:10.3390/app9102171) describes it."""

import torch
from torch import Tensor, nn


class MentorNet(nn.Module):
    """Returns the logit of each sample's weight. The LSTM takes one step for each sample."""

    def __init__(self) -> None:
        super().__init__()
        self.lstm, self.epoch = nn.LSTMCell(2, 10), nn.Embedding(100, 5)
        self.layers = nn.Sequential(nn.Linear(15, 20), nn.Tanh(), nn.Linear(20, 1))

    def forward(self, loss: Tensor, excess: Tensor, percent: Tensor) -> Tensor:
        """`excess` is the loss less its moving percentile, and `percent` of the training is done, from 0 to 99."""
        hidden, _ = self.lstm(torch.stack([loss, excess], 1))
        return self.layers(torch.cat([hidden, self.epoch(percent.long())], 1))[:, 0]
