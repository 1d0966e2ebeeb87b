"""What a person is shown of results that are made by hand, so that no model is involved."""

import json
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from matplotlib import image

from made_results import RATE_HZ, SECONDS, band, hopper, lasting, result, spurs
from modrec.evaluation.boxes import joined
from modrec.evaluation.listing import Listing
from modrec.evaluation.summary import Summary
from modrec.learner.keeping import Keeper
from modrec.records.dominant import dominant
from modrec.records.tuning import Tuning


def listed(results, seconds=SECONDS, **options):
    return Listing(Summary(results, **options), RATE_HZ, int(seconds * RATE_HZ))


def modes(results, seconds=SECONDS, **options):
    return [row.result.label + row.note for row in listed(results, seconds, **options).rows]


def test_the_dominant_result_is_the_strongest_of_the_label_with_most_energy_in_any_order():
    odd, best = result(0, "AM", 0, 0, 0.1, snr_db=23), result(0, "NBFM", 0, 1, 0.1, snr_db=22)
    results = [odd, best, result(0, "NBFM", 0, 2, 0.1), result(0, "CW", 0, 3, 1, snr_db=5)]
    assert {dominant(order) for order in permutations(results)} == {best}
    assert dominant([]) is None


def test_a_lesson_and_its_undoing_rename_an_old_track_at_once():
    keeper, tuning = Keeper(may_narrow=True, most_each=5), Tuning(RATE_HZ)
    taught, undone = result(0, "gate", 0, 4, 0.1, model="wideband+1"), result(0, "unknown", 0, 5, 0.01)
    results = [*lasting(0, "unknown", 0), taught, undone]
    assert [keeper.add_result(new, tuning).result.label for new in results][-3:] == ["unknown", "gate", "unknown"]


@pytest.mark.parametrize(
    ("period_s", "dwell_s", "share_heard"),
    [(0.02, 0.02, 1), (0.02, 0.015, 1), (0.1, 0.005, 1), (0.01, 0.002, 0.2)],
    ids=["back to back", "prompt", "slow", "mostly outside the band"],
)
def test_a_hopper_is_one_row(period_s, dwell_s, share_heard):
    for seed in range(10):
        results = hopper(seed, period_s, dwell_s, share_heard)
        assert modes(results) == [f"GFSK, {len({hop.track for hop in results})} hop channels"]


@pytest.mark.parametrize(
    "change", [{"label": "OOK"}, {"bandwidth_hz": 25e3}, {"snr_db": 35}], ids=["label", "width", "level"]
)
def test_an_unlike_station_keeps_its_row_beside_a_hopper(change):
    station = result(**{"track": 99, "label": "GFSK", "offset_hz": 400e3, "start_s": 1, "length_s": 0.01} | change)
    assert modes([*hopper(), station]) == ["GFSK, 8 hop channels", station.label]


def test_two_hoppers_at_different_levels_are_two_rows():
    far = [replace(hop, track=hop.track + 50, power_dbfs=hop.power_dbfs - 15) for hop in hopper(seed=1)]
    assert modes(hopper() + far) == ["GFSK, 8 hop channels"] * 2


@pytest.mark.parametrize(("num_bursts", "length_s"), [(1, 0.005), (3, 0.002), (3, 0.1), (20, 0.02)])
def test_independent_stations_on_a_raster_are_not_folded(num_bursts, length_s):
    for seed in range(50):
        starts = np.sort(np.random.default_rng(seed).uniform(0, SECONDS, (8, num_bursts)))
        results = [result(k, "GFSK", 25e3 * k, start, length_s) for k in range(8) for start in starts[k]]
        assert modes(results) == ["GFSK"] * 8


def test_speakers_who_take_turns_and_stations_heard_by_a_scanning_receiver_are_not_folded():
    assert modes([result(k, "NBFM", 25e3 * k, 0.8 * k, 0.8) for k in range(5)]) == ["NBFM"] * 5
    scanned = [result(k, "NBFM", 25e3 * k, 0.1 * k, 0.1, freq_hz=145e6 + 1.025e6 * k) for k in range(5)]
    assert modes(scanned) == ["NBFM"] * 5


def test_only_tones_that_are_faint_and_steady_are_folded():
    faint = {"bandwidth_hz": 20, "snr_db": 20}
    others = [
        *lasting(1, "CW", 10e3, bandwidth_hz=20, snr_db=50),
        result(2, "CW", 20e3, 1, 0.1, **faint),
        *lasting(3, "BPSK", 30e3, **faint),
        *lasting(4, "beacon", 40e3, family="tone", **faint),
    ]
    assert modes(spurs() + others) == ["CW", "CW", "BPSK", "beacon", "CW, 3 faint tones"]
    assert modes(spurs()[:SECONDS]) == ["CW"]
    assert modes([result(k, "CW", 1e4 * k, 0, 0.05, **faint) for k in range(2)], 0.05) == ["CW, 2 faint tones"]


def test_a_box_keeps_its_tracks_label_through_an_odd_moment_and_covers_a_drift():
    results = [result(0, label, 5e3 * k, k, 1) for k, label in enumerate(["WBFM", "WBFM", "unknown", "WBFM"])]
    (box,) = joined(results, listed(results), gap=0)
    assert (box.text, box.start, box.stop, box.centre_hz) == ("WBFM", 0, 4 * RATE_HZ, 7.5e3)
    assert box.width_hz > 15e3 + results[0].bandwidth_hz


def test_a_frame_models_labels_each_have_a_row_and_overlapping_frames_count_once():
    frames = [result(0, "BPSK" if k < 3 else "QPSK", 0, 0.25 * k, 0.5) for k in range(5)]
    assert [
        (row.result.label, track.num_samples / RATE_HZ, track.num_bursts)
        for row in listed(frames, by_label=True).rows
        for track in row.tracks
    ] == [("BPSK", 1, 1), ("QPSK", 0.75, 1)]


def test_the_command_folds_its_table_and_plot_unless_asked_and_never_its_json(tmp_path, monkeypatch, modrec_command):
    results, path = band(), tmp_path / "band_433.92M_1000k.cu8"
    np.random.default_rng(0).normal(127.5, 8, 2 * SECONDS * int(RATE_HZ)).astype(np.uint8).tofile(path)
    monkeypatch.setattr("modrec.inference.api.stream_results", lambda *_: iter(results))

    def lines(*options):
        return [
            " ".join(line.split()) for line in modrec_command("classify", path, *options).stdout.strip().split("\n")
        ]

    def has_tone_boxes(name):
        inside = image.imread(tmp_path / name)[100:600, 100:400, :3]  # around the lowest tone; the noise is darker
        return np.median(inside, axis=(0, 2)).max() > 0.7

    hops, station, tones, hint = lines("--plot", tmp_path / "folded.png")[3:]
    assert hops.startswith("433.72 MHz to 433.895 MHz GFSK, 8 hop channels 90%")
    assert hops.endswith("3.00 s 200")
    assert station.startswith("434.12 MHz QPSK")
    assert "CW, 3 faint tones" in tones and tones.endswith("4.00 s")
    assert "--all" in hint
    assert len(lines("--all", "--plot", tmp_path / "all.png")[3:]) == 8 + 1 + 3
    assert (has_tone_boxes("folded.png"), has_tone_boxes("all.png")) == (False, True)
    assert [json.loads(line)["track"] for line in lines("--json")] == [made.track for made in results]
