"""What the usual programs say about a recording in its file name."""

import re
from datetime import UTC, datetime
from pathlib import Path

from modrec.records.tuning import Tuning
from modrec.records.units import parse_hertz

_FORMATS = ("cu8", "cs8", "ci8", "cu16", "cs16", "ci16", "cs32", "ci32", "cf32", "cf64", "rf32", "ri16", "sc16q11")
_FORMAT_OF_SUFFIX = {
    **{name: name for name in _FORMATS},
    **{"cfile": "cf32", "fc32": "cf32", "fc64": "cf64", "sc16": "ci16", "sc8": "ci8", "sc8q7": "ci8"},
    # Universal Radio Hacker counts the bits of I and Q together.
    **{"complex": "cf32", "complex16u": "cu8", "complex16s": "ci8", "complex32u": "cu16", "complex32s": "ci16"},
}
_GQRX = re.compile(r"gqrx_\d{8}_\d{6}_(\d+)_(\d+)_fc")
_KIWI = re.compile(r"\d{8}t\d{6}z_(\d+)_(?:.*_)?iq")
_OLD_RTL_433 = re.compile(r"gfile\d+\.data")
_UTC_STAMP = re.compile(r"(?<!hackrf_)((?:19|2\d)\d{6})[_t](\d{6})z")  # hackrf_transfer puts a Z on local time
_QUANTITY = re.compile(r"(?<![a-z\d.])(\d+(?:\.\d+)?[kmg]?)(hz|sps|)(?![a-z\d])")


def format_in(path: Path) -> str | None:
    name = path.name.lower()
    if _GQRX.search(name):
        return "cf32"
    if _OLD_RTL_433.fullmatch(name):
        return "cu8"
    named = set(re.split(r"[\W_]", name)) & set(_FORMATS)
    return _FORMAT_OF_SUFFIX.get(path.suffix.lower()[1:]) or (named.pop() if len(named) == 1 else None)


def tuning_in(path: Path) -> Tuning:
    name = path.stem.lower()
    if gqrx := _GQRX.search(name):
        return Tuning(float(gqrx[2]) or None, float(gqrx[1]))
    if kiwi := _KIWI.match(name):
        return Tuning(None, float(kiwi[1]), _time_in(name))
    # Universal Radio Hacker writes a decimal point as an underscore, and parts the fields with hyphens.
    if re.search(r"hz-[\d_]+[kmg]?sps", name):
        name = re.sub(r"(?<=-)(\d+)_(\d+[kmg]?(?:hz|sps))", r"\1.\2", name)
    quantities = _QUANTITY.findall(name)

    def value(unit: str, bare_prefix: str) -> float | None:
        """With no unit, M marks a frequency and k a rate, as rtl_433 has it; two of a kind tell nothing."""
        stated = [number for number, own in quantities if own == unit]
        bare = [number for number, own in quantities if not own and number.endswith(bare_prefix)]
        # In lower case it may be an amateur band, in metres, unless a rate follows as in rtl_433's names.
        if bare_prefix == "m":
            bare = [own for own in bare if own.upper() in path.stem or re.search(rf"{own}_[\d.]+k", name)]
        return parse_hertz((stated or bare)[0]) if stated or len(bare) == 1 else None

    return Tuning(value("sps", "k") or None, value("hz", "m"), _time_in(name))


def _time_in(name: str) -> datetime | None:
    stamp = _UTC_STAMP.search(name)
    try:
        return datetime.strptime(stamp[1] + stamp[2], "%Y%m%d%H%M%S").replace(tzinfo=UTC) if stamp else None
    except ValueError:
        return None
