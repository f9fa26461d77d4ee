"""One run at a time in an output folder, through SQLite's file locks, which every system has."""

from __future__ import annotations

import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

_PREFIX = ".monge-lock-"


@contextmanager
def alone_in(folder: Path) -> Iterator[bool]:
    """Keep a second run out. Yields False on a network file system that has no locks.

    Each run locks a file of its own before it looks for others', so two cannot miss each other.
    The system ends the lock of a run that is killed.
    """
    own = folder / f"{_PREFIX}{secrets.token_hex(8)}"
    own.touch()
    try:
        with _locked(own) as has_locks:
            for other in set(folder.glob(f"{_PREFIX}*")) - {own} if has_locks else ():
                with _locked(other) as is_abandoned:
                    if not is_abandoned:
                        raise ValueError(f"another run is writing to {folder}")
                other.unlink(missing_ok=True)
            yield has_locks
    finally:
        own.unlink(missing_ok=True)


@contextmanager
def _locked(path: Path) -> Iterator[bool]:
    with closing(sqlite3.connect(path, timeout=0)) as database:
        with suppress(sqlite3.OperationalError):
            database.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        yield database.in_transaction
