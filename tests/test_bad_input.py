"""Each mistake gets one line that names the thing and the cause."""

import io
import resource
import shutil
import subprocess
import sys
import tarfile
from contextlib import chdir

import numpy as np
import pytest
import torch

import modrec
from conftest import RATE_HZ, RECIPES
from modrec.inference.runtimes import OnnxRuntime
from modrec.io import sigmf, wav
from modrec.io.formats import SampleFormat
from modrec.io.opening import open_pipe, open_recording
from modrec.io.plausibility import check_format
from modrec.models.bundle import SHIPPED
from modrec.signals.shaping import gaussian_noise, phasor
from test_ordinary_files import KIWI, PAIRS, metadata, stored, write_pair
from test_ordinary_files import wav as wav_of


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, archive = tmp_path_factory.mktemp("bad"), io.BytesIO()
    write_pair(folder, stored("<f4"), metadata())
    with tarfile.open(fileobj=archive, mode="w") as packed:
        for name in ("a.sigmf-meta", "a.sigmf-data"):
            packed.add(folder / name, name)
    files = {
        "empty.cu8": b"",
        "torn.sigmf": archive.getvalue()[:30_000],
        "torn.wav": wav_of(16, KIWI)[:30],
        "torn.sigmf-meta": metadata().encode()[:50],
        "deep.sigmf-meta": b"[" * 100_000,
        "a.cu8.gz": b"\x1f\x8b",
        "table.cs16": b"-12, 40\r\n" * 1000,
        "torn.toml": b"frames = [",
        "torn.h5": b"\x89HDF\r\n\x1a\n" + bytes(100),
        **dict.fromkeys(("u8.ci8", "u8.cf32", "u8.ci16"), stored("u1")),
        **dict.fromkeys(("i16.cu8", "i16.cf32", "swapped.sigmf-data"), stored("<i2")),
        **dict.fromkeys(("f32.ci16", "f32.cf64"), stored("<f4")),
        "swapped.sigmf-meta": metadata("ci16_be").encode(),
    }
    for name, data in files.items():
        (folder / name).write_bytes(data)
    (shutil.copytree(SHIPPED / "wideband", folder / "damaged") / "network.onnx").write_bytes(b"torn")
    (folder / "newer").mkdir()
    (folder / "newer" / "manifest.json").write_text('{"format_version": 99}')
    shutil.copy(RECIPES / "datasets" / "rice.toml", folder)
    return folder


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("classify absent.cu8", "absent.cu8: No such file"),
        ("classify empty.cu8", "empty.cu8: it holds no samples"),
        ("classify damaged", "damaged: it is a folder"),
        ("classify torn.sigmf", "torn.sigmf: it is not a whole"),
        ("classify torn.wav", "torn.wav: the WAV file has"),
        ("classify torn.sigmf-meta", "torn.sigmf-meta: the SigMF metadata is not JSON"),
        ("classify deep.sigmf-meta", "deep.sigmf-meta: the SigMF metadata is not JSON"),
        ("classify a.cu8.gz", "a.cu8.gz: it is compressed"),
        ("classify table.cs16", "table.cs16: it holds text"),
        ("classify u8.ci8", "u8.ci8: its bytes do not look like ci8 samples; they look unsigned"),
        ("classify u8.cf32", "To read it all the same, give --format cf32_le"),
        ("classify u8.ci16", "they may have 8 bits"),
        ("classify i16.cu8", "as in ci16"),
        ("classify swapped.sigmf-meta", "another byte order"),
        ("classify swapped.sigmf-meta --format cu8", "another byte order"),
        ("classify i16.cf32", "they may be integers"),
        ("classify f32.ci16", "as in cf32"),
        ("classify f32.cf64", "floats of 32 bits"),
        ("classify f32.ci16 --format float", "'float' is not a sample format"),
        ("classify - --format cu8 --annotate", "-: a pipe cannot be annotated"),
        ("classify a.sigmf-meta --rate fast", "'fast' is not a frequency"),
        ("classify a.sigmf-meta --rate 0", "the sample rate is 0"),
        ("classify a.sigmf-meta --rate 1e300", "it must be from 1 to 1e12"),
        ("classify a.sigmf-meta --device gpu", "device is 'gpu'"),
        ("classify a.sigmf-meta --model damaged", "network.onnx is damaged"),
        ("classify a.sigmf-meta --model newer", "has format 99"),
        ("classify a.sigmf-meta --plot empty.cu8", "empty.cu8 exists"),
        ("classify a.sigmf-meta --jsno", "No such option: --jsno"),
        ("classify", "give one of FILE, --radio"),
        ("teach mine u8.cf32", "u8.cf32: its bytes do not look like"),
        ("models forget never", "never"),
        ("generate torn.toml out.h5", "torn.toml: it is not TOML"),
        ("generate rice.toml out.h5 --frames 0", "frames: Input should be greater than 0"),
        ("generate rice.toml out.h5 --frames 100000000000", "out.h5 would take"),
        ("evaluate frames torn.h5", "torn.h5: "),
        ("scan 108M:88M --simulate", "108M:88M"),
        ("bench --signals many", "--signals"),
    ],
)
def test_one_line_names_the_cause_and_nothing_is_lost(folder, modrec_command, words, message):
    before = {path: path.stat().st_mtime_ns for path in folder.rglob("*")}
    with chdir(folder):
        (line,) = modrec_command(*words.split(), ok=False).stderr.splitlines()
    assert message in line
    assert {path: path.stat().st_mtime_ns for path in folder.rglob("*")} == before


