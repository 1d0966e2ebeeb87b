"""Fetches recorded speech and music from Debian's packages, as a library for the simulator."""

import logging
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy import signal

from modrec.io.outputs import whole
from modrec.records.errors import ModrecError
from modrec.signals.sound import RATES_HZ

log = logging.getLogger(__name__)

_SECONDS_EACH_PACKAGE, _SECONDS_EACH_FILE = 420, 20
_LENGTHS_S = {"speech": (1.5, 30), "music": (45, np.inf)}  # which tell talk and tunes from a package's other sounds


def fetch_library(folder: Path, speech_packages: Sequence[str], music_packages: Sequence[str]) -> Path:
    """Make `folder` a library, unless it is there already. The packages are unpacked, never installed."""
    if not folder.exists():
        with whole(folder) as partial:
            partial.mkdir()
            for kind, packages in (("speech", speech_packages), ("music", music_packages)):
                clips = [clip for package in packages for clip in _clips(package, kind)]
                if not clips:
                    raise ModrecError(f"there is no {kind} in the packages {', '.join(packages)}")
                np.save(partial / f"{kind}.npy", np.concatenate(clips))
    return folder


def _clips(package: str, kind: str) -> Iterator[np.ndarray]:
    log.info("fetching %s from %s", kind, package)
    with tempfile.TemporaryDirectory() as scratch:
        try:
            subprocess.run(["apt-get", "download", "--", package], cwd=scratch, check=True, capture_output=True)
            subprocess.run(["dpkg-deb", "--extract", next(Path(scratch).glob("*.deb")), scratch], check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            raise ModrecError(f"cannot fetch the Debian package {package!r}: {error}") from error
        yield from clips_in(Path(scratch), kind)


def clips_in(folder: Path, kind: str) -> Iterator[np.ndarray]:
    """Yield the middles of a folder's sound files, as 16-bit samples at the library's rate."""
    import soundfile

    paths = sorted(path for path in folder.rglob("*") if path.suffix in (".wav", ".ogg") and not path.is_symlink())
    (shortest_s, longest_s), left_s = _LENGTHS_S[kind], _SECONDS_EACH_PACKAGE
    for index in np.random.default_rng(0).permutation(len(paths)):
        about = soundfile.info(paths[index])
        if left_s > 0 and shortest_s < about.duration < longest_s:
            count = min(about.frames, _SECONDS_EACH_FILE * about.samplerate)
            samples, _ = soundfile.read(paths[index], count, (about.frames - count) // 2, always_2d=True)
            samples = samples[:, [0] if kind == "speech" else [0, -1]]
            samples = signal.resample_poly(samples, RATES_HZ[kind], about.samplerate)
            if (peak := np.abs(samples).max()) > 0.02:
                left_s -= count / about.samplerate
                yield (samples * (32_000 / peak)).astype(np.int16)
