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
from modrec.io.recording import Annotation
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
        ("2026-01-02_03-04-15_6000000SPS_1700000Hz.cs16", "cs16", 6e6, 1.7e6),
        ("g001_27.1M_48k.cu8", "cu8", 48e3, 27.1e6),
        ("gate_433.92M_250k.cu8", "cu8", 250e3, 433.92e6),
        ("gate_433.92MHz_250k.cu8", "cu8", 250e3, 433.92e6),
        ("gate_1000k.cf32", "cf32", 1e6, None),
        ("fsk_9.6k_25kHz_433.92MHz_250ksps.cf32", "cf32", 250e3, 433.92e6),
        ("qam16_1Msps_915MHz.cf32", "cf32", 1e6, 915e6),
        ("take2_250ksps.cf32", "cf32", 250e3, None),
        ("take_01_868MHz_2.4e6sps.cf32", "cf32", 2.4e6, 868e6),
        ("run 3 433.92 MHz cs16 2 Msps.bin", "cs16", 2e6, 433.92e6),
        ("20260102_130405_868MHz.cu8", "cu8", None, 868e6),
        ("x_cu8_2.4Msps", "cu8", 2.4e6, None),
        ("C_20260102T030405_433920000Hz.C16", "ci16", None, 433.92e6),
        ("dipole_20m.cf32", "cf32", None, None),
        ("capture.bin", None, None, None),
    ],
)
def test_file_names_tell_what_they_can(caplog, name, sample_format, rate_hz, freq_hz):
    tuning = tuning_in(Path(name))
    assert (format_in(Path(name)), tuning.sample_rate_hz, tuning.center_freq_hz) == (sample_format, rate_hz, freq_hz)
    assert not caplog.text


@pytest.mark.parametrize(
    ("name", "quoted"),
    [
        ("fsk_9.6k_2MHz", "9.6k, 2MHz"),
        ("fsk_250k_2MHz", "250k, 2MHz"),
        ("fsk_433.92M_9.6k", "9.6k"),
        ("qpsk_8sps_1Msps", "8sps, 1Msps"),
        ("qpsk_8sps", "8sps"),
        ("a_2Msps_to_250ksps", "2Msps, 250ksps"),
        ("a_2,4Msps", "2,4Msps"),
        ("a_2_4Msps", "2_4Msps"),
        ("fs2_048Msps", "fs2_048Msps"),
        ("a_2_400_000sps", "400_000sps"),
        ("a_1,024k", "1,024k"),
        ("a_1.024.000sps", "024.000sps"),
    ],
)
def test_a_name_that_leaves_the_rate_in_doubt_asks_for_it(tmp_path, name, quoted):
    SAMPLES.tofile(path := tmp_path / f"{name}.cf32")
    with pytest.raises(ModrecError, match=rf"{quoted}\); give --rate"):
        open_recording(path)
    assert open_recording(path, sample_rate_hz=2e6).tuning.sample_rate_hz == 2e6


@pytest.mark.parametrize(
    "name",
    [
        "a_433,92MHz_250ksps",
        "a_433_92MHz_250ksps",
        "gate433_92MHz",
        "a_433-92MHz",
        "a 433 920 kHz",
        "a_433,920,000Hz",
        "a_433.920.000Hz",
        "a_1,090.5MHz",
        "a_433_92M_250k",
        "fm_88-108MHz",
        "either_100M_2M",
        "ble_2424MHz_2426MHz",
        "dab_2.048MHz_float",
        "fsk_25kHz_1Msps",
    ],
)
def test_a_name_that_leaves_the_frequency_in_doubt_asks_for_it(tmp_path, caplog, name):
    SAMPLES.tofile(path := tmp_path / f"{name}.cf32")
    assert open_recording(path, center_freq_hz=1e8).tuning.center_freq_hz == 1e8
    assert not caplog.text
    assert open_recording(path).tuning.center_freq_hz is None
    assert path.name in caplog.text and "give --center" in caplog.text


def test_a_wav_files_own_rate_settles_what_its_name_means(tmp_path, caplog):
    for name, centre_hz in {"fsk_9.6k_48kHz.wav": None, "fsk_9.6k_7100kHz.wav": 7.1e6}.items():
        soundfile.write(tmp_path / name, PAIRS, 48_000)
        assert open_recording(tmp_path / name).tuning == Tuning(48_000, centre_hz)
    assert not caplog.text


@pytest.mark.parametrize("nothing", [None, "", float("nan")])
def test_sigmf_whose_optional_fields_are_null(tmp_path, caplog, nothing):
    def nulls(keys):
        return {f"core:{key}": nothing for key in keys.split()}

    about = {"core:datatype": "cf32_le"} | nulls("sample_rate num_channels dataset trailing_bytes offset author")
    captures = [nulls("sample_start header_bytes frequency datetime")]
    marks = [{"core:sample_start": 5} | nulls("sample_count label freq_lower_edge freq_upper_edge"), None]
    meta = write_sigmf(tmp_path, SAMPLES.tobytes(), about, captures)
    for lists, annotations in [((captures, marks), (Annotation("", 5, 995, None),)), ((nothing, nothing), ())]:
        meta.write_text(json.dumps({"global": about, "captures": lists[0], "annotations": lists[1]}))
        samples, tunings = read(meta)
        assert np.array_equal(samples, SAMPLES)
        assert (tunings, open_recording(meta).annotations) == ([Tuning()], annotations)
    assert not caplog.text


def test_spaces_in_a_label_make_no_new_label(tmp_path):
    meta = write_sigmf(tmp_path, SAMPLES.tobytes(), {"core:datatype": "cf32_le"}, [])
    marks = [{"core:sample_start": 0, "core:label": label} for label in ("my gate", " my\xa0gate\n")]
    meta.write_text(json.dumps(json.loads(meta.read_text()) | {"annotations": marks}))
    assert [mark.label for mark in open_recording(meta).annotations] == ["my gate"] * 2


def test_an_annotation_spans_captures_until_the_frequency_changes(tmp_path):
    captures = [{"core:sample_start": at, "core:frequency": hz} for at, hz in ((0, 1e8), (300, 1e8), (600, 2e8))]
    meta = write_sigmf(tmp_path, SAMPLES.tobytes(), {"core:datatype": "cf32_le"}, captures)
    marks = [{"core:sample_start": 100, "core:sample_count": count} for count in (400, 800, None)]
    meta.write_text(json.dumps(json.loads(meta.read_text()) | {"annotations": marks}))
    assert [mark.sample_count for mark in open_recording(meta).annotations] == [400, 500, 200]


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
