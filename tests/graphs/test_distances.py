import networkx as nx
import numpy as np
import ot
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import linprog
from scipy.sparse.csgraph import laplacian, shortest_path

from monge import ConvergenceError, InfeasibleError, graphs
from monge.graphs import beckmann, conductance

inf = np.inf
ORDERS = [1, 1.5, 2, 3, 5, inf]


def weighted_norm(values, weights, p):
    values = np.abs(values)
    if p == inf:
        return (weights * values).max()
    return values.max() * (weights @ (values / values.max()) ** p) ** (1 / p)


def certify(weights, a, b, p, solution, *, tolerance=2e-8):
    """A feasible flow and a potential that meet in Hölder's inequality prove a Beckmann value."""
    i, j = np.nonzero(np.triu(weights))
    flow = solution.flow.toarray()
    assert flow.min() >= 0 and not flow[weights == 0].any()
    np.testing.assert_allclose(flow.sum(1) - flow.sum(0), a - b, atol=1e-12 * a.sum())
    cost = weighted_norm((flow - flow.T)[i, j], 1 / weights[i, j], p)
    q = inf if p == 1 else 1 / (1 - 1 / p)
    drops = solution.potential[i] - solution.potential[j]
    drops *= weights[i, j] ** (1 if p == inf else 1 / p)
    assert solution.value == pytest.approx(cost, rel=1e-10)
    assert weighted_norm(drops, np.ones(len(i)), q) == pytest.approx(1, rel=1e-10)
    assert solution.potential @ (a - b) == pytest.approx(cost, rel=tolerance)


@pytest.mark.parametrize("solver", ["auto", "semismooth"])
@pytest.mark.parametrize(
    ("p", "expected"),
    list(zip(ORDERS, [10, 3.498016, 1.984962, 1.153559, 0.784866, 0.5], strict=True)),
)
def test_conductances_of_the_karate_club(karate, p, expected, solver):
    solution = conductance(karate, {0: 1}, {33: 1}, p=p, solver=solver)
    assert solution.value == pytest.approx(expected, abs=1e-6)
    assert solution.gap <= 1e-8
    assert solution.potential[0] - solution.potential[33] == pytest.approx(1)
    assert solution.potential.mean() == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize(
    ("p", "expected"), [(1, 2), (1.5, 0.866883), (2, 0.503788), (3, 0.285876), (inf, 0.1)]
)
def test_beckmann_distances_of_the_karate_club(karate, p, expected):
    assert beckmann(karate, {0: 1}, {33: 1}, p=p).value == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("p", [*ORDERS, 1.02, 1.2, 12, 60])
def test_beckmann_carries_its_certificate(case, p, either_solver):
    certify(*case, p, beckmann(*case, p=p))


@pytest.mark.parametrize("solver", ["auto", "semismooth"])
@pytest.mark.parametrize("p", ORDERS)
def test_conductance_is_the_inverse_of_the_dual_distance(case, p, solver):
    weights, a, b = case
    q = inf if p == 1 else 1 / (1 - 1 / p)
    dual = weights if p in (1, inf) else weights ** (q - 1)
    solution = conductance(weights, a, b, p=p, solver=solver)
    assert solution.value * beckmann(dual, a, b, p=q).value == pytest.approx(1, rel=3e-8)


@pytest.mark.slow
@given(
    st.integers(0, 2**32),
    st.integers(2, 14),
    st.sampled_from([0.0, 0.2, 0.8]),
    st.sampled_from([0, 3]),
    st.sampled_from(ORDERS),
)
def test_drawn_graphs_with_ties_wide_weights_and_trees(seed, n, density, decades, p):
    rng = np.random.default_rng(seed)
    linked = np.triu(rng.random((n, n)) < density, 1)
    linked[rng.integers(np.arange(1, n)), np.arange(1, n)] = True
    weights = linked * 10 ** rng.uniform(-decades, decades, (n, n))
    weights += weights.T
    a = np.r_[1.0 + n, rng.integers(0, 2, n - 1)]
    certify(weights, a, a[::-1], p, beckmann(weights, a, a[::-1], p=p))


