import json
import pickle
import signal
import subprocess
import sys

import h5py
import numpy as np
import pytest
import torch

from conftest import RECIPES, write_sigmf
from modrec import ModrecError
from modrec.datasets import frameset
from modrec.datasets.arrays import RADIOML_2018
from modrec.datasets.generation import DatasetRecipe, write_dataset
from modrec.datasets.opening import open_dataset
from modrec.datasets.splits import split
from modrec.datasets.writer import DatasetWriter
from modrec.frontend.slicer import Slicer, SlicerSettings
from modrec.records.forms import Form
from modrec.records.marks import Chunk, Mark

SMALL = DatasetRecipe.of(
    seed=4, frames=30, source={"modes": "BPSK 2FSK"}, channel={"snr_db": [0, 10], "doppler_hz": [1, 50]}
)
FRAMES = np.random.default_rng(0).standard_normal((6, 32), np.float32).view(np.complex64)
NAMES = ["b", "ä <i>", "b", "c", "c", "b"]


def names_in(data):
    return [data.labels[target] for target in data.targets]


def test_a_dataset_holds_its_truth_and_what_made_it(tmp_path):
    write_dataset(SMALL, tmp_path / "a.h5")
    data = open_dataset(tmp_path / "a.h5")
    assert names_in(data) == list(np.tile(np.repeat(["BPSK", "2FSK"], 30), 4))
    assert data.conditions["full_band_snr_db"].tolist() == list(np.tile(np.repeat([0, 10], 60), 2))
    assert data.conditions["doppler_hz"].tolist() == list(np.repeat([1, 50], 120))
    with h5py.File(tmp_path / "a.h5") as file:
        assert json.loads(file["all_settings"][file["settings"][7]])["channel_settings"]["k_factor"] == 4
        assert file.attrs["seed"] == 4
    write_dataset(DatasetRecipe.of(**data.recipe), tmp_path / "b.h5")
    assert np.array_equal(open_dataset(tmp_path / "b.h5").read(), data.read())


FRAME_RECIPES = sorted(path for path in (RECIPES / "datasets").glob("*.toml") if path.stem != "air")


@pytest.mark.parametrize("path", FRAME_RECIPES, ids=lambda path: path.stem)
def test_the_shipped_recipes_generate(path, tmp_path):
    recipe = DatasetRecipe.load(path)
    recipe = recipe.changed(frames=1, parts=[part.changed(frames=1) for part in recipe.parts])
    write_dataset(recipe, tmp_path / "a.h5")
    assert open_dataset(tmp_path / "a.h5").read().shape == (recipe.num_frames, *recipe.form.shape)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("frame = 3", "frame: there is no such key"),
        ("frames = 3\n[channel]\nsnr = 3", "channel: snr: there is no such key"),
        ("frames = 3\n[[parts]]\nsource = { rolloff = 2 }", "source: rolloff"),
        ("frames = 3\n[source]\ndwell = 3", "source.dwell: the recipe sets this"),
        ("frames = 3\n[imager]", "length is 128, but images of 32 x 32"),
        ("frames = ", "not TOML"),
    ],
)
def test_recipes_are_checked_on_loading(tmp_path, text, message):
    (tmp_path / "r.toml").write_text(text.replace("\n", "\r\n"), "utf-8-sig")
    with pytest.raises(ModrecError, match=f"r.toml: .*{message}"):
        DatasetRecipe.load(tmp_path / "r.toml")


def test_nothing_is_overwritten_unasked(tmp_path):
    (tmp_path / "a.h5").write_text("mine")
    with pytest.raises(ModrecError, match="exists"):
        write_dataset(SMALL, tmp_path / "a.h5")
    with pytest.raises(ModrecError, match=r"exists.*frames are in"):
        write_dataset(SMALL, tmp_path / "b.h5", on_progress=lambda _: (tmp_path / "b.h5").write_text("mine"))
    assert (tmp_path / "a.h5").read_text() == (tmp_path / "b.h5").read_text() == "mine"
    write_dataset(SMALL, tmp_path / "a.h5", overwrite=True)
    assert len(open_dataset(tmp_path / "a.h5")) == 240


