"""Shows the latest of a stream of grayscale images."""

import numpy as np
import pyqtgraph
from PyQt5.QtCore import QTimer


class ImageView(pyqtgraph.PlotWidget):
    """Any thread may set `latest`. It is drawn ten times a second."""

    def __init__(self) -> None:
        super().__init__(enableMenu=False)
        self.latest: np.ndarray | None = None
        self.image = pyqtgraph.ImageItem(axisOrder="row-major")
        self.addItem(self.image)
        self.invertY(True)
        self.setAspectLocked(True)
        self.setLabels(bottom="Sample in the row", left="Row")
        self._timer = QTimer(self, interval=100, timeout=self.refresh)
        self._timer.start()

    def refresh(self) -> None:
        latest, self.latest = self.latest, None
        if latest is not None:
            self.image.setImage(latest, levels=(0, 1))
