"""Judges the tracks of one recording against its transmitters. docs/evaluation.md defines each outcome."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Literal

from modrec.evaluation.answers import Answer, Answers, family_said
from modrec.evaluation.overlaps import Overlap, Region, overlaps
from modrec.records.result import Result
from modrec.records.truth import Truth
from modrec.signals.receiver import SPUR

Outcome = Literal["found", "missed", "split", "merged"]
OUTCOMES: tuple[Outcome, ...] = ("found", "missed", "split", "merged")

_TONE = "tone"
_MOST_WIDTH_RATIO = 8  # a result this much wider than a signal is not of it; an OOK's band varies by less
_EXPLAINED = 0.7  # a result that one transmitter fills this far has not swallowed another
_LEAST_MERGED = 0.1  # of a transmitter's reported time; a track with less has only strayed onto it
_LEAST_HEARD, _LEAST_NAMED = 0.8, 0.9  # of the transmissions and of the reported time, for a right row


def commonest(results: Iterable[Result], key: Callable[[Result], str]) -> str | None:
    """Return the value that is reported for the longest time."""
    times = Counter[str]()
    for result in results:
        times[key(result)] += result.sample_count
    return times.most_common(1)[0][0] if times else None


@dataclass(frozen=True)
class Transmitter:
    """Its transmissions, whether each was heard, and the results that report them."""

    truths: list[Truth]
    heard: list[bool]
    results: list[Result]
    answer: Answer
    outcome: Outcome

    @property
    def snr_db(self) -> float:
        stated = [truth.snr_db for truth in self.truths if math.isfinite(truth.snr_db)]
        return median(stated) if stated else math.nan

    @property
    def label(self) -> str | None:
        return commonest(self.results, lambda result: result.label)

    @property
    def family(self) -> str | None:
        return commonest(self.results, family_said)

    @property
    def is_right(self) -> bool:
        """Tell whether a person would accept its row: one track, nearly always there, and of the right family."""
        families, total = self.answer.families, sum(result.sample_count for result in self.results)
        named = sum(result.sample_count for result in self.results if not families or family_said(result) in families)
        is_steady = sum(self.heard) / len(self.heard) >= _LEAST_HEARD
        return self.outcome == "found" and is_steady and named / total >= _LEAST_NAMED


@dataclass(frozen=True)
class Judgement:
    """`tracks` holds every track but the tones that are a receiver's spurs, and `strays` the numbers of some."""

    rate_hz: float
    transmitters: list[Transmitter]
    tracks: dict[int, list[Result]]
    strays: list[int]


def true_region(truth: Truth, answer: Answer, rate_hz: float) -> Region:
    return Region.of(truth, rate_hz, truth.system == SPUR or answer.families == {_TONE})


def judge(truths: Sequence[Truth], results: Sequence[Result], rate_hz: float, answers: Answers) -> Judgement:
    """Every truth must have its transmitter's number."""
    regions = [true_region(truth, answers[truth.label], rate_hz) for truth in truths]
    touching = defaultdict[int, list[Overlap]](list)
    for overlap in overlaps(regions, [Region.of(result, rate_hz) for result in results]):
        if truths[overlap.truth].system != SPUR or results[overlap.result].family == _TONE:
            touching[overlap.result].append(overlap)

    owned, swallowed = defaultdict[int, list[Overlap]](list), defaultdict[int, list[Overlap]](list)
    for index, candidates in touching.items():
        of_owner, of_others = _shared_out(results[index], candidates, truths)
        for by_truth, chosen in ((owned, of_owner), (swallowed, of_others)):
            for overlap in chosen:
                by_truth[overlap.truth].append(overlap)

    def is_heard(index: int, reports: list[Overlap]) -> bool:
        return 2 * _covered(truths[index], [results[overlap.result] for overlap in reports]) >= regions[index].count

    transmissions, reports_of = defaultdict[int | None, list[int]](list), dict[int, list[Overlap]]()
    for index, truth in enumerate(truths):
        if truth.system != SPUR:
            transmissions[truth.transmitter].append(index)
            reports_of[index] = owned[index] if is_heard(index, owned[index]) else owned[index] + swallowed[index]
    reports = [[overlap for index in indices for overlap in reports_of[index]] for indices in transmissions.values()]
    main_tracks = [_main_tracks(overlapping, results) for overlapping in reports]
    num_served = Counter(track for tracks in main_tracks for track in tracks)

    transmitters = []
    for indices, overlapping, main in zip(transmissions.values(), reports, main_tracks, strict=True):
        heard = [is_heard(index, reports_of[index]) for index in indices]
        reported = [results[index] for index in sorted({overlap.result for overlap in overlapping})]
        outcome = _outcome(heard, reported, is_shared=any(num_served[track] > 1 for track in main))
        sent = [truths[index] for index in indices]
        transmitters.append(Transmitter(sent, heard, reported, answers[sent[0].label], outcome))

    on_spurs = {overlap.result for index, found in owned.items() if truths[index].system == SPUR for overlap in found}
    in_use = {result.track for transmitter in transmitters for result in transmitter.results}
    tracks = _tracks(results, on_spurs, in_use)
    return Judgement(rate_hz, transmitters, tracks, [track for track in tracks if track not in in_use])


