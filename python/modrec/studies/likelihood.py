"""The likelihood classifier for rectangular pulses in white noise, which no network can beat.

It is told the timing, the phase, the gain and the SNR, and sums over every sequence of symbols.
"""

from fractions import Fraction

import numpy as np
from scipy import special

from modrec.records.errors import ModrecError
from modrec.signals.keyed import CONSTELLATIONS
from modrec.signals.shaping import to_real_if
from modrec.signals.source import SourceSettings
from modrec.signals.textbook import TONES


def _trellis(mode: str, source: SourceSettings) -> tuple[np.ndarray, np.ndarray]:
    """Return one symbol's baseband for each state and symbol, and how many states each symbol advances by."""
    time = np.arange(int(source.samples_per_symbol)) / source.samples_per_symbol
    if mode in CONSTELLATIONS and mode != "OQPSK":
        points = CONSTELLATIONS[mode] / np.sqrt(np.mean(np.abs(CONSTELLATIONS[mode]) ** 2))
        return np.outer(points, np.ones_like(time))[None].astype(complex), np.zeros(len(points), int)
    if mode not in TONES or mode == "GFSK":
        raise ModrecError(f"the likelihood classifier knows ASK, FSK, PSK and QAM, but not {mode}")
    turns = (np.arange(TONES[mode]) - (TONES[mode] - 1) / 2) * source.fsk_index
    num_states = Fraction(source.fsk_index / 2).limit_denominator(64).denominator
    cycles = np.arange(num_states)[:, None, None] / num_states + turns[:, None] * time
    return np.exp(2j * np.pi * cycles), np.rint(turns * num_states).astype(int)


def log_likelihoods(real: np.ndarray, snr_db: np.ndarray, source: SourceSettings, carrier: float) -> np.ndarray:
    """Return a column for each of the source's modes, up to a constant of each frame of real IF."""
    size = int(source.samples_per_symbol)
    if source.pulse != "rectangular" or not source.aligned or size != source.samples_per_symbol:
        raise ModrecError("the likelihood classifier needs aligned rectangular pulses of a whole number of samples")
    precision, columns = 10 ** (snr_db[:, None, None] / 10), []
    for mode in source.modes:
        baseband, advances = _trellis(mode, source)
        forward = np.where(np.arange(len(baseband)) == 0, 0.0, -np.inf) * np.ones((len(real), 1))
        for start in range(0, real.shape[1] - size + 1, size):
            waves = to_real_if(baseband, carrier, start)
            fits = np.tensordot(real[:, start : start + size], waves, (1, 2)) - np.sum(waves**2, 2) / 2
            paths = forward[:, :, None] + precision * fits - np.log(len(advances))
            arrived = [np.roll(paths[:, :, symbol], step, 1) for symbol, step in enumerate(advances)]
            forward = np.logaddexp.reduce(arrived, 0)
        columns.append(special.logsumexp(forward, 1))
    return np.stack(columns, 1)
