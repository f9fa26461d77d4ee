"""Match cells across two measurements that share no features, beside POT.

python examples/gromov_alignment.py [snare_seq.npz] [PICTURE]

The file holds chromatin and expression of the same 1,047 cells (SNARE-seq: Chen, Lake and Zhang,
2019, as prepared for SCOT by Demetci et al., 2022). Without it, a small data set is simulated.
The costs are SCOT's: the number of steps between cells in a graph of nearest neighbours.
"""

import sys
import time

import matplotlib.pyplot as plt
import numpy as np
import ot
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import normalize

import monge

NEIGHBOURS, EPSILON = 50, 0.005

arguments = sys.argv[1:]
rng = np.random.default_rng(0)
if arguments and arguments[0].endswith(".npz"):
    data = np.load(arguments.pop(0))
    chromatin, expression, types = data["chromatin"], data["expression"], data["cell_type"]
else:
    types = np.repeat([0, 1, 2], [70, 50, 30])
    states = 2 * np.eye(3)[types] + rng.normal(0, 0.5, (len(types), 3))
    chromatin, expression = (states @ rng.normal(size=(3, width)) for width in (19, 10))
# Shuffled, so that the order of the rows cannot give the answer away.
order = rng.permutation(len(types))
chromatin, expression = normalize(chromatin[order]), normalize(expression)


def graph_distances(cells):
    steps = shortest_path(kneighbors_graph(cells, NEIGHBOURS, metric="correlation"), directed=False)
    longest = steps[np.isfinite(steps)].max()
    return np.minimum(steps / longest, 1)


A, B = graph_distances(chromatin), graph_distances(expression)
methods = {
    "monge, exact": lambda: monge.solve_gromov(A, B, cost="precomputed").dense_plan(),
    "POT, exact": lambda: ot.gromov_wasserstein(A, B),
    "monge, entropic": lambda: monge.solve_gromov(
        A, B, cost="precomputed", epsilon=EPSILON
    ).dense_plan(),
    "POT, entropic": lambda: ot.gromov.entropic_gromov_wasserstein(A, B, epsilon=EPSILON, tol=1e-6),
}
view, colours = PCA(2).fit(expression), np.unique(types, return_inverse=True)[1]
figure, panels = plt.subplots(
    1, 5, figsize=(14, 3.1), layout="constrained", sharex=True, sharey=True
)
style = {"s": 5, "cmap": "tab10", "vmin": 0, "vmax": 9}
panels[0].scatter(*view.transform(expression).T, c=colours, **style)
panels[0].set(title="Measured expression", xticks=[], yticks=[])
print("| Method | CPU seconds | Loss | Cells nearer than the true partner | Right cell type |")
print("|---" * 5 + "|")
for axes, (name, method) in zip(panels[1:], methods.items(), strict=True):
    start = time.process_time()
    plan = method()
    seconds = time.process_time() - start
    loss = np.mean(A**2) + np.mean(B**2) - 2 * np.vdot(A @ plan, plan @ B)
    landed = plan @ expression / plan.sum(axis=1, keepdims=True)
    distances = cdist(landed, expression)
    nearer = np.mean(distances < distances[np.arange(len(order)), order, None])
    right = np.mean(types[distances.argmin(axis=1)] == types[order])
    print(f"| {name} | {seconds:.1f} | {loss:.4f} | {nearer:.0%} | {right:.0%} |")
    axes.scatter(*view.transform(landed).T, c=colours[order], **style)
    axes.set(title=f"From chromatin: {name}")
if arguments:
    figure.savefig(arguments[0], dpi=80)
else:
    plt.show()
