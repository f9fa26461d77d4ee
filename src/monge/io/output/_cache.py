"""Finished work, kept between runs. It is only ever a saving, so a damaged store starts afresh."""

from __future__ import annotations

import errno
import hashlib
import json
import sqlite3
import time
import warnings
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.numpy import load, save

import monge
from monge.io.models._state import Tensors, decode, encode

_SECONDS_BETWEEN_WRITES = 1.0


class Cache:
    """Values by key, in one SQLite file that is made at the first write. No path keeps nothing."""

    def __init__(self, path: Path | None) -> None:
        self._path, self._written = path, time.monotonic()
        self._pending: list[tuple[str, str, bytes]] = []
        self._database: sqlite3.Connection | None = None
        if path is not None and path.exists():
            try:
                self._open(path)
            except sqlite3.OperationalError as error:
                raise OSError(errno.EIO, str(error), str(path)) from error
            except sqlite3.DatabaseError:
                self._discard()

    @staticmethod
    def key(*parts: Any) -> str:
        """From the parts' `repr`. Another version of monge may compute otherwise."""
        return hashlib.sha256(ascii((monge.__version__, parts)).encode()).hexdigest()

    def get(self, key: str) -> Any:
        """The value, or None."""
        if self._database is None:
            return None
        try:
            query = "SELECT description, arrays FROM work WHERE key = ?"
            row = self._database.execute(query, (key,)).fetchone()
            return row and decode(json.loads(row[0]), load(row[1]))
        except (sqlite3.DatabaseError, SafetensorError, ValueError, KeyError):
            self._discard()
            return None

    def put(self, key: str, value: Any) -> None:
        if self._path is None:
            return
        tensors: Tensors = {}
        self._pending.append((key, json.dumps(encode(value, tensors, "work")), save(tensors)))
        if time.monotonic() > self._written + _SECONDS_BETWEEN_WRITES:
            self.flush()

    def flush(self) -> None:
        """One transaction, so that a kill loses at most the last second's work."""
        if self._path is not None and self._pending:
            try:
                with self._database or self._open(self._path) as database:
                    database.executemany("REPLACE INTO work VALUES (?, ?, ?)", self._pending)
            except sqlite3.Error as error:
                raise OSError(errno.EIO, str(error), str(self._path)) from error
        self._pending, self._written = [], time.monotonic()

    def clear(self) -> None:
        self.close()
        if self._path is not None:
            self._path.unlink(missing_ok=True)

    def close(self) -> None:
        if self._database is not None:
            self._database.close()
        self._database = None

    def _open(self, path: Path) -> sqlite3.Connection:
        self._database = sqlite3.connect(path)
        self._database.execute(
            "CREATE TABLE IF NOT EXISTS work (key TEXT PRIMARY KEY, description TEXT, arrays BLOB)"
        )
        return self._database

    def _discard(self) -> None:
        warnings.warn(f"{self._path} was damaged, so its work is done again.", stacklevel=2)
        self.clear()
