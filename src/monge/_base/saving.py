"""How a class declares what a saved model keeps of it. `monge.io` reads and writes the files."""

from __future__ import annotations

import dataclasses
import importlib
import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

Class = TypeVar("Class", bound=type)
Fields = dict[str, Any]
Upgrade = Callable[[Fields], Fields]

# What scikit-learn's `validate_data` and `set_output` may leave on any estimator.
_SET_BY_SCIKIT_LEARN = ("n_features_in_", "feature_names_in_", "_sklearn_output_config")

_BY_TAG: dict[str, Schema] = {}
_BY_CLASS: dict[type, Schema] = {}
_STATE: dict[type, dict[str, bool]] = {}  # whether each attribute that a class adds is required


def saved(
    tag: str,
    state: str = "",
    *,
    optional: str = "",
    caches: str = "",
    upgrades: Sequence[Upgrade] = (),
) -> Callable[[Class], Class]:
    """Let `save_model` store a class. Loading calls its `_restored()` last, if it has one.

    Parameters
    ----------
    tag : str
        "package.Name", for ever. Importing `monge.package` must define the class.
    state : str
        The attributes to keep, apart by spaces, beyond an estimator's constructor parameters or a
        dataclass's fields. Files hold their names without the leading underscore.
    optional : str
        Those that only some fits set.
    caches : str
        Those that are left out, because the class makes them again.
    upgrades : sequence of functions
        The nth turns the fields of version n into those of the next. Only ever append to it.
    """

    def declare(kind: Class) -> Class:
        inherited_state(state, optional=optional)(kind)
        schema = Schema(kind, f"monge.{tag}", tuple(upgrades), frozenset(caches.split()))
        _BY_TAG[schema.tag] = _BY_CLASS[kind] = schema
        return kind

    return declare


def inherited_state(state: str, *, optional: str = "") -> Callable[[Class], Class]:
    """Declare the attributes that a base class sets, for all its `saved` subclasses."""

    def declare(kind: Class) -> Class:
        _STATE[kind] = dict.fromkeys(state.split(), True) | dict.fromkeys(optional.split(), False)
        return kind

    return declare


def added(**values: Any) -> Upgrade:
    """The upgrade for new fields, with the values that keep an older model as it was."""
    return lambda fields: values | fields


def renamed(**new_names: str | None) -> Upgrade:
    """The upgrade for fields that have a new name, or with None are gone."""
    return lambda fields: {
        new: value for old, value in fields.items() if (new := new_names.get(old, old))
    }


def stored_name(attribute: str) -> str:
    return attribute.removeprefix("_")


def parameter_defaults(kind: type) -> Fields:
    """What the constructor's parameters are taken to be where they are newer than a file."""
    parameters = inspect.signature(kind).parameters.values()
    defaults = {p.name: p.default for p in parameters if p.default is not p.empty}
    for field in dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ():
        if field.default_factory is not dataclasses.MISSING:
            defaults[field.name] = field.default_factory()
    return defaults


@dataclass(frozen=True)
class Schema:
    """One class's declaration, and the passage between its attributes and a file's fields."""

    kind: type
    tag: str
    upgrades: tuple[Upgrade, ...]
    caches: frozenset[str]

    @property
    def version(self) -> int:
        return len(self.upgrades) + 1

    def export(self, attributes: Mapping[str, Any]) -> dict[str, Fields]:
        """The "parameters" and "state" to store, and as "extra" what a user has attached."""
        if lacking := self._lacking(attributes):
            raise TypeError(f"it lacks {lacking[0]}, as after a fit that failed")
        declared = self._parameters.keys() | self._state.keys() | self.caches
        extra = {name: value for name, value in attributes.items() if name not in declared}
        if hidden := [name for name in extra if name.strip("_") != name]:
            raise TypeError(f"{hidden[0]} is not part of the saved state of {self.tag}")
        parts = {"parameters": self._parameters, "state": self._state}
        return {
            part: {stored_name(name): attributes[name] for name in names if name in attributes}
            for part, names in parts.items()
        } | {"extra": extra}

    def restore(self, fields: Fields, version: int) -> Fields:
        """The attributes for the stored parameters and state of some version."""
        if not 1 <= version <= self.version:
            known = f"this monge reads up to version {self.version}; upgrade monge"
            raise ValueError(f"its {self.tag} is of version {version}, and {known}")
        for upgrade in self.upgrades[version - 1 :]:
            fields = upgrade(fields)
        if unknown := sorted(fields.keys() - self._attributes.keys()):
            raise ValueError(f"its {self.tag} has the unknown field {unknown[0]!r}")
        attributes = parameter_defaults(self.kind) if self._parameters else {}
        attributes |= {self._attributes[name]: value for name, value in fields.items()}
        if lacking := self._lacking(attributes):
            raise ValueError(f"its {self.tag} lacks the field {stored_name(lacking[0])!r}")
        return attributes

    def finish(self, value: Any) -> Any:
        """Let a restored value check its fields or make its caches."""
        if hasattr(self.kind, "_restored"):
            value._restored()
        return value

    @property
    def _is_estimator(self) -> bool:
        return hasattr(self.kind, "get_params")

    @cached_property
    def _parameters(self) -> Mapping[str, inspect.Parameter]:
        if self._is_estimator or dataclasses.is_dataclass(self.kind):
            return inspect.signature(self.kind).parameters
        return {}

    @cached_property
    def _state(self) -> dict[str, bool]:
        state = dict.fromkeys(_SET_BY_SCIKIT_LEARN if self._is_estimator else (), False)
        for base in reversed(self.kind.__mro__):
            state |= _STATE.get(base, {})
        return state

    @cached_property
    def _attributes(self) -> dict[str, str]:
        """Each attribute by its stored name."""
        names: dict[str, str] = {}
        for name in (*self._parameters, *self._state):
            if names.setdefault(stored_name(name), name) != name:
                raise TypeError(f"{self.tag} has two fields that are stored as {stored_name(name)}")
        return names

    def _lacking(self, present: Iterable[str]) -> list[str]:
        names = set(present)
        state = [name for name, required in self._state.items() if required]
        is_unfitted = self._is_estimator and not any(n.endswith("_") for n in names & set(state))
        needed = [*self._parameters, *([] if is_unfitted else state)]
        return [name for name in needed if name not in names]


def schema_of(kind: type) -> Schema | None:
    return _BY_CLASS.get(kind)


def schema_for(tag: str) -> Schema:
    """The declaration of a stored tag. Only the public package that it names is imported."""
    package = tag.rpartition(".")[0]
    root, _, name = package.partition(".")
    if tag not in _BY_TAG and root == "monge" and name.isalpha():
        try:
            importlib.import_module(package)
        except ImportError as error:
            raise ValueError(f"the class {tag!r} is not in this installation: {error}") from error
    if tag not in _BY_TAG:
        raise ValueError(f"the class {tag!r} is not allowed, or needs a newer monge")
    return _BY_TAG[tag]
