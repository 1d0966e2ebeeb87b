"""The waterfall, with a box and a label on each signal."""

from typing import Any

import numpy as np
import pyqtgraph
from PyQt5.QtCore import QPointF, QRectF, Qt, pyqtSignal
from PyQt5.QtGui import QColor, QFontMetrics, QPainter, QPen, QTransform

from modrec.evaluation.boxes import Box, Rectangle, joined, label_places
from modrec.evaluation.listing import Listing
from modrec.frontend.waterfall import shades
from modrec.gui.watch import NUM_ROWS, Sight
from modrec.records.colours import colours_of
from modrec.records.labels import UNKNOWN
from modrec.records.tuning import Tuning
from modrec.records.units import unit_for

_LEAST_PIXELS = 7
_WHITE = 190  # so that the boxes are the brightest things

# Its clean-up at exit touches every live object, which makes torch warn.
pyqtgraph.setConfigOptions(exitCleanup=False, foreground="#CCCCCC")


def _qt(own: Rectangle) -> QRectF:
    return QRectF(own.left, own.top, own.right - own.left, own.bottom - own.top)


class _Overlay(pyqtgraph.GraphicsObject):
    """Paints in pixels, so that lines and text keep their size under any zoom. Text is never read as markup."""

    def __init__(self) -> None:
        super().__init__()
        self.boxes: list[tuple[Box, QRectF]] = []  # in the plot's units
        self.drawn: list[tuple[Box, Rectangle]] = []  # in pixels
        self.labels: list[tuple[Box, Rectangle]] = []
        self.selected: int | None = None

    def boundingRect(self) -> QRectF:
        return self.viewRect() or QRectF()

    def _rank(self, box: Box) -> tuple[bool, bool, int]:
        return box.result.track == self.selected, box.result is box.row.result, box.stop

    def paint(self, painter: QPainter, *_: Any) -> None:
        to_pixels, metrics = painter.transform(), QFontMetrics(painter.font())
        frame = Rectangle(*to_pixels.mapRect(self.boundingRect()).getCoords())
        painter.setTransform(QTransform())
        self.drawn = []
        for box, area in self.boxes:
            pixels = to_pixels.mapRect(area)
            spare = max(_LEAST_PIXELS - pixels.width(), 0) / 2
            own = Rectangle(*pixels.adjusted(-spare, -1, spare, 1).getCoords())
            if own.meets(frame):
                result, is_unknown = box.result, box.result.label == UNKNOWN
                colour, width = (
                    QColor(colours_of(result.label, result.family)[0]),
                    2 + 2 * (result.track == self.selected),
                )
                if result.track != self.selected and box.is_faint:
                    colour.setAlpha(60)
                    painter.fillRect(QRectF(pixels.center().x(), own.top, 1, own.bottom - own.top), colour)
                    continue
                painter.setPen(QPen(colour, width, Qt.DashLine if is_unknown else Qt.SolidLine))
                painter.drawRect(_qt(own))
                self.drawn.append((box, own))
        # A row's one label is on the latest box of its selected track, or else of its strongest.
        ranked = sorted(self.drawn, key=lambda pair: self._rank(pair[0]))
        latest = {box.row: (box, place) for box, place in ranked}
        named = sorted(
            latest.values(),
            key=lambda pair: (pair[0].result.track != self.selected, pair[0].result.label != UNKNOWN, pair[1].left),
        )
        sizes = [(metrics.horizontalAdvance(box.text) + 8.0, metrics.height() + 2.0) for box, _ in named]
        places = label_places([own for _, own in named], sizes, frame)
        self.labels = [(box, place) for (box, _), place in zip(named, places, strict=True) if place]
        for box, place in self.labels:
            fill, ink = colours_of(box.result.label, box.result.family)
            painter.fillRect(_qt(place), QColor(fill))
            painter.setPen(QColor(ink))
            painter.drawText(_qt(place), Qt.AlignCenter, box.text)


class WaterfallView(pyqtgraph.PlotWidget):
    """The wheel zooms in frequency, and a click on a box or a label picks its track."""

    picked = pyqtSignal(int)

    def __init__(self) -> None:
        super().__init__(enableMenu=False)
        self._image, self.overlay = pyqtgraph.ImageItem(axisOrder="row-major"), _Overlay()
        self.addItem(self._image)
        self.addItem(self.overlay, ignoreBounds=True)
        self.invertY(True)
        self.setMouseEnabled(y=False)
        self.hideButtons()
        self._tuning: Tuning | None = None
        self._levels: np.ndarray | None = None
        self.scene().sigMouseClicked.connect(self._clicked)

    def show_sight(self, sight: Sight, listing: Listing) -> None:
        rate_hz = sight.tuning.sample_rate_hz
        rate, centre = rate_hz or 1, (sight.tuning.center_freq_hz or 0) if rate_hz else 0
        unit, prefix = unit_for(abs(centre) + rate / 2)
        whole = QRectF((centre - rate / 2) / unit, 0, rate / unit, sight.span / rate)
        if sight.tuning != self._tuning:
            self._tuning, self._levels = sight.tuning, None
            self.setLabel(
                "bottom", f"{'Frequency' if centre else 'Offset'}, {prefix}Hz" if rate_hz else "Offset, cycles a sample"
            )
            self.setLabel("left", "Time ago, s" if rate_hz else "Time ago, samples")
            self.setLimits(xMin=None, xMax=None)
            self.setRange(whole, padding=0)
            self.setLimits(xMin=whole.left(), xMax=whole.right())
        levels = np.array(shades(sight.rows[:40]))
        self._levels = (
            levels if self._levels is None or abs(levels - self._levels)[0] > 6 else 0.97 * self._levels + 0.03 * levels
        )
        low, high = self._levels.astype(np.float32)
        self._image.setImage(
            np.clip((sight.rows - low) * (_WHITE / (high - low)), 0, _WHITE).astype(np.uint8), levels=(0, 255)
        )
        self._image.setRect(whole)
        self.overlay.boxes = [
            (
                box,
                QRectF(
                    (centre + box.centre_hz - box.width_hz / 2) / unit,
                    (sight.position - box.stop) / rate,
                    box.width_hz / unit,
                    (box.stop - box.start) / rate,
                ),
            )
            for box in joined(sight.results, listing, 2 * sight.span / NUM_ROWS)
        ]
        self.overlay.update()

    def _clicked(self, event: Any) -> None:
        point = QPointF(self.mapFromScene(event.scenePos()))
        for box, place in (*self.overlay.labels, *self.overlay.drawn):
            if _qt(place).adjusted(-3, -3, 3, 3).contains(point):
                self.picked.emit(box.result.track)
                return