def test_a_killed_run_leaves_only_a_partial_file_which_says_so(tmp_path, caplog):
    script = f"""
import os, pathlib
from modrec.datasets.generation import *
recipe = DatasetRecipe.load(pathlib.Path({str(RECIPES / "datasets" / "rice.toml")!r}))
write_dataset(recipe, pathlib.Path("a.h5"), on_progress=lambda done: done > 0.03 and os.kill(os.getpid(), 9))"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == -signal.SIGKILL
    (left,) = tmp_path.iterdir()
    assert left.suffix == ".partial"
    assert len(open_dataset(left).read()) > 10_000
    assert "never finished" in caplog.text


def save_h5(path, **arrays):
    with h5py.File(path, "w") as file:
        file.update(
            {key: [text.encode() for text in a] if np.asarray(a).dtype.kind == "U" else a for key, a in arrays.items()}
        )


@pytest.mark.parametrize("save", [np.savez, save_h5])
@pytest.mark.parametrize(
    "frames",
    [FRAMES, FRAMES.astype(complex), np.stack([FRAMES.real, FRAMES.imag], 1), np.stack([FRAMES.real, FRAMES.imag], 2)],
)
@pytest.mark.parametrize(
    "labels",
    [
        {"labels": NAMES},
        {"y": [0, 2, 0, 1, 1, 0], "classes": ["b", "c", "ä <i>"]},
        {"Y": np.eye(3)[[0, 2, 0, 1, 1, 0]], "label_names": ["b", "c", "ä <i>"]},
    ],
)
def test_a_users_arrays_read_alike_in_every_layout(tmp_path, save, frames, labels):
    save(path := tmp_path / ("a.npz" if save is np.savez else "a.hdf5"), X=frames, snr=np.arange(6), **labels)
    data = open_dataset(path)
    assert np.array_equal(data.read(), FRAMES)
    assert (names_in(data), data.conditions["snr_db"].tolist()) == (NAMES, list(range(6)))


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x": FRAMES}, "it has no labels: its arrays are x"),
        ({"x": FRAMES, "data": FRAMES, "y": NAMES}, "both 'x' and 'data'"),
        ({"x": FRAMES.real, "y": NAMES}, "float32 of shape"),
        ({"x": FRAMES, "y": NAMES[1:]}, "6 frames, and labels of shape"),
        ({"x": FRAMES, "y": np.array(NAMES, object)}, "never unpickled"),
        ({"x": FRAMES, "y": [1, 2, 3, 1, 2, 3], "classes": ["a", "b", "c"]}, "run from 1 to 3"),
        ({"x": FRAMES * np.array([1, 1, np.nan, 1, 1, 1])[:, None], "y": NAMES}, "frame 2 holds NaN"),
    ],
)
def test_unusable_arrays_are_refused_with_the_cause(tmp_path, arrays, message):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(ModrecError, match=f"a.npz: .*{message}"):
        open_dataset(tmp_path / "a.npz").read()


@pytest.mark.parametrize("name", ["a.h5", "a.npz", "a.pkl", "a.txt"])
def test_a_missing_empty_or_torn_file_is_named(tmp_path, name):
    write_dataset(SMALL, tmp_path / "whole.h5")
    for content in (None, b"", (tmp_path / "whole.h5").read_bytes()[:5000]):
        if content is not None:
            (tmp_path / name).write_bytes(content)
        with pytest.raises(ModrecError, match=name):
            open_dataset(tmp_path / name)


def python2_pickle(key, array):
    """Return {key: array} as Python 2's cPickle writes it by default: protocol 0, with the samples in a str."""
    shape = "".join(f"I{size}\n" for size in array.shape)
    return (
        f"(d(S'{key[0]}'\nI{key[1]}\ntcnumpy.core.multiarray\n_reconstruct\n(cnumpy\nndarray\n(I0\ntS'b'\ntR"
        f"(I1\n({shape}tcnumpy\ndtype\n(S'f4'\nI0\nI1\ntR(I3\nS'<'\nNNNI-1\nI-1\nI0\ntbI00\n"
        f"S{repr(array.tobytes())[1:]}\ntbs."
    ).encode()


