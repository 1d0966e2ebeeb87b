"""Samples that are NaN, infinite, or so large that their power would be. They are taken as silence."""

import logging

log = logging.getLogger(__name__)

LARGEST = 1e14


def report_unusable(count: int, what: str = "samples") -> None:
    if count:
        log.warning("skipped %d %s that held NaN or infinity", count, what)
