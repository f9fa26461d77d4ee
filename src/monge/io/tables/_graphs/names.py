"""Which spellings mean the same node or class, and which mean that a class is unknown."""

from __future__ import annotations

import re
import unicodedata
import warnings
from collections.abc import Iterable

from monge.io._errors import quoted
from monge.io.tables._parsing.numbers import is_missing, is_number

# As pandas writes the integers of a column with gaps, and NumPy those of any array.
_WHOLE_AS_FLOAT = re.compile(r"-?(0|[1-9]\d{0,14})[.,]0+|-?\d\.\d{18}e\+(0\d|1[0-4])")


def first_spellings(names: Iterable[str]) -> dict[str, str]:
    """For each name, the first that differs from it only as 1.0 from 1, or in Unicode form."""
    firsts: dict[str, str] = {}
    return {name: firsts.setdefault(_plain(name), name) for name in names}


def unknown_marks(labels: Iterable[str], *, every_node: bool) -> set[str]:
    """The labels that stand for no class. `every_node` says that the table lists all nodes."""
    texts = {label: _plain(label) for label in labels}
    words = {label for label in texts if label and is_missing(label)}
    minus = {label for label, text in texts.items() if text == "-1"}
    classes = {text for label, text in texts.items() if label and label not in words | minus}
    numbered = all(is_number(text) and not re.fullmatch(r"0\d+", text) for text in classes)
    if classes == {"1"}:
        minus = set()  # the other usual coding of two classes
    elif minus and numbered and (words or "" in texts or not every_node):
        warnings.warn("the label -1 is taken as unknown; rename it if it is a class", stacklevel=2)
    if words and not numbered:
        # NA may be North America where it is one of two classes, or beside empty cells.
        if len(classes) < 2 or "" in texts:
            return minus
        remark = f"the label {quoted(min(words))} is taken as unknown; rename it if it is a class"
        warnings.warn(remark, stacklevel=2)
    return words | minus


def _plain(name: str) -> str:
    if _WHOLE_AS_FLOAT.fullmatch(name) and (number := float(name.replace(",", "."))).is_integer():
        return str(int(number))
    return unicodedata.normalize("NFC", name)
