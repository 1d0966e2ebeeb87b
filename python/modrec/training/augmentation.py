"""Changes to a shuffled batch that leave its labels true."""

import math
from collections.abc import Collection
from dataclasses import replace
from typing import Literal

import torch

from modrec.datasets.examples import Examples
from modrec.frontend.views import SIGNED_LEVELS, TWO_SIDED_LINES

Change = Literal["rotate", "mirror", "reverse", "roll"]


def _of_views(batch: Examples) -> Examples:
    """Mirror half of them in frequency, and cut the views over time to a random half or so."""
    views, half = dict(batch.inputs), len(batch) // 2
    views["wave"][:half, 1] *= -1
    views["slow"][:half, 1] *= -1
    for name, rows in (("lines", list(TWO_SIDED_LINES)), ("levels", list(SIGNED_LEVELS))):
        views[name][:half, rows] = views[name][:half, rows].flip(-1)
    for name, length in (("wave", 648), ("slow", 448)):
        first = int(torch.randint(views[name].shape[-1] - length + 1, ()))
        views[name] = views[name][..., first : first + length]
    return replace(batch, inputs=views)


def _of_frames(batch: Examples, changes: Collection[Change]) -> Examples:
    """`rotate` turns the phase, `mirror` flips the spectrum, `reverse` flips time, and `roll` shifts it round."""
    frames = torch.complex(*batch.inputs["frames"].unbind(1))
    if "mirror" in changes:
        frames[::2] = frames[::2].conj_physical()
    if "reverse" in changes:
        half = len(frames) // 2
        frames[:half] = frames[:half].flip(1).conj_physical()
    if "roll" in changes:
        count, length = frames.shape
        shifts = torch.randint(length, (count, 1)) * (torch.rand(count, 1) < 0.7)
        frames = frames.gather(1, ((torch.arange(length) + shifts) % length).to(frames.device))
    if "rotate" in changes:
        frames = frames * torch.exp(2j * math.pi * torch.rand(len(frames), 1, device=frames.device))
    return replace(batch, inputs={"frames": torch.stack([frames.real, frames.imag], 1)})


def augmented(batch: Examples, changes: Collection[Change] = ()) -> Examples:
    """Frames get the `changes`, wideband views always get their own, and images get none."""
    if "frames" in batch.inputs:
        return _of_frames(batch, changes) if changes else batch
    return batch if "images" in batch.inputs else _of_views(batch)
