"""`monge analyze` on large collections, and on a Dask cluster.

    python benchmarks/scale.py [large] [dask]

The clouds are generated scans of 1,000 points in four classes, each in its own pose, and go through
the whole `scan` preset. Memory is the peak of the sum over the command and its worker processes.
"""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from _harness import parse_cases, print_header, print_row
from distributed import LocalCluster
from scipy.spatial.transform import Rotation

from monge.analysis.views import VIEWS
from monge.analysis.views._basis import find_basis
from monge.analysis.views._describe import describe_study
from monge.io import write_cloud
from monge.io.output._cache import Cache
from monge.study._listing.sources import list_source
from monge.study._presets import fill
from monge.study._settings import Labelling, Preparing, Reading, Selection
from monge.study._study import load_study
from monge.study._workers import Computing, workers_for

SCAN_VIEWS = ("lot", "sliced", "moments")


def write_scans(folder, count):
    rng = np.random.default_rng(0)
    for index in range(count):
        kind, (u, v) = index % 4, rng.uniform(-1, 1, (2, 1000))
        cusp = rng.normal(0.4 + 0.15 * kind, 0.04) * np.exp(
            -4 * (u - 0.3) ** 2 - 6 * (v - 0.2) ** 2
        )
        points = Rotation.random(random_state=rng).apply(np.c_[1.4 * u, v * (1 + 0.3 * u), cusp])
        write_cloud(points.astype(np.float32), folder / f"class{kind}/{index}.ply")


def analyze(folder, *flags):
    command = [sys.executable, "-m", "monge", "analyze", folder, "--out", f"{folder}.out", *flags]
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(one.memory_info().rss for one in family))
        time.sleep(0.1)
    seconds = time.perf_counter() - start
    if process.returncode:
        raise SystemExit("the command failed")
    return seconds, peak / 1e9, json.loads(Path(f"{folder}.out/summary.json").read_text())


def large(scratch):
    print_header("Clouds", "First run", "Peak memory", "Again, from the cache", "LOT's accuracy")
    for count in (2000, 20_000):
        folder = scratch / str(count)
        write_scans(folder, count)
        (first, gigabytes, summary), (again, *_) = analyze(folder), analyze(folder)
        figures = f"{first:.0f} s", f"{gigabytes:.2f} GB", f"{again:.0f} s"
        print_row(f"{count:,}", *figures, f"{summary['accuracy']['lot']:.1%}")


def dask(scratch):
    """The work on each cloud, which is what the cluster does, and then the whole command."""
    folder, count, nothing = scratch / "spread", 3000, Cache(None)
    write_scans(folder, count)
    print_header(
        "Workers", "Clouds a second", "Client and scheduler, ms a cloud", "Whole command, s"
    )
    for n_workers in (1, 2):
        settings = {
            "threads_per_worker": 1,
            "host": "127.0.0.1",
            "dashboard_address": "127.0.0.1:0",
        }
        with LocalCluster(n_workers=n_workers, **settings) as cluster:
            whole, *_ = analyze(folder, "--refit", "--scheduler", cluster.scheduler_address)
            listing = list_source(folder, Selection(), Labelling(), Reading(), scratch)
            views = {name: fill(VIEWS[name].settings_type(), "scan") for name in SCAN_VIEWS}
            cache = Cache(scratch / f"cache{n_workers}")
            with workers_for(Computing(scheduler=cluster.scheduler_address)) as workers:
                clocks = np.array([time.perf_counter(), time.process_time()])
                study = load_study(listing, Reading(), Preparing(), workers, nothing)
                paused = np.array([time.perf_counter(), time.process_time()])
                find_basis(study, views, workers, cache)
                clocks += np.array([time.perf_counter(), time.process_time()]) - paused
                describe_study(study, views, workers, cache)
                wall, own = np.array([time.perf_counter(), time.process_time()]) - clocks
        print_row(n_workers, f"{count / wall:.1f}", f"{1000 * own / count:.2f}", f"{whole:.0f}")


if __name__ == "__main__":
    cases = {"large": large, "dask": dask}
    with tempfile.TemporaryDirectory() as temporary:
        for name in parse_cases(cases).cases:
            cases[name](Path(temporary))
            print()
