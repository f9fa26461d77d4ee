import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.linalg import expm
from scipy.sparse.csgraph import laplacian
from sklearn.datasets import load_digits, make_blobs, make_circles
from sklearn.utils.estimator_checks import parametrize_with_checks

from monge import graphs
from monge.graphs import (
    AutoClassifier,
    ConductanceClassifier,
    LaplaceClassifier,
    PoissonClassifier,
    StiefelClassifier,
    neighbor_graph,
)
from monge.io import load_model, save_model

KINDS = [
    AutoClassifier,
    ConductanceClassifier,
    StiefelClassifier,
    LaplaceClassifier,
    PoissonClassifier,
]
every_kind = pytest.mark.parametrize("kind", KINDS)


def few(truth, count, seed=0):
    rng, y = np.random.default_rng(seed), np.full(len(truth), -1)
    for label in np.unique(truth):
        y[rng.choice(np.flatnonzero(truth == label), count, replace=False)] = label
    return y


@pytest.fixture(scope="module")
def digits():
    X, truth = load_digits(return_X_y=True)
    return X, neighbor_graph(X), truth


@pytest.mark.slow
@parametrize_with_checks(
    [kind() for kind in KINDS],
    expected_failed_checks=lambda _: {"check_classifiers_classes": "-1 means no label"},
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_harmonic_scores_and_an_unreachable_edge():
    graph = nx.Graph([(0, 1), (1, 2), (2, 3), (3, 4), (5, 6)])
    model = LaplaceClassifier(affinity="precomputed").fit(graph, [0, -1, -1, -1, 1, -1, -1])
    np.testing.assert_allclose(model.scores_[:5, 1], [0, 0.25, 0.5, 0.75, 1])
    assert list(model.unreachable_) == [5, 6]
    assert list(model.transduction_[[0, 1, 3, 4, 5, 6]]) == [0, 0, 1, 1, -1, -1]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_identical_points_leave_the_graph_finite_and_whole(form):
    X = np.random.default_rng(0).normal(size=(32, 2))
    X[:12] = X[0]
    graph = neighbor_graph(form(X), 5)
    assert np.isfinite(graph.data).all() and graph.data.min() > 0
    model = ConductanceClassifier(n_neighbors=5).fit(form(X), {20: "a", 21: "b"})
    assert len(model.unreachable_) == 0 and len(set(model.transduction_[:12])) == 1
    assert list(ConductanceClassifier().fit(form(X[:3]), [-1, 7, -1]).transduction_) == [7] * 3


def test_neighbors_do_not_depend_on_unit_or_origin():
    X = np.random.default_rng(0).normal(size=(60, 20))
    for moved in (X * 1e-170, X * 1e170, X + 1e8):
        assert abs(neighbor_graph(moved) - neighbor_graph(X)).max() < 1e-6


@pytest.mark.parametrize("heat_time", [0, 0.7])
def test_scores_solve_one_against_all(case, heat_time, either_solver):
    weights = case[0]
    y = {0: 0, 1: 0, 7: 1, 12: {1, 2}, 19: 2}
    given = np.zeros((20, 3))
    given[[0, 1, 7, 12, 12, 19], [0, 0, 1, 1, 2, 2]] = [1, 1, 1, 0.5, 0.5, 1]
    measures = given / given.sum(0)
    sources = measures - (measures.sum(1, keepdims=True) - measures) / 2
    expected = np.linalg.pinv(laplacian(weights)) @ expm(-heat_time * laplacian(weights)) @ sources
    model = ConductanceClassifier(affinity="precomputed", heat_time=heat_time, tol=1e-10)
    model.fit(weights, y)
    np.testing.assert_allclose(
        model.scores_, expected - np.average(expected, 0, weights.sum(1)), atol=1e-8
    )
    assert model.transduction_[12] in (1, 2)


@pytest.mark.parametrize("solver", ["auto", "semismooth"])
@pytest.mark.parametrize(
    ("p", "value"), [(1, 10), (1.5, 3.498016), (5, 0.784866), (np.inf, 0.5)], ids=str
)
def test_scores_attain_the_conductance(karate, p, value, solver):
    model = ConductanceClassifier(p, affinity="precomputed", solver=solver, tol=1e-7)
    scores = model.fit(karate, {0: 0, 33: 1}).scores_[:, 0]
    i, j = sparse.triu(karate).coords
    energy = np.linalg.norm((scores[i] - scores[j]) / (scores[0] - scores[33]), p)
    assert energy == pytest.approx(value, abs=2e-6)


def test_poisson_learning_solves_its_equation_and_is_second_conductance(digits):
    _, graph, truth = digits
    y = few(truth, 3)
    scores = PoissonClassifier(affinity="precomputed").fit(graph, y).scores_
    sources = (np.eye(10)[y] - 0.1) * (y >= 0)[:, None]
    np.testing.assert_allclose(laplacian(graph) @ scores, sources, atol=1e-9)
    np.testing.assert_allclose(graph.sum(axis=1) @ scores, 0, atol=1e-8)
    own = ConductanceClassifier(affinity="precomputed").fit(graph, y).scores_
    np.testing.assert_allclose(3 * 9 / 10 * own, scores, atol=1e-9)


@pytest.mark.parametrize("kind", [ConductanceClassifier, StiefelClassifier, PoissonClassifier])
def test_digits_from_five_labels_each_and_new_points(digits, kind, tmp_path):
    X, _, truth = digits
    sizes = np.bincount(truth[::2])
    model = kind(class_sizes=sizes).fit(X[::2], few(truth[::2], 5))
    assert list(np.bincount(model.transduction_)) == list(sizes)
    assert np.mean(model.transduction_ == truth[::2]) > 0.9
    assert model.score(X[1::2], truth[1::2]) > 0.9
    confidence = model.label_distributions_.max(axis=1)
    right = model.transduction_ == truth[::2]
    assert right[confidence > np.median(confidence)].mean() > 0.99
    np.testing.assert_array_equal(model.label_distributions_.argmax(1), model.transduction_)
    save_model(model, tmp_path / "model.safetensors")
    loaded = load_model(tmp_path / "model.safetensors")
    np.testing.assert_array_equal(loaded.predict(X[1:99:2]), model.predict(X[1:99:2]))


@every_kind
@pytest.mark.parametrize("sizes", [None, [2, 3]])
def test_a_piece_with_no_label_changes_nothing_else(karate, kind, sizes):
    y = {0: "Hi", 33: "Officer"}
    alone = kind(affinity="precomputed", class_sizes=sizes).fit(karate, y)
    whole = sparse.block_diag([karate, [[0]], karate])
    model = kind(affinity="precomputed", class_sizes=sizes).fit(whole, y)
    np.testing.assert_array_equal(model.scores_[:34], alone.scores_)
    assert list(model.transduction_) == [*alone.transduction_, *[-1] * 35]
    assert list(model.unreachable_) == list(range(34, 69))
    assert not model.label_distributions_[34:].any()
    assert list(model.predict(np.eye(69)[[0, 40]])) == ["Hi", -1]


@pytest.mark.parametrize("kind", [*KINDS, lambda **settings: ConductanceClassifier(3, **settings)])
def test_a_piece_takes_the_classes_labelled_in_it(kind):
    graph = nx.MultiGraph()
    for piece in ("abcdefgh", "ijklmnop", "qrs"):
        nx.add_path(graph, piece)
    graph.add_edges_from(["aa", "ab", "hg"])
    graph.add_nodes_from("tu")
    y = {"a": 1, "h": 2, "i": 2, "p": 3, "r": 4, "t": 1}
    model = kind(affinity="precomputed").fit(graph, y)
    assert "".join(map(str, model.transduction_)) == "11112222222233334441-1"
    assert list(model.unreachable_) == ["u"]


@pytest.mark.parametrize(
    ("y", "expected"),
    [
        (["a", -1, -1, "b", -1], ["a", "a", "b", "b", -1]),
        (np.array(["a", -1, -1, "b", -1]), ["a", "a", "b", "b", -1]),
        (pd.Series(["NA", None, None, "007", None]), ["NA", "NA", "007", "007", -1]),
        (pd.Series([5, None, None, 9, None], dtype="Int64"), [5, 5, 9, 9, -1]),
        (pd.Categorical(["x", None, None, "y", None]), ["x", "x", "y", "y", -1]),
        ([-7.0, np.nan, -1, 0.0, np.nan], [-7, -7, 0, 0, -1]),
        ([True, None, None, False, None], [True, True, False, False, -1]),
        ([{"a"}, None, None, {"a", "b"}, set()], ["a", "a", "b", "b", -1]),
    ],
)
def test_any_label_values(y, expected):
    graph = nx.path_graph(4)
    graph.add_node(4)
    model = ConductanceClassifier(affinity="precomputed").fit(graph, y)
    assert list(model.transduction_) == expected


@pytest.mark.parametrize("slack", [0, 3, 0.25])
def test_sizes_as_counts_shares_or_names_with_slack(karate, slack):
    y = {0: "b", 33: "a"}
    for sizes in ([26, 8], [26 / 34, 8 / 34], {"b": 8, "a": 26}):
        model = ConductanceClassifier(
            affinity="precomputed", class_sizes=sizes, size_slack=slack, n_rounds=0
        )
        labels = model.fit(karate, y).transduction_
        assert np.sum(labels == "b") == 8 + {0: 0, 3: 3, 0.25: 2}[slack]


def test_sizes_that_the_pieces_rule_out_are_reported():
    graph = nx.disjoint_union(nx.path_graph(6), nx.path_graph(2))
    with pytest.warns(UserWarning, match="missed by 2 nodes"):
        model = ConductanceClassifier(affinity="precomputed", class_sizes=[4, 4])
        model.fit(graph, {0: 0, 7: 1})
    assert list(model.transduction_) == [0] * 6 + [1] * 2


@pytest.mark.parametrize(
    ("settings", "y", "message"),
    [
        ({}, [-1] * 34, "no labels"),
        ({}, [0, 1], "2 entries"),
        ({}, {"x": 1}, "not in the graph"),
        ({}, {0: "a", 1: 2}, "mixes text"),
        ({"p": 0}, {0: 1}, "p must"),
        ({"class_sizes": [1, 2, 3]}, {0: 0, 1: 1}, "3 entries"),
        ({"class_sizes": [1, -2]}, {0: 0, 1: 1}, "negative"),
        ({"class_sizes": {0: 1, 2: 1}}, {0: 0, 1: 1}, "has the classes"),
        ({"heat_time": 1e9}, {0: 0, 1: 1}, "heat_time"),
        ({"affinity": "rbf"}, {0: 1}, "affinity"),
    ],
)
def test_bad_input(karate, settings, y, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ConductanceClassifier(**{"affinity": "precomputed"} | settings).fit(karate, y)


def test_a_large_graph_takes_conjugate_gradients():
    X, truth = make_blobs(6000, 3, centers=4 * np.eye(3), random_state=0)
    y = few(truth, 3)
    model = LaplaceClassifier().fit(X, y)
    assert model.graph_.nnz > 2 * graphs._algebra.laplacian._MOST_FACTORED_EDGES
    assert np.abs((laplacian(model.graph_) @ model.scores_)[y < 0]).max() < 1e-7


def test_cora_from_five_labels_each(data):
    edges = pd.read_csv(data / "graphs" / "cora" / "edges.csv").to_numpy()
    truth = pd.read_csv(data / "graphs" / "cora" / "labels.csv").query("largest_component == 1")
    graph = nx.to_scipy_sparse_array(nx.Graph(edges.tolist()), nodelist=list(truth["node"]))
    truth = truth["label"].to_numpy()
    model = ConductanceClassifier(affinity="precomputed", class_sizes=np.bincount(truth))
    right = [model.fit(graph, few(truth, 5, seed)).transduction_ == truth for seed in range(5)]
    assert np.mean(right) > 0.75


@pytest.mark.parametrize("count", [1, 5, 35])
def test_the_automatic_choice_keeps_up_with_the_best_method(digits, count):
    _, graph, truth = digits

    def accuracy(kind):
        fits = (kind(affinity="precomputed").fit(graph, few(truth, count, s)) for s in range(3))
        return np.mean([model.transduction_ == truth for model in fits])

    best = max(map(accuracy, (ConductanceClassifier, LaplaceClassifier)))
    assert accuracy(AutoClassifier) > best - 0.005


def short_runs(length):
    """Along a path with short runs of classes, only the nearest labels tell."""
    truth = np.arange(3000) // length % 2 * (np.arange(3000) < 1500)
    y = np.where(np.random.default_rng(0).random(3000) < 0.6, truth, -1)
    return nx.path_graph(3000), y, truth


def test_the_blend_follows_short_runs_of_classes():
    graph, y, truth = short_runs(12)
    model = AutoClassifier(affinity="precomputed").fit(graph, y)
    assert np.mean(model.transduction_ == truth) > 0.98


def test_a_method_that_is_clearly_better_on_held_out_labels_is_chosen():
    graph, y, truth = short_runs(4)
    settings = {"affinity": "precomputed", "class_sizes": np.bincount(truth)}
    model, laplace = (one(**settings).fit(graph, y) for one in (AutoClassifier, LaplaceClassifier))
    assert model.method_ == "laplace" == max(model.validation_, key=model.validation_.get)
    np.testing.assert_array_equal(model.transduction_, laplace.transduction_)


def test_overlapping_classes_of_unequal_size_come_near_the_error_of_bayes_rule():
    excesses = []
    for rng in map(np.random.default_rng, range(6)):
        truth = (rng.random(600) < 0.15).astype(int)
        X = rng.normal(size=(600, 3)) + np.outer(truth, [3, 0, 0])
        by_bayes = 3 * X[:, 0] - 4.5 > np.log(0.85 / 0.15)
        model = AutoClassifier().fit(X, np.where(np.arange(600) < 60, truth, -1))
        excesses.append(np.mean((model.transduction_ != truth)[60:]) - np.mean(by_bayes != truth))
    assert np.mean(excesses) < 0.025


def test_a_label_on_a_hub_does_not_draw_the_other_class_to_it():
    blocks = nx.planted_partition_graph(2, 150, 0.04, 0.004, seed=0)
    blocks.add_edges_from((0, node) for node in range(1, 100))
    fits = (
        kind(affinity="precomputed").fit(blocks, {0: 0, 299: 1})
        for kind in (AutoClassifier, PoissonClassifier)
    )
    own, poisson = (np.mean(model.transduction_ == model.nodes_ // 150) for model in fits)
    assert own >= poisson > 0.7


def thin_classes(seed, n=400):
    """The classes differ in a ratio of two sizes, which is small beside the spread of the sizes."""
    rng, truth = np.random.default_rng(seed), np.arange(n) % 2
    shapes = np.outer(truth - 0.5, [1, -1, 0, 0, 0, 0]) + rng.normal(0, 0.2, (n, 6))
    return shapes + rng.normal(0, [4, 4, 2, 2, 2, 2], (n, 6))[:, [0, 0, 2, 3, 4, 5]], truth


@pytest.mark.parametrize("sizes", [None, [1, 1]])
@pytest.mark.parametrize("form", [np.array, sparse.csr_array, lambda X: 1e150 * (X + 1e4)])
def test_features_reveal_a_thin_direction_that_distances_miss(form, sizes):
    X, truth = thin_classes(0)
    y, points = few(truth, 15), form(X)
    by_graph = AutoClassifier(affinity="precomputed", class_sizes=sizes).fit(neighbor_graph(X), y)
    by_features = AutoClassifier(class_sizes=sizes).fit(points, y)
    assert np.mean(by_graph.transduction_ == truth) < 0.7
    assert np.mean(by_features.transduction_ == truth) > 0.9  # Bayes' rule gets 0.9998
    assert abs(points - form(X)).max() == 0
    new, truth = thin_classes(5)
    assert np.mean(by_features.predict(form(new)) == truth) > 0.9


def test_features_stay_with_their_rows_when_a_piece_has_no_label(tmp_path):
    X, truth = thin_classes(1)
    y = np.r_[np.full(20, -1), few(truth, 15)]
    model = AutoClassifier().fit(np.vstack([X[:20] + 1000, X]), y)
    assert list(model.unreachable_) == list(range(20))
    assert np.mean(model.transduction_[20:] == truth) > 0.9
    new, truth = thin_classes(5)
    save_model(model, tmp_path / "model")
    predicted = load_model(tmp_path / "model").predict(np.vstack([new[:3] + 1000, new]))
    assert list(predicted[:3]) == [-1] * 3
    assert np.mean(predicted[3:] == truth) > 0.9


def test_a_straight_border_is_not_trusted_between_rings():
    X, truth = make_circles(400, noise=0.1, factor=0.4, random_state=0)
    assert np.mean(AutoClassifier().fit(X, few(truth, 5)).transduction_ == truth) > 0.95
