"""Time alignment and embedding of the teeth against POT, and compare the results.

    MONGE_DATA=/path/to/data python benchmarks/lot.py [--seeds 5]

Every contender gets the same 1,000 farthest points of each tooth, centred and scaled. It makes a
template, aligns all teeth with mirrors, makes a barycentre reference of 200 points and embeds.

POT has no alignment, so it appears twice. "POT loop" is the pipeline written with POT alone, where
transport runs from each of 16 starts. A template grown from one tooth can leave half the teeth the
wrong way round, so the loop is given monge's as its first draft, free of charge. "monge on POT" is
monge's own alignment, with each solve of the embedding handed to `ot.dist` and `ot.emd`.
"""

import argparse
import time
from contextlib import ExitStack
from itertools import product
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import ot
import pandas as pd
from _harness import data_folder, print_header, print_row
from scipy.linalg import orthogonal_procrustes
from scipy.spatial.distance import pdist
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from monge.clouds import Align, LOTEmbedding, MomentEmbedding, Normalize, SlicedEmbedding, Subsample
from monge.io import read_cloud

REFERENCE_POINTS = 200
# The POT loop makes its barycentres from as many clouds, in as many updates, as monge does.
REFERENCE_CLOUDS, REFERENCE_UPDATES = 64, 3
TEMPLATE_CLOUDS, TEMPLATE_UPDATES = 20, 2
ALIGNMENT_POINTS, ALIGNMENT_STEPS = 128, 4
AXIS_MATCHINGS = [
    np.eye(3)[order] * signs
    for order in ([0, 1, 2], [0, 2, 1])
    for signs in product((1, -1), repeat=3)
]


class Monge:
    def __init__(self, n_jobs=1):
        self.n_jobs = n_jobs

    def align(self, teeth, seed):
        poses = Align(n_jobs=self.n_jobs, random_state=seed).fit(teeth).poses(teeth)
        return np.array([pose.rotation for pose in poses])

    def embed(self, teeth, seed):
        lot = LOTEmbedding(REFERENCE_POINTS, n_jobs=self.n_jobs, random_state=seed)
        return lot.fit_transform(teeth)


class MongeOnPot(Monge):
    def embed(self, teeth, seed):
        with self.solves_by_pot():
            return super().embed(teeth, seed)

    @staticmethod
    def solves_by_pot():
        def solve(x, y, a, b):
            costs = ot.dist(x, y)
            plan = ot.emd(a, b, costs, numItermax=10**9)
            return SimpleNamespace(
                cost=np.vdot(plan, costs),
                potentials=(None, None),
                barycentric_map=lambda: plan @ y / a[:, None],
            )

        def solve_clouds(x, y, **_):
            return solve(x.points, y.points, x.weights, y.weights)

        def solve_batch(problems, **_):
            return [solve(*problem._points, problem.a, problem.b) for problem in problems]

        stack = ExitStack()
        stack.enter_context(patch("monge.clouds._lot.solve", solve_clouds))
        stack.enter_context(patch("monge.transport._barycenter.solve_batch", solve_batch))
        return stack


class PotLoop:
    """The teeth are in farthest-point order, so a tooth's first points are an even sample."""

    def __init__(self, draft_template):
        self.draft_template = draft_template

    def align(self, teeth, seed):
        sketches = [tooth[:ALIGNMENT_POINTS] - tooth[:ALIGNMENT_POINTS].mean(0) for tooth in teeth]
        few = self.choose(sketches, TEMPLATE_CLOUDS, seed)
        posed = [sketch @ self.best_rotation(sketch, self.draft_template).T for sketch in few]
        template = self.barycenter(posed, self.draft_template, TEMPLATE_UPDATES)
        return np.array([self.best_rotation(sketch, template) for sketch in sketches])

    def embed(self, teeth, seed):
        few = self.choose(teeth, REFERENCE_CLOUDS, seed)
        reference = self.barycenter(few, few[0][:REFERENCE_POINTS], REFERENCE_UPDATES)
        moves = [self.image(reference, tooth) - reference for tooth in teeth]
        return np.reshape(moves, (len(teeth), -1)) / np.sqrt(REFERENCE_POINTS)

    def best_rotation(self, sketch, template):
        own_axes, template_axes = (np.linalg.eigh(np.cov(p.T))[1] for p in (sketch, template))
        found = []
        for matching in AXIS_MATCHINGS:
            rotation = template_axes @ matching @ own_axes.T
            for _ in range(ALIGNMENT_STEPS):
                matched = self.image(template, sketch @ rotation.T) @ rotation
                transposed, overlap = orthogonal_procrustes(matched, template)
                settled, rotation = np.allclose(transposed.T, rotation, atol=0.01), transposed.T
                if settled:
                    break
            found.append((overlap, rotation))
        return max(found, key=lambda pair: pair[0])[1]

    def barycenter(self, clouds, points, updates):
        for _ in range(updates):
            points = np.mean([self.image(points, cloud) for cloud in clouds], axis=0)
        return points

    @staticmethod
    def image(reference, cloud):
        a, b = ot.unif(len(reference)), ot.unif(len(cloud))
        return ot.emd(a, b, ot.dist(reference, cloud), numItermax=10**9) @ cloud / a[:, None]

    @staticmethod
    def choose(clouds, count, seed):
        return [clouds[i] for i in np.random.default_rng(seed).permutation(len(clouds))[:count]]


