"""Digital land mobile radio."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from modrec.signals.sound import Audio
from modrec.signals.systems.base import Activity
from modrec.signals.systems.coding import binary, blank, dibit_levels, filled, frames, hexadecimal, random_bits
from modrec.signals.systems.modulators import Fsk, differential, nyquist_pulse, ramped, shape
from modrec.signals.systems.traffic import Packets, continuous, num_samples, overs, packets, steady_symbols
from modrec.signals.systems.variation import Variation, choose

SPS = 5
DMR_SYNC = {"base voice": "755FD7DF75F7", "base data": "DFF57D75DF5D", "handset voice": "7F7D5DD57DFD"}
P25_SYNC = "5575F5FF77FF"
NXDN_SYNC = "CDF59"
DPMR_HEADER_SYNC, DPMR_SYNC = "57FF5F75D577", "5FF77D"
# Training sequences of EN 300 392-2, 9.4.4.3.
TETRA_N, TETRA_P, TETRA_Q = "1101000011101001110100", "0111101001000011011110", "1011011100000110101101"
TETRA_Y = "11000001100111001110100111000001100111"

Modulator = Callable[[np.ndarray], np.ndarray]  # from bits to samples


def _four_level(vary: Variation, symbol_rate_hz: float, deviation_hz: float, root: bool, sinc_power: int) -> Fsk:
    pulse = nyquist_pulse(SPS, vary.between(0.2, 0.15, 0.6), vary.pick(root, not root), vary.pick(sinc_power, 0))
    return Fsk(vary.scale(symbol_rate_hz), vary.scale(deviation_hz, 1.25) / 3, pulse)


def _dibits(fsk: Fsk) -> Modulator:
    return lambda bits: fsk.levels(dibit_levels(bits))


def _dqpsk(pulse: np.ndarray) -> Modulator:
    return lambda bits: shape(differential(dibit_levels(bits)), pulse)


def _framed(
    rng: Generator,
    seconds: float,
    modulate: Modulator,
    symbol_rate_hz: float,
    label: str,
    template: np.ndarray,
    header: np.ndarray | None,
) -> Activity:
    """Return overs that begin with `header` or, without one, a channel that is always on."""
    rate_hz = SPS * symbol_rate_hz

    def over(count: int, from_start: bool) -> np.ndarray:
        if from_start and header is not None:
            return modulate(np.concatenate([filled(rng, header), frames(rng, template, count // SPS * 2 + 24)]))[:count]
        first = 2 * int(rng.integers(len(template) // 2))
        return steady_symbols(rng, count, SPS, lambda number: modulate(frames(rng, template, 2 * number, first)))

    if header is None:
        return continuous(over(num_samples(seconds, rate_hz), False), rate_hz, label, symbol_rate_hz)
    return overs(rng, seconds, over, rate_hz, label, symbol_rate_hz, offset_hz=80)


def _one_slot(modulate: Modulator, burst: Callable[[int], np.ndarray], period: int, ramp: int, first: int) -> Packets:
    """Yield a handset's bursts, one in each TDMA frame of `period` samples."""
    while True:
        samples = ramped(modulate(burst(first)), ramp)
        yield samples, period - len(samples)
        first += 1


def dmr(rng: Generator, seconds: float, audio: Audio, varied: bool) -> Activity:
    """TS 102 361-1: a base sends both slots of 30 ms, idle or not, and a handset sends one."""
    vary = Variation(rng, varied)
    fsk, half = _four_level(vary, 4800, 1944, True, 0), 2 * vary.count(54, 2)
    sync = {name: vary.word(hexadecimal(word)) for name, word in DMR_SYNC.items()}

    def voice(number: int, word: np.ndarray) -> np.ndarray:
        return np.concatenate([blank(half), blank(48) if number % 6 else word, blank(half)])

    if rng.random() < 0.45:
        period, ramp = (2 * half + 72) * SPS * vary.pick(2, 2, 3, 4) // 2, np.zeros(8, int)
        source = _one_slot(
            _dibits(fsk),
            lambda number: filled(rng, ramp, voice(number, sync["handset voice"]), ramp),
            period,
            4 * SPS,
            int(rng.integers(6)),
        )
        return packets(rng, seconds, source, fsk.rate_hz, "4FSK", fsk.symbol_rate_hz)
    idle = filled(rng, blank(half), sync["base data"], blank(half))
    talking = rng.random(2) < 0.5
    slots = [voice(number, sync["base voice"]) if busy else idle for number in range(6) for busy in talking]
    announcements = random_bits(rng, 96).reshape(4, 24)
    template = np.concatenate([part for k, slot in enumerate(slots) for part in (announcements[k % 4], slot)])
    header = choose(rng, (None, np.tile(np.concatenate([announcements[0], idle]), 2)))
    return _framed(rng, seconds, _dibits(fsk), fsk.symbol_rate_hz, "4FSK", template, header)


