"""A program written for POT, run on monge by changing its import.

python examples/from_pot.py [PICTURE]
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.collections import LineCollection

from monge.compat import ot

rng = np.random.default_rng(0)
x, y = rng.normal(size=(30, 2)), rng.normal(size=(30, 2)) + np.array([5, 1])
y[:5, 1] += 6  # these have no counterpart in x
a, b, M = ot.unif(30), ot.unif(30), ot.dist(x, y)
plans = {
    "ot.emd": ot.emd(a, b, M),
    "ot.sinkhorn": ot.sinkhorn(a, b, M, reg=1),
    "ot.partial.partial_wasserstein": ot.partial.partial_wasserstein(a, b, M, m=25 / 30),
}

figure, panels = plt.subplots(1, 3, figsize=(10, 3.4), layout="constrained")
for axes, (name, plan) in zip(panels, plans.items(), strict=True):
    rows, columns = np.nonzero(plan > 1e-4)
    shades = np.minimum(30 * plan[rows, columns], 1)
    axes.add_collection(
        LineCollection(np.stack([x[rows], y[columns]], 1), color="0.4", alpha=shades)
    )
    for points in (x, y):
        axes.scatter(*points.T, s=18, zorder=2)
    axes.set(title=name, aspect="equal")
    axes.axis("off")
if len(sys.argv) > 1:
    figure.savefig(sys.argv[1], dpi=80)
else:
    plt.show()
