"""Stored data keeps opening: models saved by earlier versions still give what they gave then.

`python -m tests.compatibility.test_saved_models` saves the kinds that have no file yet, and never
replaces one. The analyses, bridges, Deep Set LOT and the two-sample test keep theirs beside their
own tests.
"""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from safetensors import safe_open
from sklearn.pipeline import make_pipeline

from monge import clouds, graphs
from monge.cluster import LINSCAN
from monge.io import load_model, save_model
from monge.manifold import ManifoldRegressor
from monge.neural import ReLUAttentionRegressor, TimeCourse
from monge.tables import OTClean
from tests.clouds.warp.specimens import leaf

FORMAT_1, FORMAT_2 = (Path(__file__).with_name(name) for name in ("saved", "saved_format_2"))
# Formulas, since NumPy does not promise that a seed keeps its numbers.
STEPS = np.arange(120)
POINTS = np.c_[np.cos(0.37 * STEPS), np.sin(0.37 * STEPS) * (1 + 0.1 * np.sin(STEPS**2))]
CLOUDS = [POINTS[start::4] * [2 + start, 1] + POINTS[start::4] ** 2 for start in range(4)]
LABELS = np.where(STEPS < 12, POINTS[:, 0] > 0, -1)
TABLE = pd.DataFrame(
    {
        "x": STEPS % 2,
        "y": 10.0 * (STEPS % 2 + STEPS % 3 > 1) + STEPS % 3,
        "z": np.where(STEPS < 60, "a", "b"),
    }
)[STEPS % 8 > 0]
PATH = np.eye(5, k=1) + np.eye(5, k=-1)

PREPARED = clouds.Subsample(20, method="farthest"), clouds.Arcsinh(), clouds.Normalize()
KINDS = {
    "lot": (
        make_pipeline(*PREPARED, clouds.Align(n_points=12), clouds.LOTEmbedding(6)),
        [CLOUDS],
        lambda model: model.transform(CLOUDS),
    ),
    "sliced": (clouds.SlicedEmbedding(n_slices=2), [CLOUDS], lambda model: model.transform(CLOUDS)),
    "populations": (
        clouds.PopulationEmbedding(4),
        [CLOUDS],
        lambda model: model.transform(CLOUDS),
    ),
    "warp": (
        clouds.TemplateWarp(n_points=64, random_state=0),
        [[leaf(0.1), leaf(0.2), leaf(0.3, 1.1)]],
        lambda model: model.inverse_transform(model.transform([leaf(0.25)]))[0].points,
    ),
    "moments": (clouds.MomentEmbedding(), [CLOUDS], lambda model: model.transform(CLOUDS)),
    **{
        name.lower(): (
            getattr(graphs, f"{name}Classifier")(n_neighbors=5),
            [POINTS[:50], LABELS[:50]],
            lambda model: model.predict_proba(POINTS[50:70]),
        )
        for name in ("Auto", "Conductance", "Stiefel", "Laplace", "Poisson")
    },
    "beckmann": (
        graphs.BeckmannEmbedding(PATH),
        [np.eye(5)],
        lambda model: model.transform(np.eye(5)),
    ),
    "otclean": (
        OTClean("x", "y", "z", bins={"y": [5]}, random_state=0),
        [TABLE],
        lambda model: (model.transform(TABLE).y > 5).to_numpy(),
    ),
    "otclean_map": (
        OTClean("x", "y", random_state=0),
        [TABLE.assign(y=TABLE.y + POINTS[TABLE.index, 0])],
        lambda model: np.array(model.transform(TABLE.assign(y=TABLE.y + 0.123)).y),
    ),
    "linscan": (
        LINSCAN(n_resamples=5),
        [np.c_[STEPS, 0.5 * STEPS + np.sin(STEPS**2)]],
        lambda model: np.r_[model.labels_, model.lineaments_[0].strike_interval],
    ),
    "manifold": (
        ManifoldRegressor(),
        [POINTS, POINTS[:, 0] ** 2],
        lambda model: model.predict(POINTS[:20]),
    ),
    "manifold_directions": (
        ManifoldRegressor(directions=True, n_centers=5),
        [POINTS, POINTS[:, 0] ** 2],
        lambda model: model.predict(POINTS[:20]),
    ),
    "time_course": (
        TimeCourse(),
        [POINTS + STEPS[:, None] % 3, STEPS % 3],
        lambda model: model.predict(0.5),
    ),
    "relu": (
        ReLUAttentionRegressor(depth=1, n_steps=5),
        [POINTS, POINTS[:, 0] ** 2],
        lambda model: model.predict(POINTS[:20]),
    ),
}


def files_of(kinds):
    """Every kind in format 2, and those that are as old in format 1."""
    paths = [folder / f"{name}.safetensors" for folder in (FORMAT_1, FORMAT_2) for name in kinds]
    paths = [path for path in paths if path.parent == FORMAT_2 or path.exists()]
    return pytest.mark.parametrize("path", paths, ids=lambda p: f"{p.parent.name}/{p.stem}")


def saved_again(model, folder):
    """In today's format, which names no private module and finds no attribute undeclared."""
    path = folder / "again.safetensors"
    save_model(model, path)
    with safe_open(path, "numpy") as file:
        assert not re.search(r'monge\.[\w.]*\b_|"extra"', file.metadata()["model"])
    return load_model(path)


@files_of(KINDS)
def test_a_saved_model_gives_what_it_gave(path, tmp_path):
    use, expected = KINDS[path.stem][2], np.load(path.with_suffix(".npy"))
    assert np.ptp(expected.astype(float)) > 0
    np.testing.assert_allclose(use(load_model(path)), expected, atol=1e-5)
    np.testing.assert_allclose(use(saved_again(load_model(path), tmp_path)), expected, atol=1e-5)


if __name__ == "__main__":
    for name, (model, data, use) in KINDS.items():
        if not (path := FORMAT_2 / f"{name}.safetensors").exists():
            save_model(model.fit(*data), path)
            np.save(path.with_suffix(".npy"), use(model))
