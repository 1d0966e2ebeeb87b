import json
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import numpy as np
import pytest

import modrec
from conftest import RATE_HZ
from modrec.evaluation.matching import results_of
from modrec.signals.scenes import Emitter, render


def test_each_transmitter_is_named_measured_and_given_one_track(scene, expected):
    assert len({result.track for result in expected}) == 3
    for truth in scene.truths:
        own = results_of(truth, expected)
        assert own[0].sample_start == pytest.approx(truth.sample_start, abs=200)
        assert own[-1].sample_stop == pytest.approx(truth.sample_stop, abs=200)
        for result in own:
            assert result.label == truth.label
            assert result.freq_offset_hz == pytest.approx(truth.freq_offset_hz, abs=0.05 * truth.bandwidth_hz)
            assert result.bandwidth_hz == pytest.approx(truth.bandwidth_hz, rel=0.2)
            assert result.snr_db == pytest.approx(truth.snr_db, abs=2)
            assert result.symbol_rate_hz == pytest.approx(truth.symbol_rate_hz, rel=0.02)
            noise_dbfs = -40 + 10 * np.log10(truth.bandwidth_hz / RATE_HZ)
            assert result.power_dbfs == pytest.approx(noise_dbfs + truth.snr_db, abs=1)


def test_a_burst_is_one_result_and_a_lasting_signal_one_a_second_without_gaps(scene, expected):
    lasting, *bursts = (results_of(truth, expected) for truth in scene.truths)
    assert [len(results) for results in bursts] == [1, 1, 1, 1]
    assert all(result.sample_count <= RATE_HZ for result in lasting)
    assert all(before.sample_stop == after.sample_start for before, after in pairwise(lasting))


@pytest.mark.parametrize("seed", range(3))
def test_chunking_changes_nothing(scene, expected, model, seed):
    cuts = np.sort(np.random.default_rng(seed).integers(len(scene.samples), size=10 ** (seed + 1)))
    engine = modrec.Engine(RATE_HZ, model=model)
    results = [result for chunk in np.split(scene.samples, cuts) for result in engine.push(chunk)]
    assert results + engine.finish() == expected


@pytest.mark.parametrize("gain", [1e-9, 1e-3, 32768, 2.0**31])
def test_gain_changes_only_the_power(scene, expected, model, gain):
    results = modrec.classify(scene.samples * np.float32(gain), RATE_HZ, model=model)
    assert [result.label for result in results] == [result.label for result in expected]
    assert results[0].power_dbfs == pytest.approx(expected[0].power_dbfs + 20 * np.log10(gain), abs=0.1)


@pytest.mark.parametrize("size", [0, 1, 63, 64, 130, 1000, 229_376, 229_377, 230_500])
def test_any_length_ends_cleanly(scene, model, size):
    results = modrec.classify(scene.samples[:size], RATE_HZ, model=model)
    assert all(0 <= result.sample_start < result.sample_stop <= size for result in results)
    assert size < 10_000 or max(result.sample_stop for result in results) == size
    json.dumps([result.as_dict() for result in results], allow_nan=False)


def test_with_no_rate_frequencies_are_in_cycles_a_sample(scene, expected, model):
    results = modrec.classify(scene.samples, center_freq_hz=1e8, model=model)
    assert [r.freq_offset_hz * RATE_HZ for r in results] == pytest.approx([r.freq_offset_hz for r in expected])
    assert {(result.freq_hz, result.time) for result in results} == {(None, None)}


def test_a_real_signal_is_found_once_at_its_positive_frequency(scene, model):
    results = modrec.classify(scene.samples[:690_000].real.copy(), RATE_HZ, model=model)
    assert {(r.label, round(r.freq_offset_hz, -4)) for r in results} == {
        ("QPSK", 70e3),
        ("4FSK", 10e3),
    }


def test_a_retune_ends_the_tracks_and_keeps_the_clock(scene, model):
    began = datetime(2026, 1, 1, tzinfo=UTC)
    engine = modrec.Engine(RATE_HZ, 100e6, began, model)
    before = engine.push(scene.samples[:40_000]) + engine.retune(modrec.Tuning(center_freq_hz=200e6))
    after = engine.push(scene.samples[:40_000]) + engine.finish()
    assert [round(result.freq_hz, -4) for result in before + after] == [99.93e6, 199.93e6]
    assert before[0].track != after[0].track
    assert datetime.fromisoformat(after[0].time) == began + timedelta(seconds=40_000 / RATE_HZ)


def test_samples_that_are_not_numbers_are_skipped_and_reported(scene, expected, model, caplog):
    samples = scene.samples.copy()
    samples[100_000:100_050] = np.nan
    assert {r.label for r in modrec.classify(samples, RATE_HZ, model=model)} == {r.label for r in expected}
    assert "skipped 50 samples" in caplog.text


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: modrec.Engine(-1, model=model), "from 1 to 1e12"),
        (lambda model: modrec.classify(np.zeros((4, 2), np.float32), model=model), "one row"),
        (lambda model: modrec.classify(np.zeros(4, np.uint8), model=model), "uint8"),
        (lambda model: modrec.Model(device="gpu"), "auto, cpu, cuda"),
    ],
)
def test_bad_arguments_are_named(model, call, message):
    with pytest.raises(modrec.ModrecError, match=message):
        call(model)


@pytest.mark.parametrize("rate_hz", [48e3, 250e3])
def test_bursts_across_many_hops_are_each_reported_once_on_one_track(model, rate_hz):
    starts = np.cumsum(np.random.default_rng(0).integers(9000, 20_000, 50))
    scene = render(
        [Emitter("QPSK", rate_hz / 5, rate_hz / 10, 20, [(int(s), 5000) for s in starts])],
        starts[-1] + 9000,
        rate_hz,
        0,
    )
    results = modrec.classify(scene.samples, rate_hz, model=model)
    assert [result.sample_start for result in results] == pytest.approx(starts, abs=100)
    assert [result.sample_count for result in results] == pytest.approx([5000] * 50, abs=150)
    assert {(result.track, result.label) for result in results} == {(0, "QPSK")}


def test_two_transmitters_that_share_a_channel_get_two_tracks(model):
    emitters = [
        Emitter(label, 30e3, 20e3, 22, [(first + start, 20_000) for start in (0, 100_000, 200_000)])
        for label, first in (("QPSK", 10_000), ("4FSK", 60_000))
    ]
    results = modrec.classify(render(emitters, 320_000, RATE_HZ, 0).samples, RATE_HZ, model=model)
    assert [result.label for result in results] == ["QPSK", "4FSK"] * 3
    assert len({result.track for result in results}) == 2


def test_the_second_thread_changes_nothing(scene, model, monkeypatch):
    samples = np.tile(scene.samples, 4)
    threaded = modrec.classify(samples, 1e6, model=model)
    monkeypatch.setattr("modrec.inference.stretch._THREADED_HOP", 1 << 40)
    assert threaded == modrec.classify(samples, 1e6, model=model) != []