class Teeth:
    def __init__(self, folder):
        labels = pd.read_csv(folder / "labels.csv")
        meshes = [read_cloud(folder / file) for file in labels.file]
        samples = Subsample(1000, method="farthest").fit_transform(meshes)
        self.points = [cloud.points for cloud in Normalize().transform(samples)]
        landmarks = pd.read_csv(folder / "landmarks.csv").set_index("file")[["x", "y", "z"]]
        landmarks = Normalize().transform([landmarks.loc[file] for file in labels.file])
        self.landmarks = np.array([cloud.points for cloud in landmarks])
        self.scored = (labels.genus.map(labels.genus.value_counts()) >= 3).to_numpy()
        self.genus = labels.genus[self.scored]

    def posed(self, rotations):
        return [points @ turn.T for points, turn in zip(self.points, rotations, strict=True)]

    def well_posed(self, rotations):
        """How many teeth have their landmarks within 30° of the consensus."""
        shapes = self.landmarks @ rotations.mT
        consensus = np.median(shapes, axis=0)
        traces = [orthogonal_procrustes(shape, consensus)[0].trace() for shape in shapes]
        return np.sum(np.greater(traces, 1 + 2 * np.cos(np.pi / 6)))

    def accuracy(self, vectors):
        """Leave-one-out genus accuracy in percent, of an untuned linear support vector machine."""
        vectors = vectors[self.scored] / np.sqrt(vectors.var(axis=0).sum())
        learner = SVC(C=100, kernel="precomputed")
        scores = cross_val_score(learner, vectors @ vectors.T, self.genus, cv=LeaveOneOut())
        return 100 * scores.mean()


def run(contender, teeth, seed):
    start = time.perf_counter()
    rotations = contender.align(teeth.points, seed)
    vectors = contender.embed(teeth.posed(rotations), seed)
    row = {
        "seconds": time.perf_counter() - start,
        "well posed": teeth.well_posed(rotations),
        "genus %": teeth.accuracy(vectors),
    }
    return row, rotations, vectors


def compare_speed(teeth):
    contenders = {
        "monge": Monge(),
        "monge, 2 threads": Monge(n_jobs=2),
        "POT loop": PotLoop(Align(random_state=0).fit(teeth.points).template_.points),
        "monge on POT": MongeOnPot(),
    }
    rows, vectors = {}, {}
    for name, contender in contenders.items():
        rows[name], _, vectors[name] = run(contender, teeth, seed=0)
    table = pd.DataFrame(rows).T
    print_header("Pipeline", "Seconds", "Posed within 30° of the landmarks", "Genus, linear SVM")
    for name, row in table.iterrows():
        cells = f"{row['seconds']:.1f}", f"{row['well posed']:.0f}", f"{row['genus %']:.1f}%"
        print_row(name, *cells)

    if not np.array_equal(vectors["monge"], vectors["monge, 2 threads"]):
        raise SystemExit("A second thread changed the result")
    if not np.allclose(vectors["monge"], vectors["monge on POT"], rtol=0, atol=1e-8):
        raise SystemExit("POT's solves gave other vectors")
    agreement = np.corrcoef(pdist(vectors["monge"]), pdist(vectors["POT loop"]))[0, 1]
    print(f"\nCorrelation of monge's distances with the POT loop's: {agreement:.3f}")
    shortfall = (table.loc["POT loop"] - table.loc["monge"])[["well posed", "genus %"]]
    # About one standard error of the accuracy.
    if shortfall.max() > 3:
        raise SystemExit("The POT loop's results are better, so the times do not compare")


def compare_accuracy(teeth, n_seeds):
    rows = []
    for seed in range(n_seeds):
        row, rotations, _ = run(Monge(), teeth, seed)
        posed = teeth.posed(rotations)
        rows.append(
            {
                "well posed": row["well posed"],
                "LOT": row["genus %"],
                "sliced": teeth.accuracy(SlicedEmbedding(random_state=seed).fit_transform(posed)),
                "moments": teeth.accuracy(MomentEmbedding().fit_transform(posed)),
            }
        )
    table = pd.DataFrame(rows, dtype=float)
    table.loc["mean"] = table.mean()
    print(f"\nGenus accuracy in % on {len(teeth.genus)} teeth, by seed")
    print(table.round(1).to_string())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=5, help="seeds for the accuracy table")
    n_seeds = parser.parse_args().seeds
    teeth = Teeth(data_folder() / "teeth")
    with threadpool_limits(1):
        compare_speed(teeth)
        if n_seeds > 0:
            compare_accuracy(teeth, n_seeds)


if __name__ == "__main__":
    main()
