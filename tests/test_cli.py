import json
import subprocess
import sys

import pytest
import torch
import typer
from typer.testing import CliRunner

from modrec.cli.main import app


@pytest.fixture
def recording(scene, tmp_path):
    path = tmp_path / "[bold]band é_250k.cf32"
    scene.samples.tofile(path)
    return str(path)


def modrec(*arguments):
    return CliRunner().invoke(app, list(arguments))


def test_json_lines_are_the_apis_results(recording, expected):
    run = modrec("classify", "--json", "--device", "cpu", recording)
    assert [json.loads(line) for line in run.stdout.splitlines()] == [
        {"file": recording, **r.as_dict()} for r in expected
    ]
    assert "on cpu" in run.stderr


def test_the_table_sums_up_bursts_and_keeps_the_name_as_typed(recording):
    title, _, _, *rows = modrec("classify", recording, "--center", "433.92M").stdout.strip().splitlines()
    assert title.startswith(recording)
    assert [(row.split()[2], row.split()[-1]) for row in rows] == [("QPSK", "1"), ("4FSK", "3"), ("BPSK", "1")]
    assert [round(float(row.split()[0]), 2) for row in rows] == [433.85, 433.93, 434.0]


def test_a_bad_file_is_named_and_the_others_still_run(recording, expected, tmp_path):
    (tmp_path / "bare.bin").write_bytes(bytes(1000))
    run = modrec("classify", "--json", str(tmp_path / "bare.bin"), "absent.cu8", recording)
    assert run.exit_code == 1
    assert len(run.stdout.splitlines()) == len(expected)
    assert "bare.bin: its name does not tell its sample format; give --format" in run.stderr
    assert "absent.cu8: No such file" in run.stderr


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_cuda_with_no_gpu_is_an_error(recording):
    run = modrec("classify", "--device", "cuda", recording)
    assert (run.exit_code, run.stdout) == (1, "")
    assert "finds no GPU" in run.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "give one of FILE, --radio and --simulate"),
        ("a.cu8 --simulate", "give one of"),
        ("a.cu8 --seconds 1", "are for a radio"),
        ("--simulate --annotate", "are for files"),
        ("--simulate --seconds 0", "--seconds is 0"),
        ("--simulate --gain nan", "the gain is nan"),
    ],
)
def test_classify_names_options_that_do_not_fit(words, message, modrec_command):
    assert message in modrec_command("classify", *words.split(), ok=False).stderr


def test_every_command_that_takes_a_model_takes_a_device():
    commands = typer.main.get_command(app).commands
    options = {name: {option.name for option in command.params} for name, command in commands.items()}
    assert [name for name, own in options.items() if "model" in own and "device" not in own] == []


def test_help_imports_no_torch():
    code = "import sys; from modrec.cli.main import app; app(['--help'], standalone_mode=False); "
    code += "sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


def test_the_demo_hears_everything():
    pytest.importorskip("gnuradio.gr")
    assert modrec("demo").stdout.splitlines()[-1] == "heard 9 of 9"