def test_first_order_is_transport_along_shortest_paths(case):
    lengths, a, b = case
    expected = ot.emd2(a, b, shortest_path(lengths))
    assert beckmann(*case, p=1, edge_values="length").value == pytest.approx(expected, rel=1e-12)


def test_second_order_is_the_pseudo_inverse(case, either_solver):
    weights, a, b = case
    expected = (a - b) @ np.linalg.pinv(laplacian(weights)) @ (a - b)
    assert beckmann(*case).value ** 2 == pytest.approx(expected, rel=1e-10)


def test_first_conductance_is_the_minimum_cut(case):
    cut = nx.minimum_cut_value(nx.from_numpy_array(case[0]), 0, 19, capacity="weight")
    assert conductance(case[0], {0: 1}, {19: 1}, p=1).value == pytest.approx(cut, rel=1e-12)


@pytest.mark.parametrize("p", [1, 1.5, 3, inf])
def test_a_long_path_needs_no_iterations(p):
    rng = np.random.default_rng(0)
    costs, (a, b) = rng.uniform(1, 2, 49_999), rng.dirichlet(np.ones(50_000), 2)
    path = sparse.diags_array([costs, costs], offsets=[1, -1])
    solution = beckmann(path, a, b, p=p, edge_values="length")
    assert solution.value == pytest.approx(weighted_norm(np.cumsum(a - b)[:-1], costs, p))
    assert solution.n_iter == 0


@pytest.mark.parametrize("p", ORDERS)
@pytest.mark.parametrize(("weight", "mass"), [(1e-40, 1e60), (1e40, 1e-60)])
def test_units_do_not_matter(case, p, weight, mass):
    weights, a, b = case
    factor = mass * weight ** (-1 if p == inf else -1 / p)
    scaled = beckmann(weights * weight, a * mass, b * mass, p=p).value
    assert scaled / factor == pytest.approx(beckmann(*case, p=p).value, rel=2e-8)


@pytest.mark.parametrize("p", ORDERS)
def test_pieces_with_equal_masses_are_solved_together(case, p):
    weights, a, b = case
    both = sparse.block_diag([weights, [[0]], 3 * weights, weights]).toarray()
    a, b = np.r_[a, 1, 2 * b, 0 * a], np.r_[b, 1, 2 * a, 0 * b]
    certify(both, a, b, p, beckmann(both, a, b, p=p))


def test_mass_cannot_cross_between_pieces():
    graph = nx.Graph([("a", "b"), ("c", "d")])
    with pytest.raises(InfeasibleError, match="around node 'a'"):
        beckmann(graph, {"a": 1}, {"d": 1})
    apart = conductance(graph, {"a": 1}, {"d": 1})
    assert apart.value == 0
    np.testing.assert_allclose(apart.potential, [0.5, 0.5, -0.5, -0.5])
    resistances = graphs.effective_resistance(graph, [("a", "b"), ("a", "c"), ("d", "d")])
    np.testing.assert_allclose(resistances, [1, inf, 0])


def test_equal_and_nearly_equal_measures(case):
    weights, a, b = case
    assert beckmann(weights, a, a, p=1.5).value == 0
    with pytest.raises(InfeasibleError, match="a equals b"):
        conductance(weights, a, a)
    near = beckmann(weights, a, a + 1e-9 * (b - a)).value
    assert near == pytest.approx(1e-9 * beckmann(*case).value, rel=1e-6)


def test_repeated_edges_and_loops():
    graph = nx.MultiGraph()
    graph.add_weighted_edges_from([(0, 1, 2), (1, 0, 3), (1, 1, 7)])
    assert beckmann(graph, [1, 0], [0, 1], p=1).value == pytest.approx(1 / 5)
    assert beckmann(graph, [1, 0], [0, 1], p=1, edge_values="length").value == pytest.approx(2)


def test_one_way_edges_keep_their_weight(case):
    weights, a, b = case
    with pytest.warns(UserWarning, match="made symmetric"):
        assert beckmann(np.triu(weights), a, b).value == pytest.approx(beckmann(*case).value)


