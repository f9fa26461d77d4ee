"""Populations of cells: rare ones and false findings in simulations, real studies, and size.

The table `rare` needs the package flowsom. `size` compares with another version of monge if
MONGE_EARLIER names an interpreter that has it installed.
"""

import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from _harness import data_folder, print_header, print_row
from _results import run_tables
from scipy import stats

import monge
from monge import _core
from monge.analysis.findings._populations.differences import find_differences
from monge.clouds import PopulationEmbedding
from monge.clouds._populations.tree import members_of
from monge.io import write_cloud
from monge.study._design import Design

MARKERS, LINEAGES, LEVEL = 20, 8, 0.05
CLASSES = np.arange(20) % 2
STUDIES = {
    "nk_cmv": ("nk_cmv.csv.gz", {"sample": "donor", "target": "cmv", "cofactor": 0}),
    "hiv": ("hiv", {"target": "hiv"}),
    "covid_rna": ("covid_rna.csv.gz", {"sample": "sample", "target": "phenotype", "cofactor": 0}),
    "bcrxl": ("bcrxl", {"target": "condition", "group": "subject"}),
    "aml": ("aml", {"target": "diagnosis"}),
}
TITLES = {
    "nk_cmv": "Past cytomegalovirus infection",
    "hiv": "HIV",
    "covid_rna": "COVID-19, RNA",
    "bcrxl": "Stimulation",
    "aml": "Leukaemia",
}


def simulate(seed, rare_shares, raised, cells=50_000, markers=MARKERS):
    """For each donor, cells on the arcsinh scale and which of them are rare.

    Each lineage is negative (0) or positive (3) for each marker, with a spread of 0.25 to 0.6. The
    rare cells are of the first lineage, with two of its negative markers raised. Between donors,
    every share varies by a factor of about 1.5, and every lineage's markers by 0.1.
    """
    rng = np.random.default_rng(seed)
    means = 3.0 * (rng.random((LINEAGES, markers)) < 0.35)
    spreads = rng.uniform(0.25, 0.6, means.shape).astype(np.float32)
    usual, marked = rng.dirichlet(np.full(LINEAGES, 3)), np.argsort(means[0], kind="stable")[:2]
    for rare_share in rare_shares:
        shares = np.append(rare_share, usual) * rng.lognormal(0, 0.4, LINEAGES + 1)
        kinds = rng.choice(LINEAGES + 1, cells, p=shares / shares.sum())
        lineages = np.maximum(kinds - 1, 0)
        points = rng.standard_normal((cells, markers), np.float32) * spreads[lineages]
        points += rng.normal(means, 0.1).astype(np.float32)[lineages]
        points[np.ix_(kinds == 0, marked)] += raised
        yield points, kinds == 0


def by_monge(clouds):
    """Each cloud's labels, the tree, and the tests that `monge analyze` makes of them."""
    embedding = PopulationEmbedding(random_state=0).fit(clouds)
    labels, members = embedding.assign(clouds), members_of(embedding.children_)[:-1]
    sums = [
        _core.sum_cells(np.c_[x, x**2], own, np.ones(len(x)), members.shape[1])
        for x, own in zip(clouds, labels, strict=True)
    ]
    firsts, seconds, counts = np.split(np.array(sums), [clouds[0].shape[1], -1], axis=2)
    pooled = [members @ part.sum(axis=0) / (members @ counts.sum(0)) for part in (firsts, seconds)]
    records = {"counts": counts[..., 0], "sums": firsts}
    rows = np.arange(len(clouds))
    design = Design("class", rows, ["control", "case"], CLASSES, rows)
    return labels, members, find_differences(design, records, members, pooled[1] - pooled[0] ** 2)


def monge_tests(clouds):
    labels, members, found = by_monge(clouds)
    return labels, members, found.abundance.effect, found.abundance_q


def flowsom_tests(clouds):
    """Its 100 clusters and 20 metaclusters, with t-tests of log shares and Benjamini–Hochberg."""
    from flowsom.models import FlowSOMEstimator

    # One pass over a million cells shows the map as many as the usual ten passes over 100,000.
    cells = np.vstack(clouds).astype(np.float64)
    som = FlowSOMEstimator(n_clusters=20, rlen=1, seed=0)
    metaclusters = som.fit_predict(cells)
    labels = np.split(som.cluster_labels.astype(int), len(clouds))
    merged = np.zeros((20, 100), bool)
    merged[metaclusters, np.concatenate(labels)] = True
    members = np.vstack([np.eye(100, dtype=bool), merged])
    logs = np.log(np.array([np.bincount(own, minlength=100) for own in labels]) @ members.T + 0.5)
    test = stats.ttest_ind(logs[CLASSES == 1], logs[CLASSES == 0])
    p = np.nan_to_num(test.pvalue, nan=1)
    return labels, members, test.statistic, stats.false_discovery_control(p)


def search(method, raised, seed):
    """Found means: raised at q < 0.05, in a population that holds half of the rare cells."""
    clouds, rare = zip(*simulate(seed, np.where(CLASSES, 0.002, 0.0002), raised), strict=True)
    labels, members, effects, q = method(clouds)
    labels, rare = np.concatenate(labels), np.concatenate(rare)
    held, sizes = (
        members @ np.bincount(x, minlength=members.shape[1]) for x in (labels[rare], labels)
    )
    hits = (q < LEVEL) & (effects > 0) & (2 * held >= rare.sum())
    return {"found": bool(hits.any()), "purity": float(max(held[hits] / sizes[hits], default=0))}


