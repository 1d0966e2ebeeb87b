"""Opens a recording of any kind."""

from dataclasses import replace
from pathlib import Path

from modrec.io import sigmf
from modrec.io.formats import SampleFormat
from modrec.io.names import format_in, tuning_in
from modrec.io.recording import Extent, Recording
from modrec.io.wav import open_wav
from modrec.records.errors import ModrecError
from modrec.records.tuning import Tuning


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


def _open(path: Path, sample_format: str | None) -> Recording:
    size, suffix = path.stat().st_size, path.suffix.lower()
    if not path.is_file():
        raise ModrecError("it is not a regular file")
    lone_data = suffix == sigmf.DATA and sample_format and not path.with_suffix(sigmf.META).exists()
    if suffix in (sigmf.META, sigmf.DATA, sigmf.ARCHIVE) and not lone_data:
        return sigmf.open_sigmf(path)
    with path.open("rb") as file:
        is_wav = file.read(12)[8:] == b"WAVE"
    if is_wav or (suffix == ".wav" and not sample_format):
        return open_wav(path)
    if not (name := sample_format or format_in(path)):
        raise ModrecError("its name does not tell its sample format; give --format (cu8, ci8, ci16, cf32, rf32, ...)")
    return Recording(path, SampleFormat.parse(name), [Extent(0, size, tuning_in(path))])
