"""What every transformer of clouds promises."""

import pickle

import numpy as np
import pytest
from joblib import parallel_config
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from monge import Cloud
from monge.clouds import (
    Align,
    Arcsinh,
    LOTEmbedding,
    MomentEmbedding,
    Normalize,
    PopulationEmbedding,
    SlicedEmbedding,
    Subsample,
    pairwise_wasserstein,
)

STATELESS = [Normalize(), Arcsinh()]
PREPARERS = [
    Subsample(12, random_state=0),
    Subsample(12, method="farthest", random_state=0),
    Align(n_points=16, random_state=0),
]
EMBEDDERS = [
    SlicedEmbedding(n_slices=4, random_state=0),
    MomentEmbedding(),
    PopulationEmbedding(4, random_state=0),
    *(
        LOTEmbedding(7, reference=reference, random_state=0)
        for reference in ("barycenter", "gaussian", "kmeans", "class_barycenters")
    ),
]
FITTED = PREPARERS + EMBEDDERS
LABELS = [0, 1, 0, 1]


def each(estimators):
    return pytest.mark.parametrize("estimator", estimators, ids=repr)


@pytest.fixture
def clouds(rng):
    # Points on a lattice tie, so any dependence on circumstances would show in the plans.
    return [
        Cloud(rng.integers(5, size=(20 + index, 2)), name=f"cloud{index}", feature_names="uv")
        for index in range(4)
    ]


def numbers(results):
    parts = [np.append(r.points, r.weights) if isinstance(r, Cloud) else r for r in results]
    return np.concatenate(parts)


def is_plain(value):
    if isinstance(value, list):
        return all(map(is_plain, value))
    return isinstance(value, int | float | str | np.ndarray | Cloud | None)


@each(STATELESS + FITTED)
def test_results_survive_cloning_pickling_and_a_change_of_company(estimator, clouds):
    before = numbers(clouds)
    fitted = clone(estimator)
    expected = numbers(fitted.fit_transform(clouds, LABELS))
    assert_array_equal(numbers(clouds), before)
    assert_array_equal(numbers(clone(fitted).fit(clouds, LABELS).transform(clouds)), expected)
    restored = pickle.loads(pickle.dumps(fitted))
    one_by_one = [restored.transform([cloud])[0] for cloud in reversed(clouds)]
    assert_array_equal(numbers(one_by_one[::-1]), expected)
    assert all(map(is_plain, vars(fitted).values()))


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["threading", "loky"])
@each([PREPARERS[2], EMBEDDERS[3]])
def test_workers_do_not_change_results(estimator, backend, clouds):
    expected = numbers(clone(estimator).fit_transform(clouds))
    with parallel_config(backend=backend):
        results = clone(estimator).set_params(n_jobs=2).fit_transform(clouds)
    assert_array_equal(numbers(results), expected)


def test_backend_that_cannot_stream_results_works(clouds):
    with parallel_config(backend="multiprocessing", n_jobs=1):
        distances = pairwise_wasserstein(clouds)
    assert_array_equal(distances, pairwise_wasserstein(clouds))


@each(STATELESS + PREPARERS)
def test_names_are_kept(estimator, clouds):
    results = clone(estimator).fit_transform(clouds)
    assert [cloud.name for cloud in results] == [cloud.name for cloud in clouds]
    assert {cloud.feature_names for cloud in results} == {("u", "v")}


@each(EMBEDDERS)
def test_every_feature_has_its_own_name(estimator, clouds):
    fitted = clone(estimator).fit(clouds, LABELS)
    assert len(set(fitted.get_feature_names_out())) == fitted.transform(clouds).shape[1]


@each(FITTED)
def test_transform_needs_a_fit_on_the_same_coordinates(estimator, clouds):
    with pytest.raises(NotFittedError):
        clone(estimator).transform(clouds)
    fitted = clone(estimator).fit(clouds, LABELS)
    with pytest.raises(ValueError, match=r"X\[0\] has 3 coordinates"):
        fitted.transform([np.ones((5, 3))])
    with pytest.raises(ValueError, match=r"X\[0\] \(swapped\) has the features \['v', 'u'\]"):
        fitted.transform([Cloud(clouds[0].points, name="swapped", feature_names="vu")])


def test_failed_fit_leaves_no_stale_reference(clouds):
    lot = LOTEmbedding(5).fit(clouds)
    with pytest.raises(ValueError, match="reference"):
        lot.set_params(reference="median").fit([np.eye(3)])
    with pytest.raises(NotFittedError):
        lot.transform([np.eye(3)])


@pytest.mark.parametrize("call", [Normalize().transform, LOTEmbedding().fit, pairwise_wasserstein])
@pytest.mark.parametrize(
    ("X", "error", "message"),
    [
        ([], ValueError, "X holds no clouds"),
        (np.ones((5, 2)), TypeError, "for a single cloud"),
        (Cloud(np.ones((5, 2))), TypeError, "for a single cloud"),
        ("scans/", TypeError, "X must be a list"),
        ([np.ones((5, 2)), np.ones((5, 3))], ValueError, r"X\[1\] has 3 coordinates"),
        ([np.ones((5, 2)), np.ones((0, 2))], ValueError, r"X\[1\] is empty"),
        ([[[0, np.nan]]], ValueError, r"X\[0\] contains NaN"),
        (
            [[0], Cloud([0], feature_names="a"), Cloud([0], feature_names="b")],
            ValueError,
            r"X\[2\] has the features",
        ),
    ],
)
def test_bad_collections_are_named(call, X, error, message):
    with pytest.raises(error, match=message):
        call(X)