def rare(results):
    """FlowSOM is slower, so it gets the first five of the studies."""
    methods = ("monge", monge_tests, 20), ("FlowSOM and t-test", flowsom_tests, 5)
    print_header("Method", "Markers raised by", "Found", "Median purity")
    for raised in (3, 1.5):
        for name, method, count in methods:
            runs = results.runs(f"{name} {raised}", partial(search, method, raised), count)
            purity = f"{runs.purity[runs.found].median():.0%}" if runs.found.any() else ""
            print_row(name, raised, f"{runs.found.sum()} of {len(runs)}", purity)


def null(results):
    def measure(seed):
        clouds = [points for points, _ in simulate(1000 + seed, [0.001] * len(CLASSES), 3)]
        return false_findings(by_monge(clouds)[2])

    print_header("No effect", "Studies", "Any abundance", "Any shift", "Either")
    print_null_row("Simulated", results.runs("null", measure, 200))


def shuffled(results):
    """Real cells and donors, whose shares are far from normal, with their labels dealt anew."""
    print_header("Labels shuffled", "Studies", "Any abundance", "Any shift", "Either")
    for name in ("nk_cmv", "hiv", "covid_rna", "aml"):
        found = analyze(name, permutations=0)._results
        design, described = found.findings["populations"].design, found.views["populations"]
        view = described.view

        def measure(seed, design=design, records=described.records, view=view):
            values = np.random.default_rng(seed).permutation(design.values)
            dealt = Design("dealt", design.rows, design.classes, values, design.groups)
            members = view.sorting.members
            return false_findings(find_differences(dealt, records, members, view.variances))

        print_null_row(name, results.runs(f"shuffled {name}", measure, 50))


def false_findings(found):
    return {
        "abundance": bool((found.abundance_q < LEVEL).any()),
        "shift": bool((found.shifts_q < LEVEL).any()),
    }


def print_null_row(name, runs):
    rates = runs.abundance, runs["shift"], runs.abundance | runs["shift"]
    print_row(name, len(runs), *(f"{rate.mean():.1%}" for rate in rates))


def analyze(name, **more):
    path, keywords = STUDIES[name]
    source = data_folder() / "cytometry" / path
    labels = source / "labels.csv" if source.is_dir() else None
    return monge.analyze(source, labels=labels, preset="cytometry", **keywords, **more)


def studies(results):
    """Balanced accuracy and AUC with the default seed, and the headline's AUC over ten seeds."""
    views = {"populations": "Populations", "lot": "LOT", "sliced": "Sliced", "moments": "Moments"}

    def measure(name, seed):
        scores = analyze(name, seed=seed, permutations=0).summary["scores"]
        return {f"{v} {key}": scores[v][key] for v in views for key in ("balanced_accuracy", "auc")}

    runs = {name: results.runs(f"study {name}", partial(measure, name), 10) for name in STUDIES}
    print_header("Study", *views.values())
    for name, own in runs.items():
        first = own.set_index("seed").loc[0]
        cells = [f"{first[f'{v} balanced_accuracy']:.2f}, {first[f'{v} auc']:.2f}" for v in views]
        print_row(TITLES[name], *cells)
    print()
    print_header("The headline's AUC", "Seeds", "Lowest", "Mean", "Highest")
    for name, own in runs.items():
        aucs = own["populations auc"].agg(["min", "mean", "max"])
        print_row(name, len(own), *(f"{auc:.2f}" for auc in aucs))


def size(results):
    """200 FCS files of a million cells. They are links to ten, so the disk is hardly waited for."""
    count = max(round(200 * results.share), 10)
    # The system counts this process's own peak towards that of a command which it starts.
    print_header(f"{count} files of a million cells", "Seconds", "CPU seconds", "Peak MB, at most")
    with TemporaryDirectory() as scratch:
        folder = Path(scratch, "study")
        shares = np.where(np.arange(10) % 2, 0.002, 0.0002)
        for number, (points, _) in enumerate(simulate(0, shares, 3, cells=1_000_000)):
            first = folder / f"class{number % 2}" / f"{number}.fcs"
            write_cloud(monge.Cloud(150 * np.sinh(points)), first)
            for copy in range(number + 10, count, 10):
                first.with_stem(str(copy)).hardlink_to(first)
        versions = {"this version": sys.executable, "earlier": os.environ.get("MONGE_EARLIER")}
        for name, python in versions.items():
            if python:
                print_row(name, *measure_command(folder, Path(scratch, name), python))


def measure_command(folder, out, python):
    command = [python, "-m", "monge", "analyze", folder, "--out", out, "--cofactor", "150"]
    start, quiet = time.perf_counter(), subprocess.DEVNULL
    process = subprocess.Popen(command, stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    seconds = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    return *(f"{value:.0f}" for value in seconds), f"{usage.ru_maxrss * 1024 / 1e6:.0f}"


if __name__ == "__main__":
    run_tables("populations", rare, null, shuffled, studies, size)
