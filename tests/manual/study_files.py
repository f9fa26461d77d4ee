"""The files that the manual's commands name, made up so that each right answer is known."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd

from monge import Cloud
from monge.io import read_cloud, write_cloud
from tests.analysis.synthetic import write_cytometry, write_sample, write_scans

NEW_SCANS = {"a.ply": "high", "b.ply": "low"}


def write_all():
    rng = np.random.default_rng(0)
    for folder in ("scans", "new", "treated", "controls"):
        Path(folder).mkdir()
    write_hills()
    write_cells(rng)
    write_tables(rng)


def true_class(name):
    """The class of a scan, a sample of cells or a patient, as the labels spell it."""
    name = Path(name).name
    if name.isdigit():
        return ("rest", "stim")[int(name) % 2]
    return NEW_SCANS.get(name) or next(
        one for one in ("low", "high", "rest", "stim") if one in name
    )


def write_hills():
    """Low and high hills, two more that no analysis sees, and one beside its copy 5 away."""
    write_scans(Path("made"))
    names = [Path(shutil.copy(scan, "scans")).name for scan in sorted(Path("made").rglob("*.ply"))]
    table = pd.DataFrame({"file": names, "genus": map(true_class, names)})
    table.to_csv("scans/labels.csv", index=False)
    write_scans(Path("unseen"), count=1, seed=1)
    for name, genus in NEW_SCANS.items():
        shutil.copy(f"unseen/{genus}/{genus}0.ply", f"new/{name}")
    hill = read_cloud(shutil.copy("new/a.ply", "a.ply"))
    write_cloud(Cloud(hill.points + np.array([3, 4, 0]), faces=hill.faces), "b.ply")


def write_cells(rng):
    """Four donors, in whose cells stimulation raises the arcsinh of pErk from 2 to 4."""
    write_cytometry(Path("samples"))
    shutil.copy("samples/labels.csv", "samples.csv")
    for path in Path("samples").glob("*.fcs"):
        shutil.copy(path, "new")
        shutil.copy(path, "treated" if true_class(path) == "stim" else "controls")
    for name, stimulated in (("resting", 0), ("stimulated", 1), ("new_donor", 0)):
        write_sample(Path(f"{name}.fcs"), stimulated, rng)
    patients = np.arange(240) % 8
    cells = pd.DataFrame(
        rng.normal(4 * (patients[:, None] % 2), 1, (240, 2)), columns=["CD3", "CD4"]
    )
    cells.assign(patient=patients, condition=np.where(patients % 2, "stim", "rest")).to_parquet(
        "cells.parquet"
    )


def write_tables(rng):
    for name, shift in (("before.csv", 0), ("after.csv", 3)):
        rows = pd.DataFrame(rng.normal([shift, 0], 1, (60, 2)), columns=["u", "v"])
        rows.to_csv(name, index=False)
    sex, job, older = rng.integers(2, size=(3, 600))
    contract = (rng.random(600) < 0.2 + 0.6 * sex).astype(int)
    staff = pd.DataFrame({"sex": sex, "contract": contract, "job": job, "age": 30 + 20 * older})
    staff.to_csv("staff.csv", index=False)
    # Two faults of 0.2°, or 22 km, cross on the equator. They strike at 30° and 120°.
    strikes = np.radians(np.repeat([30, 120], 150))
    events = rng.uniform(-0.1, 0.1, (300, 1)) * np.c_[np.sin(strikes), np.cos(strikes)]
    events += rng.normal([100, 0], 0.0005, (300, 2))
    pd.DataFrame(events, columns=["longitude", "latitude"]).to_csv("query.csv", index=False)
    Path("edges.csv").write_text("".join(f"{n},{n + 1}\n" for n in range(21)))
    Path("known.csv").write_text("0,cat\n21,dog\n")
