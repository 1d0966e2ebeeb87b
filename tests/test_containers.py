"""PortaPack, SDRangel, NumPy and GNU Radio's File Meta Sink. The last two are written by the real thing."""

import binascii
import json
import os
import struct
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
import sigmf

from conftest import tag
from modrec import ModrecError, Tuning
from modrec.io.annotating import Annotator
from modrec.io.opening import open_pipe, open_recording
from test_io import read
from test_ordinary_files import CENTRE_HZ, PAIRS, RATE_HZ, SAMPLES, assert_it_is_the_signal, stored

START = datetime(2026, 1, 2, 3, 4, 5, 250_000, UTC)
TEXT = f"center_frequency={CENTRE_HZ}\r\nsample_rate={RATE_HZ}\r\n"


def sdriq(data, bits=16, stamp=0):
    """As `FileRecord::Header` in SDRangel's filerecord.h."""
    header = struct.pack("<IQQII", RATE_HZ, CENTRE_HZ, stamp, bits, 0)
    return header + struct.pack("<I", binascii.crc32(header)) + data


def write_meta_sink(path, values, tags=(), detached=False, segment=10_000, vlen=1, extra=None):
    """Write with the real block, set as GRC sets it. Each tag is an offset, a key and a value."""
    import pmt

    from gnuradio import blocks, gr

    source, item_type = {
        "complex64": (blocks.vector_source_c, blocks.GR_FILE_FLOAT),
        "float32": (blocks.vector_source_f, blocks.GR_FILE_FLOAT),
        "int32": (blocks.vector_source_i, blocks.GR_FILE_INT),
        "int16": (blocks.vector_source_s, blocks.GR_FILE_SHORT),
        "uint8": (blocks.vector_source_b, blocks.GR_FILE_BYTE),
    }[values.dtype.name]

    def as_pmt(value):
        if isinstance(value, datetime):
            return pmt.make_tuple(pmt.from_uint64(int(value.timestamp())), pmt.from_double(value.microsecond / 1e6))
        return pmt.to_pmt(value)

    settings = RATE_HZ, 1, item_type, values.dtype.kind == "c", segment, pmt.to_pmt(extra or {}), detached
    top, sink = gr.top_block(), blocks.file_meta_sink(values.itemsize * vlen, str(path), *settings)
    top.connect(source(values.tolist(), False, vlen, [tag(at, key, as_pmt(value)) for at, key, value in tags]), sink)
    top.run()
    sink.close()
    return path


def write_portapack(folder, text=TEXT, names=("BBD_0001.C16", "BBD_0001.TXT")):
    (folder / names[0]).write_bytes(stored("i1" if names[0].endswith("8") else "<i2"))
    (folder / names[1]).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / names[0]


def written(folder, kind):
    """Return the file to name, and the options that it needs."""
    if kind in ("C16", "C8", "TXT"):
        write_portapack(folder, names=("a.C8" if kind == "C8" else "a.C16", "a.TXT"))
        return folder / f"a.{kind}", ()
    if kind == "npy":
        np.save(folder / "a.npy", SAMPLES.astype(complex))
        return folder / "a.npy", ("--rate", "250k", "--center", "433.92M")
    if kind.startswith("sdriq"):
        data = stored("<i4", full_scale=1 << 23) if kind == "sdriq24" else stored("<i2")
        (folder / "a.sdriq").write_bytes(sdriq(data, int(kind[-2:])))
        return folder / "a.sdriq", ()
    write_meta_sink(folder / "a.dat", SAMPLES, [(0, "rx_freq", float(CENTRE_HZ))], detached=kind != "inline")
    return folder / ("a.dat.hdr" if kind == "hdr" else "a.dat"), ()


@pytest.mark.parametrize("kind", ["C16", "C8", "TXT", "sdriq16", "sdriq24", "npy", "inline", "detached", "hdr"])
def test_each_container_is_classified_and_gets_sigmf_that_reads_the_same_samples(tmp_path, modrec_command, kind):
    path, options = written(tmp_path, kind)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    lines = modrec_command("classify", path, "--json", "--annotate", "--device", "cpu", *options).stdout.splitlines()
    assert_it_is_the_signal([json.loads(line) for line in lines])
    assert {file: file.read_bytes() for file in before} == before
    (meta,) = tmp_path.glob("*.sigmf-meta")
    sigmf.SigMFFile(json.loads(meta.read_bytes())).validate()
    described = open_recording(meta)
    assert np.array_equal(read(meta)[0] * (256 if kind == "sdriq24" else 1), read(path)[0])
    assert described.segments() == [(0, len(SAMPLES), Tuning(RATE_HZ, CENTRE_HZ))]
    assert [(mark.label, mark.sample_count) for mark in described.annotations] == [
        ("QPSK", pytest.approx(16_384, abs=100))
    ]


