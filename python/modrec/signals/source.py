"""An endless stream that steps through modes, or through scenes, and marks the truth."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import cache
from itertools import count
from typing import Literal, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, NonNegativeInt, PositiveFloat, field_validator, model_validator

from modrec.records import marks
from modrec.records.labels import canonical
from modrec.records.marks import Chunk, Mark
from modrec.records.settings import Settings, Several
from modrec.signals.draws import keyed_rng
from modrec.signals.modes import GENERATORS
from modrec.signals.scenes import occupied_band, random_emitters, render
from modrec.signals.shaping import to_real_if
from modrec.signals.textbook import MODULATORS, TONES, Order

LONGEST = 1 << 23  # samples in one transmission or scene
_BLOCK = 1 << 16  # samples made in one call, where transmissions are shorter than this
_KEY = 1  # keeps these draws apart from those of a channel with the same seed


class SourceSettings(Settings):
    """docs/simulation.md explains each key."""

    modes: Several[str] = ("BPSK", "QPSK", "8PSK", "2FSK", "16QAM")
    output: Literal["baseband", "if", "scenes"] = "baseband"
    samples_per_symbol: float = Field(default=4.0, ge=2, le=10_000)
    pulse: Literal["rrc", "rectangular"] = "rrc"
    rolloff: float = Field(default=0.35, ge=0.01, le=1)
    fsk_index: PositiveFloat = 0.5
    aligned: bool = False
    carrier: float = Field(default=1 / 32, gt=0, lt=0.5)
    num_signals: int = Field(default=4, ge=1, le=64)
    sample_rate_hz: PositiveFloat = 1e6
    dwell: int = Field(default=1 << 17, ge=2)
    redraw: NonNegativeInt = 0
    seed: NonNegativeInt = 0

    @field_validator("modes", mode="before")
    @classmethod
    def _split(cls, modes: object) -> object:
        return modes.replace(",", " ").split() if isinstance(modes, str) else modes

    @field_validator("modes")
    @classmethod
    def _known(cls, modes: tuple[str, ...]) -> tuple[str, ...]:
        modes = tuple(map(canonical, modes))
        if strangers := [mode for mode in modes if mode not in GENERATORS]:
            raise ValueError(f"there is no mode {strangers[0]!r}; there are {', '.join(GENERATORS)}")
        return modes

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.dwell % self.transmission_size:
            raise ValueError(f"dwell is {self.dwell}; it must be a multiple of redraw, {self.redraw}")
        if (self.dwell if self.output == "scenes" else self.transmission_size) > LONGEST:
            raise ValueError(f"a transmission or scene may last {LONGEST} samples; lower dwell, or set redraw")
        if self.output == "scenes":
            if self.dwell < (least := 4096 * self.num_signals):
                raise ValueError(f"dwell is {self.dwell}; a scene of {self.num_signals} signals needs {least} samples")
            return self
        tones = max(TONES.get(mode, 1) for mode in self.modes)
        top, room = (tones - 1) / 2 * self.fsk_index / self.samples_per_symbol, 0.5
        if self.output == "if":
            room = min(self.carrier, 0.5 - self.carrier)
        if top >= room:
            raise ValueError(
                f"the outer tones of {tones}FSK lie {top:.3g} cycles a sample from the carrier, and would fold over at "
                f"{room:.3g}; raise samples_per_symbol or lower fsk_index"
            )
        return self

    @property
    def transmission_size(self) -> int:
        return self.redraw or self.dwell

    def order(self, rows: int, size: int) -> Order:
        rolloff = self.rolloff if self.pulse == "rrc" else None
        return Order(rows, size, self.samples_per_symbol, rolloff, self.fsk_index, self.aligned)


def _occupancy(mode: str, samples: np.ndarray, samples_per_symbol: float) -> float:
    """Return the share of the band that holds 95% of the power. A tone is given a twentieth of a symbol rate."""
    return max(occupied_band(samples, without_carrier=mode == "AM")[1], 0.05 / samples_per_symbol)


@cache
def _textbook_occupancy(mode: str, order: Order) -> float:
    samples = MODULATORS[mode](keyed_rng(0), order)[0]
    return _occupancy(mode, samples, order.samples_per_symbol) if samples.any() else 1.0


def _transmissions(rng: Generator, mode: str, settings: SourceSettings, rows: int) -> tuple[np.ndarray, float]:
    """Return `rows` transmissions, end to end, and their occupancy."""
    size, sps = settings.transmission_size, settings.samples_per_symbol
    probe = min(int(8192 * sps), 1 << 20)
    if mode in MODULATORS:
        samples = MODULATORS[mode](rng, settings.order(rows, size)).ravel()
        return samples, _textbook_occupancy(mode, settings.order(1, probe))
    samples = GENERATORS[mode](rng, max(rows * size, probe), 1 / sps, True).samples.astype(np.complex64)
    return samples[: rows * size] / np.mean(np.abs(samples) ** 2) ** 0.5, _occupancy(mode, samples, sps)


def _modes(settings: SourceSettings) -> Iterator[Chunk]:
    size = settings.transmission_size
    block = size * max(_BLOCK // size, 1)
    for step in count():
        mode, first = settings.modes[step % len(settings.modes)], step * settings.dwell
        for start in range(first, first + settings.dwell, block):
            rows = min(block, first + settings.dwell - start) // size
            samples, occupancy = _transmissions(keyed_rng(settings.seed, _KEY, start), mode, settings, rows)
            if settings.output == "if":
                samples = to_real_if(samples, settings.carrier, start)
            labelled = [Mark(start, marks.LABEL, mode)] if start == first else []
            yield Chunk(start, samples, [*labelled, Mark(start, marks.OCCUPANCY, occupancy)])


def _scenes(settings: SourceSettings) -> Iterator[Chunk]:
    for start in count(0, settings.dwell):
        rng, rate_hz = keyed_rng(settings.seed, _KEY, start), settings.sample_rate_hz
        emitters = random_emitters(rng, settings.modes, settings.num_signals, settings.dwell, rate_hz)
        scene = render(emitters, settings.dwell, rate_hz, int(rng.integers(1 << 62)))
        truths = [asdict(truth) | {"sample_start": start + truth.sample_start} for truth in scene.truths]
        found = [Mark(truth["sample_start"], marks.TRANSMISSION, truth) for truth in truths]
        yield Chunk(start, scene.samples, sorted(found, key=lambda mark: mark.offset))


def modulated(settings: SourceSettings) -> Iterator[Chunk]:
    """Yield the stream, in chunks of the source's own choosing."""
    chunks = _scenes(settings) if settings.output == "scenes" else _modes(settings)
    first = next(chunks)
    yield Chunk(0, first.items, [Mark(0, marks.SOURCE, settings.model_dump(mode="json")), *first.marks])
    yield from chunks
