"""Frequencies as people type and read them."""

import re
from typing import TYPE_CHECKING

from modrec.records.errors import ModrecError
from modrec.records.tuning import Tuning

if TYPE_CHECKING:
    from modrec.records.result import Result

PREFIXES = {"": 1.0, "k": 1e3, "m": 1e6, "g": 1e9}


def parse_hertz(text: str) -> float:
    """Read `2.4M`, `2400k`, `2.4e6`, `433.92 MHz` or `2.4MS/s`."""
    match = re.fullmatch(r"([+-]?\d+\.?\d*(?:e[+-]?\d+)?) ?([kmg]?)(?:hz|sps|s/s)?", text.strip().lower())
    if not match:
        raise ModrecError(f"{text!r} is not a frequency; write it like 2.4M, 2400k or 2.4e6")
    return round(float(match[1]) * PREFIXES[match[2]], 6)


def with_prefix(value: float, unit: str = "Hz", digits: int = 3, sign: str = "") -> str:
    value = float(f"{value:.{digits}g}")
    factor, prefix = unit_for(value)
    return f"{value / factor:{sign}.{digits}g} {prefix}{unit}"


def unit_for(value: float) -> tuple[float, str]:
    """Return the factor and the prefix in which a value is best written."""
    prefix = next((prefix for prefix in "GMk" if abs(value) >= PREFIXES[prefix.lower()]), "")
    return PREFIXES[prefix.lower()], prefix


def figure_of(value: float | None, tuning: Tuning, unit: str = "Hz", digits: int = 3, sign: str = "") -> str:
    """Where the rate is unknown, a frequency is a bare number of cycles a sample."""
    if value is None:
        return ""
    return with_prefix(value, unit, digits, sign) if tuning.sample_rate_hz else f"{value:{sign}.{digits}g}"


def place_of(result: "Result", tuning: Tuning) -> str:
    if result.freq_hz:
        return with_prefix(result.freq_hz, digits=7)
    return figure_of(result.freq_offset_hz, tuning, digits=4, sign="+")
