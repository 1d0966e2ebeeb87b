"""Position reports and messages of ships, aircraft and amateurs."""

import numpy as np
from numpy.random import Generator

from modrec.signals.sound import Audio
from modrec.signals.systems.base import Activity
from modrec.signals.systems.coding import (
    alternating,
    binary,
    hdlc,
    manchester,
    nrzi,
    plain_bytes,
    random_bits,
    unpack,
)
from modrec.signals.systems.modulators import differential, fm, gaussian_fsk, gaussian_pulse, nyquist_pulse, shape
from modrec.signals.systems.processing import equalise
from modrec.signals.systems.traffic import packets, shared_channel
from modrec.signals.systems.variation import Variation, choose

HDLC_FLAG = "01111110"
ACARS_START = b"+*\x16\x16\x01"
VDL2_SYNC = (0, 3, 2, 4, 0, 1, 6, 4, 1, 7, 2, 5, 6, 5, 7, 3)  # phase steps, in eighths of a turn
MODE_S_PREAMBLE = "1010000101000000"  # half a microsecond each


def ais(rng: Generator, seconds: float, audio: Audio, varied: bool) -> Activity:
    """ITU-R M.1371: GMSK packets of one or two slots, 2250 slots a minute."""
    vary = Variation(rng, varied)
    baud = vary.scale(9600)
    fsk = gaussian_fsk(baud, vary.scale(0.25, 1.3) * baud, vary.between(0.4, 0.3, 0.7))
    lead = np.concatenate([np.ones(8, int), alternating(vary.count(24))])
    flag, num_bytes = vary.word(binary(HDLC_FLAG)), vary.count(23)

    def packet() -> np.ndarray:
        data = unpack(plain_bytes(rng, num_bytes + 32 * (rng.random() < 0.1)), 8)
        return fsk.bits(nrzi(np.concatenate([lead, hdlc(data, flag), np.ones(4, int)])))

    source = shared_channel(rng, packet, 4 * fsk.sps, 300 / fsk.rate_hz, (len(lead) + 8 * num_bytes + 40) * fsk.sps)
    return packets(rng, seconds, source, fsk.rate_hz, "GFSK", baud)


def aprs(rng: Generator, seconds: float, audio: Audio, varied: bool) -> Activity:
    """AX.25 frames as Bell 202 tones on FM."""
    vary, sps = Variation(rng, varied), 30
    baud, flag = vary.scale(1200), vary.word(binary(HDLC_FLAG))
    rate_hz, tones = sps * baud, np.array([vary.between(2200 / 1200, 1.45, 2.0), 1.0], np.float32) / sps
    deviation_hz = vary.scale(3000)

    def packet() -> np.ndarray:
        text = unpack(rng.integers(32, 127, vary.count(int(rng.integers(40, 100)))), 8, lsb_first=True)
        levels = nrzi(hdlc(text, flag, int(rng.integers(15, 50))))
        twist = np.array([1, choose(rng, (1.0, 0.6))], np.float32)  # pre-emphasis weakens the low tone
        swing = twist * np.float32(deviation_hz * rng.uniform(0.85, 1.15) / rate_hz)
        return fm(fm(np.repeat(tones[levels], sps)).real * np.repeat(swing[levels], sps))

    return packets(rng, seconds, shared_channel(rng, packet, 2 * sps, 300 / rate_hz), rate_hz, "AFSK", baud)


def acars(rng: Generator, seconds: float, audio: Audio, varied: bool) -> Activity:
    """ARINC 618: MSK on AM. 2400 Hz says that a bit is the same as the last, and 1200 Hz that it differs."""
    vary, sps = Variation(rng, varied), 8
    baud, depth = vary.scale(2400, 1.3), vary.between(0.85, 0.4, 1.0)
    prekey, start = np.ones(vary.count(128), int), np.frombuffer(ACARS_START, np.uint8)

    def packet() -> np.ndarray:
        length = vary.count(choose(rng, (16, 26, int(rng.integers(30, 236)))))
        characters = unpack(np.concatenate([start, rng.integers(32, 96, length)]), 7, lsb_first=True).reshape(-1, 7)
        octets = np.concatenate([characters, 1 - characters.sum(1, keepdims=True) % 2], 1)
        changes = np.diff(np.concatenate([prekey, octets.ravel()]), prepend=1) != 0
        tones = fm(np.repeat(np.where(changes, 0.5, 1.0) / sps, sps)).imag
        return 1 + depth * equalise(tones, sps * baud, 100, 1.6 * baud)

    source = shared_channel(rng, packet, 3 * sps, 200 / (sps * baud))
    return packets(rng, seconds, source, sps * baud, "AM", baud)


def vdl2(rng: Generator, seconds: float, audio: Audio, varied: bool) -> Activity:
    """ICAO Annex 10, volume III: differential 8PSK with a raised-cosine spectrum."""
    vary, sps = Variation(rng, varied), 4
    baud, pulse = vary.scale(10500, 1.3), nyquist_pulse(sps, vary.between(0.6, 0.25, 0.8), vary.pick(False, True))
    start = np.concatenate([np.zeros(vary.count(5), int), vary.pick(np.array(VDL2_SYNC), rng.integers(8, size=24))])

    def packet() -> np.ndarray:
        length = vary.count(choose(rng, (50, int(rng.integers(60, 300)), int(rng.integers(100, 700)))))
        return shape(differential(np.concatenate([start, rng.integers(8, size=length)])), pulse)

    return packets(rng, seconds, shared_channel(rng, packet, 2 * sps, 250 / (sps * baud)), sps * baud, "8PSK", baud)


def adsb(rng: Generator, seconds: float, audio: Audio, varied: bool) -> Activity:
    """Mode S replies and squitters: four pulses, then 56 or 112 bits by pulse position. A symbol is half a bit."""
    vary, sps = Variation(rng, varied), 6
    chip_rate_hz, pulse = vary.scale(2e6), gaussian_pulse(sps, vary.scale(1.3, 1.4))
    preamble, short = vary.word(binary(MODE_S_PREAMBLE)), vary.count(56)

    def packet() -> np.ndarray:
        downlink_format = choose(rng, (17, 17, 17, 11, 11, 4, 20))
        bits = np.concatenate([unpack(downlink_format, 5), random_bits(rng, short * (1 + downlink_format // 16) - 5)])
        return shape(np.concatenate([[0], preamble, manchester(bits), [0]]), pulse.round(3))

    source = shared_channel(rng, packet, 0, 0.1 / sps)
    return packets(rng, seconds, source, sps * chip_rate_hz, "OOK", chip_rate_hz)
