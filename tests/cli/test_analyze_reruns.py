"""What a second run into one folder keeps, and what it does again."""

import re
import signal
import subprocess
import sys

import numpy as np
import pytest

from tests.analysis.synthetic import QUICK, analyze, read_csv, two_classes

pytestmark = pytest.mark.usefixtures("study", "without_figures")


def reused(result):
    assert result.status == 0, result.err
    found = re.search(r"the reference and (\d+) of", result.err)
    return found and int(found[1])


def vectors(study):
    return read_csv(study.parent / "out/embedding.csv").set_index("file")


@pytest.mark.slow
def test_only_what_changed_is_embedded(study):
    flags = two_classes(study)
    assert reused(analyze(study, *flags)) is None
    first = vectors(study)

    labels = (study / "labels.csv").read_text()
    (study / "labels.csv").write_text(labels.replace("near", "close"))
    result = analyze(study, *flags)
    assert reused(result) == 8 and "close" in result.json["classes"]

    (study / "s00.csv").rename(study / "renamed.csv")
    (study / "s01.csv").write_text("u,v\n0,0\n1,1\n0,2\n")
    (study / "a_new.csv").write_text("V,U\n0,0\n1,1\n2,0\n")
    assert reused(analyze(study, *flags)) == 7
    later = vectors(study)
    np.testing.assert_array_equal(later.loc["renamed.csv"], first.loc["s00.csv"])
    np.testing.assert_array_equal(later.loc["s02.csv":], first.loc["s02.csv":])
    np.testing.assert_array_equal(later.loc["a_new.csv"], later.loc["s01.csv"])
    assert not np.allclose(later.loc["s01.csv"], first.loc["s01.csv"])

    assert reused(analyze(study, *flags, "--refit")) is None
    assert not np.allclose(vectors(study).loc["s02.csv"], first.loc["s02.csv"])


@pytest.mark.slow
@pytest.mark.parametrize(
    "flag",
    ["--points 9", "--center", "--epsilon 0.1", "--seed 1", "--reference kmeans", "--channels u"],
)
def test_other_settings_reuse_nothing(study, flag):
    flags = two_classes(study)
    analyze(study, *flags)
    assert reused(analyze(study, *flags, *flag.split())) is None


@pytest.mark.slow
def test_another_study_in_the_same_folder_is_pointed_out(study):
    flags = two_classes(study)
    analyze(study, *flags)
    for file in study.glob("s*.csv"):
        file.write_text(file.read_text() + "1,1\n")
    assert "none of the clouds that they were made from" in analyze(study, *flags).err


@pytest.mark.slow
def test_a_damaged_cache_costs_only_time(study):
    flags = two_classes(study)
    expected, cache = analyze(study, *flags).json, study.parent / "out/.monge-cache.sqlite"
    for damaged in (b"not a database" * 100, cache.read_bytes()[:9000]):
        cache.write_bytes(damaged)
        result = analyze(study, *flags)
        assert "was damaged" in result.err and result.json["accuracy"] == expected["accuracy"]


@pytest.mark.slow
def test_a_killed_run_resumes(study):
    program = """
import os, signal, sys
from monge.cli import main
from monge.io.output import _cache

_cache._SECONDS_BETWEEN_WRITES, put, kept = -1, _cache.Cache.put, []
def put_until_killed(cache, key, value):
    put(cache, key, value)
    kept.extend([key] * isinstance(value, dict))
    if len(kept) == 5:
        os.kill(os.getpid(), signal.SIGKILL)
_cache.Cache.put = put_until_killed
main(sys.argv[1:])
"""
    flags, out = two_classes(study), study.parent / "out"
    arguments = map(str, ["analyze", study, "--out", out, *QUICK, *flags])
    assert subprocess.run([sys.executable, "-c", program, *arguments]).returncode == -signal.SIGKILL
    assert not (out / "summary.json").exists()
    resumed, first = analyze(study, *flags), vectors(study)
    assert reused(resumed) == 5 and not list(out.glob(".monge-scratch*"))
    assert analyze(study, *flags, "--refit").json == resumed.json
    assert vectors(study).equals(first)
