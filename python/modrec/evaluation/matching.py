"""Pairs results with the truth of a generated scene."""

from collections.abc import Sequence

from modrec.records.dominant import dominant
from modrec.records.result import Result
from modrec.records.truth import Truth

__all__ = ["dominant", "results_of"]


def results_of(truth: Truth, results: Sequence[Result]) -> list[Result]:
    """Return the results that lie mostly within a transmission's time, and are centred in its band or it in theirs."""

    def matches(result: Result) -> bool:
        shared = min(result.sample_stop, truth.sample_stop) - max(result.sample_start, truth.sample_start)
        apart = abs(result.freq_offset_hz - truth.freq_offset_hz)
        return (
            shared > 0.5 * min(result.sample_count, truth.sample_count)
            and apart < max(result.bandwidth_hz, truth.bandwidth_hz) / 2
        )

    return [result for result in results if matches(result)]
