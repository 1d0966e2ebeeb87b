"""Opens a radio by its name."""

import logging
import os
from contextlib import suppress

from modrec.radios import rtl_tcp
from modrec.radios.radio import Radio
from modrec.records.errors import ModrecError
from modrec.records.tuning import Tuning

log = logging.getLogger(__name__)

# Given no driver, Soapy asks them all, some by broadcasts over the network, and opens the first: often the sound card.
_USB_DRIVERS = ("rtlsdr", "hackrf", "airspy", "airspyhf", "bladerf", "lime", "sdrplay", "uhd,type=b200")
USB_DEVICES = tuple(f"driver={name}" for name in _USB_DRIVERS)


def open_radio(device: str | None, tuning: Tuning, gain_db: float | None = None) -> Radio:
    """Open and set up a radio, and log the settings that it took.

    Args:
        device: Soapy's, or `rtl_tcp=HOST:PORT`. Empty for the first radio on USB, and None for the simulator.
    """
    radio = _opened(device and device.strip())
    try:
        radio.tune(radio.default_tuning.overridden(tuning))
        radio.set_gain(gain_db)
    except BaseException:
        radio.close()
        raise
    log.info("%s", radio.settings)
    return radio


def _opened(device: str | None) -> Radio:
    if device is None:
        from modrec.radios.simulator import SimulatedRadio

        return SimulatedRadio(Tuning())
    if device.startswith(rtl_tcp.PREFIX):
        return rtl_tcp.RtlTcpRadio(device.removeprefix(rtl_tcp.PREFIX))
    os.environ.setdefault("GR_CONF_LOG_LOG_FILE", "stderr")  # GNU Radio would log among the results
    try:
        from modrec.radios.soapy import SoapyRadio
    except ImportError as error:
        raise ModrecError(f"a Soapy radio needs GNU Radio 3.10: {error}") from error
    keys = [part.partition("=")[0].strip() for part in device.split(",") if part.strip()]
    if keys not in ([], ["serial"]):
        return SoapyRadio(device if "=" in device.split(",")[0] else f"driver={device}")
    for usb_device in USB_DEVICES:
        with suppress(ModrecError):
            return SoapyRadio(f"{usb_device},{device}" if keys else usb_device)
    raise ModrecError(
        f"no radio{f' with {device}' if keys else ''} opens on USB. Plug one in, or close the program that uses it; "
        "`modrec doctor` lists them, and --simulate needs none"
    )
