"""The search, with the training targets as a perfect network."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

from made_bands import CPU, Sender, band_of, noise, perfect_network
from modrec.detection.search import Search
from modrec.dsp.band import Band
from modrec.dsp.intake import Intake
from modrec.dsp.stft import Stft
from modrec.features.context import placed_features
from modrec.features.measurement import room_of


def is_no_floor(detection):
    return not detection.fills


@pytest.fixture
def searched(monkeypatch):
    """Returns what a search reports. Its network stays in `searched.network`."""

    def run(scene, rate_hz=250_000, accepts=is_no_floor, num_chunks=1):
        intake, reported = Intake(rate_hz, CPU), []
        run.network = perfect_network(monkeypatch, scene)
        run.search = Search(run.network, rate_hz, intake)

        def judge(asked):
            assert all(intake.channelizer.start <= found.start < found.stop for found, _ in asked)
            reported.extend(found for found, is_final in asked if is_final and accepts(found))
            return [accepts(found) for found, _ in asked]

        for chunk in np.array_split(scene.samples, num_chunks):
            for _ in intake.push(chunk):
                run.search.advance(judge)
        for _ in intake.finish():
            run.search.advance(judge)
        return reported

    return run


@pytest.mark.parametrize("centre", [0.13, 0.5])
@pytest.mark.parametrize(("width", "size"), [(0.3, 64), (0.05, 256), (0.012, 1024), (0.003, 4096)])
def test_a_burst_is_found_once_by_the_first_spectrogram_that_resolves_it(searched, centre, width, size):
    start, stop = 21 * size + 7, 51 * size
    (found,) = searched(band_of(100 * size, Sender(centre, width, [(start, stop)])))
    assert found.band.likeness(Band(centre, width)) > 0.99
    assert 0 <= start - found.start <= 2 * size and 0 <= found.stop - stop <= 2 * size
    assert (found.opens, found.closes, found.floor) == (True, True, pytest.approx(1, rel=0.1))
    assert found.power == pytest.approx(101 * width, rel=0.3)


@pytest.mark.parametrize("rate_hz", [100, 12_000, 20_000_000])
@pytest.mark.parametrize("length", [0, 1, 127, 3584, 3585])
def test_noise_of_any_length_gives_nothing(searched, rate_hz, length):
    assert searched(band_of(length), rate_hz) == []


@pytest.mark.parametrize("rate_hz", [100, 12_000, 48_000])
def test_a_lasting_signal_is_reported_without_gaps(searched, rate_hz):
    found = searched(band_of(128_000, Sender(0.1, 0.2)), rate_hz)
    assert (found[0].start, found[-1].stop, {one.transmission for one in found}) == (
        0,
        128_000,
        {found[0].transmission},
    )
    assert len(found) > 2 and all(before.stop == after.start for before, after in pairwise(found))


@pytest.mark.parametrize(("senders", "length"), [([Sender(0.1, 0.05)], 40 * 512 + 200), ([], 40 * 128 + 100)])
def test_what_is_on_at_the_end_stops_with_the_last_sample(searched, senders, length):
    (found,) = searched(band_of(length, *senders), accepts=lambda found: found.fills != bool(senders))
    assert found.stop == length


def test_chunks_change_nothing(searched):
    scene = band_of(90_000, Sender(0.1, 0.2, [(5000, 30_000)]), Sender(-0.2, 0.04))
    whole, pieces = (searched(scene, 48_000, num_chunks=number) for number in (1, 333))
    for one, other in zip(whole, pieces, strict=True):
        assert (one.start, one.stop, one.band, one.power) == (other.start, other.stop, other.band, other.power)
        assert np.array_equal(placed_features(one), placed_features(other))


WIDE_AND_NARROW = Sender(0.1, 0.3, [(20_000, 50_000)]), Sender(0.15, 0.04, [(25_000, 45_000)], 30)


def test_a_wide_signal_explains_a_narrow_one_within_it_but_not_one_beside_it(searched):
    found = searched(band_of(80_000, *WIDE_AND_NARROW, Sender(-0.2, 0.04, [(25_000, 45_000)])))
    assert [one.band.centre for one in found] == pytest.approx([0.1, -0.2], abs=1e-3)


def test_a_wide_signal_that_is_rejected_explains_nothing(searched):
    (found,) = searched(band_of(80_000, *WIDE_AND_NARROW), accepts=lambda found: found.band.width < 0.1)
    assert found.band.likeness(Band(0.15, 0.04)) > 0.99
    assert (found.start, found.stop) == pytest.approx((25_000, 45_000), abs=512)


def test_a_lasting_signal_that_two_spectrograms_resolve_is_one_transmission(searched):
    found = searched(band_of(400_000, Sender(0.1, 10 / 256)), 12_000)
    assert len({one.transmission for one in found}) == 1


def test_a_flat_band_is_offered_as_a_signal_and_explains_all_if_it_is_one(searched):
    found = searched(band_of(51_200, Sender(0.1, 0.04, snr_db=6)), accepts=lambda _: True)
    assert [(one.fills, one.start, one.stop) for one in found] == [(True, 0, 51_200)]


def test_a_signals_room_reaches_half_way_to_its_neighbours(searched):
    senders = [Sender(centre, 0.04) for centre in (0.0, 0.1, 0.3)]
    (middle,) = (one for one in searched(band_of(20_480, *senders)) if one.band.holds(0.1))
    assert room_of(middle).likeness(Band.between(0.05, 0.2)) > 0.99


def test_a_steady_band_spares_the_network_most_tiles(searched):
    found = searched(band_of(100 * 6144, Sender(0.1, 0.2)))
    assert sum(one.stop - one.start for one in found) == 100 * 6144
    assert len([size for size, _, _ in searched.network.crops if size == 64]) < 25


@pytest.mark.parametrize("row", [2, 20, 46])
def test_a_short_burst_after_a_long_quiet_is_found_wherever_it_lies_in_a_tile(searched, row):
    start = 20 * 6144 + row * 128
    (found,) = searched(band_of(150_000, Sender(0.1, 0.3, [(start, start + 512)])))
    assert (found.start, found.stop) == pytest.approx((start, start + 512), abs=128)


def test_a_narrow_burst_is_found_where_a_strong_wide_one_has_just_been(searched):
    senders = Sender(0.1, 0.3, [(100_000, 105_000)], 40), Sender(0.1, 0.04, [(120_000, 126_000)])
    assert [one.band.width for one in searched(band_of(200_000, *senders), 10_000)] == pytest.approx(
        [0.3, 0.04], rel=0.01
    )


def test_every_dash_of_a_slow_beacon_is_found(searched):
    dashes = [(start, start + 2560) for start in range(2560, 100_000, 7680)]
    found = searched(band_of(110_000, Sender(0.1, 1e-3, dashes, 30, "CW")), 1000)
    assert all(any(one.start <= start + 128 and stop - 128 <= one.stop for one in found) for start, stop in dashes)


def test_what_has_ended_is_forgotten(searched):
    bursts = [(start, start + 1000) for start in range(1000, 200_000, 4000)]
    assert len(searched(band_of(202_000, Sender(0.1, 0.3, bursts)), 2560)) == len(bursts)
    assert max(map(len, searched.search._ended.values())) <= 64 * 512 / 4000 + 1


def test_only_the_surveys_are_made_throughout_a_steady_band(searched, monkeypatch):
    made, transform = Counter(), Stft._transform

    def counted(stft, halves, power):
        made[stft.size] += len(power) * stft.row_length
        transform(stft, halves, power)

    monkeypatch.setattr(Stft, "_transform", counted)
    searched(band_of(2_000_000, Sender(0.1, 0.2)), 2_400_000)
    assert max(made[256], made[4096]) < 2_300_000 and made[64] < 100_000 and made[1024] < 1_000_000


@pytest.mark.parametrize(("width", "snr_db"), [(0.3, 4), (0.05, 4), (0.012, 4), (0.3, 30), (0.012, 30)])
def test_a_signal_that_begins_late_beside_another_is_reported_from_its_start_to_its_end(searched, width, snr_db):
    scene = band_of(900_000, Sender(-0.3, 0.05), Sender(0.2, width, [(600_000, 800_000)], snr_db))
    found = [one for one in searched(scene, 1_000_000) if one.band.holds(0.2)]
    assert (found[0].start, found[-1].stop) == pytest.approx((600_000, 800_000), abs=80 / width)
    assert len({one.transmission for one in found}) == 1


def test_a_click_does_not_hide_the_weaker_burst_that_follows_it(searched):
    scene = band_of(200_000, Sender(0.1, 0.3, [(103_000, 106_000)], 10))
    scene.samples[100_000:100_008] += 1000 * noise(8)
    (found,) = searched(scene)
    assert (found.start, found.stop) == pytest.approx((103_000, 106_000), abs=256)


def test_the_bursts_of_a_narrow_signal_do_not_wake_the_coarser_spectrograms_each_time(searched):
    bursts = [(start, start + 12_000) for start in range(100_000, 1_000_000, 30_000)]
    assert len(searched(band_of(1_000_000, Sender(0.1, 0.012, bursts)), 1_000_000)) == len(bursts)
    assert len([size for size, _, _ in searched.network.crops if size < 1024]) < len(bursts) / 2
