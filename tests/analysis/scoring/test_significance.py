"""The test must keep its level where something other than the target moves the clouds."""

import numpy as np
import pytest
from scipy import stats

from monge.analysis.scoring._significance import permutation_test
from monge.study._design import standardized
from tests.analysis.synthetic import design_of

EACH = np.arange(24)


def subjects(rng):
    return rng.normal(size=(12, 5))[EACH // 2], design_of(EACH // 2 % 2, 2, EACH // 2)


def pairs(rng):
    return rng.normal(0, 9, (12, 5))[EACH // 2], design_of(EACH % 2, 2, EACH // 2)


def replicated_pairs(rng):
    return rng.normal(size=(12, 5))[EACH // 2], design_of(EACH // 2 % 2, 2, EACH // 4)


def covariate(rng):
    age = standardized(rng.normal(1.5 * (EACH % 2)))
    return 5 * age * np.eye(5)[1], design_of(EACH % 2, 2, EACH, covariates={"age": age})


def batch(rng):
    plates = np.where(EACH < 6, 1 - EACH % 2, EACH % 2)
    return 5 * np.eye(5)[plates + 1], design_of(EACH % 2, 2, EACH, batches=plates)


@pytest.mark.slow
@pytest.mark.parametrize("study", [subjects, pairs, replicated_pairs, covariate, batch])
def test_level_and_power(study, rng):
    def p_value(effect, seed):
        shared, design = study(rng)
        x = shared + rng.normal(0, 0.3, (24, 5)) + effect * design.values[:, None] * np.eye(5)[0]
        return permutation_test(x, design, 39, seed).p_value

    assert sum(p_value(0, seed) <= 0.1 for seed in range(80)) <= stats.binom.ppf(0.995, 80, 0.1)
    assert sum(p_value(5, seed) <= 0.1 for seed in range(10)) >= 8
