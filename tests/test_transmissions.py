"""Joining detections into transmissions, and what the verifier is told of them."""

from dataclasses import replace
from itertools import count, pairwise

import pytest

from made_bands import detection
from modrec.detection.transmissions import Transmissions

ROW, TILE, INTERVAL = 128, 6144, 60_000


def given(detections, end, doubtful=()):
    """Return the time and the `Due` of all that is given out, where each tile's detections come together."""
    level, dues = Transmissions(ROW, INTERVAL, 4 * INTERVAL, count()), []
    for now in range(TILE, end + TILE, TILE):
        for new in sorted([*detections, *doubtful], key=lambda new: new.start):
            if now - TILE <= new.start < now:
                level.add(replace(new, power=0) if new in doubtful else new)
        dues += [(now, due) for due in level.due(now, now >= end) if due.detection]
    assert level.open == []
    return dues


def reported(*arguments, **options):
    return [due.detection for _, due in given(*arguments, **options) if due.is_final]


def in_tiles(start, stop, **options):
    edges = [start, *range(start - start % TILE + TILE, stop, TILE), stop]
    return [detection(a, b, opens=a == start, closes=b == stop, **options) for a, b in pairwise(edges)]


def test_a_burst_across_tiles_is_given_once_as_soon_as_it_has_ended():
    ((now, due),) = given(in_tiles(5000, 14_000), 100_000)
    whole = due.detection
    assert (now, whole.start, whole.stop, whole.opens, whole.closes) == (3 * TILE, 5000, 14_000, True, True)


def test_a_lasting_signal_is_judged_early_and_soon_given_and_then_every_interval_without_gaps():
    (now, first), *rest = given(in_tiles(1000, 200_000, width=0.4), 300_000)
    assert (first.is_final, now) == (False, 2 * TILE)  # at a time-bandwidth product of 4,000
    parts = [due.detection for _, due in rest if due.is_final]
    assert [(part.start, part.stop) for part in parts] == list(pairwise([1000, 30_720, 92_160, 153_600, 200_000]))
    assert [(part.opens, part.closes) for part in parts] == [(True, False), *[(False, False)] * 2, (False, True)]
    assert {(part.transmission, part.onset) for part in parts} == {(0, 1000)}


@pytest.mark.parametrize(("width", "wait"), [(0.002, 150_000), (1e-5, 4 * INTERVAL)])
def test_a_slow_signal_waits_until_it_can_be_named_but_no_longer_than_the_schedule(width, wait):
    assert wait <= reported(in_tiles(0, 400_000, width=width), 400_000)[0].stop < wait + TILE


@pytest.mark.parametrize(("gap", "num_bursts"), [(384, 1), (512, 2)])
def test_pulses_closer_than_48_over_the_bandwidth_are_one_burst(gap, num_bursts):
    assert len(reported([detection(1000, 2000), detection(2000 + gap, 4000)], 20_000)) == num_bursts


def test_an_endless_train_of_pulses_is_given_out_as_it_goes():
    parts = reported([detection(start, start + ROW) for start in range(0, 300_000, 3 * ROW)], 300_000)
    assert max(part.stop - part.start for part in parts) < 2 * INTERVAL
    assert all(before.stop == after.start for before, after in pairwise(parts))


def test_neighbours_stay_apart_and_a_signal_on_the_edge_stays_whole():
    sides = [detection(n * TILE, (n + 1) * TILE, 0.499 * (-1) ** n, opens=False, closes=False) for n in range(4)]
    found = reported([*in_tiles(0, 20_000, centre=0.1), *in_tiles(0, 20_000, centre=0.2), *sides], 40_000)
    assert sorted(abs(one.band.centre) for one in found) == pytest.approx([0.1, 0.2, 0.5])


def test_a_burst_of_another_width_is_another_transmission():
    assert len(reported([detection(1000, 2000, width=0.3), detection(2000, 4000, width=0.1)], 20_000)) == 2


def test_the_same_detection_from_two_runs_counts_once():
    (found,) = reported([detection(1000, 2000)] * 2, 20_000)
    assert (found.start, found.stop, found.power, found.band.width) == pytest.approx((1000, 2000, 10, 0.1))


def test_power_is_the_mean_over_time_and_wide_moments_count_for_more_in_the_band():
    parts = detection(0, 1000, width=0.2, power=8, closes=False), detection(1000, 4000, power=4, opens=False)
    (found,) = reported(parts, 20_000)
    assert (found.power, found.band.width) == pytest.approx((5, (200 * 0.2 + 300 * 0.1) / 500))


def test_doubtful_detections_begin_nothing_and_bridge_only_a_short_pause():
    assert reported([], 40_000, in_tiles(0, 30_000)) == []
    for pause, numbers in ((20_000, {0}), (2 * INTERVAL, {0, 1})):
        speech = in_tiles(0, 10_000) + in_tiles(10_000 + pause, 20_000 + pause)
        assert {one.transmission for one in reported(speech, 200_000, in_tiles(10_000, 10_000 + pause))} == numbers


def test_a_burst_stays_whole_though_its_later_tiles_are_not_quite_resolved():
    first, *rest = in_tiles(6000, 14_000)
    (found,) = reported([first], 40_000, [replace(part, is_resolved=False) for part in rest])
    assert (found.start, found.stop, found.is_resolved) == (6000, 14_000, True)


def test_a_signal_does_not_continue_the_noise_of_the_passband_that_it_starts_in():
    passband = [replace(part, floor=1e-4) for part in in_tiles(0, 2 * TILE)]
    found = reported([*passband, *in_tiles(2 * TILE, 4 * TILE)], 40_000)
    assert [(one.start, one.floor) for one in found] == [(0, 1e-4), (2 * TILE, 1)]
