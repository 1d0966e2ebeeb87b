"""The noise floor, the pyramid of spectrograms, and the crops of its tiles."""

import numpy as np
import pytest

from made_bands import CPU, Sender, band_of, made_tile, noise, tiles_of
from modrec.detection.maps import NUM_COLUMN_FEATURES, NUM_ROW_FEATURES, NUM_ROWS
from modrec.detection.noise_floor import NoiseFloor
from modrec.detection.pyramid import Pyramid
from modrec.dsp.intake import Intake
from modrec.signals.shaping import phasor


def decibels(ratio):
    return 10 * np.log10(ratio)


def settled(floor, levels, num_tiles=10):
    """Rows of noise are the mean of two frames, which is a gamma distribution."""
    rng = np.random.default_rng(0)
    for _ in range(num_tiles):
        spectra = floor.update((rng.gamma(2, 0.5, (64, levels.shape[-1])) * levels).astype(np.float32), 48)
    return spectra


@pytest.mark.parametrize("size", [64, 1024])
@pytest.mark.parametrize("density", [1e-18, 1.0, 1e18])
def test_the_floor_of_noise_lies_a_few_decibels_under_its_mean(size, density):
    spectra = settled(NoiseFloor(), np.full(size, density))
    assert spectra.running_mean.mean() / density == pytest.approx(1, abs=0.03)
    assert np.abs(decibels(spectra.floor / density) + 3.5).max() < 2


def test_the_floor_passes_under_peaks_and_bursts_and_over_plateaus():
    levels = np.ones((64, 1024))
    levels[:, 100:160] = levels[:, -20:] = levels[:, :20] = levels[:40, 300:500] = levels[:, 600:800] = 1000
    floor_db = decibels(settled(NoiseFloor(), levels).floor)
    assert np.abs(floor_db[np.r_[:595, 805:1024]] + 3).max() < 2.5
    assert np.abs(floor_db[605:795] - 30 + 3).max() < 2.5


def test_the_floor_falls_at_once_and_rises_a_decibel_in_fifty_rows():
    floor, ones = NoiseFloor(), np.ones((64, 256), np.float32)
    floor.update(100 * ones, 64)
    assert floor.update(ones, 48).floor == pytest.approx(1)
    rising = [decibels(floor.update(100 * ones, 50).floor.mean()) for _ in range(22)]
    assert rising == pytest.approx([*range(1, 21), 20, 20], abs=0.01)


@pytest.mark.parametrize("num_rows", [1, 7, 9])
def test_the_floor_of_a_tone_without_noise_is_positive(num_rows):
    rows = np.zeros((num_rows, 256), np.float32)
    rows[:, 9] = 1
    assert NoiseFloor().update(rows, num_rows).floor / 1e-9 == pytest.approx(1)


def levels_of(samples, rate_hz):
    return Pyramid(rate_hz, Intake.of(samples, max(int(rate_hz), len(samples)))).levels()


def every_tile(samples, rate_hz):
    return [tile for level in levels_of(samples, rate_hz) for tile in level.tiles()]


@pytest.mark.parametrize("rate_hz", [100, 641, 2560, 12_000, 250_000])
@pytest.mark.parametrize("length", [0, 1, 63, 65, 127, 128, 2080, 3071, 3072, 3583, 3584, 3585, 7168, 7200, 60_001])
def test_every_row_is_decided_once(rate_hz, length):
    decided = {level.size: [] for level in levels_of(noise(length), rate_hz)}
    for tile in every_tile(noise(length), rate_hz):
        assert tile.stop_row - len(tile.power) <= tile.fresh.start < tile.fresh.stop <= tile.stop_row
        assert len(tile.power) == min(tile.stop_row, NUM_ROWS)
        decided[tile.size] += tile.fresh
    for size, rows in decided.items():
        counts = size == 64 or length >= 6 * 2 * size
        assert rows == list(range(round(length / (2 * size)) * counts))


@pytest.mark.parametrize(("rate_hz", "finest"), [(100, 64), (2559, 64), (2560, 256), (250e3, 16384), (1e9, 65536)])
def test_no_bin_is_narrower_than_ten_hertz_unless_all_are(rate_hz, finest):
    assert Pyramid(rate_hz, Intake(1000, CPU)).levels()[-1].size == finest


def test_tiles_are_at_most_a_second_apart():
    tiles = [(tile.size, len(tile.fresh) * tile.row_length) for tile in every_tile(noise(150_000), 12_000)]
    for size in (64, 256, 1024):
        assert max([length for tile_size, length in tiles if tile_size == size][1:-1]) <= 12_000


