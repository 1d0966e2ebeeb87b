"""The CUDA path against the CPU's. These need no GNU Radio: `python -m pytest tests/test_gpu.py`."""

import numpy as np
import pytest
import torch

import modrec
from conftest import RATE_HZ
from modrec.datasets.wideband import capture_examples
from modrec.inference.runtimes import OnnxRuntime, TorchRuntime
from modrec.models.bundle import Bundle
from modrec.records.labels import KNOWN_MODES

pytestmark = pytest.mark.gpu


def test_the_recorded_graph_gives_the_cpus_labels():
    rngs = (np.random.default_rng(seed) for seed in range(400))
    examples = [
        views for n, rng in enumerate(rngs) for views, _ in capture_examples(rng, KNOWN_MODES[n % len(KNOWN_MODES)])
    ]
    bundle = Bundle.open()
    runtimes = OnnxRuntime(bundle), TorchRuntime(bundle, torch.device("cuda"))
    on_cpu, on_gpu = (bundle.head().probabilities(runtime(examples)) for runtime in runtimes)
    assert np.mean(on_cpu.argmax(1) == on_gpu.argmax(1)) >= 0.99


def test_the_whole_engine_gives_the_cpus_results(scene, expected):
    model = modrec.Model(device="auto")
    assert "cuda" in str(model)
    results = modrec.classify(scene.samples, RATE_HZ, model=model)
    assert [(result.label, result.track) for result in results] == [(result.label, result.track) for result in expected]
    for name, tolerance in (("sample_start", 64), ("freq_offset_hz", 50), ("snr_db", 0.2), ("confidence", 0.03)):
        assert [getattr(r, name) for r in results] == pytest.approx([getattr(r, name) for r in expected], abs=tolerance)
