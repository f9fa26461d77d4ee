"""Names for files that are written one for each specimen."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import PurePath

from monge.io._text import folded
from monge.io.clouds._formats import file_kind
from monge.io.output._write import safe_filename


def distinct_stems(names: Iterable[str]) -> list[str]:
    """Without folders and suffixes, and numbered where two would then be the same."""
    stems: dict[str, str] = {}
    for name in names:
        stem = plain = safe_filename(PurePath(name).stem if file_kind(name) else name)
        number = 1
        while folded(stem) in stems:
            stem = f"{plain}_{(number := number + 1)}"
        stems[folded(stem)] = stem
    return list(stems.values())
