"""Adds modes to any bundle, by one stage of incremental learning."""

import logging
from collections.abc import Callable
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import nn

from modrec.datasets.annotated import annotated_recordings
from modrec.datasets.examples import Examples
from modrec.datasets.packing import bytes_each
from modrec.datasets.splits import split
from modrec.frontend.band import Band
from modrec.inference.hearing import examples_seen, heard, heard_again, strongest
from modrec.inference.model import Model
from modrec.inference.observations import Observation
from modrec.models.bundle import Bundle
from modrec.networks.classifier import Classifier
from modrec.records.errors import ModrecError
from modrec.records.forms import STREAM
from modrec.records.labels import NOISE, UNKNOWN, family_of
from modrec.records.seconds import samples_in_a_second
from modrec.training import processes
from modrec.training.bundling import make_bundle
from modrec.training.distillation import StageLoss
from modrec.training.exemplars import remembered
from modrec.training.frames import training_data
from modrec.training.incremental import Method, learn_stage
from modrec.training.loop import CPU, Plan, fit, outputs_of
from modrec.training.memories import Memory, carried, remembered_by, some_of_each
from modrec.training.recipe import StageRecipe
from modrec.training.runs import Run

log = logging.getLogger(__name__)

_EXAMPLES_EACH = 400  # that a wideband model draws from each label's annotations
_MOST_SAMPLES = 1 << 23  # of one annotation


