"""The real Soapy drivers, on the stand-ins for their USB libraries in stand_ins/.

Each test runs in a process of its own, where Soapy finds no other driver, so nothing can reach hardware or a network.
"""

import json
import os
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

pytest.importorskip("gnuradio.soapy")

from conftest import ROOT

MODULES = {"rtlsdr": "librtlsdrSupport.so", "hackrf": "libHackRFSupport.so", "airspy": "libairspySupport.so"}
CARRIER_HZ = 433.92e6
PRELUDE = """
import ctypes, json, logging, os, sys, time
from datetime import UTC, datetime
import numpy as np
from modrec import ModrecError, Tuning
from modrec.radios.opening import open_radio
from modrec.records.radio import Gap

def say(value):
    print(json.dumps(value))

def carrier_hz(items):
    '''Where the strongest line is, in the very first samples after a tuning.'''
    tuning, samples = next(items), next(items)
    while len(samples) < 4096:
        samples = np.r_[samples, next(item for item in items if not isinstance(item, Tuning))]
    peak = np.abs(np.fft.fft(samples[:4096])).argmax()
    return tuning.center_freq_hz + np.fft.fftfreq(4096, 1 / tuning.sample_rate_hz)[peak]
"""


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stand_ins")
    (folder / "modules").mkdir()
    places = [Path(sys.base_prefix, "lib"), *Path(sys.base_prefix, "lib").glob("*-linux-gnu*")]
    for driver, module in MODULES.items():
        if not (found := [path for place in places for path in place.glob(f"SoapySDR/modules*/{module}")]):
            pytest.skip(f"Soapy's {driver} driver is not installed")
        shutil.copy(found[0], folder / "modules")  # a link would let its run path lead to the real library
        source, library = ROOT / "tests" / "stand_ins" / f"lib{driver}.c", folder / f"lib{driver}.so.0"
        flags = "-O2", "-shared", "-fPIC", "-pthread"
        subprocess.run(["cc", *flags, source, "-lm", "-o", library], check=True)
    return folder


class Bench:
    def __init__(self, libraries, folder):
        self.folder = folder
        self.env = os.environ | {
            "SOAPY_SDR_ROOT": str(libraries),
            "SOAPY_SDR_PLUGIN_PATH": str(libraries / "modules"),
            "LD_LIBRARY_PATH": str(libraries),
            "STAND_INS": str(folder),
        }

    def plug(self, driver):
        (self.folder / f"{driver}.plugged").touch()

    def unplug(self, driver):
        (self.folder / f"{driver}.plugged").unlink()

    def settings(self, driver):
        """Return the last value that the hardware was given for each."""
        lines = (self.folder / f"{driver}.log").read_text().splitlines()
        return {name: float(value) for name, value in map(str.split, lines)}

    def run(self, *words, status=0):
        done = subprocess.run([sys.executable, *words], env=self.env, capture_output=True, text=True, timeout=300)
        assert (done.returncode, "Traceback" in done.stderr) == (status, False), done.stderr
        return done

    def said(self, program):
        return list(map(json.loads, self.run("-c", PRELUDE + program).stdout.splitlines()))


@pytest.fixture
def bench(libraries, tmp_path):
    return Bench(libraries, tmp_path)


def test_soapy_loads_no_other_driver_and_no_real_usb_library(bench, libraries):
    bench.plug("rtlsdr")
    (loaded,) = bench.said("""
with open_radio("", Tuning()):
    say(sorted({line.split()[-1] for line in open("/proc/self/maps")}))""")
    ours = [path for path in loaded if any(word in Path(path).name.lower() for word in ("support.so", *MODULES))]
    assert len(ours) == 2 * len(MODULES)
    assert all(Path(path).is_relative_to(libraries) for path in ours)


