"""Makes Python blocks safe to run: GNU Radio hangs or aborts on their exceptions, and crashes if one is collected."""

import functools
import logging
from collections.abc import Callable
from typing import Any, ClassVar

from modrec.records.errors import ModrecError

log = logging.getLogger(__name__)

WORK_DONE = -1
_AFTER_FAILURE = {
    "work": WORK_DONE,
    "general_work": WORK_DONE,
    "handle": None,
    "handle_signal": None,
    "start": True,
    "stop": True,
}


def _guarded(method: Callable[..., Any], after_failure: Any, runs_after_failure: bool) -> Callable[..., Any]:
    @functools.wraps(method)
    def wrapper(self: "Guarded", *args: Any) -> Any:
        try:
            if runs_after_failure or self.error is None:
                return method(self, *args)
        except Exception as error:
            self.fail(error)
        return after_failure

    return wrapper


def has_ended(block: Any) -> bool:
    """In a stream block's `stop`, tell the end of its stream from `lock()` or `stop()`, after which it may go on."""
    return bool(block.detail().done())


class Guarded:
    """Mix in before the GNU Radio base class. A failure is logged, kept in `error`, and ends the block."""

    error: Exception | None = None
    _alive: ClassVar[set["Guarded"]] = set()

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for name, after_failure in _AFTER_FAILURE.items():
            if name in vars(cls):
                setattr(cls, name, _guarded(vars(cls)[name], after_failure, runs_after_failure=name == "stop"))

    def __init__(self, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._alive.add(self)
        self._ignored: set[str] = set()

    def ignore(self, kind: str, what: str) -> None:
        """Log malformed input, but only the first of each kind: a source may repeat it thousands of times a second."""
        if kind not in self._ignored:
            self._ignored.add(kind)
            log.warning("%s ignores %s. More of this kind are not logged", self.name(), what)  # type: ignore[attr-defined]

    def fail(self, error: Exception) -> None:
        if self.error is None:
            self.error = error
            log.error(
                "%s stopped: %s", type(self).__name__, error, exc_info=None if isinstance(error, ModrecError) else error
            )
