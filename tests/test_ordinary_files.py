"""One signal, saved as each program saves it, gives one answer through the command."""

import io
import json
import os
import signal
import struct
import subprocess
import sys
import tarfile

import numpy as np
import pytest
import soundfile

from conftest import RECIPES
from modrec.datasets.generation import DatasetRecipe
from modrec.signals.scenes import Emitter, render

RATE_HZ, CENTRE_HZ, OFFSET_HZ = 250_000, 433_920_000, 40_000
SAMPLES = render([Emitter("QPSK", OFFSET_HZ, 30e3, 22, [(8192, 16_384)])], 32_768, RATE_HZ, 1, noise_dbfs=-26).samples
PAIRS = SAMPLES.view(np.float32).reshape(-1, 2)


def stored(dtype, values=PAIRS, full_scale=None):
    dtype = np.dtype(dtype)
    if dtype.kind == "f":
        return values.astype(dtype).tobytes()
    half = 2 ** (8 * dtype.itemsize - 1)
    return (
        np.floor(values.astype(float) * (full_scale or half) + (half if dtype.kind == "u" else 0.5))
        .astype(dtype)
        .tobytes()
    )


@pytest.fixture
def heard(modrec_command, tmp_path):
    def heard(name, *options):
        lines = modrec_command("classify", "--json", "--device", "cpu", tmp_path / name, *options).stdout.splitlines()
        return [json.loads(line) for line in lines]

    return heard


def assert_it_is_the_signal(results, freq_hz=CENTRE_HZ + OFFSET_HZ, start=8192, power_dbfs=-13.2):
    (result,) = results
    assert result["label"] == "QPSK"
    assert result["freq_hz"] == (freq_hz and pytest.approx(freq_hz, abs=1000))
    assert result["freq_offset_hz"] == pytest.approx(OFFSET_HZ, abs=1000)
    assert result["symbol_rate_hz"] == pytest.approx(27_500, rel=0.1)
    assert result["sample_start"] == pytest.approx(start, abs=50)
    assert result["power_dbfs"] == pytest.approx(power_dbfs, abs=1)


def metadata(datatype="cf32_le", captures=({},), **about):
    def core(keys):
        return {f"core:{key}": value for key, value in keys.items() if value is not None}

    about = core({"datatype": datatype, "version": "1.2.0", "sample_rate": RATE_HZ} | about)
    captures = [core({"sample_start": 0, "frequency": CENTRE_HZ} | own) for own in captures]
    return json.dumps({"global": about, "captures": captures, "annotations": []})


def write_pair(folder, data, text, names=("a.sigmf-data", "a.sigmf-meta"), encoding="utf-8"):
    (folder / names[0]).write_bytes(data)
    (folder / names[1]).write_text(text, encoding)


@pytest.mark.parametrize("form", "cr")
@pytest.mark.parametrize(
    "kind", ["i8", "u8", *(f"{own}_{order}e" for own in ("f32", "f64", "i16", "i32", "u16", "u32") for order in "lb")]
)
def test_every_sigmf_datatype(heard, tmp_path, form, kind):
    dtype = f"{'>' if kind.endswith('be') else '<'}{kind[0]}{int(kind[1:].partition('_')[0]) // 8}"
    write_pair(tmp_path, stored(dtype, PAIRS if form == "c" else PAIRS[:, 0]), metadata(form + kind))
    assert_it_is_the_signal(heard("a.sigmf-meta"), power_dbfs=-13.2 if form == "c" else -16.2)


@pytest.mark.parametrize("names", [("a.sigmf-data", "a.sigmf-meta"), ("É b.SIGMF-DATA", "É b.SIGMF-META")])
@pytest.mark.parametrize("given", [0, 1])
def test_either_file_of_a_pair_in_either_case(heard, tmp_path, names, given):
    write_pair(tmp_path, stored("<f4"), metadata(), names, "utf-8-sig")
    assert_it_is_the_signal(heard(names[given]))


