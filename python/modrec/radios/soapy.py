"""A radio of SoapySDR's, through GNU Radio's Soapy source."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import numpy as np
import pmt

from gnuradio import gr, soapy
from modrec.radios import rtl_sdr
from modrec.radios.live import LiveRadio
from modrec.radios.radio import Range, nearest
from modrec.radios.sample_queue import SampleQueue
from modrec.records.errors import ModrecError
from modrec.records.units import with_prefix

log = logging.getLogger(__name__)

_FLOWGRAPH_BUFFER_SAMPLES = 1 << 21  # a tenth of a second at 20 MS/s, for when Python is busy
_MIDDLE_GAIN = 0.4  # of the range; a HackRF's RF amplifier is then still off

# SoapyRTLSDR rounds a gain down to whole decibels, and the tuner then takes its next step up: one step a decibel.
_R82XX_GAINS_DB = sorted({math.floor(gain_db): gain_db for gain_db in reversed(rtl_sdr.R82XX_GAINS_DB)}.values())
_HACKRF_LNA_STEP_DB, _HACKRF_VGA_STEP_DB, _HACKRF_MOST_LNA_DB, _HACKRF_MOST_VGA_DB = 8, 2, 40, 62


class _Tap(gr.sync_block):
    def __init__(self, queue: SampleQueue) -> None:
        super().__init__(name="modrec_tap", in_sig=[np.complex64], out_sig=None)
        self._queue, self._key = queue, pmt.intern("rx_rate")

    def work(self, input_items: list[np.ndarray], output_items: list[np.ndarray]) -> int:
        """The source tags the first sample after an overflow. Its `rx_time` is of no use: few radios have a clock."""
        samples = input_items[0].copy()
        tagged = {tag.offset - self.nitems_read(0) for tag in self.get_tags_in_window(0, 0, len(samples), self._key)}
        for start, stop in pairwise(sorted({0, *tagged, len(samples)})):
            self._queue.put(samples[start:stop], start in tagged or (not tagged and self._queue.is_behind))
        return len(samples)


def _ranges(ranges: Any) -> list[Range]:
    return [(own.minimum(), own.maximum()) for own in ranges]


class SoapyRadio(LiveRadio):
    """`device` is Soapy's, such as `driver=rtlsdr,serial=00000001`."""

    patience_s = 5.0
    buffer_samples = rtl_sdr.BUFFER_SAMPLES  # GNU Radio does not tell it; a HackRF's is the same, an Airspy's half

    def __init__(self, device: str) -> None:
        super().__init__(device)
        self._graph: Any = None
        self._tap, self._lowest_freq_hz = _Tap(self._queue), 0.0
        with self._explained("cannot be opened", "`modrec doctor` lists the radios on USB"):
            self._source = source = soapy.source(device, "fc32", 1, "", "", [""], [""])
            self.sample_rates_hz = _ranges(source.get_sample_rate_range(0))
            self.frequencies_hz = _ranges(source.get_frequency_range(0))
            self._gain_stages = set(source.list_gains(0))
            if any(setting.key == "direct_samp" for setting in source.get_setting_info()):
                # An RTL-SDR's driver gives the tuner's range, even for a dongle that also receives below it.
                self._lowest_freq_hz = 0 if "direct_samp" in device else self.frequencies_hz[0][0]
                self.frequencies_hz = [(0, self.frequencies_hz[-1][1])]
        source.set_min_output_buffer(0, _FLOWGRAPH_BUFFER_SAMPLES)

    def close(self) -> None:
        self._stop()
        self._source = None  # which frees the device for other programs

    @contextmanager
    def _explained(self, what: str, advice: str = "it may be unplugged") -> Iterator[None]:
        try:
            yield
        except (RuntimeError, ValueError) as error:
            raise ModrecError(f"{self.name} {what} ({' '.join(str(error).split())}); {advice}") from error

    def _keep_streaming(self) -> None:
        if self._graph is None:
            # A run leaves a limit behind, under which the next one would get a small buffer.
            self._source.set_max_output_buffer(0, -1)
            self._graph = gr.top_block()
            self._graph.connect(self._source, self._tap)
            self._graph.start()

    def _stop(self) -> None:
        if self._graph is not None:
            self._graph.stop()
            self._graph.wait()
            self._graph.disconnect_all()
            self._graph = None

    def _why_silent(self) -> str:
        return "it may be unplugged"

    def _set_sample_rate(self, sample_rate_hz: float) -> float:
        self._stop()  # an Airspy's stream can end for good if its rate changes under it
        with self._explained(f"did not take the rate {with_prefix(sample_rate_hz, 'S/s', 6)}"):
            self._source.set_sample_rate(0, sample_rate_hz)
            rate_hz = self._source.get_sample_rate(0)
        self._queue.set_sample_rate(rate_hz, 0)
        return rate_hz

    def _set_frequency(self, freq_hz: float) -> float:
        if freq_hz < self._lowest_freq_hz:
            lowest, self._lowest_freq_hz = with_prefix(self._lowest_freq_hz), 0
            log.warning("below %s, most RTL-SDRs receive only with --radio %s,direct_samp=2", lowest, self.name)
        with self._explained(
            f"did not tune to {with_prefix(freq_hz, digits=7)}", "it may be unplugged, or out of range"
        ):
            self._source.set_frequency(0, round(freq_hz))  # an RTL-SDR takes a remainder for a correction in ppm
            return self._source.get_frequency(0)

    def _set_gain(self, gain_db: float | None) -> float | None:
        source = self._source
        with self._explained("did not take the gain"):
            if source.has_gain_mode(0):
                source.set_gain_mode(0, gain_db is None)
                if gain_db is None:
                    return None
            ((low, high),) = _ranges([source.get_gain_range(0)])
            gain_db = nearest(low + _MIDDLE_GAIN * (high - low) if gain_db is None else gain_db, [(low, high)])
            if self._gain_stages == {"LNA", "AMP", "VGA"}:
                self._set_hackrf_gain(gain_db)
            elif self._gain_stages == {"TUNER"} and math.isclose(high, _R82XX_GAINS_DB[-1]):
                source.set_gain(0, "TUNER", rtl_sdr.nearest_gain(gain_db, _R82XX_GAINS_DB))
            else:
                source.set_gain(0, nearest(round(gain_db), [(low, high)]))  # drivers round down
            return round(source.get_gain(0), 1)

    def _set_hackrf_gain(self, gain_db: float) -> None:
        """The driver switches the RF amplifier well, but asks the other stages for gains that they do not have."""
        most_db = _HACKRF_MOST_LNA_DB + _HACKRF_MOST_VGA_DB
        self._source.set_gain(0, min(gain_db, most_db))
        rest_db = _HACKRF_VGA_STEP_DB * round((gain_db - self._source.get_gain(0, "AMP")) / _HACKRF_VGA_STEP_DB)
        lna_db = min(rest_db // 2 // _HACKRF_LNA_STEP_DB * _HACKRF_LNA_STEP_DB, _HACKRF_MOST_LNA_DB)
        self._source.set_gain(0, "LNA", lna_db)
        self._source.set_gain(0, "VGA", rest_db - lna_db)
