"""Results to PMT and back, and stream tags to tunings."""

from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
import pmt

from modrec.records.errors import ModrecError
from modrec.records.result import Result
from modrec.records.tuning import Tuning

RESULTS_PORT = "results"
_EPOCH = datetime.fromtimestamp(0, UTC)


def to_message(result: Result) -> Any:
    fields = result.as_dict()
    if result.time:  # as bytes, since a symbol is never freed
        fields["time"] = np.frombuffer(result.time.encode(), np.uint8)
    return pmt.to_pmt(fields)


def from_message(message: Any) -> Result:
    fields = pmt.to_python(message)
    if fields["time"] is not None:
        fields["time"] = bytes(fields["time"]).decode()
    return Result(**fields)


def tuning_of(tag: Any) -> Tuning | None:
    """Return what an `rx_rate`, `rx_freq` or `rx_time` tag says, or None for any other tag."""
    key = str(tag.key)
    try:
        if key == "rx_rate":
            return Tuning(sample_rate_hz=float(pmt.to_python(tag.value)))
        if key == "rx_freq":
            return Tuning(center_freq_hz=float(pmt.to_python(tag.value)))
        if key == "rx_time":
            seconds, fraction = pmt.to_python(tag.value)
            return Tuning(time=_EPOCH + timedelta(seconds=seconds) + timedelta(seconds=fraction))
    except (TypeError, ValueError, OverflowError) as error:
        raise ModrecError(f"the {key} tag at sample {tag.offset} holds {tag.value}: {error}") from error
    return None
