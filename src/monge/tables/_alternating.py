"""The paper's quadratically constrained program, by linear programs in turn."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from monge._base.checks import Floats
from monge.tables._barycenters import cheapest
from monge.tables._dependence import ratio
from monge.tables._edits import Edits


def alternate(edits: Edits, start: Floats, axis: int, max_iter: int) -> Floats:
    """A local optimum, from the distribution that `start` gives the side `axis` in each stratum.

    Each step holds one side's distribution and solves for the other's. Every step is a whole
    repair, and none costs more than the one before.
    """
    shares = edits.shares
    sources, targets = edits.pairs(shares, np.ones(edits.shape))
    costs, moves = edits.costs(sources, targets), np.arange(len(sources))
    occupied, origins = np.unique(sources, return_inverse=True)
    leaving = sparse.csr_array((np.ones(len(moves)), (origins, moves)))
    arriving = sparse.csr_array((np.ones(len(moves)), (targets, moves)), (shares.size, len(moves)))
    totals = np.r_[shares.ravel()[occupied], np.zeros(shares.size)]

    target, history = start, [np.inf, np.inf]
    for _ in range(2 * max_iter):
        held = target.sum(axis=3 - axis, keepdims=True)
        held = ratio(held, held.sum(axis=axis, keepdims=True))
        free = np.arange(shares.size // shares.shape[axis])
        free = free.reshape(shares.sum(axis=axis, keepdims=True).shape)
        values, owners = (part.ravel() for part in np.broadcast_arrays(held, free))
        product = sparse.csr_array((values, (np.arange(shares.size), owners)))
        constraints = sparse.block_array([[leaving, None], [arriving, -product]])
        solution = cheapest(np.r_[costs, np.zeros(free.size)], constraints, totals)
        target = held * solution[len(moves) :].reshape(free.shape)
        history.append(float(costs @ solution[: len(moves)]))
        if history[-1] >= history[-3] * (1 - 1e-9):
            break
        axis = 3 - axis
    return target