def test_a_sigmf_archive_that_was_packed_on_macos(heard, tmp_path):
    files = {"a/._a.sigmf-meta": b"\0\5\26\7", "a/a.sigmf-meta": metadata().encode(), "a/a.sigmf-data": stored("<f4")}
    with tarfile.open(tmp_path / "a.sigmf", "w") as archive:
        for name, data in files.items():
            (member := tarfile.TarInfo(name)).size = len(data)
            archive.addfile(member, io.BytesIO(data))
    assert_it_is_the_signal(heard("a.sigmf"))


@pytest.mark.parametrize("offset", [0, 5_000_000_000])
def test_sigmf_captures_with_headers_frequencies_and_an_offset(heard, tmp_path, offset):
    second = {"sample_start": offset + len(SAMPLES), "frequency": 868e6, "header_bytes": 5}
    captures = {"sample_start": offset, "header_bytes": 3, "datetime": "yesterday"}, second
    write_pair(tmp_path, b"abc" + stored("<f4") + b"abcde" + stored("<f4"), metadata(captures=captures, offset=offset))
    first, second = heard("a.sigmf-data")
    assert_it_is_the_signal([first])
    assert_it_is_the_signal([second], 868e6 + OFFSET_HZ, len(SAMPLES) + 8192)


@pytest.mark.parametrize("typed", ["0.25M", "250k", "2.5e5", "250 kHz"])
def test_sigmf_with_no_rate_takes_a_typed_one(heard, tmp_path, typed):
    write_pair(tmp_path, stored("<f4"), metadata(sample_rate=None))
    assert heard("a.sigmf-meta")[0]["freq_offset_hz"] == pytest.approx(OFFSET_HZ / RATE_HZ, abs=0.004)
    assert_it_is_the_signal(heard("a.sigmf-meta", "--rate", typed))


TYPED = ("--rate", "250k", "--center", "433.92M")
RAW = {
    "rtl_sdr": ("capture.bin", stored("u1"), ("--format", "cu8", *TYPED)),
    "rtl_433": ("g001_433.92M_250k.cu8", stored("u1"), ()),
    "rtl_433 from a Soapy radio": ("g002_433.92M_250k.cs16", stored("<i2"), ()),
    "early rtl_433": ("gfile001.data", stored("u1"), TYPED),
    "hackrf_transfer": ("clé de voiture.cs8", stored("i1"), TYPED),
    "bladeRF": ("rx.sc16q11", stored("<i2", full_scale=2048), TYPED),
    "SatDump with a Pluto": (
        "2026-01-02_03-04-05_250000SPS_433920000Hz.cs16",
        (np.rint(PAIRS * 2048) / 2048 * 32767).astype("<i2").tobytes(),
        (),
    ),
    "GQRX": ("gqrx_20260102_030405_433920000_250000_fc.raw", stored("<f4"), ()),
    "GNU Radio": ("sink_433.92MHz_250ksps_cf32.dat", stored("<f4"), ()),
    "URH": ("HackRF-20260102_030405-433_92MHz-250KSps-250KHz.complex16s", stored("i1"), ()),
    "URH as floats": ("USRP-20260102_030405-433_92MHz-250KSps.complex", stored("<f4"), ()),
}


@pytest.mark.parametrize("case", [str, str.upper, str.lower])
@pytest.mark.parametrize("program", RAW)
def test_raw_files_in_any_case_and_torn(heard, tmp_path, program, case):
    name, data, options = RAW[program]
    (tmp_path / case(name)).write_bytes(data[:-1])
    assert_it_is_the_signal(heard(case(name), *options))


def test_standard_input_is_classified_as_it_comes_until_ctrl_c():
    command = [sys.executable, "-m", "modrec", "classify", "-", "--json", "--format", "ci16", *TYPED]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        noise = stored("<i2", PAIRS[:8000])
        process.stdin.write(stored("<i2") + noise * 30 + b"\0")
        process.stdin.flush()
        assert_it_is_the_signal([json.loads(process.stdout.readline())])
        process.send_signal(signal.SIGINT)
        process.stdin.close()
    assert process.returncode == 0


