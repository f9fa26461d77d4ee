"""Files as plain bytes."""

from __future__ import annotations

import hashlib
from pathlib import Path

import numpy as np

from monge._base.checks import Floats


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def first_bytes(path: Path, count: int) -> bytes:
    with path.open("rb") as file:
        return file.read(count)


def read_float_rows(path: Path, width: int) -> Floats:
    return np.fromfile(path).reshape(-1, width)
