"""What each example is there to show, as a condition on the variables that it ends with.

Networks train for a few steps only in these tests, so their examples are held to what is true of
any weights, and to their baselines. tests/neural holds the networks to known answers.
"""

import numpy as np
from scipy.spatial.distance import pdist
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier

import monge


def beckmann_flows(v):
    flow = v.solution.flow
    return np.allclose(flow.sum(axis=1) - flow.sum(axis=0), v.a - v.b, atol=1e-6)


def bridge_cells(v):
    errors = {
        name: np.linalg.norm(guess.mean() - v.after.mean()) for name, guess in v.guesses.items()
    }
    return errors["mean shift"] < errors["unchanged"] and np.isfinite(errors["ENOT"])


def bridge_digits(v):
    shares = {
        name: np.mean(v.reader.predict(v.flat(images)) == 3) for name, images in v.turned.items()
    }
    return shares["entropic map"] > 0.8 > shares["unchanged"]


def colour_transfer(v):
    means = v.recoloured.mean(axis=0), v.target.mean(axis=0)
    return np.allclose(*means) and np.allclose(
        v.recoloured.std(axis=0), v.target.std(axis=0), rtol=0.02
    )


def from_pot(v):
    whole, part = v.plans["ot.emd"], v.plans["ot.partial.partial_wasserstein"]
    return np.isclose(part.sum(), 25 / 30) and part[:, :5].sum() < whole[:, :5].sum() / 2


def lot_shapes(v):
    return cross_val_score(KNeighborsClassifier(3), v.vectors, v.labels).mean() > 0.8


def particles_chemotaxis(v):
    ends = v.quick.snapshots[-1], v.full.snapshots[-1]
    return monge.wasserstein(*ends) < 0.25 * monge.wasserstein(v.full.snapshots[0], ends[1])


CLAIMS = {
    "attention_probe": lambda v: (
        v.means["distance"].min() < np.mean([probe.uniform_distance for probe in v.probes])
    ),
    "beckmann_flows": beckmann_flows,
    "bridge_adaptation": lambda v: v.scores["entropic map"] > v.scores["unmoved"],
    "bridge_cells": bridge_cells,
    "bridge_digits": bridge_digits,
    "bridge_swiss_roll": lambda v: pdist(v.paths[:, 0]).max() == 0 < pdist(v.paths[:, -1]).min(),
    "colour_transfer": colour_transfer,
    "deep_set_lot": lambda v: v.classifier.normalize_ and len(set(v.odds)) == 30,
    "esp_attention": lambda v: abs(v.least - 1) < 1e-3 and abs(v.most - 1) < 1e-3 and v.leak < 1e-3,
    "from_pot": from_pot,
    "graph_labels": lambda v: np.mean(v.labels == v.truth) > 0.8,
    "gromov_alignment": lambda v: (
        v.methods["monge, exact"]()[np.arange(len(v.order)), v.order].sum() > 5 / len(v.order)
    ),
    "linscan_crossing": lambda v: v.score > 0.7,
    "lot_shapes": lot_shapes,
    "noisy_manifold": lambda v: (
        v.gap < 1e-6 and np.mean((v.exported - v.truth[v.test]) ** 2) < 0.01
    ),
    "otclean_hours": lambda v: v.nats < 0.002 and v.cleaner.changed_share_ < 0.3,
    "particles_chemotaxis": particles_chemotaxis,
    "stiefel_digits": lambda v: v.wrong.mean() < 0.2,
    "transport_transformer": lambda v: v.errors[-1] < 1e-3,
    "two_sample": lambda v: v.result.pvalue < 0.05,
}
