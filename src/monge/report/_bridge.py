"""The folder that `monge bridge` leaves."""

from __future__ import annotations

from contextlib import AbstractContextManager
from pathlib import Path

from monge.io import save_model
from monge.io.output._destination import earlier_outputs, staged
from monge.io.output._write import write_json, write_table
from monge.workflows._bridge import LearnedBridge

_MODEL, _PREDICTIONS, _SUMMARY = _OUTPUTS = "model.safetensors", "predictions.csv", "summary.json"


def bridge_destination(out: Path, inputs: list[Path]) -> AbstractContextManager[Path]:
    """A run replaces all that monge wrote in `out` before, which must be an earlier bridge."""
    earlier = [path for path in earlier_outputs(out) if path.parent == out and path.exists()]
    if any(path.name not in _OUTPUTS for path in earlier):
        raise ValueError(f"{out} holds the results of another command; choose another `out`")
    for path in inputs:
        if path.resolve() in [one.resolve() for one in earlier]:
            raise ValueError(f"{path} would be replaced; choose another `out`")
    return staged(out, _OUTPUTS)


def write_bridge(learned: LearnedBridge, folder: Path) -> None:
    save_model(learned.model, folder / _MODEL)
    write_table(learned.moved, folder / _PREDICTIONS)
    write_json(folder / _SUMMARY, learned.summary)