@pytest.mark.parametrize("protocol", ["python2", 2, 4, 5])
def test_radioml_2016_is_read(tmp_path, protocol):
    key, array = ("QAM16", -4), np.stack([FRAMES.real, FRAMES.imag], 1)
    content = python2_pickle(key, array) if protocol == "python2" else pickle.dumps({key: array}, protocol)
    (tmp_path / "RML2016.10b.dat").write_bytes(content)
    data = open_dataset(tmp_path / "RML2016.10b.dat")
    assert np.array_equal(data.read(), FRAMES)
    assert (data.labels, data.conditions["snr_db"].tolist()) == (["QAM16"], [-4] * 6)


def test_a_pickle_of_anything_but_arrays_is_not_run(tmp_path):
    class Toucher:
        def __reduce__(self):
            return open, (str(tmp_path / "touched"), "w")

    (tmp_path / "a.pkl").write_bytes(pickle.dumps({("BPSK", 0): Toucher()}))
    with pytest.raises(ModrecError, match=r"asks for .*open; only arrays"):
        open_dataset(tmp_path / "a.pkl")
    assert not (tmp_path / "touched").exists()


def test_radioml_2018_gets_its_true_class_order(tmp_path):
    save_h5(tmp_path / "a.hdf5", X=np.ones((24, 1024, 2), "f4"), Y=np.eye(24, dtype=int), Z=np.full((24, 1), 30))
    data = open_dataset(tmp_path / "a.hdf5")
    assert names_in(data) == list(RADIOML_2018)
    assert (data.labels[0], data.labels[4], data.labels[-1], data.form.shape) == ("OOK", "QPSK", "OQPSK", (1024,))


def test_sigmf_annotations_give_frames_of_their_own_band(tmp_path):
    time = np.arange(9000)
    samples = 2 * np.exp(2j * np.pi * 0.2 * time) + np.exp(2j * np.pi * -0.1 * time)
    band = {"label": "high", "freq_lower_edge": 100.18e6, "freq_upper_edge": 100.22e6}
    write_sigmf(tmp_path / "a", samples, [(10, 300, {"label": "all"}), (50, 999, {}), (3000, 2600, band)])
    data = open_dataset(tmp_path)
    assert names_in(data) == ["all"] * 2 + ["high"] * 20
    np.testing.assert_allclose(data.read()[:2].ravel(), samples[10:266], atol=1e-5)
    np.testing.assert_allclose(data[5:].read(), 2, atol=0.01)


def test_recordings_are_never_split(tmp_path):
    for number in range(5):
        write_sigmf(tmp_path / f"r{number}", np.ones(4000), [(0, 2000, {"label": "a"}), (2000, 2000, {"label": "b"})])
    sides = [set(part.recordings.tolist()) for part in split(open_dataset(tmp_path), 0)]
    assert sorted(map(len, sides)) == [1, 1, 3]
    assert set.union(*sides) == set(range(5))
    write_sigmf(tmp_path / "lone", np.ones(4000), [(0, 4000, {"label": "c"})])
    with pytest.raises(ModrecError, match="'c' is in 1 recordings"):
        split(open_dataset(tmp_path), 0)


def test_overlapping_frames_share_no_sample_across_a_split(tmp_path):
    writer = DatasetWriter(tmp_path / "a.h5", Form("frames", (16,)))
    slicer = Slicer(SlicerSettings(length=16, hop=4, normalise="none"))
    writer.push(slicer.push(Chunk(0, np.arange(40_000, dtype=np.complex64), [Mark(0, "label", "a")])))
    writer.finish()
    training, head, test = (
        set(part.read().real.ravel().tolist()) for part in split(open_dataset(tmp_path / "a.h5"), 0)
    )
    assert not training & head and not training & test and not head & test
    assert len(test) > 3000


def test_a_dataset_larger_than_memory_comes_in_mixed_pools(tmp_path, monkeypatch):
    write_dataset(SMALL, tmp_path / "a.h5")
    data = open_dataset(tmp_path / "a.h5")
    monkeypatch.setattr(frameset, "POOL_BYTES", 60 * 1024)
    torch.manual_seed(0)
    pools = list(data.pools())
    assert [(len(pool), len(pool.targets.unique())) for pool in pools] == [(60, 2)] * 4
    firsts = (
        torch.cat([pool.inputs["frames"][:, 0, 0] for pool in part]).sort()[0] for part in (pools, [data.examples()])
    )
    assert torch.equal(*firsts)