@pytest.mark.parametrize(
    ("driver", "rate_hz", "gain_db", "words", "hardware"),
    [
        ("rtlsdr", None, None, "2.4 MS/s, with automatic gain", {"rate": 2.4e6, "agc": 1}),
        (
            *("rtlsdr", 500e3, 30),
            "300 kS/s (the nearest to 500 kS/s), with a gain of 29.7 dB (the nearest to 30 dB)",
            {"rate": 300e3, "agc": 0, "gain": 29.7},
        ),
        (
            *("hackrf", None, None),
            "2 MS/s (the nearest to 2.4 MS/s), with a gain of 46 dB (it has no AGC)",
            {"rate": 2e6, "amp_gain": 0, "lna_gain": 16, "vga_gain": 30},
        ),
        (
            *("airspy", None, 80),
            "2.5 MS/s (the nearest to 2.4 MS/s), with a gain of 45 dB (the nearest to 80 dB)",
            {"rate": 2.5e6, "agc": 0, "lna_gain": 15, "mixer_gain": 15, "vga_gain": 15},
        ),
    ],
)
def test_the_radio_on_usb_is_found_and_takes_the_nearest_rate_and_gain(
    bench, driver, rate_hz, gain_db, words, hardware
):
    bench.plug(driver)
    settings, heard_hz = bench.said(f"""
with open_radio("", Tuning({rate_hz}, 433.85e6), {gain_db}) as radio:
    say(radio.settings)
    say(carrier_hz(radio.read()))""")
    assert settings == f"driver={driver} at {words}"
    assert heard_hz == pytest.approx(CARRIER_HZ, abs=hardware["rate"] / 4096)
    assert bench.settings(driver).items() >= hardware.items()
    assert (bench.folder / f"{driver}.log").read_text().endswith("closed 1\n")


@pytest.mark.parametrize(
    ("driver", "most_db", "widest_step_db"), [("rtlsdr", 49.6, 4), ("hackrf", 116, 2), ("airspy", 45, 1)]
)
def test_the_gain_that_is_told_is_the_hardwares(bench, driver, most_db, widest_step_db):
    bench.plug(driver)
    gains = bench.said(f"""
with open_radio("{driver}", Tuning()) as radio:
    for asked in np.arange(-3, 125, 0.7):
        radio.set_gain(asked)
        hardware = dict(map(str.split, open(os.environ["STAND_INS"] + "/{driver}.log")))
        say([asked, radio.gain_db, sum(float(value) for name, value in hardware.items() if "gain" in name)])""")
    for asked_db, told_db, hardware_db in gains:
        assert told_db == pytest.approx(hardware_db)
        assert told_db == pytest.approx(min(max(asked_db, 0), most_db), abs=widest_step_db / 2 + 1e-6)


@pytest.mark.parametrize(
    ("driver", "rates_hz"), [("rtlsdr", (250e3, 2e6)), ("hackrf", (1e6, 2e6)), ("airspy", (2.5e6, 10e6))]
)
def test_no_sample_from_before_a_retune_or_a_new_rate_is_read(bench, driver, rates_hz):
    bench.plug(driver)
    heard_hz = bench.said(f"""
with open_radio("driver={driver}", Tuning({rates_hz[0]}, 433.85e6)) as radio:
    items = radio.read()
    say(carrier_hz(items))
    for tuning in Tuning(None, 433.99e6), Tuning({rates_hz[1]}, 433.7e6):
        radio.tune(tuning)
        say(carrier_hz(items))""")
    assert heard_hz == [pytest.approx(CARRIER_HZ, abs=rates_hz[1] / 4096)] * 3


def test_an_overflow_in_the_driver_is_a_gap_of_the_right_length(bench):
    """The stall holds Python's lock for longer than the buffers of the flowgraph and the driver last."""
    bench.plug("airspy")
    ((num_lost, num_dropped, error_s),) = bench.said("""
with open_radio("driver=airspy", Tuning(2.5e6)) as radio:
    items, position = radio.read(), 0
    began = next(items).time
    ctypes.PyDLL(None).usleep(3_000_000)
    for item in items:
        if isinstance(item, Gap):
            break
        position += 0 if isinstance(item, Tuning) else len(item)
    position += item.num_samples
    say([item.num_samples, radio.num_dropped, (datetime.now(UTC) - began).total_seconds() - position / 2.5e6])""")
    assert num_lost == num_dropped > 2.5e6
    assert abs(error_s) < 1  # the gap is nearly twice this


def test_every_unplugged_radio_is_a_clear_error(bench):
    for driver in MODULES:
        bench.plug(driver)
    errors = bench.said(f"""
for driver in {list(MODULES)}:
    with open_radio(driver, Tuning()) as radio:
        items = radio.read()
        next(items)
        os.remove(os.environ["STAND_INS"] + f"/{{driver}}.plugged")
        radio.patience_s = 1
        try:
            for _ in items:
                pass
        except ModrecError as error:
            say(str(error))""")
    assert errors == [f"driver={driver} has sent nothing for 1 seconds; it may be unplugged" for driver in MODULES]


