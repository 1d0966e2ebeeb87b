"""The streaming engine behind the block, the command line and the Python API."""

import math
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import count, pairwise

import numpy as np

from modrec.frontend.wideband import NOMINAL_RATE_HZ
from modrec.inference.model import Model
from modrec.inference.stretch import Stretch
from modrec.inference.tracks import Verdict
from modrec.records.errors import ModrecError
from modrec.records.result import Result
from modrec.records.tuning import Tuning


class Engine:
    """Takes samples in chunks of any size, and returns results that do not depend on those sizes.

    Args:
        sample_rate_hz: Where it is unknown, results count frequency in cycles a sample.
        center_freq_hz, start_time: Give each result its `freq_hz` and `time`.
    """

    def __init__(
        self,
        sample_rate_hz: float | None = None,
        center_freq_hz: float | None = None,
        start_time: datetime | None = None,
        model: Model | None = None,
    ) -> None:
        self.tuning = Tuning(sample_rate_hz, center_freq_hz)
        self.model = model or Model()
        self.position = 0
        self._numbers = count()
        self._clock = [(0, start_time)] if start_time else []  # the times of some samples
        self._stretch: Stretch | None = None

    def reserve(self) -> None:
        """Before the first sample, claim the memory that a complex stream needs, so that it starts at full speed."""
        self._begun(real=False).reserve()

    def push(self, samples: np.ndarray) -> list[Result]:
        """Take complex or real samples, full scale 1, and return the results that they complete."""
        samples = np.asarray(samples)
        if samples.ndim != 1 or samples.dtype.kind not in "cf":
            raise ModrecError(
                f"samples are {samples.dtype} of shape {samples.shape}; they must be one row of complex or float"
            )
        if not len(samples):
            return []
        stretch = self._begun(real=samples.dtype.kind == "f")
        verdicts = stretch.push(samples)
        self.position += len(samples)
        return self._results(verdicts, stretch.origin)

    def finish(self) -> list[Result]:
        """Return the remaining results. Samples that are pushed later begin new tracks."""
        stretch, self._stretch = self._stretch, None
        return self._results(stretch.finish(), stretch.origin) if stretch else []

    def retune(self, tuning: Tuning) -> list[Result]:
        """Apply what is not None in `tuning` from the next sample on. A new rate or frequency ends every track."""
        new = replace(self.tuning.overridden(tuning), time=None)
        results, time = [], tuning.time
        if new != self.tuning:
            results, time = self.finish(), time or self._time_of(self.position)
            self.tuning, self._clock = new, []
        if time:
            self._clock = [*self._clock[-4095:], (self.position, time)]
        return results

    def skip(self, num_samples: int) -> list[Result]:
        """Account for samples that were lost, so that later positions and times stay right."""
        results = self.finish()
        self.position += num_samples
        return results

    def _begun(self, real: bool) -> Stretch:
        if self._stretch is None:
            self._stretch = Stretch(self.model, _second(self.tuning), self.position, self._numbers, real)
        return self._stretch

    def _time_of(self, position: int) -> datetime | None:
        sample, time = next((mark for mark in reversed(self._clock) if mark[0] <= position), (0, None))
        if time is None or sample == position:
            return time
        return time + timedelta(seconds=(position - sample) / rate) if (rate := self.tuning.sample_rate_hz) else None

    def _results(self, verdicts: list[Verdict], origin: int) -> list[Result]:
        rate, centre = self.tuning.sample_rate_hz or 1.0, self.tuning.center_freq_hz
        results = []
        for verdict in verdicts:
            seen, decision = verdict.observation, verdict.decision
            band, symbol_rate = (
                seen.band_as(decision.label),
                seen.symbol_rate if seen.decision.family == decision.family else None,
            )
            whole = Result(
                label=decision.label,
                confidence=round(decision.confidence, 4),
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
                freq_hz=None
                if centre is None or not self.tuning.sample_rate_hz
                else round(centre + band.centre * rate, 2),
                time=None,
                model=self.model.version,
            )
            pieces = math.ceil(whole.sample_count / _second(self.tuning))
            edges = [whole.sample_start + whole.sample_count * piece // pieces for piece in range(pieces + 1)]
            for start, stop in pairwise(edges):
                time = self._time_of(start)
                text = time.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ") if time else None
                results.append(replace(whole, sample_start=start, sample_count=stop - start, time=text))
        return results


def _figures(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")


def _second(tuning: Tuning) -> int:
    """Return the samples in a second. A rate of 1 is the usual way to write that it is unknown."""
    rate = tuning.sample_rate_hz
    return int(rate if rate and rate >= 100 else NOMINAL_RATE_HZ)
