import json

import pytest

from modrec import ModrecError, Tuning
from modrec.radios.scanning import Scan, parse_range
from modrec.radios.simulator import SimulatedRadio
from modrec.signals.scenes import Emitter

STATIONS = [
    Emitter("QPSK", 100.03e6, 20e3, 20),
    Emitter("4FSK", 100.15e6, 10e3, 20),  # on the border of two steps
    Emitter("CW", 100.225e6 + 9250, 1e3, 30),  # at 0 Hz in the first pass
    Emitter("BPSK", 100.33e6, 15e3, 20, [(start, 100) for start in range(0, 4000, 400)]),
    Emitter("GFSK", 100.4e6, 10e3, 20),
]


def scanned(model, ppm=0, settle_s=None, **options):
    radio = SimulatedRadio(Tuning(250e3), STATIONS, late_s=0.2, ppm=ppm)
    radio.settle_s = settle_s
    scan = Scan(radio, model, [(100e6, 100.45e6)], ppm=ppm, **options)
    scan.run(2)
    return scan


@pytest.mark.parametrize("ppm", [0, 60])
def test_each_transmitter_is_listed_once_at_its_true_frequency(model, ppm):
    scan = scanned(model, ppm, dwell_s=1.2, ignored=[parse_range("100.4M")])
    assert scan.steps[0][1] == pytest.approx(100.15e6)
    assert [(row["label"], row["freq_hz"], row["share_on"]) for row in scan.rows()] == [
        (own.label, pytest.approx(own.freq_offset_hz, abs=400), pytest.approx(share, abs=0.05))
        for own, share in zip(STATIONS, [1, 1, 0.5, 0.25], strict=False)
    ]
    assert all(row["first_heard"] < row["last_heard"] for row in scan.rows())


def test_without_settling_a_late_retune_would_make_ghosts(model):
    assert len(scanned(model, dwell_s=0.5, settle_s=0).rows()) > len(STATIONS)


def test_a_range_that_the_radio_lacks_is_refused_at_once_and_its_edge_is_not(model):
    radio = SimulatedRadio(Tuning(250e3), STATIONS)
    radio.frequencies_hz = [(100.025e6, 101e6)]
    with pytest.raises(ModrecError, match="cannot tune to 101"):
        Scan(radio, model, [(100.5e6, 102e6)])
    scan = Scan(radio, model, [parse_range("100.03M")], dwell_s=0.5)
    scan.run(2)
    assert [row["label"] for row in scan.rows()] == ["QPSK"]


def test_the_command_prints_json(modrec_command):
    said = modrec_command(
        "scan", "433.62M", "118.6M:118.8M", "--simulate", "--rate", "500k", "--passes", 1, "--json"
    ).stdout
    assert [(row["label"], round(row["freq_hz"], -4)) for row in map(json.loads, said.splitlines())] == [
        ("AM", 118.7e6),
        ("QPSK", 433.62e6),
    ]


@pytest.mark.parametrize("text", ["108M:88M", "1:2:3", "fm", "0"])
def test_a_wrong_range_is_named(text):
    with pytest.raises(ModrecError, match=text):
        parse_range(text)
