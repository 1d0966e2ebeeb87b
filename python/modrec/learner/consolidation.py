"""Adapts the base network to every taught mode, by one stage of incremental learning.

It starts from the base each time, so errors do not add up and a forgotten label cannot come back.
"""

import logging
import multiprocessing
import os
import threading
from collections.abc import Callable, Mapping
from multiprocessing.process import BaseProcess
from pathlib import Path

import numpy as np
import torch
from pydantic import PositiveInt

from modrec.datasets.examples import Examples
from modrec.inference.runtimes import run_on
from modrec.learner.capture import About
from modrec.learner.teacher import Teacher
from modrec.models.bundle import Bundle, head_files, network_files, save_bundle
from modrec.models.head import fit_head
from modrec.models.store import Line
from modrec.records.errors import ModrecError
from modrec.records.forms import STREAM
from modrec.records.labels import NOISE, UNKNOWN
from modrec.training.continuing import adapted
from modrec.training.incremental import Method
from modrec.training.loop import outputs_of
from modrec.training.memories import remembered_by, some_of_each

CANDIDATE, FAILURE = "candidate", "failure.txt"  # what a child process leaves


class Consolidation(Method):
    """Counts are of examples: of old labels to train on and to hold out, and of each taught mode."""

    num_training: PositiveInt = 40_000
    num_held: PositiveInt = 12_000
    num_taught: PositiveInt = 800
    epochs: PositiveInt = 2
    batch_size: int = 128
    learning_rate: float = 1e-3
    balanced: bool = True
    bfloat16: bool = True

    @classmethod
    def for_model(cls, base: Bundle) -> "Consolidation":
        if base.manifest.form == STREAM:
            return cls(num_training=4000, num_held=8000, epochs=6, loss="bic", learning_rate=1e-3, batch_size=64)
        return cls(augment=("mirror", "roll"), loss="bic")


def consolidate(
    teacher: Teacher,
    captures: Mapping[str, About],
    output: Path,
    device: str = "auto",
    settings: Consolidation | None = None,
    on_progress: Callable[[float], object] = float,
) -> Bundle:
    """Write a bundle of the adapted network and the base's own labels. Its score `forgotten` is what those lost."""
    line, base = teacher.line, teacher.line.base
    about, settings = base.manifest, settings or Consolidation.for_model(base)
    cache = line.store.folder(str(line.place), line.versions.name, "exemplars")
    (old, held), _ = remembered_by(base, settings.num_training, settings.num_held, cache)
    labels, new = list(dict.fromkeys([*about.labels, *(own.label for own in captures.values())])), []
    for capture_id, own in captures.items():
        count = -(-settings.num_taught // sum(other.label == own.label for other in captures.values()))
        studied = teacher.casebook.study(capture_id, count)
        new.append(studied.examples[torch.from_numpy(~studied.is_held)].relabelled([labels.index(own.label)]))
    taught = Examples.joined(new)
    network = run_on(device, lambda chosen: adapted(base, old, taught, settings, chosen, on_progress=on_progress).cpu())
    if about.form == STREAM:
        network.half().float()  # as it will be stored

    targets, seed = held.targets.numpy(), about.recipe.get("seed", 0)
    is_mode, shares = ~np.isin(np.array(about.labels)[targets], (NOISE, UNKNOWN)), []
    halves = np.arange(len(targets)) % 2 == 0, np.arange(len(targets)) % 2 == 1
    for own_network in (base.network(), network):  # each half is scored by a head that is fitted to the other
        embeddings = outputs_of(own_network, held).astype(np.float16)
        heads = [fit_head(embeddings[half], targets[half], about.labels, seed) for half in halves[::-1]]
        right = [
            head.probabilities(embeddings[half & is_mode]).argmax(1) == targets[half & is_mode]
            for head, half in zip(heads, halves, strict=True)
        ]
        shares.append(float(np.concatenate(right).mean()))
    kept = some_of_each(targets, 1000, seed)
    head = fit_head(embeddings[kept], targets[kept], about.labels, seed, about.false_unknown)
    files = network_files(network, about.form, held) | head_files(head, embeddings[kept], targets[kept])
    return save_bundle(output, "adapted", about, {"forgotten": shares[0] - shares[1]}, files)


def _end_with(parent: BaseProcess) -> None:
    parent.join()
    os._exit(1)


def in_background(
    line: Line, captures: Mapping[str, About], folder: Path, device: str, settings: Consolidation | None
) -> None:
    """The body of a child process, which uses one core and ends with its parent."""
    if parent := multiprocessing.parent_process():
        threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    torch.set_num_threads(1)
    logging.disable(logging.INFO)
    try:
        consolidate(Teacher(line), captures, folder / CANDIDATE, device, settings)
    except (ModrecError, OSError) as error:
        (folder / FAILURE).write_text(str(error), "utf-8")
