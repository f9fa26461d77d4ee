"""Label two moons and a blob from three labels a class, one of them wrong.

python examples/graph_labels.py [PICTURE]
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_moons

from monge.graphs import ConductanceClassifier, LaplaceClassifier

rng = np.random.default_rng(0)
moons, sides = make_moons(2400, noise=0.13, random_state=0)
X = np.vstack([moons, rng.normal([1.9, 1.15], 0.22, (600, 2))])
truth = np.r_[sides, np.full(600, 2)]
y = np.full(len(X), -1)
for label in range(3):
    y[rng.choice(np.flatnonzero(truth == label), 3, replace=False)] = label
y[np.argmax(y == 0)] = 2

models = {
    "Laplace learning": LaplaceClassifier(),
    "2-conductance": ConductanceClassifier(),
    "2-conductance with class sizes": ConductanceClassifier(class_sizes=[0.4, 0.4, 0.2]),
}
colors = np.array(["tab:blue", "tab:orange", "tab:green", "silver"])
figure, panels = plt.subplots(1, 3, figsize=(12, 3.4), layout="constrained")
for axes, (name, model) in zip(panels, models.items(), strict=True):
    labels = model.fit(X, y).transduction_
    axes.scatter(*X.T, c=colors[labels], s=4)
    axes.scatter(*X[y >= 0].T, c=colors[y[y >= 0]], s=110, edgecolors="black", linewidths=1.5)
    axes.set(title=f"{name}: {np.mean(labels == truth):.0%}", aspect="equal")
    axes.axis("off")
if len(sys.argv) > 1:
    figure.savefig(sys.argv[1], dpi=80)
else:
    plt.show()
