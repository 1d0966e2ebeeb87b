"""Makes the blocks appear, and run, in a GNU Radio Companion that is started the usual way."""

import inspect
import site
import sys
import sysconfig
from pathlib import Path
from typing import Any

from modrec.io.outputs import whole
from modrec.records.errors import ModrecError

_SHIM = '''"""Written by `modrec link-grc`: brings in gr-modrec's own packages, for programs that use its blocks."""

import site
import sys

if {packages!r} not in sys.path:
    sys.path.insert(0, {packages!r})
site.addsitedir({packages!r})

from modrec.blocks.catalogue import __all__, __getattr__
'''


def _grc_settings() -> Any:
    try:
        from gnuradio.grc.core.Config import Config

        from gnuradio import gr
    except ImportError as error:
        raise ModrecError(f"GNU Radio Companion is not installed: {error}") from error
    prefix = [gr.prefix()] * ("install_prefix" in inspect.signature(Config).parameters)  # later releases of 3.10 ask
    return Config(gr.version(), *prefix, prefs=gr.prefs())


def block_folders() -> list[Path]:
    return list(map(Path, _grc_settings().block_paths))


def _places() -> tuple[Path, Path]:
    return Path(_grc_settings().hier_block_lib_dir), Path(site.getusersitepackages(), "gnuradio", "modrec.py")


def unlink_grc() -> None:
    folder, shim = _places()
    for path in folder.glob("modrec_*.block.yml"):
        if path.is_symlink():
            path.unlink()
    if shim.exists() and "modrec link-grc" in shim.read_text():
        shim.unlink()


def link_grc() -> tuple[Path, Path]:
    """Link the blocks' descriptions into the user's GRC folder, and write one module into the user's Python folder."""
    homes = Path(__file__).parents[3] / "grc", Path(sys.prefix, "share", "gnuradio", "grc", "blocks")
    if not (descriptions := next(filter(None, (list(home.glob("modrec_*.block.yml")) for home in homes)), None)):
        raise ModrecError(f"the blocks' descriptions are not in {homes[1]}")
    unlink_grc()
    folder, shim = _places()
    folder.mkdir(parents=True, exist_ok=True)
    for path in descriptions:
        (folder / path.name).symlink_to(path)
    with whole(shim) as partial:
        partial.write_text(_SHIM.format(packages=sysconfig.get_path("purelib")))
    return folder, shim
