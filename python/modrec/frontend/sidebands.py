"""Finds the sidebands of a carrier. Those of AM can hold under 1% of the power, and be too faint to be peaks."""

import numpy as np

from modrec.frontend.band import Band, wrap
from modrec.frontend.kinship import Kinship
from modrec.frontend.peaks import Part, Spectrum


def find_sidebands(spectrum: Spectrum, kinship: Kinship, carrier: Part, free: list[Part]) -> Band | None:
    line = spectrum.holding(carrier.extent, spectrum.excess(carrier.extent, carrier.floor), 0.5)
    if line.width * spectrum.size > 5 or carrier.power / line.width < 16 * carrier.floor:
        return None
    edge = max(_continuum_edge(spectrum, kinship, carrier, line), _tones_edge(spectrum, kinship, carrier, line, free))
    # Sidebands can be found while the carrier is some 5 dB over the noise in their band.
    widest = min(carrier.power / carrier.floor / 6, 0.35)
    if not edge and widest * spectrum.size > 12 and carrier.power < 300 * carrier.floor:
        edge = kinship.faint_sidebands(line.scaled(1.5), min(widest, 1500 / spectrum.size))
    # Noise that is stronger in I than in Q looks like sidebands of a line at 0 Hz, but has no edge.
    if line.holds(0) and edge > 0.95 * min(widest, 1500 / spectrum.size, 0.3) and _is_flat(spectrum, line, edge):
        return None
    return Band(line.centre, 2 * edge) if edge else None


def _is_flat(spectrum: Spectrum, line: Band, edge: float) -> bool:
    sides = spectrum.sides(line.centre, 0)[:, 4 : max(round(edge * spectrum.size), 8)]
    return bool(np.median(sides[:, : sides.shape[1] // 2]) < 1.1 * np.median(sides[:, sides.shape[1] // 2 :]))


def _continuum_edge(spectrum: Spectrum, kinship: Kinship, carrier: Part, line: Band) -> float:
    """Search outwards, octave by octave, for power that is on both sides and coherent with the carrier."""
    size = spectrum.size
    sides = spectrum.sides(line.centre, carrier.floor)
    total, before, edge, inner = 0.0, 0.0, 0, 3 + round(line.width * size / 2)
    while (outer := min(max(2 * inner, 12), size // 2)) > inner + 2:
        ring = sides[:, inner:outer]
        each = max(ring.shape[1] // 8, 3)
        scatter = carrier.floor * np.sqrt(2 * each / spectrum.num_averages)
        # Keep the lower side, so that a neighbour on one side drops out.
        sums = np.add.reduceat(ring, np.arange(0, ring.shape[1], each), 1)
        folded = np.minimum(sums.mean(0), sums.min(0) + 1.5 * scatter)
        power = 2 * float(folded.sum()) / size
        if total > 0.1 * carrier.power:
            if before < 0.3 * total and power > 1.2 * before:
                break  # keying sidebands only fall away; this is a pair of harmonics
            if ring.sum() / size > max(8 * power, 0.3 * carrier.power):
                break  # something strong on one side: another tone of the same FSK, or a neighbour
        shows = folded.sum() > 2.2 * scatter * np.sqrt(len(folded)) + 0.04 * carrier.floor * ring.shape[1]
        if not shows or power < 0.04 * total:
            if total > 0.002 * carrier.power and inner > max(3 * edge, 48):
                break
        elif kinship.sideband_power(line, inner / size, outer / size) > 0.3 * power:
            total += power
            beyond = np.cumsum(folded[::-1])[::-1] * 2 / size
            edge = min(inner + each * int(np.count_nonzero(beyond > 0.02 * total)), outer)
        elif power > 0.2 * carrier.power or (total and inner > 24):
            break
        before, inner = power, outer
    return edge / size


def _tones_edge(spectrum: Spectrum, kinship: Kinship, carrier: Part, line: Band, free: list[Part]) -> float:
    """Search for the pairs of lines that audio tones put beside a carrier."""
    size, edge = spectrum.size, 0.0
    lines = [part for part in free if part.core.width * size < 8 and part.power < carrier.power]
    offsets = np.array([wrap(part.core.centre - line.centre) for part in lines])
    clipping = [abs(wrap(order * line.centre)) for order in (4, 8)]  # these harmonics are mirrored about it too
    pairs = []
    for upper in np.flatnonzero(offsets > 0):
        offset, lower = float(offsets[upper]), int(np.abs(offsets + offsets[upper]).argmin())
        paired = abs(offset + offsets[lower]) * size < 2 and 0.3 < lines[upper].power / lines[lower].power < 3
        if paired and min(abs(offset - other) for other in clipping) * size > 6:
            pairs.append((offset, lines[upper].power))
    for offset, power in sorted(pairs)[:12]:
        if (edge and offset > 12 * edge) or kinship.sideband_power(line, 0.9 * offset, 1.1 * offset) < 0.7 * power:
            break
        edge = offset + 2 / size
    return edge


def find_swing(spectrum: Spectrum, band: Band, floor: float) -> tuple[Band, float]:
    """Return how far FM swings in its louder moments, which the steady spectrum leaves out, and its mean power."""
    each = max(round(band.width * spectrum.size / 16), 1)
    sides = spectrum.sides(band.centre, floor)[:, : 12 * max(round(band.width * spectrum.size), 16)]
    sums = sides[:, : sides.shape[1] // each * each].reshape(2, -1, each).sum(2)
    folded, inner = sums.min(0), max(round(band.width * spectrum.size / 2 / each), 1)
    # Go outwards to the floor, or to the valley before a neighbour.
    tail = folded[inner:]
    ends = np.flatnonzero(
        (tail < floor * each) | (sums.max(0)[inner:] > 6 * np.minimum.accumulate(tail) + floor * each)
    )
    held = np.cumsum(np.maximum(folded[: inner + min(ends, default=len(tail))], 0))
    edge = (np.searchsorted(held, 0.995 * held[-1]) + 1) * each / spectrum.size
    return band.hull(Band(band.centre, min(2 * edge, 1))), float(sums[:, : len(held)].sum()) / spectrum.size
