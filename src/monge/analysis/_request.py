"""The keywords of an analysis, dealt out to the steps that use them."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from numbers import Real
from pathlib import Path
from typing import Any, Self

from monge._base.checks import as_flag
from monge.analysis.findings._structure import Clustering
from monge.analysis.scoring._evaluation import Scoring
from monge.analysis.views import VIEWS
from monge.io.tables._parsing.workbook import is_workbook
from monge.study._controls import Correcting
from monge.study._entries import is_path
from monge.study._settings import Labelling, Preparing, Reading, Selection
from monge.study._workers import Computing


@dataclass(frozen=True)
class Request:
    """Only `run_analysis` sees the whole of it. `views` holds each view's own settings."""

    selection: Selection
    labelling: Labelling
    reading: Reading
    preparing: Preparing
    correcting: Correcting
    views: dict[str, Any]
    scoring: Scoring
    clustering: Clustering
    computing: Computing

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> Self:
        def settings(kind: Any) -> Any:
            given = (field for field in fields(kind) if field.name in keywords)
            return kind(**{field.name: _value(field, keywords[field.name]) for field in given})

        labels, reading = keywords.get("labels"), settings(Reading)
        if is_path(labels) and is_workbook(Path(str(labels))):
            reading = replace(reading, sheet=None)  # it is the label table's
        return cls(
            settings(Selection),
            settings(Labelling),
            reading,
            settings(Preparing),
            settings(Correcting),
            {name: settings(view.settings_type) for name, view in VIEWS.items()},
            settings(Scoring),
            settings(Clustering),
            settings(Computing),
        )


def _value(field: Any, value: Any) -> Any:
    """A setting that is a tuple may be given as any sequence, or as its one item."""
    if value is not None and field.type.startswith("bool"):
        return as_flag(value, f"`{field.name}`")
    if value is not None and field.type == "str | None" and field.name != "scheduler":
        return _as_text(value, field.name)
    if not field.type.startswith("tuple"):
        return value
    is_one = isinstance(value, str) or not isinstance(value, Iterable | None)
    items = (value,) if is_one else () if value is None else value
    return tuple(_as_text(item, field.name) for item in items) or field.default


def _as_text(value: Any, keyword: str) -> str:
    """Sheets, and the columns of a DataFrame, may go by numbers."""
    if is_path(value):
        return os.fspath(value)
    if not isinstance(value, Real):
        raise TypeError(f"`{keyword}` takes a name, not {type(value).__name__}")
    return str(value)
