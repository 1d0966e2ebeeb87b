"""The test of what stands out, the reading of detections off the network's maps, and the network's export."""

import numpy as np
import pytest
import torch

from made_bands import Sender, StandIn, band_of, made_tile, noise, tiles_of
from modrec.detection.detector import detect
from modrec.detection.gate import active_chunks, is_flat, with_neighbours
from modrec.detection.maps import NUM_ROWS, STRIDE, TYPICAL_BINS, Output
from modrec.dsp.band import Band
from modrec.models.export import export_detector
from modrec.networks.detector import DetectorNetwork
from modrec.networks.sessions import open_detector

EVERY_ROW = slice(None)


def tile_with(bins, rows=EVERY_ROW, size=1024, level=100, **options):
    power = np.ones((NUM_ROWS, size))
    power[rows, bins] = level
    return made_tile(power, **options)


def nothing_explained(tile):
    return np.zeros((NUM_ROWS, tile.size // STRIDE), bool)


@pytest.mark.parametrize("size", [64, 256, 1024])
def test_noise_is_flat_and_seldom_opens_the_gate(size):
    tiles = tiles_of(noise(1 << 19), size)
    assert all(is_flat(tile.spectra) for tile in tiles)
    assert np.mean([active_chunks(tile) for tile in tiles]) < 0.05


@pytest.mark.parametrize(("bursts", "snr_db"), [(None, 4), ([(10_000, 11_000)], 15)], ids=["faint", "brief"])
def test_a_signal_opens_the_gate_in_its_own_chunk(bursts, snr_db):
    tile = tiles_of(band_of(30_000, Sender(40 / 256, 12 / 256, bursts, snr_db)).samples, 256)[0]
    assert np.flatnonzero(active_chunks(tile)).tolist() == [(128 + 40) // 16]


def test_a_band_with_a_strong_signal_is_not_flat():
    assert not is_flat(tiles_of(band_of(8000, Sender(0.2, 0.1)).samples, 64)[0].spectra)


def open_chunks(tile, explained=None):
    return with_neighbours(active_chunks(tile, explained))


@pytest.mark.parametrize(
    ("bins", "runs"),
    [
        ([], []),
        ([100], [(80, 128)]),
        ([100, 140], [(80, 160)]),
        ([3], [(0, 32), (1008, 1024)]),
        (slice(0, 1024, 16), [(0, 512), (512, 1024)]),
    ],
)
def test_runs_take_in_a_chunk_on_each_side_and_long_ones_are_split(monkeypatch, bins, runs):
    network, tile = StandIn(monkeypatch, lambda _, __, count: np.zeros((5, NUM_ROWS, count // 2))), tile_with(bins)
    list(detect(network, tile, open_chunks(tile), nothing_explained(tile)))
    assert [(first + 32, first + count - 32) for _, first, count in network.crops] == runs


def test_a_chunk_is_passed_over_only_if_all_its_fresh_cells_are_explained():
    explained = nothing_explained(tile := tile_with([100]))
    explained[8:56, 48:56] = True
    assert not active_chunks(tile, explained).any()
    explained[30, 50] = False
    assert np.flatnonzero(active_chunks(tile, explained)).tolist() == [6]


def read(monkeypatch, tile, *lines, explained=None):
    """Return what `detect` makes of centre lines. Each has its rows, centre and width in bins, and other outputs."""

    def maps_of(tile, first, count):
        maps = np.zeros((len(Output), NUM_ROWS, count // STRIDE), np.float32)
        for rows, centre, width, others in lines:
            away = (centre - np.arange(first + 0.5, first + count, STRIDE) + tile.size / 2) % tile.size - tile.size / 2
            line = {Output.SIGNAL: 0.9, Output.RESOLVED: 0.9, Output.WIDTH: np.log(width / TYPICAL_BINS)} | others
            near = np.abs(away) < 2.1
            for output, value in (line | {Output.CENTRE: away[near] / width}).items():
                maps[output, rows][:, near] = value
        return maps

    explained = nothing_explained(tile) if explained is None else explained
    return list(detect(StandIn(monkeypatch, maps_of), tile, open_chunks(tile), explained))


def test_a_line_gives_its_time_band_power_and_floor(monkeypatch):
    tile = tile_with(slice(690, 711), rows := slice(20, 30))
    (found,) = read(monkeypatch, tile, (rows, 700, 21, {Output.FLOOR: 0.15}))
    assert (found.start, found.stop) == (60 * 2048, 70 * 2048)
    assert (found.opens, found.closes, found.is_resolved) == (True,) * 3
    assert (found.band.centre, found.band.width) == pytest.approx((188 / 1024, 21 / 1024), abs=1e-6)
    assert (found.power, found.floor) == pytest.approx((2100 / 1024, 10**0.3), rel=1e-4)
    ratios = {"over_all": 2100 / 3103, "over_mirror": 100, "over_beside": 100, "off_peak": 18 / 21, "fluctuation": 1}
    assert {name: 10 ** getattr(found.evidence, name) for name in ratios} == pytest.approx(ratios, rel=1e-4)
    assert (found.evidence.score, found.evidence.crest) == pytest.approx((0.9, 0), abs=1e-4)


@pytest.mark.parametrize(
    ("rows", "wanted"),
    [
        (slice(0, 64), [(48, 96, False, False)]),
        (slice(0, 20), [(48, 60, False, True)]),
        (slice(50, 60), [(90, 96, True, False)]),
        (slice(8, 56), [(48, 96, True, True)]),
        (slice(0, 8), []),
        (slice(56, 64), []),
    ],
)
def test_only_the_fresh_rows_of_a_line_are_given(monkeypatch, rows, wanted):
    found = read(monkeypatch, tile_with([700]), (rows, 700, 16, {}))
    assert [(one.start / 2048, one.stop / 2048, one.opens, one.closes) for one in found] == wanted


@pytest.mark.parametrize(
    ("signal", "resolved", "is_finest", "sure"),
    [
        (0.3, 0.9, False, []),
        (0.45, 0.9, False, [False]),
        (0.6, 0.9, False, [True]),
        (0.9, 0.1, False, [False]),
        (0.9, 0.1, True, [True]),
    ],
)
def test_a_faint_or_unresolved_line_is_doubtful(monkeypatch, signal, resolved, is_finest, sure):
    line = EVERY_ROW, 700, 16, {Output.SIGNAL: signal, Output.RESOLVED: resolved}
    assert [one.power > 0 for one in read(monkeypatch, tile_with([700], is_finest=is_finest), line)] == sure


@pytest.mark.parametrize(("size", "border"), [(64, 0), (1024, 0), (1024, 512)], ids=["edge of 64", "edge", "split"])
@pytest.mark.parametrize("offset", [-9, -1.5, -0.4, 0, 0.6, 1.5, 9])
def test_a_line_at_the_border_of_two_runs_is_read_whole(monkeypatch, size, border, offset):
    """Within a bin of the border both runs give it, so that neither loses it to the other."""
    tile = tile_with(slice(0, size, 16), size=size)
    found = read(monkeypatch, tile, (EVERY_ROW, border + offset, 20, {}))
    assert len(found) == 1 + (abs(offset) < 1)
    for one in found:
        assert -0.5 <= one.band.centre < 0.5
        assert one.band.likeness(Band((border + offset) / size - 0.5, 20 / size)) > 0.999


def test_bursts_and_neighbours_are_read_apart(monkeypatch):
    lines = (slice(10, 20), 700, 8, {}), (slice(21, 30), 700, 8, {}), (slice(10, 30), 710, 8, {})
    found = read(monkeypatch, tile_with([700]), *lines)
    places = [(one.start // 2048, round(1024 * one.band.centre) + 512) for one in found]
    assert sorted(places) == [(50, 700), (50, 710), (61, 700)]


def test_the_explained_rows_of_a_line_are_left_out(monkeypatch):
    explained = nothing_explained(tile := tile_with([700]))
    explained[:30, 340:360] = True
    (found,) = read(monkeypatch, tile, (EVERY_ROW, 700, 16, {}), explained=explained)
    assert (found.start / 2048, found.stop / 2048) == (70, 96)


def test_a_line_that_drifts_is_given_the_band_that_it_crosses(monkeypatch):
    steps = [(slice(8 + 12 * step, 20 + 12 * step), 694 + 2 * step, 2, {Output.RESOLVED: 0.1}) for step in range(4)]
    (found,) = read(monkeypatch, tile_with([700], is_finest=True), *steps)
    assert (1024 * found.band.centre + 512, 1024 * found.band.width) == pytest.approx((697, 8), abs=0.01)


def test_the_export_computes_what_the_network_does_at_every_width():
    torch.manual_seed(0)
    network, tile = DetectorNetwork(), tiles_of(band_of(30_000, Sender(0.1, 0.05, [(4000, 9000)])).samples, 256)[0]
    exported = open_detector(export_detector(network))
    for count in (32, 80, 96, 128, 576):
        crop = {name: values[None] for name, values in tile.crop(128 + np.arange(count)).items()}
        with torch.no_grad():
            wanted = network(*map(torch.from_numpy, crop.values())).numpy()
        assert wanted.shape == (1, len(Output), NUM_ROWS, count // STRIDE)
        np.testing.assert_allclose(exported(crop), wanted, atol=1e-4)