def _shared_out(
    result: Result, candidates: list[Overlap], truths: Sequence[Truth]
) -> tuple[list[Overlap], list[Overlap]]:
    """Return a result's overlaps with the transmitter that fits it best, and with any others that it swallows."""
    fits = defaultdict[int | None, float](float)
    for overlap in candidates:
        truth = truths[overlap.truth]
        # A stated band, or a transmitter, wins a tie against an annotation without edges, or a spur.
        is_second_best = math.isinf(truth.bandwidth_hz) or truth.system == SPUR
        fits[truth.transmitter] += overlap.num_samples * overlap.band_iou * (0.5 if is_second_best else 1)
    owner = max(fits, key=fits.__getitem__)
    of_owner = [overlap for overlap in candidates if truths[overlap.truth].transmitter == owner]
    if sum(overlap.num_samples * overlap.of_reported_band for overlap in of_owner) > _EXPLAINED * result.sample_count:
        return of_owner, []
    of_others = [
        overlap
        for overlap in candidates
        if truths[overlap.truth].transmitter != owner and truths[overlap.truth].system != SPUR
        if overlap.of_true_band > 0.5
    ]
    is_too_wide = all(overlap.of_reported_band < 1 / _MOST_WIDTH_RATIO for overlap in of_owner)
    return ([], []) if is_too_wide and not of_others else (of_owner, of_others)


def _covered(truth: Truth, results: list[Result]) -> int:
    """Return how many of a transmission's samples lie in at least one result."""
    total, reach = 0, truth.sample_start
    for result in sorted(results, key=lambda result: result.sample_start):
        stop = min(result.sample_stop, truth.sample_stop)
        total, reach = total + max(stop - max(result.sample_start, reach), 0), max(reach, stop)
    return total


def _main_tracks(reports: list[Overlap], results: Sequence[Result]) -> list[int]:
    times = Counter[int]()
    for overlap in reports:
        times[results[overlap.result].track] += overlap.num_samples
    return [track for track, time in times.items() if time >= _LEAST_MERGED * times.total()]


def _outcome(heard: list[bool], results: list[Result], is_shared: bool) -> Outcome:
    if 2 * sum(heard) < len(heard):
        return "missed"
    if is_shared:
        return "merged"
    return "split" if len({result.track for result in results}) > 1 else "found"


def _tracks(results: Sequence[Result], on_spurs: set[int], in_use: set[int]) -> dict[int, list[Result]]:
    """Group results by track, and leave out the tracks that serve no transmitter and are mostly a spur's tone."""
    tracks, balance = defaultdict[int, list[Result]](list), Counter[int]()
    for index, result in enumerate(results):
        tracks[result.track].append(result)
        balance[result.track] += result.sample_count if index in on_spurs else -result.sample_count
    return {track: found for track, found in tracks.items() if track in in_use or balance[track] <= 0}
