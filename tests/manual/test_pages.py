"""The manual's code does what it says, its links lead somewhere, and its site builds."""

import re
import shlex
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest
import typer

from monge.cli._app import app
from tests.analysis.synthetic import QUICK, monge
from tests.manual.models import skip_without_models
from tests.manual.outcomes import CHECKS
from tests.manual.study_files import write_all

ROOT = Path(__file__).parents[2]
PAGES = {
    path.name: path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}
FASTER = {"analyze": [*QUICK, "--points", 40], "compare": ["--permutations", 199]}
# What the comments in a page's Python promise.
PROMISES = {
    "beckmann.md": "route.value == approx(5)",
    "formats.md": "cloud.weights == approx([0.25, 0.75])",
    "manifolds.md": "formula([[2.0, 3.0], [1.0, 4.0]]).tolist() == approx([1.2, 2])",
    "particles.md": "result.positions.std() == approx(2**0.5, abs=0.1)",
    "transport-transformer.md": "model.sort([30.0, -10, 70, 10]).indices.tolist() == [1, 3, 0, 2]",
    "two-sample.md": "result.pvalue < 0.05 and result.witness(y).mean() < 0",
}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page], re.DOTALL)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("monge ")]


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


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::monge.ConvergenceWarning")
@pytest.mark.parametrize(
    "page",  # peers.md has a test of its own
    [page for page in PAGES if page != "peers.md" and (blocks(page, "python") or commands(page))],
)
def test_the_code_of_a_page_does_what_it_says(page, opened):
    skip_without_models(PAGES[page])
    write_all()
    names = {}
    for code in blocks(page, "python"):
        exec(code, names)
    if page in PROMISES:
        assert eval(PROMISES[page], names | {"approx": pytest.approx})
    if "client" in names:
        opened.callback(names["client"].close)
    for command in commands(page):
        if "--scheduler" in command:
            command[command.index("--scheduler") + 1] = names["cluster"].scheduler_address
        if command[0] == "demo" or "monge-demo" in command[1]:  # tests/cli/test_app.py runs these
            continue
        result = monge(*command, *FASTER.get(command[0], ()))
        assert result.status == 0, (command, result.err)
        CHECKS[command[0]](command, result.out)


def test_the_page_of_commands_names_the_flags_that_exist():
    def flags(text):
        return set(re.findall(r"--[a-z][a-z-]*", text))

    common, *parts = PAGES["commands.md"].split("\n## monge ")
    sections = dict(part.split("\n", 1) for part in parts)
    existing = typer.main.get_command(app).commands
    assert sections.keys() == existing.keys()
    for name, command in existing.items():
        spellings = [{*one.opts, *one.secondary_opts} for one in command.params]
        options = [one for one in spellings if flags(" ".join(one))]
        assert flags(sections[name]) - {"--no-"} <= set().union(*options), name
        assert [one for one in options if not one & flags(common + sections[name])] == [], name


def test_the_readme_links_to_pages_that_exist():
    for target in re.findall(r"\]\(([^)#]+)", PAGES["README.md"]):
        assert (ROOT / target).exists(), target


@pytest.mark.slow
def test_the_site_builds_with_no_broken_link(tmp_path):
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path / "site"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert (
        "Optimal transport between two sets of points"
        in (tmp_path / "site/reference/index.html").read_text()
    )
