"""What a bundle remembers of its labels. Those made from a recipe regenerate their exemplars; others carry them."""

import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from modrec.datasets.examples import Examples
from modrec.datasets.generation import DatasetRecipe, write_dataset
from modrec.datasets.opening import open_dataset
from modrec.datasets.packing import pack, unpack
from modrec.datasets.wideband import LABELS, read_shards, write_shard
from modrec.frontend.inputs import input_shapes
from modrec.models.bundle import Bundle, exemplar_files
from modrec.records.errors import ModrecError
from modrec.records.forms import STREAM, Form

_FRESH = 1 << 30  # added to a recipe's seed
_HELD_BITS = 8


class Memory(NamedTuple):
    """`held` examples were never trained on, so they can fit a head and score it."""

    training: Examples
    held: Examples


def some_of_each(targets: np.ndarray, most: int, seed: int) -> np.ndarray:
    """Return the ascending indices of up to `most` examples of each label, picked at random."""
    order = np.random.default_rng(seed).permutation(len(targets))
    return np.sort(np.concatenate([order[targets[order] == label][:most] for label in np.unique(targets)]))


def carried(memory: Memory, form: Form, bits: int) -> dict[str, bytes]:
    """Return the file that keeps a memory in a bundle."""
    widths = (32, 32) if form == STREAM else (bits, max(bits, _HELD_BITS))
    parts = zip(Memory._fields, memory, widths, strict=True)
    return exemplar_files(
        {f"{name}.{key}": values for name, own, width in parts for key, values in pack(own, width).items()}
    )


def _regenerated(bundle: Bundle, count: int, purpose: int, folder: Path | None) -> Examples | None:
    """Return about `count` fresh examples of the labels that its recipe makes. `folder` keeps them."""
    manifest = bundle.manifest
    if manifest.form != STREAM and not manifest.recipe.get("dataset"):
        return None
    with tempfile.TemporaryDirectory() as scratch:
        path = (folder or Path(scratch)) / f"exemplars-{purpose}-{count}.h5"
        if manifest.form == STREAM:
            if not path.exists():
                write_shard(path, (_FRESH, purpose), count, {"unknown": 2, "OOK": 1.5})
            examples, labels = read_shards([path]), list(LABELS)
        else:
            recipe = DatasetRecipe.of(**manifest.recipe["dataset"])
            share = count / recipe.num_frames
            parts = [
                part.changed(frames=max(round((part.frames or recipe.frames) * share), 1)) for part in recipe.parts
            ]
            if not path.exists():
                write_dataset(recipe.changed(seed=recipe.seed + _FRESH + purpose, parts=parts), path)
            data = open_dataset(path)
            examples, labels = data.examples(), data.labels
    return examples.relabelled([manifest.labels.index(label) for label in labels]).on(torch.device("cpu"))


def remembered_by(
    bundle: Bundle, num_training: int, num_held: int, folder: Path | None = None
) -> tuple[Memory, set[int]]:
    """Return examples of all of a bundle's labels, and the targets of those that it regenerates."""
    packed, shapes, parts, regenerated = bundle.exemplars(), input_shapes(bundle.manifest.form), [], set()
    for purpose, (name, count) in enumerate(zip(Memory._fields, (num_training, num_held), strict=True)):
        own = []
        if fresh := _regenerated(bundle, count, purpose, folder):
            own.append(fresh)
            regenerated |= set(fresh.targets.tolist())
        if packed:
            own.append(
                unpack({key.split(".")[1]: values for key, values in packed.items() if key.startswith(name)}, shapes)
            )
        present = {target for part in own for target in part.targets.tolist()}
        if lacking := [label for target, label in enumerate(bundle.manifest.labels) if target not in present]:
            raise ModrecError(
                f"model {bundle.manifest.version} has no exemplars of {lacking[0]!r}, so it would forget that"
            )
        parts.append(Examples.joined(own))
    return Memory(*parts), regenerated
