"""The tracker, on hand-made classifications. A second is 1,000 samples."""

from dataclasses import replace
from itertools import count, pairwise
from types import SimpleNamespace

import numpy as np
import pytest

from modrec.dsp.band import Band
from modrec.inference.classification import Classification
from modrec.inference.decisions import Decision
from modrec.inference.tracker import Tracker
from modrec.records.labels import FAMILY_OF, UNKNOWN

SECOND = 1000
TRANSMISSIONS = count(100)


def model_named(version):
    bundle = SimpleNamespace(manifest=SimpleNamespace(families=FAMILY_OF))
    return SimpleNamespace(bundle=bundle, systems=None, version=version)


def seen(label, second, centre=0.1, width=0.05, length_s=1, transmission=None, power=1.0, confidence=0.9):
    """One with the number of its `transmission` is part of a lasting signal; any other is a burst."""
    start, stop, band = round(second * SECOND), round((second + length_s) * SECOND), Band(centre, width)
    decision = Decision(label, confidence, FAMILY_OF.get(label, UNKNOWN), 0.99, {label: 1.0})
    number, lasting = transmission or next(TRANSMISSIONS), bool(transmission)
    return Classification(start, stop, number, lasting, band, band, power, 1e-3, 3000, np.zeros(2), decision)


@pytest.fixture
def tracker():
    return Tracker(model_named("first"), SECOND, count())


@pytest.fixture
def tracked(tracker):
    def run(*classifications):
        reports, now = [], 0
        for new in classifications:
            reports += tracker.update([new], now := max(now, new.stop), False)
        return reports + tracker.update([], now, True)

    return run


def names(reports):
    return [(report.track, report.decision.label) for report in reports]


def spans(reports):
    return [(report.classification.start, report.classification.stop) for report in reports]


def test_the_bursts_of_one_transmitter_share_a_track_and_the_mean_confidence(tracked):
    reports = tracked(seen("QPSK", 0, confidence=0.9), seen("QPSK", 5, centre=0.105, confidence=0.5))
    assert names(reports) == [(0, "QPSK")] * 2
    assert [report.decision.confidence for report in reports] == pytest.approx([0.9, 0.7], abs=0.05)


def test_a_track_goes_round_the_edge_of_the_band(tracked):
    assert names(tracked(*(seen("QPSK", 2 * n, centre=0.498 * (-1) ** n) for n in range(4)))) == [(0, "QPSK")] * 4


@pytest.mark.parametrize("odd", ["8PSK", "2FSK", UNKNOWN])
def test_one_odd_moment_does_not_rename_a_lasting_signal(tracked, odd):
    labels = ["QPSK"] * 3 + [odd, "QPSK"]
    assert names(tracked(*(seen(label, n, transmission=1) for n, label in enumerate(labels)))) == [(0, "QPSK")] * 5


def test_a_lasting_change_renames_it_within_three_results(tracked):
    reports = tracked(*(seen("QPSK" if n < 50 else "16QAM", n, transmission=1) for n in range(55)))
    assert names(reports[52:]) == [(0, "16QAM")] * 3


def test_a_pause_in_speech_keeps_the_label_and_the_band(tracked):
    pause = [seen("CW", n, width=1e-4, transmission=2) for n in range(4, 24)]
    reports = tracked(*(seen("NBFM", n, transmission=1) for n in range(4)), *pause, seen("NBFM", 24))
    assert names(reports) == [(0, "NBFM")] * 25
    assert {report.classification.occupied.width for report in reports} == {0.05}


def test_speech_that_begins_in_a_pause_is_named_from_its_start(tracked):
    assert names(tracked(seen("CW", 0, width=1e-4, transmission=1), seen("AM", 1))) == [(0, "AM")] * 2


def test_a_faint_spur_in_a_voice_channel_is_no_pause(tracked):
    assert names(tracked(seen("NBFM", 0), seen("CW", 2, width=1e-4, power=1e-3))) == [(0, "NBFM"), (1, "CW")]


def test_a_possible_voice_waits_three_seconds_and_data_does_not(tracker):
    carrier = seen("CW", 0, width=1e-4, transmission=1)
    assert names(tracker.update([carrier, seen("QPSK", 0, centre=-0.2)], SECOND, False)) == [(1, "QPSK")]
    assert (tracker.update([], 3 * SECOND - 1, False), names(tracker.held())) == ([], [(0, "CW")])
    assert (names(tracker.update([], 3 * SECOND, False)), tracker.held()) == ([(0, "CW")], [])


