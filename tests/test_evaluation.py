import json
from html.parser import HTMLParser

import numpy as np
import pytest
from scipy import stats

from conftest import RECIPES
from modrec import Result
from modrec.evaluation.metrics import metrics, rate
from modrec.evaluation.predictions import Predictions
from modrec.evaluation.report import write_report
from modrec.evaluation.scoreboard import Scoreboard
from modrec.records.marks import Chunk, Mark


def texts(words):
    return np.array(words.split(), object)


BY_HAND = Predictions(
    truth=texts("BPSK BPSK QPSK QPSK 2FSK noise"),
    expected=texts("BPSK BPSK QPSK QPSK 2FSK unknown"),
    label=texts("BPSK QPSK QPSK unknown BPSK unknown"),
    confidence=np.array([0.9, 0.9, 0.5, 0.5, 0.5, 1]),
    family=texts("psk psk psk psk psk fsk"),
    nearest=texts("BPSK QPSK QPSK QPSK BPSK 2FSK"),
    conditions={"snr_db": np.array([10, 0, 10, 0, 0, np.nan])},
)


@pytest.mark.parametrize("count", [0, 7, 40])
def test_intervals_are_wilsons(count):
    ours, theirs = rate(np.arange(40) < count), stats.binomtest(count, 40).proportion_ci(method="wilson")
    assert (ours["low"], ours["high"]) == pytest.approx(theirs, abs=1e-5)


def test_the_figures_by_hand():
    figures = metrics(BY_HAND)
    shares = [figures[key]["value"] for key in ("accuracy", "family_accuracy", "forced_choice_accuracy")]
    assert shares == pytest.approx([3 / 6, 5 / 6, 3 / 5], abs=1e-5)
    assert (figures["known_called_unknown"]["value"], figures["others_called_unknown"]["value"]) == (0.2, 1)
    assert [point["value"] for point in figures["against"]["snr_db"]["accuracy"]] == [0, 1]
    assert figures["confusion"]["modes"] == {
        "truth": ["BPSK", "QPSK", "2FSK", "noise"],
        "answer": ["BPSK", "QPSK", "2FSK", "unknown"],
        "counts": [[1, 1, 0, 0], [0, 1, 0, 1], [1, 0, 0, 0], [0, 0, 0, 1]],
    }
    assert figures["calibration"]["error"] == pytest.approx(0.2)


def test_labels_stay_text_in_the_page(tmp_path):
    labels = np.array(["<script>alert(1)</script>", r"$\oops$", "_under", "周波数 & co"], object)
    predictions = Predictions(labels, labels, labels, np.ones(4), labels, None, {"snr_db": np.arange(4.0)})
    write_report(tmp_path / "r.html", predictions, "<b>", "data")
    parser, tags, words = HTMLParser(), [], []
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.append(tag), words.append
    parser.feed((tmp_path / "r.html").read_text("utf-8"))
    assert not {"script", "b"} & set(tags)
    assert all(words.count(label) >= 8 for label in labels)


def result(start, label):
    return Result(label, 1.0, "psk", 1.0, 0, start, 4, 0.0, 0.1, 9.0, 0.0, None, None, None, "m")


@pytest.mark.parametrize("results_first", [False, True])
def test_the_scoreboard_pairs_results_with_the_truth_in_either_order(results_first):
    board = Scoreboard(4)
    found = [Mark(0, "label", "CPFSK"), Mark(2, "label", "noise"), Mark(2, "sample_start", 100)]
    steps = [
        lambda: board.add_stream(Chunk(0, np.zeros((4, 4)), found)),
        lambda: [board.add_result(result(*pair)) for pair in [(0, "2FSK"), (4, "AM"), (100, "unknown"), (104, "AM")]],
    ]
    for step in steps[:: -1 if results_first else 1]:
        step()
    assert board.accuracy == 0.5
    assert board.finish().truth.tolist() == ["CPFSK", "CPFSK", "noise", "noise"]


def test_generate_and_evaluate_on_the_command_line(tmp_path, modrec_command):
    data, report = tmp_path / "ä b.h5", tmp_path / "report.html"
    assert "1,365 frames" in modrec_command("generate", RECIPES / "datasets" / "rice.toml", data, "--frames", 5).stdout
    assert "Mode right" in modrec_command("evaluate", "frames", data, report, "--device", "cpu").stdout
    numbers = json.loads(report.with_suffix(".json").read_text())
    right = np.equal(numbers["frames"]["truth"], numbers["frames"]["label"], dtype=object).astype(bool)
    assert numbers["accuracy"]["value"] == pytest.approx(right.mean(), abs=1e-5)
    curve = [point["value"] for point in numbers["against"]["full_band_snr_db"]["accuracy"]]
    assert np.mean(curve[:3]) < 0.6 < 0.88 < np.mean(curve[-5:])
    assert report.read_text().count("<svg") == 8

    for words, message in [
        (("evaluate", "frames", data, report), "exists"),
        (("evaluate", "images", data, tmp_path / "b.html"), "needs images of 32 x 32 pixels, but"),
        (("evaluate", "wideband", data, tmp_path / "b.html"), "needs a stream of samples"),
        (("generate", RECIPES / "datasets" / "rice.toml", data), "exists"),
        (("generate", tmp_path / "none.toml", tmp_path / "b.h5"), "No such file"),
    ]:
        failed = modrec_command(*words, ok=False)
        assert (failed.exit_code, message in failed.stderr, failed.stderr.count("\n")) == (1, True, 1)