def p25(rng: Generator, seconds: float, audio: Audio, varied: bool) -> Activity:
    """Phase 1 (TIA-102.BAAA) as C4FM or CQPSK: voice frames of 180 ms, or a control channel's of 75 ms."""
    vary, control = Variation(rng, varied), rng.random() < 0.5
    fsk = _four_level(vary, 4800, 1800, False, -1)
    start = np.concatenate([vary.word(hexadecimal(P25_SYNC)), random_bits(rng, 64)])
    rows = np.concatenate([start, blank(70 * vary.count(10 if control else 24) - len(start))]).reshape(-1, 70)
    template = np.concatenate([rows, np.tile([1, 0], (len(rows), 1))], 1).ravel()  # a status symbol ends each row
    header = None if control else np.concatenate([template[:144], blank(648)])
    if rng.random() < 0.35:  # simulcast sites send a wider pulse than the standard's
        pulse = nyquist_pulse(SPS, vary.between(choose(rng, (0.2, 1.0)), 0.2, 1.0))
        return _framed(rng, seconds, _dqpsk(pulse), fsk.symbol_rate_hz, "PI4DQPSK", template, header)
    return _framed(rng, seconds, _dibits(fsk), fsk.symbol_rate_hz, "4FSK", template, header)


def nxdn(rng: Generator, seconds: float, audio: Audio, varied: bool) -> Activity:
    """Frames of 192 symbols, at 2400 Bd in 6.25 kHz or at 4800 Bd in 12.5 kHz."""
    vary = Variation(rng, varied)
    fsk = _four_level(vary, *choose(rng, ((2400, 1050), (4800, 2400))), True, 1)
    link_information = np.stack([random_bits(rng, 8), np.ones(8, int)], 1).ravel()  # on the outer tones
    template = np.concatenate([vary.word(hexadecimal(NXDN_SYNC)), link_information, blank(2 * vary.count(174))])
    header = choose(rng, (None, hexadecimal("5775FD"), hexadecimal("5775FD")))
    return _framed(rng, seconds, _dibits(fsk), fsk.symbol_rate_hz, "4FSK", template, header)


def dpmr(rng: Generator, seconds: float, audio: Audio, varied: bool) -> Activity:
    """TS 102 490: a header, then frames of 80 ms that begin with the sync word and the colour code in turn."""
    vary = Variation(rng, varied)
    fsk, payload = _four_level(vary, 2400, 1050, True, 0), blank(2 * vary.count(180))
    colour = np.stack([random_bits(rng, 12), np.ones(12, int)], 1).ravel()
    template = np.concatenate([vary.word(hexadecimal(DPMR_SYNC)), payload, colour, payload])
    preamble, sync = hexadecimal("5F" * vary.count(9)), vary.word(hexadecimal(DPMR_HEADER_SYNC))
    header = np.concatenate([preamble, sync, blank(120), colour, blank(120)])
    return _framed(rng, seconds, _dibits(fsk), fsk.symbol_rate_hz, "4FSK", template, header)


def tetra(rng: Generator, seconds: float, audio: Audio, varied: bool) -> Activity:
    """A continuous downlink of four slots with its synchronisation bursts, or a handset in one slot."""
    vary = Variation(rng, varied)
    symbol_rate_hz, block = vary.scale(18000, 1.3), 2 * vary.count(108, 2)
    modulate = _dqpsk(nyquist_pulse(SPS, vary.between(0.35, 0.2, 0.6), root=True))
    n, p, q, y = (vary.word(binary(word)) for word in (TETRA_N, TETRA_P, TETRA_Q, TETRA_Y))
    if rng.random() < 0.2:
        tail, period = binary("1100"), (block + 39) * SPS * vary.count(4, 1.7)
        fields = (blank(8), tail, blank(block), n, blank(block), tail, blank(8))
        source = _one_slot(modulate, lambda _: filled(rng, *fields), period, 4 * SPS, 0)
        return packets(rng, seconds, source, SPS * symbol_rate_hz, "PI4DQPSK", symbol_rate_hz)

    def slot(*fields: np.ndarray) -> np.ndarray:
        return np.concatenate([q[10:], blank(2), *fields, blank(2), q[:10]])

    traffic = slot(blank(block + 14), n, blank(block + 16))
    idle = filled(rng, slot(blank(block + 14), p, blank(block + 16)))
    correction = binary("1" * 8 + "0" * 64 + "1" * 8)  # a tone 2.25 kHz above the carrier
    synchronisation = slot(correction, blank(block - 96), y, blank(block + 30))
    frame = [choose(rng, (traffic, idle))] + [choose(rng, (traffic, idle, synchronisation)) for _ in range(3)]
    template = np.concatenate(frame * 17 + [traffic, synchronisation, traffic, synchronisation])
    return _framed(rng, seconds, modulate, symbol_rate_hz, "PI4DQPSK", template, None)
