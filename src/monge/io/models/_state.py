"""Models to JSON and tensors, and back. The layout is set out in docs/formats.md."""

from __future__ import annotations

import dataclasses
import importlib
import inspect
import math
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path, PurePath
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator

from monge.io.models import _networks
from monge.transport import Cloud

Tensors = dict[str, NDArray[Any]]

_SCIKIT_LEARN = {
    "cluster": "KMeans",
    "decomposition": "PCA TruncatedSVD",
    "discriminant_analysis": "LinearDiscriminantAnalysis",
    "dummy": "DummyClassifier DummyRegressor",
    "kernel_ridge": "KernelRidge",
    "linear_model": "ElasticNet Lasso LinearRegression LogisticRegression LogisticRegressionCV "
    "Ridge RidgeCV RidgeClassifier RidgeClassifierCV",
    "neighbors": "KNeighborsClassifier KNeighborsRegressor NearestCentroid",
    "pipeline": "FeatureUnion Pipeline",
    "preprocessing": "LabelBinarizer LabelEncoder MinMaxScaler Normalizer StandardScaler",
    "svm": "LinearSVC LinearSVR SVC SVR",
}
_FOREIGN = {
    f"sklearn.{module}.{name}" for module, names in _SCIKIT_LEARN.items() for name in names.split()
}
_MOVED = {
    "monge.analysis._bridge_model.Units": "monge.workflows._bridge_model.Units",
    "monge.analysis._preparation.Preparation": "monge.study._preparation.Preparation",
    "monge.analysis._reader.Reader": "monge.study._reader.Reader",
}
_OWN = re.compile(r"monge(\._?[A-Za-z]\w*)+")  # never __main__, which runs when imported
_SEQUENCES = {"tuple": tuple, "set": set, "frozenset": frozenset}
_SPARSE = {
    getattr(sparse, f"{layout}_{kind}")
    for layout in ("coo", "csc", "csr")
    for kind in ("array", "matrix")
}
_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")


def encode(value: Any, tensors: Tensors, where: str) -> Any:
    """Describe a value in JSON, adding its arrays to `tensors`. `where` names it in errors."""
    kind = type(value)
    if value is None or kind in (bool, int, str):
        return value
    if kind is float:
        return value if math.isfinite(value) else {"float": repr(value)}
    if kind is list:
        return [encode(item, tensors, f"{where}[{i}]") for i, item in enumerate(value)]
    if kind in _SEQUENCES.values():
        return {kind.__name__: encode(list(value), tensors, where)}
    if kind is dict:
        return {
            "dict": [
                [encode(key, tensors, where), encode(item, tensors, f"{where}[{key!r}]")]
                for key, item in value.items()
            ]
        }
    if isinstance(value, PurePath):
        return {"path": value.as_posix()}
    if isinstance(value, np.generic):
        return {"scalar": _encode_array(np.asarray(value), tensors, where)}
    if kind in (np.ndarray, np.memmap):
        return _encode_array(value, tensors, where)
    if kind in _SPARSE:
        rows = value.tocsr()
        return {
            "sparse": encode([rows.data, rows.indices, rows.indptr, rows.shape], tensors, where)
        }
    if kind is np.random.RandomState:
        return {"random_state": encode(value.get_state(legacy=False), tensors, where)}
    if kind is np.random.Generator:
        return {"generator": encode(value.bit_generator.state, tensors, where)}
    if _networks.is_torch_value(value):
        encoder = _networks.TorchEncoder(
            lambda item, place: encode(item, tensors, place), _public_name
        )
        return encoder.encode(value, where)
    name = _public_name(kind)
    if not _is_allowed(name, kind):
        hint = "; fit with algorithm='brute'" if kind.__name__ in ("KDTree", "BallTree") else ""
        raise TypeError(f"{where} cannot be saved: {name} is not a type that can be stored{hint}")
    state = {key: encode(item, tensors, f"{where}.{key}") for key, item in _state(value).items()}
    return {"class": name, "state": state}


