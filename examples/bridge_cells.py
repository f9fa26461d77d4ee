"""Predict how a new donor's cells respond to a stimulus, from that donor's resting cells.

python examples/bridge_cells.py FOLDER [PICTURE.png]

The folder holds the BCR-XL mass cytometry study of Bodenmiller et al. (2012): FCS files, and
labels.csv with the columns file, subject and condition. The first two donors are held out.
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import monge
from monge.io import read_cloud
from monge.neural import ENOT, LightSB

TECHNICAL = ("Time", "Cell_length", "DNA", "BC")

if len(sys.argv) < 2:
    sys.exit(__doc__)
folder, cells = Path(sys.argv[1]), {}
for row in pd.read_csv(folder / "labels.csv").itertuples():
    cloud = read_cloud(folder / row.file)
    table = pd.DataFrame(np.arcsinh(cloud.points / 5), columns=cloud.feature_names)
    cells[row.subject, row.condition] = table.loc[:, ~table.columns.str.startswith(TECHNICAL)]

donors = sorted({donor for donor, _ in cells})
held_out, known = donors[:2], donors[2:]
resting, stimulated = (
    pd.concat(cells[donor, condition] for donor in known) for condition in ("Reference", "BCR-XL")
)
shift = stimulated.mean() - resting.mean()
bridges = {kind.__name__: kind(random_state=0).fit(resting, stimulated) for kind in (ENOT, LightSB)}

markers = shift.abs().nlargest(4).index
figure, rows = plt.subplots(len(held_out), len(markers), figsize=(10, 4), layout="constrained")
print(f"Distances to the donor's stimulated cells, over {len(shift)} markers")
distances = {donor: {} for donor in held_out}
for donor, panels in zip(held_out, rows, strict=True):
    before, after = cells[donor, "Reference"], cells[donor, "BCR-XL"]
    guesses = {
        "unchanged": before,
        "mean shift": before + shift,
        "other donors": stimulated.sample(len(before), random_state=0),
    } | {k: pd.DataFrame(one.sample(before), columns=shift.index) for k, one in bridges.items()}
    for name, guess in guesses.items():
        sliced = monge.sliced_wasserstein(guess, after, n_slices=500, random_state=0)
        distances[donor][name] = sliced
        means = np.linalg.norm(guess.mean() - after.mean())
        print(f"{donor} {name:13} sliced Wasserstein {sliced:.3f}, between means {means:.2f}")
    for panel, marker in zip(panels, markers, strict=True):
        style = {"bins": np.linspace(-1.5, 7, 35), "density": True}
        panel.hist(after[marker], color="silver", label="stimulated", **style)
        for name in ("mean shift", "ENOT", "LightSB"):
            panel.hist(guesses[name][marker], histtype="step", label=name, **style)
        panel.set(title=f"{donor}, {marker.partition('(')[0]}", yticks=[])
rows[0, -1].legend(fontsize="small")
if len(sys.argv) > 2:
    figure.savefig(sys.argv[2], dpi=80)
else:
    plt.show()
