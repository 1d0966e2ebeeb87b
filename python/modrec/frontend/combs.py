"""Recognises a comb of peaks as one signal: the lines of a periodic signal, or the tones of a many-tone FSK."""

import numpy as np

from modrec.frontend.band import Band, hull_of, wrap
from modrec.frontend.kinship import Kinship
from modrec.frontend.peaks import Part, Spectrum

_LINE_BINS = 8


def find_comb(spectrum: Spectrum, kinship: Kinship, seed: Part, free: list[Part]) -> tuple[list[Part], bool]:
    """Return the evenly spaced run of peaks around `seed`, and whether it is one signal.

    Two teeth say little about each other, so one half of the run is tested against the other.
    """
    peers = [part for part in free if part.power > 0.02 * seed.power and 1 / 3 < part.core.width / seed.core.width < 3]
    if len(peers) < 3:
        return [], False
    teeth = sorted([seed, *peers], key=lambda part: wrap(part.core.centre - seed.core.centre))
    gaps = np.diff([wrap(part.core.centre - seed.core.centre) for part in teeth])
    place, size = teeth.index(seed), spectrum.size
    nearby = np.sort(gaps[max(place - 2, 0) : place + 2])
    pitch = max(nearby[1] if len(nearby) >= 3 else nearby[0], 1 / size)
    are_lines = seed.core.width * size < _LINE_BINS
    if not are_lines and pitch > 12 * seed.core.width:
        return [], False
    uneven = (gaps < 0.5 * pitch) | (np.abs(gaps - pitch * np.round(gaps / pitch)) > 0.2 * pitch + 2 / size)

    run: list[Part] = []
    for most_missing in (3, 0):
        breaks = np.flatnonzero(uneven | (gaps > (most_missing + 1.5) * pitch))
        first, last = max(breaks[breaks < place], default=-1) + 1, min(breaks[breaks >= place], default=len(gaps))
        if last - first < 3 or last + 1 - first == len(run):
            break
        run = teeth[first : last + 1]
        # Close lines are periodic within the excerpt, so that chance is no guide to their correlation.
        dense = are_lines and len(run) >= 6 and pitch * size < 48
        kin = _correlation_of_halves(spectrum, kinship, run, dense)
        if (abs(kin) if are_lines else -kin) > (0.2 if dense else 0.4):
            return run, True
    return run, False


def _correlation_of_halves(spectrum: Spectrum, kinship: Kinship, run: list[Part], trusted: bool) -> float:
    powers = np.cumsum([part.power for part in run])
    middle = min(int(np.abs(powers - powers[-1] / 2).argmin()), len(run) - 2) + 1
    low, high = hull_of(part.core for part in run[:middle]), hull_of(part.core for part in run[middle:])
    span, spare = low.hull(high), max(low.gap(high), 0)
    if sum(part.power for part in spectrum.parts if span.holds(part.core.centre)) > 1.7 * powers[-1]:
        return 0.0  # something else among the teeth would decide the test
    return kinship.envelope_correlation(
        Band(low.centre, low.width + spare), Band(high.centre, high.width + spare), trusted
    )


def rest_of_comb(spectrum: Spectrum, seed: Part, teeth: list[Part], free: list[Part]) -> list[Part]:
    """Follow a comb outwards, past its ragged places and down its faint tails."""
    span, rest = hull_of(part.core for part in teeth), []
    pitch = float(np.median(np.diff(sorted(wrap(part.core.centre - span.centre) for part in teeth))))
    slack = pitch * (12 if len(teeth) >= 10 else 3 if seed.core.width * spectrum.size < _LINE_BINS else 0)
    slack = min(slack, max(2.2 * pitch, 0.08 * span.width))
    for part in sorted(free, key=lambda part: part.core.gap(span)):
        toothlike = part.core.width < 3 * seed.core.width + slack / 2 and part.power < 30 * seed.power
        if toothlike and part.core.gap(span) < slack:
            span = span.hull(part.core)
            rest.append(part)
    return rest
