"""The graphs of the benchmarks, and draws of their labels."""

import numpy as np
import pandas as pd
from _harness import data_folder
from scipy import sparse
from sklearn import datasets

from monge.io.tables._graphs.features import feature_matrix

# No rule or weight was chosen on these tables.
HELD_OUT = ("iris", "diabetes", "hmda", "adult", "tecator", "emt")


def citations(name):
    """The largest connected piece and its labels, of which a few in CiteSeer are -1."""
    folder = data_folder() / "graphs" / name
    tails, heads = pd.read_csv(folder / "edges.csv").to_numpy().T
    nodes = pd.read_csv(folder / "labels.csv")
    graph = sparse.csr_matrix((np.ones(len(tails)), (tails, heads)), shape=(len(nodes),) * 2)
    kept = (nodes.get("largest_component", 0 * nodes["node"] + 1) == 1).to_numpy()
    return (graph + graph.T)[kept][:, kept], nodes["label"].to_numpy()[kept]


def mnist():
    stored = np.load(data_folder() / "graphs" / "mnist" / "knn10.npz")
    near, distances = stored["indices"], stored["distances"].astype(float)
    weights = np.exp(-4 * (distances / distances[:, -1:]) ** 2)
    graph = sparse.csr_matrix((weights.ravel(), near.ravel(), np.arange(0, near.size + 1, 10)))
    return (graph + graph.T) / 2, stored["labels"].astype(int)


def class_sizes(truth):
    return np.bincount(truth[truth >= 0])


def draw(truth, count, seed, spoil=None):
    """`count` labels of each class, or that share of all nodes if it is below 1.

    With "wrong", 40% move to another class. With "partial", each gains another as a candidate.
    """
    rng, k = np.random.default_rng(seed), truth.max() + 1
    if count < 1:
        known = rng.choice(np.flatnonzero(truth >= 0), int(count * len(truth)), replace=False)
    else:
        members = (np.flatnonzero(truth == label) for label in range(k))
        known = np.concatenate([rng.choice(nodes, count, replace=False) for nodes in members])
    y = np.full(len(truth), -1, dtype=object if spoil == "partial" else int)
    y[known] = truth[known]
    if spoil == "wrong":
        moved = rng.choice(known, round(0.4 * len(known)), replace=False)
        y[moved] = (truth[moved] + rng.integers(1, k, len(moved))) % k
    elif spoil == "partial":
        y[known] = [{own, (own + rng.integers(1, k)) % k} for own in truth[known]]
    return y


def accuracy(labels, truth, y):
    """In percent, on the nodes that came without a label."""
    scored = (y == -1) & (truth >= 0)
    return 100 * np.mean(labels[scored] == truth[scored])


def balanced_accuracy(labels, truth, y):
    """The mean over the classes of their accuracies."""
    classes = np.unique(truth[(y == -1) & (truth >= 0)])
    return np.mean([accuracy(labels, np.where(truth == one, one, -1), y) for one in classes])


def feature_tables():
    """Features as `monge label` prepares them, of at most 1,500 rows, and their labels."""
    for name, table, target in _tables():
        table = table.sample(min(len(table), 1500), random_state=0)
        truth = pd.factorize(table.pop(target), sort=True)[0]
        features, _ = feature_matrix(table.astype(str).mask(table.isna(), ""))
        yield name, (features, truth)


def _tables():
    def read(name):
        return pd.read_csv(data_folder() / name)

    def thirds(table, name):
        return table.assign(**{name: pd.qcut(table[name], 3, labels=False)}), name

    yield "wine", datasets.load_wine(as_frame=True).frame, "target"
    yield "breast cancer", datasets.load_breast_cancer(as_frame=True).frame, "target"
    yield "digits", datasets.load_digits(as_frame=True).frame, "target"
    yield "credit", read("tables/credit.csv"), "Status"
    yield "car", read("tables/car.csv"), "class"
    yield "concrete", *thirds(read("tables/concrete.csv"), "compressive_strength")
    # The rest are `HELD_OUT`.
    yield "iris", datasets.load_iris(as_frame=True).frame, "target"
    yield "diabetes", *thirds(datasets.load_diabetes(as_frame=True).frame, "target")
    yield "hmda", read("tables/hmda.csv"), "deny"
    yield "adult", read("tables/adult.csv.gz").drop(columns=["fnlwgt", "split"]), "income"
    yield "tecator", *thirds(read("tables/tecator.csv").drop(columns=["water", "protein"]), "fat")
    yield "emt", read("cytometry/emt.csv"), "samples"
