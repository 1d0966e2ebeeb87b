import json
import struct
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
import sigmf
import soundfile

from modrec import ModrecError, Tuning
from modrec.io.names import format_in, tuning_in
from modrec.io.opening import open_recording
from modrec.records.units import parse_hertz, with_prefix

PAIRS = np.random.default_rng(0).uniform(-0.9, 0.9, (1000, 2)).astype(np.float32)
SAMPLES = PAIRS.view(np.complex64).ravel()


def read(path, **options):
    items = list(open_recording(path, **options).read())
    return np.concatenate([i for i in items if isinstance(i, np.ndarray)]), [i for i in items if isinstance(i, Tuning)]


def write_sigmf(folder, data, about, captures):
    (folder / "a.sigmf-data").write_bytes(data)
    meta = {"global": {"core:version": "1.2.0", **about}, "captures": captures, "annotations": []}
    (folder / "a.sigmf-meta").write_text(json.dumps(meta))
    return folder / "a.sigmf-meta"


@pytest.mark.parametrize(
    ("datatype", "dtype"),
    [
        ("cf32_le", "<f4"),
        ("cf32_be", ">f4"),
        ("cf64_le", "<f8"),
        ("ci16_le", "<i2"),
        ("ci16_be", ">i2"),
        ("ci32_le", "<i4"),
        ("ci8", "i1"),
        ("cu8", "u1"),
        ("cu16_le", "<u2"),
        ("rf32_le", "<f4"),
        ("ri16_le", "<i2"),
    ],
)
def test_sigmf_datatypes_read_as_the_reference_library_does(tmp_path, datatype, dtype):
    half = 1 if "f" in dtype else 2.0 ** (8 * np.dtype(dtype).itemsize - 1)
    data = ((PAIRS + ("u" in dtype)) * half).astype(dtype).tobytes()
    meta = write_sigmf(tmp_path, data, {"core:datatype": datatype}, [{"core:sample_start": 0}])
    assert read(meta)[0] == pytest.approx(sigmf.fromfile(str(meta)).read_samples(), abs=0.006 if half == 128 else 1e-4)


def test_sigmf_captures_bring_their_frequency_time_and_header(tmp_path):
    data = b"head" + SAMPLES[:400].tobytes() + b"head" + SAMPLES[400:].tobytes() + b"trailing"
    captures = [
        {
            "core:sample_start": 0,
            "core:header_bytes": 4,
            "core:frequency": 1e8,
            "core:datetime": "2026-01-02T03:04:05.123456789Z",
        },
        {"core:sample_start": 400, "core:header_bytes": 4, "core:frequency": 2e8},
    ]
    meta = write_sigmf(
        tmp_path, data, {"core:datatype": "cf32_le", "core:sample_rate": 48000, "core:trailing_bytes": 8}, captures
    )
    samples, tunings = read(meta.with_suffix(".sigmf-data"))
    assert np.array_equal(samples, SAMPLES)
    assert tunings == [Tuning(48000, 1e8, datetime(2026, 1, 2, 3, 4, 5, 123456, UTC)), Tuning(48000, 2e8)]


def test_a_sigmf_archive_opens(tmp_path):
    sigmf.fromarray(SAMPLES).tofile(tmp_path / "a.sigmf")
    assert np.array_equal(read(tmp_path / "a.sigmf")[0], SAMPLES)


@pytest.mark.parametrize("container", ["WAV", "WAVEX", "RF64"])
@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"])
def test_wav_reads_as_libsndfile_wrote_it(tmp_path, container, subtype):
    path = tmp_path / "SDRSharp_20260102_030405Z_7100000Hz_IQ.wav"
    soundfile.write(path, PAIRS, 48000, subtype, format=container)
    samples, tunings = read(path)
    assert samples == pytest.approx(SAMPLES, abs=0.012 if subtype == "PCM_U8" else 1e-4)
    assert tunings == [Tuning(48000, 7.1e6, datetime(2026, 1, 2, 3, 4, 5, tzinfo=UTC))]


