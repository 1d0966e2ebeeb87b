import csv
import json
from dataclasses import replace

import numpy as np
import pytest
import sigmf

import modrec
from conftest import RATE_HZ, labels_in, signal
from modrec.io.logs import ResultLog, SignalFolder
from modrec.signals.scenes import Emitter, render
from modrec.signals.shaping import gaussian_noise


def routed(samples, names, rate_hz=1e6, chunk=1 << 20, **options):
    engine, found = modrec.Engine(rate_hz, 100e6, model=modrec.Model(device="cpu", pinned=0)), []
    engine.route(names, found.append, **options)
    for start in range(0, len(samples), chunk):
        engine.push(samples[start : start + chunk])
    engine.finish()
    return found


@pytest.mark.parametrize("sample_rate_hz", [None, 96_000])
def test_a_lasting_signal_is_routed_without_a_gap_or_a_jump(sample_rate_hz):
    size, rng = 3_500_000, np.random.default_rng(0)
    phase = np.cumsum(np.repeat(rng.choice([-1, 1], size // 100), 100)) * np.pi / 200  # MSK at 10 kBd
    neighbour = render([Emitter("QPSK", 170e3, 30e3, 40)], size, 1e6, 0, noise_dbfs=-30).samples
    found = routed(
        neighbour + np.exp(1j * (phase + 2 * np.pi * 0.123 * np.arange(size))), ["fsk"], sample_rate_hz=sample_rate_hz
    )
    assert len(found) >= 3
    assert {own.sample_rate_hz for own in found} == {sample_rate_hz or found[0].sample_rate_hz}
    step, samples = 1e6 / found[0].sample_rate_hz, np.concatenate([own.samples for own in found])
    ends = np.cumsum([len(own.samples) for own in found]) * step + found[0].first_sample
    assert [own.first_sample for own in found[1:]] == pytest.approx(ends[:-1])
    assert ends[-1] - found[0].first_sample > size - 1000

    times = found[0].first_sample + step * np.arange(len(samples))
    samples = samples * np.exp(2j * np.pi * (found[0].center_offset_hz / 1e6 - 0.123) * times)
    errors = (samples * np.exp(-1j * np.interp(times - delay, np.arange(size), phase)) for delay in range(30, 130, 2))
    error = max(errors, key=lambda own: abs(own.mean()))[20:-20]
    assert np.abs(error / error.mean() - 1).max() < 0.3  # a lost sample or a jump of phase would show


def test_routing_takes_labels_and_families_and_ignores_chunking(scene):
    assert {own.result.label for own in routed(scene.samples, ["psk"], RATE_HZ)} == {"QPSK", "BPSK"}
    whole, pieces = (routed(scene.samples, ["4FSK"], RATE_HZ, chunk) for chunk in (1 << 20, 7777))
    assert len(whole) == 3
    assert all(np.array_equal(a.samples, b.samples) for a, b in zip(whole, pieces, strict=True))


def test_a_log_appends_whole_lines_and_keeps_formulas_as_text(tmp_path, expected):
    results = [replace(expected[0], label=label) for label in ("=1+1", '<b>"x",</b> ä', "@a")]
    for name in ("a.csv", "a.jsonl"):
        for result in results:
            ResultLog(tmp_path / name).add(result)
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["label"] for row in rows] == ["'=1+1", '<b>"x",</b> ä', "'@a"]
    assert float(rows[0]["freq_offset_hz"]) == expected[0].freq_offset_hz < 0
    assert [json.loads(line) for line in (tmp_path / "a.jsonl").read_text().splitlines()] == [
        own.as_dict() for own in results
    ]
    (tmp_path / "mine.csv").write_text("my,table")
    with pytest.raises(modrec.ModrecError, match="not a log"):
        ResultLog(tmp_path / "mine.csv")
    assert (tmp_path / "mine.csv").read_text() == "my,table"


@pytest.mark.usefixtures("home")
def test_saved_unknowns_keep_to_the_budget_and_can_be_taught(tmp_path, modrec_command):
    quiet = 0.01 * gaussian_noise(np.random.default_rng(0), 100_000)
    found = [
        own for seed in range(8) for own in routed(np.concatenate([quiet, signal("DTMF", seed), quiet]), ["unknown"])
    ]
    for own in found:
        SignalFolder(tmp_path / "saved", 2_000_000).add(own)
    assert 1_400_000 < sum(path.stat().st_size for path in (tmp_path / "saved").iterdir()) <= 2_000_000
    saved = sorted((tmp_path / "saved").glob("*-meta"))
    assert len(saved) < len(found)
    sigmf.fromfile(saved[0]).validate()
    modrec_command("teach", "keypad", *saved)
    assert labels_in(*(signal("DTMF", seed) for seed in range(100, 106))).count("keypad") >= 4
