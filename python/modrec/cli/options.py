"""What the commands share."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperGroup

from modrec.cli.interrupts import sigterm_as_ctrl_c
from modrec.records.errors import ModrecError
from modrec.records.units import parse_hertz

Device = Annotated[str, typer.Option(metavar="auto|cpu|cuda", help="Where to run.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the output if it exists.")]
MODEL_HELP = "A model's folder, or a shipped model: wideband, frames or images."
SampleFormat = Annotated[
    str | None, typer.Option("--format", metavar="cu8|ci8|ci16|cf32|rf32|...", help="Sample format of raw files.")
]
Rate = Annotated[str | None, typer.Option(metavar="HZ", help="Sample rate, such as 2.4M.")]
Center = Annotated[str | None, typer.Option(metavar="HZ", help="Centre frequency, such as 433.92M.")]
BaseModel = Annotated[str | None, typer.Option(help=MODEL_HELP)]
Kind = Annotated[
    str | None,
    typer.Option("--as", metavar="mode|system", help="By default a signal that the model already names is a system."),
]
Force = Annotated[bool, typer.Option("--force", help="Learn it although it was taught under another label.")]
Learner = Annotated[str, typer.Option(metavar="tcp://HOST:PORT", help="A remote learner, in place of this machine's.")]
Key = Annotated[Path | None, typer.Option(help="The key for a remote learner.")]
RadioDevice = Annotated[
    str | None, typer.Option(metavar="DEVICE", help="A Soapy radio, such as driver=rtlsdr, or rtl_tcp=HOST:PORT.")
]
Gain = Annotated[float | None, typer.Option(metavar="DB", help="The radio's gain; by default automatic.")]


def hertz(text: str | None) -> float | None:
    return None if text is None else parse_hertz(text)


def start_logging() -> None:
    logging.basicConfig(format="modrec: %(message)s", handlers=[_StandardError()])
    logging.getLogger("modrec").setLevel(logging.INFO)


class _StandardError(logging.Handler):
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
        _fail(str(error))
    except MemoryError as error:
        _fail(f"there is not enough memory for that. {error}")


def _fail(text: str, status: int = 1) -> NoReturn:
    print(f"modrec: {text}", file=sys.stderr)
    raise typer.Exit(status)


class OneLineErrors(TyperGroup):
    """Makes every command report bad input, and a wrong option, in one line, and take SIGTERM for Ctrl-C."""

    def invoke(self, ctx: Any) -> Any:
        try:
            with plain_errors(), sigterm_as_ctrl_c():
                return super().invoke(ctx)
        except typer.TyperException as error:
            if not error.format_message():  # a group that has printed its help
                raise
            _fail(error.format_message(), error.exit_code)
