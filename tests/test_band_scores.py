"""The wideband measure, on truths and results made by hand."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest

from modrec.evaluation.answers import Answers
from modrec.evaluation.band_metrics import band_metrics
from modrec.evaluation.band_report import summary_tables, write_band_report
from modrec.evaluation.transmitters import judge
from modrec.records.labels import FAMILY_OF, family_of
from modrec.records.result import Result
from modrec.records.truth import Truth
from modrec.signals.sound import Audio
from modrec.signals.systems import SYSTEMS

ANSWERS = Answers(FAMILY_OF)


def sent(number, label="QPSK", khz=0, width_khz=20, ms=(0, 1000), snr_db=20, system=None, baud=None):
    """At 1 MS/s."""
    return Truth(label, 1000 * ms[0], 1000 * (ms[1] - ms[0]), 1e3 * khz, 1e3 * width_khz, snr_db, baud, number, system)


def said(track, label="QPSK", khz=0, width_khz=20, ms=(0, 1000), snr_db=20, sure=0.95, baud=None):
    place = 1000 * ms[0], 1000 * (ms[1] - ms[0]), 1e3 * khz, 1e3 * width_khz
    return Result(label, sure, family_of(label), sure, track, *place, snr_db, -30, baud, None, None, "made")


def scored(truths, results):
    return band_metrics({"a": judge(truths, results, 1e6, ANSWERS)})


def outcomes(truths, results):
    numbers = scored(truths, results)
    return [row["outcome"] for row in numbers["transmitters"]], [row["track"] for row in numbers["strays"]]


A, B = (0, 400), (500, 900)
SPUR = sent(9, "CW", 5, 0.004, system="spur")
CASES = {
    "one track": ([sent(0)], [said(1, ms=(0, 500)), said(1, khz=2, ms=(500, 1000))], ["found"], []),
    "nothing": ([sent(0)], [], ["missed"], []),
    "an empty band": ([], [said(1)], [], [1]),
    "a glimpse": ([sent(0)], [said(1, ms=(0, 300))], ["missed"], []),
    "the wrong time": ([sent(0, ms=A)], [said(1, ms=B)], ["missed"], [1]),
    "the next channel": ([sent(0)], [said(1, khz=15)], ["missed"], [1]),
    "a box far too wide": ([sent(0)], [said(1, width_khz=400)], ["missed"], [1]),
    "a mirror image": ([sent(0, khz=100)], [said(1, khz=100), said(2, khz=-100)], ["found"], [2]),
    "two halves": ([sent(0)], [said(1, khz=-5, width_khz=10), said(2, khz=5, width_khz=10)], ["split"], []),
    "a track for each burst": ([sent(0, ms=A), sent(0, ms=B)], [said(1, ms=A), said(2, ms=B)], ["split"], []),
    "one box on two": ([sent(0, khz=-12), sent(1, khz=12)], [said(1, width_khz=45)], ["merged"] * 2, []),
    "one box on four narrow ones": (
        [sent(number, "OOK", 10 * number, 0.1) for number in range(4)],
        [said(1, "AM", 15, 32)],
        ["merged"] * 4,
        [],
    ),
    "one track on two in turn": (
        [sent(0, ms=A), sent(1, "OOK", ms=B)],
        [said(1, ms=A), said(1, ms=B)],
        ["merged"] * 2,
        [],
    ),
    "two that share a channel": (
        [sent(0, ms=A), sent(1, "OOK", ms=B)],
        [said(1, ms=A), said(2, "OOK", ms=B)],
        ["found"] * 2,
        [],
    ),
    "neighbours that touch": (
        [sent(0, khz=-10), sent(1, khz=10)],
        [said(1, khz=-9, width_khz=26), said(2, khz=9, width_khz=26)],
        ["found"] * 2,
        [],
    ),
    "a narrow one in a wide one": (
        [sent(0, "OFDM", width_khz=500), sent(1, khz=50)],
        [said(1, "OFDM", width_khz=500), said(2, khz=50)],
        ["found"] * 2,
        [],
    ),
    "a narrow one lost in a wide one": (
        [sent(0, "OFDM", width_khz=500), sent(1, khz=50)],
        [said(1, "OFDM", width_khz=500)],
        ["found", "missed"],
        [],
    ),
    "a tone at any resolution": ([sent(0, "CW", 5, 0.004)], [said(1, "CW", 5.05, 0.06)], ["found"], []),
    "a spur not found": ([SPUR], [], [], []),
    "a spur called a tone": ([SPUR], [said(1, "CW", 5.05, 0.06)], [], []),
    "a spur called a chirp": ([SPUR], [said(1, "LFM", 5, 0.06)], [], [1]),
    "a tone that is no spur": ([SPUR], [said(1, "CW", 50, 0.06)], [], [1]),
    "a spur within a signal": ([sent(0), SPUR], [said(1), said(2, "CW", 5, 0.06)], ["found"], []),
    "a truth without edges": ([sent(0, width_khz=math.inf)], [said(1, khz=300)], ["found"], []),
}


@pytest.mark.parametrize("name", CASES)
def test_each_transmitter_gets_its_outcome(name):
    truths, results, expected, strays = CASES[name]
    assert outcomes(truths, results) == (expected, strays)
    assert outcomes(truths, results[::-1]) == (expected, strays)


def test_a_right_row_has_one_track_most_transmissions_and_the_family():
    bursts = [(start, start + 50) for start in range(0, 1000, 100)]

    def is_right(labels):
        results = [said(1, label, ms=ms) for label, ms in zip(labels, bursts, strict=False)]
        (row,) = scored([sent(0, ms=ms) for ms in bursts], results)["transmitters"]
        assert (row["outcome"], row["num_heard"], row["num_transmissions"]) == ("found", len(labels), 10)
        return row["right"]

    assert is_right(["QPSK"] * 8) and is_right(["8PSK"] * 10) and is_right(["QPSK"] * 9 + ["OOK"])
    assert not is_right(["QPSK"] * 7) and not is_right(["QPSK"] * 8 + ["OOK"] * 2)


@pytest.fixture
def mixed():
    truths = [
        sent(0, "QPSK", -300, snr_db=22, baud=1e4),
        sent(1, "QPSK", -200, snr_db=23, baud=1e4),
        sent(2, "OOK", -100, snr_db=3),
        sent(3, "<b>POCSAG</b>", 0, snr_db=math.nan),
        sent(4, "DMR", 100, snr_db=70, system="DMR"),
    ]
    results = [
        said(0, "QPSK", -300, snr_db=21, baud=1.01e4),
        said(1, "8PSK", -200, snr_db=21, baud=2e4),
        said(3, "2FSK", 0, snr_db=21),
        said(4, "NBFM", 100, snr_db=60),
        said(5, "OOK", 300, snr_db=4),
        said(6, "OOK", 400, snr_db=24),
    ]
    return scored(truths, results)


def test_the_shares_are_those_counted_by_hand(mixed):
    expected = {
        "score": (3, 7),
        "right": (3, 5),
        "found": (4, 5),
        "missed": (1, 5),
        "precision": (4, 6),
        "accuracy": (1, 3),
        "family_accuracy": (2, 3),
        "sure_family_accuracy": (2, 3),
        "symbol_rate_accuracy": (1, 2),
    }
    assert {
        key: (round(mixed[key]["value"] * mixed[key]["count"]), mixed[key]["count"]) for key in expected
    } == expected
    curves = mixed["against_snr"]
    assert curves["values"] == [0, 20, 40]
    assert [[point["value"] for point in curves[key]] for key in ("recall", "precision", "right")] == [
        [0, 1, 1],
        [0, 0.75, 1],
        [0, 1, 0],
    ]
    families = mixed["confusion"]["families"]
    counts = {
        (truth, answer): count
        for truth, row in zip(families["truth"], families["counts"], strict=True)
        for answer, count in zip(families["answer"], row, strict=True)
        if count
    }
    assert counts == {("ask", "nothing"): 1, ("fsk", "fm"): 1, ("psk", "psk"): 2}


def test_the_page_keeps_labels_as_text_and_has_its_numbers_beside_it(mixed, tmp_path):
    write_band_report(page := tmp_path / "a.html", numbers := {"model": "m", "data": "d", **mixed})
    assert json.loads(page.with_suffix(".json").read_text()) == numbers
    assert "&lt;b&gt;POCSAG" in page.read_text() and "<b>" not in page.read_text()
    assert page.read_text().count("<svg") == 5
    assert ["QPSK", "2", "2", "0", "0", "0", "100%", "100%", "50%"] in summary_tables(numbers)[0]


def test_an_empty_band_has_a_report(tmp_path):
    write_band_report(tmp_path / "a.html", numbers := {"model": "m", "data": "d", **scored([], [])})
    assert (numbers["score"]["count"], numbers["map"]["signal"]["at_50"], summary_tables(numbers)) == (0, None, [])


def test_results_that_follow_each_other_make_one_box():
    whole = scored([sent(0)], [said(1, ms=(start, start + 100)) for start in range(0, 1000, 100)])["map"]
    assert [whole[key]["at_50_to_95"] for key in ("signal", "family", "mode")] == [1, 1, 1]
    two_tracks = [said(1 + start // 400, ms=(start, start + 100)) for start in range(0, 1000, 100)]
    assert scored([sent(0)], two_tracks)["map"]["signal"]["at_50"] == 0


def test_a_box_counts_at_the_thresholds_up_to_its_iou():
    scores = scored([sent(0)], [said(1, width_khz=18, ms=(0, 800))])["map"]["signal"]  # 0.9 by 0.8
    assert (scores["at_50"], scores["at_50_to_95"]) == (1, 0.5)


def test_average_precision_is_the_area_under_the_envelope():
    """From the surest down: a hit, a stray, a second box on the first truth, two hits. One truth is missed."""
    truths = [sent(number, khz=100 * number) for number in range(4)]
    results = [said(n, khz=khz, sure=0.9 - n / 10) for n, khz in enumerate([0, -100, 1, 100, 200])]
    assert scored(truths, results)["map"]["signal"]["at_50"] == pytest.approx((1 + 3 / 5 + 3 / 5) / 4)


def test_boxes_that_are_equally_sure_score_the_same_in_any_order():
    results = [said(1), said(2, khz=100)]
    assert [scored([sent(0)], order)["map"]["signal"]["at_50"] for order in (results, results[::-1])] == [0.5, 0.5]


def test_map_is_a_mean_over_classes_and_leaves_out_what_the_truth_does_not_tell():
    truths = [sent(0, "QPSK"), sent(1, "BPSK", 100), sent(2, "psk", 200), sent(3, "my remote", 300), SPUR]
    results = [said(n, "QPSK", 100 * n, sure=0.9 if n < 2 else 0.99) for n in range(4)] + [said(9, "CW", 5, 0.06)]
    scores = scored(truths, results)["map"]
    assert (scores["signal"]["at_50"], scores["family"]["at_50"]) == (1, 1)
    assert (scores["mode"]["by_class_at_50"], scores["mode"]["at_50"]) == ({"BPSK": 0, "QPSK": 0.5}, 0.25)


@pytest.mark.parametrize(
    ("label", "labels", "families"),
    [
        ("QPSK", {"QPSK"}, {"psk"}),
        ("gmsk", {"GFSK"}, {"fsk"}),
        ("16-QAM", {"16QAM"}, {"qam"}),
        ("WFM", {"WBFM"}, {"fm"}),
        ("FSK", set(), {"fsk"}),
        ("AM", {"AM"}, {"am"}),
        ("am", set(), {"am"}),
        ("wifi", {"OFDM"}, {"ofdm"}),
        ("P25", {"4FSK", "PI4DQPSK"}, {"fsk", "psk"}),
        ("32APSK", {"unknown"}, {"unknown"}),
        ("unknown", {"unknown"}, {"unknown"}),
        ("my remote", set(), set()),
        ("", set(), set()),
    ],
)
def test_a_label_may_be_a_mode_an_alias_a_family_or_a_system(label, labels, families):
    assert (ANSWERS[label].labels, ANSWERS[label].families) == (labels, families)


def test_a_models_own_labels_are_expected_and_modes_that_it_lacks_are_unknown():
    answers = Answers({"OOK": "ask", "Gate": "ask"})
    assert [answers[label].labels for label in ("gate", "Morse", "QPSK")] == [{"Gate"}, {"OOK"}, {"unknown"}]
    odd = replace(said(1, "unknown"), family="psk")
    assert [scored([sent(0, label)], [odd])["right"]["value"] for label in ("32APSK", "QPSK")] == [1, 0]


@pytest.mark.parametrize("name", SYSTEMS)
def test_every_simulated_system_is_a_label_for_the_modes_that_it_sends(name):
    system = SYSTEMS[name]
    made = {system.make(np.random.default_rng(seed), system.least_s / 20, Audio(), False).label for seed in range(12)}
    assert made == ANSWERS[name].labels
