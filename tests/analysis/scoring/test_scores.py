import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from monge.analysis.scoring._scores import score_of
from tests.analysis.synthetic import design_of, held_out


def test_the_measures_are_scikit_learns(rng):
    values = np.repeat([0, 1, 2], [5, 10, 25])
    design = design_of(values, 3, np.arange(40))
    found = held_out(rng.normal(1.5 * np.eye(3)[values]), design)
    predicted = found.outputs.argmax(axis=1)
    assert score_of(found, design, 0).measures == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(values, predicted),
            "balanced_accuracy": metrics.balanced_accuracy_score(values, predicted),
            "auc": metrics.roc_auc_score(np.eye(3)[values], found.margins),
        }
    )


@pytest.mark.slow
def test_the_interval_is_wilsons_widened_and_counts_a_group_once(rng):
    def interval(n_clouds, n_groups):
        values = np.arange(n_clouds) // n_groups % 2
        design = design_of(values, 2, np.arange(n_clouds) % n_groups)
        found = held_out(rng.normal(values, 0.01)[:, None], design)
        return score_of(found, design, 0).intervals["accuracy"]

    assert interval(80, 40) == interval(160, 40)
    wide, narrow = (stats.binomtest(n, n).proportion_ci(method="wilson") for n in (20, 40))
    assert wide.low < interval(80, 40)[0] < narrow.low


def test_r2_and_its_interval_agree_with_a_plain_bootstrap_where_the_fit_is_good(rng):
    x = rng.normal(size=(60, 2))
    values = 1e6 + x[:, 0] + rng.normal(0, 0.4, 60)
    design = design_of(values, None, np.arange(60))
    score = score_of(held_out(x, design), design, 0)
    predicted = score.held_out.outputs[:, 0]
    assert score.measures["r2"] == pytest.approx(metrics.r2_score(values, predicted))
    draws = rng.integers(60, size=(60, 1000))
    plain = metrics.r2_score(values[draws], predicted[draws], multioutput="raw_values")
    assert score.intervals["r2"] == pytest.approx(np.quantile(plain, [0.025, 0.975]), abs=0.03)


@pytest.mark.slow
@pytest.mark.parametrize("n_rare", [10, 4])
def test_noise_scores_at_chance(rng, n_rare):
    design = design_of((np.arange(20) < n_rare).astype(int), 2, np.arange(20))
    scores = [score_of(held_out(x, design), design, 0) for x in rng.normal(size=(60, 20, 100))]
    for measure in ("balanced_accuracy", "auc"):
        assert np.mean([one.measures[measure] for one in scores]) == pytest.approx(0.5, abs=0.06)
    low, high = np.transpose([one.intervals["balanced_accuracy"] for one in scores])
    assert np.mean((low <= 0.5) & (high >= 0.5)) >= 0.9
