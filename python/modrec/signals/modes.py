"""The table of generators. A new mode is one function and one row."""

from collections.abc import Callable
from functools import partial

from numpy.random import Generator

from modrec.records.labels import NOISE, UNKNOWN, UNLISTED_QAM
from modrec.signals import analogue, keyed, oddities, ofdm, swept
from modrec.signals.keyed import CONSTELLATIONS, linear
from modrec.signals.shaping import Waveform

GENERATORS: dict[str, Callable[[Generator, int, float, bool], Waveform]] = {
    "OOK": keyed.ook,
    "4ASK": partial(keyed.ask, order=4),
    "8ASK": partial(keyed.ask, order=8),
    "PAM4": partial(linear, points=CONSTELLATIONS["PAM4"]),
    "2FSK": partial(keyed.fsk2, gaussian=False),
    "GFSK": partial(keyed.fsk2, gaussian=True),
    "4FSK": partial(keyed.mfsk, order=4),
    "8FSK": partial(keyed.mfsk, order=8),
    "BPSK": partial(linear, points=CONSTELLATIONS["BPSK"]),
    "QPSK": partial(linear, points=CONSTELLATIONS["QPSK"]),
    "8PSK": partial(linear, points=CONSTELLATIONS["8PSK"]),
    "OQPSK": partial(linear, points=CONSTELLATIONS["OQPSK"], offset=True),
    "PI4DQPSK": partial(linear, points=CONSTELLATIONS["QPSK"], turn=1 / 8),
    "16QAM": partial(linear, points=CONSTELLATIONS["16QAM"]),
    "64QAM": partial(linear, points=CONSTELLATIONS["64QAM"]),
    "OFDM": ofdm.ofdm,
    "AM": analogue.am,
    "DSB": analogue.dsb,
    "SSB": analogue.ssb,
    "NBFM": analogue.nbfm,
    "WBFM": analogue.wbfm,
    "AFSK": analogue.afsk,
    "LFM": swept.lfm,
    "LoRa": swept.lora,
    "Barker": swept.barker,
    "CW": analogue.cw,
    "32APSK": partial(linear, points=CONSTELLATIONS["32APSK"]),
    "16FSK": partial(keyed.mfsk, order=16),
    "Costas": swept.costas,
    "FMCW": swept.fmcw,
    "Frank": swept.frank,
    "DTMF": keyed.dual_tone,
    UNLISTED_QAM: keyed.unlisted_qam,
    UNKNOWN: oddities.oddity,
    NOISE: oddities.noise_band,
}
