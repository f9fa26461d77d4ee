"""Run the tables of equivalent calls in docs/peers.md against the libraries that they name."""

import re
import subprocess
import sys
from contextlib import contextmanager, nullcontext
from functools import cache
from pathlib import Path

import numpy as np
import pytest

PAGE = (Path(__file__).parents[1] / "docs" / "peers.md").read_text(encoding="utf-8")
MODULES = {"POT": "ot", "OTT-JAX": "ott", "GeomLoss": "geomloss"}
COMMON, *PARTS = PAGE.split("\n## Equivalent calls\n")[1].split("\n## ")[0].split("\n### ")
SECTIONS = dict(part.split("\n", 1) for part in PARTS)
ROWS = [
    (library, *row)
    for library, text in SECTIONS.items()
    for row in re.findall(r"^\| `(.+)` \| `(.+)` \|$", text, re.MULTILINE)
]


@cache
def names(library):
    """What the page's code defines for the table of this library."""
    defined = {}
    for code in re.findall(r"```python\n(.*?)```", COMMON + SECTIONS[library], re.DOTALL):
        exec(code, defined)
    return defined


@contextmanager
def quick_double_jax():
    """JAX in float64, spending little time on compiling these tiny problems."""
    import jax

    flag = "jax_disable_most_optimizations"
    before = jax.config.read(flag)
    jax.config.update(flag, True)
    try:
        with jax.enable_x64():
            yield
    finally:
        jax.config.update(flag, before)


def test_the_tutorial_gives_the_plans_that_it_describes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    defined = {}
    for code in re.findall(r"```python\n(.*?)```", PAGE.split("\n## ")[0], re.DOTALL):
        exec(code, defined)
    plans = [defined[name] for name in ("exact", "blurred", "most")]
    assert [plan.sum() for plan in plans] == pytest.approx([1, 1, 25 / 30])
    exact, blurred, _ = ((plan > 1e-4).sum(axis=1) for plan in plans)
    assert set(exact) == {1}
    assert blurred.min() > 1
    assert defined["unmatched"].tolist() == [1, 2, 3, 4, 7]


def test_no_row_escapes_the_comparison():
    for library in MODULES:
        lines = [line for line in SECTIONS[library].splitlines() if line.startswith("|")]
        assert len(lines) - 2 == sum(row[0] == library for row in ROWS) > 0


@pytest.mark.slow
@pytest.mark.parametrize("library, theirs, ours", ROWS, ids=[row[1] for row in ROWS])
def test_the_calls_agree(library, theirs, ours):
    pytest.importorskip(MODULES[library])
    with quick_double_jax() if library == "OTT-JAX" else nullcontext():
        expected, found = (np.asarray(eval(call, names(library))) for call in (theirs, ours))
    assert found.shape == expected.shape
    assert np.abs(found - expected).sum() < 1e-5 * np.abs(expected).sum()


@pytest.mark.slow
def test_the_import_is_quiet():
    program = "import sys, monge; print(*{'torch', 'jax', 'scipy', 'sklearn'} & set(sys.modules))"
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert (result.stdout.strip(), result.stderr) == (b"", b"")
