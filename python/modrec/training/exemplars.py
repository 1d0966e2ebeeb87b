"""The memory of old modes: a fixed number of bytes, shared equally."""

from typing import Literal

import numpy as np
import torch
from torch import nn

from modrec.datasets.examples import Examples
from modrec.datasets.packing import bytes_each, coarsened
from modrec.training.loop import outputs_of

Selection = Literal["random", "herding", "snr"]


def unit_rows(embeddings: np.ndarray) -> np.ndarray:
    return embeddings / (np.linalg.norm(embeddings, axis=1, keepdims=True) + 1e-12)


def herding(features: np.ndarray, count: int) -> np.ndarray:
    """Pick rows one by one, each so that the mean of those picked is nearest the mean of all."""
    mean, total = features.mean(0), np.zeros(features.shape[1], features.dtype)
    cost, picked = np.sum(features**2, 1), []
    for number in range(1, min(count, len(features)) + 1):
        picked.append(int(np.argmin(cost - 2 * features @ (number * mean - total))))
        total += features[picked[-1]]
        cost[picked[-1]] = np.inf
    return np.array(picked)


def _best_first(own: Examples, count: int, selection: Selection, network: nn.Module, seed: int) -> Examples:
    own = own[torch.randperm(len(own), generator=torch.Generator().manual_seed(seed))]
    if selection == "herding":
        return own[torch.from_numpy(herding(unit_rows(outputs_of(network, own)), count))]
    if selection == "snr":
        own = own[own.snr_db.nan_to_num(-torch.inf).argsort(descending=True, stable=True)]
    return own[:count]


def remembered(
    old: Examples | None, new: Examples, size: int, bits: int, selection: Selection, network: nn.Module, seed: int
) -> Examples | None:
    """Return the memory after a stage. Each label's best exemplars stand first, so an old label just loses its last.

    Args:
        size: The memory's bytes, as so many frames in single precision. Fewer `bits` fit more frames in them.
    """
    olds, news = (list[int](part.targets.unique().tolist() if part else ()) for part in (old, new))
    each = size * bytes_each(new, 32) // bytes_each(new, bits) // len({*olds, *news})
    if not each:
        return None
    kept = [old[old.targets == label][:each] for label in olds if label not in news] if old else []
    for label in news:
        own = Examples.joined([part[part.targets == label] for part in (old, new) if part])
        kept.append(coarsened(_best_first(own, each, selection, network, seed + label), bits))
    return Examples.joined(kept)
