"""Make a learner weigh every class the same, and turn its outputs into probabilities.

Least squares pulls each output towards the share of its class, so a rare class never wins. Weights
on the clouds do not mend that: with more features than clouds, the fit passes through all of them
whatever they weigh. So the threshold is moved, to halfway between the classes' held-out outputs.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from monge._base.checks import Floats
from monge.study._design import Design

_NEWTON_STEPS = 30
# Never zero, so that the likeliest class is the one that is predicted.
_LEAST_SHARPNESS = 1e-3


@dataclass(frozen=True)
class Balance:
    """Held out, a class's own output rises by `reach`: 1 if the learner is perfect, 0 if useless.

    `sharpness` scales the outputs to log probabilities.
    """

    reach: float
    sharpness: float

    @classmethod
    def of(cls, gains: Floats, design: Design) -> Balance | None:
        """From the held-out gains of the design's clouds. None for a continuous target."""
        if design.classes is None:
            return None
        members, weights = design.targets(design.values), design.weights
        present = members.any(axis=0)
        if present.sum() < 2:
            return cls(1.0, 1.0)
        members, gains = members[:, present], gains[:, present]
        means = (members / members.sum(axis=0)).T @ gains
        reach = float(
            np.clip((np.trace(means) - means.sum() / len(means)) / (len(means) - 1), 0, 1)
        )
        # Platt's softened targets, which keep a few clouds from teaching certainty.
        doubt = 2 / (len(members) + 4)
        softened = (1 - doubt) * members + doubt * (1 - members) / (len(means) - 1)
        return cls(reach, _sharpness(gains + reach * members.mean(axis=0), softened, weights))

    def offsets(self, design: Design) -> Floats:
        """To add to the gains. A class that was not seen can never win."""
        shares = design.targets(design.values).mean(axis=0)
        return np.where(shares > 0, self.reach * shares, -1.0)


def probabilities(outputs: Floats, sharpness: float) -> Floats:
    return softmax(sharpness * outputs, axis=1)


def _sharpness(outputs: Floats, targets: Floats, weights: Floats) -> float:
    """The least weighted log loss. By Newton's steps, kept from overshooting."""
    sharpness, wanted = 0.0, weights @ (targets * outputs).sum(axis=1)
    for _ in range(_NEWTON_STEPS):
        chances = probabilities(outputs, sharpness)
        expected = (chances * outputs).sum(axis=1)
        spread = weights @ ((chances * outputs**2).sum(axis=1) - expected**2)
        step = (wanted - weights @ expected) / max(spread, 1e-12)
        sharpness = float(np.clip(sharpness + step, sharpness / 2, 2 * sharpness + 5))
        if abs(step) <= 1e-3 * sharpness or sharpness == 0:
            break
    return max(sharpness, _LEAST_SHARPNESS)
