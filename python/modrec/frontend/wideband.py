"""The streaming front end: samples in, measured signals out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from modrec.frontend.band import Band, wrap
from modrec.frontend.cancelling import checkpoint
from modrec.frontend.detection import Detector
from modrec.frontend.history import History
from modrec.frontend.intake import HISTORY_HOPS, Intake
from modrec.frontend.kinship import Kinship
from modrec.frontend.measurement import Measurement, measure
from modrec.frontend.sightings import Sighting, Strands, sightings_of
from modrec.frontend.views import Views, make_views
from modrec.frontend.window import Window

MIN_SAMPLES = 128  # anything shorter is a click


@dataclass
class Candidate:
    """A sighting that is measured only when asked, which must be while its window is valid.

    One that `is_settled` goes on from a signal that was firmly named, and gets a shorter look.
    """

    sighting: Sighting
    history: History
    is_settled: bool = False

    @cached_property
    def measurement(self) -> Measurement:
        return measure(self.history, self.sighting, self.is_settled)

    @property
    def is_line_at_zero(self) -> bool:
        """Whether much of its power is a line at 0 Hz that was not seen both to start and to stop, like a DC offset."""
        measured = self.measurement
        if measured.line is None or (self.sighting.onset > 0 and self.sighting.closes):
            return False
        return abs(wrap(measured.line)) < max(
            measured.excerpt.rate / len(measured.excerpt.samples), measured.passband.width / 128
        )

    @property
    def is_amplitude_modulated(self) -> bool:
        """Whether what surrounds a line at 0 Hz is in phase with it, and is not the doing of other signals.

        Around a DC offset, noise has no such leaning. But a receiver's gain, and so its offset, sags under each pulse.
        """
        band = Band(0, self.measurement.modulation.width)
        samples = self.measurement.excerpt.cut(band, 0, band.width)
        turned = samples.astype(complex) * np.conj(samples.mean())
        if turned.real.var() < turned.imag.var() * (1 + 8 / len(turned) ** 0.5):
            return False
        return not Kinship(self.history, self.measurement.start, self.measurement.stop).follows_the_rest(band)

    @cached_property
    def views(self) -> Views:
        checkpoint()
        return make_views(self.measurement, self.sighting)


class WidebandFrontEnd:
    """Two stages, which may run on two threads: `intake` makes windows, and `candidates` searches each in turn."""

    def __init__(self, samples_per_second: float, device: torch.device) -> None:
        self.intake = Intake(samples_per_second, device)
        hop = self.intake.hop
        self._detector = Detector(4 * (self.intake.interval - hop))
        self.strands = Strands(hop, self.intake.interval, (HISTORY_HOPS - 2) * hop)

    def candidates(self, window: Window) -> list[Candidate]:
        """Return the bursts that have ended, and the lasting signals that are due for a result."""
        found = self._detector.detect(window) if window.stop >= MIN_SAMPLES and window.stop > window.fresh else []
        ready = self.strands.update(sightings_of(found, window.start, window.stop), window)
        return [
            Candidate(sighting, window.history) for sighting in ready if sighting.stop - sighting.onset >= MIN_SAMPLES
        ]
