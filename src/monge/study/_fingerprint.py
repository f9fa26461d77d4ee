"""A number that copies of a cloud share, in whatever order their rows and columns are stored."""

from __future__ import annotations

from zlib import crc32

import numpy as np

from monge.io._text import folded
from monge.transport import Cloud

_ROWS_AT_ONCE = 4096


def fingerprint(cloud: Cloud, columns: list[int], names: tuple[str, ...] | None) -> str:
    """The sum of the rows' hashes, in single precision, which every format can hold."""
    factors = np.zeros(cloud.dim, np.uint32)
    keys = map(folded, names or map(str, range(len(columns))))
    factors[columns] = [crc32(key.encode(errors="replace")) | 1 for key in keys]
    hashes = _bits(cloud.weights)
    for start in range(0, len(cloud), _ROWS_AT_ONCE):
        block = slice(start, start + _ROWS_AT_ONCE)
        hashes[block] += np.einsum("ij,j->i", _bits(cloud.points[block]), factors)
    # Summed as they are, the hashes would not tell which values share a row.
    mixed = hashes.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    mixed ^= mixed >> np.uint64(32)
    return f"{len(cloud)} {(mixed * mixed).sum():x}"


def _bits(values: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        bits = np.add(values, 0, dtype=np.float32).view(np.uint32)  # −0 becomes 0
    return bits ^ (bits >> 15)
