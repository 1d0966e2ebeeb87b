"""Makes the detector's examples: crops of the spectrograms of simulated bands, with their targets."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.random import Generator

from modrec.datasets.detector_targets import RESOLVED_BINS, Target, share_on, targets_of
from modrec.datasets.shards import TARGETS
from modrec.detection.gate import active_chunks
from modrec.detection.pyramid import Pyramid
from modrec.detection.tiles import CHUNK, Tile
from modrec.dsp.intake import Intake
from modrec.signals.air import SHARES, AirScene, random_scene
from modrec.signals.sound import Audio

CROP_BINS = 128
INPUT_OFFSET_DB, INPUT_STEPS_EACH_DB, TARGET_STEPS = 44, 2, 32  # examples are kept as signed bytes
_PER_LEVEL = 4.2  # crops around signals that a spectrogram resolves, from each scene


def crops_of(rng: Generator, scene: AirScene) -> Iterator[dict[str, np.ndarray]]:
    """Yield a few crops from each spectrogram: around signals, and wherever else the gate would open."""
    size = len(scene.samples)
    # The rate decides how many spectrograms there are, and how far apart the tiles of the finest lie.
    rate_hz = size / rng.choice([0.05, 1, 6])
    for level in Pyramid(rate_hz, Intake.of(scene.samples, size)).levels():
        tiles = list(level.tiles())
        for tile, middle in _places(rng, scene, tiles) if tiles else ():
            if rng.random() < 0.15:  # as in the finest spectrograms
                tile = replace(tile, finer=tile.finer[: rng.integers(2)])
            first = (middle + int(rng.integers(-30, 31)) if tile.size > 64 else 32) - CROP_BINS // 2
            targets = targets_of(scene, tile, first, CROP_BINS)
            edge = CHUNK // 2
            targets[Target.WEIGHT, :, :edge] = targets[Target.WEIGHT, :, -edge:] = 0
            inputs = tile.crop(first + np.arange(CROP_BINS)).items()
            stored = {name: (values - INPUT_OFFSET_DB) * INPUT_STEPS_EACH_DB for name, values in inputs}
            stored[TARGETS] = targets * TARGET_STEPS
            yield {name: values.round().clip(-128, 127).astype(np.int8) for name, values in stored.items()}


def _places(rng: Generator, scene: AirScene, tiles: list[Tile]) -> Iterator[tuple[Tile, int]]:
    size, picked = tiles[0].size, rng.permutation(len(tiles))[:7]
    own, others = list[tuple[Tile, int]](), list[tuple[Tile, int]]()
    for tile in (tiles[number] for number in picked):
        for number in rng.permutation(len(scene.arrivals))[:4]:
            arrival = scene.arrivals[number]
            if share_on(arrival, tile).any():
                bins = arrival.extent[1] * size
                centre = arrival.extent[0] + arrival.drift_at(np.array(tile.stop_row * tile.row_length))
                middle = int((centre + 0.5) * size + (bins > 84) * bins * rng.uniform(-1.2, 1.2))
                (own if 0.6 * RESOLVED_BINS < bins < 64 else others).append((tile, middle))
        if len(active := np.flatnonzero(active_chunks(tile))):
            others.append((tile, int(rng.choice(active)) * CHUNK))
    for places, mean in ((own, _PER_LEVEL * (1 + len(own) / 16)), (others, 2.8)):
        yield from (places[number] for number in rng.permutation(len(places))[: int(mean + rng.random())])


def random_crops(library: Path | None, shares: Mapping[str, float], rng: Generator) -> Iterator[dict[str, np.ndarray]]:
    return crops_of(rng, random_scene(rng, Audio(library), SHARES | dict(shares)))
