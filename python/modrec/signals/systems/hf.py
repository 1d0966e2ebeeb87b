"""Narrow text modes of the short and medium waves."""

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from modrec.signals.shaping import log_uniform
from modrec.signals.sound import Audio
from modrec.signals.systems.base import Activity
from modrec.signals.systems.coding import binary, unpack
from modrec.signals.systems.modulators import Fsk, gaussian_fsk, gaussian_pulse, ramped, shape
from modrec.signals.systems.traffic import Packets, overs, packets, steady_symbols
from modrec.signals.systems.variation import Variation, choose

# The letters and figures of ITU-R M.1677, the commonest first.
MORSE = (
    ". - .- --- .. -. ... .... .-. -.. .-.. -.-. ..- -- .-- ..-. --. -.-- .--. -... ...- -.- .--- -..- --.- --.. "
    "..... ----. .---- ...-- --... ..--- ....- -.... ---.. -----"
)
MORSE_UNITS = [binary(code.replace(".", "10").replace("-", "1110") + "00") for code in MORSE.split()]
SITOR_WORDS = np.array([word for word in range(128) if word.bit_count() == 4])
SITOR_PHASING = (0x66, 0x0F)
# Varicode words begin and end with 1 and hold no 00. The shorter ones are the commoner letters.
VARICODE = [binary(f"{word:b}00") for word in range(1, 512, 2) if "00" not in f"{word:b}"]
FT8_COSTAS = (3, 1, 4, 0, 6, 5, 2)


def _text(rng: Generator, alphabet_size: int, count: int) -> np.ndarray:
    """Return letters whose frequency falls with their rank."""
    return (alphabet_size * rng.random(count) ** 2).astype(int)


def morse(rng: Generator, seconds: float, audio: Audio, varied: bool) -> Activity:
    """12 to 35 words a minute, by keyer or by hand, with soft or clicking edges. A symbol is one dot."""
    vary, rate_hz = Variation(rng, varied), 1000.0
    dot_s = 1.2 / vary.scale(log_uniform(rng, 12, 35), 1.3)
    jitter, weight = vary.scale(choose(rng, (0.0, 0.0, 0.08)), 2), vary.between(0, -0.2, 0.3)
    edge = np.hanning(choose(rng, (1, 2, 6, 8, 10, 14)) + 2)[1:-1]

    def over(count: int, from_start: bool) -> np.ndarray:
        letters = _text(rng, len(MORSE_UNITS), int(count / rate_hz / dot_s / 3) + 4)
        word_space = np.zeros(4, int)
        units = np.concatenate([np.append(MORSE_UNITS[k], word_space[: 4 * (rng.random() < 0.22)]) for k in letters])
        runs = np.diff(np.flatnonzero(np.diff(units, prepend=0, append=1)))
        keyed = 1 - np.arange(len(runs)) % 2
        lengths = (runs + weight * (2 * keyed - 1)) * np.exp(jitter * rng.standard_normal(len(runs))) * dot_s * rate_hz
        key = np.repeat(keyed.astype(np.float32), lengths.round().astype(int))
        first = 0 if from_start else int(rng.uniform(0, 8) * dot_s * rate_hz)
        return ndimage.convolve1d(np.resize(key, first + count), edge / edge.sum(), mode="constant")[first:]

    return overs(rng, seconds, over, rate_hz, "OOK", 1 / dot_s, over_s=(5.0, 40.0), ramp_s=0.004)


def rtty(rng: Generator, seconds: float, audio: Audio, varied: bool) -> Activity:
    """Baudot at 45.45 or 50 Bd with a shift of 170 Hz: a start bit, five bits and 1.5 stop bits. Mark is higher."""
    vary = Variation(rng, varied)
    baud, width, stop = vary.scale(choose(rng, (45.45, 45.45, 50.0)), 1.5), vary.pick(5, 7, 8), vary.pick(3, 2, 4)
    fsk = Fsk(2 * baud, vary.pick(1, -1) * vary.scale(85, 1.35), gaussian_pulse(12, log_uniform(rng, 0.5, 3)))
    idle_share = rng.uniform(0, 0.4)

    def text(num_halves: int) -> np.ndarray:
        count = num_halves // (2 * width + 2 + stop) + 2
        codes = rng.permutation(2**width)[_text(rng, 2**width, count)]
        codes[np.repeat(rng.random(count) < idle_share, 4)[:count]] = 2**width - 1  # idle: the letters shift
        halves = np.repeat(unpack(codes << 1, width + 1, lsb_first=True), 2).reshape(count, -1)
        return fsk.bits(np.pad(halves, ((0, 0), (0, stop)), constant_values=1).ravel())

    def over(count: int, from_start: bool) -> np.ndarray:
        return steady_symbols(rng, count, fsk.sps, text)

    return overs(rng, seconds, over, fsk.rate_hz, "2FSK", baud, over_s=(4.0, 90.0), ramp_s=0.005)


