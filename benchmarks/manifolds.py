"""Measure the rates of the theorem on noisy spheres, beside k-NN and kernel ridge.

    python benchmarks/manifolds.py [exactness] [approximation] [dimension] [regression] [variants]
        [real] [--seeds 1] [--picture FILE]

Targets get noise of 0.1 for training and none for testing. Every learner is tuned on its training
set alone.
"""

import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from _harness import data_folder, parse_cases, print_header, print_row
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.datasets import load_diabetes, load_digits
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV, KFold, ShuffleSplit, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from monge.datasets import make_noisy_sphere
from monge.manifold import (
    BumpApproximator,
    ManifoldRegressor,
    OffManifoldWarning,
    intrinsic_dimension,
)

CENTERS = 64, 128, 256, 512
SIZES = 250, 500, 1000, 2000
AMBIENT = 5, 50
N_TEST = 2000


def slope(sizes, errors):
    return np.polyfit(np.log(sizes), np.log(errors), 1)[0]


def approximation_errors(n_features):
    """The largest error for |sin θ| on a noisy circle, for evenly spaced centres."""
    sample = make_noisy_sphere(5000, dimension=1, n_features=n_features, random_state=0)
    errors = []
    for count in CENTERS:
        angles = 2 * np.pi * np.arange(count) / count
        cos, sin = np.cos(angles), np.sin(angles)
        approximator = BumpApproximator(
            np.column_stack([cos, sin]) @ sample.basis,
            (np.column_stack([-sin, cos]) @ sample.basis)[:, None],
            np.abs(sin),
            widths=1.5 * angles[1],
            heights=0.65,
        )
        errors.append(np.abs(approximator(sample.points) - np.abs(sample.coordinates[:, 1])).max())
    return errors


def target(z):
    return np.sin(3 * z[:, 0]) + np.abs(z[:, 1])


def regression_error(learner, n, dimension, n_features, seed):
    """1,000 times the test error for sin 3z₁ + |z₂|, z being the projection."""
    # A seed gives every ambient dimension the same projections and the same noise in the targets.
    for_points, for_targets = np.random.default_rng(seed).spawn(2)
    sample = make_noisy_sphere(
        N_TEST + n, dimension=dimension, n_features=n_features, random_state=for_points
    )
    X, y = sample.points, target(sample.coordinates)
    fitted = clone(learner).fit(X[N_TEST:], y[N_TEST:] + for_targets.normal(0, 0.1, n))
    with warnings.catch_warnings(action="ignore", category=OffManifoldWarning):
        return 1000 * np.mean((fitted.predict(X[:N_TEST]) - y[:N_TEST]) ** 2)


class TunedKernelRidge(KernelRidge):
    """A wide search on at most 1,000 points, and a narrow one on all: a fit takes cubic time."""

    def fit(self, X, y):
        _, gamma, alpha = min(leave_one_out_errors(X[:1000], y[:1000]))
        best = {"gamma": gamma, "alpha": alpha}
        if len(X) > 1000:
            grid = {"gamma": [gamma, 2 * gamma], "alpha": [alpha / 3, alpha, 3 * alpha]}
            split = ShuffleSplit(1, test_size=0.25, random_state=0)
            search = GridSearchCV(KernelRidge(kernel="rbf"), grid, cv=split, refit=False)
            best = search.fit(X, y).best_params_
        self.set_params(kernel="rbf", **best)
        return super().fit(X, y)


def leave_one_out_errors(X, y):
    """(error, gamma, alpha) for kernel ridge, with one decomposition for all values of alpha."""
    distances = cdist(X, X, "sqeuclidean")
    for gamma in np.geomspace(1 / 128, 8, 6) / X.var(axis=0).sum():
        strengths, modes = np.linalg.eigh(np.exp(-gamma * distances))
        loadings, squares = modes.T @ y, modes**2
        for alpha in np.geomspace(1e-8, 1, 17):
            inverse = 1 / (strengths + alpha)
            yield np.mean((modes @ (inverse * loadings) / (squares @ inverse)) ** 2), gamma, alpha


LEARNERS = {
    "ManifoldRegressor": ManifoldRegressor(random_state=0),
    "k-NN": GridSearchCV(KNeighborsRegressor(), {"n_neighbors": [2, 3, 5, 8, 13, 21, 34, 55]}),
    "kernel ridge": TunedKernelRidge(),
}


def mean_error(learner, n, dimension, n_features, seeds):
    return np.mean([regression_error(learner, n, dimension, n_features, s) for s in range(seeds)])


def exactness_table():
    from monge.layers import compile_arithmetic
    from monge.neural import export_transformer

    print("Largest error of dense heads on 1,000 inputs")
    rng, eight = np.random.default_rng(0), dict.fromkeys("abcdefgh", (-1.5, 1.5))
    for text, ranges, function in [
        ("a+b+c+d+e+f+g+h", eight, lambda *x: np.sum(x, axis=0)),
        ("a*b*c*d*e*f*g*h", eight, lambda *x: np.prod(x, axis=0)),
        ("a**16", {"a": (-1.5, 1.5)}, lambda a: a**16),
        ("1/a", {"a": (0.1, 1)}, np.reciprocal),
        ("a/b", {"a": (-10, 10), "b": (0.001, 1000)}, np.divide),
    ]:
        model = compile_arithmetic(text, ranges)
        low, high = np.transpose(list(ranges.values()))
        x = np.vstack([low, high, rng.uniform(low, high, (998, len(low)))])
        error = np.abs(model(x, dense=True).numpy() - function(*x.T)).max()
        print(f"{text:16} {len(model.blocks):2} blocks, {model.n_tokens} tokens: {error:.0e}")
    print("Largest gap between a regressor fitted to 1,000 points and its export, on those points")
    for dimension, D in (1, 5), (2, 50):
        sample = make_noisy_sphere(1000, dimension=dimension, n_features=D, random_state=0)
        y = target(sample.coordinates) + rng.normal(0, 0.1, 1000)
        fitted = ManifoldRegressor(random_state=0).fit(sample.points, y)
        model = export_transformer(fitted)
        gap = np.abs(model(sample.points).numpy() - fitted.predict(sample.points)).max()
        size = f"{fitted.n_centers_} bumps, {len(model.blocks)} blocks, {model.n_tokens} tokens"
        print(f"d = {dimension}, D = {D:2}: {size}: {gap:.0e}", flush=True)


