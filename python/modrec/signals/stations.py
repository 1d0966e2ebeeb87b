"""Who is on the air in a random band: systems and generic transmitters, alone or on a channel raster."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from modrec.records.labels import VOICE_MODES
from modrec.signals.modes import GENERATORS
from modrec.signals.shaping import log_uniform
from modrec.signals.sound import Audio
from modrec.signals.systems import SYSTEMS, Activity, System

_LEAST_GAP = 80  # between bursts, in units of one over the bandwidth; pulses that are closer make one burst
_MOST_CHANNELS = 24
_DEVICE_MODES = ("OOK", "2FSK", "GFSK", "4ASK")
_WIDE = ("OFDM", "LTE", "Wi-Fi", "DAB", "DVB-T", "ADS-B")  # often as wide as a receiver's band
_HARD_KEYED = ("OOK", "2FSK", "BPSK", "Barker")


@dataclass(frozen=True)
class Station:
    """A transmitter, or a channel that several share. `system` is None for generic ones, and for relatives."""

    activity: Activity
    system: str | None
    offset_hz: float
    snr_db: float


@dataclass(frozen=True)
class Plan:
    """What a receiver is tuned to. Stations lie between the two edges of `passband_hz`."""

    rate_hz: float
    num_samples: int
    passband_hz: tuple[float, float]
    stations: list[Station]
    overloads: bool = False  # the strongest drives the converter past its range


@dataclass(frozen=True)
class _Service:
    """Stations of one kind. `make` takes the seconds on the air and the SNR."""

    system: str | None
    bandwidth_hz: float
    spacing_hz: float
    make: Callable[[float, float], Activity]


def random_plan(rng: Generator, audio: Audio, shares: Mapping[str, float], most_samples: int) -> Plan:
    """Return a band around one main service. `shares` weighs the names of systems and of generic modes."""
    names, weights = list(shares), np.array(list(shares.values())) / sum(shares.values())
    main = names[rng.choice(len(names), p=weights)]
    if main in _DEVICE_MODES and rng.random() < 0.6:
        return _nearby_device(rng, main, most_samples)
    system = SYSTEMS.get(main)
    bandwidth_hz = system.bandwidth_hz if system else log_uniform(rng, 1e3, 1e6)
    time_bandwidth = max(
        log_uniform(rng, 1200, min(24_000, most_samples / 10)), system.least_s * bandwidth_hz if system else 0
    )
    is_wide = main in _WIDE and rng.random() < 0.6
    width = rng.uniform(0.4, 1.25) if is_wide else log_uniform(rng, 0.004, 0.25) if rng.random() < 0.75 else 0.0
    time_bandwidth *= rng.choice([1, 6]) if is_wide else 1
    width = max(width or rng.uniform(0.2, 0.8), time_bandwidth / most_samples * rng.uniform(1, 1.5))
    rate_hz = float(f"{bandwidth_hz / min(width, 1.25):.3g}")
    num_samples = 4096 * int(np.clip(time_bandwidth / width, 8192, most_samples) // 4096)
    seconds, passband_hz = num_samples / rate_hz, _passband(rng, rate_hz, bandwidth_hz)

    stations: list[Station] = []
    taken: list[tuple[float, float]] = []
    for number in range(rng.choice([0, 1, 2, 3, 5, 8], p=[0.04, 0.42, 0.2, 0.16, 0.12, 0.06])):
        name = names[rng.choice(len(names), p=weights)] if number else main
        if name in SYSTEMS and not (name in GENERATORS and rng.random() < 0.4):  # LoRa is both
            if number and not 150 / seconds < SYSTEMS[name].bandwidth_hz < 0.7 * rate_hz:
                continue
            service = _system(rng, SYSTEMS[name], audio)
        else:
            width_hz = log_uniform(rng, min(300 / seconds, 0.1 * rate_hz), 0.3 * rate_hz) if number else bandwidth_hz
            service = _generic(rng, name, min(width_hz, 0.97 * rate_hz), rate_hz, seconds, stations)
        level_db = rng.choice([rng.uniform(2, 14), rng.uniform(12, 32), rng.uniform(28, 58)], p=[0.2, 0.58, 0.22])
        spread_db = rng.choice([2, 5, 10])
        for offset_hz in _channels(rng, service, passband_hz, taken):
            snr_db = float(np.clip(level_db + rng.normal(0, spread_db), 0, 65))
            stations.append(Station(service.make(seconds, snr_db), service.system, offset_hz, snr_db))
    return Plan(rate_hz, num_samples, passband_hz, stations)


def _nearby_device(rng: Generator, label: str, most_samples: int) -> Plan:
    """A remote or a sensor on the desk: strong, hard keyed, and alone, so that its splatter fills the band."""
    rate_hz = float(rng.choice([250e3, 1e6, 2e6]))
    width = log_uniform(rng, 0.0015, 0.15) if label in ("OOK", "4ASK") else log_uniform(rng, 0.02, 0.6)
    num_samples = 4096 * int(min(max(log_uniform(rng, 32_768, 400_000), 500 / width), most_samples) // 4096)
    width = max(width, 400 / num_samples)
    seconds, snr_db = num_samples / rate_hz, rng.uniform(12, 40) + rng.choice([0, 1]) * rng.uniform(0, 30)
    service = _generic(rng, label, width * rate_hz, rate_hz, seconds, [], is_device=True)
    offset_hz = rng.uniform(-0.5, 0.5) * (1 - width) * rate_hz * rng.choice([0.01, 0.4, 1], p=[0.15, 0.35, 0.5])
    station = Station(service.make(seconds, snr_db), None, offset_hz, snr_db)
    edge_hz = rate_hz * (0.5 if rng.random() < 0.7 else rng.uniform(max(0.4, abs(offset_hz) / rate_hz), 0.5))
    return Plan(rate_hz, num_samples, (-edge_hz, edge_hz), [station], overloads=rng.random() < 0.55)


def _passband(rng: Generator, rate_hz: float, bandwidth_hz: float) -> tuple[float, float]:
    """Return the whole band, what an anti-alias filter leaves, or a narrow channel as in a receiver's audio."""
    kind = rng.choice(["whole", "anti-alias", "narrow"], p=[0.5, 0.32, 0.18])
    if kind == "narrow" and bandwidth_hz < 0.5 * rate_hz:
        width_hz = min(bandwidth_hz * log_uniform(rng, 1.3, 20), rng.uniform(0.45, 0.8) * rate_hz)
        centre_hz = rng.uniform(-0.5, 0.5) * (0.95 * rate_hz - width_hz) * (rng.random() < 0.6)
        return centre_hz - width_hz / 2, centre_hz + width_hz / 2
    edge_hz = rate_hz * (0.5 if kind == "whole" else rng.uniform(0.38, 0.48))
    return -edge_hz, edge_hz


