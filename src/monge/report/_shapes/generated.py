"""Which generated shapes an analysis writes, and under what names."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from monge._base.checks import Floats
from monge.io.output._write import safe_filename

_MODE_DEVIATIONS = 2
_N_MODES_WRITTEN = 3


def named_shapes(
    names: Sequence[str], mean: Floats, set_means: Floats, pair: tuple[int, int], modes: Floats
) -> Iterator[tuple[str, Floats]]:
    """The mean, each set's mean, the shape halfway between a pair of those, and the main modes."""
    yield "mean", mean
    # The number keeps apart names that differ only in what a file name cannot hold.
    for number, (name, shape) in enumerate(zip(names, set_means, strict=True), 1):
        yield f"barycenter_{number}_{safe_filename(name)}", shape
    first, second = pair
    yield f"halfway_{first + 1}_{second + 1}", set_means[[first, second]].mean(axis=0)
    for number, mode in enumerate(modes[:_N_MODES_WRITTEN], 1):
        yield f"mode_{number}_minus", mean - _MODE_DEVIATIONS * mode
        yield f"mode_{number}_plus", mean + _MODE_DEVIATIONS * mode
