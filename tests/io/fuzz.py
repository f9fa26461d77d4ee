"""Feed mutated files to each of our parsers: python -m tests.io.fuzz [SECONDS [PARSER]].

Any outcome but a result or a FileFormatError is a fault. The input that caused it is left in
out/fuzz, and giving its path as a third argument repeats it.
"""

import subprocess
import sys
import tempfile
import warnings
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["monge.io"]):
    from monge.io import FileFormatError, read_cloud
    from monge.io.clouds import _mesh  # noqa: F401 (else loaded later, without instruments)
    from monge.io.landmarks._files import read_landmarks
    from monge.io.tables._catalogue import read_catalogue
    from monge.io.tables._graphs.features import feature_matrix, read_features
    from monge.io.tables._graphs.tables import read_edges, read_node_labels
    from monge.io.tables._samples import split_samples
    from monge.io.tables._table import read_table

from tests.io.clouds.test_fcs import HABITS, SPILL, fcs
from tests.io.clouds.test_mesh import MESHES
from tests.io.landmarks.test_files import FILES as LANDMARKS
from tests.io.tables.test_graph_tables import FILES

TABLES = [
    'Title\n\ns,a,b\nx,1.5,"2,5"\n# note\ny,3,NA\n',
    "sep=;\ns;a;weight\nx;1,5;2\nx;3;4\n",
    "# s a b\n1 2.5 3\n1 5 6e3\n",
    "lat\tlon\tdepth_m\ttype\n46\t7\t800\tqb\n47\t8\t\teq\n",
    "id,born,seen,dose\n1,2024-01-31,31.01.24,2.5\n2,2023-12-01,01.12.23,?\n",
]


def read_samples(path):
    with tempfile.TemporaryDirectory() as scratch:
        split_samples(path, "s", Path(scratch), most=100)


def read_measurements(path):
    feature_matrix(read_features(path, header=None, encoding=None, sheet=None))


def by_suffix(read, files, *suffixes):
    seeds = [files[name] for name in files if name.lower().endswith(suffixes)]
    return suffixes[0], read, seeds


# A suffix, a reader and the files to start from.
PARSERS = {
    "fcs": (".fcs", read_cloud, [*HABITS.values(), fcs(SPILLOVER=SPILL, P1E="4,1", P2G=2)]),
    **{name: by_suffix(read_cloud, MESHES, f".{name}") for name in ("ply", "off", "obj", "stl")},
    **{name: by_suffix(read_landmarks, LANDMARKS, f".{name}") for name in ("tps", "fcsv", "json")},
    "landmarks": by_suffix(read_landmarks, LANDMARKS, ".csv", ".tsv", ".txt"),
    "measurements": (".csv", read_measurements, TABLES),
    "points": (".csv", read_cloud, TABLES),
    "xyz": (".xyz", read_cloud, TABLES),
    "table": (".csv", read_table, TABLES),
    "samples": (".csv", read_samples, TABLES),
    "catalogue": (".csv", read_catalogue, TABLES),
    "edges": (".txt", read_edges, list(FILES.values())),
    "labels": (".csv", lambda path: read_node_labels(path, ["x", "1"]), ["1,-1.0\nx,NA\n2,0\n"]),
}


def fuzz(name, seconds, inputs):
    suffix, read, seeds = PARSERS[name]
    corpus = Path("out/fuzz", name)
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (corpus / str(number)).write_bytes(seed if isinstance(seed, bytes) else seed.encode())
    path = corpus.with_suffix(suffix)

    def attempt(content):
        path.write_bytes(content)
        with suppress(FileFormatError):
            read(path)

    warnings.simplefilter("ignore")
    flags = [f"-max_total_time={seconds}", "-timeout=20", f"-artifact_prefix={corpus}-"]
    atheris.Setup([sys.argv[0], *flags, "-verbosity=0", *(inputs or [str(corpus)])], attempt)
    atheris.Fuzz()


if __name__ == "__main__":
    seconds, *chosen = sys.argv[1:] or ["60"]
    if chosen:
        fuzz(chosen[0], seconds, chosen[1:])
    else:  # the fuzzer ends its process
        command = [sys.executable, "-m", "tests.io.fuzz", seconds]
        failed = [name for name in PARSERS if subprocess.run([*command, name]).returncode]
        sys.exit(f"Faults in: {', '.join(failed)}" if failed else 0)
