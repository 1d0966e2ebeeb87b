"""Labels what the detector found by its overlap with a scene's truth."""

import numpy as np

from modrec.detection.detection import Detection
from modrec.dsp.band import Band, wrap
from modrec.features.measurement import Measurement
from modrec.networks.verifier import Role
from modrec.records.labels import NOISE, VOICE_MODES
from modrec.signals.air import AirScene
from modrec.signals.arrival import Arrival

_COPIES = (-1, -3, 5, -7, 3, 9)  # multiples of its frequency at which a receiver repeats a strong signal
_LEAST_TO_NAME = 16  # time-bandwidth product
_SLIGHT = 0.2  # a share of the power in a box that does not change what the box holds


def _band(arrival: Arrival, detection: Detection) -> Band:
    drift = arrival.drift_at(np.array([detection.start, detection.stop]))
    return Band(arrival.extent[0] + drift.mean(), min(arrival.extent[1] + np.ptp(drift), 1))


def _share_of_time(arrival: Arrival, detection: Detection) -> float:
    return float(
        np.diff(arrival.bursts.clip(detection.start, detection.stop)).sum() / (detection.stop - detection.start)
    )


def _is_scrap(arrival: Arrival, detection: Detection) -> bool:
    """A pulse or two of a long burst cannot be named, and would hide the rest from a finer spectrogram."""
    length, (starts, stops) = detection.stop - detection.onset, arrival.bursts.T
    burst = (stops - starts)[(starts < detection.stop) & (detection.start < stops)].max()
    return arrival.label != "CW" and length * arrival.extent[1] < _LEAST_TO_NAME and 3 * length < burst


def owner_of(detection: Detection, scene: AirScene) -> Arrival | str | None:
    """Return the transmitter that a box is of, `noise` for none or for several, or None where it is not clear."""
    box, powers, inside = detection.band, [], []
    for arrival in (own for own in scene.arrivals if abs(wrap(own.extent[0] - box.centre)) < own.reach + box.width):
        if box.scaled(1.2).overlap(band := _band(arrival, detection)) and (on := _share_of_time(arrival, detection)):
            powers.append(arrival.power * on * box.scaled(1.2).overlap(band) / band.width)
            inside.append((arrival, band, on))
    if sum(powers) < _SLIGHT * box.width:
        return NOISE
    arrival, band, on = inside[int(np.argmax(powers))]
    if max(powers) < (1 - _SLIGHT) * sum(powers):
        return NOISE if max(powers) < 0.65 * sum(powers) and detection.is_resolved else None
    is_line = band.width < box.width and (arrival.label == "CW" or not detection.is_resolved)
    least_likeness = 0.15 if arrival.label in VOICE_MODES or arrival.label == "OOK" else 0.35
    if (is_line or box.likeness(band) > least_likeness) and on > 0.2 and not _is_scrap(arrival, detection):
        return arrival
    return NOISE if not band.scaled(0.9).holds(box.centre) and box.width < band.width else None


def _is_pause(owner: Arrival, measured: Measurement) -> bool:
    return owner.label not in ("CW", "OOK", "4ASK", "8ASK") and measured.modulation.width < owner.extent[1] / 10


def role_of(owner: Arrival | str | None, measured: Measurement) -> Role:
    if not isinstance(owner, Arrival) or owner.label == NOISE:
        return Role.ARTEFACT
    return Role.TONE if owner.label == "CW" or _is_pause(owner, measured) else Role.TRANSMITTER


def label_of(owner: Arrival | str, detection: Detection, measured: Measurement, scene: AirScene) -> str | None:
    """Return the class that the measured samples show, or None where they would mislead."""
    if isinstance(owner, Arrival):
        return None if _is_pause(owner, measured) else owner.label
    if measured.line is not None and not detection.fills:
        return None if detection.is_resolved else "CW"  # such as the receiver's DC offset
    # A mirror image or a harmonic is a true copy of its signal, which only the detector can tell from it.
    for arrival in scene.arrivals:
        if arrival.power > 100 * detection.band.width and _share_of_time(arrival, detection):
            band = _band(arrival, detection)
            copies = (Band(order * band.centre, abs(order) * band.width) for order in _COPIES)
            if any(detection.band.likeness(copy) > 0.2 for copy in copies) and not detection.band.overlap(band):
                return None
    return NOISE
