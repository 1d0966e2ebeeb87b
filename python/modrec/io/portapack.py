"""The text file that a PortaPack writes beside each `.C16` or `.C8` capture."""

import re
from pathlib import Path

from modrec.records.errors import ModrecError
from modrec.records.tuning import Tuning
from modrec.records.units import parse_hertz

CAPTURES, TEXT = (".c16", ".c8"), ".txt"
MOST_TEXT_BYTES = 1 << 16  # it has two lines, or five with a position


def beside(path: Path, *suffixes: str) -> Path | None:
    """Return the file with the same stem and one of these suffixes. A PortaPack writes them in capitals."""
    paths = (path.with_suffix(cased) for suffix in suffixes for cased in (suffix.upper(), suffix))
    return next((other for other in paths if other.is_file()), None)


def tuning_beside(capture: Path, given: Tuning) -> Tuning:
    """Return `given`, with what it lacks taken from the capture's text file, if there is one."""
    if not (path := beside(capture, TEXT)):
        return given
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = [line.partition("#")[0].partition("=") for line in file.read(MOST_TEXT_BYTES).splitlines()]

    def value_hz(key: str, option: str) -> float | None:
        texts = {text.strip(" \t\xa0\"'") for name, _, text in lines if name.strip().lower() == key}
        if len(texts) != 1:
            raise ModrecError(f"{path.name} must have one line {key}=HERTZ, in UTF-8; mend it, or give {option}")
        text = texts.pop()
        # 433.92 is hardly in hertz, and 500.000 has its thousands parted in much of the world.
        if not re.fullmatch(r"\d+(\.00?)?|\d+(\.\d+)?(e\+?\d+| ?[kmg])(hz)?|\d+ ?hz", text.lower()):
            raise ModrecError(f"{path.name}: {key} is {text!r}; write a whole number of hertz, or give {option}")
        return parse_hertz(text) or None

    rate_hz, centre_hz = given.sample_rate_hz or value_hz("sample_rate", "--rate"), given.center_freq_hz
    return Tuning(rate_hz, value_hz("center_frequency", "--center") if centre_hz is None else centre_hz)
