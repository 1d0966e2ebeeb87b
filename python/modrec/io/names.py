"""What a file's name says about a recording, where it follows a known program's pattern or can mean only one thing."""

import logging
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from modrec.records.errors import ModrecError
from modrec.records.tuning import Tuning
from modrec.records.units import parse_hertz

log = logging.getLogger(__name__)

_FORMATS = ("cu8", "cs8", "ci8", "cu16", "cs16", "ci16", "cs32", "ci32", "cf32", "cf64", "rf32", "ri16", "sc16q11")
_FORMAT_OF_SUFFIX = {
    **{name: name for name in _FORMATS},
    **{"cfile": "cf32", "fc32": "cf32", "fc64": "cf64", "sc16": "ci16", "sc8": "ci8", "sc8q7": "ci8"},
    # Universal Radio Hacker counts the bits of I and Q together.
    **{"complex": "cf32", "complex16u": "cu8", "complex16s": "ci8", "complex32u": "cu16", "complex32s": "ci16"},
    **{"c16": "ci16", "c8": "ci8"},  # PortaPack
}
_GQRX = r"gqrx_\d{8}_\d{6}_(?P<centre>\d+)_(?P<rate>\d+)_fc"
_DECIMAL = r"\d+(?:\.\d+)?"
_PATTERNS = {
    "Gqrx": _GQRX,
    "KiwiSDR": r"^\d{8}t\d{6}z_(?P<centre>\d+)_(?:.*_)?iq",
    "rtl_433": rf"(?<![a-z\d])g\d+_(?P<centre>{_DECIMAL}m)_(?P<rate>{_DECIMAL}k)(?![a-z\d])",
    "Universal Radio Hacker": r"-(?P<centre>\d+(?:_\d+)?[kmg]?)hz-(?P<rate>\d+(?:_\d+)?[kmg]?)sps(?![a-z\d])",
    "SatDump": r"\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d(?:-\d+)?_(?P<rate>\d+)sps_(?P<centre>\d+)hz",
    "SDR#, HDSDR, SDRuno": r"\d{8}_\d{6}z_(?P<centre>\d+k?)hz(?![a-z\d])",
    "SDR++": r"^(?:baseband|audio)_(?P<centre>\d+)hz_\d\d-\d\d-\d\d_",
}
_OLD_RTL_433 = re.compile(r"gfile\d+\.data")
_UTC_STAMP = re.compile(r"(?<!hackrf_)((?:19|2\d)\d{6})[_t](\d{6})z")  # hackrf_transfer puts a Z on local time
_QUANTITY = re.compile(rf"(?<![a-z\d])({_DECIMAL}(?:e\d)?)(?: ?([kmg]?)(hz|sps)|([km]))(?![a-z\d])", re.I | re.A)
_DIGITS_BEFORE = re.compile(r"[a-z]*(\d+)([-_,. ])$")
# Endings whose digits are no part of the next number: a date or a time, a counter, a format, and a mode.
_COMPLETE = re.compile(
    rf"(?:\d{{6}}|\d\d-\d\d-\d\d|(?<![\d.,])0\d+|{'|'.join(_FORMATS)}|(?:[apf]sk|[qp]am)\d+|p25|ft[48])[-_. ]$"
)
_HIGHEST_RATE_HZ = 64e6  # AD9361 radios reach 61.44 MS/s, so a figure in hertz below this may be the rate
_LOWEST_RATE_HZ = 1e3  # below this, `sps` counts samples a symbol
_LOWEST_BARE_RATE_HZ = 200e3  # an RTL-SDR's lowest is 225 kS/s, and most symbol rates in names are below


@dataclass(frozen=True)
class _Quantity:
    """`is_split` where digits before it may belong to it, as in 433_92MHz. `text` then includes them."""

    text: str
    value_hz: float
    unit: str  # hz or sps, or with no unit its prefix, m or k
    is_split: bool


def format_in(path: Path) -> str | None:
    name = path.name.lower()
    if re.search(_GQRX, name):
        return "cf32"
    if _OLD_RTL_433.fullmatch(name):
        return "cu8"
    named = set(re.split(r"[\W_]", name)) & set(_FORMATS)
    return _FORMAT_OF_SUFFIX.get(path.suffix.lower()[1:]) or (named.pop() if len(named) == 1 else None)


