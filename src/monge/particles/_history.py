"""The velocities of the last few bursts, from which a jump learns how the flow curves."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from monge._base.checks import Floats
from monge.particles._domain import Domain
from monge.particles._velocity import layers, neighbors

Span = tuple[int, int]  # from one step to another
MOST_TERMS = 3  # of a polynomial in time
REMEMBERED = MOST_TERMS + 2  # bursts: one more shows the next term, and one may be too near


@dataclass(frozen=True)
class History:
    """The `velocities` across `spans`, oldest first, of the particles at `points` at step `now`."""

    domain: Domain
    points: Floats
    now: int
    spans: tuple[Span, ...]
    velocities: Floats

    @classmethod
    def of(
        cls, domain: Domain, points: Floats, span: Span, velocity: Floats, past: History | None
    ) -> History:
        """Rows are no trajectories, so each point inherits the `past` of where it came from."""
        if past is None:
            return cls(domain, points, span[1], (span,), velocity[None])
        origins = points - (span[1] - past.now) * velocity
        rows, kept = neighbors(past.points, origins, domain, 1)[:, 0], slice(1 - REMEMBERED, None)
        velocities = np.array([*past.velocities[kept, rows], velocity])
        return cls(domain, points, span[1], (*past.spans[kept], span), velocities)

    def foretell(self, span: Span) -> Floats:
        """The mean velocity across a span to come."""
        rows = well_spaced(self.spans, span[1] - self.now, MOST_TERMS + 1)
        if len(rows) == 1:
            return np.asarray(self.velocities[-1])
        known = [self.spans[row] for row in rows]
        parts = layers(self.points, self.velocities[rows], self.domain)
        return np.asarray(sum(_continued(known, part, span) for part in parts))


def weights(known: Sequence[Span], wanted: Span) -> Floats:
    """A polynomial's mean across `wanted`, as a weighted sum of its means across `known`."""
    ends = np.array([*known, wanted]) - wanted[0]
    ends, powers = ends / np.abs(ends).max(), np.arange(1, len(known) + 1)[:, None]
    means = (ends[:, 1] ** powers - ends[:, 0] ** powers) / (powers * (ends[:, 1] - ends[:, 0]))
    return np.linalg.solve(means[:, :-1], means[:, -1])


def well_spaced(spans: Sequence[Span], jump: int, most: int) -> list[int]:
    """The last span and some before it. Near ones would magnify their noise across the jump."""
    rows = [len(spans) - 1]
    for row in reversed(range(rows[0])):
        if len(rows) < most and spans[rows[0]][1] - spans[row][1] >= jump / 2:
            rows.insert(0, row)
    return rows


def _continued(known: Sequence[Span], values: Floats, wanted: Span) -> Floats:
    """By the polynomial that a further term would change least, which for noise is a constant."""
    counts = range(1, len(known) + 1)
    guesses = [np.tensordot(weights(known[-n:], wanted), values[-n:], 1) for n in counts]
    terms = [float(np.linalg.norm(term)) for term in np.diff(guesses, axis=0, prepend=0)]
    if len(terms) <= MOST_TERMS:  # the next is unknown, so the last must be half the one before
        terms.append(2 * terms[-1] ** 2 / terms[-2] if terms[-2] else np.inf)
    return guesses[int(np.argmin(terms[1:]))]
