"""What earlier releases wrote must open whole. The archives in `stored/` never change; a new format adds one."""

import subprocess

import numpy as np
import pytest

import modrec
from conftest import ROOT
from modrec.datasets import writer
from modrec.datasets.opening import open_dataset
from modrec.frontend.inputs import input_shapes
from modrec.inference.runtimes import OnnxRuntime
from modrec.learner.capture import Capture
from modrec.learner.ledger import Ledger
from modrec.models import manifest, store
from modrec.models.bundle import Bundle

STORED = ROOT / "tests" / "stored"


@pytest.fixture
def unpacked(tmp_path):
    def unpack(name):
        subprocess.run(["tar", "-xf", STORED / f"{name}.tar.xz", "-C", tmp_path], check=True)
        return next(tmp_path.glob(f"{name}*"))

    return unpack


def test_every_format_up_to_the_present_ones_has_a_sample():
    formats = {"bundle": manifest.FORMAT_VERSION, "store": store.FORMAT_VERSION, "dataset": writer.FORMAT_VERSION}
    expected = {f"{kind}-{number + 1}.tar.xz" for kind, latest in formats.items() for number in range(latest)}
    assert {path.name for path in STORED.iterdir()} == expected


@pytest.mark.parametrize(
    ("version", "labels", "probabilities"),
    [(1, ["QPSK", "unknown", "noise"], [0.6112, 0.2361, 0.1527]), (2, ["BPSK", "2FSK"], [1, 0])],
)
def test_a_bundle_gives_the_answers_that_it_gave_when_it_was_written(unpacked, version, labels, probabilities):
    bundle = Bundle.open(unpacked(f"bundle-{version}"))
    assert (bundle.manifest.format_version, list(bundle.manifest.labels)) == (version, labels)
    ones = {name: np.ones((1, *shape), np.float32) for name, shape in input_shapes(bundle.manifest.form).items()}
    assert bundle.head().probabilities(OnnxRuntime(bundle.onnx())(ones))[0] == pytest.approx(probabilities, abs=1e-3)
    assert bundle.network()
    assert set(bundle.embeddings()[1]) == set(range(len(labels)))
    assert modrec.classify(np.zeros(8, np.complex64), model=modrec.Model(bundle.path)) == []


def test_a_dataset_keeps_its_frames_and_their_labels(unpacked):
    data = open_dataset(unpacked("dataset-1"))
    assert (data.labels, data.targets.tolist(), data.snr_db.tolist()) == (
        ["BPSK", "2FSK"],
        [0, 0, 0, 1, 1, 1],
        [20] * 6,
    )
    assert (data.sample_starts.tolist(), data.samples_per_symbol) == (list(range(0, 192, 32)), 4)
    assert (data.read().sum(), np.abs(data.read()).sum()) == pytest.approx((5.21987 - 0.06333j, 183.7538), abs=1e-3)


def test_a_store_keeps_its_captures_and_versions_and_can_still_be_changed(unpacked, monkeypatch, modrec_command):
    monkeypatch.setenv("MODREC_HOME", str(folder := unpacked("store-1")))
    (base,) = folder.glob("model-*/base")
    model = modrec.Model(base)
    assert (model.line.numbers(), model.line.current()) == ([1, 2], 2)
    (capture,) = (Capture.load(Ledger(model.line).folder(own)) for own in Ledger(model.line).active())
    assert (capture.about.label, len(capture.samples)) == ("télé", 6000)
    labels = [result.label for result in modrec.classify(capture.samples, model=model)]
    assert labels.count("télé") > 0.7 * len(labels)
    assert modrec.Model(base, pinned=1).bundle.files()
    modrec_command("models", "forget", "télé", "--model", base)
    assert "télé" not in modrec.Model(base).bundle.manifest.labels