def test_what_cannot_be_opened_or_tuned_is_named(bench):
    bench.plug("airspy")
    errors = bench.said("""
for device, freq_hz in ("driver=rtlsdr", 1e8), ("serial=77", 1e8), ("serial=a1", 2.4e9):
    try:
        open_radio(device, Tuning(None, freq_hz))
    except ModrecError as error:
        say(str(error))""")
    assert errors[0].startswith("driver=rtlsdr cannot be opened (No RTL-SDR devices found!)")
    assert errors[1].startswith("no radio with serial=77 opens on USB")
    assert errors[2] == "driver=airspy,serial=a1 cannot tune to 2.4 GHz; it covers 24 MHz to 1.8 GHz"


@pytest.mark.parametrize(("device", "warns"), [("driver=rtlsdr", True), ("driver=rtlsdr,direct_samp=2", False)])
def test_an_rtl_sdr_may_be_tuned_to_short_wave(bench, device, warns):
    bench.plug("rtlsdr")
    done = bench.run("-c", f"{PRELUDE}\nopen_radio('{device}', Tuning(None, 7.1e6)).close()")
    assert (bench.settings("rtlsdr")["frequency"], "only with --radio" in done.stderr) == (7.1e6, warns)


def test_gnu_radios_own_messages_stay_out_of_the_results(bench):
    bench.plug("rtlsdr")
    done = bench.run("-c", f"{PRELUDE}\nwith open_radio('', Tuning()) as radio: radio._source.set_gain(0, 999)")
    assert (done.stdout, "Gain out of range" in done.stderr) == ("", True)


def test_a_scan_with_no_radio_says_so(bench):
    assert "modrec: no radio opens on USB" in bench.run("-m", "modrec", "scan", "433M", status=1).stderr


def test_a_scan_keeps_its_rows_when_the_radio_is_unplugged(bench):
    bench.plug("rtlsdr")
    words = "scan", "433.8M:434.1M", "--rate", "250k", "--passes", "0", "--json"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-m", "modrec", *words], env=bench.env, **pipes) as scan:
        first = json.loads(scan.stdout.readline())
        bench.unplug("rtlsdr")
        rows, news = [first, *map(json.loads, scan.stdout)], scan.stderr.read()
    assert [(row["freq_hz"], row["final"]) for row in rows] == [
        (pytest.approx(CARRIER_HZ, abs=200), final) for final in (False, True)
    ]
    assert (scan.returncode, "Traceback" in news) == (1, False)
    assert "it may be unplugged" in news.splitlines()[-1]


def test_classify_listens_to_a_hackrf(bench):
    bench.plug("hackrf")
    began = datetime.now(UTC)
    done = bench.run("-m", "modrec", "classify", "--radio", "driver=hackrf", "--center", "433.7M", "--seconds", "1.5")
    assert "driver=hackrf at 2 MS/s (the nearest to 2.4 MS/s)" in done.stderr
    assert done.stdout
    for line in done.stdout.splitlines():
        assert "433.92 MHz" in line
        assert began < datetime.fromisoformat(line.split()[0]) < datetime.now(UTC)


def test_a_flowgraph_dates_an_rtl_sdrs_results_today(bench):
    """The driver's `rx_time` counts from zero."""
    bench.plug("rtlsdr")
    began = datetime.now(UTC)
    times = bench.said("""
from gnuradio import blocks, gr, modrec, soapy
from modrec.flowgraphs.running import run_to_end
source = soapy.source("driver=rtlsdr", "fc32", 1, "", "", [""], [""])
source.set_sample_rate(0, 1.024e6)
source.set_frequency(0, 433.8e6)
classifier = modrec.modulation_classifier(1.024e6, 433.8e6, device="cpu", overload="drop")
for result in run_to_end(classifier, source, blocks.head(gr.sizeof_gr_complex, 1_500_000)):
    say(result.time)""")
    assert times
    assert all(began < datetime.fromisoformat(time) < datetime.now(UTC) for time in times)


def test_doctor_lists_the_radios_on_usb(bench):
    if not shutil.which("SoapySDRUtil"):
        pytest.skip("SoapySDRUtil is not installed")
    for driver in ("rtlsdr", "airspy"):
        bench.plug(driver)
    assert bench.said("from modrec.flowgraphs.checkup import radios; say(radios())") == [
        "Stand-in RTL-SDR :: 00000001 (--radio driver=rtlsdr), AirSpy One [a1] (--radio driver=airspy)"
    ]
