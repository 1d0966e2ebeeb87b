"""Cuts captures out of a stream: the signal, and some of the noise around it in time and frequency."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy import fft

from modrec.frontend.band import Band, wrap
from modrec.inference.api import stream_results
from modrec.inference.hearing import Spot, strongest_track
from modrec.inference.model import Model
from modrec.io.recording import Annotation, Recording
from modrec.learner.capture import MOST_SAMPLES, About, Capture
from modrec.records.errors import ModrecError
from modrec.records.result import Result
from modrec.records.seconds import samples_in_a_second
from modrec.records.tuning import Tuning
from modrec.records.units import figure_of, place_of

Read = Callable[[int, int], np.ndarray]  # from a first sample and a count
MOST_READ = 1 << 25
_MOST_KEPT = 1 << 20  # samples of a narrowed capture
_ROOM = 16  # a narrowed capture is at least this many times as wide as its signal
_MOST_DECIMATION = 256


def spot_of(result: Result, rate_hz: float | None) -> Spot:
    band = Band(result.freq_offset_hz / (rate_hz or 1), result.bandwidth_hz / (rate_hz or 1))
    return Spot(
        result.track, result.label, band, result.sample_start, result.sample_stop, 10 ** (result.power_dbfs / 10)
    )


def _decimation(band: Band) -> int:
    return min(1 << max(math.floor(-math.log2(_ROOM * band.width)), 0), _MOST_DECIMATION)


def captured(samples: np.ndarray, tuning: Tuning, band: Band | None, about: About, may_narrow: bool) -> Capture:
    """Only a wideband model's captures may be narrowed: a frame model needs the rate that it sees."""
    is_real, rate_hz, centre_hz = samples.dtype.kind == "f", tuning.sample_rate_hz, tuning.center_freq_hz
    samples = np.nan_to_num(samples, posinf=0, neginf=0)
    factor = _decimation(band) if band and may_narrow and not is_real else 1
    if band and factor > 1:
        kept = fft.next_fast_len(-(-len(samples) // factor))
        middle = round((band.centre - 1 / 8 / factor) * kept * factor)  # off 0 Hz, where a line is the receiver's
        bins = (middle + fft.fftfreq(kept, 1 / kept).round().astype(int)) % (kept * factor)
        samples = fft.ifft(fft.fft(samples, kept * factor)[bins])[: len(samples) // factor] / factor
        shift = middle / (kept * factor)
        band = Band(wrap(band.centre - shift) * factor, band.width * factor)
        centre_hz = centre_hz + shift * rate_hz if centre_hz and rate_hz else None
        rate_hz = samples_in_a_second(rate_hz) / factor
    edges = band and (max(band.centre - band.width / 2, -1), min(band.centre + band.width / 2, 1))
    about = about.changed(sample_rate_hz=rate_hz, center_freq_hz=centre_hz, band=edges, real=is_real)
    return Capture(about, samples[:MOST_SAMPLES].astype(np.float32 if is_real else np.complex64))


def capture_of(
    track: Sequence[Spot], read: Read, bounds: tuple[int, int], tuning: Tuning, about: About, may_narrow: bool
) -> Capture:
    """Take as much of a track as fits, around its strongest part and within `bounds`."""
    best = max(track, key=lambda spot: spot.energy)
    band, most = (
        best.band.scaled(1.5),
        min(_MOST_KEPT * (_decimation(best.band.scaled(1.5)) if may_narrow else 1), MOST_READ),
    )
    margin = min(max(int(300 / band.width), (best.stop - best.start) // 4, 2000), most // 8)
    start = max(min(spot.start for spot in track) - margin, min(best.start - margin, best.stop - most // 2), bounds[0])
    stop = min(max(spot.stop for spot in track) + margin, start + most, bounds[1])
    return captured(read(start, stop - start), tuning, band, about, may_narrow)


def described(result: Result, tuning: Tuning, count: int) -> str:
    figures = f"{figure_of(result.bandwidth_hz, tuning)} wide, {result.snr_db:.0f} dB"
    return (
        f"{result.label} at {place_of(result, tuning)}, {figures}, heard {'once' if count == 1 else f'{count} times'}"
    )


def _chosen_annotations(annotations: Sequence[Annotation], label: str) -> list[Annotation]:
    """Those that carry the label or, where no labels tell them apart, all."""
    own = [annotation for annotation in annotations if annotation.label == label]
    return own or (list(annotations) if len({annotation.label for annotation in annotations}) == 1 else [])


def band_at(freq_hz: float, tuning: Tuning) -> Band:
    """A frequency is absolute where that puts it in the band, and otherwise an offset from the centre."""
    rate_hz = tuning.sample_rate_hz or 1
    offset_hz = min(freq_hz - (tuning.center_freq_hz or 0), freq_hz, key=abs)
    return Band(offset_hz / rate_hz, 1e-6)


def captures_in(
    recording: Recording, wideband: Model, about: About, freq_hz: float | None = None, may_narrow: bool = True
) -> Iterator[tuple[Capture, str]]:
    """Yield the annotated signals, or the one at `freq_hz`, or the strongest, each with what it is in words."""
    results, segments = list(stream_results(recording, wideband)), recording.segments()
    places = [next(own for own in segments if result.sample_start < own[1]) for result in results]
    spots = [spot_of(result, tuning.sample_rate_hz) for result, (_, _, tuning) in zip(results, places, strict=True)]
    annotations = [] if freq_hz is not None else _chosen_annotations(recording.annotations, about.label)
    choices: list[tuple[list[Spot], Band | None, Annotation | None]] = [
        (
            [
                spot
                for spot in spots
                if spot.start < note.sample_start + note.sample_count and note.sample_start < spot.stop
            ],
            note.band and Band(*note.band),
            note,
        )
        for note in annotations[:64]
    ]
    is_taken = False
    for candidates, band, note in choices or [(spots, None, None)]:
        if freq_hz is not None:
            at = {spot: band_at(freq_hz, place[2]) for spot, place in zip(spots, places, strict=True)}
            candidates = [spot for spot in spots if spot.is_near(at[spot].centre)]
            band = Band(0, 1)
        number = strongest_track(candidates, band, recording.num_samples)
        if not (track := [spot for spot in candidates if spot.track == number]):
            continue
        best = spots.index(max(track, key=lambda spot: spot.energy))
        start, stop, tuning = places[best]
        if note:
            margin = note.sample_count // 8 if may_narrow else 0
            start, stop = (
                max(start, note.sample_start - margin),
                min(stop, note.sample_start + note.sample_count + margin),
            )
        is_taken = True
        yield (
            capture_of(track, recording.samples, (start, stop), tuning, about, may_narrow),
            described(results[best], tuning, len(track)),
        )
    if not is_taken:
        where = " at that frequency" if freq_hz is not None else " in its annotations" if annotations else ""
        raise ModrecError(f"no transmitter was found{where}, and noise is not learnt")
