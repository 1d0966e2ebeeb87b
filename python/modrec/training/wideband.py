"""From a recipe to a bundle: generate, train, fit the head, check, save."""

import logging
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch

from modrec.datasets.wideband import LABELS, Examples, read_shards, write_shard
from modrec.evaluation.calibration import expected_calibration_error
from modrec.inference.runtimes import choose_device
from modrec.models.bundle import save_bundle
from modrec.models.head import fit_head
from modrec.networks.compact import Compact
from modrec.records.errors import ModrecError
from modrec.records.labels import FAMILY_OF
from modrec.training.loop import train
from modrec.training.recipe import Recipe

log = logging.getLogger(__name__)


def generate(recipe: Recipe, folder: Path) -> list[list[Path]]:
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


@torch.no_grad()
def embed(network: Compact, examples: Examples) -> np.ndarray:
    return torch.cat([network(**examples.batch(part)) for part in torch.arange(len(examples)).split(256)]).numpy()


def build_bundle(recipe: Recipe, work: Path, output: Path, device: str = "auto") -> dict[str, float]:
    """Make a bundle and return its scores. Run again with the same `work` folder, it carries on where it stopped."""
    if output.exists():
        raise ModrecError(f"{output} exists; choose a new folder for the model")
    chosen = choose_device(device)
    work.mkdir(parents=True, exist_ok=True)
    stamp = work / "recipe.json"
    if stamp.exists() and stamp.read_text() != recipe.model_dump_json():
        raise ModrecError(f"{work} holds a run of another recipe; choose a new work folder")
    stamp.write_text(recipe.model_dump_json())

    training, for_head, for_check = map(read_shards, generate(recipe, work))
    log.info("training on %d examples, on %s", len(training), chosen)
    network = train(recipe, training, work / "checkpoint.pt", chosen).half().float()  # as it will be stored

    all_targets = for_head.labels.numpy()
    each = [np.flatnonzero(all_targets == label)[: recipe.embeddings_per_label] for label in range(len(LABELS))]
    if absent := [label for label, found in zip(LABELS, each, strict=True) if len(found) < 2]:
        raise ModrecError(f"the head's shards hold too few examples of {', '.join(absent)}; raise head_shards")
    kept = np.concatenate(each)
    embeddings, targets = embed(network, for_head)[kept].astype(np.float16), all_targets[kept]
    head = fit_head(embeddings, targets, LABELS, recipe.seed)

    probabilities, truth = head.probabilities(embed(network, for_check)), for_check.labels.numpy()
    named, families = probabilities.argmax(1), np.array([FAMILY_OF.get(label, label) for label in LABELS])
    scores = {
        "training_examples": len(training),
        "check_examples": len(for_check),
        "mode_accuracy": round(float(np.mean(named == truth)), 4),
        "family_accuracy": round(float(np.mean(families[named] == families[truth])), 4),
        "calibration_error": round(expected_calibration_error(probabilities.max(1), named == truth), 4),
    }
    about = {"labels": list(LABELS), "families": FAMILY_OF, "recipe": recipe.model_dump(), "parent": None}
    save_bundle(output, network, head, embeddings, targets, recipe.name, scores=scores, **about)
    return scores
