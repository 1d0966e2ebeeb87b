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


def test_a_signal_whose_result_waits_longer_than_the_history_is_routed_from_its_beginning(model):
    """A carrier's first result waits three seconds, and at 16 MS/s the history holds two."""
    rate_hz, size, num_chunks = 16e6, 1 << 22, 14
    noise = 0.01 * gaussian_noise(np.random.default_rng(0), size).astype(np.complex64)
    carrier = noise + (0.1 * np.exp(2j * np.pi * np.arange(size) / 8)).astype(np.complex64)
    engine, found = modrec.Engine(rate_hz, model=model), []
    engine.route("CW", found.append, 16e3)
    for number in range(num_chunks):
        engine.push(carrier if number else noise)
    engine.finish()
    assert size - 0.02 * rate_hz < found[0].first_sample <= size
    ends = [own.first_sample + own.decimation * len(own.samples) for own in found]
    assert all(later.first_sample < end + later.decimation for end, later in zip(ends, found[1:], strict=False))
    assert ends[-1] > (num_chunks - 0.1) * size
    assert [np.median(np.abs(own.samples)) for own in found] == pytest.approx([0.1] * len(found), rel=0.05)


def test_routing_takes_labels_and_families_and_ignores_chunking(scene):
    assert {own.result.label for own in routed(scene.samples, ["psk"], RATE_HZ)} == {"QPSK", "BPSK"}
    whole, pieces = (routed(scene.samples, ["4FSK"], RATE_HZ, chunk) for chunk in (1 << 20, 7777))
    assert len(whole) == 3
    assert all(-2000 < own.first_sample - start < 0 for own, start in zip(whole, (50e3, 220e3, 400e3), strict=True))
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


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
@pytest.mark.parametrize(
    "rotate",
    [
        lambda path: path.rename(path.with_suffix(".1")),
        lambda path: path.parent.rename(path.parent.with_name("old")),
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(b"\n"),
    ],
    ids=["moved", "moved with its folder", "truncated", "emptied by echo"],
)
def test_a_rotated_log_begins_as_a_new_one_does(tmp_path, expected, name, rotate):
    log, fresh = ResultLog(path := tmp_path / "logs" / name), ResultLog(tmp_path / name)
    log.add(expected[0])
    rotate(path)
    log.add(expected[1])
    ResultLog(path).add(expected[2])
    for result in expected[1:3]:
        fresh.add(result)
    assert path.read_bytes() == (tmp_path / name).read_bytes()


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
