"""What is too large or damaged is refused at once, also with little memory and time to spare."""

import subprocess
import sys

import pytest

CAPPED = """
import resource, struct, time
from pathlib import Path
import numpy as np, pandas as pd, monge
from monge.clouds import MomentEmbedding
from monge.io import FileFormatError, load_model, read_cloud, save_model, write_cloud
from monge.tables import OTClean

def refused(call, cause, kind=FileFormatError):
    try:
        call()
    except kind as error:
        assert cause in str(error), error
    else:
        raise SystemExit(f"not refused: {cause}")

def saved(name, content):
    Path(name).write_bytes(content)
    return lambda: (load_model if name.endswith("safetensors") else read_cloud)(name)

for suffix in ("ply", "fcs", "npy"):
    write_cloud(np.eye(3), f"small.{suffix}")
    read_cloud(f"small.{suffix}")
save_model(MomentEmbedding().fit([np.eye(3)]), "small.safetensors")
small = {path.suffix[1:]: path.read_bytes() for path in Path().glob("small.*")}

used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 600_000_000,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + 20,) * 2)

for name, content in {
    "many.ply": small["ply"].replace(b"vertex 3", b"vertex 3000000000"),
    "many.off": b"OFF\\n3000000000 1 0\\n0 0 0\\n",
    "many.stl": bytes(80) + struct.pack("<I", 4_000_000_000) + bytes(50),
    "many.npy": small["npy"].replace(b"(3, 3), }         ", b"(3000000000, 3), }"),
    "short.fcs": small["fcs"][:-20],
    "short.safetensors": small["safetensors"][:-9],
    "long.safetensors": struct.pack("<Q", 2**40) + small["safetensors"][8:],
}.items():
    refused(saved(name, content), name)
with open("huge.csv", "wb") as file:
    file.truncate(9 * 10**9)
refused(lambda: read_cloud("huge.csv"), "the limit is 8 GB")

line = np.arange(30_000.0)
refused(monge.solve(line, line).dense_plan, "use sparse_plan", MemoryError)
refused(lambda: monge.solve(line, line, cost=np.subtract), "use a named cost", MemoryError)
wide = pd.DataFrame({name: line.astype(str) for name in "xyz"})
refused(lambda: OTClean("x", "y", "z").fit(wide), "bin or merge", ValueError)
"""

WITHOUT_EXTRAS = """
import sys
from importlib.machinery import PathFinder

class Without(PathFinder):
    @classmethod
    def find_spec(cls, name, *rest):
        hidden = name in ("torch", "triton", "distributed", "anndata", "pyarrow", "polars")
        return None if hidden else super().find_spec(name, *rest)

sys.meta_path[sys.meta_path.index(PathFinder)] = Without
import monge.clouds, monge.cluster, monge.datasets, monge.graphs
import monge.manifold, monge.particles, monge.tables
from pathlib import Path
from tests.analysis.synthetic import analyze, monge as run, two_classes

study = Path(sys.argv[1])
assert analyze(study, *two_classes(study)).json["accuracy"]["lot"] == 1
first, second = study / "s00.csv", study / "s01.csv"
for suffix in ("h5ad", "parquet"):
    (study / f"cells.{suffix}").write_text("cells")
for extra, result in (
    ("torch", run("compare", first, second, "--no-page")),
    ("torch", run("bridge", first, second, "--out", study / "bridge")),
    ("torch", run("distance", first, second, "--epsilon", 1, "--device", "cuda")),
    ("dask", analyze(study, "--scheduler", "unused")),
    ("anndata", analyze(study / "cells.h5ad", "--sample", "id")),
    ("parquet", analyze(study / "cells.parquet", "--sample", "id")),
):
    assert f'pip install ".[{extra}]"' in result.error, result
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_refusals_under_a_cap_on_memory_and_time(tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", CAPPED], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.slow
def test_without_extras_the_rest_works_and_the_error_says_what_to_install(tmp_path, pytestconfig):
    (tmp_path / "study").mkdir()
    command = [sys.executable, "-c", WITHOUT_EXTRAS, tmp_path / "study"]
    done = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
