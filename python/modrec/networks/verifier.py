"""The verifier: from a detection's context to the logits of what it is."""

from enum import IntEnum

from torch import nn


class Role(IntEnum):
    ARTEFACT = 0  # noise, a DC offset, or a copy or a piece of another signal
    TONE = 1  # a bare carrier or a spur, whatever the receiver has done to it
    TRANSMITTER = 2


def verifier_network(num_features: int) -> nn.Sequential:
    hidden = [nn.Linear(num_features, 192), nn.SiLU(), nn.Dropout(0.1), nn.Linear(192, 192), nn.SiLU(), nn.Dropout(0.1)]
    return nn.Sequential(nn.BatchNorm1d(num_features), *hidden, nn.Linear(192, 64), nn.SiLU(), nn.Linear(64, len(Role)))
