"""The monitor: a labelled waterfall, a table of signals, the selected one in detail, and Teach and Undo."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from itertools import count

from PyQt5.QtCore import Qt, QTimer
from PyQt5.QtWidgets import (
    QCheckBox,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QPushButton,
    QSizePolicy,
    QSplitter,
    QVBoxLayout,
    QWidget,
)

from modrec.evaluation.listing import Listing
from modrec.evaluation.summary import Summary
from modrec.gui.details import Details
from modrec.gui.lessons import Lessons
from modrec.gui.table import SignalTable
from modrec.gui.watch import Sight, Watch
from modrec.gui.waterfall import WaterfallView
from modrec.learner.capture import MOST_CHARACTERS
from modrec.learner.client import Address
from modrec.learner.keeping import Signal
from modrec.learner.portrait import Portrait

_FRAME_MS, _FRAMES_A_TABLE = 100, 7
_SCREENFULS_LISTED = 3


def plain_label() -> QLabel:
    """Return a label that shows markup as it is, and that a long text does not widen."""
    label = QLabel(textFormat=Qt.PlainText)
    label.setSizePolicy(QSizePolicy.Ignored, QSizePolicy.Fixed)
    return label


class Monitor(QWidget):
    def __init__(self, watch: Watch, address: Address, num_dropped: Callable[[], int]) -> None:
        super().__init__()
        self._watch, self._num_dropped, self.lessons = watch, num_dropped, Lessons(watch, address)
        self.waterfall, self.table, self.details = WaterfallView(), SignalTable(), Details()
        self.runners_up, self.news, self.status = plain_label(), plain_label(), plain_label()
        self.name = QLineEdit(placeholderText="Name the selected signal", maxLength=MOST_CHARACTERS)
        self.force = QCheckBox("Relabel", toolTip="Learn it although it was taught under another label")
        self.teach, self.undo = QPushButton("Teach"), QPushButton("Undo", toolTip="Roll back the last lesson")
        self.lists_all = QCheckBox("List all", toolTip="List each channel of a hopper, and each faint tone")
        self._lay_out()
        self._selected: int | None = None
        self._portrait: Future[Portrait | None] | None = None
        self._portrayed, self._drawn, self._frames = -1, -1, count()
        for picker in (self.waterfall, self.table):
            picker.picked.connect(self.select)
        for pressed in (self.teach.clicked, self.name.returnPressed):
            pressed.connect(self._teach)
        self.undo.clicked.connect(self.lessons.undo)
        self.lists_all.toggled.connect(self.refresh)
        self._timer = QTimer(self, interval=_FRAME_MS, timeout=self._tick)
        self._timer.start()
        self.refresh()

    def _lay_out(self) -> None:
        teaching, side, column = QHBoxLayout(), QWidget(), QVBoxLayout(self)
        for widget in (self.name, self.force, self.teach, self.undo, self.lists_all):
            teaching.addWidget(widget)
        panel = QVBoxLayout(side)
        panel.setContentsMargins(0, 0, 0, 0)
        panel.addWidget(self.table, 2)
        panel.addLayout(teaching)
        panel.addWidget(self.runners_up)
        panel.addWidget(self.details, 4)
        splitter = QSplitter()
        splitter.addWidget(self.waterfall)
        splitter.addWidget(side)
        splitter.setSizes([760, 500])
        splitter.setStretchFactor(0, 1)
        column.addWidget(splitter, 1)
        column.addWidget(self.news)
        column.addWidget(self.status)
        self.setMinimumSize(900, 560)

    @property
    def _signal(self) -> Signal | None:
        return None if self._selected is None else self._watch.keeper.signals.get(self._selected)

    def select(self, track: int) -> None:
        self._selected = self.waterfall.overlay.selected = track
        self._portrait, self._portrayed = None, -1
        self.details.show_portrait(None)
        self.refresh()

    def _teach(self) -> None:
        if signal := self._signal:
            self.lessons.teach(signal, self.name.text(), self.force.isChecked())

    def _tick(self) -> None:
        if next(self._frames) % _FRAMES_A_TABLE == 0:
            self.refresh()
        elif self._watch.position != self._drawn and self.isVisible():
            self._drawn = self._watch.position
            self._draw()
        if self._portrait and self._portrait.done():
            self.details.show_portrait(None if self._portrait.exception() else self._portrait.result())
            self._portrait = None

    def _draw(self) -> tuple[Sight, Listing]:
        """Draw the waterfall. Labels and figures come from recent results alone, so they follow a signal's changes."""
        sight = self._watch.sight()
        since = sight.position - _SCREENFULS_LISTED * sight.span
        sight = replace(sight, results=[result for result in sight.results if result.sample_stop > since])
        tracks = {result.track for result in sight.results}
        earlier = [
            result
            for result in (signal.dominant.latest for signal in sight.signals)
            if result.track not in tracks and (result.sample_stop > since or result.track == self._selected)
        ]
        summary, folds = Summary([*earlier, *sight.results]), not self.lists_all.isChecked()
        listing = Listing(summary, sight.tuning.sample_rate_hz, sight.position, folds)
        self.waterfall.show_sight(sight, listing)
        return sight, listing

    def refresh(self) -> None:
        (sight, listing), signal = self._draw(), self._signal
        self.table.show_listing(listing, sight.tuning, self._selected)
        self.teach.setEnabled(bool(signal))
        if signal and not self._portrait and signal.dominant.latest.sample_start != self._portrayed:
            self._portrait, self._portrayed = self.lessons.portrait(signal), signal.dominant.latest.sample_start
        likeliest = self._watch.runners_up.get(signal.result.track, []) if signal else []
        words = ", ".join(f"{label} {share:.0%}" for label, share in likeliest)
        self.runners_up.setText(f"Likeliest: {words}" if words else "Click a signal to see it, or to teach it.")
        self.lessons.ask_learner()
        self.news.setText(self.lessons.news)
        parts = f"load {sight.load:.0%}", f"{self._num_dropped():,} samples dropped", f"learner: {self.lessons.doing}"
        self.status.setText("  |  ".join([str(self._watch.model), *parts]))

    def finish(self) -> None:
        """Stop drawing, and let go of the samples kept for teaching: a block, and so its window, is never freed."""
        self._timer.stop()
        self.lessons.close()
        self._watch.keeper.clear()
