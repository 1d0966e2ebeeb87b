"""The report of an evaluation."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from modrec.evaluation.metrics import metrics
from modrec.evaluation.page import Section, write_page
from modrec.evaluation.plots import Line, confusion_plot, line_plot
from modrec.evaluation.predictions import Predictions
from modrec.records import marks

_AXES = {marks.SNR: "SNR, dB", marks.FULL_BAND_SNR: "SNR over the full band, dB", marks.DOPPLER: "maximum Doppler, Hz"}
HEADLINES = {
    "accuracy": "Mode right",
    "family_accuracy": "Family right",
    "forced_choice_accuracy": "Mode right, had unknown not been allowed",
    "known_called_unknown": "Known modes called unknown",
    "others_called_unknown": "Noise and other signals called unknown",
}


def rate_table(heading: str, rates: Mapping[str, Mapping[str, Any] | None]) -> list[list[str]]:
    rows = [
        [name, f"{rate['value']:.1%}", f"{100 * rate['low']:.1f} to {100 * rate['high']:.1f}", f"{rate['count']:,}"]
        for name, rate in rates.items()
        if rate and rate["count"]
    ]
    return [[heading, "Share", "95% interval", "Of"], *rows]


def headline_table(numbers: Mapping[str, Any]) -> list[list[str]]:
    return rate_table("", {name: numbers[key] for key, name in HEADLINES.items()})


def _against(key: str, curves: Mapping[str, Any]) -> Section:
    groups = {
        "All frames": {"mode": curves["accuracy"], "family": curves["family_accuracy"]},
        "Mode right, by mode": curves["by_mode"],
        "Family right, by family": curves["by_family"],
    }
    plots = [
        line_plot({name: Line.of_rates(curves["values"], rates) for name, rates in group.items()}, title, _AXES[key])
        for title, group in groups.items()
    ]
    return Section(f"Against {_AXES[key].split(',')[0]}", plots=plots)


def calibration_section(calibration: Mapping[str, Any]) -> Section:
    if calibration["error"] is None:
        return Section("Calibration", "Every answer was unknown.")
    lines = {
        "measured": Line.of_rates(calibration["confidence"], calibration["accuracy"]),
        "ideal": Line([0, 1], [0, 1]),
    }
    text = (
        f"Over the answers that name a mode, confidence and accuracy differ by {calibration['error']:.3f} on average."
    )
    return Section("Calibration", text, plots=[line_plot(lines, "", "confidence")])


def write_report(
    path: Path, predictions: Predictions, model: str, data: str, overwrite: bool = False
) -> dict[str, Any]:
    """Write the page and its JSON, and return the figures. `model` and `data` say in words what was scored."""
    numbers = {"model": model, "data": data, **metrics(predictions)}
    intro = f"Scored on {data}. Bands and intervals are Wilson's, at 95%, and take the frames to be independent."
    sections = [
        Section("", intro, [headline_table(numbers)]),
        *(_against(key, curves) for key, curves in numbers["against"].items() if len(curves["values"]) > 1),
        Section(
            "By mode and family",
            tables=[rate_table("Mode", numbers["by_mode"]), rate_table("Family", numbers["by_family"])],
        ),
        Section("Confusion", plots=[confusion_plot(matrix, name) for name, matrix in numbers["confusion"].items()]),
        calibration_section(numbers["calibration"]),
    ]
    frames = {key: getattr(predictions, key).tolist() for key in ("truth", "label", "family")}
    for key, values in {"confidence": predictions.confidence.astype(float).round(4), **predictions.conditions}.items():
        frames[key] = [value if math.isfinite(value) else None for value in values.tolist()]
    write_page(path, f"Evaluation of {model}", sections, numbers | {"frames": frames}, overwrite)
    return numbers
