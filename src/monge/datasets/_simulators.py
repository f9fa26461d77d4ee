"""Particle simulators for `monge.particles.forecast`. Calling one advances a state by `dt`."""

from __future__ import annotations

from typing import Any

import numpy as np

from monge._base.checks import Floats, as_generator, as_number


class Diffusion:
    """Brownian motion: each coordinate gains `variance` in a unit of time.

    The state is an array of positions.

    Parameters
    ----------
    dt : float
        The time by which a call advances the state.
    variance : float
    random_state : int, RandomState or Generator, optional

    Attributes
    ----------
    dt, variance : float
    """

    def __init__(
        self, dt: float = 0.001, *, variance: float = 1.0, random_state: Any = None
    ) -> None:
        self.dt, self.variance = as_number(dt, "dt"), as_number(variance, "variance")
        self._rng = as_generator(random_state)

    def __call__(self, positions: Floats) -> Floats:
        return self._rng.normal(positions, np.sqrt(self.variance * self.dt))


class RunAndTumble:
    """Chemotaxis on a line: cells swim at speed 1, and turn more often when heading away from 0.

    The state is a pair of vectors, the positions x and the directions c = ±1. A cell turns at the
    rate 1 + `bias` c tanh(x / `reach`). With the defaults the crowd settles to a logistic law.

    Parameters
    ----------
    dt : float
        The time by which a call advances the state. `dt` (1 + `bias`) must be at most 1.
    bias : float
        The strength of the attraction, from 0 to 1.
    reach : float
        The distance from 0 beyond which the attraction levels off.
    random_state : int, RandomState or Generator, optional

    Attributes
    ----------
    dt, bias, reach : float
    """

    def __init__(
        self, dt: float = 0.05, *, bias: float = 0.2, reach: float = 5.0, random_state: Any = None
    ) -> None:
        self.dt, self.reach = as_number(dt, "dt"), as_number(reach, "reach")
        self.bias, self._rng = as_number(bias, "bias", at_least=0), as_generator(random_state)
        if self.bias > 1 or self.dt * (1 + self.bias) > 1:
            raise ValueError("bias and dt * (1 + bias) must be at most 1")

    def __call__(self, state: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
        positions, directions = state
        rates = 1 + self.bias * directions * np.tanh(positions / self.reach)
        turned = self._rng.random(len(positions)) < self.dt * rates
        directions = np.where(turned, -directions, directions)
        return positions + self.dt * directions, directions

    def start(self, positions: Floats) -> tuple[Floats, Floats]:
        """A state at these positions, with random directions."""
        return positions, self._rng.choice([-1.0, 1.0], len(positions))
