import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

from monge.datasets import make_noisy_sphere
from monge.manifold import ManifoldRegressor
from monge.neural import export_transformer


@pytest.mark.parametrize("degree", [0, 1])
def test_the_dense_transformer_equals_the_regressor(degree):
    sample = make_noisy_sphere(203, dimension=1, n_features=3, random_state=0)
    X, y = sample.points, np.abs(sample.coordinates[:, 1])
    model = ManifoldRegressor(n_centers=16, degree=degree, random_state=0).fit(X[3:], y[3:])
    predicted = export_transformer(model)(X[:3], dense=True)
    np.testing.assert_allclose(predicted, model.predict(X[:3]), rtol=0, atol=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("offset", [0, 1e6])
def test_several_outputs_in_many_dimensions(offset):
    sample = make_noisy_sphere(400, n_features=30, random_state=0)
    X, y = sample.points + offset, np.sin(3 * sample.coordinates[:, :2])
    model = ManifoldRegressor(n_centers=40, random_state=0).fit(X[:300], y[:300])
    np.testing.assert_allclose(export_transformer(model)(X), model.predict(X), rtol=0, atol=1e-8)


@pytest.mark.slow
def test_it_refuses_exactly_the_rows_that_no_bump_covers():
    sample = make_noisy_sphere(200, dimension=1, random_state=0)
    model = ManifoldRegressor(n_centers=12, random_state=0)
    transformer = export_transformer(model.fit(sample.points, sample.coordinates[:, 0]))
    rows = np.random.default_rng(0).uniform(-2.5, 2.5, (150, 2))
    covered, refusals = model.covers(rows), []
    np.testing.assert_allclose(transformer(rows[covered]), model.predict(rows[covered]), atol=1e-12)
    for row in rows[~covered]:
        with pytest.raises(ValueError, match="outside") as refusal:
            transformer(row)
        refusals.append("every bump" in str(refusal.value))
    assert set(refusals) == {True, False}  # some between the bumps, some beyond the ranges


@pytest.mark.slow
def test_the_columns_of_a_data_frame_keep_their_names():
    table = pd.DataFrame(make_noisy_sphere(60, random_state=0).points, columns=["u", "v", "w"])
    model = ManifoldRegressor(n_centers=5, random_state=0).fit(table, table.u)
    np.testing.assert_allclose(export_transformer(model)(table.iloc[:, ::-1]), model.predict(table))


def test_only_a_fitted_regressor_is_exported():
    with pytest.raises(NotFittedError):
        export_transformer(ManifoldRegressor())
    with pytest.raises(TypeError, match="model"):
        export_transformer("regressor")
