"""Load the libraries quickly. Only a command may do so, since the process is its own."""

from __future__ import annotations

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from typing import Any

_STATS = "scipy.stats"
# scikit-learn imports these, and uses them only in functions that an analysis does not call.
_UNUSED_AT_FIRST = ("chi2", "gmean", "rankdata")


@contextmanager
def loading() -> Iterator[None]:
    """What the libraries define is never garbage, so no collection need search it."""
    is_first = "monge._analyze" not in sys.modules
    gc.disable()
    try:
        with _stats_put_off():
            yield
    finally:
        if is_first:
            gc.freeze()
        gc.enable()


@contextmanager
def _stats_put_off() -> Iterator[None]:
    """SciPy's statistics are a fifth of the loading, so a stand-in answers during the block."""
    if _STATS in sys.modules or (spec := find_spec(_STATS)) is None:
        yield
        return
    stand_in = sys.modules[_STATS] = module_from_spec(spec)

    def withdraw() -> None:
        if sys.modules.get(_STATS) is stand_in:
            del sys.modules[_STATS]

    def answer(name: str) -> Any:
        if name in _UNUSED_AT_FIRST:
            return _Later(name)
        withdraw()
        return getattr(import_module(_STATS), name)

    vars(stand_in)["__getattr__"] = answer
    try:
        yield
    finally:
        withdraw()


class _Later:
    """A function or distribution of SciPy's, which is loaded when it is used."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return getattr(import_module(_STATS), self._name)(*arguments, **keywords)

    def __getattr__(self, attribute: str) -> Any:
        return getattr(getattr(import_module(_STATS), self._name), attribute)
