"""Level, power and detection times of the two-sample test.

    python benchmarks/two_sample.py [CASE ...] [--results FILE] [--share S]

Finished runs are kept in the results file; delete it to measure afresh.
"""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from _harness import data_folder, print_header, print_row
from _results import run_tables
from scipy.stats import chi2_contingency, ks_2samp

from monge.datasets import make_four_blobs, make_hard_mixture
from monge.neural import detection_times, two_sample_test
from monge.neural._two_sample.calibration import calibrate_scores
from monge.neural._two_sample.design import make_design

LEVEL = 0.05
PUBLISHED_EPOCHS = [0, 3, 5, 8, 10, 14]
# Power by width, from the table behind the heat map in github.com/varunkhuran/NTK_Logit.
PUBLISHED = {
    12: [0.066, 0.101, 0.130, 0.200, 0.243, 0.398],
    30: [0.051, 0.089, 0.165, 0.305, 0.425, 0.715],
    60: [0.044, 0.102, 0.219, 0.525, 0.702, 0.900],
    120: [0.057, 0.144, 0.336, 0.750, 0.898, 0.969],
    1200: [0.062, 0.213, 0.563, 0.920, 0.967, 0.985],
}
HEAT_MAP_BATCHES = {
    12: (4, 25),
    30: (4, 25),
    60: (4, 25),
    120: (4, 25),
    1200: (3, 4),
}


def gaussian(rng, dim=10, shift=0.0, size=100):
    x, y = rng.standard_normal((2, size, dim))
    y[:, 0] += shift
    return x, y, None


def unscaled(rng):
    rows = rng.lognormal(0, 1.5, (200, 10)) * np.geomspace(1e-6, 1e6, 10) + 1000
    return rows[:140], rows[140:], None


def patients(rng, grouped=True):
    x, y = (rng.normal(size=(2, 10, 1, 5)) + rng.normal(size=(2, 10, 10, 5))).reshape(2, 100, 5)
    labels = np.arange(100) // 10
    return x, y, (labels, labels + 10) if grouped else None


def correlated(rng):
    x, y = rng.standard_normal((2, 200, 100))
    return x, y + 0.16**0.5 * rng.standard_normal((200, 1)), None


def generated(make, **options):
    return lambda rng: (*make(random_state=rng, **options), None)


def rejections(results, name, draw, method, count):
    def measure(seed):
        rng = np.random.default_rng(seed)
        x, y, groups = draw(rng)
        result = two_sample_test(x, y, groups=groups, method=method, random_state=rng)
        return {"all": result.pvalue, "net": result.network_pvalue, "mmd": result.kernel_pvalue}

    runs = results.runs(f"{name}, {method}", measure, count)
    shares = (runs[["all", "net", "mmd"]] <= LEVEL).mean()
    seconds = f"{runs.seconds.median():.2g}"
    print_row(name, method, f"{len(runs):,}", *(f"{share:.3f}" for share in shares), seconds)


def rejection_table(results, rows):
    print_header("Data", "Method", "Runs", "Test", "Network alone", "Kernels alone", "CPU seconds")
    for row in rows:
        rejections(results, *row)


def level(results):
    rows = [
        ("Gaussian, d = 10", gaussian, "network", 2000),
        ("Gaussian, d = 100", partial(gaussian, dim=100), "network", 2000),
        ("Log-normal, scales 1e-6 to 1e6", unscaled, "network", 2000),
        ("Gaussian, d = 10", gaussian, "ntk", 300),
        ("Patients, with groups", patients, "network", 150),
        ("Patients, without groups", partial(patients, grouped=False), "network", 20),
    ]
    rejection_table(results, rows)


def power(results):
    rows = [
        ("Hard mixture", generated(make_hard_mixture), "network", 60),
        ("Hard mixture", generated(make_hard_mixture), "ntk", 5),
        ("Hard mixture, 2,000 rows", generated(make_hard_mixture, n_samples=2000), "network", 20),
        ("Four blobs", generated(make_four_blobs), "network", 100),
        ("Shared factor, d = 100", correlated, "network", 100),
        ("Shift of 0.5, d = 10", partial(gaussian, shift=0.5), "network", 100),
    ]
    rejection_table(results, rows)


def spoilt_credit(rng, spoil):
    """Two random parts of a table with gaps and categories, the second of them changed."""
    table = pd.read_csv(data_folder() / "tables/credit.csv").sample(600, random_state=rng)
    table["Date"] = pd.Timestamp("2020") + pd.to_timedelta(rng.integers(365, size=600), "D")
    return table[:300], spoil(table[300:], rng.random(300))


def by_column(x, y):
    """Kolmogorov-Smirnov and chi-squared tests of each column and its gaps, with Bonferroni."""
    pooled, pvalues = pd.concat([x, y], ignore_index=True), []
    side = pooled.index < len(x)
    for name, column in pooled.items():
        is_text = name in x.select_dtypes(exclude=["number", "datetime"])
        counts = pd.crosstab(side, column.fillna("") if is_text else column.isna())
        pvalues += [chi2_contingency(counts).pvalue] * (counts.shape[1] > 1)
        if not is_text:
            pvalues.append(ks_2samp(*(pd.to_numeric(t[name].dropna()) for t in (x, y))).pvalue)
    return min(pvalues) * len(pvalues)


