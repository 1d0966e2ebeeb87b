"""A recording's spectrogram, with a box and a label on each signal."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle as Patch

from modrec.evaluation.boxes import Box, Rectangle, joined, label_places
from modrec.evaluation.listing import Listing
from modrec.evaluation.summary import Summary
from modrec.frontend.waterfall import Waterfall, shades
from modrec.io.outputs import whole
from modrec.io.recording import Recording
from modrec.records.colours import colours_of
from modrec.records.labels import UNKNOWN
from modrec.records.result import Result
from modrec.records.tuning import Tuning
from modrec.records.units import unit_for

_NUM_ROWS, _HEIGHT = 600, 720
_MOST_PANELS, _MOST_BOXES = 6, 3000


def _panel(
    axes: Any, recording: Recording, first: int, stop: int, tuning: Tuning, results: Sequence[Result], listing: Listing
) -> list[tuple[Box, Any]]:
    waterfall, step = Waterfall((stop - first) // _NUM_ROWS, most_transforms=256), 1 << 20
    parts = [waterfall.push(recording.samples(start, min(step, stop - start))) for start in range(first, stop, step)]
    rows, rate = np.concatenate(parts), tuning.sample_rate_hz or 1
    centre = (tuning.center_freq_hz or 0) if tuning.sample_rate_hz else 0
    hertz, prefix = unit_for(abs(centre) + rate / 2)
    second, time_label = (rate, "time, s") if stop / rate >= 0.5 else (rate / 1e3, "time, ms")
    extent = [
        (centre - rate / 2) / hertz,
        (centre + rate / 2) / hertz,
        (first + max(len(rows), 1) * waterfall.stride) / second,
        first / second,
    ]
    if len(rows):
        axes.imshow(rows, "gray", aspect="auto", extent=extent, clim=shades(rows))
    axes.set(xlim=(extent[0] if recording.sample_format.is_complex else centre / hertz, extent[1]), ylim=extent[2:])
    x_label = (
        f"{'frequency' if centre else 'offset'}, {prefix}Hz" if tuning.sample_rate_hz else "offset, cycles a sample"
    )
    axes.set(xlabel=x_label, ylabel=time_label if tuning.sample_rate_hz else "time, samples")
    axes.ticklabel_format(useOffset=False)
    boxes = joined((result for result in results if first <= result.sample_start < stop), listing, 3 * waterfall.stride)
    boxes.sort(key=lambda box: -box.result.power_dbfs - 10 * np.log10(box.stop - box.start))
    drawn = []
    for box in boxes[:_MOST_BOXES]:
        result, is_unknown = box.result, box.result.label == UNKNOWN
        if box.is_faint:
            ends = [box.start / second, box.stop / second]
            colour = colours_of(result.label, result.family)[0]
            axes.plot([(centre + box.centre_hz) / hertz] * 2, ends, color=colour, alpha=0.3, lw=0.7)
            continue
        width = max(box.width_hz, rate / 150)
        corner = (centre + box.centre_hz - width / 2) / hertz, box.start / second
        style = {
            "color": colours_of(result.label, result.family)[0],
            "lw": 1.2 + is_unknown,
            "ls": "--" if is_unknown else "-",
        }
        drawn.append(
            (box, axes.add_patch(Patch(corner, width / hertz, (box.stop - box.start) / second, fill=False, **style)))
        )
    return drawn


def _label(figure: Any, axes: Any, drawn: list[tuple[Box, Any]]) -> None:
    def pixels(artist: Any) -> Rectangle:
        left, bottom, right, top = artist.get_window_extent().extents
        return Rectangle(left, _HEIGHT - top, right, _HEIGHT - bottom)

    strongest = list({box.row: (box, patch) for box, patch in drawn[::-1]}.values())
    strongest.sort(key=lambda pair: -pair[0].result.power_dbfs)
    texts = [figure.text(0, 0, box.text, ha="center", va="center", transform=None) for box, _ in strongest]
    sizes = [(text.get_window_extent().width + 8, 18.0) for text in texts]
    places = label_places([pixels(patch) for _, patch in strongest], sizes, pixels(axes))
    for (box, _), text, place in zip(strongest, texts, places, strict=True):
        if not place:
            text.remove()
            continue
        fill, ink = colours_of(box.result.label, box.result.family)
        text.set(position=((place.left + place.right) / 2, _HEIGHT - (place.top + place.bottom) / 2), color=ink)
        text.set_bbox({"facecolor": fill, "lw": 0, "pad": 1.5})


def plot_recording(
    path: Path,
    recording: Recording,
    results: Sequence[Result],
    title: str,
    overwrite: bool = False,
    listing: Listing | None = None,
) -> None:
    """Write a PNG of 1280 by 720, with a panel for each of the first few tunings. `listing` is that of `results`."""
    listing = listing or Listing(Summary(results), recording.tuning.sample_rate_hz, recording.num_samples)
    segments = [own for own in recording.segments() if own[1] > own[0]]
    style: Any = {"text.parse_math": False, "font.size": 10}
    with matplotlib.rc_context(style), warnings.catch_warnings(action="ignore", category=UserWarning):
        figure = Figure((12.8, _HEIGHT / 100), 100, layout="constrained")
        figure.suptitle(
            title + (f" (the first {_MOST_PANELS} of {len(segments)} tunings)" * (len(segments) > _MOST_PANELS))
        )
        panels = figure.subplots(1, min(len(segments), _MOST_PANELS), squeeze=False)[0]
        drawn = [
            _panel(axes, recording, *segment, results, listing) for axes, segment in zip(panels, segments, strict=False)
        ]
        FigureCanvasAgg(figure).draw()
        figure.set_layout_engine("none")
        for axes, own in zip(panels, drawn, strict=True):
            _label(figure, axes, own)
        with whole(path, overwrite) as partial:
            figure.savefig(partial, format="png")
