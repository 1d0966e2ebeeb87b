"""Runs each command that the README and the tutorial mark as shell, with the simulator in place of a radio."""

import os
import re
import shlex
import subprocess
import sys

import numpy as np
import pytest
import typer

from conftest import ROOT
from modrec.cli.main import app
from modrec.signals.scenes import Emitter, render

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# The monitor stays open until it is closed.
CLOSING = """from PyQt5 import QtCore, QtWidgets
from modrec.cli.main import app
loop = QtWidgets.QApplication.exec_
QtWidgets.QApplication.exec_ = lambda own: (QtCore.QTimer.singleShot(0, own.closeAllWindows), loop())
app()"""


def record_a_remote(folder):
    samples = render([Emitter("OOK", 30e3, 8e3, 25, [(20_000, 200_000)])], 240_000, 250e3, 1).samples
    pairs = (127.5 + 100 * samples.view(np.float32) / np.abs(samples).max()).round().astype(np.uint8)
    for name, part in (("g001_433.92M_250k.cu8", pairs[:260_000]), ("g002_433.92M_250k.cu8", pairs[260_000:])):
        part.tofile(folder / name)
    pairs.tofile(folder / "capture.iq")


def outputs(page, folder):
    """Return what each command prints."""
    record_a_remote(folder)
    printed = {}
    for line in "".join(re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)).splitlines():
        simulated = re.sub(r"--radio \S+", "" if " monitor " in line else "--simulate", line)
        program, name, *words = shlex.split(simulated, comments=True)
        assert program == "./run"
        if name in ("grc", "test"):  # test_examples.py puts every flowgraph through GRC's compiler
            assert all((ROOT / word).is_file() for word in words)
            continue
        start = ("-c", CLOSING) if name == "monitor" else ("-m", "modrec")
        options = {"cwd": folder, "env": os.environ | {"QT_QPA_PLATFORM": "offscreen"}, "text": True}
        done = subprocess.run([sys.executable, *start, name, *words], capture_output=True, **options)
        assert (done.returncode, "Traceback" in done.stderr) == (0, False), f"{line}\n{done.stdout}{done.stderr}"
        printed[" ".join([name, *words])] = done.stdout
    return printed


def test_the_readme(tmp_path, home):
    pytest.importorskip("gnuradio.gr")
    printed = outputs(ROOT / "README.md", tmp_path)
    assert "heard 9 of 9" in printed["demo"]
    assert re.search(r"433\.9\d+ MHz +OOK", printed["classify g001_433.92M_250k.cu8"])


def test_the_tutorial(tmp_path, learner):
    pytest.importorskip("gnuradio.gr")
    learner()
    printed = outputs(ROOT / "docs" / "first-hour.md", tmp_path)
    assert "OOK" in printed["classify capture.iq --format cu8 --rate 250k --center 433.92M"]
    assert re.search(r"^20\S+Z .* QPSK", printed["classify --simulate --center 433.92M --seconds 3"], re.MULTILINE)
    assert "garage door" in printed["classify g002_433.92M_250k.cu8"]
    assert re.search(r"At 2.4 MS/s it runs at .* naming [78] of 8", printed["bench --rate 2.4M --seconds 1"])
    assert {"band.png", "g001_433.92M_250k.cu8.sigmf-meta"} <= {path.name for path in tmp_path.iterdir()}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_page_and_a_heading(page):
    for name, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_every_page_and_command_is_listed():
    readme, commands = PAGES[0].read_text(), (ROOT / "docs" / "commands.md").read_text()
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
    assert [name for name in typer.main.get_command(app).commands if f"`{name}" not in commands] == []
