"""The run of cycles, with jumps that are given, or chosen and taken back if they prove wrong."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import replace

import numpy as np

from monge._base.checks import Floats
from monge.particles._audit import CLEAR, Audit
from monge.particles._cycle import Burst, Cycle, Velocity
from monge.particles._history import REMEMBERED, History
from monge.particles._ledger import Ledger, Record, spread
from monge.particles._pace import Pace

_LONGEST_VIEW = 5  # in bursts
_MOST_BIAS, _MOST_TOTAL = 1.5, 2.0  # in tolerances, of all jumps together


def given_jumps(cycle: Cycle, total: int, length: int) -> Iterator[Record]:
    now, last = 0, None
    bursts: deque[Burst] = deque(maxlen=REMEMBERED)
    while total - now > cycle.order * cycle.length:  # or a jump would save nothing
        burst, now = cycle.burst(now), now + cycle.length
        if not length:
            yield Record(now, burst.after)
            continue
        audit = cycle.audit(bursts, *last, burst) if last else None
        bursts.append(burst)
        velocity, jump = cycle.velocity(burst), min(length, total - now)
        history = History.of(cycle.domain, burst.after, burst.span, velocity.values, None)
        last = velocity.values, cycle.jump(history, jump)
        now, overshot = now + jump, jump * velocity.shrinks > 1
        share, noisy = velocity.self_matched, velocity.is_noisy
        yield Record(
            now, last[1], jump, share, noisy, overshot, audit=audit, gradient=cycle.gradient(burst)
        )
    audit = None
    if last and total - now >= cycle.length:
        audit, now = cycle.audit(bursts, *last, cycle.burst(now)), now + cycle.length
    if audit or now < total:
        yield Record(total, cycle.simulation.run(total - now), audit=audit)


def chosen_jumps(
    cycle: Cycle, ledger: Ledger, total: int, tolerance: float, shortest_window: int
) -> Iterator[Record]:
    """The caller adds each record to the `ledger`."""
    now, pace = 0, Pace(total, cycle.window, shortest_window)
    burst: Burst | None = None
    history: History | None = None
    bursts: deque[Burst] = deque(maxlen=REMEMBERED)
    # A motion that one window loses in noise may stand out across several.
    view: deque[Burst] = deque(maxlen=_LONGEST_VIEW)
    while burst is not None or total - now >= cycle.burn_in + pace.window:
        cycle = replace(cycle, window=pace.window)
        burst = burst or cycle.burst(now)
        view.append(burst)
        bursts.append(burst)
        now = burst.span[1]
        record = Record(now, burst.after, gradient=cycle.gradient(burst))
        room = total - now - cycle.length  # every jump needs a burst after it
        if pace.waiting or room < cycle.order * cycle.window or _is_spent(ledger, tolerance):
            yield record
            burst, history, pace.waiting = None, None, max(pace.waiting - 1, 0)
            continue
        velocity, allowed = cycle.velocity(*view), tolerance * spread(burst.after)
        record = replace(record, self_matched=velocity.self_matched, noisy=velocity.is_noisy)
        span = view[0].span[0], now
        jump = 0 if velocity.is_noisy else int(min(pace.jump, room, _limit(velocity, allowed)))
        if not velocity.is_noisy:
            view.clear()
        if not jump:
            yield record
            pace.lost_in_noise()
            burst = history = None
            continue
        history = History.of(cycle.domain, burst.after, span, velocity.values, history)
        audit, outcome = _attempt(cycle, bursts, history, jump, allowed)
        if audit is None or outcome is None:
            yield replace(record, taken_back=True)
            pace.taken_back(jump, audit)
            burst = None
            continue
        pace.kept(now, jump, audit, allowed)
        (landed, burst), now = outcome, now + jump
        history = replace(history, points=landed, now=now)
        yield replace(record, end=now, positions=landed, jump=jump, audit=audit)
    if now < total:
        yield Record(total, cycle.simulation.run(total - now))


def _is_spent(ledger: Ledger, tolerance: float) -> bool:
    """Whether to simulate in full, until the errors so far have faded."""
    bias, noise = ledger.bias_and_noise()
    return bias > _MOST_BIAS * tolerance or np.hypot(bias, noise) > _MOST_TOTAL * tolerance


def _limit(velocity: Velocity, allowed: float) -> float:
    """The jump at which noise passes the tolerance, or the crowd shrinks by half."""
    return 1 / max(velocity.noise / allowed, 2 * velocity.shrinks, 1e-300)


def _attempt(
    cycle: Cycle, bursts: Sequence[Burst], history: History, jump: int, allowed: float
) -> tuple[Audit | None, tuple[Floats, Burst] | None]:
    """A jump's audit, with its landing and the next burst unless it was taken back."""
    kept, audit = deepcopy(cycle.simulation.state), None
    try:
        with np.errstate(all="ignore"):
            landed, later = cycle.jump(history, jump), cycle.burst(history.now + jump)
            audit = cycle.audit(bursts, history.velocities[-1], landed, later)
            # A small error still adds up if the simulator undoes each jump as soon as it is made.
            is_futile = audit.error > max(CLEAR * audit.noise, audit.due / 2, 1e-9 * allowed)
            if max(audit.error, audit.clear_error, audit.noise) <= allowed and not is_futile:
                return audit, (landed, later)
    except (ArithmeticError, ValueError):
        pass  # the simulator cannot go on from there; a fault of its own will show again
    cycle.simulation.state = kept
    return audit, None
