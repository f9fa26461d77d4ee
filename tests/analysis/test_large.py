"""The steps that take over from those that compare every pair."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from monge.analysis._geometry import cross_distances, squared_distances
from monge.analysis.findings._structure import find_clusters
from monge.analysis.scoring._learners import FittedLearner
from monge.analysis.scoring._nystrom import fit_by_landmarks, outputs_of
from tests.analysis.synthetic import design_of, monge, read_csv


@pytest.mark.parametrize("kind", ["curved", "straight", "classes", "covariate"])
def test_with_every_cloud_a_landmark_the_learner_is_the_exact_one(kind, rng):
    vectors, new = rng.normal(1000, 1, (2, 80, 3))
    values, rows = 2 * vectors[:, 0] - 2000 + rng.normal(0, 0.1, 80), np.arange(80)
    design = design_of(np.sin(values) if kind == "curved" else values, None, rows)
    if kind in ("classes", "covariate"):
        age = {"age": rng.normal(values, 2)[:, None]} if kind == "covariate" else {}
        design = design_of((values > 1).astype(int), 2, rows, covariates=age)
    exact = FittedLearner.fit(squared_distances(vectors), design)
    fitted, chosen = fit_by_landmarks(vectors, design)
    assert (fitted.learner, fitted.norm) == (exact.learner, pytest.approx(exact.norm, rel=1e-3))
    expected = exact.outputs(cross_distances(new, vectors))
    np.testing.assert_allclose(outputs_of(fitted, vectors[chosen], new, rows), expected, atol=1e-4)
    np.testing.assert_allclose(fitted.slopes, exact.slopes, atol=1e-4)


def test_clouds_outside_the_sample_join_their_clusters():
    rng = np.random.default_rng(0)
    truth = rng.choice(3, 900, p=[0.2, 0.3, 0.5])
    clusters = find_clusters(rng.normal(20 * np.eye(3)[truth]), np.arange(60), None)
    assert adjusted_rand_score(truth, clusters.codes) == 1 and list(clusters.codes) == list(
        2 - truth
    )


@pytest.mark.slow
def test_a_large_collection_end_to_end(tmp_path):
    rng = np.random.default_rng(0)
    samples = np.arange(2100).repeat(5)
    cells = pd.DataFrame(rng.normal(size=(len(samples), 2)), columns=["u", "v"])
    cells["u"] += samples % 2  # the best rule is right for Φ(√5 / 2) = 86.8% of the clouds
    cells.iloc[-5:] = cells.iloc[5:10].to_numpy()
    cells.assign(sample=samples, kind=samples % 2).to_csv(tmp_path / "cells.csv", index=False)
    flags = (
        "--sample",
        "sample",
        "--reference-points",
        3,
        "--permutations",
        19,
        "--folds",
        3,
        "--json",
    )
    summary = monge("analyze", tmp_path / "cells.csv", "--out", tmp_path / "out", *flags).json
    assert summary["accuracy"]["lot"] == pytest.approx(0.868, abs=0.02)
    assert (summary["p_value"], summary["validation"]["permuted_clouds"]) == (0.05, 500)
    assert any("identical: '1', '2099'." in warning for warning in summary["warnings"])
    assert (
        len(read_csv(tmp_path / "out/predictions.csv")) == sum(summary["clusters"]["sizes"]) == 2100
    )

    pd.DataFrame({"u": [0.6, 2.2, 0.4, -1.2], "v": [-0.7, 0.7] * 2, "id": list("aabb")}).to_csv(
        tmp_path / "new.csv"
    )
    found = monge(
        "predict", tmp_path / "out", tmp_path / "new.csv", "--sample", "id", "--json"
    ).json
    assert [row["prediction"] for row in found["predictions"]] == ["1", "0"]