@pytest.mark.parametrize("channels", [1, 2])
def test_audio_is_real_whether_saved_as_mono_or_as_stereo(tmp_path, channels):
    soundfile.write(tmp_path / "a.wav", PAIRS[:, [0] * channels], 8000, "FLOAT")
    samples, tunings = read(tmp_path / "a.wav", sample_rate_hz=9000)
    assert np.array_equal(samples, PAIRS[:, 0])
    assert tunings == [Tuning(9000)]


@pytest.mark.parametrize("layout", ["no length", "too short", "too long", "many chunks"])
def test_wav_with_an_odd_layout_loses_nothing(tmp_path, layout):
    def chunk(name, body, length=None):
        return name + struct.pack("<I", len(body) if length is None else length) + body

    data = SAMPLES.tobytes()
    if layout == "many chunks":
        body = b"".join(chunk(b"kiwi", bytes(10)) + chunk(b"data", data[at : at + 2000]) for at in range(0, 8000, 2000))
    else:
        body = chunk(b"data", data, {"no length": 0, "too short": 4000, "too long": 99_999}[layout])
    header = chunk(b"fmt ", struct.pack("<HHIIHH", 3, 2, 12000, 96000, 8, 32))
    (tmp_path / "a.wav").write_bytes(chunk(b"RIFF", b"WAVE" + header + body))
    assert np.array_equal(read(tmp_path / "a.wav")[0], SAMPLES)


@pytest.mark.parametrize(
    ("name", "sample_format", "rate_hz", "freq_hz"),
    [
        ("g001_433.92M_250k.cu8", "cu8", 250e3, 433.92e6),
        ("G002_868M_1000K.CS16", "cs16", 1e6, 868e6),
        ("gqrx_20260102_030405_145800000_1800000_fc.raw", "cf32", 1.8e6, 145.8e6),
        ("RTL-SDR-20260102_030405-433_92MHz-1MSps-1MHz.complex16s", "ci8", 1e6, 433.92e6),
        ("beacon 144.4MHz 2.4Msps.cfile", "cf32", 2.4e6, 144.4e6),
        ("HDSDR_20260102_030405Z_7100kHz_RF.wav", None, None, 7.1e6),
        ("either_100M_2M.cf32", "cf32", None, None),
        ("dipole_20m.cf32", "cf32", None, None),
        ("capture.bin", None, None, None),
    ],
)
def test_file_names_tell_what_they_can(name, sample_format, rate_hz, freq_hz):
    tuning = tuning_in(Path(name))
    assert (format_in(Path(name)), tuning.sample_rate_hz, tuning.center_freq_hz) == (sample_format, rate_hz, freq_hz)


def test_a_torn_last_sample_is_left_out(tmp_path):
    (tmp_path / "a.cf32").write_bytes(SAMPLES.tobytes() + b"abc")
    assert np.array_equal(read(tmp_path / "a.cf32")[0], SAMPLES)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.bin", b"1234", "--format"),
        ("a.cu8", b"", "no samples"),
        ("a.wav", b"not a wave file", "not a WAV"),
        ("a.sigmf-meta", b"{", "not JSON"),
        ("a.sigmf-meta", b'{"global": {}}', "core:datatype"),
        ("a.sigmf-meta", b'{"global": {"core:datatype": "cu8"}}', "a.sigmf-data: No such file"),
        ("a.sigmf", b"no tar", "uncompressed SigMF archive"),
    ],
)
def test_bad_files_name_the_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ModrecError, match=message):
        open_recording(tmp_path / name)


def test_frequencies_as_people_type_and_read_them():
    assert {parse_hertz(text) for text in ("2.4M", "2400k", "2.4e6", "2.4 MHz", "2.4MS/s", "2400000")} == {2.4e6}
    assert [with_prefix(value) for value in (0, 12.34, 999.9, 12_500, 2.4e6)] == [
        "0 Hz",
        "12.3 Hz",
        "1 kHz",
        "12.5 kHz",
        "2.4 MHz",
    ]
    with pytest.raises(ModrecError, match="'fast'"):
        parse_hertz("fast")
