"""Labels what the front end found by its overlap with a scene's truth."""

from collections.abc import Sequence

from modrec.frontend.band import Band, wrap
from modrec.frontend.grouping import CLIPPING_ORDERS
from modrec.frontend.views import MIN_TIME_BANDWIDTH
from modrec.frontend.wideband import Candidate
from modrec.records.labels import NOISE
from modrec.records.truth import Truth


def label_of(candidate: Candidate, truths: Sequence[Truth]) -> str | None:
    """Return the mode that a candidate shows, `noise` for a false alarm, or None where it is not clear.

    The truths must be at a sample rate of 1, over noise of unit power.
    """
    measured = candidate.measurement
    seen, length = measured.modulation, measured.stop - measured.start
    unclear = False
    for truth in truths:
        share_of_time = (min(measured.stop, truth.sample_stop) - max(measured.start, truth.sample_start)) / length
        if share_of_time < 0.02 or truth.label == NOISE:
            continue
        band = Band(truth.freq_offset_hz, truth.bandwidth_hz)
        power = 10 ** (truth.snr_db / 10) * band.width
        shown = Band(seen.centre, min(1.5 * max(seen.width, MIN_TIME_BANDWIDTH / length), 1))
        if not shown.overlap(band):
            # Sidelobes and splatter are noise. A harmonic is a true copy of the signal, and is left out.
            copies = (
                Band(wrap(order * band.centre), abs(order) * band.width) for order in (-1, 3, 9, *CLIPPING_ORDERS)
            )
            copied = any(shown.overlap(copy) for copy in copies) and measured.snr_db(seen) > 3
            unclear |= (
                copied or measured.power > 0.1 * power or measured.line is not None
            ) and not candidate.sighting.fills
        elif power * share_of_time < 0.15 * measured.floor * seen.width + 0.1 * measured.power:
            unclear |= seen.width < 6 * band.width or truth.label == "AM"
        elif share_of_time > 0.25 and (label := _label_of_match(truth, band, shown, measured.power / power, length)):
            return label
        else:
            unclear = True
    return None if unclear else NOISE


def _label_of_match(truth: Truth, band: Band, shown: Band, share_of_power: float, length: int) -> str | None:
    if truth.label == "CW":
        return "CW" if share_of_power > 0.3 else None
    if truth.label in ("AM", "NBFM", "WBFM") and shown.width < band.width / 8:
        return None  # a pause, or sidebands lost in the noise
    if truth.label in ("AM", "DSB", "SSB", "NBFM"):
        return truth.label if share_of_power > 0.15 and band.width * length > 40 else None
    if share_of_power > 0.35 and shown.width < 10 * band.width and band.width * length > 12:
        carrier_led = truth.label in ("OOK", "4ASK", "8ASK", "Barker")
        return truth.label if shown.overlap(band) > (0.15 if carrier_led else 0.6) * band.width else None
    return None
