"""The accuracy benchmark at a small scale, with bars low enough that chance at that scale does not trip them."""

import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from scipy import signal

pytest.importorskip("gnuradio.gr")

import accuracy
import modrec
from modrec.signals import impairments
from modrec.signals.keyed import frequency_keyed
from modrec.signals.scenes import Emitter, render
from modrec.signals.shaping import gaussian_noise, phasor

SCORER = Path(__file__).parents[2] / "shared" / "tools" / "score_recordings.py"


SCALES = {"stock": 0.2, "pauses": 0.3, "empty": 0.3, "crowded": 0.25, "extremes": 0.3, "unknown": 0.25}


@cache
def tally_of(study):
    tally = accuracy.Tally()
    accuracy.STUDIES[study](tally, 7, SCALES[study])
    return tally


def not_yet(*case, reason):
    return pytest.param(*case, marks=pytest.mark.xfail(reason=reason, raises=AssertionError))


@pytest.mark.parametrize(
    ("study", "heading", "bar"),
    [
        ("stock", "family at 10 dB", 0.9),
        ("stock", "mode at 22 dB", 0.9),
        ("pauses", "one track with the right label", 0.85),
        not_yet("empty", "no result", 1, reason="filtered noise is now and then named"),
        ("empty", "no result", 0.97),
        ("empty", "no mirror image", 1),
        ("crowded", "found as one signal", 0.92),
        ("crowded", "centre within 5%", 0.9),
        ("crowded", "symbol rate within 2%", 0.88),
        ("extremes", "extremes: each found once and named", 1),
        not_yet("extremes", "broadcast: each found once", 1, reason="stations that carry chords are split or joined"),
        ("unknown", "reserved modes but 32APSK called unknown", 0.7),
        ("unknown", "known modes not called unknown", 0.96),
    ],
)
def test_benchmark(study, heading, bar):
    tally = tally_of(study)
    assert np.mean(tally.outcomes[heading]) >= bar, tally.notes[heading]


@pytest.mark.skipif(not SCORER.exists(), reason="the real recordings are not at hand")
def test_real_recordings():
    command = [sys.executable, SCORER, "--command", Path(sys.executable).with_name("modrec"), "--at-least", "98"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout


def tracks(samples, model):
    results = modrec.classify(samples, 250e3, model=model)
    return {(result.track, result.label) for result in results}


def test_a_remote_that_overloads_the_converter_is_one_signal(model):
    rng = np.random.default_rng(0)
    chips = np.repeat(np.concatenate([[1, bit, 0] for bit in rng.integers(2, size=200)]), 90)
    samples = 0.02 * gaussian_noise(rng, 130_000)
    samples[40_000 : 40_000 + len(chips)] += 6 * chips * phasor(0.17 * np.arange(len(chips)))
    assert tracks(impairments.quantise(impairments.clip(samples, 1), 1 / 128), model) == {(0, "OOK")}


@pytest.mark.parametrize("index", [3, 12])
def test_far_apart_tones_are_one_fsk(model, index):
    rng = np.random.default_rng(index)
    samples = 0.03 * gaussian_noise(rng, 130_000)
    samples[40_000:70_000] += frequency_keyed(rng.integers(2, size=402) - 0.4, 1, index, 75, 30_000)
    assert tracks(samples, model) == {(0, "2FSK")}


def test_a_strong_bursts_sidelobes_go_with_it_and_a_faint_neighbour_in_the_same_slots_does_not(model):
    slots = [(start, 25_000) for start in range(30_000, 700_000, 130_000)]
    strong, faint = Emitter("2FSK", -70e3, 8e3, 36, slots), Emitter("QPSK", -45e3, 8e3, 15, slots)
    for seed in range(4):
        assert len(tracks(render([strong], 750_000, 250e3, seed).samples, model)) == 1
    assert "QPSK" in {label for _, label in tracks(render([strong, faint], 750_000, 250e3, 0).samples, model)}


def test_a_signal_on_the_bands_edge_is_whole(model):
    assert tracks(render([Emitter("QPSK", 124e3, 20e3, 20)], 200_000, 250e3, 0).samples, model) == {(0, "QPSK")}


def test_a_burst_in_a_narrow_passband_is_found_and_the_passband_is_not(model):
    scene = render([Emitter("BPSK", 30e3, 8e3, 14, [(150_000, 60_000)])], 400_000, 250e3, 0)
    passband = signal.firwin(255, 14e3, fs=250e3) * phasor(0.12 * np.arange(255))
    (result,) = modrec.classify(signal.lfilter(passband, 1, scene.samples), 250e3, model=model)
    assert (result.label, round(result.sample_start, -4), round(result.snr_db / 4)) == (
        "BPSK",
        150_000,
        pytest.approx(3.5, abs=0.5),
    )


def test_ofdm_that_fills_the_band_is_named(model):
    assert tracks(render([Emitter("OFDM", 0, 243e3, 15)], 200_000, 250e3, 0).samples, model) == {(0, "OFDM")}
