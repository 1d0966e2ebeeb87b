"""The detector's targets and their mirror images, and the labels of what it finds."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from made_bands import Sender, band_of, detection, perfect_network, tiles_of
from modrec.datasets import wideband
from modrec.datasets.detector_crops import INPUT_OFFSET_DB, INPUT_STEPS_EACH_DB, TARGET_STEPS, crops_of
from modrec.datasets.detector_targets import Target, share_on, targets_of
from modrec.datasets.examples import Examples
from modrec.datasets.labelling import label_of, owner_of, role_of
from modrec.datasets.shards import TARGETS
from modrec.detection.maps import Output
from modrec.dsp.band import Band
from modrec.networks.verifier import Role
from modrec.training.detector import detector_loss, unpacked

LENGTH = 56 * 512 + 128  # the first tile of 256 bins, whose row 0 is row 8 of a crop


def targets(*senders):
    scene = band_of(LENGTH, *senders)
    return targets_of(scene, tiles_of(scene.samples, 256)[0], 0, 256)


def test_the_share_of_each_row_that_a_transmitter_is_on():
    scene = band_of(LENGTH, Sender(0.1, 0.1, [(256, 1024), (1152, 1280), (1408, 1536)]))
    shares = share_on(scene.arrivals[0], tiles_of(scene.samples, 256)[0])
    assert shares == pytest.approx([0] * 8 + [0.5, 1, 0.5] + [0] * 53)


@pytest.mark.parametrize("centre", [0.1, -0.499])
def test_every_cell_of_a_centre_line_points_at_the_signal(centre):
    scene = band_of(LENGTH, Sender(centre, 20 / 256, [(5120, 15_360)]))
    maps = targets_of(scene, tile := tiles_of(scene.samples, 256)[0], 0, 256)
    rows, columns = np.nonzero(maps[Output.SIGNAL])
    _, resolved, away, width, floor, weight = maps[:, rows, columns]
    assert set(rows) == set(range(18, 38))
    assert (2 * columns + 0.5 + 20 * away) % 256 == pytest.approx(256 * (centre + 0.5), abs=1e-3)
    assert 16 * np.exp(width) == pytest.approx(20)
    assert tile.spectra.floor[2 * columns] * 100**floor == pytest.approx(1)
    assert resolved.min() > 0.99 and weight.min() >= 1


def test_noise_counts_as_no_signal_and_rows_before_the_stream_do_not_count():
    maps = targets()
    assert not maps[: Target.WEIGHT].any()
    assert not maps[Target.WEIGHT, :8].any() and (maps[Target.WEIGHT, 8:] == 1).all()


@pytest.mark.parametrize(
    ("bins", "snr_db", "signal", "weight"),
    [(20, -12, 0, 1), (20, -4, 0, 0), (70, 20, 0, 0), (100, 20, 0, 0.3), (40, 20, 1, 0.6)],
    ids=["unseen", "faint", "nearly too wide", "too wide", "plain"],
)
def test_where_either_answer_will_do_a_cell_has_no_weight(bins, snr_db, signal, weight):
    cell = targets(Sender(0, bins / 256, snr_db=snr_db))[:, 30, 64]
    assert cell[[Output.SIGNAL, Target.WEIGHT]] == pytest.approx([signal, weight])


@pytest.mark.parametrize(("bursts", "is_resolved"), [(None, False), ([(10_240, 11_264)], True)])
def test_a_narrow_signal_is_left_to_a_finer_spectrogram_unless_it_is_brief(bursts, is_resolved):
    cell = targets(Sender(0, 3 / 256, bursts))[:, 29, 64]
    assert (cell[Output.SIGNAL], cell[Output.RESOLVED] > 0.5) == (1, is_resolved)


def mirror_of(scene):
    arrivals = [replace(one, centre=-one.centre, extent=(-one.extent[0], one.extent[1])) for one in scene.arrivals]
    return replace(scene, reception=replace(scene.reception, samples=scene.samples.conj()), arrivals=arrivals)


@pytest.mark.parametrize("first", [96, 201])
def test_a_mirrored_crop_is_the_crop_of_the_mirrored_scene(first):
    senders = Sender(0.1, 0.08, [(4000, 20_000)]), Sender(-0.45, 0.05), Sender(0.2, 1e-4, snr_db=40, label="CW")
    scene, crops = band_of(4 * LENGTH, *senders, Sender(0.4, 1e-4, snr_db=40, label="CW")), []
    for band, start in ((scene, first), (mirror_of(scene), 256 - first - 127)):
        tile = tiles_of(band.samples, 256)[0]
        crops.append(tile.crop(start + np.arange(128)) | {TARGETS: targets_of(band, tile, start, 128)})
    pair = {name: torch.from_numpy(np.stack([values] * 2)) for name, values in crops[0].items()}
    stored = {
        name: (values - INPUT_OFFSET_DB) * INPUT_STEPS_EACH_DB for name, values in pair.items() if name != TARGETS
    }
    batch = unpacked(Examples(stored, pair[TARGETS] * TARGET_STEPS))
    both = {name: values.numpy() for name, values in (batch.inputs | {TARGETS: batch.targets}).items()}
    ours, wanted = {name: values[0] for name, values in both.items()}, crops[1]

    for name, values in crops[0].items():  # the second half of a batch is left as it was
        np.testing.assert_allclose(both[name][1], values, atol=1e-4)
    assert wanted[TARGETS][Output.SIGNAL].any()
    np.testing.assert_allclose(ours[TARGETS], wanted[TARGETS], atol=0.03)
    np.testing.assert_allclose(ours["rows"], wanted["rows"], atol=0.01)
    np.testing.assert_allclose(ours["cells"][:2], wanted["cells"][:2], atol=0.01)
    np.testing.assert_allclose(ours["columns"][np.r_[:6, 18:21]], wanted["columns"][np.r_[:6, 18:21]], atol=0.01)
    # A bin has an even number of finer bins, and a chunk an even number of bins, so their mirror images are one off.
    nearby, wanted_nearby = (crop["cells"][2, 8:] + crop["columns"][-1] for crop in (ours, wanted))
    np.testing.assert_allclose(nearby[:, 1:], wanted_nearby[:, :-1], atol=0.01)
    fine, wanted_fine = (crop["columns"][6:10] for crop in (ours, wanted))
    np.testing.assert_allclose(fine[:-1], wanted_fine[1:], atol=0.01)
    peaks, wanted_peaks = (crop["columns"][10:14].T.ravel() for crop in (ours, wanted))
    assert abs(peaks.argmax() - wanted_peaks.argmax()) <= 1


def test_stored_crops_keep_their_targets_and_the_loss_is_least_for_them():
    crops = list(crops_of(np.random.default_rng(0), band_of(LENGTH, Sender(0.1, 0.08, [(4000, 20_000)]))))
    assert {values.dtype for crop in crops for values in crop.values()} == {np.dtype(np.int8)}
    wanted = torch.from_numpy(np.stack([crop[TARGETS] for crop in crops])) / TARGET_STEPS
    widths = 16 * wanted[:, Output.WIDTH][wanted[:, Output.SIGNAL] > 0].exp()
    assert widths.unique().tolist() == pytest.approx([0.08 * 64, 0.08 * 256], rel=0.02)
    right = wanted[:, : len(Output)].clone()
    right[:, : Output.CENTRE] = right[:, : Output.CENTRE].logit(1e-6)
    batch = Examples({}, wanted)
    assert (least := detector_loss(right, batch, 0)) < 0.02  # whether it is resolved is a matter of degree
    for output in Output:
        wrong = right.clone()
        wrong[:, output] = 1 - wrong[:, output]
        assert detector_loss(wrong, batch, 0) > least + 0.1


BAND = band_of(
    20_000,
    Sender(0.1, 0.04, [(2000, 10_000)], 40),
    Sender(0.3, 0.04, label="NBFM"),
    Sender(0.35, 0.04, label="OOK"),
    Sender(0.495, 0.04, label="BPSK"),
    Sender(-0.4, 1e-5, snr_db=60, label="CW"),
)


@pytest.mark.parametrize(
    ("box", "wanted"),
    [
        ((2000, 10_000, 0.1, 0.04), "QPSK"),
        ((2000, 10_000, -0.499, 0.04), "BPSK"),
        ((2000, 10_000, -0.4, 0.002), "CW"),
        ((2000, 10_000, 0.3, 0.008), "NBFM"),  # speech may show little of its band
        ((12_000, 18_000, 0.1, 0.04), "noise"),  # after the burst
        ((2000, 10_000, -0.2, 0.04), "noise"),
        ((2000, 10_000, 0.325, 0.09), "noise"),  # two transmitters in one box
        ((2000, 10_000, 0.122, 0.008), "noise"),  # a skirt
        ((2000, 10_000, 0.1, 0.008), None),  # a slice of a signal
        ((9500, 18_000, 0.1, 0.04), None),  # only its very end
    ],
)
def test_a_box_belongs_to_the_transmitter_that_it_fits(box, wanted):
    owner = owner_of(detection(*box), BAND)
    assert getattr(owner, "label", owner) == wanted


@pytest.mark.parametrize(
    ("centre", "is_resolved", "shown_width", "line", "wanted"),
    [
        (0.3, True, 0.03, None, "NBFM"),
        (0.3, True, 0.001, 0.3, None),  # a pause
        (0.35, True, 0.001, 0.35, "OOK"),
        (-0.2, True, 0.04, None, "noise"),
        (-0.1, True, 0.04, None, None),  # the mirror image of the strong signal
        (0.0, False, 0.001, 0.0, "CW"),  # the receiver's DC offset
    ],
)
def test_an_example_that_would_mislead_gets_no_label(centre, is_resolved, shown_width, line, wanted):
    box = detection(2000, 10_000, centre, 0.04, is_resolved=is_resolved)
    measured = SimpleNamespace(modulation=Band(centre, shown_width), line=line)
    assert label_of(owner_of(box, BAND), box, measured, BAND) == wanted


def test_what_the_detector_finds_becomes_examples_with_the_truths_labels(monkeypatch):
    real = Sender(0.1, 0.05, [(4000, 20_000)], label="OFDM")
    network = perfect_network(monkeypatch, band := band_of(LENGTH, real, Sender(-0.3, 0.05, [(4000, 20_000)], 10)))
    monkeypatch.setattr(wideband, "open_detector", lambda _: network)
    scene = replace(band, rate_hz=250e3, arrivals=band.arrivals[:1])  # so the second is the detector's mistake
    monkeypatch.setattr(wideband, "_scene", lambda *_: scene)
    examples = wideband.searched_examples(b"", None, {}, np.random.default_rng(0))
    found = {(wideband.LABELS[example[TARGETS]], int(example["role"])) for example in examples if example[TARGETS] >= 0}
    assert found == {("OFDM", Role.TRANSMITTER), ("noise", Role.ARTEFACT)}
    assert all(np.isfinite(values).all() for example in examples for values in example.values())


@pytest.mark.parametrize(
    ("centre", "shown_width", "wanted"),
    [(0.3, 0.03, Role.TRANSMITTER), (0.3, 0.001, Role.TONE), (-0.4, 0.03, Role.TONE), (-0.1, 0.04, Role.ARTEFACT)],
)
def test_a_pause_and_a_spur_are_tones_to_the_verifier_and_a_mirror_image_is_an_artefact(centre, shown_width, wanted):
    owner = owner_of(detection(2000, 10_000, centre, 0.04), BAND)
    assert role_of(owner, SimpleNamespace(modulation=Band(centre, shown_width))) == wanted
