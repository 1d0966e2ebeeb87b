"""The length of a second in a stream whose sample rate may be unknown."""

NOMINAL_RATE_HZ = 250e3  # stands in for an unknown rate


def samples_in_a_second(rate_hz: float | None) -> int:
    """A rate of 1 is the usual way to write that it is unknown."""
    return int(rate_hz if rate_hz and rate_hz >= 100 else NOMINAL_RATE_HZ)
