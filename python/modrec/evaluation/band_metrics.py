"""The figures of a wideband model's report, as plain lists and dictionaries."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import median
from typing import Any

import numpy as np

from modrec.evaluation.answers import family_said
from modrec.evaluation.average_precision import mean_average_precision
from modrec.evaluation.metrics import calibration, confusion_of, rate
from modrec.evaluation.transmitters import OUTCOMES, Judgement, Transmitter, commonest
from modrec.records.labels import UNKNOWN
from modrec.records.result import Result

SNR_STEP_DB, SNR_RANGE_DB = 5, (0, 40)
SURE, SYMBOL_RATE_TOLERANCE = 0.9, 0.02
_NOTHING = "nothing"


def band_metrics(judgements: Mapping[str, Judgement]) -> dict[str, Any]:
    """Take each recording's judgement by its name. docs/evaluation.md describes the keys."""
    sent = [transmitter for judgement in judgements.values() for transmitter in judgement.transmitters]
    tracks = [
        (median(result.snr_db for result in results), track not in strays)
        for judgement in judgements.values()
        for strays in [set(judgement.strays)]
        for track, results in judgement.tracks.items()
    ]
    num_strays = sum(len(judgement.strays) for judgement in judgements.values())
    claims = [(result, one.answer) for one in sent for result in one.results if result.label != UNKNOWN]
    sure = [(result, answer) for result, answer in claims if answer.families and result.family_confidence > SURE]
    named = [(result.confidence, result.label in answer.labels) for result, answer in claims if answer.labels]
    confidences, hits = np.array(named, float).reshape(-1, 2).T
    return {
        "num_recordings": len(judgements),
        "num_strays": num_strays,
        "score": _rate([*(one.is_right for one in sent), *[False] * num_strays]),
        **_shares(sent),
        "precision": _rate(is_real for _, is_real in tracks),
        "sure_family_accuracy": _rate(result.family in answer.families for result, answer in sure),
        "symbol_rate_accuracy": _rate(
            _has_symbol_rate(one) for one in sent if one.truths[0].symbol_rate_hz and one.outcome != "missed"
        ),
        "map": mean_average_precision(judgements.values()),
        "against_snr": _against_snr(sent, tracks),
        "by_label": _grouped(sent, lambda one: one.truths[0].label),
        "by_family": _grouped(sent, lambda one: _either(one.answer.families)),
        "by_system": _grouped(sent, lambda one: one.truths[0].system),
        "confusion": {
            "modes": _confusion((one.answer.labels, one.label, one) for one in sent),
            "families": _confusion((one.answer.families, one.family, one) for one in sent),
        },
        "calibration": calibration(confidences, hits),
        "transmitters": [_transmitter(file, one) for file, found in judgements.items() for one in found.transmitters],
        "strays": [_stray(file, found.tracks[track]) for file, found in judgements.items() for track in found.strays],
    }


def _rate(hits: Iterable[bool]) -> dict[str, Any]:
    return rate(np.fromiter(hits, bool))


def _shares(sent: Sequence[Transmitter]) -> dict[str, Any]:
    reported = [one for one in sent if one.outcome != "missed"]
    return {
        "right": _rate(one.is_right for one in sent),
        **{outcome: _rate(one.outcome == outcome for one in sent) for outcome in OUTCOMES},
        "recall": _rate(one.outcome != "missed" for one in sent),
        "transmission_recall": _rate(heard for one in sent for heard in one.heard),
        "accuracy": _rate(one.label in one.answer.labels for one in reported if one.answer.labels),
        "family_accuracy": _rate(one.family in one.answer.families for one in reported if one.answer.families),
    }


def _grouped(sent: Sequence[Transmitter], key: Callable[[Transmitter], str | None]) -> dict[str, Any]:
    groups = defaultdict[str, list[Transmitter]](list)
    for one in sent:
        if name := key(one):
            groups[name].append(one)
    return {name: _shares(groups[name]) for name in sorted(groups, key=str.casefold)}


def _snr_bin(snr_db: float) -> int | None:
    """Return a bin's lower edge. The first and the last take what lies beyond them."""
    return (
        None
        if math.isnan(snr_db)
        else int(min(max(snr_db, SNR_RANGE_DB[0]), SNR_RANGE_DB[1]) // SNR_STEP_DB) * SNR_STEP_DB
    )


def _against_snr(sent: Sequence[Transmitter], tracks: list[tuple[float, bool]]) -> dict[str, Any]:
    """A transmitter counts at its true SNR, and a track at the SNR that it reports."""
    true_bins, track_bins = [_snr_bin(one.snr_db) for one in sent], [_snr_bin(snr_db) for snr_db, _ in tracks]
    edges = sorted(edge for edge in {*true_bins, *track_bins} if edge is not None)
    rows = [
        _shares([one for one, at in zip(sent, true_bins, strict=True) if at == edge])
        | {"precision": _rate(is_real for (_, is_real), at in zip(tracks, track_bins, strict=True) if at == edge)}
        for edge in edges
    ]
    keys = "precision", "recall", "right", "accuracy", "family_accuracy"
    return {"values": edges, **{key: [row[key] for row in rows] for key in keys}}


def _either(names: frozenset[str]) -> str:
    return " or ".join(sorted(names))


def _confusion(answers: Iterable[tuple[frozenset[str], str | None, Transmitter]]) -> dict[str, Any]:
    pairs = sorted(
        (_either(right), said if said and one.outcome != "missed" else _NOTHING)
        for right, said, one in answers
        if right
    )
    return confusion_of([truth for truth, _ in pairs], [said for _, said in pairs])


def _has_symbol_rate(one: Transmitter) -> bool:
    measured, true_hz = [result.symbol_rate_hz or 0 for result in one.results], one.truths[0].symbol_rate_hz or 0
    return abs(median(measured) - true_hz) <= SYMBOL_RATE_TOLERANCE * true_hz


def _finite(value: float) -> float | None:
    return round(value, 3) if math.isfinite(value) else None


def _transmitter(file: str, one: Transmitter) -> dict[str, Any]:
    first = one.truths[0]
    return {
        "file": file,
        "transmitter": first.transmitter,
        "truth": first.label,
        "system": first.system,
        "freq_offset_hz": _finite(first.freq_offset_hz) if math.isfinite(first.bandwidth_hz) else None,
        "bandwidth_hz": _finite(first.bandwidth_hz),
        "snr_db": _finite(one.snr_db),
        "outcome": one.outcome,
        "right": one.is_right,
        "num_transmissions": len(one.heard),
        "num_heard": sum(one.heard),
        "tracks": sorted({result.track for result in one.results}),
        "label": one.label,
        "family": one.family,
    }


def _stray(file: str, results: list[Result]) -> dict[str, Any]:
    figures = ("freq_offset_hz", "bandwidth_hz", "snr_db")
    return {
        "file": file,
        "track": results[0].track,
        "sample_start": results[0].sample_start,
        **{key: _finite(median(getattr(result, key) for result in results)) for key in figures},
        "label": commonest(results, lambda result: result.label),
        "family": commonest(results, family_said),
    }