SPOILS = {
    "None": lambda y, u: y,
    "A fifth of one category column overwritten": lambda y, u: y.assign(
        Job=y.Job.mask(u < 0.2, "others")
    ),
    "A tenth more gaps in one column": lambda y, u: y.assign(Income=y.Income.mask(u < 0.1)),
    "Dates 40 days later": lambda y, u: y.assign(Date=y.Date + pd.Timedelta(days=40)),
    "Two columns shuffled between rows": lambda y, u: y.assign(
        Home=y.Home.to_numpy()[u.argsort()], Job=y.Job.to_numpy()[u.argsort()]
    ),
}


def tables(results):
    def measure(seed, spoil):
        x, y = spoilt_credit(np.random.default_rng(seed), spoil)
        return {"all": two_sample_test(x, y, random_state=seed).pvalue, "each": by_column(x, y)}

    print_header("Change", "Runs", "This test", "Each column alone")
    for name, spoil in SPOILS.items():
        runs = results.runs(name, partial(measure, spoil=spoil), 200 if name == "None" else 30)
        print_row(name, len(runs), *(f"{s:.2f}" for s in (runs[["all", "each"]] <= LEVEL).mean()))


def times(results):
    def measure(seed, shift):
        rng = np.random.default_rng(seed)
        x, y, _ = gaussian(rng, shift=shift, size=200)
        found = detection_times(x, y, n_permutations=19, random_state=rng)
        first = bool(found.exact < found.null_exact.min())
        return {"lower": found.lower, "exact": found.exact, "upper": found.upper, "first": first}

    print_header("Shift", "Runs", "Lower", "Exact", "Upper", "Sooner than all 19 shuffles")
    for shift in (0, 0.5, 1):
        runs = results.runs(f"times at {shift}", partial(measure, shift=shift), 40)
        spans = [runs[name].quantile([0.5, 0.05, 0.95]) for name in ("lower", "exact", "upper")]
        cells = ["{:.3g} ({:.3g} to {:.3g})".format(*span) for span in spans]
        print_row(shift, len(runs), *cells, f"{runs['first'].mean():.2f}")


def published_training(seed, width, n_runs):
    """The p-value after each epoch of the paper's training, for several runs in one batch.

    SGD at step 0.1 on batches of 50, with 6,000 training and 1,000 held-out rows a sample. The
    gradients are written out, which is several times faster at this size.
    """
    rng = np.random.default_rng([seed, width])
    samples = torch.tensor(np.array([make_hard_mixture(random_state=rng) for _ in range(n_runs)]))
    samples = torch.cat([samples, torch.ones_like(samples[..., :1])], dim=-1).float()
    train, held_out = (part.flatten(1, 2) for part in samples.split([6000, 1000], dim=2))
    targets = torch.tensor([1.0, -1.0]).repeat_interleave(6000)
    half = torch.tensor(rng.normal(0, (2 / width) ** 0.5, (n_runs, 21, width // 2))).float()
    half[:, -1] = 0
    hidden = half.repeat(1, 1, 2)
    output = torch.tensor([1.0, -1.0]).repeat_interleave(width // 2).repeat(n_runs, 1, 1)
    output, bias = output / width**0.5, torch.zeros(n_runs, 1, 1)
    design, _ = make_design(None, 1000, 1000, rng)
    pvalues = []
    for epoch in range(PUBLISHED_EPOCHS[-1] + 1):
        for rows in torch.tensor(rng.permutation(12000)).split(50) if epoch else ():
            batch = train[:, rows]
            active = (batch @ hidden).relu_()
            pull = 0.1 * 2 / 50 * (targets[rows] - bias - output @ active.mT)
            change = pull @ active
            hidden.addcmul_((batch * pull.mT).mT @ active.sign_(), output)
            output += change
            bias += pull.sum(dim=-1, keepdim=True)
        scores = torch.cat(
            [(rows @ hidden).relu_() @ output.mT for rows in held_out.split(100, 1)], 1
        )
        if not scores.isfinite().all():
            raise ValueError("training diverged")
        pvalues.append([calibrate_scores(run, design, 99, rng).pvalue for run in scores.numpy()])
    return {"pvalues": np.transpose(pvalues).tolist()}


def heat_map(results):
    print_header("Width", "Runs", *(f"{epoch} epochs" for epoch in PUBLISHED_EPOCHS))
    powers = {}
    for width, (n_batches, n_runs) in HEAT_MAP_BATCHES.items():
        measure = partial(published_training, width=width, n_runs=n_runs)
        pvalues = np.vstack(results.runs(f"width {width}", measure, n_batches).pvalues)
        powers[width] = (pvalues <= LEVEL).mean(axis=0)
        pairs = zip(powers[width][PUBLISHED_EPOCHS], PUBLISHED[width], strict=True)
        print_row(f"{width:,}", len(pvalues), *(f"{own:.2f} ({was:.2f})" for own, was in pairs))
    draw_heat_map(powers, results.path.with_name("two-sample-heat-map.png"))


def draw_heat_map(powers, path: Path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 2.8), layout="constrained")
    axes = figure.subplots()
    image = axes.imshow(list(powers.values()), origin="lower", vmin=0, vmax=1, aspect="auto")
    axes.set_yticks(range(len(powers)), [f"{width:,}" for width in powers])
    axes.set(xlabel="epochs", ylabel="width", title="Power on the hard mixture")
    figure.colorbar(image)
    figure.savefig(path, dpi=80)


if __name__ == "__main__":
    run_tables("two_sample", level, power, tables, times, heat_map)
