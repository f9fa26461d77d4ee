"""Every public function and class says what it takes and what it gives."""

import dataclasses
import inspect
import re
import typing

import pytest
from sklearn.base import BaseEstimator
from sklearn.utils import get_tags

from tests.manual.public import PUBLIC

FUNCTIONS = [name for name, one in PUBLIC.items() if not inspect.isclass(one)]
RECORDS = [name for name, one in PUBLIC.items() if dataclasses.is_dataclass(one)]
ERRORS = [n for n, one in PUBLIC.items() if inspect.isclass(one) and issubclass(one, Exception)]
CLASSES = sorted(PUBLIC.keys() - {*FUNCTIONS, *RECORDS, *ERRORS})


def sections(one):
    _, *parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.cleandoc(one.__doc__), flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def described(one, section):
    """The names that head the section's entries."""
    heads = re.findall(r"^([\w*][\w*, ]*?)(?: :.*)?$", sections(one).get(section, ""), re.MULTILINE)
    return {name.strip(" *") for head in heads for name in head.split(",")}


def parameters(one):
    return {name for name in inspect.signature(one).parameters if name[0] != "_"}


def spelt_out(function):
    """The parameters, with the keys of typed `**options` in their place."""
    if "Unpack" not in str(function.__annotations__.get("options")):
        return parameters(function)
    (keys,) = typing.get_args(eval(function.__annotations__["options"], function.__globals__))
    return parameters(function) - {"options"} | keys.__annotations__.keys()


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_describes_its_parameters_and_result(name):
    function = PUBLIC[name]
    assert described(function, "Parameters") in (parameters(function), spelt_out(function))
    if inspect.signature(function).return_annotation not in (None, "None"):
        assert sections(function).keys() & {"Returns", "Yields"}


@pytest.mark.parametrize("name", CLASSES)
def test_a_class_describes_its_parameters_and_attributes(name):
    kind = PUBLIC[name]
    assert described(kind, "Parameters") == parameters(kind)
    if not described(kind, "Attributes"):
        assert issubclass(kind, BaseEstimator)
        assert not get_tags(kind()).requires_fit, "only what learns nothing has no attributes"


@pytest.mark.parametrize("name", RECORDS)
def test_a_result_describes_its_fields(name):
    kind = PUBLIC[name]
    fields = {field.name for field in dataclasses.fields(kind) if field.name[0] != "_"}
    names = described(kind, "Attributes") | described(kind, "Parameters")
    assert {name for name in names if name in fields or not hasattr(kind, name)} == fields


@pytest.mark.parametrize("name", ERRORS)
def test_an_error_says_when_it_is_raised(name):
    assert PUBLIC[name].__doc__