def test_a_named_pipe(heard, tmp_path):
    os.mkfifo(tmp_path / "g001_433.92M_250k.cu8")
    (tmp_path / "data").write_bytes(stored("u1"))
    with subprocess.Popen(["cp", tmp_path / "data", tmp_path / "g001_433.92M_250k.cu8"]):
        assert_it_is_the_signal(heard("g001_433.92M_250k.cu8"))


def chunk(name, body, length=None):
    return name + struct.pack("<I", len(body) if length is None else length) + body


def wav(bits, body, rate_hz=RATE_HZ):
    form = struct.pack("<HHIIHH", 3 if bits == 32 else 1, 2, rate_hz, rate_hz * bits // 4, bits // 4, bits)
    return chunk(b"RIFF", b"WAVE" + chunk(b"fmt ", form) + body)


AUXI = chunk(
    b"auxi", (struct.pack("<8H", 2026, 1, 5, 2, 3, 4, 5, 0) * 2 + struct.pack("<I", CENTRE_HZ)).ljust(164, b"\0")
)
WORDS = stored("<i2")
KIWI = b"".join(chunk(b"kiwi", bytes(10)) + chunk(b"data", WORDS[at : at + 2048]) for at in range(0, len(WORDS), 2048))
WAVS = {
    "SDRSharp_20260102_030405Z_433920000Hz_IQ.wav": wav(8, chunk(b"data", stored("u1"))),
    "SDRSharp_20260102_030405Z_433920kHz_IQ.WAV": wav(32, chunk(b"data", stored("<f4"))),
    "baseband_433920000Hz_03-04-05_02-01-2026.wav": wav(16, chunk(b"data", WORDS, 0)),
    "SDRuno_20260102_030405Z_433920kHz.wav": wav(16, AUXI + chunk(b"data", WORDS)),
    "HDSDR_20260102_030405Z_433920kHz_RF.wav": wav(16, AUXI + chunk(b"data", WORDS, 0xFFFFFFFF)),
    "renamed from SDRuno.wav": wav(16, AUXI + chunk(b"data", WORDS) + chunk(b"LIST", b"INFO")),
    "HackRF_20260102_030405Z_433920kHz_IQ.wav": wav(8, chunk(b"data", stored("u1"), 1000)),
    "20260102T030405Z_433920000_station_iq.wav": wav(16, KIWI),
}


@pytest.mark.parametrize("name", WAVS)
def test_wav_as_each_program_writes_it(heard, tmp_path, name):
    (tmp_path / name).write_bytes(WAVS[name])
    assert_it_is_the_signal(heard(name))


@pytest.mark.parametrize(("container", "subtype"), [("RF64", "PCM_16"), ("WAVEX", "PCM_24"), ("WAV", "PCM_32")])
def test_wav_whose_wrong_rate_is_overridden(heard, tmp_path, container, subtype):
    soundfile.write(tmp_path / "a.wav", PAIRS, 44_100, subtype, format=container)
    assert_it_is_the_signal(heard("a.wav", *TYPED))


def test_mono_audio(heard, tmp_path):
    soundfile.write(tmp_path / "a.wav", PAIRS[:, 0], RATE_HZ, "PCM_16")
    assert_it_is_the_signal(heard("a.wav"), None, power_dbfs=-16.2)


def test_a_recipe_that_was_saved_on_windows(tmp_path):
    clean = RECIPES / "datasets" / "rice.toml"
    (tmp_path / "mine.toml").write_text(clean.read_text(), "utf-8-sig", newline="\r\n")
    assert DatasetRecipe.load(tmp_path / "mine.toml") == DatasetRecipe.load(clean)
