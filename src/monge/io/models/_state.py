"""Values to JSON and tensors, and back. The layout is set out in docs/formats.md."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path, PurePath
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from monge.io.models import _networks
from monge.io.models._cells import CELLS, decode_cell
from monge.io.models._objects import decode_object, encode_object

Tensors = dict[str, NDArray[Any]]

_SEQUENCES = {"tuple": tuple, "set": set, "frozenset": frozenset}
_SPARSE = {
    getattr(sparse, f"{layout}_{kind}")
    for layout in ("coo", "csc", "csr")
    for kind in ("array", "matrix")
}
_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")


def encode(value: Any, where: str, tensors: Tensors) -> Any:
    """Describe a value in JSON, adding its arrays to `tensors`. `where` names it and them."""
    kind, part = type(value), partial(encode, tensors=tensors)
    if value is None or kind in (bool, int, str):
        return value
    if kind is float:
        return value if math.isfinite(value) else {"float": repr(value)}
    if kind is list:
        return [part(item, f"{where}[{i}]") for i, item in enumerate(value)]
    if kind in _SEQUENCES.values():
        return {kind.__name__: part(list(value), where)}
    if kind is dict:
        return {
            "dict": [
                [part(key, where), part(item, f"{where}[{key!r}]")] for key, item in value.items()
            ]
        }
    if isinstance(value, PurePath):
        return {"path": value.as_posix()}
    if cell := CELLS.get(kind):
        return {"cell": cell.tag, "parts": part(cell.to_parts(value), where)}
    if isinstance(value, np.generic):
        return {"scalar": _encode_array(np.asarray(value), where, tensors)}
    if kind in (np.ndarray, np.memmap):
        return _encode_array(value, where, tensors)
    if kind in _SPARSE:
        rows = value.tocsr()
        return {"sparse": part([rows.data, rows.indices, rows.indptr, rows.shape], where)}
    if kind is np.random.RandomState:
        return {"random_state": part(value.get_state(legacy=False), where)}
    if kind is np.random.Generator:
        return {"generator": part(value.bit_generator.state, where)}
    if _networks.is_torch_value(value):
        return _networks.TorchEncoder(part).encode_whole(value, where)
    return encode_object(value, part, where)


def _encode_array(array: NDArray[Any], where: str, tensors: Tensors) -> dict[str, Any]:
    if array.dtype.kind in "OU":
        items = encode(array.ravel().tolist(), where, tensors)
        return {"strings" if array.dtype.kind == "U" else "objects": items, "shape": array.shape}
    if array.dtype.kind in "mM":
        ticks = _encode_array(array.astype(np.int64), where, tensors)
        return {"ticks": ticks, "of": array.dtype.name}
    if array.dtype.kind not in "biuf" or array.dtype.itemsize > 8:
        raise TypeError(f"{where} cannot be saved: it is an array of {array.dtype}")
    name = where.removeprefix("model.")
    if name in tensors:
        name = f"{name}#{len(tensors)}"
    tensors[name] = np.asarray(array, array.dtype.newbyteorder("="), order="C")
    return {"tensor": name}


def decode(node: Any, tensors: Tensors, networks: Sequence[type] = ()) -> Any:
    """The value that `encode` described. `networks` are the caller's own classes."""
    part = partial(decode, tensors=tensors, networks=networks)
    match node:
        case list():
            return [part(item) for item in node]
        case {"float": text}:
            return float(text)
        case {"sparse": parts}:
            *arrays, shape = part(parts)
            matrix = sparse.csr_array(tuple(arrays), shape=shape)
            matrix.check_format()
            return matrix
        case {"tuple": items} | {"set": items} | {"frozenset": items}:
            return _SEQUENCES[next(iter(node))](part(items))
        case {"dict": pairs}:
            return dict(part(pairs))
        case {"path": text}:
            return Path(text)
        case {"cell": tag, "parts": parts}:
            return decode_cell(tag, part(parts))
        case {"ticks": ticks, "of": str(dtype)} if dtype.startswith(("datetime64", "timedelta64")):
            return part(ticks).astype(dtype)
        case {"scalar": array}:
            return part(array)[()]
        case {"tensor": name}:
            return tensors[name]
        case {"strings": items, "shape": shape}:
            return np.array(items, dtype=str).reshape(shape)
        case {"objects": items, "shape": shape}:
            return np.fromiter(part(items), object, len(items)).reshape(shape)
        case {"random_state": state}:
            state = part(state)
            generator = np.random.RandomState(_bit_generator(state))
            generator.set_state(state)
            return generator
        case {"generator": state}:
            return np.random.Generator(_bit_generator(part(state)))
        case {"class": _}:
            return decode_object(node, part)
        case dict() if not _networks.KINDS.isdisjoint(node):
            return _networks.TorchDecoder(part, networks).decode(node)
        case dict():
            raise ValueError(f"it holds an unknown kind of value, {list(node)}")
    return node


def _bit_generator(state: dict[str, Any]) -> Any:
    if state["bit_generator"] not in _BIT_GENERATORS:
        raise ValueError("it holds an unknown random generator")
    bits = getattr(np.random, state["bit_generator"])(0)
    bits.state = state
    return bits
