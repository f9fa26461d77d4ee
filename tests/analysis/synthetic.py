"""Small studies whose answers are known, and a way to run the command in this process."""

import io
import json
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

import flowio
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.transform import Rotation

from monge import Cloud
from monge.analysis.scoring._cross_validation import by_vectors, cross_validate, make_folds
from monge.cli import main
from monge.io import write_cloud
from monge.study._design import Design

QUICK = ("--reference-points", 12, "--permutations", 19)
CHANNELS = ["Time", "Event_length", "Pd102Di", "Nd142Di", "Sm147Di", "Er168Di", "Ir191Di"]
STAINS = ["", "", "BC1", "CD3", "CD20", "pErk", "DNA1"]


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    @property
    def error(self):
        """The one line with which bad input must end."""
        assert (self.status, self.out) == (2, ""), self
        (line,) = self.err.splitlines()
        assert line.startswith("error: ")
        return line


def monge(*arguments):
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as stop:
        main([str(argument) for argument in arguments])
    return Result(stop.value.code, out.getvalue(), err.getvalue())


def analyze(folder, *arguments):
    """Analyse quickly into the folder "out" beside the study."""
    return monge("analyze", folder, "--out", folder.parent / "out", "--json", *QUICK, *arguments)


def design_of(values, n_classes, groups, **more):
    classes = n_classes and [f"class {code}" for code in range(n_classes)]
    return Design("label", np.arange(len(values)), classes, values, groups, **more)


def held_out(vectors, design):
    return cross_validate(by_vectors(vectors, design), design, make_folds(design, None, 0))


def read_csv(path):
    return pd.read_csv(path, keep_default_na=False, dtype={"label": str, "prediction": str})


def write_labels(folder, **columns):
    pd.DataFrame(columns).to_csv(folder / "labels.csv", index=False)
    return folder / "labels.csv"


def write_blobs(folder, shifts, *, names=None, seed=0):
    """A CSV cloud for each shift: 30 normal points in the plane, moved along the first axis."""
    rng = np.random.default_rng(seed)
    names = names or [f"s{i:02}.csv" for i in range(len(shifts))]
    for name, shift in zip(names, shifts, strict=True):
        points = rng.normal(size=(30, 2)) + np.array([shift, 0])
        write_cloud(Cloud(points, feature_names=["u", "v"]), folder / name)
    return names


def two_classes(folder, labels=("near", "far")):
    """Write eight clouds and their table; return the flags that name it."""
    names = write_blobs(folder, [0, 6] * 4)
    return "--labels", write_labels(folder, file=names, kind=list(labels) * 4)


def hill(height, rng):
    """A mesh with no symmetry: a slanted patch with a bump off its centre."""
    u, v = (axis.ravel() for axis in np.mgrid[0:1:12j, 0:1:12j])
    z = height * np.exp(-((u - 0.7) ** 2 + (v - 0.3) ** 2) / 0.06) + 0.3 * u**2
    points = np.column_stack([2 * u, v * (0.5 + u), z]) + rng.normal(0, 0.004, (144, 3))
    corners = np.arange(144).reshape(12, 12)[:-1, :-1].ravel()
    faces = [np.add.outer(corners, steps) for steps in ([0, 12, 13], [0, 13, 1])]
    return Cloud(points, faces=np.vstack(faces))


def write_scans(folder, count=4, seed=0):
    """Low and high hills in subfolders, turned at random, every second one mirrored."""
    rng = np.random.default_rng(seed)
    for label, height in (("low", 0.5), ("high", 0.9)):
        for i in range(count):
            mesh = hill(height, rng)
            turn = Rotation.random(random_state=rng).as_matrix() * [1, 1, (-1) ** i]
            points = (1 + i / 10) * mesh.points @ turn.T + rng.normal(0, 20, 3)
            write_cloud(Cloud(points, faces=mesh.faces), folder / label / f"{label}{i}.ply")


def write_sample(path, stimulated, rng, *, order=range(7), stains=STAINS):
    """Mass cytometry in which stimulation raises pErk, and a barcode tells it too."""
    events = 5 * np.sinh(rng.normal(2, 0.4, (80, 7)) + stimulated * np.array([0, 0, 3, 0, 0, 2, 0]))
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        flowio.create_fcs(
            file,
            events[:, list(order)].ravel().tolist(),
            [CHANNELS[i] for i in order],
            opt_channel_names=[stains[i] for i in order],
        )


def write_cytometry(folder, *, stains_when_stimulated=STAINS):
    rng = np.random.default_rng(0)
    names = [f"d{donor}_{state}.fcs" for donor in range(4) for state in ("rest", "stim")]
    for i, name in enumerate(names):
        stains = stains_when_stimulated if i % 2 else STAINS
        write_sample(folder / name, i % 2, rng, order=np.roll(range(7), i), stains=stains)
    table = write_labels(
        folder,
        file=names,
        condition=["rest", "stim"] * 4,
        donor=[name[:2] for name in names],
        plate=["p1", "p2"] * 4,
    )
    return "--labels", table, "--target", "condition", "--group", "donor"
