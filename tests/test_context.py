"""What the verifier is told of a detection."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from made_bands import detection, noise
from modrec.detection.detection import Box, Evidence
from modrec.dsp.envelope import Envelope
from modrec.dsp.intake import Intake
from modrec.features.context import KINDS, NUM_MEASURED, NUM_PLACED, kinds_of, measured_features, placed_features
from modrec.features.measurement import measure
from modrec.signals.shaping import phasor

ROW = 128


WEAK = detection(12_800, 25_600, centre=-0.2, width=0.1, power=0.99, evidence=Evidence(0.8, -2, -3, 1))
NUM_EACH = 11  # for each of the two sources, after the detection's own
NUM_OWN = NUM_PLACED - 2 * NUM_EACH
SHARED, POWER, APART, ONSET, END, MIRROR, HARMONIC = 1, 2, 4, 7, 8, 9, 10


def features(*boxes, weak=WEAK):
    others = np.array(boxes).reshape(-1, len(Box._fields))
    values = placed_features(replace(weak, size=64, parts=[weak], others=others))
    assert values.shape == (NUM_PLACED,) and values.dtype == np.float32 and np.isfinite(values).all()
    return values


def source(centre, power=990, start=12_800, stop=25_600):
    return Box(start, stop, centre, 0.1, power, 64)


def test_the_features_of_a_lone_signal_by_hand():
    own = [*WEAK.evidence, 0.8, 0, np.log10(6.4), 2, -1, 1, np.log10(11), 1, 1, 1, 1, 1, 0, 0, 0]
    assert features() == pytest.approx(own + [0] * 2 * NUM_EACH, abs=1e-6)


def test_weaker_signals_and_those_of_another_time_are_no_source():
    assert np.array_equal(features(source(0.2, power=0.5), source(0.2, start=40_000, stop=50_000)), features())


@pytest.mark.parametrize(("centre", "shown"), [(0.2, MIRROR), (0.4, HARMONIC)])  # -3 times 0.4 is -0.2 on the circle
def test_a_copy_lies_where_its_source_puts_it_and_comes_and_goes_with_it(centre, shown):
    pair = features(source(centre))[NUM_OWN:]
    assert pair[[POWER, SHARED, ONSET, END, shown]] == pytest.approx([3, 1, 0, 0, -1], abs=1e-5)


def test_a_signal_of_its_own_shares_only_some_of_the_time():
    pair = features(source(0.2, start=12_800 + 9 * ROW, stop=19_200))[NUM_OWN:]
    assert pair[[SHARED, ONSET, END]] == pytest.approx([0.41, 1, np.log10(51)], abs=1e-5)


def test_the_sources_are_the_one_whose_skirt_is_highest_and_the_strongest():
    pairs = features(source(0.3, power=990), source(-0.1, power=99))[NUM_OWN:].reshape(2, NUM_EACH)
    assert pairs[:, POWER] == pytest.approx([2, 3])


def test_distance_is_the_shorter_way_round_the_band():
    pair = features(source(0.45), weak=detection(12_800, 25_600, centre=-0.46))[NUM_OWN:]
    assert pair[APART] == pytest.approx(0, abs=1e-5)


@pytest.mark.parametrize(("kind", "wanted"), [("copy", 1), ("pumped", -1), ("independent", 0)])
def test_the_envelope_tells_a_copy_and_a_pumped_spur_from_a_signal_of_its_own(kind, wanted):
    strong, other = np.random.default_rng(0).integers(2, size=(2, 200)).repeat(300, 1)
    weak, time = {"copy": strong, "pumped": 1 - 0.8 * strong, "independent": other}[kind], np.arange(len(strong))
    samples = noise(len(time)) + 50 * strong * phasor(0.1 * time) + 3 * weak * phasor(-0.3 * time)
    intake = Intake.of(samples, len(samples))
    box = detection(0, len(time), -0.3, 0.02, opens=False, closes=False)
    features = measured_features(measure(intake.channelizer, box), box, intake.envelope)
    assert features.shape == (NUM_MEASURED,)
    assert features[-8] == pytest.approx(wanted, abs=0.2)


def test_the_envelope_gives_the_mean_power_of_any_recent_stretch():
    samples, envelope = noise(32_000) * np.linspace(1, 9, 32_000, dtype=np.float32), Envelope(10_000)
    for block in np.split(samples, 10):
        envelope.append(torch.from_numpy(block))
    wanted = [np.mean(np.abs(part) ** 2) for part in (samples[22_400:25_600], samples[25_600:])]
    assert envelope.powers(np.array([22_400, 25_600, 32_000])) == pytest.approx(wanted, rel=1e-5)


def test_a_taught_mode_of_no_listed_family_counts_as_unknown():
    matrix = kinds_of(["GFSK", "noise", "Costas"], {"GFSK": "fsk", "Costas": "Costas"})
    assert [KINDS[column] for column in matrix.argmax(1)] == ["fsk", "noise", "unknown"]
