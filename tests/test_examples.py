import inspect
import json
import os
import shutil
import subprocess
import sys
from itertools import islice

import numpy as np
import pytest

pytest.importorskip("gnuradio.gr")

import yaml

from conftest import RECIPES, ROOT
from gnuradio import modrec
from modrec.datasets.generation import DatasetRecipe, write_dataset
from modrec.datasets.opening import open_dataset
from modrec.frontend.imager import ImagerSettings
from modrec.frontend.slicer import SlicerSettings
from modrec.learner.recorder import Order
from modrec.signals.channel import ChannelSettings
from modrec.signals.source import SourceSettings


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    environment = {**os.environ, "GRC_BLOCKS_PATH": str(ROOT / "grc"), "HOME": str(folder)}
    for example in (ROOT / "examples").glob("*.grc"):
        subprocess.run([sys.executable, shutil.which("grcc"), "-o", folder, example], env=environment, check=True)
    return folder


def output_of(script, *words):
    return subprocess.run(
        [sys.executable, script, *words], cwd=script.parent, capture_output=True, text=True, check=True
    ).stdout


def labels_from(*command):
    return {line.split()[4] for line in output_of(*command).splitlines() if line.startswith("track")}


def test_every_example_compiles(compiled):
    assert {path.stem for path in compiled.glob("*.py")} == {path.stem for path in (ROOT / "examples").glob("*.grc")}
    assert "overload='drop'" in (compiled / "classify_radio.py").read_text()


def test_the_simulated_example_names_its_signals(compiled):
    assert labels_from(compiled / "classify_simulated_band.py", "--seconds", "0.5") == {"QPSK", "GFSK", "LFM"}


def test_the_file_example_names_a_files_signals(compiled, scene):
    scene.samples.tofile(compiled / "a.cf32")
    assert labels_from(compiled / "classify_file.py", "--path", compiled / "a.cf32", "--samp-rate", "250k") == {
        "QPSK",
        "4FSK",
        "BPSK",
    }


@pytest.mark.parametrize(
    ("example", "name"), [("generate_rice_dataset", "rice"), ("generate_if_dataset", "if-rayleigh")]
)
def test_the_dataset_examples_make_the_frames_that_their_recipes_do(compiled, example, name):
    output_of(compiled / f"{example}.py", "--frames", "2")
    write_dataset(
        DatasetRecipe.load(RECIPES / "datasets" / f"{name}.toml").changed(frames=2), compiled / f"{example}.h5"
    )
    theirs, ours = open_dataset(compiled / f"{name}.h5"), open_dataset(compiled / f"{example}.h5")
    np.testing.assert_allclose(theirs.read(), ours.read(), atol=1e-5)
    assert (theirs.labels, theirs.targets.tolist()) == (ours.labels, ours.targets.tolist())
    assert all(np.array_equal(theirs.conditions[key], values) for key, values in ours.conditions.items())


def test_the_evaluation_example_reports_against_snr_and_doppler(compiled):
    assert output_of(compiled / "evaluate_model.py", "--frames", "5").endswith(" of 2145\n")
    against = json.loads((compiled / "report.json").read_text())["against"]
    assert against["doppler_hz"]["values"] == [20e3, 200e3, 1e6]
    assert against["full_band_snr_db"]["accuracy"][-1]["value"] > 0.85


def test_the_imager_example_names_the_modes_of_a_simulated_radio(compiled):
    lines = output_of(compiled / "classify_if_images.py").splitlines()
    assert {line.split()[4] for line in lines if line.startswith("track")} >= set(
        DatasetRecipe.load(RECIPES / "datasets" / "if.toml").source["modes"]
    )
    assert float(lines[-1].split()[1].rstrip("%")) > 95


def test_in_the_routing_example_a_stock_demodulator_recovers_every_burst(compiled):
    output = output_of(compiled / "route_fsk_bursts.py")
    assert output.count("hello from a burst\n") == output.count("track ") == output.count(" GFSK ") == 7


def test_linked_blocks_compile_and_run_under_the_systems_own_python(tmp_path):
    environment = {key: value for key, value in os.environ.items() if key != "GRC_BLOCKS_PATH"} | {
        "HOME": str(tmp_path)
    }

    def run(*command):
        return subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True, check=True).stdout

    run(sys.executable, "-m", "modrec", "link-grc")
    run(sys._base_executable, shutil.which("grcc"), "-o", ".", ROOT / "examples" / "classify_simulated_band.grc")
    assert "QPSK" in run(sys._base_executable, "classify_simulated_band.py", "--seconds", "0.3")
    run(sys.executable, "-m", "modrec", "link-grc", "--remove")
    assert not [*tmp_path.rglob("modrec_*.yml"), *tmp_path.rglob("modrec.py")]


def test_in_the_live_example_a_mode_appears_is_unknown_is_taught_and_is_named(compiled, learner):
    """It presses the example's own button."""
    learner()
    script = """
import teach_live
from PyQt5 import Qt
app, graph = Qt.QApplication([]), teach_live.teach_live(stream="tcp://127.0.0.1:0")
graph.start()
(button,) = [own for own in graph.findChildren(Qt.QPushButton) if own.text().startswith("Teach")]
notifier = Qt.QSocketNotifier(0, Qt.QSocketNotifier.Read)
notifier.activated.connect(lambda: (notifier.setEnabled(False), button.click()))
app.exec_()
"""
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen", "HOME": str(compiled)}
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": compiled, "env": environment}
    with subprocess.Popen([sys.executable, "-c", script], **options) as process:
        try:
            lines = islice(process.stdout, 400)
            assert any(" unknown " in line for line in lines)
            print(file=process.stdin, flush=True)
            assert any(line.startswith("track") and " Hopper " in line for line in lines)
        finally:
            process.kill()


@pytest.mark.parametrize("name", modrec.__all__)
def test_each_blocks_grc_defaults_are_its_own(name):
    about = yaml.safe_load((ROOT / "grc" / f"modrec_{name}.block.yml").read_text())
    settings = {
        "modulated_source": SourceSettings,
        "fading_channel": ChannelSettings,
        "frame_slicer": SlicerSettings,
        "if_imager": ImagerSettings,
        "capture_sink": Order,
    }.get(name)
    inherited = ["modulation_classifier"] * (name == "monitor")
    parameters = (inspect.signature(getattr(modrec, block).__init__).parameters for block in (*inherited, name))
    own = {key: item.default for table in parameters for key, item in table.items()}
    for item in (item for item in about["parameters"] if item["id"] != "gui_hint"):
        is_text = item["dtype"] in ("string", "file_open", "file_save")
        key, value = item["id"], item["default"] if is_text else eval(item["default"])
        if key in own:
            assert value == own[key]
        elif "squelch" not in key:
            assert settings.of(**{key: value}) == settings()
    assert about["documentation"] and about["asserts"]
