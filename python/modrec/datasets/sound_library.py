"""Fetches recorded speech and music from Debian's packages, as a library for the simulator."""

import hashlib
import logging
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import platformdirs
from scipy import signal

from modrec.io.outputs import whole
from modrec.records.errors import ModrecError
from modrec.signals.sound import RATES_HZ

log = logging.getLogger(__name__)

_SECONDS_EACH_PACKAGE, _SECONDS_EACH_FILE = 420, 20
_LENGTHS_S = {"speech": (1.5, 30), "music": (45, np.inf)}  # which tell talk and tunes from a package's other sounds


def cached_library(speech_packages: Sequence[str], music_packages: Sequence[str]) -> Path:
    """Return the library of these packages in the user's cache folder, and fetch it the first time."""
    key = hashlib.sha256(repr((list(speech_packages), list(music_packages))).encode()).hexdigest()[:12]
    return fetch_library(platformdirs.user_cache_path("gr-modrec") / "sound" / key, speech_packages, music_packages)


def fetch_library(folder: Path, speech_packages: Sequence[str], music_packages: Sequence[str]) -> Path:
    """Make `folder` a library, unless it is there already. The packages are unpacked, never installed."""
    if not folder.exists():
        if not find_spec("soundfile"):
            raise ModrecError("recorded speech and music need the Python package soundfile; pip install soundfile")
        write_library(folder, {"speech": _clips(speech_packages, "speech"), "music": _clips(music_packages, "music")})
    return folder


def write_library(folder: Path, clips: Mapping[str, Iterable[np.ndarray]]) -> None:
    """`clips` has what `clips_in` yields, for `speech` and for `music`."""
    with whole(folder) as partial:
        partial.mkdir()
        for kind, (shortest_s, _) in _LENGTHS_S.items():
            if not (found := list(clips[kind])):
                raise ModrecError(f"no {kind} was found: it must be WAV or OGG files of more than {shortest_s} s")
            np.save(partial / f"{kind}.npy", np.concatenate(found))


def _clips(packages: Sequence[str], kind: str) -> Iterator[np.ndarray]:
    for package in packages:
        log.info("fetching %s from %s", kind, package)
        with tempfile.TemporaryDirectory() as scratch:
            _run(package, scratch, "apt-get", "download", "--", package)
            for archive in sorted(Path(scratch).glob("*.deb")):
                _run(package, scratch, "dpkg-deb", "--extract", str(archive), scratch)
            yield from clips_in(Path(scratch), kind)


def _run(package: str, folder: str, *words: str) -> None:
    try:
        done = subprocess.run(words, cwd=folder, capture_output=True, text=True, errors="replace")
    except OSError as error:
        raise ModrecError(f"cannot fetch the Debian package {package!r}: {words[0]}: {error.strerror}") from error
    if done.returncode:
        raise ModrecError(f"cannot fetch the Debian package {package!r}: {' '.join(done.stderr.split())}")


def clips_in(folder: Path, kind: str) -> Iterator[np.ndarray]:
    """Yield the middles of a folder's sound files, as 16-bit samples at the library's rate."""
    import soundfile

    paths = sorted(path for path in folder.rglob("*") if path.suffix in (".wav", ".ogg") and not path.is_symlink())
    (shortest_s, longest_s), left_s = _LENGTHS_S[kind], _SECONDS_EACH_PACKAGE
    for index in np.random.default_rng(0).permutation(len(paths)):
        try:
            about = soundfile.info(paths[index])
        except soundfile.LibsndfileError as error:
            log.warning("%s is left out: %s", paths[index].name, error.error_string)
            continue
        if left_s > 0 and shortest_s < about.duration < longest_s:
            count = min(about.frames, _SECONDS_EACH_FILE * about.samplerate)
            samples, _ = soundfile.read(paths[index], count, (about.frames - count) // 2, always_2d=True)
            samples = samples[:, [0] if kind == "speech" else [0, -1]]
            samples = signal.resample_poly(samples, RATES_HZ[kind], about.samplerate)
            if (peak := np.abs(samples).max()) > 0.02:
                left_s -= count / about.samplerate
                yield (samples * (32_000 / peak)).astype(np.int16)
