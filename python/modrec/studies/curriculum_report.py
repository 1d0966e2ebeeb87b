"""The second paper's Figures 4, 5 and 7 to 13, from the study's numbers."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from modrec.evaluation.page import Section
from modrec.evaluation.plots import Line, confusion_plot, grid_plot, line_plot
from modrec.records.labels import family_of

_WEIGHTINGS = ("mentor", "paper-mentor", "no-mentor", "snr-weighting")
_RANGES = (*_WEIGHTINGS, "from-minus-10-db", "from-0-db", "from-10-db", "likelihood")
_RIVALS = ("mentor", "no-mentor", "inception", "cnn-lstm", "svm", "row-filters", "compact", "likelihood")
_DETAILED = ("mentor", "compact", "compact-impaired")


def final_table(numbers: Mapping[str, Any]) -> list[list[str]]:
    def percent(figure: Mapping[str, Any]) -> str:
        return f"{100 * figure['mean']:.1f} ± {100 * figure['sd']:.1f}"

    rows = [
        [name, percent(own["accuracy"]), percent(own["from_10_db"]), f"{own['seconds']['mean']:.0f}"]
        for name, own in numbers["methods"].items()
    ]
    return [["", "All SNRs, %", "From 10 dB", "Training, s"], *rows]


def _training(numbers: Mapping[str, Any]) -> Section:
    """What each network was given, and its learning curves, for the first seed."""
    table, plots = [["", "Learning rates tried", "Rate kept", "Epochs", "Epoch kept"]], []
    for name, own in numbers["methods"].items():
        for run in own["training"][:1]:
            curves = dict(run["curves"])
            epochs, weights = range(1, len(curves["validation"]) + 1), curves.pop("clean_weights", None)
            rates = ", ".join(f"{rate:g}" for rate in run["rates_tried"])
            table.append([name, rates, f"{run['learning_rate']:g}", str(len(epochs)), str(run["epoch_kept"])])
            lines = {key.replace("_from_10_db", ", from 10 dB"): Line(epochs, curve) for key, curve in curves.items()}
            plots.append(line_plot(lines, f"{name}: learning curves", "epoch"))
            if weights:
                lines = {mode: Line(epochs, row) for mode, *row in zip(numbers["modes"], *weights, strict=True)}
                plots.append(line_plot(lines, f"{name}: examples from 10 dB", "epoch", "mean weight"))
    return Section("Training", "With the first seed.", [table], plots)


def _rows(x: Sequence[float], names: Sequence[str], figure: Mapping[str, Any]) -> dict[str, Line]:
    rows = zip(names, figure["mean"], figure["sd"], strict=True)
    return {name: Line.of_spread(x, {"mean": mean, "sd": deviation}) for name, mean, deviation in rows}


def _mentor(numbers: Mapping[str, Any], own: Mapping[str, Any]) -> list[str]:
    runs, axes = zip(numbers["seeds"], own["training"], strict=True), numbers["axes"]
    lines = {f"seed {seed}": Line(*np.transpose(run["loss_by_snr"]).tolist()) for seed, run in runs}
    losses, excesses = ([f"{value:g}" for value in axes[key]] for key in ("mentor_loss", "mentor_excess"))
    return [
        line_plot(lines, "Figure 4: loss after pre-training", "SNR, dB", "mean loss"),
        *(
            grid_plot(
                np.array(grid), losses, excesses, f"Figure 5: weight at {percent}%", "loss less its percentile", "loss"
            )
            for percent, grid in zip((20, 90), own["mentor_weights"]["mean"], strict=True)
        ),
    ]


def _details(numbers: Mapping[str, Any], own: Mapping[str, Any]) -> list[str]:
    snr_db, modes = numbers["snr_db"], numbers["modes"]
    by_mode = _rows(snr_db, modes, own["by_mode"])
    plots = [
        line_plot(
            {mode: by_mode[mode] for mode in modes if family_of(mode) == family}, f"Figure 8: {family}", "SNR, dB"
        )
        for family in numbers["families"]
    ]
    for level, counts in zip(snr_db, own["confusion"]["mean"], strict=True):
        if level % 10 == 0:
            plots.append(confusion_plot({"truth": modes, "answer": modes, "counts": counts}, f"Figure 9: {level:g} dB"))
    plots.append(line_plot(_rows(snr_db, numbers["families"], own["by_family"]), "Figure 10: family right", "SNR, dB"))
    if "by_doppler" in own:
        lines = _rows(snr_db, [f"{hertz:g} Hz" for hertz in numbers["axes"]["doppler_hz"]], own["by_doppler"])
        lines["no fading"] = Line.of_spread(snr_db, own["by_snr"])
        plots.append(line_plot(lines, "Figure 11: two-path Rayleigh fading", "SNR, dB"))
    return plots


def sections(numbers: Mapping[str, Any]) -> list[Section]:
    methods, axes = numbers["methods"], numbers["axes"]

    def plot(title: str, names: Sequence[str], key: str, x: Sequence[float], x_label: str) -> str:
        lines = {name: Line.of_spread(x, methods[name][key]) for name in names if key in methods.get(name, ())}
        return line_plot(lines, title, x_label) if lines else ""

    text = (
        f"At {numbers['scale']:g} of the paper's frames, on {numbers['device']}, with seeds "
        f"{', '.join(map(str, numbers['seeds']))}. Figures are on the test set; bands are one standard deviation."
    )
    offsets = [1e4 * part for part in axes["carrier_offset"]]
    compared = [
        plot("Figure 7a: training sets and weightings", _RANGES, "by_snr", numbers["snr_db"], "SNR, dB"),
        plot("Figure 7b: methods", _RIVALS, "by_snr", numbers["snr_db"], "SNR, dB"),
        plot("Figure 12a: at 10 dB", list(methods), "by_carrier_offset", offsets, "carrier offset, 1e-4 of the rate"),
        plot("Figure 12b: at 10 dB", list(methods), "by_phase", axes["phase_deg"], "phase offset, degrees"),
    ]
    found = [Section("", text, [final_table(numbers)]), Section("The methods compared", plots=compared)]
    found.append(_training(numbers))
    found += [
        Section(f"What {name} learnt", plots=_mentor(numbers, own))
        for name, own in methods.items()
        if "mentor_weights" in own
    ]
    found += [
        Section(f"{name} in detail", plots=_details(numbers, methods[name])) for name in _DETAILED if name in methods
    ]
    if lines := {name: Line.of_spread(own["snr_db"], own["by_snr"]) for name, own in numbers["radioml"].items()}:
        found.append(Section("RadioML", plots=[line_plot(lines, "Figure 13", "SNR, dB")]))
    return found
