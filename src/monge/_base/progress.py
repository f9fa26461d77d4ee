"""A progress bar for long work."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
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
    if not _on_terminal():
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


@contextmanager
def waiting(description: str) -> Iterator[None]:
    """A bar with the time so far, for one long call whose end cannot be foreseen."""
    if not (_on_terminal() and _terminal.acquire(blocking=False)):
        yield
        return
    try:
        with _new_bar(counted=False) as bar:
            bar.add_task(description, total=None)
            yield
    finally:
        _terminal.release()


def _on_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()


def _new_bar(*, counted: bool = True) -> Progress:
    from rich import progress
    from rich.console import Console

    counts = progress.MofNCompleteColumn(), progress.TimeRemainingColumn()
    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        *(counts if counted else [progress.TimeElapsedColumn()]),
        console=Console(stderr=True),
        transient=True,
        # Standard output may be a pipe that carries a result.
        redirect_stdout=False,
    )
