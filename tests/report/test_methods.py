"""What the report says of its own making."""

import html
import re
import shlex
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest

from monge.report._call import as_call
from monge.report._wording import p_text, percent
from tests.analysis.synthetic import analyze, monge, write_cytometry


def part(folder, name):
    page = (folder / "report.html").read_text("utf-8")
    return html.unescape(re.search(rf'<(\w+) id="{name}".*?>(.*?)</\1>', page, re.DOTALL)[2])


@pytest.mark.slow
def test_the_methods_describe_this_run_and_its_command_repeats_it(tmp_path):
    study = tmp_path / "it's a study"
    flags = *write_cytometry(study), "--channels", "CD3,pErk", "--no-compensate", "--seed", 7
    summary = analyze(study, *flags).json
    text, references = (part(tmp_path / "out", name) for name in ("methods-text", "references"))
    for fact in (f"NumPy {version('numpy')}", "seed 7", "arcsinh(x / 5)", "19 permutations"):
        assert fact in text
    assert "within each donor" in text
    assert "Smyth, G. K. (2004)" in references and "Westfall" not in text + references

    command = shlex.split(part(tmp_path / "out", "command"))
    assert monge(*command[1:], "--out", tmp_path / "again", "--json").json == summary


def test_a_call_is_quoted_without_its_data_or_its_defaults():
    defaults = {"labels": None, "channels": None, "exclude": (), "seed": 0, "out": None}
    given = {"labels": ["a", "b"], "channels": ("x",), "exclude": [], "seed": np.int64(2)}
    call = as_call(given | {"source": [np.eye(2)], "out": "here"}, defaults)
    assert call == "monge.analyze(source, labels=labels, channels=['x'], seed=2)"
    assert as_call(defaults | {"source": Path("teeth")}, defaults) == "monge.analyze('teeth')"


def test_a_share_rounds_one_way_however_it_was_summed():
    near = np.nextafter(377 / 400, [0, 1])
    assert {percent(share) for share in (377 / 400, *near)} == {"94.3%"}


def test_only_the_least_p_value_says_that_it_is():
    assert (p_text(1 / 200, 199), p_text(2 / 200, 199)) == ("0.005 (the least possible)", "0.01")
