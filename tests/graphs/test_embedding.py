import pickle

import networkx as nx
import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import laplacian
from scipy.spatial.distance import cdist, pdist
from sklearn.base import clone
from sklearn.datasets import load_digits

from monge.graphs import BeckmannEmbedding, beckmann
from monge.io import load_model, save_model

HISTOGRAMS = np.random.default_rng(0).dirichlet(np.full(20, 0.3), 12)


def true_distances(weights):
    return pdist(HISTOGRAMS, "mahalanobis", VI=np.linalg.pinv(laplacian(weights)))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_distances_are_exact(case, form):
    vectors = BeckmannEmbedding(case[0]).fit(form(HISTOGRAMS[:3])).transform(form(HISTOGRAMS))
    np.testing.assert_allclose(pdist(vectors), true_distances(case[0]), rtol=1e-10)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_a_sketch_is_as_close_as_its_width_promises(case, form, either_solver):
    sketch = BeckmannEmbedding(case[0], n_components=2000, random_state=0)
    errors = pdist(sketch.fit_transform(form(HISTOGRAMS))) / true_distances(case[0]) - 1
    assert np.abs(errors).max() < 4 / np.sqrt(2 * 2000)


def test_two_digits():
    grid, images = nx.grid_2d_graph(8, 8), load_digits().data[:2]
    distances = BeckmannEmbedding(grid, normalize=True).fit(images).pairwise(images)
    assert distances[0, 1] == pytest.approx(0.15833000, abs=1e-8)
    a, b = images / images.sum(axis=1, keepdims=True)
    assert beckmann(grid, a, b, p=1).value == pytest.approx(0.94112277, abs=1e-8)


def test_nearly_equal_histograms_keep_their_digits(case):
    weights, a, b = case
    distance = BeckmannEmbedding(weights).fit(HISTOGRAMS).pairwise([a], [a + 1e-10 * (b - a)])
    assert distance[0, 0] == pytest.approx(1e-10 * beckmann(*case).value, rel=1e-4)


def test_masses_must_agree_on_each_piece():
    graph = nx.Graph([(0, 1), (2, 3)])
    embedding = BeckmannEmbedding(graph).fit([[1, 0, 2, 0]])
    assert embedding.pairwise([[1, 0, 2, 0]], [[0, 1, 0, 2]]) == pytest.approx(np.sqrt(5))
    with pytest.raises(ValueError, match="row 1 of X has mass 2 on the connected piece"):
        embedding.transform([[1, 0, 2, 0], [2, 0, 1, 0]])
    with pytest.raises(ValueError, match="normalize=True"):
        BeckmannEmbedding(nx.path_graph(2)).fit([[1, 0], [0, 2]])


@pytest.mark.parametrize("n_components", [None, 5])
def test_cloning_pickling_and_saving(case, n_components, tmp_path):
    graph = sparse.csr_array(case[0])
    model = BeckmannEmbedding(graph, n_components=n_components, random_state=0).fit(HISTOGRAMS)
    save_model(model, tmp_path / "model.safetensors")
    loaded = load_model(tmp_path / "model.safetensors")
    vectors = model.transform(HISTOGRAMS)
    for copy in (loaded, pickle.loads(pickle.dumps(model)), clone(loaded).fit(HISTOGRAMS)):
        np.testing.assert_allclose(copy.pairwise(HISTOGRAMS), cdist(vectors, vectors))
    assert len(model.get_feature_names_out()) == vectors.shape[1]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_vectors_of_unit_length_give_cosines_about_the_mean(case, form):
    counts = np.vstack([HISTOGRAMS * np.arange(1, 13)[:, None], np.zeros(20)])
    vectors = BeckmannEmbedding(case[0], unit_length=True).fit_transform(form(counts))
    centered = HISTOGRAMS - HISTOGRAMS.mean(axis=0)
    products = centered @ np.linalg.pinv(laplacian(case[0])) @ centered.T
    cosines = products / np.sqrt(np.outer(*[products.diagonal()] * 2))
    np.testing.assert_allclose(vectors @ vectors.T, np.pad(cosines, (0, 1)), atol=1e-10)


def test_unit_length_takes_words_that_no_edge_reaches():
    graph = nx.union(nx.path_graph(300), nx.empty_graph([300]))
    texts = sparse.csr_array(([1, 2, 1, 3], ([0, 1, 2, 3], [0, 1, 299, 300])))
    distances = BeckmannEmbedding(graph, unit_length=True).fit(texts).pairwise(texts)
    assert distances[0, 1] < 0.5 < distances[0, 2] <= 2
