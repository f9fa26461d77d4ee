import numpy as np
import pytest
from scipy.stats import f_oneway

from monge.analysis.findings._differences import find_differences
from tests.analysis.synthetic import design_of

CLASSES = np.arange(24) % 3
DESIGN = design_of(CLASSES, 3, np.arange(24))


def test_only_the_points_that_differ_are_found(rng):
    points = rng.normal(size=(24, 40, 3))
    points[:, :4, 0] += 3 * CLASSES[:, None]
    found = find_differences(points, DESIGN, 199, 0)
    assert np.flatnonzero(found.p_values <= 0.05).tolist() == [0, 1, 2, 3]


def test_the_explained_share_is_that_of_an_analysis_of_variance(rng):
    points = rng.normal(size=(24, 5, 1))
    f = f_oneway(*(points[code == CLASSES, :, 0] for code in range(3))).statistic
    found = find_differences(points, DESIGN, 9, 0)
    np.testing.assert_allclose(found.explained, 2 * f / (2 * f + 21))


@pytest.mark.slow
def test_one_null_study_in_twenty_finds_any_point(rng):
    studies = rng.normal(size=(200, 24, 30, 2))
    found = [find_differences(one, DESIGN, 19, seed) for seed, one in enumerate(studies)]
    assert 3 <= sum(one.differing_share > 0 for one in found) <= 18
