#!/usr/bin/env python3
"""Pick a signal from the air, name it, and teach it. docs/teaching.md is the manual."""

import importlib.util
import os
import sys
from pathlib import Path

if __name__ == "__main__":
    if not importlib.util.find_spec("modrec"):  # in a checkout, ./run knows where it is installed
        run = Path(__file__).resolve().parents[1] / "run"
        os.execv(run, [run, "capture", *sys.argv[1:]])

    from modrec.cli.capture import app

    app()
