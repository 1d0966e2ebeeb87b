"""Plots, as SVG text. Users' labels are drawn as they are, never as formulas."""

import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind eyes tell apart. Seven of them under five markers give 35 lines.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#000000")
_STYLE: Any = {"text.parse_math": False, "svg.fonttype": "none", "svg.hashsalt": "modrec", "font.size": 9}


@dataclass(frozen=True)
class Line:
    """`low` and `high` bound a band around it. None leaves a gap."""

    x: Sequence[float]
    y: Sequence[float | None]
    low: Sequence[float | None] | None = None
    high: Sequence[float | None] | None = None

    @classmethod
    def of_rates(cls, x: Sequence[float], rates: Sequence[Mapping[str, Any]]) -> "Line":
        return cls(x, *([rate[key] for rate in rates] for key in ("value", "low", "high")))

    @classmethod
    def of_spread(cls, x: Sequence[float], figure: Mapping[str, Any]) -> "Line":
        mean, deviation = np.array(figure["mean"]), np.array(figure["sd"])
        return cls(x, mean.tolist(), (mean - deviation).tolist(), (mean + deviation).tolist())


@contextmanager
def _drawn(text: io.StringIO, width: float, height: float) -> Iterator[Any]:
    # The browser draws the text, so a glyph that matplotlib's own font lacks does no harm.
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings(action="ignore", category=UserWarning):
        figure = Figure((width, height))
        yield figure.subplots()
        figure.savefig(text, format="svg", bbox_inches="tight", metadata=dict.fromkeys(("Date", "Creator")))


def _svg(text: io.StringIO) -> str:
    return text.getvalue()[text.getvalue().index("<svg") :]


def line_plot(lines: Mapping[str, Line], title: str, x_label: str, y_label: str = "accuracy") -> str:
    with _drawn(text := io.StringIO(), 5.4, 3.6) as axes:
        handles = []
        for line, colour, marker in zip(lines.values(), cycle(_COLOURS), cycle("os^vD")):
            handles += axes.plot(line.x, np.array(line.y, float), color=colour, marker=marker, markersize=3.5, lw=1.2)
            if line.low and line.high:
                band = np.array(line.low, float), np.array(line.high, float)
                axes.fill_between(line.x, *band, color=colour, alpha=0.15, lw=0)
        axes.set(title=title, xlabel=x_label, ylabel=y_label)
        axes.grid(alpha=0.3)
        legend = axes.legend(handles, ["x"] * len(lines), loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        for entry, name in zip(legend.get_texts(), lines, strict=True):  # a leading underscore would hide its entry
            entry.set_text(name)
    return _svg(text)


def grid_plot(
    shares: np.ndarray, rows: Sequence[str], columns: Sequence[str], title: str, x_label: str, y_label: str
) -> str:
    """Draw values from 0 to 1 as shaded cells, with their percentages."""
    with _drawn(text := io.StringIO(), 1.2 + 0.3 * len(columns), 1.2 + 0.3 * len(rows)) as axes:
        axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1)
        for row, column in np.argwhere(shares >= 0.005):
            colour = "white" if shares[row, column] > 0.6 else "black"
            percent = f"{100 * shares[row, column]:.0f}"
            axes.text(column + 0.5, row + 0.5, percent, ha="center", va="center", size=7, color=colour)
        axes.set_xticks(np.arange(len(columns)) + 0.5, columns, rotation=90)
        axes.set_yticks(np.arange(len(rows)) + 0.5, rows)
        axes.set(title=title, xlabel=x_label, ylabel=y_label, aspect="equal", ylim=(len(rows), 0))
    return _svg(text)


def confusion_plot(matrix: Mapping[str, Any], title: str) -> str:
    counts = np.array(matrix["counts"])
    shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
    return grid_plot(shares, matrix["truth"], matrix["answer"], title, "answer, in % of each row", "truth")