def test_two_senders_in_one_channel_get_a_track_each(tracked):
    reports = tracked(*(seen(label, 2 * n) for n, label in enumerate(["QPSK", "4FSK"] * 3)))
    assert names(reports) == [(0, "QPSK"), (1, "4FSK")] * 3


@pytest.mark.parametrize(
    ("label", "centre", "width"),
    [
        ("QPSK", 0.15, 0.05),
        ("NBFM", 0.15, 0.05),
        ("QPSK", 0.128, 0.004),
    ],
)
def test_neighbours_that_are_on_together_get_a_track_each(tracked, label, centre, width):
    both = [(seen(label, n, transmission=1), seen(label, n, centre, width, transmission=2)) for n in range(4)]
    reports = tracked(*(one for pair in both for one in pair))
    places = sorted((report.track, report.classification.occupied.centre) for report in reports)
    assert places == [(0, 0.1)] * 4 + [(1, centre)] * 4


def test_an_overlap_is_cut_off_and_a_repeat_is_dropped(tracked):
    reports = tracked(seen("QPSK", 0), seen("QPSK", 0.8), seen("QPSK", 1, length_s=0.5))
    assert spans(reports) == [(0, 1000), (1000, 1800)]


@pytest.mark.parametrize("seed", range(5))
def test_the_results_of_a_track_come_in_order_and_never_overlap(tracker, seed):
    rng, reports = np.random.default_rng(seed), []
    for second in range(40):
        labels, starts = rng.choice(["QPSK", "NBFM", "CW", "2FSK", UNKNOWN], 4), second + rng.uniform(0, 2, 4)
        news = [
            seen(*drawn, rng.choice([0.1, 0.3]), length_s=rng.uniform(0.1, 1))
            for drawn in zip(labels, starts, strict=True)
        ]
        ready = tracker.update(news, (second + 3) * SECOND, second == 39)
        assert [start for start, _ in spans(ready)] == sorted(start for start, _ in spans(ready))
        reports += ready
    assert len(reports) > 80 and tracker.held() == []
    for track in {report.track for report in reports}:
        edges = np.ravel(spans(report for report in reports if report.track == track))
        assert all(earlier <= later for earlier, later in pairwise(edges)) and (edges[::2] < edges[1::2]).all()


@pytest.mark.parametrize(("silence_s", "track"), [(599, 0), (601, 1)])
def test_a_silent_transmitter_keeps_its_track_for_ten_minutes(tracker, silence_s, track):
    tracker.update([seen("QPSK", 0)], SECOND, False)
    tracker.update([], now := (1 + silence_s) * SECOND, False)
    assert names(tracker.update([seen("QPSK", 1 + silence_s)], now + SECOND, False)) == [(track, "QPSK")]


def test_past_the_limit_the_longest_silent_track_is_forgotten(tracked, monkeypatch):
    monkeypatch.setattr("modrec.inference.tracker._MAX_TRACKS", 2)
    reports = tracked(*(seen("QPSK", n, centre) for n, centre in enumerate([0.1, 0.2, 0.3, 0.2, 0.1])))
    assert [report.track for report in reports] == [0, 1, 2, 1, 3]


def test_a_new_model_gets_the_tracks_but_names_them_afresh(tracker):
    tracker.update([seen("QPSK", n, transmission=1) for n in range(2)] + [seen("AM", 1, centre=0.3)], 2000, False)
    assert [(one.decision.label, one.model) for one in tracker.swap(model_named("second"))] == [("AM", "first")]
    (report,) = tracker.update([seen("8PSK", 2, transmission=1)], 3000, False)
    assert (report.track, report.decision.label, report.model) == (0, "8PSK", "second")


def doubtful(*arguments, **options):
    return replace(seen(*arguments, **options), credence=0.6)


def test_a_doubtful_detection_begins_a_track_unless_a_stronger_transmitter_may_be_its_cause(tracked):
    reports = tracked(doubtful("QPSK", 0), doubtful("OOK", 1, centre=-0.3, power=0.1), doubtful("QPSK", 2, power=0.5))
    assert names(reports) == [(0, "QPSK")] * 2


def test_the_doubtful_beginning_of_a_transmission_is_reported_once_the_rest_is_sure(tracked):
    parts = doubtful("BPSK", 1, centre=-0.3, transmission=7), seen("BPSK", 2, centre=-0.3, transmission=7)
    assert spans(tracked(seen("QPSK", 0, power=10), *parts))[1:] == [(1000, 2000), (2000, 3000)]
