"""Load the libraries quickly. Only a command may do so, since the process is its own."""

from __future__ import annotations

import gc
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from typing import Any

# scikit-learn and trimesh import these modules, and these names from them, for work that most
# analyses never ask for. Together they would be a third of the loading.
_PUT_OFF = {
    "networkx": ("Graph",),
    "scipy.integrate": ("trapezoid",),
    "scipy.interpolate": ("BSpline", "RBFInterpolator"),
    "scipy.ndimage": (),
    "scipy.stats": ("chi2", "gmean", "rankdata"),
}


@contextmanager
def loading() -> Iterator[None]:
    """What the libraries define is never garbage, so no collection need search it."""
    is_first = "monge._analyze" not in sys.modules
    gc.disable()
    try:
        with _heeding_ctrl_c(), ExitStack() as stack:
            for module in _PUT_OFF:
                stack.enter_context(_standing_in(module))
            yield
    finally:
        if is_first:
            gc.freeze()
        gc.enable()


@contextmanager
def _heeding_ctrl_c() -> Iterator[None]:
    """trimesh takes a KeyboardInterrupt in an import for a missing library, and goes on."""
    is_ours = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if not is_ours or threading.current_thread() is not threading.main_thread():
        yield
        return
    pressed = False

    def interrupt(*_: object) -> None:
        nonlocal pressed
        pressed = True
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if pressed:
            raise KeyboardInterrupt


@contextmanager
def _standing_in(module: str) -> Iterator[None]:
    """Whoever imports the module during the block gets a stand-in, which loads it on first use."""
    if module in sys.modules or (spec := find_spec(module)) is None:
        yield
        return
    stand_in = sys.modules[module] = module_from_spec(spec)

    def withdraw() -> None:
        if sys.modules.get(module) is stand_in:
            del sys.modules[module]

    def answer(name: str) -> Any:
        if name in _PUT_OFF[module]:
            return _Later(module, name)
        withdraw()
        return getattr(import_module(module), name)

    vars(stand_in)["__getattr__"] = answer
    try:
        yield
    finally:
        withdraw()


class _Later:
    """A function or class that is loaded when it is used."""

    def __init__(self, module: str, name: str) -> None:
        self._module, self._name = module, name

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return getattr(import_module(self._module), self._name)(*arguments, **keywords)

    def __getattr__(self, attribute: str) -> Any:
        return getattr(getattr(import_module(self._module), self._name), attribute)