@pytest.mark.parametrize(
    "text",
    [
        TEXT + "latitude=51.4778\r\nlongitude=-0.0014\r\nsatinuse=7\r\n",
        "\ufeffSample_Rate = 250000 \ncenter_frequency = 433920000",
        "# clé\nsample_rate=250k  # checked\ncenter_frequency=433.92 MHz\n".encode("latin-1"),
        "sample_rate=250000.0\rcenter_frequency=4.3392E+08\r",
    ],
)
def test_a_portapack_text_file_as_people_edit_it(tmp_path, text):
    assert open_recording(write_portapack(tmp_path, text, ("a.c16", "a.txt"))).tuning == Tuning(RATE_HZ, CENTRE_HZ)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TEXT.replace("250000", "250.000"), "sample_rate is '250.000'.*--rate"),
        (TEXT.replace("250000", "250,000"), "sample_rate is '250,000'.*--rate"),
        (TEXT.replace("433920000", "433.92"), "center_frequency is '433.92'.*--center"),
        (TEXT + "sample_rate=500000", "one line sample_rate="),
        (TEXT.encode("utf-16"), "one line sample_rate=.*UTF-8"),
        ("", "one line sample_rate="),
    ],
)
def test_a_doubtful_portapack_text_file_is_named_and_options_settle_it(tmp_path, text, message):
    path = write_portapack(tmp_path, text)
    with pytest.raises(ModrecError, match=f"BBD_0001.TXT.*{message}"):
        open_recording(path)
    assert open_recording(path, None, 1e6, 1e8).tuning == Tuning(1e6, 1e8)


def test_a_portapack_capture_without_its_text_file_has_what_its_name_tells(tmp_path):
    (path := tmp_path / "C_20260102T030405_433920000Hz.C16").write_bytes(stored("<i2"))
    assert open_recording(path).tuning == Tuning(None, CENTRE_HZ)


@pytest.mark.parametrize(
    ("stamp", "time"),
    [(int(START.timestamp() * 1000), START), (int(START.timestamp()), START.replace(microsecond=0)), (0, None)],
)
def test_sdriq_is_dated_in_milliseconds_or_in_seconds(tmp_path, stamp, time):
    (tmp_path / "rec_1_2Msps.sdriq").write_bytes(sdriq(stored("<i2"), stamp=stamp))
    samples, tunings = read(tmp_path / "rec_1_2Msps.sdriq")
    assert np.abs(samples - SAMPLES).max() < 2**-15
    assert tunings == [Tuning(RATE_HZ, CENTRE_HZ, time)]


def test_sdriq_with_a_wrong_checksum_is_refused_until_a_format_is_stated(tmp_path):
    (path := tmp_path / "a.sdriq").write_bytes(b"\1" + sdriq(stored("<i2"))[1:])
    with pytest.raises(ModrecError, match="header is damaged"):
        open_recording(path)
    assert open_recording(path, "ci16").tuning == Tuning()


ARRAYS = {
    "complex64": SAMPLES,
    "big-endian": SAMPLES.astype(">c16"),
    "a column": SAMPLES[:, None],
    "two columns": PAIRS,
    "two columns of integers": np.rint(PAIRS * 32768).astype("i2"),
    "two columns of halves": PAIRS.astype("f2"),
    "two columns, transposed": PAIRS.T,
    "two rows": np.array([SAMPLES.real, SAMPLES.imag], ">f8"),
    "two rows, transposed": np.array([SAMPLES.real, SAMPLES.imag]).T,
}


@pytest.mark.parametrize("layout", ARRAYS)
def test_npy_in_every_layout(tmp_path, layout):
    np.save(path := tmp_path / "a_433.92MHz_250ksps.npy", ARRAYS[layout])
    samples, tunings = read(path)
    assert np.abs(samples - SAMPLES).max() < 1e-3
    assert np.array_equal(open_recording(path).samples(1001, 77), samples[1001:1078])
    assert tunings == [Tuning(RATE_HZ, CENTRE_HZ)]


def test_a_real_npy_array_is_real_unless_it_is_said_to_be_interleaved(tmp_path):
    np.save(tmp_path / "a.npy", PAIRS.ravel())
    assert np.array_equal(read(tmp_path / "a.npy")[0], PAIRS.ravel())
    assert np.array_equal(read(tmp_path / "a.npy", sample_format="cf32")[0], SAMPLES)


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (SAMPLES.reshape(-1, 128), r"the shape \(256, 128\)"),
        (SAMPLES.reshape(2, -1), r"the shape \(2, 16384\)"),
        (np.arange(9), "holds int64"),
        (np.array(["a"]), "holds <U1"),
        (SAMPLES[:0], "no samples"),
    ],
)
def test_an_array_that_is_not_one_signal_is_refused(tmp_path, array, message):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(ModrecError, match=message):
        open_recording(tmp_path / "a.npy")


