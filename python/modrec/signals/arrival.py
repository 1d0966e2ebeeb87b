"""The truth about one transmitter in a simulated band."""

from dataclasses import dataclass

import numpy as np

from modrec.records.truth import Truth


@dataclass(frozen=True, eq=False)
class Arrival:
    """A transmitter as it reaches the receiver. Units are the scene's samples, and cycles a sample.

    Attributes:
        bursts: The start and the stop of each transmission, shape (count, 2).
        centre, width: The band that holds 95% of the power, an AM carrier not counted.
        extent: The centre and width of the box that a person would draw: 98%, with no carrier counted.
        drift: What is added to both centres, at evenly spaced times through the `num_samples` of the scene.
        power: While it is on, over the noise density.
    """

    label: str
    system: str | None
    bursts: np.ndarray
    centre: float
    width: float
    extent: tuple[float, float]
    drift: np.ndarray
    num_samples: int
    power: float
    symbol_rate: float | None = None

    def drift_at(self, samples: np.ndarray) -> np.ndarray:
        return np.interp(samples, np.linspace(0, self.num_samples, len(self.drift)), self.drift)

    def truths(self, number: int, rate_hz: float) -> list[Truth]:
        """A transmission that drifts is given the whole band that it passes through."""
        truths, symbol_rate_hz = [], self.symbol_rate and self.symbol_rate * rate_hz
        for start, stop in self.bursts.tolist():
            drift = self.drift_at(np.linspace(start, stop, 32))
            width = max(self.width, 4 / max(stop - start, 4))
            centre = (self.centre + (drift.min() + drift.max()) / 2 + 0.5) % 1 - 0.5
            band_hz = float(centre * rate_hz), float(min(width + np.ptp(drift), 1) * rate_hz)
            snr_db = float(10 * np.log10(self.power / width))
            truths.append(Truth(self.label, start, stop - start, *band_hz, snr_db, symbol_rate_hz, number, self.system))
        return truths