def _encode_array(array: NDArray[Any], tensors: Tensors, where: str) -> dict[str, Any]:
    if array.dtype.kind in "OU":
        items = encode(array.ravel().tolist(), tensors, where)
        return {"strings" if array.dtype.kind == "U" else "objects": items, "shape": array.shape}
    if array.dtype.kind not in "biuf" or array.dtype.itemsize > 8:
        raise TypeError(f"{where} cannot be saved: it is an array of {array.dtype}")
    name = str(len(tensors))
    tensors[name] = np.asarray(array, array.dtype.newbyteorder("="), order="C")
    return {"tensor": name}


def _state(value: Any) -> dict[str, Any]:
    if isinstance(value, Cloud):
        return {name: getattr(value, name) for name in Cloud.__slots__}
    if dataclasses.is_dataclass(value) and not isinstance(value, BaseEstimator):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return dict(vars(value))


def _public_name(kind: type) -> str:
    """The shortest path that a class is imported by, so that its file may move."""
    steps = kind.__module__.split(".")
    if steps[0] in ("monge", "sklearn"):
        for end in range(1, len(steps)):
            module = ".".join(steps[:end])
            if vars(importlib.import_module(module)).get(kind.__name__) is kind:
                return f"{module}.{kind.__name__}"
    return f"{kind.__module__}.{kind.__qualname__}"


def _is_allowed(name: str, kind: Any) -> bool:
    if name in _FOREIGN:
        return True
    return (
        _OWN.fullmatch(name) is not None
        and isinstance(kind, type)
        and kind.__module__.startswith("monge.")
        and (kind is Cloud or issubclass(kind, BaseEstimator) or dataclasses.is_dataclass(kind))
    )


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
        case {"class": name, "state": state}:
            return _build(_find_class(name), {k: part(v) for k, v in state.items()})
        case dict() if not _networks.KINDS.isdisjoint(node):
            return _networks.TorchDecoder(part, partial(_find_network, given=networks)).decode(node)
        case dict():
            raise ValueError(f"it holds an unknown kind of value, {list(node)}")
    return node


def _bit_generator(state: dict[str, Any]) -> Any:
    if state["bit_generator"] not in _BIT_GENERATORS:
        raise ValueError("it holds an unknown random generator")
    bits = getattr(np.random, state["bit_generator"])(0)
    bits.state = state
    return bits


def _find_class(name: str) -> Any:
    name = _MOVED.get(name, name)
    module, _, attribute = name.rpartition(".")
    if name not in _FOREIGN and not _OWN.fullmatch(name):
        raise ValueError(f"the class {name!r} is not allowed")
    try:
        kind = getattr(importlib.import_module(module), attribute)
    except (ImportError, AttributeError) as error:
        raise ValueError(f"the class {name!r} is not in this installation: {error}") from error
    if not _is_allowed(name, kind):
        raise ValueError(f"the class {name!r} is not allowed")
    return kind


def _find_network(name: str, given: Sequence[type]) -> Any:
    from torch import nn

    module, _, attribute = name.rpartition(".")
    if module == "torch.nn" and attribute in _networks.LAYERS:
        return getattr(nn, attribute)
    if _OWN.fullmatch(name) or name == _networks.ATTENTION_OUTPUT:
        kind = getattr(importlib.import_module(module), attribute, None)
    else:
        # By its bare name, since a class from a script moves when the script becomes a module.
        kind = next((kind for kind in given if kind.__name__ == attribute), None)
    if not (isinstance(kind, type) and issubclass(kind, nn.Module)):
        raise ValueError(f"its network needs load_model(path, networks=[{attribute[:60]}])")
    return kind


def _build(kind: Any, state: dict[str, Any]) -> Any:
    if kind is Cloud:
        cloud = Cloud(**state)
        cloud.weights = state["weights"]  # scaling them again would change their last bits
        return cloud
    value = object.__new__(kind)
    if issubclass(kind, BaseEstimator):
        # A parameter added since the file was written takes its default.
        parameters = inspect.signature(kind).parameters.values()
        vars(value).update({p.name: p.default for p in parameters if p.default is not p.empty})
        vars(value).update(state)
        return value
    for field in dataclasses.fields(kind):
        if field.name not in state and field.default is not dataclasses.MISSING:
            state[field.name] = field.default
        elif field.name not in state and field.default_factory is not dataclasses.MISSING:
            state[field.name] = field.default_factory()
        object.__setattr__(value, field.name, state[field.name])
    return value