@pytest.mark.parametrize("bad", [-1, np.nan, inf])
def test_bad_weights_are_named(bad):
    graph = nx.Graph([("a", "b", {"weight": 1}), ("b", "c", {"weight": bad})])
    with pytest.raises(ValueError, match="from 'b' to 'c'"):
        beckmann(graph, {"a": 1}, {"c": 1})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"p": 0.5}, "p must"),
        ({"b": {33: 2}}, "equal totals"),
        ({"b": {34: 1}}, "not in the graph"),
        ({"a": [1]}, "shape"),
        ({"edge_values": "cost"}, "edge_values"),
        ({"graph": np.ones((3, 2))}, "square"),
    ],
)
def test_bad_arguments(karate, change, message):
    with pytest.raises(ValueError, match=message):
        beckmann(**{"graph": karate, "a": {0: 1}, "b": {33: 1}} | change)


def test_a_missed_tolerance_raises_with_the_last_answer(karate, monkeypatch):
    monkeypatch.setattr(graphs._programs.newton, "_MOST_STEPS", 1)
    with pytest.raises(ConvergenceError) as caught:
        beckmann(karate, {0: 1}, {33: 1}, p=3)
    last = caught.value.solution
    assert last.value * (1 - last.gap) < 0.285876 < last.value


@pytest.mark.parametrize("weak", [1e-6, 1e-13, 1e-30])
def test_a_weak_bridge_gives_the_right_value_or_an_error(weak):
    graph = nx.barbell_graph(5, 0)
    graph[4][5]["weight"] = weak
    try:
        value = beckmann(graph, {4: 1}, {5: 1}).value
    except ConvergenceError:
        assert weak < 1e-12
    else:
        assert value**2 == pytest.approx(1 / weak, rel=1e-7)


def test_resistance_and_hitting_times(case, either_solver):
    weights = case[0]
    walk = weights / weights.sum(1, keepdims=True)
    to_first = np.linalg.solve(np.eye(19) - walk[1:, 1:], np.ones(19))[-1]
    to_last = np.linalg.solve(np.eye(19) - walk[:-1, :-1], np.ones(19))[0]
    assert graphs.access_times(weights, {0: 1}, {19: 1}) == pytest.approx((to_last, to_first))
    (resistance,) = graphs.effective_resistance(weights, [(0, 19)])
    assert resistance == pytest.approx((to_first + to_last) / weights.sum())


def test_access_times_solve_the_stopping_program(case):
    weights, a, b = case
    balance = np.eye(20) - (weights / weights.sum(1, keepdims=True)).T
    expected = [linprog(np.ones(20), A_eq=balance, b_eq=r).fun for r in (a - b, b - a)]
    assert graphs.access_times(*case) == pytest.approx(expected)
    assert weights.sum() * beckmann(*case).value ** 2 <= sum(expected)


@pytest.mark.parametrize("p", [1.5, 2, 3])
def test_bounds_hold_and_are_attained_on_a_path(case, p):
    lower, upper = graphs.wasserstein_bounds(*case, p=p)
    assert lower <= beckmann(*case, p=1).value <= upper
    path = nx.path_graph(9)
    assert graphs.wasserstein_bounds(path, {0: 1}, {1: 1}, p=p)[0] == pytest.approx(1)
    assert graphs.wasserstein_bounds(path, {0: 1}, {8: 1}, p=p)[1] == pytest.approx(8)


def test_the_path_of_least_action(case):
    weights, a, b = case
    path = graphs.benamou_brenier_path(*case, n_steps=4)
    inverse = np.linalg.pinv(laplacian(weights))

    def action(measures):
        return sum(4 * step @ inverse @ step for step in np.diff(measures, axis=0))

    np.testing.assert_allclose(path.measures[[0, -1]], [a, b])
    assert action(path.measures) == pytest.approx(path.action)
    detour = path.measures + np.outer(path.times * (1 - path.times), 0.05 - a)
    assert action(detour) > path.action
    np.testing.assert_allclose(path.flow.sum(0) - path.flow.sum(1), b - a, atol=1e-12)
