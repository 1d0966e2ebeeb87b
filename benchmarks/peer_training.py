"""Trains the peers and our networks alike: the same frames, augmentation, epochs, batches and schedule.

Each takes the better of two learning rates, by a short run that is scored on frames that the race never sees.
"""

import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import platformdirs
import torch
from torch import nn

import modrec
from modrec.datasets.generation import DatasetRecipe, write_dataset
from modrec.datasets.opening import open_dataset
from modrec.datasets.splits import split
from modrec.networks.classifier import Classifier
from modrec.networks.registry import build_network
from modrec.training.augmentation import augmented
from modrec.training.frames import network_options, train_frames
from modrec.training.loop import Plan, fit, outputs_of
from modrec.training.losses import ModeAndFamily
from modrec.training.recipe import FrameRecipe
from modrec.training.runs import started
from peer_networks import PEERS, FromIf

DATASETS = Path(modrec.__file__).parent / "recipes" / "datasets"
LEARNING_RATES = (2e-3, 6e-3)


@dataclass(frozen=True)
class Task:
    """One paper's dataset, with `frames` of each mode and SNR."""

    name: str
    frames: int
    epochs: int
    batch_size: int
    augment: tuple[str, ...]
    device: str = "cpu"

    @property
    def folder(self):
        return platformdirs.user_cache_path("gr-modrec") / "peers" / f"{self.name}-{self.frames}-{self.epochs}"

    def path(self, seed=1, frames=None):
        path = self.folder / f"data-{seed}-{frames or self.frames}.h5"
        if not path.exists():
            recipe = DatasetRecipe.load(DATASETS / f"{self.name}.toml")
            write_dataset(recipe.changed(seed=seed, frames=frames or self.frames), path)
        return path

    def plan(self, name, learning_rate, epochs):
        # ULCNN's small layers are quicker in single precision.
        return Plan(
            seed=1, epochs=epochs, batch_size=self.batch_size, learning_rate=learning_rate, bfloat16=name != "ULCNN"
        )

    def fit(self, model, data, plan, checkpoint=None):
        changes = partial(augmented, changes=self.augment)
        loss, device = ModeAndFamily(data.labels), torch.device(self.device)
        fit(model, data, loss, plan, device, augment=changes, checkpoint=checkpoint, quiet=not checkpoint)
        return model.cpu()

    def learning_rate(self, name, build):
        path = self.folder / f"{name}.rate.json"
        if not path.exists():
            training, _, validation = split(open_dataset(self.path()), 1)
            some, held = training[:: max(8 // self.epochs, 1)], validation.examples()
            models = (self.fit(build(), some, self.plan(name, rate, 1)) for rate in LEARNING_RATES)
            scores = [np.mean(outputs_of(model, held).argmax(1) == held.targets.numpy()) for model in models]
            path.write_text(json.dumps({"chosen": LEARNING_RATES[np.argmax(scores)], "scores": scores}))
        return json.loads(path.read_text())["chosen"]


def trained_peer(task, name):
    """A peer also learns from the frames to which our head is fitted."""
    data = open_dataset(task.path())
    training, for_head, _ = split(data, 1)

    def build():
        torch.manual_seed(1)
        front = [FromIf(data.form.size, data.carrier)] if data.form.kind == "images" else []
        return nn.Sequential(*front, PEERS[name](data.form.size, len(data.labels)))

    plan = task.plan(name, task.learning_rate(name, build), task.epochs)
    return task.fit(build(), data[np.union1d(training.rows, for_head.rows)], plan, task.folder / f"{name}.pt")


def trained_model(task, name, network, options):
    """Return the folder of a bundle, made as `modrec train` makes one."""
    data, output = open_dataset(task.path()), task.folder / name

    def build():
        torch.manual_seed(1)
        body = build_network(network, data.form, network_options(network, options, data))
        return Classifier(body, len(data.labels))

    if not output.exists():
        plan = task.plan(name, task.learning_rate(name, build), task.epochs)
        own = {"network": network, "network_options": options, "augment": task.augment, "false_unknown": 0}
        with started(output, device=task.device) as run:
            train_frames(FrameRecipe(name=name, **own, **dict(plan)), task.path(), run)
    return output
