"""Turns verdicts, which count in samples, into results in hertz and UTC."""

import math
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from typing import Any

import numpy as np

from modrec.inference.framing import FrameVerdicts
from modrec.inference.tracks import Verdict
from modrec.records.result import Result
from modrec.records.seconds import samples_in_a_second
from modrec.records.tuning import Tuning


class Reporter:
    """Holds for one tuning."""

    def __init__(self, tuning: Tuning) -> None:
        self._tuning, self._rate = tuning, tuning.sample_rate_hz or 1.0
        self.second = samples_in_a_second(tuning.sample_rate_hz)
        self._clock: list[tuple[int, datetime]] = []  # the times of some samples

    def set_time(self, position: int, time: datetime) -> None:
        self._clock = [*self._clock[-4095:], (position, time)]

    def time_of(self, position: int) -> datetime | None:
        sample, time = next((mark for mark in reversed(self._clock) if mark[0] <= position), (0, None))
        if time is None or sample == position:
            return time
        return time + timedelta(seconds=(position - sample) / self._rate) if self._tuning.sample_rate_hz else None

    def _text_of_time(self, position: int) -> str | None:
        time = self.time_of(position) if self._clock else None
        return time.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ") if time else None

    def _absolute(self, offset_hz: float) -> float | None:
        centre = self._tuning.center_freq_hz
        return None if centre is None or not self._tuning.sample_rate_hz else round(centre + offset_hz, 2)

    def of_signal(self, verdict: Verdict, origin: int) -> list[Result]:
        """Return a verdict as results of at most a second each."""
        seen, decision, rate = verdict.observation, verdict.decision, self._rate
        band = seen.band_as(decision.label)
        symbol_rate = seen.symbol_rate if seen.decision.family == decision.family else None
        whole = Result(
            label=verdict.system or decision.label,
            confidence=round(decision.family_confidence if verdict.system else decision.confidence, 4),
            family=decision.family,
            family_confidence=round(decision.family_confidence, 4),
            track=verdict.track,
            sample_start=origin + seen.start,
            sample_count=seen.stop - seen.start,
            freq_offset_hz=_figures(band.centre * rate, 9),
            bandwidth_hz=_figures(band.width * rate, 5),
            snr_db=round(10 * math.log10(seen.power / (seen.floor * band.width)), 2),
            power_dbfs=round(10 * math.log10(seen.power), 2),
            symbol_rate_hz=symbol_rate and _figures(symbol_rate * rate, 5),
            freq_hz=self._absolute(band.centre * rate),
            time=None,
            model=verdict.model,
        )
        pieces = math.ceil(whole.sample_count / self.second)
        edges = [whole.sample_start + whole.sample_count * piece // pieces for piece in range(pieces + 1)]
        return [
            replace(whole, sample_start=start, sample_count=stop - start, time=self._text_of_time(start))
            for start, stop in pairwise(edges)
        ]

    def of_frames(self, verdicts: FrameVerdicts, length: int, version: str) -> list[Result]:
        decided, measured = verdicts.decisions, verdicts.measurements
        count, starts, offsets = len(verdicts.starts), verdicts.starts.tolist(), (measured.centre * self._rate).tolist()
        columns: list[list[Any]] = [  # in the order of the fields of `Result`
            *(decided.label.tolist(), _rounded(decided.confidence, 4)),
            *(decided.family.tolist(), _rounded(decided.family_confidence, 4)),
            *([verdicts.track] * count, starts, [length] * count, offsets, (measured.width * self._rate).tolist()),
            *(_rounded(measured.snr_db, 2), _rounded(measured.power_dbfs, 2), [None] * count),
            *(list(map(self._absolute, offsets)), list(map(self._text_of_time, starts)), [version] * count),
        ]
        return list(map(Result, *columns))


def _rounded(values: np.ndarray, digits: int) -> list[float]:
    return values.astype(float).round(digits).tolist()


def _figures(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")
