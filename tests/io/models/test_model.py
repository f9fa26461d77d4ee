import importlib
import json
import warnings
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import save_file
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from monge import Cloud
from monge.clouds import Align, LOTEmbedding, MomentEmbedding, Normalize, SlicedEmbedding, Subsample
from monge.io import FileFormatError, load_model, save_model
from monge.io.models._model import _digest
from monge.io.models._objects import FOREIGN

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(30, 4)), np.arange(30) % 3


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.safetensors"


@pytest.fixture
def again(path):
    def save_and_load(model):
        save_model(model, path)
        return load_model(path)

    return save_and_load


def test_equal_models_are_equal_files(path):
    contents = set()
    for _ in range(5):
        save_model(Cloud(X, name="Lémur"), path)
        contents.add(path.read_bytes())
    assert len(contents) == 1
    assert load_model(path).name == "Lémur"


def write_by_hand(path, model, tensors=None, version=1):
    text, tensors = json.dumps(model), tensors or {}
    metadata = {"format": "monge", "format_version": str(version), "model": text}
    save_file(tensors, path, metadata | {"sha256": _digest(text, tensors)})


@pytest.mark.parametrize(
    "value",
    [
        [None, True, 2**100, 0.1, "é\udc80", float("nan"), -float("inf")],
        {1: (2, [3]), ("a", None): {"tensor": "0"}, "set": frozenset({1}), "path": Path("a/b")},
        [np.float32(0.1), np.float64(np.nan), np.int64(3), np.True_, np.str_("a")],
        [np.arange(6).reshape(2, 3).T, np.zeros((0, 3)), np.array(2.5), np.array([True])],
        [np.array([["a", "bc"]]), np.array(["a", None, (1, 2)], dtype=object)],
    ],
)
def test_values_come_back_with_their_types(again, value):
    assert repr(again(value)) == repr(value)


def test_random_generators_go_on_where_they_stopped(again):
    generators = [np.random.RandomState(0), np.random.default_rng(0)]
    for generator in generators:
        generator.normal()
    assert [g.normal() for g in again(generators)] == [g.normal() for g in generators]


def test_a_cloud_comes_back_bit_for_bit(again):
    cloud = Cloud(X.astype("f4"), RNG.random(30), name="a", feature_names="abcd", faces=[[0, 1, 2]])
    loaded = again(cloud)
    for name in Cloud.__slots__:
        np.testing.assert_array_equal(getattr(loaded, name), getattr(cloud, name), strict=True)


@pytest.mark.parametrize("name", sorted(name for name in FOREIGN if ".pipeline." not in name))
def test_every_listed_class_of_scikit_learn(again, name):
    module, _, attribute = name.rpartition(".")
    options = {"algorithm": "brute"} if "KNeighbors" in name else {}
    model = getattr(importlib.import_module(module), attribute)(**options)
    data = [Y] if "Label" in name else [X, Y]
    with warnings.catch_warnings(action="ignore"):
        model.fit(*data)
    method = "predict" if hasattr(model, "predict") else "transform"
    expected = getattr(model, method)(data[0])
    np.testing.assert_allclose(getattr(again(model), method)(data[0]), expected, rtol=1e-12)


@pytest.mark.parametrize(
    "steps",
    [
        [Subsample(10, random_state=0), Normalize(), MomentEmbedding()],
        [SlicedEmbedding(random_state=0)],
        [Align(), LOTEmbedding(5, random_state=0)],
    ],
    ids=["moments", "sliced", "LOT"],
)
def test_pipelines_over_clouds(again, path, steps):
    clouds = [RNG.normal(size=(20, 2)) * [1, 1 + 3 * (i % 2)] for i in range(8)]
    model = make_pipeline(*steps, StandardScaler(), LogisticRegression())
    model.fit(clouds[:6], ["round", "long"] * 3)
    loaded = again(model)
    np.testing.assert_allclose(loaded.predict_proba(clouds[6:]), model.predict_proba(clouds[6:]))
    assert list(loaded.classes_) == ["long", "round"]
    with safe_open(path, "numpy") as file:
        assert f'"monge.clouds.{type(steps[-1]).__name__}"' in file.metadata()["model"]


def test_the_documented_layout_opens_and_later_parameters_take_defaults(path):
    state = {"coef_": {"tensor": "0"}, "intercept_": 0.5, "n_features_in_": 2}
    model = {"class": "sklearn.linear_model.Ridge", "state": state}
    metadata = {"format": "monge", "format_version": "1", "model": json.dumps(model)}
    checksum = "6db751827d1944b6b29c163a8d900282d660b6737dcb9ea94253b8309a6610c7"
    save_file({"0": np.array([1.0, 2.0])}, path, metadata | {"sha256": checksum})
    loaded = load_model(path)
    assert loaded.predict([[10, 100]]).tolist() == [210.5]
    assert loaded.get_params()["alpha"] == 1.0


def test_what_cannot_be_saved_is_named(path):
    with pytest.raises(TypeError, match=r"model\.steps\[0\]\[1\] .*FunctionTransformer"):
        save_model(make_pipeline(FunctionTransformer(abs)), path)
    with pytest.raises(TypeError, match="algorithm='brute'"):
        save_model(KNeighborsClassifier().fit(X, Y), path)
    circle = []
    circle.append(circle)
    with pytest.raises(TypeError, match="contains itself"):
        save_model(circle, path)
    assert not path.exists()


@pytest.mark.parametrize(
    "name",
    [
        "collections.Counter",
        "monge.io.read_cloud",
        "monge.io.models._state.Path",
        "monge.__main__.x",
    ],
)
def test_other_classes_are_refused(path, name):
    write_by_hand(path, {"class": name, "state": {}})
    with pytest.raises(FileFormatError, match="is not allowed"):
        load_model(path)


def test_a_newer_format_is_refused_by_name(path):
    write_by_hand(path, None, version=3)
    with pytest.raises(FileFormatError, match=r"format version 3.*up to version 2"):
        load_model(path)


def test_damage_is_noticed(path):
    save_model(Cloud(X), path)
    whole = path.read_bytes()
    for content, message in [
        (whole[:-1], "not a readable model file"),
        (whole[:-1] + bytes([whole[-1] ^ 1]), "checksum"),
        (whole.replace(b"null", b"true"), "checksum"),
        (b"file,label\n", "not a readable model file"),
    ]:
        path.write_bytes(content)
        with pytest.raises(FileFormatError, match=message):
            load_model(path)
    save_file({"weights": X}, path)
    with pytest.raises(FileFormatError, match="not a model saved by monge"):
        load_model(path)
