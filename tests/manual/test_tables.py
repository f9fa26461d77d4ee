"""scripts/tables copies what a benchmark prints into a page, or else leaves the page alone."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGE = """\
| Work | Time |
|---|---|
| Unmarked | 9 s |

<!-- benchmarks/speed.py small -->

| Work | Time |
|---|---|
| Sorting | 1 s |

The end.
"""
PRINTED = """\
A processor

| Work | Memory |
| --- | --- |
| Sorting | 5 MB |

| Work | Time |
| --- | --- |
| Sorting | 2 s |
| Matching | 3 s |
"""
REWRITTEN = PAGE.replace("| Sorting | 1 s |", "| Sorting | 2 s |\n| Matching | 3 s |")


@pytest.fixture
def tables(tmp_path):
    """Runs the script in a project of one page and one benchmark."""
    for folder in ("scripts", "benchmarks"):
        (tmp_path / folder).mkdir()
    shutil.copy(ROOT / "scripts/tables", tmp_path / "scripts")
    (tmp_path / "README.md").write_text(PAGE)

    def run(*arguments, benchmark="raise SystemExit(1)"):
        (tmp_path / "benchmarks/speed.py").write_text(benchmark)
        command = [sys.executable, "scripts/tables", *arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        return (tmp_path / "README.md").read_text(), done.stderr

    return run


def test_a_marked_table_becomes_the_printed_one(tables):
    benchmark = f"import sys; assert sys.argv[1:] == ['small']; print({PRINTED!r})"
    assert tables(benchmark=benchmark) == (REWRITTEN, "")


def test_saved_output_serves_in_place_of_a_run(tables):
    Path("run.txt").write_text("python benchmarks/speed.py small\n" + PRINTED)
    assert tables("--saved", "run.txt") == (REWRITTEN, "")


@pytest.mark.parametrize(
    "saved, complaint",
    [
        ("benchmarks/speed.py large\n" + PRINTED, "no table is marked"),
        ("benchmarks/speed.py small\n" + PRINTED.replace("Time", "Seconds"), "printed 0 tables"),
        ("benchmarks/speed.py small\n" + 2 * PRINTED, "printed 2 tables"),
        ("benchmarks/speed.py small\n" + PRINTED.split("| Sorting | 2")[0], "fewer rows"),
    ],
    ids=["other command", "other heading", "twice", "cut short"],
)
def test_output_that_does_not_fit_changes_nothing(tables, saved, complaint):
    Path("run.txt").write_text(saved)
    page, error = tables("--saved", "run.txt")
    assert page == PAGE
    assert complaint in error


def test_a_benchmark_that_fails_changes_nothing(tables):
    page, error = tables(benchmark=f"print({PRINTED!r}); raise SystemExit(3)")
    assert page == PAGE
    assert "exit status 3" in error


def test_every_mark_names_a_benchmark_and_stands_above_a_table():
    manual = "".join(p.read_text("utf-8") for p in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    marks = re.findall(r"^<!-- (\w+/\S+).*-->(\s*.)", manual, re.MULTILINE)
    assert marks
    for script, following in marks:
        assert (ROOT / script).exists()
        assert following == "\n\n|", script
