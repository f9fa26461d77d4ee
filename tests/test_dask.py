"""Work on a real cluster of two processes on loopback."""

import os
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config

from monge.clouds import Align, LOTEmbedding, pairwise_wasserstein
from tests.analysis.synthetic import QUICK, analyze, read_csv, write_scans

pytestmark = pytest.mark.usefixtures("without_figures")
distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster():
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    with distributed.LocalCluster(dashboard_address="127.0.0.1:0", **settings) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with distributed.Client(cluster) as client:
        client.wait_for_workers(2)
        yield client


def tasks_done(client):
    return client.run(lambda dask_worker: dask_worker.state.executed_count)


def clouds(count, size):
    return list(np.random.default_rng(0).normal(size=(count, size, 3)) * [3, 2, 1])


def deep_set_vectors(X):
    from monge.neural import DeepSetLOTEmbedding

    return DeepSetLOTEmbedding(8, n_steps=3, n_matchings=1, random_state=0).fit_transform(X)


WORK = {
    "embedding": lambda X: LOTEmbedding(10, random_state=0).fit_transform(X),
    "alignment": lambda X: [
        c.points for c in Align(n_points=12, random_state=0).fit_transform(X[:8])
    ],
    "pairs": pairwise_wasserstein,
    "deep set": deep_set_vectors,
}


@pytest.mark.slow
@pytest.mark.parametrize("name", WORK)
def test_results_equal_the_local_ones(client, name):
    X, before = clouds(40, 30), tasks_done(client)
    with parallel_config(backend="dask"):
        found = WORK[name](X)
    n_tasks = sum(tasks_done(client).values()) - sum(before.values())
    np.testing.assert_allclose(
        found, WORK[name](X), rtol=0, atol=1e-6 if name == "deep set" else 1e-13
    )
    assert 0 < n_tasks < 60  # the 780 pairs too


def kill_a_worker_midway(client, n_tasks, mark):
    """The first worker to start that many tasks from now makes the folder `mark`, and dies."""

    class Fuse(distributed.WorkerPlugin):
        left = n_tasks

        def transition(self, key, start, finish, **_):
            self.left -= finish == "executing"
            if self.left == 0 and not mark.exists():
                mark.mkdir()
                os.kill(os.getpid(), signal.SIGKILL)

    client.register_plugin(Fuse(), name="fuse")


@pytest.mark.slow
def test_a_killed_worker_changes_nothing(client, tmp_path):
    X = clouds(30, 100)
    kill_a_worker_midway(client, 2, tmp_path / "killed")
    with parallel_config(backend="dask"):
        found = pairwise_wasserstein(X)
    assert (tmp_path / "killed").exists()
    np.testing.assert_array_equal(found, pairwise_wasserstein(X))


@pytest.mark.slow
@pytest.mark.parametrize("kill", [False, True])
def test_analyze_on_workers_that_read_the_files(client, tmp_path, monkeypatch, kill):
    study = tmp_path / "study"
    write_scans(study)
    expected, vectors = analyze(study).json, read_csv(tmp_path / "out/embedding.csv")
    monkeypatch.setattr(
        "monge.study._reader.read_source", lambda *_, **__: pytest.fail("read here")
    )
    if kill:
        kill_a_worker_midway(client, 12, tmp_path / "killed")
    summary = analyze(study, "--scheduler", client.scheduler.address, "--refit").json
    for key in ("accuracy", "p_value", "confusion", "choices", "warnings"):
        assert summary[key] == expected[key]
    found = read_csv(tmp_path / "out/embedding.csv")
    pd.testing.assert_frame_equal(found, vectors, rtol=0, atol=1e-13)
    assert (tmp_path / "killed").exists() == kill


def test_a_scheduler_with_no_workers_is_refused(tmp_path):
    settings = {"n_workers": 0, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**settings) as empty:
        assert (
            "no workers"
            in analyze(tmp_path / "study", "--scheduler", empty.scheduler_address).error
        )


PAUSING_AT_THE_THIRD_CLOUD = """
import sys
from monge.cli import main
from monge.io.output._cache import Cache

put, kept = Cache.put, []
def put_and_pause(cache, key, value):
    put(cache, key, value)
    kept.extend([key] * isinstance(value, dict))
    if len(kept) == 3:
        print(flush=True)
        input()
Cache.put = put_and_pause
main(sys.argv[1:])
"""


@pytest.mark.slow
def test_a_cluster_that_closes_costs_one_line_and_the_next_run_resumes(tmp_path):
    write_scans(study := tmp_path / "study")
    settings = {"n_workers": 1, "threads_per_worker": 1, "processes": False, "protocol": "tcp"}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with distributed.LocalCluster(
        host="127.0.0.1", dashboard_address="127.0.0.1:0", **settings
    ) as cluster:
        flags = ["--out", tmp_path / "out", "--scheduler", cluster.scheduler_address, *QUICK]
        command = [sys.executable, "-c", PAUSING_AT_THE_THIRD_CLOUD, "analyze", study, *flags]
        run = subprocess.Popen(list(map(str, command)), text=True, **pipes)
        run.stdout.readline()
    lines = run.communicate("\n", timeout=120)[1].splitlines()
    assert len(lines) == 1 and lines[0].startswith("error: the Dask cluster closed"), lines
    assert run.returncode == 1
    assert "the reference and 3 of" in analyze(study).err
