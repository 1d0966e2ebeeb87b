from pathlib import Path

import pytest
import torch

import modrec
from modrec.signals.scenes import Emitter, render

RATE_HZ = 250e3
ROOT = Path(__file__).parents[1]
RECIPES = Path(modrec.__file__).parent / "recipes"


def tag(offset, key, value):
    import pmt

    from gnuradio import gr

    return gr.tag_utils.python_to_tag((offset, pmt.intern(key), value, pmt.PMT_NIL))


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("no CUDA device")


@pytest.fixture(scope="session")
def model():
    return modrec.Model(device="cpu")


@pytest.fixture(scope="session")
def scene():
    """A lasting signal, three bursts of one transmitter, and a burst that ends with the last sample."""
    size = 700_001
    emitters = [
        Emitter("QPSK", -70e3, 20e3, 20),
        Emitter("4FSK", 10e3, 12e3, 22, [(start, 20_000) for start in (50_000, 220_000, 400_000)]),
        Emitter("BPSK", 80e3, 25e3, 20, [(size - 6000, 6000)]),
    ]
    return render(emitters, size, RATE_HZ, seed=1)


@pytest.fixture(scope="session")
def expected(scene, model):
    return modrec.classify(scene.samples, RATE_HZ, model=model)
