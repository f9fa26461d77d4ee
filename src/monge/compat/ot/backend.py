"""Enough of POT's backends for programs that ask for one and call its common operations."""

from __future__ import annotations

import importlib
from typing import Any

import numpy as np

from monge.compat.ot import _arrays
from monge.compat.ot._gaps import missing_names

# NumPy and PyTorch spell these alike, and both take `axis` and `keepdims`.
_SHARED = {
    "abs", "allclose", "any", "argmax", "argmin", "argsort", "clip", "concatenate", "diag",
    "einsum", "exp", "isfinite", "isinf", "isnan", "log", "matmul", "mean", "outer", "reshape",
    "sqrt", "stack", "sum", "trace", "where",
}  # fmt: skip
_RENAMED = {"dot": "matmul", "max": "amax", "min": "amin"}


class Backend:
    """Operations on the arrays of one library."""

    __name__ = "numpy"

    def from_numpy(self, *arrays: Any, type_as: Any = None) -> Any:
        return _one_or_all([self._convert(array, type_as) for array in arrays])

    def to_numpy(self, *arrays: Any) -> Any:
        return _one_or_all(list(map(_arrays.to_numpy, arrays)))

    def ones(self, shape: Any, type_as: Any = None) -> Any:
        return self._convert(self._library.ones(shape), type_as)

    def zeros(self, shape: Any, type_as: Any = None) -> Any:
        return self._convert(self._library.zeros(shape), type_as)

    def __getattr__(self, name: str) -> Any:
        if name not in _SHARED and name not in _RENAMED:
            missing_names(f"{__name__}.{type(self).__name__}")(name)
        return getattr(self._library, _RENAMED.get(name, name))

    def __str__(self) -> str:
        return self.__name__

    @property
    def _library(self) -> Any:
        return importlib.import_module(self.__name__)

    def _convert(self, array: Any, type_as: Any) -> Any:
        raise NotImplementedError


class NumpyBackend(Backend):
    def _convert(self, array: Any, type_as: Any) -> Any:
        return np.asarray(array, None if type_as is None else type_as.dtype)


class TorchBackend(Backend):
    __name__ = "torch"

    def _convert(self, array: Any, type_as: Any) -> Any:
        tensor = array if _arrays.is_tensor(array) else self._library.as_tensor(np.asarray(array))
        return tensor if type_as is None else tensor.to(type_as)


def get_backend(*arrays: Any) -> Backend:
    """The backend of these arrays."""
    return TorchBackend() if any(map(_arrays.is_tensor, arrays)) else NumpyBackend()


def _one_or_all(arrays: list[Any]) -> Any:
    return arrays[0] if len(arrays) == 1 else arrays


__getattr__ = missing_names(__name__)
