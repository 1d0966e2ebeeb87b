"""Detections drawn from a scene's truth, with errors like the detector's. They cost a third of a real search."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from modrec.detection.detection import WHOLE_BAND, Detection
from modrec.detection.pyramid import SIZES
from modrec.detection.search import ASSUMED_SNR
from modrec.dsp.band import Band, wrap
from modrec.signals.air import AirScene
from modrec.signals.arrival import Arrival

_BURSTS_EACH = 2


def drawn_boxes(rng: Generator, scene: AirScene) -> Iterator[Detection]:
    """Yield boxes on some of each transmitter's bursts, and one on the receiver's passband."""
    size = len(scene.samples)
    boxes = np.array([(0, size, *own.extent, own.power, 0) for own in scene.arrivals]).reshape(-1, 6)
    line_width = 2.2 / max([SIZES[0], *(bins for bins in SIZES if bins * rng.uniform(12, 40) < size)])
    for number in rng.permutation(len(scene.arrivals))[:12]:
        arrival = scene.arrivals[number]
        for start, stop in rng.permutation(arrival.bursts)[:_BURSTS_EACH].tolist():
            if detection := _box(rng, scene, arrival, start, stop, line_width):
                yield replace(detection, others=boxes)
    centre, width = scene.reception.passband
    density = float(scene.reception.density_at(centre, np.array([size // 2]))[0])
    if density:
        band = WHOLE_BAND if width == 1 else Band(centre, width * rng.uniform(0.75, 1))
        floor = density / (1 + (ASSUMED_SNR if width == 1 else 10 ** rng.uniform(0, 4)))
        yield Detection(0, size, band, floor, density, opens=False, closes=False)


def _box(rng: Generator, scene: AirScene, arrival: Arrival, start: int, stop: int, least: float) -> Detection | None:
    (centre, width), size = arrival.extent, len(scene.samples)
    if rng.random() < 0.15:  # a piece of it
        start, stop = sorted(rng.integers(start, stop + 1, 2).tolist())
    slack = rng.uniform(-4, 24, 2) / max(width, least)
    start, stop = int(max(start - slack[0], 0)), int(min(stop + slack[1], size))
    drift = arrival.drift_at(np.linspace(start, stop, 8))
    floor = float(scene.reception.density_at(centre, np.array([start, stop])).min()) * rng.lognormal(0, 0.1)
    if stop - start < 128 or not floor:
        return None
    drawn = min(max(width * rng.lognormal(0, 0.17), least) + np.ptp(drift), 1)
    band = Band(wrap(centre + drift.mean() + rng.normal(0, 0.04) * drawn), drawn)
    is_resolved = bool(drawn > 3 * least)
    return Detection(start, stop, band, floor, arrival.power, start > 0, stop < size, is_resolved, onset=start)
