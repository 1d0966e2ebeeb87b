"""Trains a wideband model, on what the front end finds in generated captures."""

import logging
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch

from modrec.datasets.wideband import LABELS, read_shards, write_shard
from modrec.models.bundle import Bundle
from modrec.models.manifest import Description, front_end_of
from modrec.networks.classifier import Classifier
from modrec.networks.compact import Compact
from modrec.records.errors import ModrecError
from modrec.records.forms import STREAM
from modrec.records.labels import FAMILY_OF
from modrec.training import processes
from modrec.training.augmentation import augmented
from modrec.training.bundling import make_bundle
from modrec.training.loop import fit
from modrec.training.losses import ModeAndFamily
from modrec.training.memories import some_of_each
from modrec.training.recipe import WidebandRecipe
from modrec.training.runs import Run

log = logging.getLogger(__name__)


def generate(recipe: WidebandRecipe, folder: Path) -> list[list[Path]]:
    """Write the shards that are missing, and return those for training, for the head and for the check."""
    counts = {"training": recipe.training_shards, "head": recipe.head_shards, "check": recipe.check_shards}
    splits = [[folder / f"{name}-{number:04}.h5" for number in range(count)] for name, count in counts.items()]
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        jobs = [
            pool.submit(write_shard, path, (recipe.seed, split, number), recipe.captures_per_shard, recipe.shares)
            for split, paths in enumerate(splits)
            for number, path in enumerate(paths)
            if not path.exists()
        ]
        try:
            for done, job in enumerate(jobs, 1):
                job.result()
                log.info("shard %d of %d", done, len(jobs))
        finally:
            pool.shutdown(cancel_futures=True)
    return splits


def train_wideband(recipe: WidebandRecipe, run: Run) -> Bundle | None:
    """Return the new bundle. Under `torchrun`, the first process does."""
    run.stamp("recipe", recipe.model_dump(mode="json"))
    with run.lock():
        training, for_head, for_check = map(read_shards, generate(recipe, run.work))
    targets = for_head.targets.numpy()
    if absent := [label for target, label in enumerate(LABELS) if np.sum(targets == target) < 2]:
        raise ModrecError(f"the head's shards hold too few examples of {', '.join(absent)}; raise head_shards")

    torch.manual_seed(recipe.seed)
    network = Compact()
    log.info("training on %d examples, on %s", len(training), run.device)
    fit(
        Classifier(network, len(LABELS)),
        training,
        ModeAndFamily(LABELS),
        recipe,
        run.device,
        augment=augmented,
        checkpoint=run.checkpoint,
        on_progress=run.on_progress,
    )
    if processes.rank():
        return None
    about = Description(
        **front_end_of(STREAM),
        network="compact",
        labels=list(LABELS),
        families=FAMILY_OF,
        false_unknown=recipe.false_unknown,
        recipe=recipe.model_dump(mode="json"),
        parent=None,
    )
    for_head = for_head[torch.from_numpy(some_of_each(targets, recipe.embeddings_per_label, recipe.seed))]
    return make_bundle(
        run.output, network, about, recipe, for_head, for_check, {"training_examples": len(training)}, {}
    )
