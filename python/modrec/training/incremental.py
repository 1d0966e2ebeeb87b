"""One stage of incremental learning, for any network: grow the ports, then train on the new modes and the exemplars."""

import copy
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Literal, Self

import torch
from pydantic import NonNegativeInt

from modrec.datasets.examples import Examples
from modrec.datasets.packing import Bits, coarsened
from modrec.networks.classifier import Classifier
from modrec.records.forms import STREAM, Form
from modrec.training.augmentation import Change, augmented
from modrec.training.distillation import LossName, StageLoss
from modrec.training.exemplars import Selection
from modrec.training.loop import CPU, Plan, fit

_MOST_VIEWS = 4000


class Method(Plan):
    """docs/incremental.md explains each key."""

    loss: LossName = "softmax"
    updates: Literal["joint", "alternating"] = "joint"
    corrected: bool = False
    augment: tuple[Change, ...] = ()
    memory: NonNegativeInt = 29_400
    bits: Bits = 32
    selection: Selection = "random"

    def suited_to(self, form: Form) -> Self:
        """A wideband example is 6,300 numbers of mixed scales, and slow to make: a memory holds fewer, and whole."""
        return self.changed(bits=32, memory=min(self.memory, _MOST_VIEWS)) if form == STREAM else self


def alternate(model: Classifier, epoch: int) -> None:
    """Counting from 1, odd epochs train the added ports alone, and even ones everything else.

    A frozen network is also set to evaluate, or its batch statistics would move.
    """
    is_odd = epoch % 2 == 0
    model.requires_grad_(not is_odd).network.train(not is_odd)
    model.ports[-1].requires_grad_(is_odd)


def learn_stage(
    model: Classifier,
    old: Examples | None,
    new: Examples,
    method: Method,
    device: torch.device = CPU,
    checkpoint: Path | None = None,
    on_progress: Callable[[float], object] = float,
    is_initial: bool = False,
) -> None:
    """Train `model` in place. It gets a port for each target in `new` that it lacks."""
    previous = None if is_initial else copy.deepcopy(model).to(device)
    torch.manual_seed(method.seed + model.num_labels)
    if (num_added := int(new.targets.max()) + 1 - model.num_labels) > 0:
        model.grow(num_added, method.corrected)
    if old:  # or the noise of few bits would tell the old modes from the new
        new = Examples.joined([old, coarsened(new, method.bits)])
    fit(
        model,
        new,
        StageLoss(method.loss, previous),
        method,
        device,
        augment=partial(augmented, changes=method.augment),
        before_epoch=partial(alternate, model) if method.updates == "alternating" and num_added > 0 else int,
        checkpoint=checkpoint,
        on_progress=on_progress,
    )
