"""Sends a band's stations through the air to a receiver, and keeps the truth of what arrives."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from scipy import fft, ndimage

from modrec.records.labels import KNOWN_MODES, UNKNOWN
from modrec.records.truth import Truth
from modrec.signals import impairments
from modrec.signals.arrival import Arrival
from modrec.signals.receiver import Reception, receive
from modrec.signals.shaping import gaussian_noise, log_uniform, phasor, raised_cosine, wander
from modrec.signals.sound import Audio
from modrec.signals.stations import Plan, Station, random_plan
from modrec.signals.systems import SYSTEMS, Activity

SHARES = {**dict.fromkeys((*KNOWN_MODES, UNKNOWN), 1.0), **dict.fromkeys(SYSTEMS, 1.0)}
_SPECTRUM_BINS = (1024, 8192)  # over a station's own rate; its band is measured in the first that resolves it


@dataclass(frozen=True)
class AirScene:
    """A recording of a band, with everything that is in it."""

    rate_hz: float
    reception: Reception
    arrivals: list[Arrival]

    @property
    def samples(self) -> np.ndarray:
        return self.reception.samples

    def truths(self) -> list[Truth]:
        """Return every transmission. A receiver's spurs are among them, as CW of the system `spur`."""
        is_kept = np.repeat(self.reception.gain > 0, len(self.samples) // len(self.reception.gain))
        return [
            truth
            for number, arrival in enumerate(self.arrivals)
            for truth in arrival.truths(number, self.rate_hz)
            if is_kept[truth.sample_start : truth.sample_stop].mean() > 0.5  # the rest lie in lost samples
        ]


def random_scene(
    rng: Generator, audio: Audio, shares: Mapping[str, float] = SHARES, most_samples: int = 1 << 20
) -> AirScene:
    return scene_of(rng, random_plan(rng, audio, shares, most_samples))


def scene_of(rng: Generator, plan: Plan) -> AirScene:
    """Mix the stations in the frequency domain, over noise of unit density, and receive them."""
    spectrum, arrivals = gaussian_noise(rng, plan.num_samples), list[Arrival]()
    wraps = rng.random() < 0.5 and plan.passband_hz[1] == plan.rate_hz / 2  # as with no anti-alias filter at all
    for station in plan.stations:
        if activity := _without_collisions(station, plan, arrivals):
            arrivals += _add(rng, spectrum, replace(station, activity=activity), plan, wraps)
    low, high = np.array(plan.passband_hz) / plan.rate_hz
    reception = receive(rng, spectrum, ((low + high) / 2, high - low), plan.overloads)
    return AirScene(plan.rate_hz, reception, arrivals + reception.spurs)


def _without_collisions(station: Station, plan: Plan, earlier: list[Arrival]) -> Activity | None:
    """Silence the transmissions that would lie on another's. None is left of a station that is always in the way."""
    activity, centre = station.activity, station.offset_hz / plan.rate_hz
    width = _band(_density(activity.samples, activity), 0.95)[1] * activity.rate_hz / plan.rate_hz if earlier else 0
    busy = [other.bursts for other in earlier if abs(other.centre - centre) < 0.5 * (other.width + width)]
    if not busy:
        return activity
    starts, stops = np.concatenate(busy).T * activity.rate_hz / plan.rate_hz
    guard, samples, kept = 60 / width * activity.rate_hz / plan.rate_hz, activity.samples.copy(), []
    for start, count in activity.bursts:
        if ((starts < start + count + guard) & (start - guard < stops)).any():
            samples[start : start + count] = 0
        else:
            kept.append((start, count))
    return replace(activity, samples=samples, bursts=kept) if kept else None


def _density(samples: np.ndarray, activity: Activity) -> np.ndarray:
    """Return the spectrum while it is on, with 0 Hz in the middle, as shares of its power."""
    on = np.concatenate([samples[start : start + count] for start, count in activity.bursts[:200]])
    longest = 1 << max(len(on).bit_length() - 1, 4)
    for size in (min(size, longest) for size in _SPECTRUM_BINS):
        frames = np.lib.stride_tricks.sliding_window_view(np.pad(on, size // 2), size)[:: size // 2]
        frames = frames[:: 1 + len(frames) // 48] * np.hanning(size).astype(np.float32)
        power = fft.fftshift((np.abs(fft.fft(frames)) ** 2).sum(0)).astype(float) + 1e-30
        if size == longest or _band(power, 0.95)[1] * size > 16:
            break
    return power / power.sum()


def _band(density: np.ndarray, share: float) -> tuple[float, float]:
    """Return the centre and width, in cycles a sample, that hold a share of the power."""
    cumulative, tail = np.concatenate([[0], np.cumsum(density + 1e-30)]), (1 - share) / 2
    low, high = np.interp(np.array([tail, 1 - tail]) * cumulative[-1], cumulative, np.arange(len(cumulative)))
    return float((low + high - 1) / 2 / len(density) - 0.5), float((high - low) / len(density))


def _without_carrier(density: np.ndarray) -> np.ndarray:
    peak, rest = int(density.argmax()), density.copy()
    line = slice(max(peak - 3, 0), peak + 4)
    if density[line].sum() > 0.3:
        rest[line] = np.median(density[max(peak - 12, 0) : peak + 13])
    return rest


def _add(rng: Generator, spectrum: np.ndarray, station: Station, plan: Plan, wraps: bool) -> list[Arrival]:
    activity, size = station.activity, plan.num_samples
    count = fft.next_fast_len(len(activity.samples))  # the little that this stretches time passes for a clock error
    scale, samples = count / size, np.pad(activity.samples, (0, count - len(activity.samples)))
    width = _band(_without_carrier(_density(samples, activity)), 0.95)[1]
    if rng.random() < 0.6 and activity.label != "CW":
        samples = impairments.transmit(rng, samples, width)
    if rng.random() < 0.07:
        is_on = np.abs(samples) > 1e-3 * np.abs(samples).max()
        samples[is_on] = impairments.compress(rng, samples[is_on]) if is_on.any() else 0
    freq = fft.fftfreq(count).astype(np.float32)
    response = _channel(rng, freq, width, activity.label)

    first = round(station.offset_hz / plan.rate_hz * size)
    bins = first + np.rint(freq * count).astype(int)
    inside = np.abs(freq) * count < size / 2 if wraps else np.abs(bins) < size / 2
    density = _density(samples, activity)
    density *= fft.fftshift(np.abs(response) ** 2 * inside)[np.arange(len(density)) * count // len(density)]
    if density.sum() < 0.02:
        return []
    power_on = np.sum(np.abs(samples) ** 2, dtype=float) / sum(length for _, length in activity.bursts) * density.sum()
    density /= density.sum()
    sidebands = density if activity.label in ("OOK", "CW") else _without_carrier(density)
    centre, width = _band(sidebands if activity.label == "AM" else density, 0.95)
    # A tone has no width of its own, so its SNR is stated in a fiftieth of the band that it was made in.
    snr_width = 0.02 if activity.label == "CW" else max(width, 0.5 * _band(sidebands, 0.95)[1])
    power = 10 ** (station.snr_db / 10) * snr_width * scale
    visible = sidebands if power * sidebands.sum() > 0.5 * _band(sidebands, 0.95)[1] * scale else density
    extent = _band(visible, 0.98)

    drift = _drift(rng, extent[1], count, activity.label)
    if drift.any():
        samples = samples * phasor(np.cumsum(np.interp(np.arange(count), np.linspace(0, count, len(drift)), drift)))
    gain = np.float32(np.sqrt(power / scale / (power_on + 1e-30)))
    spectrum[bins[inside] % size] += (fft.fft(samples, norm="ortho") * response * gain)[inside]
    starts, lengths = np.array(activity.bursts).T
    return [
        Arrival(
            label=activity.label,
            system=station.system,
            bursts=(np.stack([starts, starts + lengths], 1) / scale).round().astype(int).clip(0, size),
            centre=first / size + centre * scale,
            width=width * scale,
            extent=(first / size + extent[0] * scale, extent[1] * scale),
            drift=drift * scale,
            num_samples=size,
            power=power,
            symbol_rate=activity.symbol_rate_hz and activity.symbol_rate_hz / activity.rate_hz * scale,
        )
    ]


def _channel(rng: Generator, freq: np.ndarray, width: float, label: str) -> np.ndarray:
    """Return the response of the transmitter's filter and of the paths to the receiver."""
    response = raised_cosine(freq / np.float32(0.85), 0.17) if width < 0.5 else np.ones_like(freq)
    if rng.random() < 0.1 and label != "CW":
        response = response * raised_cosine(freq / np.float32(width * rng.uniform(1.3, 2.2)), rng.uniform(0.05, 0.4))
    if rng.random() < (0.55 if label == "OFDM" else 0.07):
        spread = log_uniform(rng, 0.5, 40 if label == "OFDM" else 4) / width
        delays, gains = rng.exponential(spread / 2, 6), gaussian_noise(rng, 6) * np.float32(6**-0.5)
        direct = rng.uniform(0, 2.5)
        coarse = np.linspace(-0.5, 0.5, 2048)
        paths = (direct + np.exp(-2j * np.pi * coarse[:, None] * delays) @ gains) / np.hypot(direct, 1)
        response = response * np.interp(freq, coarse, paths).astype(np.complex64)
    return response


def _drift(rng: Generator, width: float, count: int, label: str) -> np.ndarray:
    """Return the carrier's offset at evenly spaced times: a Doppler slope, or for a tone also a wander."""
    if label == "CW" and rng.random() < 0.6:
        path = wander(rng, 64, log_uniform(rng, 1, 12)) if rng.random() < 0.5 else np.linspace(-1, 1, 64)
        return ndimage.gaussian_filter1d(path, 1) * rng.normal(0, min(log_uniform(rng, 5, 600) / count, 0.1))
    slope = rng.normal(0, min(width * count / 12_000 * width, width, 0.08)) * (rng.random() < 0.08)
    return np.linspace(-slope, slope, 64)
