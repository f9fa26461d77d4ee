"""The manual's code runs, its links lead somewhere, and its site builds."""

import re
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from monge.datasets import make_crossing_lines
from tests.analysis.synthetic import QUICK, monge, write_cytometry, write_scans
from tests.manual.models import skip_without_models

ROOT = Path(__file__).parents[2]
PAGES = {
    path.name: path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}
FASTER = {"analyze": [*QUICK, "--points", 40], "compare": ["--permutations", 19]}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page], re.DOTALL)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("monge ")]


@pytest.fixture
def files():
    """What the manual's commands and code expect to find."""
    rng = np.random.default_rng(0)
    write_scans(Path("made"))
    scans = sorted(Path("made").rglob("*.ply"))
    for folder in ("scans", "new", "treated", "controls"):
        Path(folder).mkdir()
    for scan in scans:
        shutil.copy(scan, f"scans/{scan.parent.name}_{scan.name}")
    rows = [(f"{scan.parent.name}_{scan.name}", scan.parent.name) for scan in scans]
    pd.DataFrame(rows, columns=["file", "genus"]).to_csv("scans/labels.csv", index=False)
    for name, scan in zip(["a.ply", "b.ply", "new/a.ply", "new/b.ply"], scans, strict=False):
        shutil.copy(scan, name)
    write_cytometry(Path("samples"))
    samples = sorted(Path("samples").rglob("*.fcs"))
    rows = [(path.name, n % 2, n // 2) for n, path in enumerate(samples)]
    pd.DataFrame(rows, columns=["file", "condition", "donor"]).to_csv("samples.csv", index=False)
    for n, path in enumerate(samples):
        for folder in ("new", ["treated", "controls"][n % 2]):
            shutil.copy(path, folder)
    for name, path in zip(("resting", "stimulated", "new_donor"), samples, strict=False):
        shutil.copy(path, f"{name}.fcs")
    for name in ("before.csv", "after.csv"):
        pd.DataFrame(rng.normal(size=(60, 2)), columns=["u", "v"]).to_csv(name, index=False)
    people = {name: rng.integers(3, size=300) for name in ("sex", "contract", "job")}
    pd.DataFrame(people | {"age": rng.integers(20, 60, 300)}).to_csv("staff.csv", index=False)
    cells = pd.DataFrame(rng.normal(size=(120, 2)), columns=["CD3", "CD4"])
    cells.assign(patient=np.arange(120) % 6, condition=np.arange(120) % 2).to_parquet(
        "cells.parquet"
    )
    pd.DataFrame(make_crossing_lines(random_state=0)[0], columns=["longitude", "latitude"]).to_csv(
        "query.csv"
    )
    Path("edges.csv").write_text("".join(f"{n},{n + 1}\n" for n in range(20)))
    Path("known.csv").write_text("0,cat\n20,dog\n")


@pytest.fixture
def opened(monkeypatch):
    """What to close afterwards. A local cluster stands in for a job queue."""
    from distributed import LocalCluster

    with ExitStack() as stack:

        def cluster(**_):
            places = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
            local = stack.enter_context(LocalCluster(n_workers=2, threads_per_worker=1, **places))
            local.scale = lambda *_, **__: None
            stack.callback(vars(local).pop, "scale")
            return local

        monkeypatch.setitem(sys.modules, "dask_jobqueue", SimpleNamespace(SLURMCluster=cluster))
        yield stack


@pytest.mark.filterwarnings("ignore::monge.ConvergenceWarning")
@pytest.mark.parametrize(
    "page",  # peers.md has a test of its own
    [page for page in PAGES if page != "peers.md" and (blocks(page, "python") or commands(page))],
)
def test_the_code_of_a_page_runs(page, files, opened):
    skip_without_models(PAGES[page])
    names = {}
    for code in blocks(page, "python"):
        exec(code, names)
    if "client" in names:
        opened.callback(names["client"].close)
    for command in commands(page):
        if "--scheduler" in command:
            command[command.index("--scheduler") + 1] = names["cluster"].scheduler_address
        if command[0] == "demo" or "monge-demo" in command[1]:  # tests/cli/test_app.py runs these
            continue
        expanded = [
            p for word in command for p in (sorted(Path().glob(word)) if "*" in word else [word])
        ]
        result = monge(*expanded, *FASTER.get(command[0], ()))
        assert result.status == 0, (command, result.err)


def test_the_readme_links_to_pages_that_exist():
    for target in re.findall(r"\]\(([^)#]+)", PAGES["README.md"]):
        assert (ROOT / target).exists(), target


def test_the_site_builds_with_no_broken_link(tmp_path):
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path / "site"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert (
        "Optimal transport between two sets of points"
        in (tmp_path / "site/reference/index.html").read_text()
    )
