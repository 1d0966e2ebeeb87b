"""The tables and the page of a wideband model's evaluation."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from modrec.evaluation.band_metrics import SNR_RANGE_DB, SNR_STEP_DB, SURE, SYMBOL_RATE_TOLERANCE
from modrec.evaluation.page import Section, write_page
from modrec.evaluation.plots import Line, confusion_plot, line_plot
from modrec.evaluation.report import calibration_section, rate_table
from modrec.evaluation.transmitters import OUTCOMES
from modrec.records.units import with_prefix

Table = list[list[str]]

_HEADLINES = {
    "score": "Score: right rows, of transmitters and strays",
    "found": "Transmitters found, as one track",
    "missed": "Transmitters missed",
    "split": "Transmitters split",
    "merged": "Transmitters merged",
    "transmission_recall": "Transmissions heard",
    "precision": "Tracks that are not strays",
    "accuracy": "Mode right, where not missed",
    "family_accuracy": "Family right, where not missed",
    "sure_family_accuracy": f"Family right, in results over {SURE:.0%} sure",
    "symbol_rate_accuracy": f"Symbol rate within {SYMBOL_RATE_TOLERANCE:.0%}",
}
_CURVES = {
    "precision": "Precision",
    "recall": "Recall",
    "right": "Right row",
    "family_accuracy": "Family right",
    "accuracy": "Mode right",
}
_MOST_LISTED = 500  # rows in a table of faults; the JSON has them all


def _percent(share: float | None) -> str:
    return "" if share is None else f"{share:.0%}"


def _snr_table(curves: Mapping[str, Any]) -> Table:
    rows = [["SNR, dB", "Transmitters", "Tracks", *_CURVES.values()]]
    for index, edge in enumerate(curves["values"]):
        ends = {SNR_RANGE_DB[0]: f"under {edge + SNR_STEP_DB}", SNR_RANGE_DB[1]: f"from {edge}"}
        counts = (f"{curves[key][index]['count']:,}" for key in ("recall", "precision"))
        shares = (_percent(curves[key][index]["value"]) for key in _CURVES)
        rows.append([ends.get(edge, f"{edge} to {edge + SNR_STEP_DB}"), *counts, *shares])
    return rows


def _group_table(heading: str, groups: Mapping[str, Any]) -> Table:
    named = ("right", "family_accuracy", "accuracy")
    rows = [[heading, "Transmitters", *map(str.capitalize, OUTCOMES), *(_CURVES[key] for key in named)]]
    for name, shares in groups.items():
        total = shares["right"]["count"]
        counts = [total, *(round(shares[outcome]["value"] * total) for outcome in OUTCOMES)]
        rows.append([name, *(f"{count:,}" for count in counts), *(_percent(shares[key]["value"]) for key in named)])
    return rows


def _map_table(scores: Mapping[str, Any]) -> Table:
    names = {"signal": "mAP, any signal", "family": "mAP, by family", "mode": "mAP, by mode"}
    rows = [
        [name, f"{scores[key]['at_50']:.3f}", f"{scores[key]['at_50_to_95']:.3f}"]
        for key, name in names.items()
        if scores[key]["at_50"] is not None
    ]
    return [["", "IoU 0.5", "IoU 0.5 to 0.95"], *rows]


def _filled(*tables: Table) -> list[Table]:
    return [table for table in tables if len(table) > 1]


def counts_in_words(numbers: Mapping[str, Any]) -> str:
    transmitters, strays = len(numbers["transmitters"]), numbers["num_strays"]
    right = sum(row["right"] for row in numbers["transmitters"])
    return f"Transmitters: {transmitters:,}. With a right row: {right:,}. Stray tracks: {strays:,}."


def summary_tables(numbers: Mapping[str, Any]) -> list[Table]:
    headlines = rate_table("", {name: numbers[key] for key, name in _HEADLINES.items()})
    by_label = _group_table("Label", numbers["by_label"])
    return _filled(by_label, _snr_table(numbers["against_snr"]), _map_table(numbers["map"]), headlines)


def _place(row: Mapping[str, Any]) -> list[str]:
    offset_hz, width_hz, snr_db = row["freq_offset_hz"], row["bandwidth_hz"], row["snr_db"]
    band = ["", ""] if width_hz is None else [with_prefix(offset_hz, digits=4, sign="+"), with_prefix(width_hz)]
    return [row["file"], *band, "" if snr_db is None else f"{snr_db:.0f} dB"]


def _faults(numbers: Mapping[str, Any]) -> list[Section]:
    place = ["Recording", "Offset", "Width", "SNR"]
    wrong = [[*place, "Truth", "System", "Outcome", "Tracks", "Heard", "Called"]]
    for row in (row for row in numbers["transmitters"] if not row["right"]):
        heard = str(len(row["tracks"])), f"{row['num_heard']} of {row['num_transmissions']}", row["label"] or ""
        wrong.append([*_place(row), row["truth"], row["system"] or "", row["outcome"], *heard])
    strays = [[*place, "Called"], *([*_place(row), row["label"]] for row in numbers["strays"])]
    return [
        Section(title, f"The first {_MOST_LISTED}." * (len(table) > _MOST_LISTED + 1), [table[: _MOST_LISTED + 1]])
        for title, table in (("Transmitters without a right row", wrong), ("Stray tracks", strays))
        if len(table) > 1
    ]


def write_band_report(path: Path, numbers: Mapping[str, Any], overwrite: bool = False) -> None:
    """Write the page and its JSON. `numbers` are `band_metrics`, with the `model` and the `data` in words."""
    curves = numbers["against_snr"]
    middles_db = [edge + SNR_STEP_DB / 2 for edge in curves["values"]]
    plots = [
        line_plot({_CURVES[key]: Line.of_rates(middles_db, curves[key]) for key in keys}, title, "SNR, dB", "share")
        for title, keys in (("Detection", list(_CURVES)[:2]), ("Naming", list(_CURVES)[2:]))
        if middles_db
    ]
    intro = f"Scored on {numbers['data']}. {counts_in_words(numbers)} Bands and intervals are Wilson's, at 95%."
    headlines = rate_table("", {name: numbers[key] for key, name in _HEADLINES.items()})
    groups = (_group_table(key.capitalize(), numbers[f"by_{key}"]) for key in ("label", "family", "system"))
    matrices = [confusion_plot(matrix, name) for name, matrix in numbers["confusion"].items() if matrix["truth"]]
    about_snr = "A transmitter counts at its true SNR, where that is stated, and a track at the SNR that it reports."
    sections = [
        Section("", intro, _filled(headlines, _map_table(numbers["map"]))),
        Section("Against SNR", about_snr, _filled(_snr_table(curves)), plots),
        Section("By label, family and system", tables=_filled(*groups)),
        *([Section("Confusion", plots=matrices)] if matrices else []),
        *([calibration_section(numbers["calibration"])] if numbers["calibration"]["accuracy"] else []),
        *_faults(numbers),
    ]
    write_page(path, f"Evaluation of {numbers['model']}", sections, numbers, overwrite)
