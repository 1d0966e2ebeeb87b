import pytest
import torch

import modrec
from modrec.datasets.wideband import read_shards, write_shard
from modrec.training import loop
from modrec.training.recipe import Recipe
from modrec.training.wideband import build_bundle

TINY = Recipe(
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
CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    return folder, build_bundle(TINY, folder / "work", folder / "model", "cpu")


def test_a_recipe_becomes_a_model_that_learnt_and_runs(built, scene):
    folder, scores = built
    assert scores["family_accuracy"] > 0.4  # chance is under 0.2
    results = modrec.classify(scene.samples, model=modrec.Model(folder / "model", "cpu"))
    assert {result.model[:5] for result in results} == {"tiny-"}


def test_a_shard_repeats_with_its_seed(tmp_path):
    for name in "ab":
        write_shard(tmp_path / name, (1, 2), 20, {})
    first, second = (read_shards([tmp_path / name]) for name in "ab")
    assert all(torch.equal(first.views[name], second.views[name]) for name in first.views)


def test_a_resumed_run_ends_where_an_unbroken_one_does(built, tmp_path, monkeypatch):
    examples = read_shards([built[0] / "work" / "training-0000.h5"])
    unbroken = loop.train(TINY, examples, tmp_path / "a.pt", CPU).state_dict()
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(loop.log, "info", lambda *_: 1 / 0)  # the first epoch's report
        loop.train(TINY, examples, tmp_path / "b.pt", CPU)
    resumed = loop.train(TINY, examples, tmp_path / "b.pt", CPU).state_dict()
    assert all(torch.equal(unbroken[name], resumed[name]) for name in unbroken)


def test_nothing_is_overwritten_or_mixed_up(built):
    folder, _ = built
    with pytest.raises(modrec.ModrecError, match="exists"):
        build_bundle(TINY, folder / "work", folder / "model")
    with pytest.raises(modrec.ModrecError, match="another recipe"):
        build_bundle(TINY.model_copy(update={"seed": 4}), folder / "work", folder / "other")


@pytest.mark.parametrize(
    ("extra", "message"), [("epoch = 3", "epoch: Extra"), ("[shares]\nCostas = 1", "Costas cannot be trained")]
)
def test_recipes_are_checked(tmp_path, extra, message):
    lines = [
        f"{key} = {value!r}".replace("False", "false") for key, value in TINY.model_dump(exclude={"shares"}).items()
    ]
    (tmp_path / "r.toml").write_text("\r\n".join([*lines, extra]), encoding="utf-8-sig")
    with pytest.raises(modrec.ModrecError, match=message):
        Recipe.load(tmp_path / "r.toml")
