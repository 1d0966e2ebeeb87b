"""Splits a dataset so that no signal lies on both sides."""

from typing import NamedTuple

import numpy as np

from modrec.datasets.frameset import FrameSet
from modrec.records.errors import ModrecError

_HELD_OUT = 0.1  # for the head, and as much again for the test
_LEAST_FRAMES = 20


class Split(NamedTuple):
    """`training` trains the network, `head` fits the head, and `test` gives the scores."""

    training: FrameSet
    head: FrameSet
    test: FrameSet


def split(data: FrameSet, seed: int) -> Split:
    """Deal out each label's recordings or, where there are none, its short runs of neighbouring frames."""
    rng, side = np.random.default_rng(seed), np.full(len(data), -1)
    members = {label: np.flatnonzero(data.targets == target) for target, label in enumerate(data.labels)}
    groups = data.recordings
    if groups is None:
        groups = np.empty(len(data), int)
        for own in members.values():
            groups[own] = own[np.arange(len(own)) // (run := int(np.clip(len(own) // 200, 1, 32))) * run]
    # The rarest label goes first, since a recording that holds several labels is dealt only once.
    for label, own in sorted(members.items(), key=lambda item: len(np.unique(groups[item[1]]))):
        if len(own) < _LEAST_FRAMES:
            raise ModrecError(f"{data.name}: {label!r} has {len(own)} frames; training needs {_LEAST_FRAMES}")
        free = rng.permutation(np.unique(groups[own[side[own] < 0]]))
        share = max(round(_HELD_OUT * len(np.unique(groups[own]))), 1)
        wanted = [max(share - len(np.unique(groups[own[side[own] == held]])), 0) for held in (1, 2)]
        for value, dealt in zip((1, 2, 0), np.split(free, np.cumsum(wanted)), strict=True):
            side[np.isin(groups, dealt)] = value
        if len(np.unique(side[own])) < 3:
            raise ModrecError(
                f"{data.name}: {label!r} is in {len(np.unique(groups[own]))} recordings, which cannot be shared out "
                "to training, head and test; each label needs three or more, as a recording is never split"
            )
    if data.sample_starts is not None:
        side[_overlaps_another_side(data.sample_starts, side, data.form.size) & (side > 0)] = -1
    parts = Split(*(data[np.flatnonzero(side == value)] for value in range(3)))
    for part in parts:
        if len(scarce := np.flatnonzero(np.bincount(part.targets, minlength=len(data.labels)) < 2)):
            raise ModrecError(f"{data.name}: {data.labels[scarce[0]]!r} has too few frames that overlap no others")
    return parts


def _overlaps_another_side(starts: np.ndarray, side: np.ndarray, length: int) -> np.ndarray:
    overlaps = np.zeros(len(side), bool)
    for lag in range(1, len(side)):
        near = np.abs(starts[lag:] - starts[:-lag]) < length
        if not near.any():
            break
        clash = near & (side[lag:] != side[:-lag])
        overlaps[lag:] |= clash
        overlaps[:-lag] |= clash
    return overlaps
