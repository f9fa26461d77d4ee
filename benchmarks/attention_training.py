"""Trains softmax, Sinkformer, differential and ESP attention alike, and prints Markdown tables.

    MONGE_DATA=... python benchmarks/attention_training.py [TABLE ...] [--results FILE]

Finished runs are kept in the results file; delete it to measure afresh.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from _harness import print_header, print_row
from _results import Results, run_tables
from attention_tasks import classification, retrieval, train
from torch import nn

from monge.layers import (
    DifferentialAttention,
    ESPAttention,
    SinkhornAttention,
    SortTemperatureSchedule,
)

N_SEEDS = 5
# As many as a head of usual width has axes. These heads have only 8.
SLICES = {"slicer": "frozen", "n_slices": 32}
SOFT = {"sort_temperature": 0.1}


@dataclass
class Method:
    layer: type[nn.MultiheadAttention] | None
    options: dict[str, Any] = field(default_factory=dict)
    annealed: bool = False
    end: float | None = None  # of the annealing; by default half over the number of tokens

    def __call__(self, width: int, heads: int) -> nn.Module | None:
        if self.layer is None:
            return None
        return self.layer(width, heads, batch_first=True, **self.options)


def annealed(**options: Any) -> Method:
    return Method(ESPAttention, options, annealed=True)


METHODS = {
    "No attention": Method(None),
    # One normalisation is softmax, and with a huge epsilon it is the mean of the values.
    "Plain averaging": Method(SinkhornAttention, {"n_iter": 1, "epsilon": 1e9}),
    "Softmax": Method(nn.MultiheadAttention),
    "Sinkformer": Method(SinkhornAttention),
    "Differential": Method(DifferentialAttention),
    "ESP soft": Method(ESPAttention, SLICES | SOFT),
    "ESP annealed": annealed(**SLICES),
    "ESP hard": Method(ESPAttention, SLICES),
}
ABLATIONS = {
    "8 axes": annealed(),
    **{f"sharpness {value}": annealed(sharpness=value) for value in (0, 0.1, 10)},
    "2 axes": annealed(n_slices=2),
    **{
        f"{count} {slicer} slices": annealed(slicer=slicer, n_slices=count)
        for count in (2, 8, 32)
        for slicer in ("frozen", "learned")
    },
}
OTHER_ANNEALINGS = {
    "ESP soft, 8 axes": Method(ESPAttention, SOFT),
    "8 axes, end 0.001": replace(annealed(), end=1e-3),
    "8 axes, end 0.03": replace(annealed(), end=0.03),
    "32 slices, end 0.001": replace(annealed(**SLICES), end=1e-3),
}
EVERY_METHOD = METHODS | ABLATIONS | OTHER_ANNEALINGS
TASKS = ["retrieval"] + [
    f"{name} {share}%" for name in ("digits", "shapes", "teeth") for share in (10, 100)
]


def run(task_name: str, method: Method, seed: int) -> dict[str, float]:
    """Scores by how the model sorts when it is tested. One that never sorts soft has one score."""
    if task_name.startswith("retrieval"):
        task = retrieval(method, seed, *map(int, task_name.split()[1:]))
    else:
        name, share = task_name.removesuffix("%").rsplit(maxsplit=1)
        task = classification(name, int(share) / 100, method, seed)
    if method.annealed:
        temperature = method.end or 0.5 / task.length
        train(task, SortTemperatureSchedule(task.model, task.steps, end=temperature).step)
    else:
        temperature = method.options.get("sort_temperature", 0)
        train(task, lambda: None)
    found = {}
    for way, value in ({"soft": temperature, "hard": 0} if temperature else {"hard": 0}).items():
        for layer in task.model.modules():
            if isinstance(layer, ESPAttention):
                layer.sort_temperature = value
        with torch.no_grad():
            found[way] = task.score()
    return found


def scores(results: Results, task: str, name: str, way: str | None = None) -> np.ndarray:
    """A score for each seed. By default a model is tested as its training left it."""
    runs = results.runs(f"{task}, {name}", partial(run, task, EVERY_METHOD[name]), N_SEEDS)
    return runs[way or ("soft" if name.startswith("ESP soft") else "hard")].to_numpy()


def cell(task: str, values: np.ndarray, sign: str = "") -> str:
    """The mean and its standard error."""
    digits = 3 if task.startswith("retrieval") else 1
    error = values.std(ddof=1) / len(values) ** 0.5
    return f"{values.mean():{sign}.{digits}f} ± {error:.{digits}f}"


def compare(results: Results) -> None:
    print_header("Task", *METHODS)
    for task in TASKS:
        print_row(task, *(cell(task, scores(results, task, name)) for name in METHODS))


def harden(results: Results) -> None:
    """What hard sorting changes. Runs with one seed share a split, so differences are paired."""
    print_header(
        "Task", "Annealed − soft", "Annealed − itself tested soft", "Soft tested hard − soft"
    )
    for task in TASKS:
        soft, hard = scores(results, task, "ESP soft"), scores(results, task, "ESP annealed")
        changes = (
            hard - soft,
            hard - scores(results, task, "ESP annealed", "soft"),
            scores(results, task, "ESP soft", "hard") - soft,
        )
        print_row(task, *(cell(task, change, "+") for change in changes))


def ablate(results: Results) -> None:
    """On retrieval, the one task that cannot be solved without attention."""
    print_header("Change", "Retrieval error")
    for name in ABLATIONS:
        print_row(name, cell("retrieval", scores(results, "retrieval", name)))


def vary_length(results: Results) -> None:
    """Retrieval error by the end of the annealing, with 8 axes."""
    print_header("Tokens", "End 0.03", "0.5 / tokens", "0.001")
    for length in (16, 128, 512):
        task = "retrieval" if length == 16 else f"retrieval {length}"
        names = "8 axes, end 0.03", "8 axes", "8 axes, end 0.001"
        print_row(length, *(cell(task, scores(results, task, name)) for name in names))


def vary_annealing(results: Results) -> None:
    """Annealed less soft with the same slices, on the task where they differ most."""
    tasks = "digits 10%", "digits 100%"
    print_header("Slices", "End", *tasks)
    for slices, end, name, soft in (
        ("32 frozen", "0.5 / 16", "ESP annealed", "ESP soft"),
        ("32 frozen", "0.001", "32 slices, end 0.001", "ESP soft"),
        ("8 axes", "0.5 / 16", "8 axes", "ESP soft, 8 axes"),
        ("8 axes", "0.001", "8 axes, end 0.001", "ESP soft, 8 axes"),
    ):
        changes = (cell(t, scores(results, t, name) - scores(results, t, soft), "+") for t in tasks)
        print_row(slices, end, *changes)


if __name__ == "__main__":
    torch.set_num_threads(1)
    run_tables("attention_training", compare, harden, vary_annealing, vary_length, ablate)
