"""What the commands share."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from modrec.records.errors import ModrecError

Device = Annotated[str, typer.Option(metavar="auto|cpu|cuda", help="Where to run.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the output if it exists.")]
MODEL_HELP = "A model's folder, or a shipped model: wideband, frames or images."


class StandardError(logging.Handler):
    """Writes to whatever `sys.stderr` is now, so that lines appear above a progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr)


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except (ModrecError, OSError) as error:
        print(f"modrec: {error}", file=sys.stderr)
        raise typer.Exit(1) from error
