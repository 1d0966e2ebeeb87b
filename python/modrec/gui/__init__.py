"""Qt widgets."""

import os

# Debian's GNU Radio brings PyQt6 too, which pyqtgraph would pick, and which kills a process that has PyQt5 widgets.
os.environ["PYQTGRAPH_QT_LIB"] = "PyQt5"
