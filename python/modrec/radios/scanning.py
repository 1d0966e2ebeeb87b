"""Steps a radio across ranges of frequency, and sums up each transmitter across the visits."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import numpy as np

from modrec.inference.engine import Engine
from modrec.inference.model import Model
from modrec.radios.radio import Radio, Range, nearest
from modrec.radios.streams import feed
from modrec.records.dominant import Dominant, energy_of
from modrec.records.errors import ModrecError
from modrec.records.radio import Item
from modrec.records.result import Result
from modrec.records.tuning import Tuning
from modrec.records.units import parse_hertz

_STEP, _OVERLAP = 0.6, 0.03  # of the rate: what a step is for, and how far beyond that it still counts a signal
_SHIFTS = (0.037, -0.053, 0.071)  # of the rate, in turn for each pass, so that no carrier stays hidden at 0 Hz
_MOST_STEPS = 100_000
_BATCH_S = 2.0  # a long dwell sums up its results this often
_FIGURES = ("freq_hz", "label", "confidence", "family", "bandwidth_hz", "power_dbfs", "snr_db", "symbol_rate_hz")

Row = dict[str, Any]


def parse_range(text: str) -> Range:
    """Read `88M:108M`, or one frequency."""
    edges = [parse_hertz(part) for part in text.split(":")]
    if len(edges) > 2 or not 0 < edges[0] <= edges[-1]:
        raise ModrecError(f"{text!r} is not a range; write it like 88M:108M, from low to high, or give one frequency")
    return edges[0], edges[-1]


@dataclass
class Transmitter:
    """Its figures are those of its dominant result."""

    number: int
    dominant: Dominant
    first_heard: str
    last_heard: str = ""
    seconds_on: float = 0
    counted_to: int = 0  # the sample up to which its time is in `seconds_on`

    @property
    def result(self) -> Result:
        return self.dominant.result

    def gap_to(self, other: Result) -> float:
        """Return how far off another result is, where under 1 it is the same transmitter."""
        own = self.result
        reach = max(own.bandwidth_hz / 2, other.bandwidth_hz / 2, 1000)
        return abs((own.freq_hz or 0) - (other.freq_hz or 0)) / reach


class Scan:
    """`ppm` is how fast the radio's clock runs. A lone frequency stands for a tenth of the rate around it.

    `on_found` gets each transmitter's first row, soon after it is heard.
    """

    def __init__(
        self,
        radio: Radio,
        model: Model,
        ranges: Sequence[Range],
        ignored: Sequence[Range] = (),
        dwell_s: float = 1.0,
        ppm: float = 0.0,
        on_found: Callable[[Row], object] = dict,
    ) -> None:
        self._radio, self._engine, self._rate_hz = radio, Engine(model=model), radio.tuning.sample_rate_hz or 1
        self._ignored, self._dwell_s, self._on_found, self._clock = ignored, dwell_s, on_found, 1 + ppm / 1e6
        self._ranges = [
            (low - reach, high + reach) for low, high in ranges for reach in [self._rate_hz / 20 * (low == high)]
        ]
        counts = [math.ceil((high - low) / (_STEP * self._rate_hz)) for low, high in self._ranges]
        if sum(counts) > _MOST_STEPS:
            raise ModrecError(f"the ranges need {sum(counts)} steps at this rate; the most is {_MOST_STEPS}")
        edges = [
            np.linspace(low, high, count + 1).tolist() for (low, high), count in zip(self._ranges, counts, strict=True)
        ]
        self.steps: list[Range] = [(own[number], own[number + 1]) for own in edges for number in range(len(own) - 1)]
        for step in self.steps:
            radio.check_frequency(sum(step) / 2)
        self._watched_s: dict[Range, float] = defaultdict(float)
        self._transmitters: list[Transmitter] = []

    def run(
        self, passes: int, on_progress: Callable[[float], object] = float, items: Iterator[Item] | None = None
    ) -> None:
        """Go through the steps `passes` times, or with 0 for ever. `items` is the radio's stream, and may end early."""
        items, number = items or self._radio.read(), 0
        while number < passes or not passes:
            for done, step in enumerate(self.steps, 1):
                if not self._visit(items, step, _SHIFTS[number % len(_SHIFTS)]):
                    return
                on_progress((number * bool(passes) + done / len(self.steps)) / (passes or 1))
            number += 1

    def rows(self) -> list[Row]:
        return sorted(map(self._row, self._transmitters), key=lambda row: row["freq_hz"])

    def _row(self, transmitter: Transmitter) -> Row:
        result = transmitter.result
        watched_s = sum(seconds for step, seconds in self._watched_s.items() if self._counts(step, result.freq_hz or 0))
        return {key: getattr(result, key) for key in _FIGURES} | {
            "first_heard": transmitter.first_heard,
            "last_heard": transmitter.last_heard,
            "share_on": round(min(transmitter.seconds_on / (watched_s or self._dwell_s), 1), 3),
            "transmitter": transmitter.number,
        }

    def _counts(self, step: Range, freq_hz: float) -> bool:
        return step[0] - _OVERLAP * self._rate_hz <= freq_hz <= step[1] + _OVERLAP * self._rate_hz

    def _is_wanted(self, result: Result) -> bool:
        def meets(ranges: Sequence[Range]) -> bool:
            freq_hz, reach = result.freq_hz or 0, max(result.bandwidth_hz / 2, 1000)
            return any(low - reach <= freq_hz <= high + reach for low, high in ranges)

        return meets(self._ranges) and not meets(self._ignored)

    def _visit(self, items: Iterator[Item], step: Range, shift: float) -> bool:
        """Listen at one step, and tell whether the stream goes on. However it ends, what was heard counts."""
        centre_hz = (sum(step) / 2 + shift * self._rate_hz) / self._clock
        self._radio.tune(Tuning(center_freq_hz=nearest(centre_hz, self._radio.frequencies_hz)))
        num_left, batch_s, results = max(int(self._dwell_s * self._rate_hz), 1), 0.0, []
        try:
            while num_left and (item := next(items, None)) is not None:
                if isinstance(item, Tuning):
                    item = Tuning(self._rate_hz * self._clock, (item.center_freq_hz or 0) * self._clock, item.time)
                elif isinstance(item, np.ndarray):
                    item = item[:num_left]
                    num_left -= len(item)
                    batch_s += len(item) / self._rate_hz
                results += feed(self._engine, item)
                if batch_s >= _BATCH_S and num_left:
                    batch, results, batch_s = (results, batch_s), [], 0.0
                    self._add(step, *batch)
        finally:
            self._add(step, results + self._engine.finish(), batch_s)
        return not num_left

    def _add(self, step: Range, results: list[Result], watched_s: float) -> None:
        self._watched_s[step] += watched_s
        results = [own for own in results if self._counts(step, own.freq_hz or 0) and self._is_wanted(own)]
        num_known = len(self._transmitters)
        owners = {id(own): self._owner(own) for own in sorted(results, key=energy_of, reverse=True)}
        for result in sorted(results, key=lambda own: own.sample_start):
            owner = owners[id(result)]
            start = max(result.sample_start, owner.counted_to)
            owner.seconds_on += max(result.sample_stop - start, 0) / self._rate_hz
            owner.first_heard = min(owner.first_heard, result.time or "")
            end = datetime.fromisoformat(result.time or "") + timedelta(seconds=result.sample_count / self._rate_hz)
            owner.last_heard = max(owner.last_heard, end.strftime("%Y-%m-%dT%H:%M:%S.%fZ"))
            owner.counted_to = max(start, result.sample_stop)
        for transmitter in self._transmitters[num_known:]:
            self._on_found(self._row(transmitter))

    def _owner(self, result: Result) -> Transmitter:
        owner = min(self._transmitters, key=lambda own: own.gap_to(result), default=None)
        if owner and owner.gap_to(result) < 1:
            owner.dominant.add(result)
        else:
            self._transmitters.append(
                owner := Transmitter(len(self._transmitters), Dominant(result), result.time or "")
            )
        return owner
