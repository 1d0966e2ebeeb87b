"""The first paper's Figures 3 to 7 and Table 3, from the study's numbers."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

from modrec.evaluation.page import Section
from modrec.evaluation.plots import Line, line_plot

_COMPARED = ("all-data", "paper", "icarl", "bic", "no-data")
_SELECTIONS = ("paper", "herding", "highest-snr")
_MEMORIES = ("all-data", "memory-200", "paper", "memory-50", "memory-30", "memory-10", "no-data")
_OURS = ("ours-all-data", "ours", "ours-brief", "ours-tenth", "paper")


def final_table(numbers: Mapping[str, Any]) -> list[list[str]]:
    def percent(figure: Mapping[str, Any]) -> str:
        return f"{100 * figure['mean'][-1]:.1f} ± {100 * figure['sd'][-1]:.1f}"

    keys = ("accuracy", "old_accuracy", "new_accuracy", "forgetting")
    rows = [
        [
            name,
            *(percent(own[key]) for key in keys),
            f"{own['seconds']['mean']:.0f}",
            f"{own['memory_bytes']['mean'] / 1e3:,.0f}",
        ]
        for name, own in numbers["methods"].items()
    ]
    return [["", "Final, %", "Old modes", "New modes", "Forgetting", "Training, s", "Memory, kB"], *rows]


def sections(numbers: Mapping[str, Any]) -> list[Section]:
    methods, counts = numbers["methods"], list(accumulate(len(stage) for stage in numbers["stages"]))

    def plot(title: str, names: Sequence[str], key: str = "accuracy") -> str:
        x, x_label = (numbers["snr_db"], "SNR, dB") if key == "final_by_snr" else (counts, "modes")
        shown = {name: methods[name][key] for name in names if name in methods}
        lines = {name: Line.of_spread(x[-len(figure["mean"]) :], figure) for name, figure in shown.items()}
        return line_plot(lines, title, x_label, "forgetting" if key == "forgetting" else "accuracy") if lines else ""

    times = [[name, *(f"{seconds:.2f}" for seconds in own["epoch_seconds"]["mean"])] for name, own in methods.items()]
    text = (
        f"At {numbers['scale']:g} of the paper's frames and memory, on {numbers['device']}, with seeds "
        f"{', '.join(map(str, numbers['seeds']))}. Figures are on the test set; bands are one standard deviation."
    )
    papers = [
        plot("Figure 3: methods", _COMPARED),
        plot("Figure 4: losses", ("paper", "conventional", "no-distillation")),
        plot("Figure 5: choice of exemplars", _SELECTIONS),
        plot("Figure 6: choice of exemplars, after the last stage", _SELECTIONS, "final_by_snr"),
        plot("Figure 7: memory, in % of the paper's", _MEMORIES),
    ]
    kinds = {"Old modes": "old_accuracy", "New modes": "new_accuracy", "Forgetting": "forgetting"}
    return [
        Section("", text, [final_table(numbers)]),
        Section("The paper's figures", plots=papers),
        Section("Table 3: seconds an epoch", tables=[[["Modes", *map(str, counts)], *times]]),
        Section("Old and new modes", plots=[plot(title, (*_COMPARED, "ours"), key) for title, key in kinds.items()]),
        Section("Our recipe", plots=[plot("", _OURS), plot("After the last stage", _OURS, "final_by_snr")]),
    ]
