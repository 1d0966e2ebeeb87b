"""The table of signals."""

from PyQt5.QtCore import QSignalBlocker, Qt, pyqtSignal
from PyQt5.QtGui import QColor
from PyQt5.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem

from modrec.evaluation.listing import Kind, Listing
from modrec.records.colours import colours_of
from modrec.records.tuning import Tuning
from modrec.records.units import figure_of

_COLUMNS = {  # with the widest text of each. The first takes what room is left
    "Mode": "",
    "Sure": "100%",
    "Frequency": "to 888.8888 MHz",
    "Width": "8.88 MHz",
    "SNR": "88 dB",
    "Symbols": "8.88 MBd",
}


class SignalTable(QTableWidget):
    """A folded row wraps to two lines, and a click on it picks its strongest track."""

    picked = pyqtSignal(int)

    def __init__(self) -> None:
        super().__init__(0, len(_COLUMNS))
        self.setHorizontalHeaderLabels(_COLUMNS)
        for column, widest in enumerate(_COLUMNS.values()):
            self.setColumnWidth(column, self.fontMetrics().horizontalAdvance(widest) + 12)
        self.horizontalHeader().setSectionResizeMode(0, QHeaderView.Stretch)
        self.verticalHeader().hide()
        self.setSelectionBehavior(self.SelectRows)
        self.setSelectionMode(self.SingleSelection)
        self.setEditTriggers(self.NoEditTriggers)
        self.setAutoScroll(False)
        self.tracks: list[int] = []
        self.itemSelectionChanged.connect(self._selected)

    def show_listing(self, listing: Listing, tuning: Tuning, selected: int | None) -> None:
        with QSignalBlocker(self):
            self.setRowCount(len(listing.rows))
            self.tracks = [row.result.track for row in listing.rows]
            self.clearSelection()
            for number, row in enumerate(listing.rows):
                result = row.result
                rates = (
                    figure_of(result.bandwidth_hz, tuning),
                    f"{result.snr_db:.0f} dB",
                    figure_of(result.symbol_rate_hz, tuning, "Bd"),
                )
                texts = result.label + row.note, f"{result.confidence:.0%}", row.place(tuning), *rates
                for column, text in enumerate(texts):
                    if not (item := self.item(number, column)):
                        self.setItem(number, column, item := QTableWidgetItem())
                        item.setTextAlignment(int(Qt.AlignVCenter | (Qt.AlignRight if column else Qt.AlignLeft)))
                    item.setText(text)
                self.setRowHeight(number, (1 if row.kind is Kind.TRACK else 2) * self.fontMetrics().height() + 5)
                fill, ink = colours_of(result.label, result.family)
                self.item(number, 0).setBackground(QColor(fill))
                self.item(number, 0).setForeground(QColor(ink))
                if any(track.result.track == selected for track in row.tracks):
                    self.selectRow(number)

    def _selected(self) -> None:
        for index in self.selectionModel().selectedRows():
            self.picked.emit(self.tracks[index.row()])
