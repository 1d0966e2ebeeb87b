"""The table of signals."""

from PyQt5.QtCore import QSignalBlocker, Qt, pyqtSignal
from PyQt5.QtGui import QColor
from PyQt5.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem

from modrec.evaluation.boxes import is_faint
from modrec.gui.watch import Sight
from modrec.records.colours import colours_of
from modrec.records.units import figure_of, place_of

_COLUMNS = {"Mode": 90, "Sure": 46, "Frequency": 112, "Bandwidth": 84, "SNR": 52, "Symbol rate": 90}


class SignalTable(QTableWidget):
    """Lists the signals of the last three screenfuls and the selected one, by frequency, with the faint last."""

    picked = pyqtSignal(int)

    def __init__(self) -> None:
        super().__init__(0, len(_COLUMNS))
        self.setHorizontalHeaderLabels(_COLUMNS)
        for column, width in enumerate(_COLUMNS.values()):
            self.setColumnWidth(column, width * self.fontMetrics().averageCharWidth() // 7 + 6)
        self.horizontalHeader().setSectionResizeMode(0, QHeaderView.Stretch)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 5)
        self.setSelectionBehavior(self.SelectRows)
        self.setSelectionMode(self.SingleSelection)
        self.setEditTriggers(self.NoEditTriggers)
        self.setAutoScroll(False)
        self.tracks: list[int] = []
        self.itemSelectionChanged.connect(self._selected)

    def show_sight(self, sight: Sight, selected: int | None) -> None:
        results = [
            signal.result
            for signal in sight.signals
            if signal.result.sample_stop > sight.position - 3 * sight.span or signal.result.track == selected
        ]
        results.sort(key=lambda result: (is_faint(result, sight.tuning.sample_rate_hz or 1), result.freq_offset_hz))
        tuning = sight.tuning
        with QSignalBlocker(self):
            self.setRowCount(len(results))
            self.tracks = [result.track for result in results]
            for row, result in enumerate(results):
                rates = (
                    figure_of(result.bandwidth_hz, tuning),
                    f"{result.snr_db:.0f} dB",
                    figure_of(result.symbol_rate_hz, tuning, "Bd"),
                )
                for column, text in enumerate(
                    (result.label, f"{result.confidence:.0%}", place_of(result, tuning), *rates)
                ):
                    if not (item := self.item(row, column)):
                        self.setItem(row, column, item := QTableWidgetItem())
                        item.setTextAlignment(int(Qt.AlignVCenter | (Qt.AlignRight if column else Qt.AlignLeft)))
                    item.setText(text)
                fill, ink = colours_of(result.label, result.family)
                self.item(row, 0).setBackground(QColor(fill))
                self.item(row, 0).setForeground(QColor(ink))
            self.selectRow(self.tracks.index(selected)) if selected in self.tracks else self.clearSelection()

    def _selected(self) -> None:
        for index in self.selectionModel().selectedRows():
            self.picked.emit(self.tracks[index.row()])
