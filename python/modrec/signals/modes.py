"""The table of generators. A new mode is one function and one row."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator

from modrec.records.labels import NOISE, UNKNOWN
from modrec.signals import analogue, keyed, oddities, ofdm, swept
from modrec.signals.keyed import linear, psk_points, qam_points
from modrec.signals.shaping import Waveform

GENERATORS: dict[str, Callable[[Generator, int, float, bool], Waveform]] = {
    "OOK": keyed.ook,
    "4ASK": partial(keyed.ask, order=4),
    "8ASK": partial(keyed.ask, order=8),
    "PAM4": partial(linear, points=np.linspace(-1, 1, 4)),
    "2FSK": partial(keyed.fsk2, gaussian=False),
    "GFSK": partial(keyed.fsk2, gaussian=True),
    "4FSK": partial(keyed.mfsk, order=4),
    "8FSK": partial(keyed.mfsk, order=8),
    "BPSK": partial(linear, points=psk_points(2)),
    "QPSK": partial(linear, points=psk_points(4)),
    "8PSK": partial(linear, points=psk_points(8)),
    "OQPSK": partial(linear, points=psk_points(4, 0.5), offset=True),
    "PI4DQPSK": partial(linear, points=psk_points(4), turn=1 / 8),
    "16QAM": partial(linear, points=qam_points(4)),
    "64QAM": partial(linear, points=qam_points(8)),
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
    "32APSK": partial(linear, points=keyed.apsk32_points()),
    "16FSK": partial(keyed.mfsk, order=16),
    "Costas": swept.costas,
    "FMCW": swept.fmcw,
    "Frank": swept.frank,
    "DTMF": keyed.dual_tone,
    UNKNOWN: oddities.oddity,
    NOISE: oddities.noise_band,
}
