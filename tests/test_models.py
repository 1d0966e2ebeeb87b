import json
import shutil

import numpy as np
import pytest
import torch
from scipy import special

import modrec
from conftest import RECIPES
from modrec.datasets.generation import DatasetRecipe
from modrec.datasets.wideband import capture_examples
from modrec.evaluation.calibration import expected_calibration_error
from modrec.frontend.inputs import stacked
from modrec.inference.runtimes import OnnxRuntime, TorchRuntime
from modrec.models.bundle import SHIPPED, SHIPPED_FOR, Bundle
from modrec.models.head import fit_head
from modrec.training.recipe import load_recipe


@pytest.mark.parametrize("name", SHIPPED_FOR.values())
def test_a_shipped_bundle_is_small_and_made_by_the_committed_recipes(name):
    bundle, recipe = Bundle.open(name), load_recipe(RECIPES / f"{name}.toml")
    assert sum(path.stat().st_size for path in bundle.path.iterdir()) <= 6e6
    stored = dict(bundle.manifest.recipe)
    if dataset := stored.pop("dataset", None):
        assert DatasetRecipe.of(**dataset) == DatasetRecipe.load(RECIPES / recipe.data)
        stored["data"] = recipe.data
    assert type(recipe).of(**stored) == recipe
    assert b"networks/" not in bundle.onnx()


def test_the_stored_embeddings_refit_the_shipped_head():
    bundle = Bundle.open()
    embeddings, targets = bundle.embeddings()
    about, counts = bundle.manifest, np.bincount(targets)
    weights = (counts.mean() / counts)[targets]
    refitted = fit_head(embeddings, targets, about.labels, about.recipe["seed"], about.false_unknown, weights)
    assert refitted.limits == pytest.approx(bundle.head().limits, rel=0.01)
    assert np.abs(refitted.probabilities(embeddings) - bundle.head().probabilities(embeddings)).max() < 0.01


def test_the_head_nears_the_bayes_rule_on_gaussians_and_is_calibrated():
    rng = np.random.default_rng(0)
    means = 1.5 * np.eye(3, 6)
    targets = rng.integers(3, size=12_000)
    points = means[targets] + rng.standard_normal((len(targets), 6))
    head = fit_head(points[:6000], targets[:6000], ["a", "b", "c"])
    ours, bayes = head.probabilities(points[6000:]), special.softmax(points[6000:] @ means.T, 1)
    right = ours.argmax(1) == targets[6000:]
    assert right.mean() > np.mean(bayes.argmax(1) == targets[6000:]) - 0.02
    assert expected_calibration_error(ours.max(1), right) < 0.03
    far, near = head.distance(means[0] + [[3], [1]], np.zeros(2, int))
    assert far > head.limits[0] > near


@pytest.mark.parametrize("seed", range(3))
def test_the_distance_limit_turns_away_the_stated_share_of_fresh_examples(seed):
    rng = np.random.default_rng(seed)
    targets = np.arange(20_600) % 4
    points = rng.standard_normal((len(targets), 64)) + 8 * np.eye(64)[targets]
    head = fit_head(points[:600], targets[:600], list("abcd"), false_unknown=0.05)
    assert 0.01 < np.mean(head.distance(points[600:], targets[600:]) > head.limits[0]) < 0.1


def test_calibration_error_by_hand():
    assert expected_calibration_error([0.9, 0.9, 0.5, 0.5], [1, 0, 1, 0]) == pytest.approx(0.2)


def test_the_onnx_export_matches_the_torch_network():
    examples = [views for seed in range(70) for views, _ in capture_examples(np.random.default_rng(seed), "QPSK")]
    bundle = Bundle.open()
    runtime, inputs = TorchRuntime(bundle, torch.device("cpu")), stacked(examples)
    assert len(examples) > runtime.batch_size
    assert np.abs(OnnxRuntime(bundle.onnx())(inputs) - runtime(inputs)).max() < 1e-3


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "network.onnx").write_bytes(b"torn"), "network.onnx is damaged"),
        (lambda folder: (folder / "head.safetensors").unlink(), "cannot read head.safetensors"),
        (lambda folder: (folder / "manifest.json").write_text("{"), "manifest.json is damaged"),
        (lambda folder: (folder / "manifest.json").write_text(json.dumps({"format_version": 99})), "has format 99"),
    ],
)
def test_a_damaged_or_newer_bundle_is_refused(tmp_path, damage, message):
    damage(shutil.copytree(SHIPPED / "wideband", tmp_path / "model"))
    with pytest.raises(modrec.ModrecError, match=message):
        modrec.Model(tmp_path / "model", "cpu")
