"""Trains a wideband model: its detector, its classifier on what that cuts out of simulated bands, and its verifier."""

import logging
from functools import partial

import numpy as np
import torch
from torch import nn

from modrec.datasets.detector_crops import random_crops
from modrec.datasets.examples import Examples
from modrec.datasets.shards import generating, read_shards
from modrec.datasets.sound_library import fetch_library
from modrec.datasets.wideband import LABELS, drawn_examples, labelled, searched_examples, views_of
from modrec.features.context import kinds_of
from modrec.models.bundle import DETECTOR_ONNX, VERIFIER_ONNX, Bundle
from modrec.models.head import Head
from modrec.models.manifest import Description, front_end_of
from modrec.networks.classifier import Classifier
from modrec.networks.compact import Compact
from modrec.records.errors import ModrecError
from modrec.records.forms import STREAM
from modrec.records.labels import NOISE, UNKNOWN, family_of
from modrec.training import processes
from modrec.training.augmentation import augmented
from modrec.training.bundling import fitted_head, make_bundle
from modrec.training.detector import train_detector
from modrec.training.loop import fit, outputs_of
from modrec.training.losses import ModeAndFamily
from modrec.training.memories import some_of_each
from modrec.training.recipe import WidebandRecipe
from modrec.training.runs import Run
from modrec.training.verifier import fit_verifier

log = logging.getLogger(__name__)

_SPLITS = ("training", "head", "check", "detector", "drawn")  # each has scenes of its own
_MOST_SHARE = 0.08  # of the searched examples, that one label may have. Tones and noise would be most of them


def _detector_and_examples(
    recipe: WidebandRecipe, parent: Bundle | None, run: Run
) -> tuple[dict[str, bytes], dict[str, Examples]]:
    """The examples that need no detector are made while it trains."""
    library, each = None, recipe.captures_per_shard
    if recipe.speech_packages or recipe.music_packages:
        with run.lock():
            library = fetch_library(run.work / "sound", recipe.speech_packages, recipe.music_packages)
    seeds = {split: (recipe.seed, number) for number, split in enumerate(_SPLITS)}
    with generating(run.work) as generate:
        if own := recipe.detector:
            seed, make = (own.seed, seeds["detector"][1]), partial(random_crops, library, own.shares)
            crops = generate("detector", seed, own.training_shards, own.captures_per_shard, make)
        draw = partial(drawn_examples, library, recipe.shares)
        shards = {"drawn": generate("drawn", seeds["drawn"], recipe.drawn_shards, each, draw)}
        if own:
            detector = train_detector(own, read_shards(crops(), run.device), parent, run)
        else:
            detector = (parent or Bundle.open()).detector_files(or_shipped=True)
        search = partial(searched_examples, detector[DETECTOR_ONNX], library, recipe.shares)
        counts = {"training": recipe.training_shards, "head": recipe.head_shards, "check": recipe.check_shards}
        shards |= {split: generate(split, seeds[split], count, each, search) for split, count in counts.items()}
        return detector, {split: read_shards(paths, run.device) for split, wait in shards.items() if (paths := wait())}


def _thinned(examples: Examples, most: int, seed: int) -> Examples:
    return examples[torch.from_numpy(some_of_each(examples.targets.cpu().numpy(), most, seed))]


def _kinds(network: nn.Module, head: Head, about: Description, searched: Examples) -> np.ndarray:
    embeddings, kinds = outputs_of(network, views_of(searched), 1024), kinds_of(about.labels, about.families)
    parts = np.array_split(embeddings, len(embeddings) // 4096 + 1)
    return np.concatenate([head.probabilities(part) @ kinds for part in parts])


def train_wideband(recipe: WidebandRecipe, run: Run) -> Bundle | None:
    """Return the new bundle. Under `torchrun`, the first process does."""
    run.stamp("recipe", recipe.model_dump(mode="json"))
    parent = Bundle.open(recipe.start_from) if recipe.start_from else None
    if parent:
        parent.require(STREAM, "this recipe trains on")
    detector, splits = _detector_and_examples(recipe, parent, run)
    for_head = _thinned(labelled(splits["head"]), recipe.embeddings_per_label, recipe.seed).kept_on(torch.device("cpu"))
    if absent := [label for target, label in enumerate(LABELS) if (for_head.targets == target).sum() < 2]:
        raise ModrecError(f"the head's shards hold too few examples of {', '.join(absent)}; raise head_shards")
    training = labelled(splits["training"])
    training = _thinned(training, int(_MOST_SHARE * len(training)) + 1, recipe.seed)
    training = Examples.joined([training, splits.pop("drawn")]) if recipe.drawn_shards else training

    torch.manual_seed(recipe.seed)
    options = parent.manifest.network_options if parent else {"width": recipe.width}
    network = parent.network() if parent else Compact(**options)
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
    about = Description(
        **front_end_of(STREAM),
        network="compact",
        network_options=options,
        labels=list(LABELS),
        families={label: family_of(label) for label in LABELS if label not in (NOISE, UNKNOWN)},
        false_unknown=recipe.false_unknown,
        recipe=recipe.model_dump(mode="json"),
        parent=parent.manifest.version if parent else None,
    )
    if recipe.detector:
        searched = Examples.joined([splits["training"], splits["head"]])
        kinds = _kinds(network, fitted_head(network, about, recipe, for_head)[0], about, searched)
        detector |= {VERIFIER_ONNX: fit_verifier(searched, kinds, recipe.seed, run.device)}
    if processes.rank():
        return None
    for_check = labelled(splits["check"]).kept_on(torch.device("cpu"))
    return make_bundle(
        run.output, network, about, recipe, for_head, for_check, {"training_examples": len(training)}, detector
    )
