"""Trains a model for frames or images."""

import logging
from functools import partial
from pathlib import Path
from typing import Any

import torch

from modrec.datasets.frameset import FrameSet
from modrec.datasets.generation import DatasetRecipe, write_dataset
from modrec.datasets.opening import open_dataset
from modrec.datasets.splits import split
from modrec.models.bundle import Bundle
from modrec.models.manifest import Description, front_end_of
from modrec.networks.classifier import Classifier
from modrec.networks.registry import build_network
from modrec.records.errors import ModrecError
from modrec.records.forms import Form
from modrec.records.labels import UNKNOWN, family_of
from modrec.training import processes
from modrec.training.augmentation import augmented
from modrec.training.bundling import make_bundle
from modrec.training.curriculum import held_on, weighted_loss
from modrec.training.loop import fit, outputs_of
from modrec.training.memories import Memory, carried, some_of_each
from modrec.training.recipe import FrameRecipe
from modrec.training.runs import Run
from modrec.training.validation import Validation

log = logging.getLogger(__name__)

_EXEMPLARS_EACH, _EXEMPLAR_BITS = 4000, 4


def training_data(path: Path, form: Form, run: Run) -> FrameSet:
    """Open a dataset, or generate the one that a recipe describes. SigMF recordings are cut to `form`."""
    if path.suffix.lower() == ".toml":
        recipe, path = DatasetRecipe.load(path), run.work / "dataset.h5"
        run.stamp("dataset recipe", recipe.model_dump(mode="json"))
        with run.lock():
            if not path.exists():
                log.info("generating %d %s", recipe.num_frames, recipe.form)
                write_dataset(recipe, path, on_progress=run.on_progress)
    data = open_dataset(path, form)
    run.stamp("dataset", data.fingerprint())
    return data


def network_options(name: str, given: dict[str, Any], data: FrameSet) -> dict[str, Any]:
    """The compact network for images is told the dataset's carrier and symbol rate, unless `given` states them."""
    if name != "compact" or data.form.kind != "images":
        return given
    known = {"samples_per_symbol": data.samples_per_symbol} if data.samples_per_symbol else {}
    return {"carrier": data.carrier, **known, **given}


def train_frames(recipe: FrameRecipe, data_path: Path, run: Run) -> Bundle | None:
    """Return the new bundle. Under `torchrun`, the first process does."""
    run.stamp("recipe", recipe.model_dump(mode="json"))
    data = training_data(data_path, Form("frames" if len(recipe.shape) == 1 else "images", recipe.shape), run)
    if len(modes := [label for label in data.labels if label != UNKNOWN]) < 2:
        raise ModrecError(f"{data.name} has only the label {data.labels[0]!r}; training needs two or more")
    if recipe.augment and data.form.kind == "images":
        raise ModrecError(f"augment is for frames, but {data.name} holds {data.form}")
    training, for_head, test = split(data, recipe.seed)

    torch.manual_seed(recipe.seed)
    options = network_options(recipe.network, recipe.network_options, data)
    network = build_network(recipe.network, data.form, options)
    log.info("training on %d %s with %d labels, on %s", len(training), data.form, len(data.labels), run.device)
    model = Classifier(network, len(data.labels))
    head_examples = for_head[some_of_each(for_head.targets, recipe.embeddings_per_label, recipe.seed)].examples()

    def accuracy() -> float:
        return (outputs_of(model, head_examples).argmax(1) == head_examples.targets.numpy()).mean()

    fit(
        model,
        held_on(training, run.device),
        weighted_loss(model, training, recipe, run.device, run.work / "pre-training.pt"),
        recipe,
        run.device,
        augment=partial(augmented, changes=recipe.augment),
        checkpoint=run.checkpoint,
        on_progress=run.on_progress,
        validation=Validation(accuracy, recipe.patience),
        cuda_graph=recipe.cuda_graph,
    )
    if processes.rank():
        return None
    about = Description(
        **front_end_of(data.form),
        carrier=data.carrier,
        network=recipe.network,
        network_options=options,
        labels=data.labels,
        families={label: family_of(label) for label in modes},
        false_unknown=recipe.false_unknown,
        recipe=recipe.model_dump(mode="json", exclude={"data"}) | {"dataset": data.recipe},
        datasets={data.fingerprint(): recipe.seed},
        parent=None,
    )
    files = {}
    if not data.recipe:  # its exemplars cannot be made again, so the bundle carries them
        exemplars = training[some_of_each(training.targets, _EXEMPLARS_EACH, recipe.seed)].examples()
        files = carried(Memory(exemplars, head_examples), data.form, _EXEMPLAR_BITS)
    return make_bundle(
        run.output, network, about, recipe, head_examples, test, {"training_examples": len(training)}, files
    )
