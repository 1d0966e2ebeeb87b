"""Results made by hand, of four seconds at 1 MS/s."""

import math
from dataclasses import replace

import numpy as np

from modrec.records.labels import family_of
from modrec.records.result import Result

RATE_HZ, CENTRE_HZ, SECONDS = 1e6, 433.92e6, 4
NOISE_DBFS_PER_HZ = -100


def result(track, label, offset_hz, start_s, length_s, bandwidth_hz=12e3, snr_db=20, **changes):
    made = Result(
        label=label,
        confidence=0.9,
        family=family_of(label),
        family_confidence=0.9,
        track=track,
        sample_start=round(start_s * RATE_HZ),
        sample_count=round(length_s * RATE_HZ),
        freq_offset_hz=offset_hz,
        bandwidth_hz=bandwidth_hz,
        snr_db=snr_db,
        power_dbfs=NOISE_DBFS_PER_HZ + 10 * math.log10(bandwidth_hz) + snr_db,
        symbol_rate_hz=None,
        freq_hz=CENTRE_HZ + offset_hz,
        time=None,
        model="wideband",
    )
    return replace(made, **changes)


def lasting(track, label, offset_hz, **figures):
    return [result(track, label, offset_hz, second, 1, **figures) for second in range(SECONDS)]


def hopper(seed=0, period_s=0.02, dwell_s=0.015, share_heard=1):
    """Eight channels on tracks 10 to 17, with the errors of a measurement in time, width and level."""
    rng, hops = np.random.default_rng(seed), []
    for hop in range(round(SECONDS / period_s)):
        channel, start_s = int(rng.integers(8)), (hop + rng.uniform(0, 0.01)) * period_s
        figures = {"bandwidth_hz": rng.uniform(11e3, 13e3), "snr_db": 18 + 0.5 * channel}
        if rng.random() < share_heard:
            hops.append(result(10 + channel, "GFSK", -200e3 + 25e3 * channel, start_s, dwell_s, **figures))
    return hops


def spurs():
    offsets_hz = {20: -400e3, 21: 50e3, 22: 333e3}
    return [made for track, hz in offsets_hz.items() for made in lasting(track, "CW", hz, bandwidth_hz=20, snr_db=20)]


def band():
    station = lasting(0, "QPSK", 200e3, bandwidth_hz=50e3, symbol_rate_hz=48e3)
    return sorted(hopper() + spurs() + station, key=lambda made: made.sample_start)
