"""How mass crosses a grid with a wall in it, for three orders of the Beckmann distance.

python examples/beckmann_flows.py [PICTURE]
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.collections import LineCollection
from scipy.spatial.distance import cdist

from monge.graphs import beckmann

cells = np.indices((19, 15)).reshape(2, -1).T
cells = cells[(cells[:, 0] != 9) | np.isin(cells[:, 1], [2, 8, 9, 10])]
grid = cdist(cells, cells) == 1
a, b = (np.all(np.abs(cells - center) <= 1, axis=1) / 9 for center in ([3, 6], [15, 6]))

figure, panels = plt.subplots(1, 3, figsize=(12, 3.7), layout="constrained")
for axes, p in zip(panels, (1, 2, 8), strict=True):
    solution = beckmann(grid, a, b, p=p)
    flow = solution.flow.tocoo()
    axes.add_collection(LineCollection(cells[np.argwhere(grid)], colors="0.9", linewidths=0.6))
    axes.add_collection(LineCollection(cells[np.transpose(flow.coords)], linewidths=9 * flow.data))
    axes.scatter(*cells[a > 0].T, c="black", s=18, zorder=3)
    axes.scatter(*cells[b > 0].T, c="crimson", s=18, zorder=3)
    axes.set(title=f"p = {p}: {solution.value:.3g}", aspect="equal")
    axes.axis("off")
if len(sys.argv) > 1:
    figure.savefig(sys.argv[1], dpi=80)
else:
    plt.show()
