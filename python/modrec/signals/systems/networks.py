"""Local and personal networks at 2.4 GHz."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy import fft

from modrec.signals.shaping import log_uniform
from modrec.signals.sound import Audio
from modrec.signals.systems.base import Activity
from modrec.signals.systems.coding import alternating, binary, random_bits, unpack
from modrec.signals.systems.modulators import gaussian_fsk, ofdm, qam, ramped
from modrec.signals.systems.traffic import Packets, another_sender, packets, pause
from modrec.signals.systems.variation import Variation, choose

BLE_ADVERTISING_ADDRESS = 0x8E89BED6
ZIGBEE_CHIPS = "11011001110000110101001000101110"  # of symbol 0
# The training symbols of IEEE 802.11, 17.3.3, as signs, with 1 for plus. The short one is on every fourth carrier.
WIFI_SHORT = "101001 001111"
WIFI_LONG = "11001101011111100110101111 10011010100000110010101111"


def _exchanges(
    rng: Generator, data: Callable[[], np.ndarray], reply: Callable[[], np.ndarray], turnaround: int, offset: float
) -> Packets:
    """Yield packets, some of which another station answers after `turnaround` samples."""
    duty, answered = log_uniform(rng, 0.16, 0.7), rng.random()
    while True:
        samples = another_sender(rng, data(), offset)
        gap = 2 * turnaround + pause(rng, len(samples), duty)
        if rng.random() < answered:
            yield samples, turnaround
            samples = another_sender(rng, reply(), offset)
        yield samples, gap


def ble(rng: Generator, seconds: float, audio: Audio, varied: bool) -> Activity:
    """An advertising channel of the 1M PHY: advertisements, and scan requests 150 µs after them."""
    vary = Variation(rng, varied)
    baud = vary.scale(1e6)
    fsk = gaussian_fsk(baud, vary.between(0.25, 0.15, 0.33) * baud, vary.between(0.5, 0.35, 0.7))
    address = vary.word(unpack(BLE_ADVERTISING_ADDRESS, 32, lsb_first=True))
    start = np.concatenate([alternating(8 * vary.pick(1, 2, 4)), address])

    def packet(num_bytes: int) -> np.ndarray:
        bits = np.concatenate([start, random_bits(rng, 8 * vary.count(num_bytes + 5))])
        return ramped(fsk.levels(np.pad(2.0 * bits - 1, (4, 2))), 2 * fsk.sps)

    turnaround = vary.count(144) * fsk.sps
    source = _exchanges(rng, lambda: packet(int(rng.integers(12, 38))), lambda: packet(12), turnaround, 0.03 / fsk.sps)
    return packets(rng, seconds, source, fsk.rate_hz, "GFSK", baud)


def zigbee(rng: Generator, seconds: float, audio: Audio, varied: bool) -> Activity:
    """IEEE 802.15.4: 32 chips for four bits, as half sines on I and Q in turn. A symbol here is a pair of chips."""
    vary, sps = Variation(rng, varied), 3
    chip_rate_hz, first = vary.scale(2e6, 1.3), vary.word(binary(ZIGBEE_CHIPS))
    rotations = np.array([np.roll(first, 4 * k) for k in range(8)])
    table = 2 * np.concatenate([rotations, rotations ^ alternating(32)]).astype(np.float32) - 1
    start = np.array([0] * vary.count(8) + [0x7, 0xA])
    half_sine = np.sin(np.pi * (np.arange(2 * sps) + 0.5) / (2 * sps)).astype(np.float32)

    def packet(num_bytes: int) -> np.ndarray:
        nibbles = np.concatenate([start, [num_bytes & 15, num_bytes >> 4], rng.integers(16, size=2 * num_bytes)])
        chips = table[nibbles].ravel()
        out = np.zeros((len(chips) + 1) * sps, np.complex64)
        out.real[:-sps], out.imag[sps:] = (np.outer(chips[k::2], half_sine).ravel() for k in (0, 1))
        return out

    turnaround = vary.count(384) * sps
    source = _exchanges(rng, lambda: packet(int(rng.integers(12, 128))), lambda: packet(5), turnaround, 0.02 / sps)
    return packets(rng, seconds, source, sps * chip_rate_hz, "OQPSK", chip_rate_hz / 2)


def wifi(rng: Generator, seconds: float, audio: Audio, varied: bool) -> Activity:
    """IEEE 802.11a/g: 16 µs of training, the SIGNAL symbol and data, with acknowledgements."""
    vary = Variation(rng, varied)
    rate_hz, fft_size, prefix = vary.scale(40e6, 1.3), 128, vary.pick(32, 16)
    carrier = np.arange(-26, 27)
    training = np.zeros((2, fft_size), np.complex64)
    training[0, carrier[(carrier % 4 == 0) & (carrier != 0)]] = 2 * vary.word(binary(WIFI_SHORT)) - 1
    training[0] *= (13 / 6) ** 0.5 * (1 + 1j)
    training[1, carrier[carrier != 0]] = 2 * vary.word(binary(WIFI_LONG)) - 1
    short, long = fft.ifft(training, norm="ortho")
    preamble = np.concatenate([np.resize(short, 32 * vary.count(10, 2)), long[-64:], long, long])

    def packet(num_symbols: int) -> np.ndarray:
        side = choose(rng, (1, 2, 4, 8, 8))
        grid = qam(rng, (num_symbols + 1, len(carrier)), max(side, 2))
        bpsk = grid if side == 1 else grid[:1]
        bpsk[:] = np.sign(bpsk.real)
        grid[:, [5, 19, 33, 47]] = np.outer(2 * random_bits(rng, len(grid)) - 1, [1, 1, 1, -1])
        grid[:, 26] = 0
        return ramped(np.concatenate([preamble, ofdm(grid, fft_size, prefix, 4)]), 4)

    def data() -> np.ndarray:
        return packet(vary.count(int(log_uniform(rng, 6, 350)), 1.5))

    source = _exchanges(rng, data, lambda: packet(choose(rng, (2, 3, 6))), vary.count(640), 0.001)
    return packets(rng, seconds, source, rate_hz, "OFDM", rate_hz / (fft_size + prefix))
