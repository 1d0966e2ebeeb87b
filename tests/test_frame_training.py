import json
import signal
import subprocess
import sys

import numpy as np
import pytest
import torch

import modrec
from modrec.datasets import frameset
from modrec.datasets.generation import DatasetRecipe, write_dataset
from modrec.datasets.opening import open_dataset
from modrec.evaluation.datasets import predict, unseen_data
from modrec.models.bundle import Bundle
from modrec.training.api import train

DATA = DatasetRecipe.of(frames=700, source={"modes": "BPSK QPSK 2FSK LFM"}, channel={"snr_db": [5, 15]})
RECIPE = "epochs = 6\nbatch_size = 64\n[network_options]\nnum_filters = 2\nwidths = [16, 24]\n"
OUTSIDE = """
import torch
from torch import nn


class Lags(nn.Module):
    def __init__(self, shape, width=24, branches=False):
        super().__init__()
        self.branches = branches
        self.layers = nn.Sequential(nn.Conv1d(3, width, 7), nn.ReLU(), nn.Conv1d(width, width, 5, 2), nn.ReLU())

    def forward(self, x):
        i, q = x[:, :1], x[:, 1:]
        turn = q[..., 2:] * i[..., :-2] - i[..., 2:] * q[..., :-2]
        along = i[..., 2:] * i[..., :-2] + q[..., 2:] * q[..., :-2]
        if self.branches and x.abs().max() > 1e6:  # no export can follow this
            turn = torch.zeros_like(turn)
        return self.layers(torch.cat([turn, along, (i * i + q * q)[..., 2:]], 1)).mean(2)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("frames")
    write_dataset(DATA, folder / "data.h5")
    write_dataset(DATA.changed(seed=9), folder / "fresh.h5")
    (folder / "r.toml").write_text('data = "data.h5"\n' + RECIPE)
    train(folder / "r.toml", folder / "model", device="cpu")
    return folder


def accuracy(model, data):
    predictions = predict(modrec.Model(model, "cpu"), open_dataset(data))
    return np.mean(predictions.label == predictions.expected)


def network_accuracy(model, data):
    """With no frame refused. Over seeds this has a deviation of 0.1 points; the share that is refused has 0.4."""
    predictions = predict(modrec.Model(model, "cpu"), open_dataset(data))
    return np.mean(predictions.nearest == predictions.expected)


def test_a_trained_model_names_fresh_frames_and_leaves_no_work_behind(folder):
    assert accuracy(folder / "model", folder / "fresh.h5") > 0.95
    assert not (folder / "model.work").exists()
    assert "ONNX" in str(modrec.Model(folder / "model", "cpu"))


def test_evaluation_never_scores_what_was_trained_on(folder):
    model = modrec.Model(folder / "model", "cpu")
    (folder / "renamed.h5").write_bytes((folder / "data.h5").read_bytes())
    with unseen_data(model, folder / "renamed.h5") as (data, what):
        assert (len(data), "held out" in what) == (model.bundle.manifest.scores["check_examples"], True)
    with unseen_data(model, folder / "fresh.h5") as (data, what):
        assert len(data) == DATA.num_frames


def test_a_killed_run_leaves_no_model_and_resumes_to_the_same_weights(folder, tmp_path, caplog):
    script = f"""
import os, pathlib, torch
from modrec.training.api import train
torch.set_num_threads({torch.get_num_threads()})
train(pathlib.Path({str(folder / "r.toml")!r}), pathlib.Path("model"), device="cpu",
      on_progress=lambda done: done > 0.25 and os.kill(os.getpid(), 9))"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == -signal.SIGKILL
    assert [path.name for path in tmp_path.iterdir()] == ["model.work"]
    with pytest.raises(modrec.ModrecError, match="another dataset"):
        train(folder / "r.toml", tmp_path / "model", folder / "fresh.h5")
    with caplog.at_level("INFO", "modrec"):
        resumed = train(folder / "r.toml", tmp_path / "model", device="cpu").network().state_dict()
    assert "resuming after epoch 1" in caplog.text
    unbroken = Bundle.open(folder / "model").network().state_dict()
    assert all(torch.equal(resumed[name], unbroken[name]) for name in unbroken)
    with pytest.raises(modrec.ModrecError, match="exists"):
        train(folder / "r.toml", tmp_path / "model")


