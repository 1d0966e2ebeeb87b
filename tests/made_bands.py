"""Hand-made bands with their truth, and stand-ins for the detector network. Units are samples and cycles a sample."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy import fft, special

from modrec.datasets.detector_targets import targets_of
from modrec.detection.detection import Detection
from modrec.detection.maps import Output
from modrec.detection.noise_floor import NoiseFloor
from modrec.detection.pyramid import Pyramid
from modrec.detection.tiles import Tile
from modrec.dsp.band import Band, wrap
from modrec.dsp.intake import Intake
from modrec.features.inputs import stacked
from modrec.features.measurement import measure
from modrec.features.wideband import extract_features
from modrec.signals.air import AirScene
from modrec.signals.arrival import Arrival
from modrec.signals.receiver import Reception
from modrec.signals.scenes import Emitter, render
from modrec.signals.shaping import gaussian_noise, phasor

CPU = torch.device("cpu")


@dataclass(frozen=True)
class Sender:
    """A flat spectrum `snr_db` over the noise, from each start to each stop. CW is a tone of the same power."""

    centre: float
    width: float
    bursts: list[tuple[int, int]] | None = None
    snr_db: float = 20
    label: str = "QPSK"


def noise(num_samples, seed=0):
    return gaussian_noise(np.random.default_rng(seed), num_samples)


def band_of(num_samples, *senders):
    """Return a scene in noise of unit density, from an ideal receiver."""
    samples, arrivals = noise(num_samples), []
    for seed, sender in enumerate(senders, 1):
        centre, width, density = sender.centre, sender.width, 10 ** (sender.snr_db / 10)
        if sender.label == "CW":
            wave = phasor(centre * np.arange(num_samples)) * np.sqrt(width)
        else:
            is_inside = np.abs(wrap(fft.fftfreq(num_samples) - centre)) < width / 2
            wave = fft.ifft(noise(num_samples, seed) * is_inside, norm="ortho")
        bursts = np.array(sender.bursts or [(0, num_samples)])
        for start, stop in bursts:
            samples[start:stop] += wave[start:stop] * np.sqrt(density)
        place = centre, width, (centre, width), np.zeros(2)
        arrivals.append(Arrival(sender.label, None, bursts, *place, num_samples, density * width))
    return AirScene(1.0, Reception(samples, (0.0, 1.0), [], np.ones(4096), np.ones(1), 0.0), arrivals)


def detection(start, stop, centre=0.1, width=0.1, power=10.0, opens=True, closes=True, **more):
    return Detection(start, stop, Band(centre, width), 1.0, power, opens, closes, **{"onset": start} | more)


def tiles_of(samples, size, rate_hz=1e6):
    (level,) = (own for own in Pyramid(rate_hz, Intake.of(samples, int(rate_hz))).levels() if own.size == size)
    return list(level.tiles())


def made_tile(power, stop_row=104, is_finest=False):
    """Return a tile of these rows over a floor of 1. It decides on all but eight rows at each end."""
    power, floor = power.astype(np.float32), NoiseFloor()
    floor.update(np.ones_like(power), len(power))
    peaks, fresh = np.sqrt(power.mean(1)), range(stop_row - 56, stop_row - 8)
    return Tile(power, peaks, floor.update(power, 48), [], stop_row, fresh, is_finest)


class StandIn:
    """A network that returns `maps_of(tile, first_bin, num_bins)`. `crops` has the size and place of each run."""

    def __init__(self, monkeypatch, maps_of):
        self._maps_of, self.crops, crop = maps_of, [], Tile.crop

        def noted(tile, bins):
            self._latest = tile, np.split(bins, 1 + np.flatnonzero(np.diff(bins) != 1))
            return crop(tile, bins)

        monkeypatch.setattr(Tile, "crop", noted)

    def __call__(self, inputs):
        tile, runs = self._latest
        assert all(np.isfinite(values).all() for values in inputs.values())
        self.crops += [(tile.size, run[0], len(run)) for run in runs]
        maps = np.concatenate([self._maps_of(tile, run[0], len(run)) for run in runs], 2)[: len(Output)]
        maps[: Output.CENTRE] = special.logit(maps[: Output.CENTRE].clip(1e-4, 1 - 1e-4))
        return maps[None]


def perfect_network(monkeypatch, scene):
    return StandIn(monkeypatch, lambda *crop: targets_of(scene, *crop))


def classifier_inputs(labels):
    """Return the classifier's inputs for a signal of each label, cut out where the truth has it."""
    examples = []
    for seed, label in enumerate(labels):
        scene = render([Emitter(label, 0.1, 0.1, 12 + seed % 15)], 12_000, 1, seed)
        intake = Intake.of(scene.samples, 100_000)
        band = Band(scene.truths[0].freq_offset_hz, max(1.2 * scene.truths[0].bandwidth_hz, 0.01))
        found = Detection(0, len(scene.samples), band, 1e-4, 1.0, opens=False, closes=False)
        examples.append(extract_features(measure(intake.channelizer, found), found).arrays)
    return stacked(examples)
