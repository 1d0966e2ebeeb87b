"""The wideband network: a small convolutional trunk for each view, joined into one embedding."""

import torch
from torch import Tensor, nn

from modrec.frontend.views import SHAPES
from modrec.networks.layers import rows, statistics, trunk


def _phase_blind(wave: Tensor) -> Tensor:
    """Return amplitude, its slope and three lag products, none of which depends on the carrier's phase."""
    i, q = wave[:, 0], wave[:, 1]
    amplitude = (i * i + q * q + 1e-4).sqrt()
    i, q = i / amplitude.sqrt(), q / amplitude.sqrt()
    features = [2 * amplitude[:, 8:] - 2, 2 * (amplitude[:, 8:] - amplitude[:, 7:-1])]
    for lag in (1, 2, 5):
        past_i, past_q = i[:, 8 - lag : -lag], q[:, 8 - lag : -lag]
        features += [i[:, 8:] * past_i + q[:, 8:] * past_q, q[:, 8:] * past_i - i[:, 8:] * past_q]
    return torch.stack(features, 1)


class Compact(nn.Module):
    """Takes the views in the order of `SHAPES`, each with a batch axis in front."""

    embedding_size = 64

    def __init__(self) -> None:
        super().__init__()
        self.wave = trunk(8, (32, 48, 64, 64))
        self.slow = trunk(SHAPES["slow"][0], (16, 32, 48, 64))
        self.lines = trunk(SHAPES["lines"][0], (32, 48, 64, 48))
        self.levels = trunk(SHAPES["levels"][0], (32, 48, 48), first_stride=1)
        self.placed = nn.Sequential(nn.Dropout(0.1), nn.Linear(2 * 48 * 16, 96), nn.BatchNorm1d(96), nn.ReLU())
        self.facts = nn.Sequential(nn.Linear(SHAPES["facts"][0], 32), nn.ReLU())
        self.join = nn.Sequential(
            *(nn.Linear(2 * (64 + 64 + 48) + 96 + 32, 192), nn.BatchNorm1d(192), nn.ReLU(), nn.Dropout(0.05)),
            *(nn.Linear(192, self.embedding_size), nn.BatchNorm1d(self.embedding_size)),
        )

    def forward(self, wave: Tensor, slow: Tensor, lines: Tensor, levels: Tensor, facts: Tensor) -> Tensor:
        lines, levels = self.lines(rows(lines)), self.levels(rows(levels))
        parts = [
            statistics(self.wave(rows(_phase_blind(wave)))),
            statistics(self.slow(rows(slow))),
            statistics(lines),
            self.placed(torch.cat([lines.flatten(1), levels.flatten(1)], 1)).float(),
            self.facts(facts).float(),
        ]
        return self.join(torch.cat(parts, 1))
