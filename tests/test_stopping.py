"""Ctrl-C and SIGTERM, sent to the commands as processes."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from datetime import UTC, datetime

import pytest

from conftest import APP, RECIPES
from modrec.cli.interrupts import sigterm_as_ctrl_c, until_interrupted

MODREC = sys.executable, "-m", "modrec"


@contextmanager
def started(*words, **options):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(list(map(str, words)), **pipes, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def stopped(process, number=signal.SIGTERM, status=0):
    """Return the lines that it prints from now on. Its standard input stays open."""
    process.send_signal(number)
    process.wait(120)
    news = process.stderr.read().decode()
    assert (process.returncode, "Traceback" in news) == (status, False), news
    return process.stdout.read().decode().splitlines()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_endless_scan_reports_as_it_finds_and_sums_up_when_stopped(number):
    words = "scan", "433.62M", "--simulate", "--rate", "250k", "--dwell", 3600, "--passes", 0, "--json"
    with started(*MODREC, *words) as scan:
        found = json.loads(scan.stdout.readline())
        (final,) = map(json.loads, stopped(scan, number))
    assert [(row["label"], row["transmitter"], row["final"]) for row in (found, final)] == [
        ("QPSK", 0, False),
        ("QPSK", 0, True),
    ]
    assert final["last_heard"] > found["last_heard"]
    assert final["share_on"] > 0.9


def test_classify_prints_from_a_radio_as_it_listens_until_stopped():
    began = datetime.now(UTC)
    with started(*MODREC, "classify", "--simulate", "--rate", "100k", "--center", "433.63M") as process:
        lines = [process.stdout.readline().decode(), *stopped(process)]
    assert all("QPSK" in line and began < datetime.fromisoformat(line.split()[0]) for line in lines)


def test_classify_reports_the_rest_of_a_pipe_whose_writer_has_stalled(scene):
    with started(*MODREC, "classify", "-", "--format", "cf32", "--rate", "250k") as process:
        process.stdin.write(scene.samples.tobytes())
        process.stdin.flush()
        assert {"QPSK", "4FSK"} <= set(" ".join(stopped(process)).split())


def test_the_monitor_reads_a_pipe_and_closes_while_its_writer_is_silent(scene):
    pytest.importorskip("pyqtgraph")
    program = """from modrec.gui.monitor import Monitor
from modrec.cli.main import app
def refresh(monitor, shown=Monitor.refresh):
    shown(monitor)
    print(*(monitor.table.item(row, 0).text() for row in range(monitor.table.rowCount())), flush=True)
Monitor.refresh = refresh
app()"""
    words = "monitor", "-", "--format", "cf32", "--rate", "250k"
    with started(sys.executable, "-c", program, *words, env=os.environ | {"QT_QPA_PLATFORM": "offscreen"}) as monitor:
        monitor.stdin.write(scene.samples.tobytes())
        monitor.stdin.flush()
        assert any(b"QPSK" in line for line in monitor.stdout)
        stopped(monitor)


def test_the_capture_app_sets_its_captures_aside(home, tmp_path):
    words = "--simulate", "--rate", "100k", "--center", "433.63M", "--listen", 2, "--pick", "strongest"
    with started(sys.executable, APP, *words) as process:
        said = b""
        while b"called" not in said:
            said += os.read(process.stdout.fileno(), 4096) or pytest.fail(process.stderr.read().decode())
        process.terminate()
        process.wait(120)
    assert list(tmp_path.glob("store/unlabelled/*/*-meta"))


def test_a_study_ends_with_its_workers(tmp_path):
    with started(*MODREC, "study", "incremental", "--quick", "--jobs", 1, "--work", tmp_path) as study:
        while not any(tmp_path.glob("*/*.lock")):
            with pytest.raises(subprocess.TimeoutExpired):
                study.wait(0.1)
        stopped(study, status=130)  # a worker that lived on would hold the pipes open
    assert not list(tmp_path.glob("*/result-*"))


def test_generate_leaves_no_partial_file(tmp_path):
    with started(*MODREC, "generate", RECIPES / "datasets" / "rice.toml", tmp_path / "rice.h5") as process:
        while not any(path.is_file() for path in tmp_path.rglob("*")):
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.1)
        stopped(process, status=130)
    assert not list(tmp_path.iterdir())


def test_sigterm_interrupts_a_background_job_that_ignores_ctrl_c():
    before = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        with pytest.raises(KeyboardInterrupt), sigterm_as_ctrl_c():
            signal.raise_signal(signal.SIGTERM)
    finally:
        signal.signal(signal.SIGINT, before)


def test_the_work_in_hand_is_finished_unless_a_person_insists():
    with until_interrupted(range(9)) as items:
        assert next(items) == 0
        for _ in range(2):
            signal.raise_signal(signal.SIGINT)
        assert list(items) == []
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
