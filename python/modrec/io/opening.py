"""Opens a recording of any kind."""

import logging
from dataclasses import replace
from pathlib import Path

from modrec.io import meta_sink, npy, portapack, sdriq, sidecar, sigmf
from modrec.io.formats import SampleFormat
from modrec.io.names import centre_in, format_in, tuning_in
from modrec.io.pipe import Pipe
from modrec.io.plausibility import PROBE_BYTES, check_format
from modrec.io.recording import Extent, Recording
from modrec.io.wav import open_wav
from modrec.records.errors import ModrecError
from modrec.records.tuning import Tuning

log = logging.getLogger(__name__)

_PACKED = (".gz", ".xz", ".bz2", ".zst", ".zip", ".7z", ".npz")
_WITHOUT_ITS_HEADER = {
    ".wav": "it is not a WAV file",
    ".npy": "it is not a NumPy array",
    sdriq.SUFFIX: "its header is damaged or older than SDRangel 4.2.1, and SDRangel's rescuesdriq can mend it",
}


def open_recording(
    path: str | Path,
    sample_format: str | None = None,
    sample_rate_hz: float | None = None,
    center_freq_hz: float | None = None,
) -> Recording:
    """Open any of the containers that docs/recordings.md lists.

    Args:
        sample_format: For a raw file, whose name it overrides, or for interleaved I and Q in a real array.
            Samples are read in a stated format whatever they look like.
        sample_rate_hz, center_freq_hz: Override the metadata and the name.
    """
    given = Tuning(sample_rate_hz, center_freq_hz)
    try:
        recording = _open(Path(path), SampleFormat.parse(sample_format) if sample_format else None, given)
    except OSError as error:
        other = f"{Path(error.filename).name}: " if error.filename and Path(error.filename) != Path(path) else ""
        raise ModrecError(f"{other}{error.strerror}") from error
    if not recording.num_samples:
        raise ModrecError("it holds no samples")
    extents = [
        replace(extent, tuning=extent.tuning and extent.tuning.overridden(given)) for extent in recording.extents
    ]
    return replace(recording, extents=extents, given=given)


def open_pipe(path: str | Path, sample_format: str | None, given: Tuning) -> Pipe:
    chosen = SampleFormat.parse(sample_format) if sample_format else _named_format(Path(path))
    return Pipe(path, chosen, tuning_in(Path(path), given), is_format_stated=bool(sample_format))


def _named_format(path: Path) -> SampleFormat:
    if fault := _WITHOUT_ITS_HEADER.get(path.suffix.lower()):
        raise ModrecError(f"{fault}; if it holds raw samples, give --format")
    if not (name := format_in(path)):
        raise ModrecError("its name does not tell its sample format; give --format (cu8, ci8, ci16, cf32, rf32, ...)")
    return SampleFormat.parse(name)


def _open(path: Path, stated: SampleFormat | None, given: Tuning) -> Recording:
    path.stat()  # its error says why a file cannot be reached
    suffix = path.suffix.lower()
    if not path.is_file():
        raise ModrecError("it is a folder" if path.is_dir() else "it is not a regular file")
    if suffix in _PACKED:
        raise ModrecError("it is compressed; unpack it first")
    lone_data = suffix == sigmf.DATA and stated and not sigmf.partner(path, sigmf.META).exists()
    if suffix in (sigmf.META, sigmf.DATA, sigmf.ARCHIVE) and not lone_data:
        return _checked(sigmf.open_sigmf(path), stated)
    if suffix == portapack.TEXT:
        path = portapack.beside(path, *portapack.CAPTURES) or path
    return _completed(_open_container(path, stated, given), given)


def _open_container(path: Path, stated: SampleFormat | None, given: Tuning) -> Recording:
    """A header is known by its bytes, so that it is never taken for samples."""
    suffix = path.suffix.lower()
    with path.open("rb") as file:
        head = file.read(32)
    if head[8:12] == b"WAVE":
        return _with_high_centre(open_wav(path))
    if sdriq.is_sdriq(head):
        return sdriq.open_sdriq(path, head)
    if head.startswith(npy.MAGIC):
        return _restated(npy.open_npy(path), stated)
    if meta_sink.is_header(head):
        data_path = path.with_suffix("") if suffix == meta_sink.DETACHED else path
        return _restated(meta_sink.open_meta_sink(data_path, path), stated)
    if headers := meta_sink.detached_header(path):
        return _restated(meta_sink.open_meta_sink(path, headers), stated)
    tuning = portapack.tuning_beside(path, given) if suffix in portapack.CAPTURES else None
    return _checked(Recording(path, stated or _named_format(path), [Extent(0, path.stat().st_size, tuning)]), stated)


def _with_high_centre(recording: Recording) -> Recording:
    """A WAV file's `auxi` chunk has 32 bits for the frequency, so only the name can tell a higher one."""
    centre_hz, _ = centre_in(recording.data_path, recording.tuning.sample_rate_hz)
    if (centre_hz or 0) < 1 << 32:
        return recording
    return recording.beginning_with(replace(recording.tuning, center_freq_hz=centre_hz))


def _restated(recording: Recording, stated: SampleFormat | None) -> Recording:
    """A header that says "real" may be over interleaved I and Q, or over bytes of either sign. A person can tell."""
    held = recording.sample_format
    if not stated or (stated.bits, stated.kind == "f") != (held.bits, held.kind == "f") or recording.is_planar:
        return recording
    chosen = replace(stated, is_complex=stated.is_complex or held.is_complex, big_endian=held.big_endian)
    return replace(recording, sample_format=chosen, is_format_stated=True)


def _completed(recording: Recording, given: Tuning) -> Recording:
    """Take what neither a person nor the header has told from the sidecar that `--annotate` left, or from the name."""
    path, known = recording.data_path, recording.tuning.overridden(given)
    is_whole = known.sample_rate_hz and known.center_freq_hz is not None
    filled = known if is_whole else sidecar.tuning_kept_for(path).overridden(known)
    if replace(filled, time=known.time) != known:
        log.info("%s: the tuning is taken from %s", path.name, sidecar.path_for(path).name)
    return recording.beginning_with(tuning_in(path, filled))


def _checked(recording: Recording, stated: SampleFormat | None) -> Recording:
    """Look at four places, since a file may begin with silence."""
    total, sample_format = recording.num_samples, recording.sample_format
    is_stated = stated is not None and stated.name == sample_format.name
    count = min(PROBE_BYTES // sample_format.sample_bytes, total // 4) // 16 * 16
    data = b"".join(recording.bytes_of(total * number // 64 * 16, count) for number in range(4))
    check_format(data, sample_format, is_stated, recording.data_path.name)
    return replace(recording, is_format_stated=is_stated)