def approximation_table():
    print(f"Largest error with {CENTERS} centres")
    for n_features in (3, 30, 300):
        errors = approximation_errors(n_features)
        print(f"D = {n_features:3}", *np.round(errors, 4), f"slope {slope(CENTERS, errors):.2f}")


def regression_table(seeds, picture):
    print(f"Test error times 1,000 with {SIZES} points, the mean of {seeds} draws")
    figure, panels = plt.subplots(1, 3, figsize=(11, 3.8), sharey=True, layout="constrained")
    for dimension, axes in enumerate(panels, start=1):
        print(f"d = {dimension}: the bound has slope {-2 / (2 + dimension):.2f}")
        for color, (name, learner) in enumerate(LEARNERS.items()):
            curves = [[mean_error(learner, n, dimension, D, seeds) for n in SIZES] for D in AMBIENT]
            for D, curve, style in zip(AMBIENT, curves, ["-", "--"], strict=True):
                rate = slope(SIZES, curve)
                print(f"  {name:18} D = {D:2}", *np.round(curve, 2), f"slope {rate:.2f}")
                axes.loglog(SIZES, curve, style, color=f"C{color}", label=f"{name}, D = {D}")
            print(f"  {name:18} ratio ", *np.round(np.divide(*curves[::-1]), 2), flush=True)
        axes.set(title=f"Intrinsic dimension {dimension}", xlabel="training points")
        axes.set_xticks(SIZES, SIZES)
        axes.set_xticks([], minor=True)
    panels[0].set_ylabel("squared error × 1,000")
    panels[0].legend(fontsize=7)
    if picture:
        figure.savefig(picture, dpi=80)


def variants_table(seeds):
    from monge.neural import ReLUAttentionRegressor

    print(f"Test error times 1,000 with 1,000 points, d = 2, D = {AMBIENT}")
    for learner in ManifoldRegressor(degree=0), ReLUAttentionRegressor():
        learner.set_params(random_state=0)
        errors = [mean_error(learner, 1000, 2, D, seeds) for D in AMBIENT]
        print(learner, *np.round(errors, 2), flush=True)


def real_sets():
    spectra, mixtures = (
        pd.read_csv(data_folder() / "tables" / f"{name}.csv") for name in ("tecator", "concrete")
    )
    digits = load_digits().data[:600]
    return {
        "Fat of meat from 100 channels (Tecator)": (
            spectra.filter(like="x_").to_numpy(),
            spectra.fat.to_numpy(),
        ),
        "Strength of concrete from its mixture": (
            mixtures.to_numpy()[:, :-1],
            mixtures.to_numpy()[:, -1],
        ),
        "Progress of diabetes": load_diabetes(return_X_y=True),
        "A pixel of digits from the others": (np.delete(digits, 36, axis=1), digits[:, 36]),
    }


def real_table():
    """Real data, with no promise of a manifold. Kernel ridge gets standardised features."""
    print_header("Data", "`ManifoldRegressor`", "With `directions=False`", "Kernel ridge")
    for name, (X, y) in real_sets().items():
        learners = (
            ManifoldRegressor(random_state=0),
            ManifoldRegressor(directions=False, random_state=0),
            make_pipeline(StandardScaler(), TunedKernelRidge()),
        )
        with warnings.catch_warnings(action="ignore", category=OffManifoldWarning):
            folds = KFold(3, shuffle=True, random_state=0)
            scores = [cross_val_score(one, X, y - y.mean(), cv=folds).mean() for one in learners]
        print_row(name, *(f"{score:.3f}" for score in scores))


def dimension_table():
    print("Default / 20 neighbours, n = 2,000, D = 30, noise 0, 0.1, 0.3, 0.6")
    for d in (1, 2, 4):
        cells = []
        for noise in (0, 0.1, 0.3, 0.6):
            X = make_noisy_sphere(2000, dimension=d, n_features=30, noise=noise, random_state=0)
            estimates = intrinsic_dimension(X.points), intrinsic_dimension(X.points, n_neighbors=20)
            cells.append("{:.1f} / {:.1f}".format(*estimates))
        print(f"d = {d}", *cells, sep="   ")


if __name__ == "__main__":
    parts = {
        "exactness": exactness_table,
        "approximation": approximation_table,
        "dimension": dimension_table,
        "regression": lambda: regression_table(arguments.seeds, arguments.picture),
        "variants": lambda: variants_table(arguments.seeds),
        "real": real_table,
    }
    arguments = parse_cases(parts, seeds={"type": int, "default": 1}, picture={})
    for part in arguments.cases:
        parts[part]()
