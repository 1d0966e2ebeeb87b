"""Paging."""

import numpy as np
from numpy.random import Generator

from modrec.signals.sound import Audio
from modrec.signals.systems.base import Activity
from modrec.signals.systems.coding import alternating, hexadecimal, random_bits
from modrec.signals.systems.modulators import Fsk, gaussian_fsk, gaussian_pulse
from modrec.signals.systems.traffic import overs
from modrec.signals.systems.variation import Variation, choose

POCSAG_SYNC, POCSAG_IDLE = "7CD215D8", "7A89C197"
FLEX_MODES = {(1600, 2): "78F3", (1600, 4): "4F97", (3200, 2): "84E7", (3200, 4): "215F"}  # by baud and tones
FLEX_MARKER = "5939"


def pocsag(rng: Generator, seconds: float, audio: Audio, varied: bool) -> Activity:
    """ITU-R M.584: 576 reversals, then batches of a sync word and 16 words, many of them idle. The lower tone is 1."""
    vary = Variation(rng, varied)
    baud = vary.scale(choose(rng, (512, 1200, 1200, 2400)), 1.4)
    fsk = gaussian_fsk(baud, vary.scale(4500, 1.3), vary.scale(rng.uniform(2000, 4000), 1.5) / baud)
    sync, idle = vary.word(hexadecimal(POCSAG_SYNC)), vary.word(hexadecimal(POCSAG_IDLE))
    preamble, per_batch, load = alternating(vary.count(576, 4), 1), vary.count(16) + 1, rng.uniform(0.2, 0.9)

    def over(count: int, from_start: bool) -> np.ndarray:
        words = rng.integers(2, size=(count // fsk.sps // 32 + 3 * per_batch, 32))
        words[np.repeat(rng.random(len(words)) > load, 4)[: len(words)]] = idle
        words[::per_batch] = sync
        bits = np.concatenate([preamble, words.ravel()])
        first = 0 if from_start else rng.integers(len(preamble) + 64 * per_batch)
        return fsk.bits(1 - bits[first : first + count // fsk.sps + 1])[:count]

    over_s = ((len(preamble) + 32 * per_batch) / baud, (len(preamble) + 256 * per_batch) / baud)
    return overs(rng, seconds, over, fsk.rate_hz, "2FSK", baud, over_s=over_s)


def flex(rng: Generator, seconds: float, audio: Audio, varied: bool) -> Activity:
    """Frames of 1.875 s: 115 ms of synchronisation, mostly at 1600 Bd on two tones, then 11 blocks of data or idle."""
    vary = Variation(rng, varied)
    (baud, order), code = choose(rng, list(FLEX_MODES.items()))
    clock_hz, held = vary.scale(3200, 1.4), 3200 // baud  # all is sent as symbols of 3200 Bd
    fsk = Fsk(clock_hz, vary.scale(4800), gaussian_pulse(12, vary.scale(1.0, 1.6)))
    word, block = vary.word(hexadecimal(code + FLEX_MARKER)), vary.count(256) * 2 // held
    sync = np.concatenate([alternating(32, 1), word, alternating(16), 1 - word])

    def frame() -> np.ndarray:
        head = np.repeat(2.0 * np.concatenate([sync, random_bits(rng, 32)]) - 1, 2)
        comma = np.repeat(2.0 * alternating(80 // held) - 1, held)
        data = np.repeat(np.linspace(-1, 1, order)[rng.integers(order, size=11 * block)], held)
        used = int(rng.integers(1 if order == 2 else 5, 12)) * block * held
        data[used:] = np.repeat(2.0 * alternating((len(data) - used) // 2) - 1, 2)
        return np.concatenate([head, comma, data])

    per_frame = 2 * len(sync) + 144 + 11 * block * held

    def over(count: int, from_start: bool) -> np.ndarray:
        first, number = 0 if from_start else rng.integers(per_frame), count // fsk.sps + 1
        levels = np.concatenate([frame() for _ in range((first + number) // per_frame + 1)])
        return fsk.levels(levels[first : first + number])[:count]

    over_s = (per_frame / clock_hz, 10 * per_frame / clock_hz)
    return overs(rng, seconds, over, fsk.rate_hz, f"{order}FSK", clock_hz / held, over_s=over_s)
