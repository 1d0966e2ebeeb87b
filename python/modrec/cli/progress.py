"""A progress bar, where there is a terminal to show it on."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn


@contextmanager
def progress_bar(text: str, hidden: bool = False) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the share done. Of several processes under `torchrun`, the first has the bar."""
    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    hidden = hidden or not console.is_terminal or os.environ.get("RANK", "0") != "0"
    with Progress(*columns, console=console, transient=True, redirect_stdout=False, disable=hidden) as progress:
        task = progress.add_task(text, total=1)

        def show(share: float) -> None:
            if share < progress.tasks[0].completed:  # a new phase
                progress.reset(task)
            progress.update(task, completed=share)

        yield show
