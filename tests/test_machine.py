"""`modrec bench` and `doctor`, and the peers that the benchmarks race."""

import json
import re
import shutil

import pytest

from conftest import labels_in, signal
from modrec.models.store import Store
from peer_networks import PEERS, published_count


@pytest.mark.parametrize("name", PEERS)
def test_a_peer_has_its_published_number_of_parameters(name):
    assert published_count(PEERS[name](128, 11)) == PEERS[name].PUBLISHED


def test_bench_reports_the_rate_of_its_last_trial_in_which_it_named_the_signals(modrec_command):
    figures = json.loads(modrec_command("bench", "--seconds", 0, "--signals", 3, "--json").stdout)
    assert figures["sustained_hz"] == figures["trials"][-1]["achieved_hz"]
    assert (figures["trials"][0]["sample_rate_hz"], figures["trials"][0]["num_named"]) == (20e6, 3)


def test_doctor_finds_a_damaged_store_and_its_advice_mends_that(modrec_command, home, tmp_path, monkeypatch):
    pytest.importorskip("gnuradio.gr")
    for name in ("SOAPY_SDR_ROOT", "SOAPY_SDR_PLUGIN_PATH"):  # so that it finds no driver to look for radios with
        monkeypatch.setenv(name, str(tmp_path))
    signal("Costas", 0).tofile(path := tmp_path / "new_1000k.cf32")
    modrec_command("teach", "hopper", path)
    (Store.open().line_named("wideband").bundle().path / "head.safetensors").write_bytes(b"torn")
    report = modrec_command("doctor", ok=False).stdout
    assert re.findall(r"FAULT +(\w+)", report) == ["store"]
    assert {"models", "GNU", "numpy", "window"} <= set(re.findall(r"^ok +(\w+)", report, re.MULTILINE))
    shutil.rmtree(re.search(r"Delete (.*), and `modrec models rebuild`", report)[1])
    modrec_command("models", "rebuild")
    assert labels_in(signal("Costas", 0)) == ["hopper"]
