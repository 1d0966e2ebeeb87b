"""Chooses the one result that stands for many."""

from collections.abc import Iterable

from modrec.records.result import Result


def energy_of(result: Result) -> float:
    """Return the power, where full scale is 1, times the length in samples."""
    return result.sample_count * 10 ** (result.power_dbfs / 10)


class Dominant:
    """Keeps the result with the most energy, of the label with the most energy. Results may come in any order.

    Only the model version of the latest result counts, so a lesson renames a track at once, however old it is.
    """

    def __init__(self, first: Result) -> None:
        self.latest = first
        self._votes: dict[str, dict[str, tuple[float, Result]]] = {}  # by model and label: total energy, best result
        self.add(first)

    def add(self, result: Result) -> None:
        votes = self._votes.setdefault(result.model, {})
        total, best = votes.get(result.label, (0.0, result))
        votes[result.label] = total + energy_of(result), max(best, result, key=energy_of)
        if result.sample_start >= self.latest.sample_start:
            self.latest = result
        # Stored, so that a window's thread can read it while another thread adds.
        self.result: Result = max(self._votes[self.latest.model].values(), key=lambda vote: vote[0])[1]


def dominant(results: Iterable[Result]) -> Result | None:
    """Return what `Dominant` chooses among these results, or None if there are none."""
    remaining = iter(results)
    if (first := next(remaining, None)) is None:
        return None
    chooser = Dominant(first)
    for result in remaining:
        chooser.add(result)
    return chooser.result
