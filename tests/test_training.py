import shutil
import tomllib
from functools import partial

import numpy as np
import pytest
import torch

import modrec
from modrec.datasets.detector_crops import random_crops
from modrec.datasets.shards import read_shards, write_shard
from modrec.datasets.wideband import searched_examples
from modrec.models.bundle import DETECTOR_ONNX, Bundle
from modrec.networks.detector import DetectorNetwork
from modrec.signals.modes import GENERATORS
from modrec.signals.systems import SYSTEMS
from modrec.training.detector import detector_loss, unpacked
from modrec.training.loop import CPU, Plan, fit
from modrec.training.recipe import WidebandRecipe, load_recipe
from modrec.training.runs import started
from modrec.training.wideband import train_wideband

TINY_TEXT = """
name = "tiny"
seed = 3
captures_per_shard = 50
training_shards = 4
head_shards = 4
check_shards = 1
epochs = 4
batch_size = 32
learning_rate = 3e-3
weight_decay = 0.01
embeddings_per_label = 30
"""
DETECTOR_TABLE = """
[detector]
captures_per_shard = 8
training_shards = 1
epochs = 1
batch_size = 16
learning_rate = 1e-4
"""
# With the generic modes alone, few scenes hold every label.
TINY = WidebandRecipe.of(**tomllib.loads(TINY_TEXT), shares=dict.fromkeys(sorted(set(SYSTEMS) - set(GENERATORS)), 1e-6))


def build_bundle(recipe, work, output):
    with started(output, work, "cpu") as run:
        return train_wideband(recipe, run).manifest.scores


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    return folder, build_bundle(TINY, folder / "work", folder / "model")


def test_a_recipe_becomes_a_model_that_learnt_and_runs(built, scene):
    folder, scores = built
    assert scores["family_accuracy"] > 0.4  # chance is under 0.2
    results = modrec.classify(scene.samples, model=modrec.Model(folder / "model", "cpu"))
    assert {result.model[:5] for result in results} == {"tiny-"}


def test_a_detector_table_trains_a_detector_and_a_verifier_of_the_models_own(built, scene, tmp_path):
    folder, _ = built
    (tmp_path / "r.toml").write_text(f"start_from = '{folder / 'model'}'{TINY_TEXT}{DETECTOR_TABLE}")
    # The run takes up the classifier's shards as it would after an interruption, which saves making them again.
    shutil.copytree(folder / "work", tmp_path / "work", ignore=shutil.ignore_patterns("*.json", "*.pt"))
    build_bundle(load_recipe(tmp_path / "r.toml").changed(epochs=1), tmp_path / "work", tmp_path / "model")
    before, after = (Bundle.open(place / "model").detector_files() for place in (folder, tmp_path))
    assert before == Bundle.open().detector_files()
    assert [after[name] != before[name] for name in before] == [True] * 3
    results = modrec.classify(scene.samples, model=modrec.Model(tmp_path / "model", "cpu"))
    assert {result.model[:5] for result in results} == {"tiny-"}


def test_a_new_detector_learns_its_crops(tmp_path):
    write_shard(tmp_path / "crops", (1,), 3, partial(random_crops, None, {}))
    torch.manual_seed(0)
    crops, network, losses = read_shards([tmp_path / "crops"])[:16], DetectorNetwork(), []

    def noted_loss(*arguments):
        losses.append((loss := detector_loss(*arguments)).item())
        return loss

    fit(network, crops, noted_loss, Plan(epochs=25, batch_size=16), CPU, augment=unpacked, quiet=True)
    assert losses[-1] < 0.6 * losses[0]


def test_a_shard_repeats_with_its_seed(tmp_path):
    make = partial(searched_examples, Bundle.open().detector_files()[DETECTOR_ONNX], None, {})
    for name in "ab":
        write_shard(tmp_path / name, (1, 2), 6, make)
    first, second = (read_shards([tmp_path / name]) for name in "ab")
    assert all(torch.equal(first.inputs[name], second.inputs[name]) for name in first.inputs)


def test_an_empty_shard_is_passed_over_and_no_examples_at_all_is_an_error(tmp_path):
    write_shard(tmp_path / "empty", (1,), 2, lambda _: [])
    write_shard(tmp_path / "full", (1,), 2, lambda _: [{"features": np.ones(3), "targets": np.array(1)}])
    assert len(read_shards([tmp_path / "empty", tmp_path / "full"])) == 2
    with pytest.raises(modrec.ModrecError, match="no examples"):
        read_shards([tmp_path / "empty"])


def test_nothing_is_overwritten_or_mixed_up(built):
    folder, _ = built
    with pytest.raises(modrec.ModrecError, match="exists"):
        build_bundle(TINY, folder / "work", folder / "model")
    with pytest.raises(modrec.ModrecError, match="another recipe"):
        build_bundle(TINY.model_copy(update={"seed": 4}), folder / "work", folder / "other")


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ("epoch = 3", "epoch: there is no such key"),
        ("[shares]\nCostas = 1", "Costas cannot be trained"),
        (DETECTOR_TABLE + "head_shards = 1", "head_shards: there is no such key"),
    ],
)
def test_recipes_are_checked(tmp_path, extra, message):
    (tmp_path / "r.toml").write_text(TINY_TEXT + extra, encoding="utf-8-sig", newline="\r\n")
    with pytest.raises(modrec.ModrecError, match=message):
        load_recipe(tmp_path / "r.toml")
