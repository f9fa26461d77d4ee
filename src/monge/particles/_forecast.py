"""Bursts of simulation with jumps between them."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from monge._base.checks import Floats, as_number, check_choice
from monge._base.progress import track
from monge._base.saving import saved
from monge.particles._course import chosen_jumps, given_jumps
from monge.particles._cycle import Cycle
from monge.particles._domain import Domain
from monge.particles._extrapolate import NOISY, OVERSHOOT, NoisyVelocityWarning
from monge.particles._ledger import Ledger, Record
from monge.particles._simulation import Simulation
from monge.particles._velocity import IF_ROUGH, check_smoothing

_MOST_ERROR = 0.25
_DEFAULT_WINDOWS = 50  # in the whole time
_MOST_SHORTENING = 8  # of the default window


@saved("particles.Forecast")
@dataclass(frozen=True, eq=False)
class Forecast:
    """The crowd at the end, and after each cycle.

    Attributes
    ----------
    positions : array
        At `until`. Only their distribution has meaning.
    state : any
        The simulator's state there, to go on from.
    times, snapshots : array and list of arrays
        The start and the end of every cycle, and the positions at those times.
    jumps : array
        The time that each cycle skipped.
    self_matched : array
        For each cycle, the share of particles that were matched to themselves. With random
        motion it should be small. NaN where nothing was matched or the count changed.
    n_steps : int
        The calls of `step`.
    n_taken_back : int
        The chosen jumps that the next burst showed to be wrong.
    error : float
        The estimated error of all jumps together, over the crowd's spread. It counts the noise
        that jumps add, but not that of a full simulation, and lets each error grow or fade as the
        system would. NaN if no jump had a burst after it.
    """

    positions: Floats = field(repr=False)
    state: Any = field(repr=False)
    times: Floats = field(repr=False)
    snapshots: list[Floats] = field(repr=False)
    jumps: Floats
    self_matched: Floats
    n_steps: int
    n_taken_back: int = 0
    error: float = np.nan


def forecast(
    step: Callable[[Any], Any],
    state: Any,
    *,
    dt: float,
    until: float,
    window: float | None = None,
    burn_in: float = 0.0,
    jump: float | None = None,
    tolerance: float = 0.1,
    order: int = 1,
    smoothing: str | None = None,
    bounds: Any = None,
    boundary: str = "reflect",
    get_positions: Callable[[Any], Any] | None = None,
    set_positions: Callable[[Any, Floats, float], Any] | None = None,
) -> Forecast:
    """The distribution of a particle system at `until`, from a part of its simulator's steps.

    Each cycle simulates for `burn_in` and then for `window`, reads the crowd's velocity from the
    optimal plan across the window, and skips `jump`. After Karris, Nikitopoulos, Kevrekidis, Lee
    and Cloninger.

    Parameters
    ----------
    step : function
        `step(state)` returns the state `dt` later. It may add or remove particles.
    state : array of positions, a tuple that starts with one, or a mapping with "positions"
        All else in it is kept across a jump. The one that is passed in is not changed.
    dt, until : float
        `until` must be a multiple of `dt`. The other times are rounded to multiples.
    window : float, default a fiftieth of `until`
        The default is cut to as little as an eighth where chosen jumps must follow a curved flow.
    burn_in : float, default 0
        A few relaxation times of the hidden state, if there is any.
    jump : float, optional
        By default each is chosen from the data, follows the curve of the last few velocities, and
        is taken back if the next burst shows it wrong. It is 0 where the velocity is lost in noise,
        even across five bursts in a row.
    tolerance : float, default 0.1
        The estimated error allowed to a chosen jump, over the crowd's spread. None is made while
        the errors so far come to about twice as much.
    order : 1 or 2
        2 corrects each jump by a second burst after it, at twice the steps.
    smoothing, bounds, boundary
        As for `extrapolate`. The simulator must keep to the same walls. Where the jumps are chosen
        and `smoothing` is None, a velocity that is rough is smoothed locally.
    get_positions, set_positions : functions, optional
        `get_positions(state)` serves other kinds of state. `set_positions(state, positions, time)`
        returns the state after a jump, and can also redraw hidden variables or set a clock.

    Returns
    -------
    Forecast

    Examples
    --------
    >>> result = forecast(lambda x: x + 0.01, np.arange(3.0), dt=0.01, until=10)
    >>> result.positions.round(6).tolist(), result.n_steps < 200
    ([10.0, 11.0, 12.0], True)
    """
    dt = as_number(dt, "dt")
    total = _steps(until, dt, "until")
    if not np.isclose(total * dt, until, rtol=1e-6, atol=0):
        raise ValueError(f"until must be a multiple of dt, but is {until / dt:.7g} times it")
    width = max(total // _DEFAULT_WINDOWS, 2) if window is None else _steps(window, dt, "window")
    if width < 1 + (jump is None):
        raise ValueError("window must be at least dt, or twice dt if jump is to be chosen")
    check_choice(order, "order", (1, 2))
    simulation = Simulation(step, state, get_positions, set_positions)
    domain = Domain(bounds, boundary, simulation.positions())
    check_smoothing(smoothing, domain)
    smoothing = smoothing or (IF_ROUGH if jump is None else None)
    cycle = Cycle(simulation, domain, smoothing, dt, _steps(burn_in, dt, "burn_in"), width, order)
    tolerance = as_number(tolerance, "tolerance")
    ledger = Ledger(simulation.positions(), domain, total)
    if jump is None:
        shortest = max(width // _MOST_SHORTENING, cycle.burn_in, 2) if window is None else width
        cycles = chosen_jumps(cycle, ledger, total, tolerance, min(shortest, width))
    else:
        cycles = given_jumps(cycle, total, _steps(jump, dt, "jump"))

    for now in track(range(total), description="Forecasting"):
        if now == ledger.records[-1].end:
            ledger.add(next(cycles))
    snapshots = [simulation.shaped(record.positions) for record in ledger.records]
    records, error = ledger.records[1:], ledger.error()
    _warn(records, error, is_chosen=jump is None)
    return Forecast(
        positions=snapshots[-1],
        state=simulation.state,
        times=dt * np.array([record.end for record in ledger.records]),
        snapshots=snapshots,
        jumps=dt * np.array([record.jump for record in records]),
        self_matched=np.array([record.self_matched for record in records]),
        n_steps=simulation.n_steps,
        n_taken_back=sum(record.taken_back for record in records),
        error=error,
    )


def _warn(records: list[Record], error: float, *, is_chosen: bool) -> None:
    noisy = sum(record.noisy for record in records)
    # A chosen jump that is left out costs only time, which matters if it happens often.
    if noisy > is_chosen * sum(record.jump > 0 or record.taken_back for record in records):
        where = f" in {noisy} of {len(records)} cycles" + ", which made no jump" * is_chosen
        warnings.warn(NOISY.format(where), NoisyVelocityWarning, stacklevel=3)
    if any(record.overshot for record in records):
        warnings.warn(OVERSHOOT, stacklevel=3)
    if error > _MOST_ERROR:
        remedy = "lower tolerance" if is_chosen else "shorten jump or leave it out"
        warnings.warn(
            f"the errors of the jumps may add up to {error:.0%} of the crowd's spread; "
            f"{remedy}, or give order=2",
            stacklevel=3,
        )


def _steps(time: float, dt: float, name: str) -> int:
    return round(as_number(time, name, at_least=0) / dt)
