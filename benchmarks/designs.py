"""How often `monge.analyze` finds an effect that is not there, and one that is.

    python benchmarks/designs.py [balanced unequal counts groups pairs covariate batch regression]

Each study is 20 small clouds in three dimensions, or 30 in groups of three, taken through the whole
analysis. Every subject has a mean and a spread of its own. A real effect moves the second
coordinate by twice the standard deviation between subjects, for each unit of the target.
"""

import warnings
import zlib

import numpy as np
import pandas as pd
from _harness import parse_cases, print_header, print_row

import monge

N_NULL_STUDIES, N_REAL_STUDIES = 200, 30
N_CLOUDS, N_POINTS, BETWEEN, EFFECT = 20, 60, 0.25, 2
SETTINGS = {"preset": "none", "reference_points": 10, "target": "target"}


def subjects(rng, count):
    """A mean and the logarithm of a spread for each."""
    return rng.normal(0, [BETWEEN] * 3 + [0.1], (count, 4))


def balanced(rng):
    return {"target": np.arange(N_CLOUDS) % 2}, subjects(rng, N_CLOUDS), {}


def unequal(rng):
    return {"target": (np.arange(N_CLOUDS) < 4).astype(int)}, subjects(rng, N_CLOUDS), {}


def counts(rng):
    """All that differs between the clouds is how many points were drawn."""
    target = np.arange(N_CLOUDS) % 2
    return {"target": target, "points": 30 + 120 * target}, np.zeros((N_CLOUDS, 4)), {}


def groups(rng):
    donor = np.arange(30) // 3
    return {"target": donor % 2, "donor": donor}, subjects(rng, 10)[donor], {"group": "donor"}


def pairs(rng):
    donor = np.arange(N_CLOUDS) // 2
    traits = 3 * subjects(rng, 10)[donor] + subjects(rng, N_CLOUDS)
    return {"target": np.arange(N_CLOUDS) % 2, "donor": donor}, traits, {"group": "donor"}


def covariate(rng):
    """One class is older, and age moves the clouds."""
    target, traits = np.arange(N_CLOUDS) % 2, subjects(rng, N_CLOUDS)
    age = rng.normal(40 + 15 * target, 10)
    traits[:, 0] += age / 10
    return {"target": target, "age": age}, traits, {"covariates": ["age"]}


def batch(rng):
    """Eight in ten of each class share a plate, which shifts and stretches its clouds."""
    target, traits = np.arange(N_CLOUDS) % 2, subjects(rng, N_CLOUDS)
    plate = np.where(np.arange(N_CLOUDS) < 4, 1 - target, target)
    traits += plate[:, None] * [1.5, 0, -1, 0.3]
    return {"target": target, "plate": plate}, traits, {"batch": "plate", "correct_batch": True}


def regression(rng):
    return {"target": rng.normal(size=N_CLOUDS)}, subjects(rng, N_CLOUDS), {}


def run(design, effect, number):
    """Whether p ≤ 0.05, and for each view its score and whether its interval holds chance."""
    rng = np.random.default_rng([zlib.crc32(design.__name__.encode()), effect, number])
    columns, traits, keywords = design(rng)
    table = pd.DataFrame({"points": N_POINTS} | columns)
    traits[:, 1] += effect * BETWEEN * table["target"]
    clouds = [
        rng.normal(own[:3], np.exp(own[3]), (count, 3))
        for own, count in zip(traits, table["points"], strict=True)
    ]
    summary = monge.analyze(clouds, labels=table, seed=number, **SETTINGS, **keywords).summary
    measure, intervals, chance = "balanced_accuracy", "balanced_interval", 0.5
    if design is regression:
        measure, intervals, chance = "r2", "interval", 0
    scores = [own[measure] for own in summary["scores"].values()]
    covered = [low <= chance <= high for low, high in summary[intervals].values()]
    return summary["p_value"] <= 0.05, *scores, *covered


def main():
    every = balanced, unequal, counts, groups, pairs, covariate, batch, regression
    designs = {design.__name__: design for design in every}
    names = parse_cases(designs).cases
    print_header(
        "Design",
        "p ≤ 0.05",
        "LOT",
        "Sliced",
        "Moments",
        "Interval holds chance",
        "Real effect found",
    )
    warnings.simplefilter("ignore", UserWarning)
    for name in names:
        false, *means = np.mean([run(designs[name], 0, n) for n in range(N_NULL_STUDIES)], axis=0)
        power = np.mean([run(designs[name], EFFECT, n)[0] for n in range(N_REAL_STUDIES)])
        scores = (f"{v:.2f}" if name == "regression" else f"{v:.1%}" for v in means[:3])
        print_row(name, f"{false:.1%}", *scores, f"{min(means[3:]):.1%}", f"{power:.0%}")


if __name__ == "__main__":
    main()
