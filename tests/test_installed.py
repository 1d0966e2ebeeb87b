"""Installed copies, each in an environment that borrows this one's dependencies, and run far from the tree."""

import json
import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from conftest import ROOT, signal

FLOWGRAPH = """
from gnuradio import blocks, modrec
from modrec.flowgraphs import running
results = running.run_to_end(modrec.modulation_classifier(1e6), blocks.file_source(8, "a_1000k.cf32"))
print(running.__file__, *{result.label for result in results})
"""


def run(*words, **options):
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])  # for cmake and ninja
    done = subprocess.run(words, env=os.environ | {"PATH": path}, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def by_a_wheel_of_the_source_archive(prefix, work):
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", work, ROOT)
    run(prefix / "bin/python", "-m", "pip", "install", "--no-deps", "--no-index", "-I", *work.glob("*.whl"))


def by_cmake(prefix, work):
    run("cmake", "-S", ROOT, "-B", work, f"-DCMAKE_INSTALL_PREFIX={prefix}", f"-DPython_EXECUTABLE={prefix}/bin/python")
    run("cmake", "--build", work, "--target", "install")


@pytest.mark.parametrize("install", [by_a_wheel_of_the_source_archive, by_cmake])
def test_an_installed_copy_classifies_a_recording_and_runs_a_flowgraph(install, tmp_path):
    pytest.importorskip("gnuradio.gr")
    venv.create(prefix := tmp_path / "environment", system_site_packages=True, symlinks=True)
    (packages,) = prefix.glob("lib/python*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("platlib"))
    install(prefix, tmp_path / "work")
    signal("QPSK", 0).tofile(tmp_path / "a_1000k.cf32")
    lines = run(prefix / "bin/modrec", "classify", "--json", "a_1000k.cf32", cwd=tmp_path).splitlines()
    assert {json.loads(line)["label"] for line in lines} == {"QPSK"}
    module, label = run(prefix / "bin/python", "-c", FLOWGRAPH, cwd=tmp_path).split()
    assert (Path(module).is_relative_to(packages), label) == (True, "QPSK")
    assert "--simulate" in run(prefix / "bin/capture_and_label.py", "--help")
    assert (packages / "modrec/recipes/datasets/rice.toml").is_file()
    for source, place in (("grc", "grc/blocks"), ("examples", "examples/modrec")):
        wanted = {path.name for path in (ROOT / source).iterdir() if path.suffix in (".yml", ".grc")}
        assert wanted == {path.name for path in (prefix / "share/gnuradio" / place).iterdir()}
