"""A progress bar for long work."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sized
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.progress import Progress

Item = TypeVar("Item")

_QUIET_SECONDS = 0.5
# A terminal has room for one live display, so a loop inside a drawn loop stays silent.
_terminal = threading.Lock()


def track(
    iterable: Iterable[Item], *, description: str, total: int | None = None
) -> Iterator[Item]:
    """Yield the items, with a bar on standard error if that is a terminal and the work lasts."""
    if sys.stderr is None or not sys.stderr.isatty():
        yield from iterable
        return
    if total is None and isinstance(iterable, Sized):
        total = len(iterable)
    show_at = time.monotonic() + _QUIET_SECONDS
    bar = None
    owns_terminal = False
    try:
        for done, item in enumerate(iterable):
            if not owns_terminal and time.monotonic() >= show_at:
                owns_terminal = _terminal.acquire(blocking=False)
                if owns_terminal:
                    bar = _new_bar()
                    task = bar.add_task(description, total=total, completed=done)
                    bar.start()
            if bar is not None:
                bar.update(task, completed=done)
            yield item
    finally:
        if owns_terminal:
            _terminal.release()
        if bar is not None:
            bar.stop()


def _new_bar() -> Progress:
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        # Standard output may be a pipe that carries a result.
        redirect_stdout=False,
    )
