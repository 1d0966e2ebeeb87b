"""Plots of the selected signal."""

import numpy as np
import pyqtgraph

from modrec.learner.portrait import Portrait
from modrec.records.units import unit_for

_PLOTS = (
    ("Spectrum", "dB", "offset", "Hz"),
    ("Envelope", "% of peak", "time", "s"),
    ("Instantaneous frequency", "Hz", "time", "s"),
)


class Details(pyqtgraph.GraphicsLayoutWidget):
    def __init__(self) -> None:
        super().__init__()
        self.ci.setSpacing(0)
        self._curves = []
        for row, (title, y_name, x_name, x_unit) in enumerate(_PLOTS):
            plot = self.addPlot(row, 0, enableMenu=False)
            plot.setLabel("left", y_name)
            plot.setLabel("bottom", f"{title} against {x_name}", x_unit)
            plot.getAxis("left").enableAutoSIPrefix(False)
            plot.getAxis("left").setWidth(54)
            plot.setMouseEnabled(y=False)
            self._curves.append(plot.plot(pen="#99DDFF"))
        self.getItem(1, 0).setYRange(-0.2, 1.2)
        self.getItem(1, 0).getAxis("left").setTicks([[(0, "0"), (1, "100")]])

    def show_portrait(self, portrait: Portrait | None) -> None:
        for curve, (x, y) in zip(self._curves, portrait or [([], [])] * 3, strict=True):
            curve.setData(x, y)
        if portrait:  # the plot is too low for pyqtgraph to number more than its zero
            reach = float(f"{np.quantile(np.abs(portrait.frequency[1]), 0.95) + 1e-12:.1g}")
            factor, prefix = unit_for(reach)
            plot = self.getItem(2, 0)
            plot.setYRange(-1.5 * reach, 1.5 * reach)
            plot.setLabel("left", f"{prefix}Hz")
            plot.getAxis("left").setTicks([[(value, f"{value / factor:g}") for value in (-reach, 0, reach)]])