def test_a_tile_reaches_back_over_the_rows_that_were_passed_but_not_over_those_that_were_searched():
    level = levels_of(noise(60_000), 1e6)[0]
    assert [level.tile(stop).fresh for stop in (20, 200, 208)] == [range(20), range(152, 200), range(200, 208)]


def test_a_crop_shows_where_a_strong_tone_has_its_harmonics():
    columns = tiles_of(noise(30_000) + 30 * phasor(10 / 64 * np.arange(30_000)), 64)[0].crop(np.arange(64))["columns"]
    assert [np.flatnonzero(row > row.max() - 0.1).mean() for row in columns[18:20]] == [32 - 30, (32 + 50) % 64]


def test_silence_gives_no_tile_and_does_not_lower_the_floor():
    samples = noise(60_000)
    samples[12_800:38_400] = 0
    tiles = tiles_of(samples, 64)
    assert not any(tile.first_row >= 100 and tile.stop_row <= 300 for tile in tiles)
    assert np.abs(decibels(tiles[-1].spectra.floor) + 3.5).max() < 2


def test_a_crop_shows_a_cell_its_mirror_and_its_neighbourhood_in_decibels_over_the_floor():
    power = np.ones((64, 1024))
    power[20, 600] = 1000
    tile = made_tile(power)
    own, mirrored, far = (tile.crop(first + np.arange(32))["cells"][:, 20, 8] for first in (592, 416, 96))
    assert (own, mirrored, far) == tuple(pytest.approx(dbs, abs=0.1) for dbs in ([30, 0, 30], [0, 30, 0], [0, 0, 0]))


def test_a_crop_goes_round_the_edge_of_the_band():
    tile = tiles_of(noise(40_000), 256)[0]
    across, high, low = tile.crop(-32 + np.arange(64)), tile.crop(224 + np.arange(32)), tile.crop(np.arange(32))
    for name in ("cells", "columns"):
        np.testing.assert_allclose(across[name], np.concatenate([high[name], low[name]], -1), atol=1e-4)


def test_a_short_stream_fills_the_bottom_of_a_crop():
    (tile,) = tiles_of(noise(10 * 128), 64)
    crop = tile.crop(np.arange(64))
    shapes = {"cells": (3, NUM_ROWS, 64), "columns": (NUM_COLUMN_FEATURES, 64), "rows": (NUM_ROW_FEATURES, NUM_ROWS)}
    assert {name: values.shape for name, values in crop.items() if values.dtype == np.float32} == shapes
    assert crop["cells"][:, :-10] == pytest.approx(-20)
    assert (crop["rows"][-1] > 0).tolist() == [False] * 54 + [True] * 10


@pytest.mark.parametrize("sixteenths", [-8, -4, 0, 4])
def test_the_finer_spectrograms_place_a_tone_within_its_bin(sixteenths):
    samples = noise(30_000) + 3 * phasor((10 + sixteenths / 16) / 64 * np.arange(30_000))
    columns = tiles_of(samples, 64)[-1].crop(32 + np.arange(32))["columns"][:, 10]
    assert columns[6:10].argmax() == columns[10:14].argmax() == 2 + sixteenths // 4


@pytest.mark.parametrize("gain", [1e-9, 2.0**31])
def test_gain_does_not_change_a_crop(gain):
    samples = band_of(20_000, Sender(0.2, 0.2, [(3000, 5000)])).samples
    plain, scaled = (tiles_of(samples * np.float32(factor), 64)[0].crop(np.arange(64)) for factor in (1, gain))
    for name, values in plain.items():
        np.testing.assert_allclose(scaled[name], values, atol=0.01)


TIME = np.arange(12_000)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "samples",
    [
        pytest.param(np.ones(len(TIME)), id="constant"),
        pytest.param(TIME == 5000, id="one sample"),
        pytest.param(1e-30 * noise(len(TIME)), id="tiny"),
        pytest.param(9e13 * phasor(0.25 * TIME), id="huge"),
        pytest.param(
            32768 * np.exp(-TIME / 50),
            id="a filter's dying tail",
        ),
    ],
)
def test_crops_of_odd_streams_are_finite(samples):
    crops = [tile.crop(-16 + np.arange(96)) for tile in every_tile(samples.astype(np.complex64), 1e6)]
    assert crops and all(np.isfinite(values).all() for crop in crops for values in crop.values())
