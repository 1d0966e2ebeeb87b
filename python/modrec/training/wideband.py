"""Trains a wideband model: its detector, and then its classifier on what that cuts out of simulated bands."""

import logging
from functools import partial

import numpy as np
import torch

from modrec.datasets.shards import generate_shards, read_shards
from modrec.datasets.sound_library import fetch_library
from modrec.datasets.wideband import LABELS, ExampleMaker, classifier_examples, drawn_examples
from modrec.models.bundle import DETECTOR_ONNX, Bundle
from modrec.models.manifest import Description, front_end_of
from modrec.networks.classifier import Classifier
from modrec.networks.compact import Compact
from modrec.records.errors import ModrecError
from modrec.records.forms import STREAM
from modrec.records.labels import NOISE, UNKNOWN, family_of
from modrec.training import processes
from modrec.training.augmentation import augmented
from modrec.training.bundling import make_bundle
from modrec.training.detector import train_detector
from modrec.training.loop import fit
from modrec.training.losses import ModeAndFamily
from modrec.training.memories import some_of_each
from modrec.training.recipe import WidebandRecipe
from modrec.training.runs import Run

log = logging.getLogger(__name__)

_DRAWN = 5  # follows the other splits, and the detector's two, in the seeds of scenes


def train_wideband(recipe: WidebandRecipe, run: Run) -> Bundle | None:
    """Return the new bundle. Under `torchrun`, the first process does."""
    run.stamp("recipe", recipe.model_dump(mode="json"))
    parent = Bundle.open(recipe.start_from) if recipe.start_from else None
    if parent:
        parent.require(STREAM, "this recipe trains on")
    library = None
    if recipe.speech_packages or recipe.music_packages:
        with run.lock():
            library = fetch_library(run.work / "sound", recipe.speech_packages, recipe.music_packages)
    if recipe.detector:
        detector = train_detector(recipe.detector, parent, library, run)
    else:
        detector = (parent or Bundle.open()).detector_files(or_shipped=True)

    make = ExampleMaker(classifier_examples, detector[DETECTOR_ONNX], library, recipe.shares)
    counts = {"training": recipe.training_shards, "head": recipe.head_shards, "check": recipe.check_shards}
    draw, each = partial(drawn_examples, library, recipe.shares), recipe.captures_per_shard
    with run.lock():
        paths = [
            generate_shards(run.work / name, (recipe.seed, split), count, each, make)
            for split, (name, count) in enumerate(counts.items())
        ]
        paths[0] += generate_shards(run.work / "drawn", (recipe.seed, _DRAWN), recipe.drawn_shards, each, draw)
    training, for_head, for_check = map(read_shards, paths)
    targets = for_head.targets.numpy()
    if absent := [label for target, label in enumerate(LABELS) if np.sum(targets == target) < 2]:
        raise ModrecError(f"the head's shards hold too few examples of {', '.join(absent)}; raise head_shards")

    torch.manual_seed(recipe.seed)
    network = parent.network() if parent else Compact()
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
        families={label: family_of(label) for label in LABELS if label not in (NOISE, UNKNOWN)},
        false_unknown=recipe.false_unknown,
        recipe=recipe.model_dump(mode="json"),
        parent=parent.manifest.version if parent else None,
    )
    for_head = for_head[torch.from_numpy(some_of_each(targets, recipe.embeddings_per_label, recipe.seed))]
    return make_bundle(
        run.output, network, about, recipe, for_head, for_check, {"training_examples": len(training)}, detector
    )
