import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from monge import Cloud
from monge.clouds import LOTEmbedding, Normalize, Subsample

REFERENCES = ["barycenter", "gaussian", "kmeans", "class_barycenters"]


@pytest.fixture
def shape(rng):
    return rng.normal(size=(15, 2))


@pytest.fixture
def shifts():
    return np.array([[0.0, 0], [2, 0], [10, 4], [10, 8]])


@pytest.fixture
def copies(shape, shifts, rng):
    return [rng.permutation(shape) + shift for shift in shifts]


def in_order(points):
    return points[points[:, 0].argsort()]


@pytest.mark.parametrize("reference", REFERENCES)
def test_translates_are_as_far_apart_as_their_shifts(reference, copies, shifts):
    lot = LOTEmbedding(8, reference=reference, random_state=0)
    assert_allclose(pdist(lot.fit_transform(copies, list("aabb"))), pdist(shifts))


def test_barycenter_of_translates_is_the_mean_translate(shape, shifts, copies):
    (reference,) = LOTEmbedding(15, random_state=0).fit(copies).references_
    assert_allclose(in_order(reference.points), in_order(shape) + shifts.mean(axis=0))


def test_class_references_come_in_sorted_order_and_invert_block_by_block(shape, copies):
    lot = LOTEmbedding(15, reference="class_barycenters", random_state=0).fit(copies, list("bbaa"))
    for reference, shift in zip(lot.references_, [(10, 6), (1, 0)], strict=True):
        assert_allclose(in_order(reference.points), in_order(shape) + shift)
    (restored,) = lot.inverse_transform(lot.transform([shape]))
    for block in np.split(restored.points, 2):
        assert_allclose(in_order(block), in_order(shape))


def test_gaussian_reference_has_the_pooled_moments(draw):
    clouds = [draw(10), draw(200)]
    points = np.vstack([cloud.points for cloud in clouds])
    weights = np.concatenate([cloud.weights for cloud in clouds])
    (reference,) = (
        LOTEmbedding(50_000, reference="gaussian", random_state=0).fit(clouds).references_
    )
    assert_allclose(reference.points.mean(axis=0), weights @ points / 2, atol=0.05)
    assert_allclose(
        np.cov(reference.points.T), np.cov(points.T, aweights=weights, bias=True), atol=0.1
    )


@pytest.mark.parametrize("n_points", [2, 50])
def test_kmeans_reference_weighs_clouds_equally_and_clusters_by_mass(n_points):
    clouds = [Cloud([0.0, 9.0], [3, 1]), Cloud([0.0] * 40)]
    (reference,) = LOTEmbedding(n_points, reference="kmeans").fit(clouds).references_
    order = reference.points.ravel().argsort()
    assert_allclose(reference.points.ravel()[order], [0, 9], atol=1e-12)
    assert_allclose(reference.weights[order], [7 / 8, 1 / 8])


def test_weightless_reference_points_are_dropped(shape):
    lot = LOTEmbedding(reference=Cloud(shape, np.arange(15) % 3)).fit([shape])
    assert lot.transform([shape]).shape == (1, 20)


@pytest.mark.parametrize("reference", REFERENCES)
def test_clouds_may_be_single_points_or_flat(reference):
    clouds = [np.array([[1, 2]]), np.array([[4, 6]] * 3), np.array([[0, 0], [1, 0]])]
    vectors = LOTEmbedding(6, reference=reference, random_state=0).fit_transform(clouds, [0, 0, 1])
    assert np.linalg.norm(vectors[0] - vectors[1]) == pytest.approx(5)


def test_generated_clouds(shape, shifts, copies):
    lot = LOTEmbedding(reference=shape)
    vectors = lot.fit_transform(copies)
    assert_allclose(lot.barycenter(vectors).points, shape + shifts.mean(axis=0))
    assert_allclose(
        lot.barycenter(vectors, [3, 1, 0, 0]).points - shape, [[0.5, 0]] * 15, atol=1e-9
    )
    by_class = lot.class_barycenters(vectors, ["z", "z", "a", "a"])
    assert list(by_class) == ["a", "z"]
    assert_allclose(by_class["a"].points, shape + shifts[2:].mean(axis=0))
    steps = lot.interpolate(vectors[0], vectors[2], n_steps=3)
    assert_allclose([step.points for step in steps], [shape + t * shifts[2] for t in (0, 0.5, 1)])


def test_feature_names_follow_the_vectors_layout(shape):
    lot = LOTEmbedding(reference=shape).fit([Cloud(shape, feature_names=["CD3", "CD4"])])
    table = lot.set_output(transform="pandas").transform([shape + np.array([0, 1])])
    assert_allclose(table.filter(like="_CD3"), 0, atol=1e-12)
    assert table.loc[0, "point14_CD4"] == pytest.approx(15**-0.5)
    assert lot.inverse_transform(table)[0].feature_names == ("CD3", "CD4")


def test_grid_search_finds_that_scaling_removes_the_signal(rng):
    sizes = np.tile([1, 3], 9)
    clouds = [Cloud(size * rng.normal(size=(60, 2))) for size in sizes]
    pipeline = make_pipeline(
        Subsample(40, random_state=0),
        Normalize(),
        LOTEmbedding(10, random_state=0),
        LogisticRegression(),
    )
    search = GridSearchCV(pipeline, {"normalize__scale": [True, False]}, cv=3).fit(clouds, sizes)
    assert search.best_params_ == {"normalize__scale": False}
    assert search.best_score_ == 1


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({"reference": "median"}, None, "reference must be"),
        ({"reference": np.ones((4, 3))}, None, "reference has 3 coordinates"),
        ({"n_points": 0}, None, "n_points"),
        ({"epsilon": -1}, None, "epsilon"),
        ({"random_state": -1}, None, "random_state"),
        ({"reference": "class_barycenters"}, None, "y must hold"),
        ({"reference": "class_barycenters"}, [0, 1], "y must hold"),
        ({"reference": "class_barycenters"}, [0, 1, 1, np.nan], "y has a missing"),
        ({"reference": "class_barycenters"}, ["a", "b", pd.NA, "a"], "y has a missing"),
        ({"reference": "class_barycenters"}, ["a", "b", np.nan, "a"], "y has a missing"),
    ],
)
def test_bad_options_are_named(copies, options, y, message):
    with pytest.raises(ValueError, match=message):
        LOTEmbedding(**options).fit(copies, y)


def test_bad_vectors_are_named(shape):
    lot = LOTEmbedding(reference=shape).fit([shape])
    with pytest.raises(ValueError, match=r"Z must have shape \(n, 30\)"):
        lot.inverse_transform(np.zeros((2, 60)))
    with pytest.raises(ValueError, match="Z contains NaN"):
        lot.inverse_transform(np.full((1, 30), np.nan))
    with pytest.raises(ValueError, match="coefficients has a negative"):
        lot.barycenter(np.zeros((2, 30)), [2, -1])
    with pytest.raises(ValueError, match="end must have shape"):
        lot.interpolate(np.zeros(30), np.zeros(1))