def _channels(
    rng: Generator, service: _Service, passband_hz: tuple[float, float], taken: list[tuple[float, float]]
) -> list[float]:
    """Return free frequencies on a service's raster, and add them to `taken`, which holds centres and widths."""
    (low, high), width = passband_hz, service.bandwidth_hz
    reach = max(high - low - width * rng.choice([1.0, 0.3], p=[0.9, 0.1]), 0.05 * width) / 2
    first = (low + high) / 2 + rng.uniform(-reach, reach) * (rng.random() < 0.88)
    count = 1 if rng.random() < 0.55 else int(log_uniform(rng, 2, _MOST_CHANNELS))
    steps = np.cumsum(rng.geometric(rng.choice([1, 0.6, 0.25]), count))
    places = first + service.spacing_hz * (steps - steps[count // 2])
    places += rng.normal(0, width * log_uniform(rng, 1e-4, 0.04), count) * (count > 1)
    takes_turns = rng.random() < 0.12  # the mixer silences whatever would collide
    free = [
        place
        for place in places.tolist()
        if abs(place - (low + high) / 2) <= reach + 0.1 * width
        and (takes_turns or all(abs(place - centre) > 0.58 * (width + other) for centre, other in taken))
    ]
    taken += [(place, width) for place in free]
    return free


def _system(rng: Generator, system: System, audio: Audio) -> _Service:
    varied = bool(rng.random() < 0.45)
    spacing_hz = max(system.spacing_hz, 1.5 * system.bandwidth_hz) if varied else system.spacing_hz
    return _Service(
        None if varied else system.name,
        system.bandwidth_hz,
        spacing_hz,
        lambda seconds, _: system.make(rng, seconds, audio, varied),
    )


def _generic(
    rng: Generator,
    label: str,
    width_hz: float,
    band_hz: float,
    seconds: float,
    others: list[Station],
    is_device: bool = False,
) -> _Service:
    tidy, shares_slots = rng.random() < 0.3 and not is_device, rng.random() < 0.2
    slots_s = _slots(rng, label, seconds, width_hz)
    if shares_slots and others and label not in VOICE_MODES:
        other = others[rng.integers(len(others))].activity
        theirs = np.array(other.bursts) / other.rate_hz
        gaps_s = theirs[1:, 0] - theirs[:-1].sum(1)
        if np.median(theirs[:, 1]) * width_hz > 50 and (gaps_s * width_hz > _LEAST_GAP).all():
            slots_s = theirs

    def make(seconds: float, snr_db: float) -> Activity:
        # The stronger a hard-keyed signal is, the further out its sidelobes show.
        oversampling = 4 * 10 ** (snr_db / 45) if label in _HARD_KEYED and not tidy else 4
        rate_hz = band_hz if is_device else min(oversampling * width_hz, band_hz)
        samples = np.zeros(round(seconds * rate_hz), np.complex64)
        starts, counts = ((slots_s if shares_slots else _slots(rng, label, seconds, width_hz)) * rate_hz).astype(int).T
        bursts = [(a, min(n, len(samples) - a)) for a, n in zip(starts.tolist(), counts.tolist(), strict=True)]
        waveform = GENERATORS[label](rng, max(int(counts.sum()), 256), width_hz / rate_hz, tidy)
        repeats, used = rng.random() < 0.3, 0
        for start, count in bursts:
            samples[start : start + count] = waveform.samples[used : used + count]
            used += 0 if repeats else count
        symbol_rate_hz = waveform.symbol_rate and waveform.symbol_rate * rate_hz
        return Activity(samples, rate_hz, label, [burst for burst in bursts if burst[1] > 0], symbol_rate_hz)

    return _Service(None, width_hz, width_hz * (log_uniform(rng, 1.3, 3) if tidy else log_uniform(rng, 1.7, 5)), make)


def _slots(rng: Generator, label: str, seconds: float, width_hz: float) -> np.ndarray:
    """Return the start and length, in seconds, of each transmission: one that lasts, one burst, or a train."""
    shortest_s = (500 if label in VOICE_MODES else 250 if label in ("OFDM", "LoRa") else 50) / width_hz
    if rng.random() < 0.35 or shortest_s > 0.7 * seconds:
        return np.array([[0, seconds]])
    length_s = log_uniform(rng, shortest_s, 0.8 * seconds)
    if rng.random() < 0.35:
        return np.array([[rng.uniform(0, seconds - length_s), length_s]])
    gap_s = max(length_s * log_uniform(rng, 0.1, 8), _LEAST_GAP / width_hz)
    count, jitter = int(seconds / (length_s + gap_s)) + 1, rng.choice([0, 1.5])
    lengths_s = length_s * (1 + rng.choice([0, jitter]) * rng.random(count))
    periods_s = lengths_s + gap_s * (1 + jitter * rng.random(count))
    starts_s = rng.uniform(0, min(gap_s, seconds - length_s)) + np.cumsum(periods_s) - periods_s
    return np.stack([starts_s, np.minimum(lengths_s, seconds - starts_s)], 1)[starts_s < seconds - 0.5 * shortest_s]
