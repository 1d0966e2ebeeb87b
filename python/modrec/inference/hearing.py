"""Runs a wideband model over some samples, and keeps what its network saw of each signal."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator

from modrec.datasets.examples import Examples
from modrec.frontend.band import Band
from modrec.frontend.inputs import stacked
from modrec.inference.model import Model
from modrec.inference.observations import Observation
from modrec.inference.stretch import Stretch
from modrec.inference.tracks import Verdict
from modrec.signals.shaping import gaussian_noise

_LONG = 700  # duration times bandwidth, from which parts of a signal can stand for it
_LOWEST_SNR_DB = 9
HELD_OUT = 0.3


class Spot(NamedTuple):
    """Where a transmission lies, in samples and cycles a sample."""

    track: int
    label: str
    band: Band
    start: int
    stop: int
    power: float

    @property
    def energy(self) -> float:
        return self.power * (self.stop - self.start)

    def is_near(self, centre: float) -> bool:
        """Allow for a frequency as a person reads it off a waterfall."""
        return abs(self.band.centre - centre) < max(0.75 * self.band.width, 0.005)


def heard(model: Model, samples: np.ndarray, samples_per_second: float) -> list[Verdict]:
    stretch = Stretch(model, int(samples_per_second), count(), samples.dtype.kind == "f", keeps_details=True)
    return stretch.push(samples) + stretch.finish()


def examples_seen(observations: Sequence[Observation], target: int) -> Examples:
    inputs = stacked([seen.views for seen in observations if seen.views])
    return Examples(
        {name: torch.from_numpy(values) for name, values in inputs.items()}, torch.full((len(observations),), target)
    )


def energy(seen: Observation) -> float:
    return seen.power * (seen.stop - seen.start)


def strongest_track(spots: Sequence[Spot], band: Band | None, num_samples: int) -> int | None:
    """Return the track with the most energy in a band. Without one, a carrier that never stops is the receiver's."""
    energies: dict[int, float] = defaultdict(float)
    carriers: dict[int, int] = defaultdict(int)
    for spot in spots:
        if band is None or band.overlap(spot.band) > 0.5 * min(band.width, spot.band.width):
            energies[spot.track] += spot.energy
            carriers[spot.track] += (spot.stop - spot.start) * (spot.label == "CW")
    tracks = [track for track in energies if band or carriers[track] < 0.5 * num_samples]
    return max(tracks, key=energies.__getitem__, default=None)


def strongest(verdicts: Sequence[Verdict], band: Band | None, num_samples: int) -> list[Verdict]:
    spots = [
        Spot(own.track, own.decision.label, (seen := own.observation).occupied, seen.start, seen.stop, seen.power)
        for own in verdicts
    ]
    best = strongest_track(spots, band, num_samples)
    return [verdict for verdict in verdicts if verdict.track == best]


def noisier(rng: Generator, samples: np.ndarray, seen: Observation) -> np.ndarray:
    """Now and then, add noise that takes the signal part of the way down to the lowest SNR worth learning from."""
    spare_db = 10 * np.log10(seen.power / (seen.floor * seen.occupied.width)) - _LOWEST_SNR_DB
    power = seen.floor * (10 ** (max(spare_db, 0.5) * rng.random() * (rng.random() < 0.6) / 10) - 1)
    noise = gaussian_noise(rng, len(samples)) * np.float32(power**0.5)
    return samples + (noise.real if samples.dtype.kind == "f" else noise)


def heard_again(
    model: Model, samples: np.ndarray, samples_per_second: float, track: Sequence[Observation], rng: Generator
) -> Iterator[tuple[Observation | None, bool]]:
    """Yield, without end, a track as it is heard in random parts under more noise, and whether that part is held out.

    A held-out part comes from the end of a long signal, which the others never reach.
    """
    weights = np.array([energy(seen) for seen in track])
    for number in count():
        seen, is_held = track[rng.choice(len(track), p=weights / weights.sum())], number % 4 == 3
        band, start, length = seen.sidebands.hull(seen.occupied), seen.start, seen.stop - seen.start
        if length * band.width > _LONG:
            edge = int(length * (1 - HELD_OUT))
            start, room = (start + edge, length - edge) if is_held else (start, edge)
            length = min(int(room * rng.uniform(0.4, 1)), int(rng.uniform(800, 6000) / band.width))
            start += int(rng.integers(room - length + 1))
            first, stop = start, start + length
        else:
            margin = int(rng.uniform(0.3, 1) * length) + 1500
            first, stop = max(start - margin, 0), start + length + margin
        found = [
            verdict.observation
            for verdict in heard(model, noisier(rng, samples[first:stop], seen), samples_per_second)
            if verdict.observation.power > 0.3 * seen.power
            and verdict.observation.start < start + length - first
            and verdict.observation.stop > start - first
            and band.scaled(1.5).overlap(verdict.observation.occupied)
        ]
        yield max(found, key=energy, default=None), is_held
