import pytest
import torch

import modrec
from modrec.datasets.wideband import read_shards, write_shard
from modrec.training.recipe import WidebandRecipe, load_recipe
from modrec.training.runs import started
from modrec.training.wideband import train_wideband

TINY = WidebandRecipe(
    **{"name": "tiny", "seed": 3, "captures_per_shard": 300, "training_shards": 1, "head_shards": 2, "check_shards": 1},
    **{
        "epochs": 3,
        "batch_size": 32,
        "learning_rate": 3e-3,
        "weight_decay": 0.01,
        "bfloat16": False,
        "embeddings_per_label": 30,
    },
)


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


def test_a_shard_repeats_with_its_seed(tmp_path):
    for name in "ab":
        write_shard(tmp_path / name, (1, 2), 20, {})
    first, second = (read_shards([tmp_path / name]) for name in "ab")
    assert all(torch.equal(first.inputs[name], second.inputs[name]) for name in first.inputs)


def test_nothing_is_overwritten_or_mixed_up(built):
    folder, _ = built
    with pytest.raises(modrec.ModrecError, match="exists"):
        build_bundle(TINY, folder / "work", folder / "model")
    with pytest.raises(modrec.ModrecError, match="another recipe"):
        build_bundle(TINY.model_copy(update={"seed": 4}), folder / "work", folder / "other")


@pytest.mark.parametrize(
    ("extra", "message"),
    [("epoch = 3", "epoch: there is no such key"), ("[shares]\nCostas = 1", "Costas cannot be trained")],
)
def test_recipes_are_checked(tmp_path, extra, message):
    lines = [
        f"{key} = {value!r}".replace("False", "false") for key, value in TINY.model_dump(exclude_unset=True).items()
    ]
    (tmp_path / "r.toml").write_text("\r\n".join([*lines, extra]), encoding="utf-8-sig")
    with pytest.raises(modrec.ModrecError, match=message):
        load_recipe(tmp_path / "r.toml")
