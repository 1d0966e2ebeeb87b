"""A network under output ports that can grow. They serve training and the studies; a bundle decides by its head."""

import torch
from torch import Tensor, nn

from modrec.networks.registry import EMBEDDING_SIZE


class _Correction(nn.Module):
    """The output-correction layer, w x + b on each port. Its sigmoid is left to the loss."""

    def __init__(self, count: int) -> None:
        super().__init__()
        self.weight, self.bias = nn.Parameter(torch.ones(count)), nn.Parameter(torch.zeros(count))

    def forward(self, x: Tensor) -> Tensor:
        return self.weight * x + self.bias


class Classifier(nn.Module):
    """`ports` has one module for each stage, so that what a stage adds can be trained apart from the rest."""

    def __init__(self, network: nn.Module, num_labels: int, corrected: bool = False) -> None:
        super().__init__()
        self.network, self.ports, self.num_labels = network, nn.ModuleList(), 0
        self.grow(num_labels, corrected)

    def grow(self, count: int, corrected: bool = False) -> None:
        added = nn.Sequential(nn.Linear(EMBEDDING_SIZE, count), *[_Correction(count)] * corrected)
        self.ports.append(added.to(next(self.network.parameters()).device))
        self.num_labels += count

    def outputs(self, embeddings: Tensor) -> Tensor:
        return torch.cat([ports(embeddings) for ports in self.ports], 1).float()

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.outputs(self.network(*inputs))