def test_an_array_of_objects_is_never_unpickled(tmp_path):
    class Marker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "unpickled"),)

    np.save(tmp_path / "a.npy", np.array([Marker()]))
    with pytest.raises(ModrecError, match="not a whole NumPy array of numbers"):
        open_recording(tmp_path / "a.npy")
    assert not (tmp_path / "unpickled").exists()


@pytest.mark.parametrize("detached", [False, True])
def test_meta_sink_tags_become_tunings(tmp_path, detached):
    later = START + timedelta(seconds=60)
    tags = [
        *((0, "rx_time", START), (0, "rx_freq", 1e8)),
        (12_000, "burst", {"a": (1, 2j), "b": np.arange(3, dtype="f4"), "c": [None, "text", 1 << 40]}),
        (25_000, "rx_freq", 2e8),
        *((30_000, "rx_time", later), (30_000, "rx_rate", 1e6)),
    ]
    path = write_meta_sink(tmp_path / "a.cf32", SAMPLES, tags, detached, extra={"antenna": "dipole"})
    samples, tunings = read(path)
    assert np.array_equal(samples, SAMPLES)
    assert open_recording(path).segments() == [
        (0, 25_000, Tuning(RATE_HZ, 1e8)),
        (25_000, 30_000, Tuning(RATE_HZ, 2e8)),
        (30_000, len(SAMPLES), Tuning(1e6, 2e8)),
    ]
    assert [tuning.time for tuning in tunings if tuning.time] == [START, later]


@pytest.mark.parametrize(
    ("dtype", "vlen", "stated", "is_complex"),
    [
        ("f4", 1, None, False),
        ("i4", 1, None, False),
        ("i2", 2, None, True),
        ("i2", 1, "ci16", True),
        ("i1", 1, "ci8", True),
        ("u1", 2, "cu8", True),
    ],
)
def test_meta_sink_item_types(tmp_path, dtype, vlen, stated, is_complex):
    values = np.frombuffer(stored(dtype), dtype.replace("i1", "u1"))
    samples, tunings = read(write_meta_sink(tmp_path / "a", values, vlen=vlen), sample_format=stated)
    assert np.abs(samples - (SAMPLES if is_complex else PAIRS.ravel())).max() < 0.006
    assert set(tunings) == {Tuning(RATE_HZ)}


@pytest.mark.parametrize("detached", [False, True])
@pytest.mark.parametrize("fault", ["killed", "cut short"])
def test_meta_sink_that_did_not_finish_loses_nothing(tmp_path, detached, fault):
    path = write_meta_sink(tmp_path / "a.dat", SAMPLES, detached=detached)
    if fault == "killed":
        headers, length = tmp_path / ("a.dat.hdr" if detached else "a.dat"), struct.pack(">Q", 8 * 2768)
        assert headers.read_bytes().count(length) == 1
        headers.write_bytes(headers.read_bytes().replace(length, bytes(8)))
    path.write_bytes(path.read_bytes()[:-3])
    assert np.array_equal(read(path)[0], SAMPLES[:-1])


def test_meta_sink_says_what_a_damaged_header_hides(tmp_path, caplog):
    path = write_meta_sink(tmp_path / "a.dat", SAMPLES)
    head, _, tail = path.read_bytes().rpartition(b"strt")
    path.write_bytes(head + b"????" + tail)
    assert np.array_equal(read(path)[0], SAMPLES[:30_000])
    assert "a header is damaged" in caplog.text


def test_meta_sink_retunes_reach_the_sigmf_captures(tmp_path):
    path = write_meta_sink(tmp_path / "a.dat", SAMPLES, [(0, "rx_freq", 1e8), (15_000, "rx_freq", 2e8)])
    Annotator(path, open_recording(path)).write([])
    assert open_recording(tmp_path / "a.dat.sigmf-meta").segments() == open_recording(path).segments()


def test_what_sigmf_cannot_describe_is_refused_with_the_reason(tmp_path):
    np.save(tmp_path / "rows.npy", ARRAYS["two rows"])
    np.save(tmp_path / "halves.npy", ARRAYS["two columns of halves"])
    write_meta_sink(tmp_path / "a.dat", SAMPLES, [(100, "rx_rate", 1e6)])
    for name, reason in {
        "rows.npy": "all of I and then",
        "halves.npy": "16-bit floats",
        "a.dat": "rate that ch",
    }.items():
        with pytest.raises(ModrecError, match=f"SigMF has no .*{reason}"):
            Annotator(tmp_path / name, open_recording(tmp_path / name))


@pytest.mark.parametrize("kind", ["sdriq16", "npy", "inline"])
def test_a_header_is_never_taken_for_samples(tmp_path, kind):
    path = written(tmp_path, kind)[0].rename(tmp_path / "renamed.cu8")
    assert open_recording(path, "cu8").num_samples == len(SAMPLES)
    with pytest.raises(ModrecError, match="cannot be piped"):
        next(open_pipe(path, "cu8", Tuning()).read())
