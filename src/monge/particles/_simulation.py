"""The user's simulator and its state."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import Any

import numpy as np

from monge._base.checks import Floats, as_points


class Simulation:
    """Runs `step` on a copy of the state, and counts the calls."""

    def __init__(
        self,
        step: Callable[[Any], Any],
        state: Any,
        get_positions: Callable[[Any], Any] | None,
        set_positions: Callable[[Any, Floats, float], Any] | None,
    ) -> None:
        if not callable(step):
            raise TypeError("step must be a function that takes a state and returns the next")
        if get_positions is not None and set_positions is None:
            raise ValueError("get_positions needs set_positions")
        self.state, self.n_steps = deepcopy(state), 0
        self._step, self._get, self._set = step, get_positions or _get, set_positions or _set

    def positions(self) -> Floats:
        """A copy, of shape (n, d)."""
        return as_points(self._get(self.state), "the state's positions").astype(np.float64)

    def shaped(self, positions: Floats) -> Floats:
        """In the shape that the simulator uses."""
        own = np.asarray(self._get(self.state))
        return positions.reshape(-1, *own.shape[1:]).astype(
            own.dtype if own.dtype.kind == "f" else float
        )

    def place(self, positions: Floats, time: float) -> None:
        self._accept(self._set(self.state, self.shaped(positions).copy(), time), "set_positions")

    def run(self, n_steps: int) -> Floats:
        for _ in range(n_steps):
            self._accept(self._step(self.state), "step")
        self.n_steps += n_steps
        return self.positions()

    def _accept(self, state: Any, source: str) -> None:
        if state is None:
            raise TypeError(f"{source} must return the state")
        self.state = state


def _get(state: Any) -> Any:
    if isinstance(state, Mapping):
        if "positions" not in state:
            raise ValueError("the state has no 'positions'; give get_positions and set_positions")
        return state["positions"]
    return state[0] if isinstance(state, tuple) else state


def _set(state: Any, positions: Floats, time: float) -> Any:
    if isinstance(state, Mapping):
        return {**state, "positions": positions}
    if isinstance(state, tuple):
        return getattr(state, "_make", tuple)((positions, *state[1:]))
    if hasattr(state, "iloc"):  # pandas
        return state.astype(float) * 0 + positions
    return positions
