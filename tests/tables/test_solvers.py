"""The repairs, against closed forms and a plain linear program."""

from itertools import product

import numpy as np
import ot
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog
from sklearn.decomposition import NMF
from sklearn.metrics import mutual_info_score

from monge.tables import OTClean, conditional_mutual_information, permutation_baseline
from monge.tables._dependence import independent_part
from monge.tables._relaxed import relax


def table_of(counts):
    """Rows (z, x, y), each as often as its count."""
    cells = np.indices(counts.shape).reshape(3, -1).T
    return pd.DataFrame(cells.repeat(counts.ravel(), axis=0), columns=["z", "x", "y"])


def one_program(counts, costs):
    """Plans for every group of a stratum, all with one distribution of arrivals."""
    total = 0.0
    for stratum in counts / counts.sum():
        groups = stratum[stratum.any(axis=1)]
        if len(groups) < 2:
            continue
        plans = np.eye(groups.size * len(costs)).reshape(*groups.shape, len(costs), -1)
        arrivals = plans.sum(axis=1) / groups.sum(axis=1)[:, None, None]
        rows = np.vstack([*plans.sum(axis=2), *(arrivals[1:] - arrivals[0])])
        totals = np.pad(groups.ravel(), (0, len(rows) - groups.size))
        total += linprog(np.tile(costs.ravel(), len(groups)), A_eq=rows, b_eq=totals).fun
    return total


TWO_BY_TWO = table_of(np.array([[[40, 10], [10, 40]]]))


def test_the_two_by_two_case():
    assert conditional_mutual_information(TWO_BY_TWO, "x", "y") == pytest.approx(0.192745, abs=1e-6)
    frozen = OTClean("x", "y").fit(TWO_BY_TWO)
    assert (frozen.solver_, frozen.cost_) == ("exact", pytest.approx(0.3))
    free = OTClean("x", "y", editable=["x", "y"], random_state=0).fit(TWO_BY_TWO)
    assert free.solver_ == "alternating"
    assert 2 * 0.4**0.5 - 1 - 1e-9 <= free.cost_ < 0.29


def test_information_is_the_mean_over_strata():
    table = table_of(np.random.default_rng(0).integers(0, 9, (4, 3, 5)))
    expected = sum(len(s) * mutual_info_score(s.x, s.y) for _, s in table.groupby("z")) / len(table)
    assert conditional_mutual_information(table, "x", "y", "z") == pytest.approx(expected)


def test_shuffles_show_the_known_bias():
    table = table_of(np.random.default_rng(0).integers(20, 200, (6, 3, 4)))
    shuffled = permutation_baseline(table, "x", "y", "z", n_permutations=200, random_state=0)
    assert shuffled.mean() == pytest.approx(2 * 3 * 6 / (2 * len(table)), rel=0.06)


def test_the_projection_is_the_rank_one_factorisation():
    masses = np.random.default_rng(0).random((4, 5))
    model = NMF(1, beta_loss="kullback-leibler", solver="mu", init="nndsvda")
    expected = model.fit_transform(masses) @ model.components_
    np.testing.assert_allclose(independent_part(masses[None])[0], expected, rtol=1e-10)


@pytest.mark.slow
@settings(max_examples=30)
@given(st.integers(0, 10**6), st.integers(1, 4), st.sampled_from(["ordered", "nominal", "own"]))
def test_the_exact_repair_is_the_linear_program(seed, n_groups, kind):
    rng = np.random.default_rng(seed)
    counts = rng.integers(0, 30, (3, n_groups, 4)) * (rng.random((3, n_groups, 4)) < 0.7)
    counts[0, 0] += 1
    matrix = {
        "ordered": np.subtract.outer(range(4), range(4)) ** 2,
        "nominal": 1 - np.eye(4),
        "own": rng.uniform(0.1, 3, (4, 4)) * (1 - np.eye(4)),
    }[kind]
    costs = {"y": (lambda old, new: matrix[old, new]) if kind == "own" else kind}
    expected = pytest.approx(one_program(counts, matrix), abs=1e-9)
    for sides, solver in product(("xy", "yx"), ("exact", "alternating")):
        cleaner = OTClean(*sides, "z", editable="y", costs=costs, solver=solver, n_init=1)
        assert cleaner.fit(table_of(counts)).cost_ == expected
        assert cleaner.dependence_after_ <= 1e-10


