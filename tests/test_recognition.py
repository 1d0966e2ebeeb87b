"""What has been firmly named is recognised by its spectrum, with the results that classifying it would give."""

import pytest

import modrec
from modrec.inference import classification
from modrec.inference.extraction import heard
from modrec.signals.scenes import Emitter, render

RATE_HZ = 1_000_000
SLOTS = [(start, 6000) for start in range(20_000, 980_000, 9000)]


@pytest.fixture
def measured(monkeypatch):
    """Lists the detections that are measured for the classifier."""
    detections, measure = [], classification.measure
    monkeypatch.setattr(classification, "measure", lambda *own: detections.append(own[1]) or measure(*own))
    return detections


def test_a_train_of_bursts_is_seldom_classified_and_each_is_reported_as_if_it_were(model, measured):
    samples = render([Emitter("QPSK", 200e3, 80e3, 20, SLOTS)], 1_000_000, RATE_HZ, 0).samples
    results = modrec.classify(samples, RATE_HZ, model=model)
    assert len(measured) < len(SLOTS) / 4
    assert [(own.track, own.label) for own in results] == [(0, "QPSK")] * len(SLOTS)
    classified = [report.classification for report in heard(model, samples, RATE_HZ)]
    for result, (start, count), seen in zip(results, SLOTS, classified, strict=True):
        assert (result.sample_start, result.sample_stop) == pytest.approx((start, start + count), abs=256)
        assert 10 ** (result.power_dbfs / 10) == pytest.approx(seen.power, rel=0.3)


@pytest.mark.parametrize(
    "other",
    [("2FSK", 200e3, 80e3, 32), ("GFSK", 200e3, 35e3, 23), ("2FSK", 240e3, 80e3, 20)],
    ids=["stronger", "narrower", "beside"],
)
def test_another_transmitter_on_the_channel_is_not_taken_for_the_known_one(model, other):
    emitters = [Emitter("QPSK", 200e3, 80e3, 20, SLOTS[:60] + SLOTS[63:]), Emitter(*other, SLOTS[60:63])]
    results = modrec.classify(render(emitters, 1_000_000, RATE_HZ, 0).samples, RATE_HZ, model=model)
    families = [[own.family for own in results if own.sample_start < at + 3000 < own.sample_stop] for at, _ in SLOTS]
    assert families == [["psk"]] * 60 + [["fsk"]] * 3 + [["psk"]] * (len(SLOTS) - 63)


def test_a_lasting_signal_is_seldom_classified_and_its_power_is_followed(model, measured):
    samples = render([Emitter("QPSK", 20e3, 20e3, 20)], 2_000_000, 100e3, 0).samples
    samples[1_000_000:] *= 1.2
    results = [own for own in modrec.classify(samples, 100e3, model=model) if own.label == "QPSK"]
    assert len(measured) <= 7 and sum(own.sample_count for own in results) == 2_000_000
    after = next(own for own in results if own.sample_start > 1_000_000)
    assert after.power_dbfs - results[0].power_dbfs == pytest.approx(1.58, abs=0.5)


def test_a_lasting_signal_that_changes_its_spectrum_is_classified_at_once(model):
    emitters = [Emitter("QPSK", 20e3, 20e3, 20, [(0, 700_000)]), Emitter("2FSK", 20e3, 20e3, 20, [(700_000, 500_000)])]
    results = modrec.classify(render(emitters, 1_200_000, 100e3, 0).samples, 100e3, model=model)
    assert {own.family for own in results if own.sample_start > 900_000} == {"fsk"}
