"""What sample rate this machine sustains, through the queue and the engine that the block uses."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from modrec.evaluation.matching import dominant, results_of
from modrec.inference.engine import Engine
from modrec.inference.model import Model
from modrec.inference.worker import Worker
from modrec.records.result import Result
from modrec.signals.scenes import Emitter, Scene, render

_MODES = ("QPSK", "GFSK", "16QAM", "4FSK", "BPSK", "OFDM", "8PSK", "2FSK")
_LOOP, _CHUNK = 1 << 21, 1 << 17
_FIRST_HZ, _CLOSE = 20e6, 0.25


@dataclass(frozen=True)
class Speed:
    """A stream said to have `sample_rate_hz` was taken at `achieved_hz`, and so many of its signals were named."""

    sample_rate_hz: float
    achieved_hz: float
    num_named: int


def busy_band(num_signals: int, seed: int = 0) -> Scene:
    """Return lasting signals, each in a slot of its own, at a rate of 1."""
    rng, slot = np.random.default_rng(seed), 0.9 / max(num_signals, 8)
    emitters = [
        Emitter(_MODES[number % 8], (number + rng.uniform(0.4, 0.6)) * slot - 0.45, slot * rng.uniform(0.1, 0.3), 22)
        for number in range(num_signals)
    ]
    return render(emitters, _LOOP, 1, seed)


def measure(model: Model, scene: Scene, sample_rate_hz: float, seconds: float) -> Speed:
    """Play a scene in a loop, for about `seconds` of the clock."""
    engine, first, errors = Engine(sample_rate_hz, model=model), list[Result](), list[Exception]()
    engine.reserve()

    def keep(results: list[Result]) -> None:
        first.extend(result for result in results if result.sample_start < _LOOP // 2)

    worker = Worker(engine, keep, errors.append, capacity=_LOOP)
    began, count = time.perf_counter(), 0
    worker.start()
    try:
        while not errors and (time.perf_counter() - began < seconds or count < _LOOP):
            worker.push(scene.samples[count % _LOOP :][:_CHUNK])
            count += _CHUNK
    finally:
        worker.stop()
    if errors:
        raise errors[0]
    achieved_hz = count / (time.perf_counter() - began)
    first = [
        replace(own, freq_offset_hz=own.freq_offset_hz / sample_rate_hz, bandwidth_hz=own.bandwidth_hz / sample_rate_hz)
        for own in first
    ]
    heard = ((truth, dominant(results_of(truth, first))) for truth in scene.truths)
    return Speed(sample_rate_hz, achieved_hz, sum(bool(best and best.label == truth.label) for truth, best in heard))


def sustained(model: Model, scene: Scene, seconds: float, on_speed: Callable[[Speed], object]) -> float:
    """Return the rate at which it just keeps up. Some work is for each second, so the speed depends on the rate."""
    rate_hz = _FIRST_HZ
    for _ in range(4):
        on_speed(speed := measure(model, scene, rate_hz, seconds))
        if abs(speed.achieved_hz / rate_hz - 1) < _CLOSE:
            break
        rate_hz = float(f"{speed.achieved_hz:.2g}")
    return speed.achieved_hz
