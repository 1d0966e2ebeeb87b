import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

import modrec
from modrec.cli.main import app
from modrec.evaluation.matching import dominant
from modrec.signals.channel import Channel, ChannelSettings
from modrec.signals.scenes import Emitter, render
from modrec.signals.source import SourceSettings, modulated

RATE_HZ = 250e3
ROOT = Path(__file__).parents[1]
APP = ROOT / "apps" / "capture_and_label.py"
RECIPES = Path(modrec.__file__).parent / "recipes"


def write_sigmf(path, samples, annotations):
    import sigmf

    samples.astype(np.complex64).tofile(path.with_suffix(".sigmf-data"))
    about = {"core:datatype": "cf32_le", "core:sample_rate": 1e6}
    recording = sigmf.SigMFFile(data_file=path.with_suffix(".sigmf-data"), global_info=about)
    recording.add_capture(0, {"core:frequency": 100e6})
    for start, count, keys in annotations:
        recording.add_annotation(start, count, {f"core:{key}": value for key, value in keys.items()})
    recording.tofile(path)


def signal(mode, seed, framed=None):
    """Return a transmission anywhere in a band of 1 MS/s, or centred at `framed` samples a symbol."""
    if framed:
        source = SourceSettings.of(modes=mode, samples_per_symbol=framed, dwell=1 << 18, seed=seed)
        channel = ChannelSettings.of(fading="none", snr_db=15, input_power=1, seed=seed)
        return Channel(channel).push(next(modulated(source))).items
    offset_hz, width_hz = np.random.default_rng(seed).uniform([-2e5, 6e4], [2e5, 1.2e5])
    return render([Emitter(mode, offset_hz, width_hz, 18)], 150_000, 1e6, seed).samples


def labels_in(*recordings, **options):
    """Return the label with the most energy in each, by the current version of a model."""
    model = modrec.Model(device="cpu", **options)
    return [dominant(modrec.classify(samples, 1e6, model=model)).label for samples in recordings]


def tag(offset, key, value):
    import pmt

    from gnuradio import gr

    return gr.tag_utils.python_to_tag((offset, pmt.intern(key), value, pmt.PMT_NIL))


@pytest.fixture(scope="session", autouse=True)
def _away_from_the_users_store(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MODREC_HOME", str(tmp_path_factory.mktemp("store")))
        yield


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty store."""
    monkeypatch.setenv("MODREC_HOME", str(tmp_path / "store"))


@pytest.fixture
def modrec_command():
    def run(*words, ok=True):
        result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
        assert (result.exit_code == 0) == ok, result.output
        return result

    return run


@pytest.fixture
def learner(home):
    """Starts a learner as a process, and returns it once it is ready."""
    started = []

    def start(*words):
        process = subprocess.Popen(
            [sys.executable, "-m", "modrec", "learner", *words], stdout=subprocess.PIPE, text=True
        )
        started.append(process)
        process.endpoint = process.stdout.readline().split()[-1]
        return process

    yield start
    for process in started:
        process.terminate()
        process.communicate()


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
