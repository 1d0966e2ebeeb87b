"""Cellular networks."""

import numpy as np
from numpy.random import Generator

from modrec.signals.shaping import phasor
from modrec.signals.sound import Audio
from modrec.signals.systems.base import Activity
from modrec.signals.systems.coding import binary, blank, filled, random_bits
from modrec.signals.systems.modulators import Fsk, gaussian_pulse, ofdm, qam, ramped
from modrec.signals.systems.traffic import Packets, continuous, num_samples, packets
from modrec.signals.systems.variation import Variation, choose

# The bursts of 3GPP TS 45.002, 5.2.
GSM_TRAINING = (
    "00100101110000100010010111",
    "00101101110111100010110111",
    "01000011101110100100001110",
    "01000111101101000100011110",
    "00011010111001000001101011",
    "01001110101100000100111010",
    "10100111110110001010011111",
    "11101111000100101110111100",
)
GSM_SYNC = "1011100101100010000001000000111100101101010001010111011000011011"
GSM_DUMMY = (
    "11111011011101100000101001001110000010010001000000011111000111000101110"
    "00101110001010111010010100011001100111001111010011111000100101111101010"
)
LTE_FFT_SIZES = {6: 128, 15: 384, 25: 512, 50: 1024, 75: 1536, 100: 2048}  # by the number of resource blocks


def _gmsk(fsk: Fsk, bits: np.ndarray) -> np.ndarray:
    """A bit that equals the last one is sent on the higher tone (TS 45.004)."""
    return fsk.bits(np.diff(bits, prepend=1) == 0)


def gsm(rng: Generator, seconds: float, audio: Audio, varied: bool) -> Activity:
    """A base's beacon carrier, with frequency correction, synchronisation and dummy bursts, or a phone's one slot."""
    vary = Variation(rng, varied)
    baud = vary.scale(13e6 / 48)
    fsk = Fsk(baud, vary.scale(0.25) * baud, gaussian_pulse(4, vary.between(0.3, 0.25, 0.5)))
    data, tail, num_slots = blank(vary.count(58, 2)), np.zeros(3, int), vary.pick(8, 4, 6)
    normal = np.concatenate([tail, data, vary.word(binary(choose(rng, GSM_TRAINING))), data, tail])

    def uplink() -> Packets:
        frame, edge = int(rng.integers(26)), np.ones(3, int)
        period = round((len(normal) + 8.25) * fsk.sps) * num_slots
        while True:
            samples = ramped(_gmsk(fsk, filled(rng, edge, normal, edge)), 3 * fsk.sps) * phasor(rng.random(1))
            frame += 1
            yield samples, period * (1 if frame % 25 else 2) - len(samples)  # one frame in 26 is idle

    if rng.random() < 0.3:
        return packets(rng, seconds, uplink(), fsk.rate_hz, "GFSK", baud)

    dummy = np.concatenate([tail, np.resize(vary.word(binary(GSM_DUMMY)), len(normal) - 6), tail])
    sync = np.concatenate([tail, data[19:], vary.word(binary(GSM_SYNC)), data[19:], tail])
    kinds = np.pad([normal, dummy, 0 * normal, sync], ((0, 0), (0, 9)), constant_values=1).astype(np.int8)
    size, length = num_samples(seconds, fsk.rate_hz), (len(normal) + 8) * fsk.sps
    slot = np.arange(size // length + 3) + rng.integers(51 * num_slots)
    frame, number = slot // num_slots % 51, slot % num_slots
    kind = np.where((rng.random(num_slots) < rng.random())[number] | (number == 0), 0, 1)
    special = (number == 0) & (frame % 10 < 2) & (frame < 50)
    bits = kinds[np.where(special, 2 + frame % 10, kind)]
    sent = np.ones(bits.shape, bool)
    sent[slot % 4 != 0, -1] = False  # the guard of 8.25 bits is 9 bits once and 8 bits three times
    bits = bits[sent]
    samples = _gmsk(fsk, np.where(bits < 0, random_bits(rng, len(bits)), bits))
    return continuous(samples[8 + rng.integers(length) :][:size], fsk.rate_hz, "GFSK", baud)


def _lte_grid(vary: Variation, symbol: np.ndarray, num_blocks: int) -> np.ndarray:
    """Return the resource grid of a downlink (TS 36.211, 6) for these symbols, counted from the start of a frame."""
    rng, width, middle = vary.rng, 12 * num_blocks, 6 * num_blocks
    place, subframe = symbol % 14, symbol // 14 - symbol[0] // 14
    load, cell = choose(rng, (0.0, rng.random() ** 2, rng.random(), 1.0)), int(rng.integers(504))
    num_subframes, group = subframe[-1] + 1, max(1, num_blocks // choose(rng, (3, 6, 12)))
    loads = np.where(rng.random((num_subframes, 1)) < 2 * load, load**0.5, 0)
    busy = np.repeat(rng.random((num_subframes, num_blocks // group + 1)) < loads, 12 * group, 1)[subframe, :width]
    control = np.repeat(rng.random((num_subframes, width // 4)) < 0.12 + 0.7 * loads, 4, 1)
    in_control = place < choose(rng, (1, 2, 3))
    busy[in_control] = control[subframe[in_control]]
    busy[(symbol % 140 >= 7) & (symbol % 140 < 11), middle - 36 : middle + 36] = True  # the broadcast channel
    grid = qam(rng, busy.shape, choose(rng, (2, 4, 8))) * busy

    boost, step = choose(rng, (1.0, 2**0.5)), choose(rng, (3, 6))  # every third carrier with two antennas
    for position, shift in ((0, 0), (4, 3)):
        rows, columns = symbol % 7 == position, slice((cell + shift) % step, None, step)
        grid[rows, columns] = boost * qam(rng, grid[rows, columns].shape, 2)

    n, root = np.delete(np.arange(63), 31), vary.pick((25, 29, 34)[cell % 3], 1, 5, 38)
    period = vary.pick(70, 28, 140)
    for position, values in ((6, phasor(-root * n * (n + 1) / 126)), (5, 2 * random_bits(rng, 62) - 1)):
        grid[symbol % period == position, middle - 36 : middle + 36] = np.pad(values, 5)
    return np.insert(grid, middle, 0, 1)


def lte(rng: Generator, seconds: float, audio: Audio, varied: bool) -> Activity:
    """An FDD downlink in 5 MHz, from idle to fully loaded. A relative has the grid of any bandwidth, scaled to that."""
    vary = Variation(rng, varied)
    num_blocks = vary.pick(25, 6, 15, 50, 50, 75, 100)
    fft_size = LTE_FFT_SIZES[num_blocks]
    rate_hz = vary.scale(15e3, 1.3) * 25 / num_blocks * fft_size
    size, length = num_samples(seconds, rate_hz), fft_size * 15 // 14
    # The window begins in a symbol with reference signals, which even an idle cell sends.
    symbol = np.arange(size // length + 3) + 7 * rng.integers(20) + choose(rng, (0, 4))
    prefixes = np.where(symbol % 7 == 0, 10, 9) * fft_size // 128
    samples = ofdm(_lte_grid(vary, symbol, num_blocks), fft_size, prefixes, fft_size // 40)
    return continuous(samples[rng.integers(fft_size // 2) :][:size], rate_hz, "OFDM", rate_hz / fft_size * 14 / 15)
