"""Other people's projects, with POT and with `monge.compat.ot` in its place.

    pip install --no-deps torchcfm paste-bio && pip install gensim seaborn
    PASTE=... python benchmarks/projects.py [CASE ...]

PASTE is a checkout of github.com/raphael-group/paste, for its sample slices. The two libraries take
turns, with all cores, and each time is the median.
"""

import io
import os
import sys
import time
import warnings
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import ot as pot
from _harness import clouds, duration, factor, parse_cases, print_header, print_row

from monge.compat import ot as stand_in


def race(title, swaps, call, rounds):
    """`swaps` holds the namespaces in which the project has imported POT, and its name there."""
    times = {pot: [], stand_in: []}
    for library in [pot, stand_in] * (rounds + 1):
        for namespace, name in swaps:
            namespace[name] = library
        start = time.perf_counter()
        with redirect_stdout(io.StringIO()):
            call()
        times[library].append(time.perf_counter() - start)
    for namespace, name in swaps:
        namespace[name] = pot
    theirs, ours = (np.median(seconds[1:]) for seconds in times.values())
    print_row(title, duration(theirs), duration(ours), factor(theirs / ours))


def torchcfm():
    import torch
    from torchcfm import optimal_transport

    def pair(method, *sides):
        optimal_transport.OTPlanSampler(method, reg=0.5).sample_plan(*sides)

    for title, size, dim, method in [
        ("torchcfm, 256 points in the plane", 256, 2, "exact"),
        ("The same, entropic", 256, 2, "sinkhorn"),
        ("The same, unbalanced", 256, 2, "unbalanced"),
        ("torchcfm, 128 images of 3,072 numbers", 128, 3072, "exact"),
    ]:
        sides = (torch.tensor(side, dtype=torch.float32) for side in clouds(size, dim))
        race(title, [(vars(optimal_transport), "pot")], partial(pair, method, *sides), 100)


def gensim():
    from gensim.models import KeyedVectors

    rng, vectors = np.random.default_rng(0), KeyedVectors(300)
    vectors.add_vectors(words := list(map(str, range(2000))), rng.normal(size=(2000, 300)))
    first, *others = rng.choice(words, (11, 50)).tolist()
    race(
        "gensim, ten distances between texts of 50 words",
        [(sys.modules, "ot")],
        lambda: [vectors.wmdistance(first, other) for other in others],
        30,
    )


def paste():
    import anndata
    import pandas as pd
    from paste import PASTE, helper

    def read(number):
        folder = Path(os.environ["PASTE"]) / "sample_data"
        counts = pd.read_csv(folder / f"slice{number}.csv", index_col=0)
        places = np.loadtxt(folder / f"slice{number}_coor.csv", delimiter=",")
        kept = counts.loc[:, counts.sum() >= 15].astype(np.float32)
        return anndata.AnnData(kept, obsm={"spatial": places})

    def align(backend):
        for pair in (slices[:2], slices[1:]):
            PASTE.pairwise_align(*pair, backend=getattr(PASTE.ot.backend, backend)())

    def older_cg(*arguments, cg=pot.optim.cg, **options):
        """Today's POT gives a line search one argument more than PASTE's takes."""
        *first, search = arguments
        return cg(*first, lambda *given, **named: search(*given[:5], **named), **options)

    slices, swaps = [read(k) for k in (1, 2, 3)], [(vars(PASTE), "ot"), (vars(helper), "ot")]
    with mock.patch.object(pot.optim, "cg", older_cg):
        race("PASTE, two pairs of its sample slices", swaps, partial(align, "NumpyBackend"), 9)
        race("The same in PyTorch", swaps, partial(align, "TorchBackend"), 9)


CASES = {case.__name__: case for case in (torchcfm, gensim, paste)}

if __name__ == "__main__":
    names = parse_cases(CASES).cases
    warnings.simplefilter("ignore")
    print_header("Project, with only its import changed", "POT", "monge", "Factor")
    for name in names:
        CASES[name]()
