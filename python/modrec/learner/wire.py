"""The learner's wire: ZeroMQ multipart, a JSON header and then raw bytes."""

import json
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import Field

from modrec.learner.capture import MOST_SAMPLES, About
from modrec.learner.ledger import ID_PATTERN
from modrec.records.errors import ModrecError
from modrec.records.settings import Settings

VERSION = 1
MOST_HEADER_BYTES = 1 << 16
MOST_FRAME_BYTES = 4 * 8 * MOST_SAMPLES  # past this, ZeroMQ drops the peer before any refusal can be sent

Operation = Literal["status", "capture", "outcomes", "fetch", "forget", "rollback", "rebuild", "consolidate", "stop"]
FOR_ANYONE = ("status", "capture", "outcomes", "fetch")  # the rest are for the store's owner


class Request(Settings):
    """docs/learner.md describes each operation.

    Attributes:
        line: Names the base model. `model` is its folder, which only the owner may give.
        more: Another capture of the same lesson follows at once.
        have: The version that a fetch need not send.
    """

    wire: int = VERSION
    op: Operation
    line: str = Field(default="wideband", pattern=r"^[a-z0-9-]{1,32}$")
    model: str | None = None
    about: About | None = None
    more: bool = False
    ids: tuple[Annotated[str, Field(pattern=ID_PATTERN)], ...] = ()
    label: str = ""
    have: str = ""


Reply = tuple[dict[str, Any], list[bytes]]


def parse(frames: Sequence[bytes]) -> tuple[Request, bytes]:
    if not 1 <= len(frames) <= 2 or len(frames[0]) > MOST_HEADER_BYTES:
        raise ModrecError(
            f"a message is a JSON header of at most {MOST_HEADER_BYTES} bytes, and then at most one frame"
        )
    try:
        header = json.loads(frames[0])
    except (ValueError, RecursionError) as error:
        raise ModrecError(f"the header is not JSON: {error}") from error
    if not isinstance(header, dict) or header.get("wire") != VERSION:
        raise ModrecError(f'the header must be an object with "wire": {VERSION}, the version that this learner speaks')
    return Request.of(**header), b"".join(frames[1:])


def encode(reply: Reply) -> list[bytes]:
    return [json.dumps({"wire": VERSION, **reply[0]}).encode(), *reply[1]]


def decode(frames: Sequence[bytes]) -> Reply:
    """Return a reply, or raise the refusal that it is."""
    header = json.loads(frames[0])
    if "error" in header:
        raise Refused(header["error"]) if header.get("final") else ModrecError(header["error"])
    return header, list(frames[1:])


class Refused(ModrecError):
    """The learner will never take this message, however often it is sent."""
