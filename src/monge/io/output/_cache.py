"""Finished work, kept between runs. It is only ever a saving, so what is damaged is done again."""

from __future__ import annotations

import errno
import hashlib
import json
import sqlite3
import time
import warnings
from pathlib import Path
from typing import Any

from safetensors.numpy import load, save

import monge
from monge.io.models._state import Tensors, decode, encode

_SECONDS_BETWEEN_WRITES = 1.0
_CREATE = "CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, description, arrays, checksum)"
# Damage can change a value's type as well.
_SELECT = """SELECT CAST(description AS BLOB), CAST(arrays AS BLOB), CAST(checksum AS BLOB)
    FROM entries WHERE key = ?"""


class Cache:
    """Values by key, in one SQLite file that is made at the first write. No path keeps nothing."""

    def __init__(self, path: Path | None) -> None:
        self._path, self._written = path, time.monotonic()
        self._pending: list[tuple[str, Any]] = []
        self._has_warned = False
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
        """The value, or None if there is none or it fails its checksum."""
        if self._database is None:
            return None
        try:
            row = self._database.execute(_SELECT, (key,)).fetchone()
        except sqlite3.DatabaseError:
            self._discard()
            return None
        if row is None:
            return None
        description, arrays, checksum = (part or b"" for part in row)
        if checksum != _checksum(key, description, arrays):
            self._warn_of_damage()
            return None
        try:
            return decode(json.loads(description), load(arrays))
        except ValueError:
            return None  # sound, but from a build of monge that stored other fields

    def put(self, key: str, value: Any) -> None:
        """Keep anything that `save_model` could. It must not change before the next `flush`."""
        if self._path is None:
            return
        self._pending.append((key, value))  # many at a time are encoded twice as fast
        if time.monotonic() > self._written + _SECONDS_BETWEEN_WRITES:
            self.flush()

    def flush(self) -> None:
        """One transaction, so that a kill loses at most the last second's work."""
        if self._path is not None and self._pending:
            rows = [_row(*one) for one in self._pending]
            try:
                with self._database or self._open(self._path) as database:
                    database.executemany("REPLACE INTO entries VALUES (?, ?, ?, ?)", rows)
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
        self._database.execute(_CREATE)
        return self._database

    def _discard(self) -> None:
        self._warn_of_damage()
        self.clear()

    def _warn_of_damage(self) -> None:
        if not self._has_warned:
            warnings.warn(f"{self._path} was damaged, so its work is done again.", stacklevel=3)
        self._has_warned = True


def _row(key: str, value: Any) -> tuple[str, bytes, bytes, bytes]:
    tensors: Tensors = {}
    parts = json.dumps(encode(value, "work", tensors)).encode(), save(tensors)
    return key, *parts, _checksum(key, *parts)


def _checksum(key: str, description: bytes, arrays: bytes) -> bytes:
    digest = hashlib.sha256(key.encode() + description)
    digest.update(arrays)
    return digest.digest()
