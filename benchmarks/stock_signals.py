"""Signals from GNU Radio's own modulators, which share no code with the generators that the model learnt from."""

import numpy as np
from scipy import signal

from gnuradio import analog, blocks, digital, gr
from modrec.signals.scenes import occupied_band

AUDIO_RATE_HZ = 8000
MODES = {
    "BPSK": "BPSK",
    "QPSK": "QPSK",
    "8PSK": "8PSK",
    "16QAM": "16QAM",
    "64QAM": "64QAM",
    "GMSK": "GFSK",
    "CPFSK": "2FSK",
    "OOK": "OOK",
    "OFDM": "OFDM",
    "AM": "AM",
    "NBFM": "NBFM",
    "WBFM": "WBFM",
}


def _through(*chain):
    graph, sink = gr.top_block(), blocks.vector_sink_c()
    graph.connect(*chain, sink)
    graph.run()
    return np.array(sink.data(), np.complex64)


def talk(rng, seconds, pause_s=0.6):
    """Return phrases of hissed or buzzed syllables with silence between them."""
    time = np.arange(int(seconds * AUDIO_RATE_HZ)) / AUDIO_RATE_HZ
    buzz = signal.sawtooth(2 * np.pi * (rng.uniform(100, 220) * time + 3 * np.sin(2 * np.pi * 0.9 * time)))
    source = buzz if rng.random() < 0.5 else rng.standard_normal(len(time))
    audio = signal.sosfilt(signal.butter(4, [300, 3000], "band", fs=AUDIO_RATE_HZ, output="sos"), source)
    audio *= np.sin(np.pi * rng.uniform(3, 5) * time) ** 2 * ((time + rng.uniform(0, 2)) % (1.2 + pause_s) < 1.2)
    return audio / np.abs(audio).max()


def voice(rng, kind, seconds, pause_s=0.6):
    """Return AM, NBFM or WBFM, and its sample rate."""
    audio = talk(rng, seconds, pause_s)
    if kind == "WBFM":  # resampled here, since the design of wfm_tx's own interpolator fails at such rates
        source = blocks.vector_source_f(signal.resample_poly(audio, 80, 1).tolist())
        return _through(source, analog.wfm_tx(640_000, 640_000, max_dev=75e3)), 640e3
    factor = int(rng.choice([3, 6, 12, 30]))
    if kind == "NBFM":
        rate_hz = AUDIO_RATE_HZ * max(factor, 6)
        source = blocks.vector_source_f(signal.resample_poly(audio, max(factor, 6) // 2, 1).tolist())
        transmitter = analog.nbfm_tx(rate_hz // 2, rate_hz, max_dev=rng.choice([2.5e3, 5e3]))
        return _through(source, transmitter), float(rate_hz)
    source = blocks.vector_source_f(signal.resample_poly(audio, factor, 1).tolist())
    chain = blocks.multiply_const_ff(rng.uniform(0.5, 0.95)), blocks.add_const_ff(1), blocks.float_to_complex()
    return _through(source, *chain), float(AUDIO_RATE_HZ * factor)


def keyed(rng, kind, sps, num_symbols):
    def data(count, order=256):
        return blocks.vector_source_b(rng.integers(order, size=count).tolist())

    whole = max(round(sps), 3)
    if kind == "GMSK":
        return _through(data(num_symbols // 8), digital.gmsk_mod(whole, rng.choice([0.3, 0.35, 0.5])))
    if kind == "CPFSK":
        return _through(data(num_symbols, 2), analog.cpfsk_bc(rng.choice([0.5, 0.7, 1.0]), 1.0, whole))
    if kind == "OOK":
        return _through(data(num_symbols, 2), digital.chunks_to_symbols_bc([0, 1]), blocks.repeat(8, whole))
    if kind == "OFDM":
        tagger = blocks.stream_to_tagged_stream(1, 1, 96, "length")
        samples = _through(
            data(96 * (num_symbols // 800 + 1)), tagger, digital.ofdm_tx(packet_length_tag_key="length", bps_payload=2)
        )
        return signal.resample(samples, int(len(samples) * sps))
    constellation = {
        "BPSK": digital.constellation_bpsk,
        "QPSK": digital.constellation_qpsk,
        "8PSK": digital.constellation_8psk,
        "16QAM": digital.constellation_16qam,
        "64QAM": lambda: digital.qam_constellation(64),
    }[kind]()
    rolloff = rng.choice([0.25, 0.35, 0.5])
    modulator = digital.generic_mod(constellation, False, sps, excess_bw=rolloff)
    return _through(data(num_symbols * constellation.bits_per_symbol() // 8), modulator)


def on_air(rng, clean, snr_db, offset, is_am=False):
    """Return `clean` at a random gain and the given offset, in noise at `snr_db` within its own bandwidth."""
    _, bandwidth = occupied_band(clean, without_carrier=is_am)
    noise_power = np.mean(np.abs(clean) ** 2) / bandwidth / 10 ** (snr_db / 10)
    noise = rng.standard_normal(2 * len(clean)).view(complex) * np.sqrt(noise_power / 2)
    carrier = np.exp(2j * np.pi * (offset * np.arange(len(clean)) + rng.random()))
    return ((clean * carrier + noise) * 10 ** rng.uniform(-4, 3)).astype(np.complex64)


def random_case(rng, kind, snr_db):
    """Return samples and their rate: 2.5 to 200 samples a symbol, and one time in four exactly at 0 Hz."""
    if kind in ("AM", "NBFM", "WBFM"):
        clean, rate_hz = voice(rng, kind, 2.5)
    else:
        clean, rate_hz = keyed(rng, kind, 2.5 * 80 ** rng.random(), 3000), 1e6
    room = max(0.45 - occupied_band(clean, kind == "AM")[1], 0.02)
    return on_air(rng, clean, snr_db, rng.uniform(-room, room) * (rng.random() > 0.25), kind == "AM"), rate_hz
