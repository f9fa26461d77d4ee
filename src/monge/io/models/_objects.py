"""Estimators and dataclasses as their fields, and back: monge's by their own declarations."""

from __future__ import annotations

import dataclasses
import importlib
from collections.abc import Callable, Mapping
from typing import Any

from monge._base.saving import Fields, Schema, parameter_defaults, schema_for, schema_of

Encode = Callable[[Any, str], Any]
Decode = Callable[[Any], Any]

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
FOREIGN = {
    f"sklearn.{module}.{name}" for module, names in _SCIKIT_LEARN.items() for name in names.split()
}


def encode_object(value: Any, encode: Encode, where: str) -> dict[str, Any]:
    kind = type(value)
    if schema := schema_of(kind):
        return {"class": schema.tag} | encode_declared(schema, _attributes(value), encode, where)
    name = ".".join([*kind.__module__.split(".")[:2], kind.__qualname__])
    if name not in FOREIGN:
        hint = "; fit with algorithm='brute'" if kind.__name__ in ("KDTree", "BallTree") else ""
        raise TypeError(f"{where} cannot be saved: {name} is not a type that can be stored{hint}")
    return {"class": name, "state": encode_fields(vars(value), encode, where)}


def encode_declared(
    schema: Schema, attributes: Fields, encode: Encode, where: str
) -> dict[str, Any]:
    try:
        parts = schema.export(attributes)
    except TypeError as error:
        raise TypeError(f"{where} cannot be saved: {error}") from None
    encoded = {
        part: encode_fields(fields, encode, where) for part, fields in parts.items() if fields
    }
    return {"version": schema.version} | encoded


def encode_fields(fields: Fields, encode: Encode, where: str) -> dict[str, Any]:
    return {name: encode(value, f"{where}.{name}") for name, value in fields.items()}


def _attributes(value: Any) -> Fields:
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    slots = getattr(value, "__slots__", ())
    return {name: getattr(value, name) for name in slots} if slots else vars(value)


def decode_object(node: Mapping[str, Any], decode: Decode) -> Any:
    if unknown := node.keys() - {"class", "version", "parameters", "state", "extra"}:
        raise ValueError(f"{node['class']} has an unknown field {min(unknown)!r}")
    if node["class"] in FOREIGN:
        module, _, name = node["class"].rpartition(".")
        kind = getattr(importlib.import_module(module), name)
        return _build(kind, parameter_defaults(kind) | decode_fields(node["state"], decode))
    schema = schema_for(node["class"])
    return schema.finish(_build(schema.kind, decode_declared(schema, node, decode)))


def _build(kind: type, attributes: Fields) -> Any:
    """No constructor runs, since it would only set parameters or round the fields again."""
    value: Any = object.__new__(kind)
    for name, item in attributes.items():
        object.__setattr__(value, name, item)
    return value


def decode_declared(schema: Schema, node: Mapping[str, Any], decode: Decode) -> Fields:
    fields: Fields = {}
    for part in ("parameters", "state"):
        fields |= decode_fields(node.get(part, {}), decode)
    extra = decode_fields(node.get("extra", {}), decode)
    return extra | schema.restore(fields, node["version"])


def decode_fields(fields: Fields, decode: Decode) -> Fields:
    return {name: decode(node) for name, node in fields.items()}