def clean_signals():
    rng = np.random.default_rng(0)
    noise, tone = gaussian_noise(rng, 16_384), phasor(0.0371 * np.arange(16_384))
    bits = np.repeat(rng.choice([-1.0, 1.0], 2048), 8).astype(np.complex64)
    yield from (level * noise for level in (0, 0.003, 0.01, 0.1, 0.5, 3, 100))
    yield from (level * own + 0.01 * noise for level in (0.3, 0.95, 1.05, 20) for own in (tone, bits, bits * tone))
    yield from (
        0.9 * tone,
        0.9 * bits,
        0.3 + 0.01 * noise,
        noise.real * np.complex64(0.3),
        0.5 * phasor(np.arange(16_384) / 4),
    )


@pytest.mark.parametrize("name", ["cu8", "ci8", "ci16", "cu16", "ci32", "cf32", "cf64"])
def test_no_weak_clipped_or_noiseless_signal_is_taken_for_another_format(name):
    sample_format = SampleFormat.parse(name)
    dtype, count = f"<{sample_format.kind}{sample_format.bits // 8}", 0
    for samples in clean_signals():
        for gain in (1, 1 / 16):
            check_format(
                stored(dtype, gain * np.clip(samples.astype(np.complex64).view(np.float32), -0.995, 0.995)),
                sample_format,
            )
            count += 1
    assert count == 48


@pytest.mark.parametrize("bits", [8, 10, 12, 14])
@pytest.mark.parametrize("rounding", [np.rint, np.trunc, np.floor])
def test_a_converters_few_bits_scaled_up_to_16_are_not_taken_for_another_format(bits, rounding):
    half = 2 ** (bits - 1)
    for samples in (*clean_signals(), PAIRS, 2 * PAIRS):
        levels = np.clip(np.rint(np.ravel(samples).view(samples.real.dtype) * half), 1 - half, half - 1)
        for step in (32767 / half, 32767 / (half - 1), 30_000 / half):
            check_format(rounding(levels * step).astype("<i2").tobytes(), SampleFormat.parse("ci16"))


@pytest.mark.parametrize(
    ("name", "stated"),
    [("u8.ci8", "ci8"), ("u8.cf32", "ci16"), ("table.cs16", "cs16"), ("swapped.sigmf-meta", "ci16_be")],
)
def test_a_stated_format_is_read_whatever_the_bytes_look_like(folder, caplog, name, stated):
    recording = open_recording(folder / name, stated)
    assert recording.num_samples == recording.data_path.stat().st_size // SampleFormat.parse(stated).sample_bytes
    assert f"is read as {SampleFormat.parse(stated).name}, but" in caplog.text


def test_a_pipe_is_read_in_a_stated_format_and_checked_in_a_named_one(folder):
    _, *chunks = open_pipe(folder / "u8.ci8", "ci8", modrec.Tuning()).read()
    assert sum(map(len, chunks)) == len(PAIRS)
    with pytest.raises(modrec.ModrecError, match="they look unsigned"):
        list(open_pipe(folder / "u8.ci8", None, modrec.Tuning()).read())


def test_what_is_past_a_limit_is_refused_within_a_gigabyte(tmp_path):
    with (tmp_path / "huge.sigmf-meta").open("wb") as file:
        file.truncate(40 * sigmf.MOST_METADATA_BYTES)
    (tmp_path / "many.wav").write_bytes(wav_of(16, b"junk\0\0\0\0" * wav.MOST_CHUNKS))
    run = subprocess.run(
        [sys.executable, "-m", "modrec", "classify", "huge.sigmf-meta", "many.wav"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30)),
    )
    assert [line.count("limit") for line in run.stderr.splitlines()] == [1, 1]


@pytest.mark.parametrize("bad", [np.nan, np.inf, 3e38])
@pytest.mark.parametrize("is_real", [False, True])
def test_a_stretch_that_is_not_numbers_is_reported_and_spoils_nothing_after_it(model, caplog, bad, is_real):
    clean = np.tile(PAIRS[:, 0] if is_real else PAIRS.view(np.complex64).ravel(), 4)
    spoilt = clean.copy()
    spoilt[28_000:38_000] = bad
    heard = [
        [(result.label, round(result.sample_start / 8192)) for result in modrec.classify(samples, RATE_HZ, model=model)]
        for samples in (clean, spoilt)
    ]
    assert heard[0] == heard[1] == [("QPSK", place) for place in (1, 5, 9, 13)]
    assert "skipped 10000 samples" in caplog.text


def test_frames_that_are_not_numbers_are_reported_and_unknown(caplog):
    frames = PAIRS.view(np.complex64).reshape(-1, 128)[:3].copy()
    frames[1, 5] = np.nan
    assert modrec.Engine(model=modrec.Model("frames", "cpu")).push_frames(frames)[1].label == "unknown"
    assert "skipped 1 frames" in caplog.text


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2 GiB"), "the GPU's memory is full"),
        (RuntimeError("CUDA error: unspecified launch failure\nFor debugging..."), "the GPU failed (CUDA error: unsp"),
    ],
)
def test_what_a_gpu_raises_is_put_into_one_line(folder, modrec_command, monkeypatch, error, message):
    def fail(*_):
        raise error

    monkeypatch.setattr(OnnxRuntime, "__call__", fail)
    run = modrec_command("classify", folder / "a.sigmf-meta", "--device", "cpu", ok=False)
    assert message in run.stderr.splitlines()[-1]
