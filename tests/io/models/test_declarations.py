"""What a class declares is all that a file holds, and all that a file may hold."""

import dataclasses
import importlib
import json
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
from safetensors import safe_open
from safetensors.numpy import load_file
from sklearn.base import BaseEstimator

from monge._base.saving import added, renamed, saved, schema_for, schema_of
from monge.clouds import SlicedEmbedding
from monge.io import FileFormatError, load_model, save_model
from monge.io.models._format1 import _MOVED
from monge.layers import ESPAttention
from tests.io.models.test_model import write_by_hand

CLOUDS = list(np.random.default_rng(0).normal(size=(3, 10, 2)))
COMPATIBILITY = Path(__file__).parents[2] / "compatibility"


@saved(
    "tests.Ruler",
    "length_ _unit",
    caches="_label",
    upgrades=[renamed(size_="length_", scratch=None), added(unit="m")],
)
class Ruler(BaseEstimator):
    def __init__(self, margin=0):
        self.margin = margin

    def _restored(self):
        self._label = f"{self.length_ + self.margin} {self._unit}"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.safetensors"


def layout_of(path):
    with safe_open(path, "numpy") as file:
        return json.loads(file.metadata()["model"])


@pytest.mark.parametrize(
    ("file_format", "layout", "label"),
    [
        (1, {"state": {"size_": 2, "_scratch": 0}}, "2 m"),
        (2, {"version": 1, "state": {"size_": 2, "scratch": 0}}, "2 m"),
        (2, {"version": 2, "parameters": {"margin": 1}, "state": {"length_": 2}}, "3 m"),
        (2, {"version": 3, "state": {"length_": 2, "unit": "cm"}}, "2 cm"),
    ],
)
def test_every_version_is_upgraded_to_the_last(path, file_format, layout, label):
    write_by_hand(path, {"class": "monge.tests.Ruler"} | layout, version=file_format)
    ruler = load_model(path)
    assert ruler._label == label
    save_model(ruler, path)
    assert layout_of(path) == {
        "class": "monge.tests.Ruler",
        "version": 3,
        "parameters": {"margin": ruler.margin},
        "state": {"length_": 2, "unit": ruler._unit},
    }


def test_a_newer_version_of_a_class_is_refused(path):
    write_by_hand(path, {"class": "monge.tests.Ruler", "version": 4}, version=2)
    with pytest.raises(FileFormatError, match=r"version 4.*up to version 3; upgrade monge"):
        load_model(path)


@pytest.mark.parametrize(("folder", "file_format"), [("saved", 1), ("saved_format_2", 2)])
@pytest.mark.parametrize("kind", ["sliced", "sorting_transformer"])
def test_an_unknown_or_missing_field_is_an_error_at_loading(path, folder, file_format, kind):
    original = COMPATIBILITY / folder / f"{kind}.safetensors"
    layout, tensors = layout_of(original), load_file(original)
    field = "directions_" if kind == "sliced" else "_width" if file_format == 1 else "width"
    lacking = {name: value for name, value in layout["state"].items() if name != field}
    for state, message in [
        (layout["state"] | {"colour_": 1}, "unknown field 'colour_'"),
        (lacking, f"lacks the field '{field.removeprefix('_')}'"),
    ]:
        write_by_hand(path, layout | {"state": state}, tensors, file_format)
        with pytest.raises(FileFormatError, match=message):
            load_model(path)


def test_an_unknown_part_of_an_object_is_an_error_at_loading(path):
    original = COMPATIBILITY / "saved_format_2/sliced.safetensors"
    write_by_hand(path, layout_of(original) | {"history": {}}, load_file(original), 2)
    with pytest.raises(FileFormatError, match="unknown field 'history'"):
        load_model(path)


def test_unfitted_models_and_a_users_notes_are_kept(path):
    model = SlicedEmbedding(n_slices=3)
    model.author = "a laboratory"
    save_model(model, path)
    assert vars(load_model(path)) == vars(model)


def test_undeclared_or_half_fitted_state_is_refused_at_saving(path):
    model = SlicedEmbedding().fit(CLOUDS)
    model._memo = 1
    with pytest.raises(TypeError, match="_memo is not part of the saved state"):
        save_model(model, path)
    del model._memo, model.directions_
    with pytest.raises(TypeError, match="lacks directions_"):
        save_model(model, path)


def test_the_tensors_of_a_network_are_its_state_dict(path):
    layer, fresh = (ESPAttention(8, 2, slicer="learned") for _ in range(2))
    save_model(layer, path)
    fresh.load_state_dict(safetensors.torch.load_file(path))
    assert all(map(torch.equal, fresh.parameters(), layer.parameters()))


def test_every_public_model_and_result_is_declared():
    packages = "analysis clouds cluster datasets graphs layers manifold neural particles tables"
    for package in packages.split():
        module = importlib.import_module(f"monge.{package}")
        for name in set(module.__all__) - {"Repair"}:  # which holds the user's table
            kind = getattr(module, name)
            is_model = isinstance(kind, type) and issubclass(kind, BaseEstimator | torch.nn.Module)
            if is_model or dataclasses.is_dataclass(kind):
                assert schema_of(kind).tag == f"monge.{package}.{name}"


def test_every_private_class_of_format_1_has_a_home():
    for tag in _MOVED.values():
        assert schema_for(f"monge.{tag}").version >= 1
