"""The verifier: from a detection's pair features to the logit that it is a transmitter of its own."""

from torch import nn


def verifier_network(num_features: int) -> nn.Sequential:
    hidden = [nn.Linear(num_features, 96), nn.SiLU(), nn.Linear(96, 64), nn.SiLU()]
    return nn.Sequential(nn.BatchNorm1d(num_features), *hidden, nn.Linear(64, 1))
