"""The call that ran an analysis, as the report quotes it."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

# These say where the work is done and kept, which a reader of the report need not know.
UNQUOTED = ("out", "jobs", "scheduler", "as_json")
_MOST_ITEMS = 100


def as_call(keywords: Mapping[str, Any], defaults: Mapping[str, Any]) -> str:
    """Data that were in memory are named after their argument."""
    arguments = [_literal(keywords["source"]) or "source"]
    for name, default in defaults.items():
        text = _literal(keywords[name])
        if name == "labels" and text and text.startswith("["):
            text = None
        if name not in UNQUOTED and text != _literal(default):
            arguments.append(f"{name}={text or name}")
    return f"monge.analyze({', '.join(arguments)})"


def _literal(value: Any) -> str | None:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if isinstance(value, list | tuple) and len(value) <= _MOST_ITEMS:
        items = [text for text in map(_literal, value) if text]
        return f"[{', '.join(items)}]" if len(items) == len(value) else None
    return repr(value) if isinstance(value, str | int | float | None) else None
