"""What `modrec doctor` checks. A check returns what it found, or raises with the way to fix it."""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from modrec.radios.opening import USB_DEVICES
from modrec.records.errors import ModrecError

# A numpy that GNU Radio was not built for fails in its bindings, or crashes there, so this runs in a process apart.
_FLOWGRAPH = """from gnuradio import blocks, gr, modrec
graph, sink = gr.top_block(), blocks.vector_sink_c(4)
graph.connect(blocks.vector_source_c([1j] * 8), modrec.frame_slicer(length=4), sink)
graph.run()
assert len(sink.data()) == 8
"""
_LEAST_FREE_BYTES = 1 << 30


class Absent(ModrecError):
    """Something that only some uses need."""


class Finding(NamedTuple):
    name: str
    state: Literal["ok", "absent", "FAULT"]
    text: str


def _output(*command: str) -> str:
    """Return all that a command prints, or raise with its last line."""
    try:
        run = subprocess.run(command, capture_output=True, text=True, timeout=120)
    except subprocess.TimeoutExpired as error:
        raise ModrecError(f"{command[0]} did not end") from error
    if run.returncode:
        raise ModrecError((run.stderr.strip().splitlines() or [f"it ended with status {run.returncode}"])[-1])
    return run.stdout


def _need_gnuradio() -> None:
    spec = importlib.util.find_spec("gnuradio")
    if not spec or not any(Path(folder, "gr").is_dir() for folder in spec.submodule_search_locations or ()):
        raise Absent(
            "this Python has no GNU Radio, which the blocks and Soapy radios need. Install 3.10, and make the "
            "environment from its Python with --system-site-packages"
        )


def models() -> str:
    import torch

    from modrec.inference.api import classify
    from modrec.inference.model import Model
    from modrec.models.bundle import SHIPPED, SHIPPED_FOR
    from modrec.signals.scenes import Emitter, render

    wideband, *_ = (Model(name, "cpu", pinned=0) for name in SHIPPED_FOR.values())
    samples = render([Emitter("QPSK", 0.1, 0.05, 20)], 100_000, 1, 0).samples
    if (labels := [result.label for result in classify(samples, model=wideband)]) != ["QPSK"]:
        raise ModrecError(f"a test signal of QPSK gave {labels}; install gr-modrec again")
    return f"they run, with torch {torch.__version__}. The recipes are in {SHIPPED.parents[1] / 'recipes'}"


def gnu_radio() -> str:
    _need_gnuradio()
    try:
        version = _output(sys.executable, "-c", "from gnuradio import gr; print(gr.version())").strip().lstrip("v")
    except ModrecError as error:
        raise ModrecError(f"it does not import ({error}); install it again, or see the numpy line") from error
    if not version.startswith("3.10"):
        raise ModrecError(f"it is {version}; install 3.10")
    return version


def numpy() -> str:
    try:
        _need_gnuradio()
        _output(sys.executable, "-c", _FLOWGRAPH)
    except Absent:
        return np.__version__
    except ModrecError as error:
        other = "numpy>=2" if np.__version__.startswith("1.") else "numpy<2"
        raise ModrecError(f"a flowgraph fails with {np.__version__} ({error}). Try: pip install '{other}'") from error
    return f"{np.__version__}, with which a flowgraph runs"


def companion() -> str:
    _need_gnuradio()
    from modrec.flowgraphs.linking import block_folders

    if not (folder := next((own for own in block_folders() if any(own.glob("modrec_*.block.yml"))), None)):
        raise Absent("the blocks are not on GRC's block path; `modrec link-grc` puts them there")
    return f"it finds the blocks in {folder}"


def window() -> str:
    if lacking := [name for name in ("PyQt5", "pyqtgraph") if not importlib.util.find_spec(name)]:
        raise Absent(f"the monitor needs: pip install {' '.join(lacking)}")
    return "PyQt5 and pyqtgraph are there"


def gpu() -> str:
    import torch

    from modrec.inference.model import Model

    if torch.cuda.is_available():
        return str(Model(device="cuda", pinned=0))
    if not Path("/proc/driver/nvidia/gpus").exists():
        raise Absent("there is no NVIDIA driver; everything runs on the CPU")
    if not torch.version.cuda:
        raise Absent(f"torch {torch.__version__} is built for the CPU alone; install one with CUDA, or delete .venv")
    raise Absent(f"torch finds none; it needs a driver for CUDA {torch.version.cuda}, which nvidia-smi shows")


def radios() -> str:
    if not (tool := shutil.which("SoapySDRUtil")):
        raise Absent("SoapySDRUtil, which lists them, is not installed; on Debian it is in soapysdr-tools")
    runs = (subprocess.run([tool, f"--find={own}"], capture_output=True, text=True, timeout=60) for own in USB_DEVICES)
    found = [
        f"{label} (--radio {own})"
        for own, run in zip(USB_DEVICES, runs, strict=True)
        for label in re.findall(r"label = (.+)", run.stdout)
    ]
    if not found:
        raise Absent(
            "none is on USB. If one is plugged in, install its Soapy module and udev rules (soapysdr-module-all)"
        )
    return ", ".join(found)


def store() -> str:
    from modrec.models.store import Store

    opened, num_taught = Store.open(), 0
    nearest = next(path for path in (opened.path, *opened.path.parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise ModrecError(f"{nearest} is not a folder that you can write to; mend that, or set MODREC_HOME")
    if (free := shutil.disk_usage(nearest).free) < _LEAST_FREE_BYTES:
        raise ModrecError(
            f"{nearest} has {free >> 20} MB free, and teaching may need 1 GB; make room, or set MODREC_HOME"
        )
    for line in map(opened.line_named, opened.line_names()):
        try:
            bundle = line.bundle()
            bundle.files()
        except ModrecError as error:
            raise ModrecError(
                f"{error}. Delete {line.versions}, and `modrec models rebuild` learns the captures again"
            ) from error
        num_taught += len(bundle.manifest.lessons.kinds) if bundle.manifest.lessons else 0
    return f"{opened.path}, with {num_taught} taught labels"


_CHECKS: dict[str, Callable[[], str]] = {
    **{"models": models, "GNU Radio": gnu_radio, "numpy": numpy, "GRC": companion},
    **{"window": window, "GPU": gpu, "radios": radios, "store": store},
}


def findings() -> Iterator[Finding]:
    for name, check in _CHECKS.items():
        try:
            yield Finding(name, "ok", check())
        except Absent as error:
            yield Finding(name, "absent", str(error))
        except (ModrecError, OSError, subprocess.TimeoutExpired) as error:
            yield Finding(name, "FAULT", str(error))
        except ImportError as error:
            yield Finding(name, "FAULT", f"{error}; install gr-modrec's dependencies again")