def navtex(rng: Generator, seconds: float, audio: Audio, varied: bool) -> Activity:
    """SITOR-B (ITU-R M.476): words with four 1s in seven, each sent again five places later, after phasing signals."""
    vary = Variation(rng, varied)
    fsk = gaussian_fsk(vary.scale(100, 1.3), vary.scale(85), log_uniform(rng, 0.8, 4))
    alphabet = vary.pick(SITOR_WORDS, np.arange(128))

    def over(count: int, from_start: bool) -> np.ndarray:
        words = rng.permutation(alphabet)[_text(rng, len(alphabet), count // fsk.sps // 14 + 5)]
        pairs = np.stack([words[2:], words[:-2]], 1)
        if from_start:
            pairs[:72] = SITOR_PHASING
        bits = unpack(pairs.ravel(), 7, lsb_first=True)
        return fsk.bits(bits)[0 if from_start else rng.integers(14 * fsk.sps) :][:count]

    return overs(rng, seconds, over, fsk.rate_hz, "2FSK", fsk.symbol_rate_hz, over_s=(30.0, 300.0), ramp_s=0.005)


def psk31(rng: Generator, seconds: float, audio: Audio, varied: bool) -> Activity:
    """Varicode with cosine shaping. A 0 reverses the phase, so an idle sender gives two tones."""
    vary, sps = Variation(rng, varied), 8
    baud, idle_share = vary.scale(31.25, 1.4), choose(rng, (0.0, 0.05, 0.3))
    time = (np.arange(3 * sps).reshape(3, sps) + 0.5) / sps - 1.5
    cosine = (np.cos(np.pi / 2 * time) ** 2 * (np.abs(time) < 1)).astype(np.float32)
    pulse = vary.pick(cosine, gaussian_pulse(sps, rng.uniform(0.4, 0.9)))

    def over(count: int, from_start: bool) -> np.ndarray:
        parts = [np.zeros(32 if from_start else 0, int)]
        for letter in _text(rng, len(VARICODE), count // sps // 3 + 6):
            parts += [VARICODE[letter], np.zeros(rng.integers(4, 40) * (rng.random() < idle_share), int)]
        symbols = 1 - 2 * (np.cumsum(1 - np.concatenate(parts)[: count // sps + 12]) % 2)
        return shape(symbols, pulse)[0 if from_start else rng.integers(sps, 10 * sps) :][:count]

    return overs(rng, seconds, over, sps * baud, "BPSK", baud, over_s=(8.0, 60.0), ramp_s=0.03)


def ft8(rng: Generator, seconds: float, audio: Audio, varied: bool) -> Activity:
    """79 symbols with three Costas arrays, in every second slot of 15 s, or in each when both stations are heard."""
    vary, sps = Variation(rng, varied), 32
    baud = vary.scale(6.25, 1.3)
    fsk = Fsk(baud, baud, gaussian_pulse(sps, vary.between(2.0, 0.8, 4.0)))
    costas, half = vary.pick(np.array(FT8_COSTAS), rng.permutation(8)[:5]), vary.count(29)
    period = round((2 * half + 21 + vary.scale(14.75)) * sps) * choose(rng, (1, 2, 2))

    def source() -> Packets:
        while True:
            first, second = rng.integers(8, size=(2, half))
            samples = ramped(fsk.levels(np.concatenate([costas, first, costas, second, costas]) - 3.5), sps // 8)
            yield samples, period - len(samples)

    return packets(rng, seconds, source(), fsk.rate_hz, "8FSK", baud)


def mfsk(rng: Generator, seconds: float, audio: Audio, varied: bool) -> Activity:
    """Four or eight tones in 500 Hz, one symbol rate apart, as Olivia and Contestia send."""
    vary, order = Variation(rng, varied), choose(rng, (4, 8))
    spacing_hz, index = vary.scale(500 / order, 1.3), vary.pick(1.0, 2.0, rng.uniform(1, 4))
    pulse = gaussian_pulse(int(3 * order * index), log_uniform(rng, 0.8, 6))
    fsk = Fsk(spacing_hz / index, spacing_hz, pulse)

    def tones(number: int) -> np.ndarray:
        return fsk.levels(rng.integers(order, size=number) - (order - 1) / 2)

    def over(count: int, from_start: bool) -> np.ndarray:
        return steady_symbols(rng, count, fsk.sps, tones)

    return overs(rng, seconds, over, fsk.rate_hz, f"{order}FSK", fsk.symbol_rate_hz, over_s=(3.0, 40.0), ramp_s=0.005)