def _with_ports(network: nn.Module, old: Examples, num_labels: int, method: Method) -> Classifier:
    """A bundle decides by its head and keeps no ports, so they are fitted anew to its embeddings."""
    torch.manual_seed(method.seed)
    model = Classifier(network, num_labels, method.corrected)
    embedded = Examples({"embeddings": torch.from_numpy(outputs_of(network, old))}, old.targets)
    plan = Plan(seed=method.seed, epochs=min(-(-150_000 // len(old)), 300), learning_rate=0.03, weight_decay=0)
    fit(model.ports[0], embedded, StageLoss(method.loss, None), plan, quiet=True)
    return model


def adapted(
    parent: Bundle,
    old: Examples,
    new: Examples,
    method: Method,
    device: torch.device = CPU,
    checkpoint: Path | None = None,
    on_progress: Callable[[float], object] = float,
) -> nn.Module:
    """Return the parent's network after a stage. New targets follow those of the parent's labels."""
    model = _with_ports(parent.network(), old, len(parent.manifest.labels), method)
    learn_stage(model, old, new, method.suited_to(parent.manifest.form), device, checkpoint, on_progress)
    return model.network


def _heard_in(folder: Path, parent: Bundle, seed: int) -> tuple[list[str], Memory]:
    """Run the wideband front end over each annotation. Every fourth recording of a label is held out."""
    model, rng = Model(parent.path, "cpu", pinned=0), np.random.default_rng(seed)
    spans = [
        (number, own, note)
        for number, own in enumerate(annotated_recordings(folder))
        for note in own.annotations
        if note.label
    ]
    labels, sides = sorted({note.label for _, _, note in spans}), [list[Examples](), list[Examples]()]
    for target, label in enumerate(labels):
        own = [span for span in spans if span[2].label == label]
        numbers, seen_on = sorted({span[0] for span in own}), [list[Observation](), list[Observation]()]
        for number, recording, note in own:
            margin = min(note.sample_count // 2 + 2000, 1 << 18)
            start = max(note.sample_start - margin, 0)
            samples = recording.samples(
                start, min(note.sample_start - start + note.sample_count + margin, _MOST_SAMPLES)
            )
            rate_hz = samples_in_a_second(recording.tuning.sample_rate_hz)
            inside = [
                verdict
                for verdict in heard(model, samples, rate_hz)
                if 0
                <= (verdict.observation.start + verdict.observation.stop) // 2 + start - note.sample_start
                < note.sample_count
            ]
            if track := [
                verdict.observation for verdict in strongest(inside, note.band and Band(*note.band), len(samples))
            ]:
                variants = islice(heard_again(model, samples, rate_hz, track, rng), -(-_EXAMPLES_EACH // len(own)))
                seen_on[numbers.index(number) % 4 == 1] += [seen for seen, _ in variants if seen]
        if min(map(len, seen_on)) < 4:
            raise ModrecError(
                f"{folder}: {label!r} must be heard in two or more recordings, as a recording is never split"
            )
        for side, observations in zip(sides, seen_on, strict=True):
            side.append(examples_seen(observations, target))
    if not labels:
        raise ModrecError(f"{folder}: no annotation has a core:label")
    return labels, Memory(*map(Examples.joined, sides))


def _new_data(recipe: StageRecipe, parent: Bundle, path: Path, run: Run) -> tuple[list[str], Memory, dict[str, int]]:
    if parent.manifest.form == STREAM:
        if not path.is_dir():
            raise ModrecError(
                f"a wideband model learns from a folder of annotated SigMF recordings, which {path} is not"
            )
        labels, memory = _heard_in(path, parent, recipe.seed)
        run.stamp("dataset", [labels, len(memory.training), float(memory.training.inputs["facts"].sum())])
        return labels, memory, {}
    data = training_data(path, parent.manifest.form, run)
    parent.require(data.form, f"{path} holds")
    training, for_head, _ = split(data, recipe.seed)
    held = for_head[some_of_each(for_head.targets, recipe.embeddings_per_label, recipe.seed)]
    return data.labels, Memory(training.examples(), held.examples()), {data.fingerprint(): recipe.seed}


def continue_training(recipe: StageRecipe, parent: Bundle, data_path: Path, run: Run) -> Bundle | None:
    """Return the new bundle. Under `torchrun`, the first process does."""
    manifest = parent.manifest
    run.stamp("recipe", [recipe.model_dump(mode="json"), manifest.sha256])
    names, new, datasets = _new_data(recipe, parent, data_path, run)
    labels = list(dict.fromkeys([*manifest.labels, *names]))
    new = Memory(*(part.relabelled([labels.index(name) for name in names]) for part in new))
    method = recipe.suited_to(manifest.form)
    count = method.memory * bytes_each(new.held, 32) // bytes_each(new.held, method.bits)
    with run.lock():
        old, regenerated = remembered_by(
            parent, count, len(manifest.labels) * min(recipe.embeddings_per_label, 400), run.work
        )
    log.info("adding %s to model %s, on %s", ", ".join(names), manifest.version, run.device)
    network = adapted(parent, old.training, new.training, method, run.device, run.checkpoint, run.on_progress)
    if processes.rank():
        return None

    held = Examples.joined([old.held, new.held])
    for_scores = torch.arange(len(held)) % 5 == 4
    kept = remembered(old.training, new.training, method.memory, method.bits, method.selection, network, method.seed)
    memory = Memory(
        *(
            own[~torch.isin(own.targets, torch.tensor(list(regenerated), dtype=torch.long))]
            for own in (kept or held[:0], held)
        )
    )
    changes = {
        "labels": labels,
        "taught": [*manifest.taught, *labels[len(manifest.labels) :]],
        "families": {label: family_of(label) for label in names if label not in (NOISE, UNKNOWN)} | manifest.families,
        "recipe": recipe.model_dump(mode="json", exclude={"data"}) | {"dataset": manifest.recipe.get("dataset")},
        "datasets": manifest.datasets | datasets,
        "parent": manifest.version,
        "lessons": None,
    }
    return make_bundle(
        run.output,
        network,
        manifest.model_copy(update=changes),
        recipe,
        held[~for_scores],
        held[for_scores],
        {"training_examples": len(old.training) + len(new.training)},
        carried(memory, manifest.form, method.bits) if len(memory.training) else {},
    )
