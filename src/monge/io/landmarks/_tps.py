"""Rohlf's TPS format: for each specimen a count, that many points, and then keywords."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from monge.io._errors import fault, quoted
from monge.io._text import read_text
from monge.io.landmarks._configuration import Configuration, numbered, own_name
from monge.io.tables._parsing.numbers import is_missing

# What digitising programs put in every coordinate of a landmark that was skipped.
_SKIPPED = (-1, -999, 9999, -9999)


@dataclass
class _Record:
    line: int
    count: int
    dim: int
    points: list[list[float]] = field(default_factory=list)
    keywords: dict[str, str] = field(default_factory=dict)


def read_tps(path: Path, encoding: str | None) -> list[Configuration]:
    """Points after the landmarks, such as those of curves, are passed over."""
    records: list[_Record] = []
    for number, line in enumerate(read_text(path, encoding).split("\n"), 1):
        keyword, is_keyword, value = (part.strip() for part in line.partition("="))
        keyword = keyword.upper()
        try:
            if keyword in ("LM", "LM3"):
                records.append(_Record(number, int(value), 3 if keyword == "LM3" else 2))
            elif records and is_keyword:
                records[-1].keywords[keyword] = value
            elif records and keyword and not records[-1].keywords:
                records[-1].points.append([_number(word) for word in line.split()])
        except ValueError:
            raise fault(path, f"{quoted(line)} is neither a point nor a count", number) from None
    if not records:
        raise fault(path, "no line begins with LM= or LM3=, as each specimen of a TPS file must")
    return [_configuration(path, record, alone=len(records) == 1) for record in records]


def _number(word: str) -> float:
    return np.nan if is_missing(word) else float(word.replace(",", "."))


def _configuration(path: Path, record: _Record, *, alone: bool) -> Configuration:
    widths = {len(point) for point in record.points}
    if len(record.points) != record.count or widths not in ({record.dim}, {3}):
        cause = f"it must be followed by {record.count} points of {record.dim} coordinates"
        raise fault(path, cause if record.count else "the specimen has no landmarks", record.line)
    points = np.array(record.points)
    points[(points == points[:, :1]).all(axis=1) & np.isin(points[:, 0], _SKIPPED)] = np.nan
    try:
        scale = _number(record.keywords.get("SCALE", "1"))
    except ValueError:
        raise fault(path, "the specimen's SCALE is not a number", record.line) from None
    names = tuple(filter(None, map(record.keywords.get, ("IMAGE", "ID"))))
    readings = (points, points * scale) if np.isfinite(scale) else (points,)
    return Configuration(path, names + own_name(path) * alone, numbered(points), readings)
