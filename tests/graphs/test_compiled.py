import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import linprog

import monge
from monge import _core
from monge.graphs._algebra import laplacian
from monge.graphs._graph import as_graph


@pytest.mark.slow
@given(st.integers(0, 2**32), st.integers(1, 6), st.integers(0, 4), st.booleans(), st.booleans())
def test_sized_assignment_equals_the_linear_program(seed, k, slack, ties, barred):
    rng, n = np.random.default_rng(seed), 30
    scores = rng.normal(size=(n, k)) + rng.normal(size=k)
    scores = scores.round() if ties else scores
    feasible = rng.integers(k, size=n)
    allowed = (rng.random((n, k)) > 0.5 * barred) | np.eye(k, dtype=bool)[feasible]
    sizes = np.bincount(feasible, minlength=k)
    least, most = np.maximum(sizes - slack, 0), sizes + slack
    labels, offsets = _core.assign_with_sizes(np.where(allowed, scores, -np.inf), least, most)

    columns = np.kron(np.ones(n), np.eye(k))
    best = linprog(
        -scores.ravel(),
        np.vstack([columns, -columns]),
        np.r_[most, -least],
        np.kron(np.eye(n), np.ones(k)),
        np.ones(n),
        bounds=[(0, int(free)) for free in allowed.ravel()],
    )
    rows, counts = np.arange(n), np.bincount(labels, minlength=k)
    assert scores[rows, labels].sum() == pytest.approx(-best.fun, abs=1e-9)
    assert (least <= counts).all() and (counts <= most).all()
    shifted = np.where(allowed, scores + offsets, -np.inf)
    np.testing.assert_allclose(shifted[rows, labels], shifted.max(axis=1), atol=1e-12)


def test_sized_assignment_equals_the_simplex():
    scores, sizes = np.random.default_rng(0).normal(size=(3000, 5)), np.arange(1, 6) * 200
    labels, _ = _core.assign_with_sizes(scores, sizes, sizes)
    expected = -monge.solve_matrix(-scores, np.ones(3000), sizes).cost
    assert scores[np.arange(3000), labels].sum() == pytest.approx(expected, rel=1e-12)


def refine(graph, labels, allowed):
    return _core.kernighan_lin(*as_graph(graph).native(), labels.astype(np.int32), allowed)


@given(st.integers(0, 2**32), st.integers(2, 4))
def test_kernighan_lin_keeps_sizes_and_never_raises_the_cut(seed, k):
    rng = np.random.default_rng(seed)
    weights = np.triu(rng.random((24, 24)) * (rng.random((24, 24)) < 0.3), 1)
    weights += weights.T
    labels = rng.integers(k, size=24)
    allowed = (rng.random((24, k)) < 0.7) | np.eye(k, dtype=bool)[labels]
    refined = refine(weights, labels, allowed)
    assert sorted(refined) == sorted(labels) and allowed[np.arange(24), refined].all()
    assert weights[refined[:, None] != refined].sum() <= weights[labels[:, None] != labels].sum()


def test_kernighan_lin_finds_planted_cliques():
    truth = np.repeat(np.arange(4), 10)
    labels = np.random.default_rng(0).permutation(truth)
    refined = refine(nx.ring_of_cliques(4, 10), labels, np.ones((40, 4), dtype=bool))
    assert len(set(zip(truth, refined, strict=True))) == 4


@pytest.mark.parametrize("width", [1, 3, 12, 17])
@pytest.mark.parametrize("most_iterations", [2000, 2])
def test_large_systems_are_solved_with_or_without_conjugate_gradients(
    width, most_iterations, monkeypatch
):
    monkeypatch.setattr(laplacian, "_MOST_ITERATIONS", most_iterations)
    line = sparse.diags_array([np.ones(99)] * 2, offsets=[1, -1])
    graph = as_graph(sparse.block_diag([sparse.kronsum(line, line), [[0]], line]))
    b = graph.centered(np.random.default_rng(0).normal(size=(len(graph), width)))
    b[:, 1:2] = 0
    solver = laplacian.LaplacianSolver(graph)
    x = solver.solve(b)
    assert ("factor" in vars(solver)) == (most_iterations == 2)
    np.testing.assert_allclose(sparse.csgraph.laplacian(graph.weights) @ x, b, atol=1e-8)
