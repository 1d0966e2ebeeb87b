"""Keeps results, and chosen signals' samples, on disk."""

import codecs
import csv
import io
import json
import logging
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

from modrec.io import sigmf
from modrec.io.annotating import GENERATOR, annotation, described
from modrec.io.outputs import whole
from modrec.records.errors import ModrecError
from modrec.records.result import Result
from modrec.records.routed import Routed
from modrec.records.tuning import Tuning

log = logging.getLogger(__name__)

_HEADER = ",".join(field.name for field in fields(Result))


def _cell(value: object) -> object:
    """A spreadsheet would run text that begins like a formula; after an apostrophe it shows it."""
    return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value


class ResultLog:
    """Appends whole lines: CSV if the name ends in `.csv`, and otherwise JSON Lines. It may be rotated meanwhile."""

    def __init__(self, path: Path) -> None:
        self._path, self._is_csv = path, path.suffix.lower() == ".csv"
        try:
            with self._opened() as file:
                file.seek(0)
                first = file.readline(4096).removeprefix(codecs.BOM_UTF8)
                if first and not first.startswith(_HEADER.encode() if self._is_csv else b'{"label"'):
                    raise ModrecError(f"{path} exists, and is not a log of results; choose another name")
                if first and file.seek(-1, io.SEEK_END) and file.read() != b"\n":  # a line was torn
                    file.write(b"\n")
        except OSError as error:
            raise ModrecError(f"{path}: {error.strerror}") from error

    def add(self, result: Result) -> None:
        if self._is_csv:
            csv.writer(text := io.StringIO()).writerow(map(_cell, result.as_dict().values()))
        with self._opened() as file:
            file.write((text.getvalue() if self._is_csv else json.dumps(result.as_dict()) + "\n").encode())

    @contextmanager
    def _opened(self) -> Iterator[BinaryIO]:
        """Open it to append to, and begin it if it is missing or empty."""
        if not self._path.exists():
            self._path.parent.mkdir(parents=True, exist_ok=True)
        with self._path.open("a+b") as file:
            if file.tell() <= len(b"\r\n"):  # `echo > log.csv` leaves a line end
                file.seek(0)
                if not file.read().strip():
                    file.truncate(0)
                    if self._is_csv:
                        file.write(f"{_HEADER}\r\n".encode("utf-8-sig"))  # the mark makes Excel read UTF-8
            yield file


class SignalFolder:
    """Saves each signal as a SigMF pair, until the folder holds `budget_bytes`. It never deletes one."""

    def __init__(self, folder: Path, budget_bytes: int) -> None:
        self._folder, self._budget, self._is_full = folder, budget_bytes, False
        self._used = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())

    def add(self, routed: Routed) -> None:
        result, samples = routed.result, routed.samples
        centre_hz = None if result.freq_hz is None else result.freq_hz - result.freq_offset_hz + routed.center_offset_hz
        time = datetime.fromisoformat(result.time) if result.time else None
        metadata = described(
            "cf32_le", [(0, Tuning(routed.sample_rate_hz if routed.sample_rate_hz > 1 else None, centre_hz, time))]
        )
        band_hz = (
            ((centre_hz or 0) + result.freq_offset_hz - routed.center_offset_hz, result.bandwidth_hz)
            if routed.sample_rate_hz > 1
            else None
        )
        metadata["annotations"].append(annotation(result.label, 0, len(samples), band_hz, generator=GENERATOR))
        text = json.dumps(metadata, indent=2).encode()
        if self._used + (size := samples.nbytes + len(text)) > self._budget:
            if not self._is_full:
                log.warning(
                    "%s has reached its budget of %g MB; more signals are not saved", self._folder, self._budget / 1e6
                )
            self._is_full = True
            return
        name = f"{time or datetime.now(UTC):%Y%m%dT%H%M%S}-track{result.track}-{secrets.token_hex(3)}"
        with whole(self._folder / (name + sigmf.META)) as meta, whole(self._folder / (name + sigmf.DATA)) as data:
            data.write_bytes(samples.astype("<c8").tobytes())
            meta.write_bytes(text)
        self._used += size
