from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
from scipy.sparse.csgraph import laplacian

from monge import ConvergenceWarning
from monge.graphs import LaplaceClassifier, StiefelClassifier, suggest_labels

Y = {0: 0, 33: 1}


def fit(graph, y=Y, **settings):
    return StiefelClassifier(affinity="precomputed", **settings).fit(graph, y)


def energy(graph, model):
    return np.trace(model.scores_.T @ (laplacian(graph) @ model.scores_))


def test_energies_and_constraints_on_the_karate_club(karate, either_solver):
    start, end = fit(karate, max_iter=0), fit(karate, tol=1e-7)
    assert energy(karate, start) == pytest.approx(47.058204, rel=1e-3)
    assert energy(karate, end) == pytest.approx(36.431725, abs=1e-6)
    for scores in (start.scores_, end.scores_):
        np.testing.assert_array_equal(scores[[0, 33]], np.eye(2))
        np.testing.assert_allclose(scores.sum(axis=0), 0, atol=1e-12)
        np.testing.assert_allclose(scores.T @ scores, 17 * np.eye(2), atol=1e-12)


def test_the_energy_falls_and_a_miss_warns(karate):
    with pytest.warns(ConvergenceWarning, match="raise max_iter"):
        energies = [energy(karate, fit(karate, max_iter=n, tol=1e-14)) for n in range(3)]
    assert all(later < earlier for earlier, later in pairwise(energies))


@pytest.mark.parametrize("n_labels", [17, 33, 34])
def test_many_labels_get_laplace_learning(karate, n_labels):
    y = {node: node % 2 for node in range(n_labels)}
    expected = LaplaceClassifier(affinity="precomputed").fit(karate, y).scores_
    np.testing.assert_allclose(fit(karate, y).scores_, expected)


@pytest.mark.parametrize("make", [nx.complete_graph, nx.star_graph, nx.cycle_graph, nx.path_graph])
@pytest.mark.parametrize("n", [5, 6, 40])
@pytest.mark.filterwarnings("error")
def test_symmetric_graphs_meet_the_constraints(make, n):
    scores = fit(make(n), {1: 0, 2: 1}).scores_
    np.testing.assert_allclose(scores.T @ scores, len(scores) / 2 * np.eye(2), atol=1e-9)


def test_partial_labels_are_refused(karate):
    with pytest.raises(ValueError, match="partial labels"):
        fit(karate, {0: {0, 1}, 33: 1})


def test_suggestions_follow_the_times_of_stopped_walks(case, either_solver):
    weights, known = case[0], [0]
    degrees = weights.sum(axis=1)
    for _ in range(4):
        steps, times = weights / degrees[:, None] / (1 + 5 / 20), np.zeros(20)
        for _ in range(200):
            times = 1 + steps @ times
            times[known] = 0
        known.append(np.argmax(degrees * times**2))
    assert list(suggest_labels(weights, {0: "a"}, 4)) == known[1:]


def test_a_long_tail_does_not_draw_suggestions_from_large_classes():
    graph = nx.ring_of_cliques(6, 15)
    nx.add_path(graph, [3, *range(100, 160)])
    assert {node // 15 for node in suggest_labels(graph, {0: "a"}, 5)} == {1, 2, 3, 4, 5}


def test_a_large_piece_with_no_label_comes_first_and_a_small_one_late():
    graph = nx.union_all([nx.path_graph(30), nx.star_graph(40), nx.path_graph(2)], rename="pst")
    chosen = list(suggest_labels(graph, {"p0": 1}, 72))
    assert chosen[0] == "s0" and chosen[1].startswith("p")
    assert set(chosen) == set(graph) - {"p0"}
    assert suggest_labels(graph, {}, 1)[0] == "s0"
    with pytest.raises(ValueError, match="only 72"):
        suggest_labels(graph, {"p0": 1}, 73)
