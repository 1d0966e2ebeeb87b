"""Opens a recording of any kind."""

from dataclasses import replace
from pathlib import Path

from modrec.io import sigmf
from modrec.io.formats import SampleFormat
from modrec.io.names import format_in, tuning_in
from modrec.io.pipe import Pipe
from modrec.io.plausibility import PROBE_BYTES, check_format
from modrec.io.recording import Extent, Recording
from modrec.io.wav import open_wav
from modrec.records.errors import ModrecError
from modrec.records.tuning import Tuning

_PACKED = (".gz", ".xz", ".bz2", ".zst", ".zip", ".7z")


def open_recording(
    path: str | Path,
    sample_format: str | None = None,
    sample_rate_hz: float | None = None,
    center_freq_hz: float | None = None,
) -> Recording:
    """Open SigMF, WAV or raw samples.

    Args:
        sample_format: For a raw file, whose name it overrides. SigMF and WAV describe themselves.
        sample_rate_hz, center_freq_hz: Override the metadata and the name.
    """
    try:
        recording = _open(Path(path), sample_format)
    except OSError as error:
        other = f"{Path(error.filename).name}: " if error.filename and Path(error.filename) != Path(path) else ""
        raise ModrecError(f"{other}{error.strerror}") from error
    if not recording.num_samples:
        raise ModrecError("it holds no samples")
    given = Tuning(sample_rate_hz, center_freq_hz)
    extents = [
        replace(extent, tuning=extent.tuning and extent.tuning.overridden(given)) for extent in recording.extents
    ]
    return replace(recording, extents=extents)


def open_pipe(path: str | Path, sample_format: str | None, given: Tuning) -> Pipe:
    return Pipe(path, _raw_format(Path(path), sample_format), tuning_in(Path(path)).overridden(given))


def _raw_format(path: Path, sample_format: str | None) -> SampleFormat:
    if not (name := sample_format or format_in(path)):
        raise ModrecError("its name does not tell its sample format; give --format (cu8, ci8, ci16, cf32, rf32, ...)")
    return SampleFormat.parse(name)


def _open(path: Path, sample_format: str | None) -> Recording:
    size, suffix = path.stat().st_size, path.suffix.lower()
    if not path.is_file():
        raise ModrecError("it is a folder" if path.is_dir() else "it is not a regular file")
    if suffix in _PACKED:
        raise ModrecError("it is compressed; unpack it first")
    lone_data = suffix == sigmf.DATA and sample_format and not sigmf.partner(path, sigmf.META).exists()
    if suffix in (sigmf.META, sigmf.DATA, sigmf.ARCHIVE) and not lone_data:
        return _checked(sigmf.open_sigmf(path))
    with path.open("rb") as file:
        is_wav = file.read(12)[8:] == b"WAVE"
    if is_wav or (suffix == ".wav" and not sample_format):
        return open_wav(path)
    return _checked(Recording(path, _raw_format(path, sample_format), [Extent(0, size, tuning_in(path))]))


def _checked(recording: Recording) -> Recording:
    """Look at four places, since a file may begin with silence."""
    total = recording.num_samples
    count = min(PROBE_BYTES // recording.sample_format.sample_bytes, total // 4) // 16 * 16
    places = (total * number // 64 * 16 for number in range(4))
    check_format(b"".join(recording.bytes_of(start, count) for start in places), recording.sample_format)
    return recording