def test_of_two_groups_the_smaller_moves():
    counts = np.random.default_rng(1).integers(1, 50, (5, 2, 6))
    distances = np.abs(np.subtract.outer(range(6), range(6))).astype(float)
    expected = sum(
        stratum.sum(axis=1).min() * ot.emd2(*(stratum / stratum.sum(axis=1)[:, None]), distances)
        for stratum in counts
    )
    cleaner = OTClean("x", "y", "z", costs={"y": lambda a, b: abs(a - b)}).fit(table_of(counts))
    assert cleaner.cost_ == pytest.approx(expected / counts.sum())


@pytest.mark.slow
@pytest.mark.parametrize("solver", ["alternating", "sinkhorn"])
@pytest.mark.parametrize("editable", ["y", "xy", "yz", "xz", "xyz"])
@pytest.mark.parametrize("seed", range(3))
def test_every_solver_repairs_the_rows_and_keeps_frozen_columns(solver, editable, seed):
    rng = np.random.default_rng(seed)
    table = table_of(rng.integers(100, 900, (3, 3, 3)) * (rng.random((3, 3, 3)) < 0.7))
    settings = {"editable": list(editable), "solver": solver, "max_iter": 15, "random_state": 0}
    cleaner = OTClean("x", "y", "z", **settings).fit(table)
    repaired = cleaner.transform(table)
    assert cleaner.dependence_after_ <= 1e-10
    assert conditional_mutual_information(repaired, "x", "y", "z") < 1e-3
    assert set(table.columns[(repaired != table).any()]) <= set(editable)
    assert np.square(repaired - table).sum(axis=1).mean() == pytest.approx(cleaner.cost_, abs=0.01)
    if solver == "alternating" and "y" in editable:
        assert cleaner.cost_ <= OTClean("x", "y", "z").fit(table).cost_ + 1e-9


def test_the_relaxed_objective_is_the_papers_and_never_rises():
    table = table_of(np.random.default_rng(0).integers(1, 90, (2, 2, 3)))
    edits, _ = OTClean("x", "y", "z", editable=list("xyz"))._allowed_edits(table)
    _, objectives = relax(edits, 0.05, 1.0, 30)
    assert len(objectives) > 3 and np.diff(objectives).max() < 1e-7

    cells = np.indices((2, 2, 3)).reshape(3, -1).T
    costs, p, q = ot.dist(cells), edits.shares.ravel(), independent_part(edits.shares).ravel()
    kernel, v = np.exp(-costs / 0.05), np.ones(12)
    for _ in range(2000):
        u = (p / (kernel @ v)) ** (1 / 1.05)
        v = (q / (u @ kernel)) ** (1 / 1.05)
    plan = u[:, None] * kernel * v
    ends = (plan.sum(axis=1), p), (plan.sum(axis=0), q)
    expected = np.sum(plan * (costs + 0.05 * (np.log(plan) - 1)))
    expected += sum(np.sum(a * np.log(a / b) - a + b) for a, b in ends)
    assert objectives[0] == pytest.approx(expected, abs=1e-7)


def test_compas(data):
    table = pd.read_csv(data / "tables/compas.csv").query(
        "race in ['African-American', 'Caucasian']"
    )
    table["age"] = table.age_cat.map({"Less than 25": 0, "25 - 45": 1, "Greater than 45": 2})
    table["priors"] = np.digitize(table.priors_count, [1, 4])
    sides = "race", ["age", "priors"], "c_charge_degree"
    assert conditional_mutual_information(table, *sides) == pytest.approx(0.041215, abs=1e-6)
    costs = dict.fromkeys(["age", "priors"], lambda a, b: abs(a - b))
    assert OTClean(*sides, costs=costs).fit(table).cost_ == pytest.approx(0.201461, abs=1e-6)
    free = OTClean(*sides, editable=[sides[0], *sides[1], sides[2]], random_state=0).fit(table)
    assert free.cost_ <= 0.10306
