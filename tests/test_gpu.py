"""The CUDA path against the CPU's. These need no GNU Radio: `python -m pytest tests/test_gpu.py`."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import modrec
from conftest import RATE_HZ, RECIPES
from modrec.datasets.generation import DatasetRecipe, generated
from modrec.datasets.wideband import capture_examples
from modrec.frontend.inputs import stacked
from modrec.inference.runtimes import OnnxRuntime, TorchRuntime
from modrec.models.bundle import Bundle
from modrec.records.labels import KNOWN_MODES
from modrec.training.api import train

pytestmark = pytest.mark.gpu


def test_the_recorded_graph_gives_the_cpus_labels():
    rngs = (np.random.default_rng(seed) for seed in range(400))
    examples = [
        views for n, rng in enumerate(rngs) for views, _ in capture_examples(rng, KNOWN_MODES[n % len(KNOWN_MODES)])
    ]
    bundle = Bundle.open()
    runtimes = OnnxRuntime(bundle.onnx()), TorchRuntime(bundle, torch.device("cuda"))
    on_cpu, on_gpu = (bundle.head().probabilities(runtime(stacked(examples))) for runtime in runtimes)
    assert np.mean(on_cpu.argmax(1) == on_gpu.argmax(1)) >= 0.99


def test_the_whole_engine_gives_the_cpus_results(scene, expected):
    model = modrec.Model(device="auto")
    assert "cuda" in str(model)
    results = modrec.classify(scene.samples, RATE_HZ, model=model)
    assert [(result.label, result.track) for result in results] == [(result.label, result.track) for result in expected]
    for name, tolerance in (("sample_start", 64), ("freq_offset_hz", 50), ("snr_db", 0.2), ("confidence", 0.03)):
        assert [getattr(r, name) for r in results] == pytest.approx([getattr(r, name) for r in expected], abs=tolerance)


@pytest.mark.parametrize(("name", "dataset"), [("frames", "rice"), ("images", "if")])
def test_frames_and_images_get_the_cpus_labels(name, dataset):
    recipe = DatasetRecipe.load(RECIPES / "datasets" / f"{dataset}.toml").changed(frames=20)
    items = np.concatenate([chunk.items for chunk in generated(recipe)])
    on_cpu, on_gpu = (modrec.Model(name, device).decide(items).label for device in ("cpu", "cuda"))
    assert np.mean(on_cpu == on_gpu) >= 0.98


def test_classifiers_that_start_together_each_record_a_graph_that_works():
    frames = np.random.default_rng(0).standard_normal((200, 256), np.float32).view(np.complex64)

    def probabilities(_):
        return modrec.Model("frames", "cuda").decide(frames).probabilities

    alone = probabilities(None)
    with ThreadPoolExecutor(4) as pool:
        for together in pool.map(probabilities, range(12)):
            assert together == pytest.approx(alone, abs=0.02)


@pytest.mark.parametrize(
    ("device", "status", "words"), [("auto", 0, "its memory is full); using the CPU"), ("cuda", 1, "memory is full")]
)
def test_a_gpu_with_no_memory_to_give_is_left_for_the_cpu_only_under_auto(device, status, words):
    program = f"import modrec, torch; torch.cuda.set_per_process_memory_fraction(1e-9); modrec.Model(device={device!r})"
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (run.returncode, words in run.stderr) == (status, True), run.stderr


def test_a_model_trains_on_the_gpu(tmp_path):
    (tmp_path / "data.toml").write_text("frames = 2000\n[source]\nmodes = 'BPSK 2FSK LFM'")
    (tmp_path / "r.toml").write_text("data = 'data.toml'\nepochs = 3\nbfloat16 = true\naugment = ['mirror', 'rotate']")
    assert train(tmp_path / "r.toml", tmp_path / "model", device="cuda").manifest.scores["mode_accuracy"] > 0.95
