"""Frequencies as people type and read them."""

import re

from modrec.records.errors import ModrecError

PREFIXES = {"": 1.0, "k": 1e3, "m": 1e6, "g": 1e9}


def parse_hertz(text: str) -> float:
    """Read `2.4M`, `2400k`, `2.4e6`, `433.92 MHz` or `2.4MS/s`."""
    match = re.fullmatch(r"([+-]?\d+\.?\d*(?:e[+-]?\d+)?) ?([kmg]?)(?:hz|sps|s/s)?", text.strip().lower())
    if not match:
        raise ModrecError(f"{text!r} is not a frequency; write it like 2.4M, 2400k or 2.4e6")
    return round(float(match[1]) * PREFIXES[match[2]], 6)


def with_prefix(value: float, unit: str = "Hz", digits: int = 3, sign: str = "") -> str:
    value = float(f"{value:.{digits}g}")
    prefix = next((prefix for prefix in "GMk" if abs(value) >= PREFIXES[prefix.lower()]), "")
    return f"{value / PREFIXES[prefix.lower()]:{sign}.{digits}g} {prefix}{unit}"
