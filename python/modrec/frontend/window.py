"""The stretch of the stream that is being searched, and the questions that the detector asks of it."""

from dataclasses import dataclass

import numpy as np

from modrec.frontend.band import Band
from modrec.frontend.history import History
from modrec.frontend.kinship import Kinship
from modrec.frontend.peaks import Spectrum
from modrec.frontend.spectrograms import MIN_ROWS, Spectrograms


@dataclass(frozen=True)
class Window:
    """Samples before `fresh` were in the window before too. No burst has a gap of more than `longest_gap`."""

    spectrograms: Spectrograms
    history: History
    fresh: int
    longest_gap: int
    last: bool  # the stream ends here

    @property
    def start(self) -> int:
        return self.spectrograms.start

    @property
    def stop(self) -> int:
        return self.spectrograms.stop

    @property
    def steady_size(self) -> int:
        return self.spectrograms.finest_size(self.stop - self.start, MIN_ROWS)

    def is_real(self, density: float) -> bool:
        """Tell whether a density is clear of rounding errors and of a filter's stopband."""
        return density > 30 * self.spectrograms.least

    def kinship(self, start: int, stop: int, busiest: int | None = None) -> Kinship:
        return Kinship(self.history, start, stop, busiest)

    def busiest(self, band: Band, start: int, stop: int) -> int:
        """Return a moment of a span at which a band is strong."""
        profile = self.spectrograms.profile(self.spectrograms.quickest_size(band.width), band, start, stop)
        means = [piece.mean() for piece in np.array_split(profile, min(len(profile), 12))]
        return start + int((np.argmax(means) + 0.5) / len(means) * (stop - start))

    def is_paired(self, band: Band, centre: float) -> bool:
        """Tell whether the steady spectrum is as strong in `band` as equally far on the other side of `centre`."""
        size = self.steady_size
        width = band.width + 4 / size
        places = Band(band.centre, width), Band(2 * centre - band.centre, width)
        here, there = (self.spectrograms.steady(size)[place.bins(size)].mean() for place in places)
        return bool(0.5 < here / there < 2)

    def steady_spectrum(self) -> Spectrum:
        size, test = self.steady_size, _FloorTest(self, self.start, self.stop)
        return Spectrum(
            self.spectrograms.steady(size),
            self.spectrograms.steady_averages(size),
            test,
            mean=self.spectrograms.power(size).mean(0),
        )

    def spectrum(self, start: int, stop: int, about: Band, relative: bool) -> Spectrum:
        """Return a span's spectrum, no finer than `about` needs: finer bins only break a signal into lines.

        A `relative` one shows only what rises above the steady spectrum.
        """
        spectrograms = self.spectrograms
        size = min(spectrograms.finest_size(stop - start, 6), spectrograms.quickest_size(about.width / 14))
        rows, background = spectrograms.rows(size, start, stop), spectrograms.background(size) if relative else None
        return Spectrum(rows.mean(0), len(rows), _FloorTest(self, start, stop), background)


@dataclass(frozen=True)
class _FloorTest:
    window: Window
    start: int
    stop: int

    def __call__(self, peak: Band, shelf: Band, density: float, likely: bool) -> bool:
        """Tell whether a shelf is noise that has nothing to do with the peak on it."""
        kinship = self.window.kinship(self.start, self.stop)
        centred = peak.width < 0.3 * shelf.width and peak.distance(shelf) < 0.15 * shelf.width
        if centred and kinship.sideband_power(peak, peak.width, shelf.width / 2) > 0.2 * density * shelf.width:
            return False
        if likely:
            return True
        noise_like = self.window.spectrograms.is_noise_like(shelf, self.start, self.stop)
        return noise_like and (shelf.width > 0.8 or not kinship.is_body_of(peak, shelf))
