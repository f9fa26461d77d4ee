"""The run of cycles, with jumps that are given, or chosen and taken back if they prove wrong."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass

import numpy as np

from monge._base.checks import Floats
from monge.particles._audit import Audit
from monge.particles._cycle import Burst, Cycle, Velocity

_FIRST_JUMP, _LONGEST_JUMP, _LONGEST_PAUSE = 3, 20, 4  # in windows
_LONGEST_VIEW = 5  # in bursts
_AIM = 1 / 3  # of the tolerance, for the error of the next jump
_CLEAR = 2.0  # times its noise


@dataclass(frozen=True)
class Record:
    """A cycle, which ends at the step `end` with the crowd at `positions`."""

    end: int
    positions: Floats
    jump: int = 0
    self_matched: float = np.nan
    noisy: bool = False
    overshot: bool = False
    taken_back: bool = False
    audit: Audit | None = None


def spread(points: Floats) -> float:
    return float(np.sqrt(points.var(axis=0).sum())) or 1.0


def given_jumps(cycle: Cycle, total: int, length: int) -> Iterator[Record]:
    now, last = 0, None
    while total - now > cycle.order * cycle.length:  # or a jump would save nothing
        burst, now = cycle.burst(), now + cycle.length
        if not length:
            yield Record(now, burst.after)
            continue
        audit = cycle.audit(*last, burst, length) if last else None
        velocity, jump = cycle.velocity(burst), min(length, total - now)
        last = burst, velocity.values, cycle.jump(burst, velocity.values, jump, now)
        now, overshot = now + jump, jump * velocity.shrinks > 1
        share, noisy = velocity.self_matched, velocity.is_noisy
        yield Record(now, last[2], jump, share, noisy, overshot, audit=audit)
    audit = None
    if last and total - now >= cycle.length:
        audit, now = cycle.audit(*last, cycle.burst(), length), now + cycle.length
    if audit or now < total:
        yield Record(total, cycle.simulation.run(total - now), audit=audit)


def chosen_jumps(cycle: Cycle, total: int, tolerance: float) -> Iterator[Record]:
    now, burst, ceiling = 0, None, float(_FIRST_JUMP * cycle.window)
    pause = waiting = 0
    # A motion that one window loses in noise may stand out across several.
    view: deque[Burst] = deque(maxlen=_LONGEST_VIEW)
    while burst is not None or total - now >= cycle.length:
        burst, now = burst or cycle.burst(), now + cycle.length
        view.append(burst)
        room = total - now - cycle.length  # every jump needs a burst after it
        if waiting or room < cycle.order * cycle.window:
            yield Record(now, burst.after)
            burst, waiting = None, max(waiting - 1, 0)
            continue
        velocity, allowed = cycle.velocity(*view), tolerance * spread(burst.after)
        jump = 0 if velocity.is_noisy else int(min(ceiling, room, _limit(velocity, allowed)))
        if not velocity.is_noisy:
            view.clear()
        outcome = _attempt(cycle, burst, velocity, jump, now, allowed) if jump else None
        if outcome is None:
            share, noisy = velocity.self_matched, velocity.is_noisy
            yield Record(now, burst.after, 0, share, noisy, taken_back=jump > 0)
            ceiling = max(jump / 2, cycle.window) if jump else ceiling
            # Where jumps keep failing, matching and trying would only cost time.
            burst, waiting, pause = None, pause, min(2 * pause + 1, _LONGEST_PAUSE)
            continue
        landed, burst, audit = outcome
        now, pause = now + jump, 0
        yield Record(now, landed, jump, velocity.self_matched, audit=audit)
        growth = np.sqrt(_AIM * allowed / max(audit.error, _AIM * allowed / 4))
        ceiling = np.clip(growth * jump, cycle.window, _LONGEST_JUMP * cycle.window)
    if now < total:
        yield Record(total, cycle.simulation.run(total - now))


def _limit(velocity: Velocity, allowed: float) -> float:
    """The jump at which noise passes the tolerance, or the crowd shrinks by half."""
    return 1 / max(velocity.noise / allowed, 2 * velocity.shrinks, 1e-300)


def _attempt(
    cycle: Cycle, burst: Burst, velocity: Velocity, jump: int, now: int, allowed: float
) -> tuple[Floats, Burst, Audit] | None:
    """Jump and simulate the next burst. If that shows the jump wrong, go back and return None."""
    kept = deepcopy(cycle.simulation.state)
    try:
        with np.errstate(all="ignore"):
            landed, later = cycle.jump(burst, velocity.values, jump, now), cycle.burst()
            audit = cycle.audit(burst, velocity.values, landed, later, jump)
            # A small error still adds up if the simulator undoes each jump as soon as it is made.
            is_futile = audit.error > max(_CLEAR * audit.noise, audit.due / 2, 1e-9 * allowed)
            if audit.error <= allowed and audit.noise <= allowed and not is_futile:
                return landed, later, audit
    except (ArithmeticError, ValueError):
        pass  # the simulator cannot go on from there; a fault of its own will show again
    cycle.simulation.state = kept
    return None