def tuning_in(path: Path, known: Tuning | None = None) -> Tuning:
    """Return `known`, with what it lacks taken from the name.

    A rate that is in doubt is an error, since every figure depends on it. A frequency in doubt is left unknown.
    """
    known = known or Tuning()
    rate_hz, centre_hz = known.sample_rate_hz or _rate_in(path), known.center_freq_hz
    if centre_hz is None:
        centre_hz, doubtful = centre_in(path, rate_hz)
        if doubtful:
            options = "--center" if rate_hz else "--center and --rate"
            log.warning(
                "%s: the name does not tell the centre frequency for certain (%s), so it is left unknown; give %s",
                *(path.name, ", ".join(doubtful), options),
            )
    return Tuning(rate_hz, centre_hz, known.time or _time_in(path.stem.lower()))


def centre_in(path: Path, rate_hz: float | None) -> tuple[float | None, list[str]]:
    """Return the centre frequency, or else None and the parts of the name that leave it in doubt."""
    if "centre" in (fields := _program_fields(path)):
        return fields["centre"], []
    found = [item for item in _quantities(path) if item.unit in ("hz", "m")]
    found = [item for item in found if item.is_split or item.value_hz != rate_hz]
    # A figure below the rate may as well be a bandwidth, a deviation or an offset.
    possible = [item for item in found if item.is_split or item.value_hz > (rate_hz or 0)]
    if len({item.value_hz for item in possible}) == 1 and not any(item.is_split for item in possible):
        value_hz = possible[0].value_hz
        if rate_hz or value_hz > _HIGHEST_RATE_HZ:
            return value_hz, []
    return None, [item.text for item in found]


def _rate_in(path: Path) -> float | None:
    if "rate" in (fields := _program_fields(path)):
        return fields["rate"] or None
    quantities = _quantities(path)
    if found := [item for item in quantities if item.unit == "sps"]:
        lowest_hz = _LOWEST_RATE_HZ
    elif found := [item for item in quantities if item.unit == "k"]:  # rtl_433 takes it for the rate
        lowest_hz = _LOWEST_BARE_RATE_HZ
        found += [item for item in quantities if item.unit != "k" and lowest_hz <= item.value_hz <= _HIGHEST_RATE_HZ]
    else:
        return None
    if all(item.value_hz == found[0].value_hz >= lowest_hz and not item.is_split for item in found):
        return found[0].value_hz
    texts = ", ".join(item.text for item in found)
    raise ModrecError(f"its name does not tell the sample rate for certain ({texts}); give --rate")


def _program_fields(path: Path) -> dict[str, float]:
    """Universal Radio Hacker writes a decimal point as an underscore."""
    matches = (re.search(pattern, path.stem.lower()) for pattern in _PATTERNS.values())
    fields = next((match.groupdict() for match in matches if match), {})
    return {key: parse_hertz(text.replace("_", ".")) for key, text in fields.items()}


def _quantities(path: Path) -> list[_Quantity]:
    # What follows the last point is no suffix in `x_2.4Msps`.
    name, found = path.name if path.suffix[1:2].isdigit() else path.stem, []
    for match in _QUANTITY.finditer(name):
        number, prefix = match[1], (match[2] or match[4] or "").lower()
        unit, before = (match[3] or match[4]).lower(), name[: match.start()]
        # In lower case it is an amateur band, in metres, unless a rate follows as in rtl_433's names.
        if match[4] == "m" and not re.match(rf"_{_DECIMAL}k", name[match.end() :]):
            continue
        head = _leading_digits(before.lower(), number, prefix, is_rate=unit in ("sps", "k"))
        found.append(_Quantity(head + match[0], parse_hertz(number + prefix), unit, bool(head)))
    return found


def _leading_digits(before: str, number: str, prefix: str, is_rate: bool) -> str:
    """Return the end of `before` if `number` may be its decimals or its thousands, and otherwise nothing."""
    head = _DIGITS_BEFORE.search(before)
    if not head or _COMPLETE.search(before) or (not prefix and len(number) > 3):
        return ""
    if "." in number and (head[2] not in ",." or number.index(".") != 3):  # but 1,090.5MHz is one number
        return ""
    if is_rate and prefix == "k" and head[2] != "," and head[0][0].isalpha() and len(head[1]) == 1:
        return ""  # take2_250ksps: no recording has 2.25 kS/s
    return head[0]


def _time_in(name: str) -> datetime | None:
    stamp = _UTC_STAMP.search(name)
    try:
        return datetime.strptime(stamp[1] + stamp[2], "%Y%m%d%H%M%S").replace(tzinfo=UTC) if stamp else None
    except ValueError:
        return None
