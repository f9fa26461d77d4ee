import networkx as nx
import numpy as np
import pytest

from monge.graphs._algebra import laplacian


@pytest.fixture(scope="session")
def karate():
    return nx.to_scipy_sparse_array(nx.karate_club_graph(), weight=None, dtype=float)


@pytest.fixture(params=range(3))
def case(request):
    """A connected graph of 20 nodes and about 45 weighted edges, and two measures."""
    rng = np.random.default_rng(request.param)
    graph = nx.gnm_random_graph(20, 28, seed=request.param)
    graph.add_edges_from(nx.path_graph(20).edges)
    weights = np.triu(nx.to_numpy_array(graph) * rng.uniform(0.5, 2, (20, 20)))
    return weights + weights.T, *rng.dirichlet(np.full(20, 0.3), 2)


@pytest.fixture(params=["factored", "iterative"])
def either_solver(request, monkeypatch):
    if request.param == "iterative":
        monkeypatch.setattr(laplacian, "_MOST_FACTORED_EDGES", 0)