def test_two_torchrun_processes_reach_the_accuracy_of_one(folder):
    launch = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
    ]
    command = [*launch, "-m", "modrec", "train", "r.toml", "two", "--device", "cpu"]
    run = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True, check=True)
    (scores,) = (json.loads(line) for line in run.stdout.splitlines() if line.startswith("{"))  # gloo may print too
    assert scores["training_examples"] == Bundle.open(folder / "model").manifest.scores["training_examples"]
    two, one = (network_accuracy(folder / name, folder / "fresh.h5") for name in ("two", "model"))
    assert two > one - 0.01 and accuracy(folder / "two", folder / "fresh.h5") > 0.95


def test_a_dataset_larger_than_memory_trains_as_well(folder, monkeypatch):
    monkeypatch.setattr(frameset, "POOL_BYTES", 1 << 20)
    train(folder / "r.toml", folder / "pooled", device="cpu")
    pooled, whole = (network_accuracy(folder / name, folder / "fresh.h5") for name in ("pooled", "model"))
    assert pooled > whole - 0.01 and accuracy(folder / "pooled", folder / "fresh.h5") > 0.95


@pytest.mark.parametrize("branches", [False, True])
def test_an_outside_network_trains_on_a_users_arrays_and_runs_in_the_block(folder, tmp_path, monkeypatch, branches):
    pytest.importorskip("gnuradio.gr")
    from gnuradio import blocks
    from modrec.blocks.classifier import modulation_classifier
    from modrec.flowgraphs.running import run_to_end

    (about := tmp_path / "site" / "theirs-1.dist-info").mkdir(parents=True)
    (about / "METADATA").write_text("Name: theirs\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[modrec.networks]\nlags = theirs:Lags\n")
    (about.parent / "theirs.py").write_text(OUTSIDE)
    data, names = open_dataset(folder / "data.h5"), np.array(["Zwei Phasen", "vier/4", "$f$", "<chirp>"])
    np.savez(tmp_path / "mine.npz", X=data.read().view("f4").reshape(-1, 128, 2), labels=names[data.targets])
    options = f"[network_options]\nbranches = {str(branches).lower()}"
    (tmp_path / "r.toml").write_text(f'network = "lags"\nepochs = 4\nbatch_size = 64\n{options}')
    with monkeypatch.context() as patch:
        patch.syspath_prepend(about.parent)
        bundle = train(tmp_path / "r.toml", tmp_path / "model", tmp_path / "mine.npz", device="cpu")
        assert (bundle.onnx() is None) == branches
        fresh = open_dataset(folder / "fresh.h5")[::10]
        block = modulation_classifier(input="frames", model=str(bundle.path), device="cpu")
        results = run_to_end(block, blocks.vector_source_c(fresh.read().ravel(), vlen=128))
    assert np.mean([result.label for result in results] == names[fresh.targets]) > 0.9
    assert "theirs" not in (bundle.path / "manifest.json").read_text()
    with pytest.raises(modrec.ModrecError, match="no network is registered as 'lags'"):
        bundle.network()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("epoch = 3", "epoch: there is no such key"),
        ('network = "os.system"', "no network is registered as 'os.system'"),
        ("[network_options]\ndepht = 3", "cannot be built.*depht"),
    ],
)
def test_a_wrong_recipe_is_refused_and_leaves_nothing(folder, tmp_path, text, message):
    (tmp_path / "r.toml").write_text(text)
    with pytest.raises(modrec.ModrecError, match=message):
        train(tmp_path / "r.toml", tmp_path / "model", folder / "data.h5")
    assert [path.name for path in tmp_path.iterdir()] == ["r.toml"]
