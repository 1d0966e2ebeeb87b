"""From a trained network to a bundle: fit the head, score it, save."""

from pathlib import Path

import numpy as np
from torch import nn

from modrec.datasets.examples import Examples, Supply
from modrec.evaluation.calibration import expected_calibration_error
from modrec.models.bundle import Bundle, head_files, network_files, save_bundle
from modrec.models.head import fit_head
from modrec.models.manifest import Description
from modrec.records.forms import STREAM
from modrec.training.loop import outputs_of
from modrec.training.recipe import Recipe


def make_bundle(
    output: Path,
    network: nn.Module,
    about: Description,
    recipe: Recipe,
    for_head: Examples,
    for_scores: Supply,
    more_scores: dict[str, float],
    more_files: dict[str, bytes],
) -> Bundle:
    """`for_head` and `for_scores` must be examples that the network was not trained on."""
    if about.form == STREAM:
        network.half().float()  # as it will be stored
    embeddings, targets = outputs_of(network, for_head).astype(np.float16), for_head.targets.numpy()
    counts = np.bincount(targets)
    head = fit_head(
        embeddings, targets, about.labels, recipe.seed, about.false_unknown, (counts.mean() / counts)[targets]
    )

    pools = [(head.probabilities(outputs_of(network, pool)), pool.targets.numpy()) for pool in for_scores.pools()]
    probabilities, truth = map(np.concatenate, zip(*pools, strict=True))
    named, families = probabilities.argmax(1), np.array([about.families.get(label, label) for label in about.labels])
    scores = more_scores | {
        "check_examples": len(truth),
        "mode_accuracy": round(float(np.mean(named == truth)), 4),
        "family_accuracy": round(float(np.mean(families[named] == families[truth])), 4),
        "calibration_error": round(expected_calibration_error(probabilities.max(1), named == truth), 4),
    }
    files = network_files(network, about.form, for_head) | head_files(head, embeddings, targets) | more_files
    return save_bundle(output, recipe.name, about, scores, files)
