"""Learning from few labels, and transport distances, on a graph.

A graph is a SciPy sparse matrix, a dense one, or a NetworkX graph with optional "weight" values.
"""

from monge.graphs._auto import AutoClassifier
from monge.graphs._baselines import LaplaceClassifier, PoissonClassifier
from monge.graphs._conductance import ConductanceClassifier
from monge.graphs._distances import FlowSolution, beckmann, conductance
from monge.graphs._embedding import BeckmannEmbedding
from monge.graphs._neighbors import neighbor_graph
from monge.graphs._resistance import (
    BenamouBrenierPath,
    access_times,
    benamou_brenier_path,
    effective_resistance,
    wasserstein_bounds,
)
from monge.graphs._stiefel import StiefelClassifier
from monge.graphs._suggest import suggest_labels

__all__ = [
    "AutoClassifier",
    "BeckmannEmbedding",
    "BenamouBrenierPath",
    "ConductanceClassifier",
    "FlowSolution",
    "LaplaceClassifier",
    "PoissonClassifier",
    "StiefelClassifier",
    "access_times",
    "beckmann",
    "benamou_brenier_path",
    "conductance",
    "effective_resistance",
    "neighbor_graph",
    "suggest_labels",
    "wasserstein_bounds",
]
