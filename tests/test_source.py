from itertools import islice

import numpy as np
import pytest

from modrec import ModrecError
from modrec.records import marks
from modrec.signals import source
from modrec.signals.draws import keyed_rng
from modrec.signals.keyed import CONSTELLATIONS
from modrec.signals.modes import GENERATORS
from modrec.signals.source import SourceSettings, modulated
from modrec.signals.textbook import TONES, draw_symbols


def sent(mode, alphabet):
    """Return a transmission with unknown timing, and the symbols in it."""
    settings = SourceSettings.of(modes=mode, samples_per_symbol=16, dwell=1 << 17, seed=5)
    symbols, _ = draw_symbols(keyed_rng(5, source._KEY, 0), settings.order(1, 1 << 17), alphabet)
    return next(modulated(settings)).items, symbols[0]


def demodulated(samples, *chain):
    from gnuradio import blocks, gr

    graph, sink = gr.top_block(), blocks.vector_sink_b()
    graph.connect(blocks.vector_source_c(samples), *chain, sink)
    graph.run()
    return np.array(sink.data())


def errors_after_lock(received, symbols):
    return min(np.sum(received[3000:8000] != symbols[3000 + lag : 8000 + lag]) for lag in range(-40, 40))


@pytest.mark.parametrize("mode", ["BPSK", "QPSK", "8PSK", "16QAM", "64QAM"])
def test_gnu_radio_demodulates_our_psk_and_qam(mode):
    digital, filters = pytest.importorskip("gnuradio.digital"), pytest.importorskip("gnuradio.filter")
    points = CONSTELLATIONS[mode] / np.sqrt(np.mean(np.abs(CONSTELLATIONS[mode]) ** 2))
    samples, symbols = sent(mode, len(points))
    constellation = digital.constellation_calcdist(points, [], 4, 1, digital.constellation.NO_NORMALIZATION)
    matched = filters.fir_filter_ccf(1, filters.firdes.root_raised_cosine(1, 16, 1, 0.35, 16 * 16 + 1))
    clock = digital.symbol_sync_cc(digital.TED_GARDNER, 16, 0.005, 2.0, 1.0, 1e-4)
    received = demodulated(samples, matched, clock, digital.constellation_decoder_cb(constellation.base()))
    assert errors_after_lock(received, symbols) == 0


@pytest.mark.parametrize("mode", ["2FSK", "GFSK"])
def test_gnu_radio_demodulates_our_binary_fsk(mode):
    samples, symbols = sent(mode, 2)
    demodulator = pytest.importorskip("gnuradio.digital").gfsk_demod(16, np.pi / 2 / 16)
    assert errors_after_lock(demodulated(samples, demodulator), symbols) == 0


@pytest.mark.parametrize("mode", ["4FSK", "8FSK"])
def test_gnu_radio_demodulates_our_multiple_fsk(mode):
    digital = pytest.importorskip("gnuradio.digital")
    from gnuradio import analog, blocks

    samples, symbols = sent(mode, tones := TONES[mode])
    levels = analog.quadrature_demod_cf(16 / np.pi), blocks.moving_average_ff(10, 0.1)
    clock = digital.symbol_sync_ff(digital.TED_GARDNER, 16, 0.01, 1.0, tones, 0.01)
    received = demodulated(samples, *levels, clock, blocks.add_const_ff((tones - 1) / 2), blocks.float_to_char())
    assert errors_after_lock(received, symbols) == 0


@pytest.mark.parametrize("mode", [mode for mode in GENERATORS if mode != "noise"])
@pytest.mark.parametrize("redraw", [0, 100])
def test_every_mode_has_unit_power(mode, redraw):
    settings = SourceSettings.of(modes=mode, samples_per_symbol=9.5, dwell=60_000, redraw=redraw)
    samples = next(modulated(settings)).items
    assert (samples.dtype, len(samples)) == (np.complex64, 60_000)
    assert np.mean(np.abs(samples) ** 2) == pytest.approx(1, rel=0.25 if mode == "unknown" else 0.08)


def test_the_symbol_rate_need_not_divide_the_sample_rate():
    samples = next(modulated(SourceSettings.of(modes="QPSK", samples_per_symbol=5.37))).items
    spectrum = np.abs(np.fft.rfft(np.abs(samples) ** 2 - 1))
    assert len(samples) / spectrum.argmax() == pytest.approx(5.37, rel=1e-3)


def test_it_steps_through_the_modes_under_the_projects_names():
    chunks = islice(modulated(SourceSettings.of(modes="CPFSK, PCM", dwell=1000)), 3)
    labels = [mark[::2] for chunk in chunks for mark in chunk.marks if mark.key == marks.LABEL]
    assert labels == [(0, "2FSK"), (1000, "Barker"), (2000, "2FSK")]


def test_real_if_is_the_baseband_on_a_carrier():
    settings = SourceSettings.of(samples_per_symbol=64, dwell=1001, carrier=0.1)
    baseband, real = (
        np.concatenate([chunk.items for chunk in islice(modulated(settings.changed(output=output)), 3)])
        for output in ("baseband", "if")
    )
    angle = 2 * np.pi * 0.1 * np.arange(3003)
    np.testing.assert_allclose(
        real, 2**0.5 * (baseband.real * np.cos(angle) - baseband.imag * np.sin(angle)), atol=1e-5
    )


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"modes": "QPKS"}, "no mode 'QPKS'"),
        ({"modes": "16FSK"}, "would fold over"),
        ({"modes": "8FSK", "output": "if", "samples_per_symbol": 64, "fsk_index": 1}, "would fold over"),
        ({"dwell": 1000, "redraw": 128}, "multiple of redraw"),
        ({"dwell": 1 << 40}, "lower dwell"),
    ],
)
def test_wrong_settings_are_named(keys, message):
    with pytest.raises(ModrecError, match=message):
        SourceSettings.of(**keys)
