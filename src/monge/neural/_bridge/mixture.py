"""LightSB's potential, a Gaussian mixture, for which plan and drift have closed forms."""

from __future__ import annotations

import math

import torch
from torch import Tensor, nn

from monge._base.saving import saved
from monge.neural._bridge.paths import Knots
from monge.neural._bridge.training import normal_like


@saved("neural.Mixture", "noise slope anchors means levels first_levels log_diagonals shears")
class Mixture(nn.Module):
    """v(y) = Σ aₖ N(y | rₖ, noise Sₖ).

    Component k sends x to N(mₖ + Sₖ (x - cₖ), noise Sₖ). Written about a fixed anchor cₖ, a change
    of mₖ or Sₖ hardly changes the share of points that the component wins, whereas in aₖ, rₖ and
    Sₖ it changes that share by a factor exponential in 1 / noise. The Cholesky factor of Sₖ is a
    factor common to all components times one of its own.
    """

    def __init__(
        self, anchors: Tensor, means: Tensor, slope: float, noise: float, *, full: bool
    ) -> None:
        super().__init__()
        count, dim = means.shape
        self.noise, self.slope = noise, slope
        self.anchors = nn.Buffer(anchors)
        self.means = nn.Parameter(means)
        self.levels = nn.Parameter(means.new_zeros(count))
        self.first_levels = nn.Buffer((anchors * means).sum(dim=1) / 2)
        # Row 0 is the common factor.
        self.log_diagonals = nn.Parameter(means.new_zeros(1 + count, dim))
        self.shears = nn.Parameter(means.new_zeros(1 + count, dim, dim)) if full else None

    def loss(self, x: Tensor, y: Tensor) -> Tensor:
        """KL(true plan | this plan), up to a constant."""
        roots = self._roots()
        log_weights, offsets = self._components(roots)
        if self.shears is None:
            whitened = (y - offsets[:, None]) / roots[:, None]
        else:
            identity = torch.eye(y.shape[1], device=y.device)
            inverses = torch.linalg.solve_triangular(roots, identity, upper=False).mT
            whitened = torch.baddbmm(
                -offsets[:, None] @ inverses, y.expand(len(roots), -1, -1), inverses
            )
        log_dets = (self.log_diagonals[0] + self.log_diagonals[1:]).sum(dim=1)
        densities = (log_weights - log_dets)[:, None] - _squares(whitened) / (2 * self.noise)
        logits = self._logits(x, roots, log_weights, offsets)
        return logits.logsumexp(dim=0).mean() - densities.logsumexp(dim=0).mean()

    def irregularity(self) -> Tensor:
        """To second order, the summed KL divergence of the components' shapes from the common."""
        total = self.log_diagonals[1:].square().sum()
        return total if self.shears is None else total + _lower(self.shears)[1:].square().sum() / 2

    def knots(self, x: Tensor, generator: torch.Generator) -> Knots:
        roots = self._roots()
        log_weights, offsets = self._components(roots)
        shares = self._logits(x, roots, log_weights, offsets).softmax(dim=0)
        levels = torch.rand(len(x), generator=generator, device=x.device)
        chosen = (shares.cumsum(dim=0)[:-1] < levels).sum(dim=0)
        ends = normal_like(x, generator) * math.sqrt(self.noise)
        for k in chosen.unique().tolist():
            rows, root = chosen == k, roots[k : k + 1]
            inner = ends[rows] + _times(x[rows], root)
            ends[rows] = offsets[k] + _times(inner, _transposed(root))[0]
        return [(0.0, x), (1.0, ends)]

    def drift(self, x: Tensor, t: float) -> Tensor:
        """The components' Gaussian drifts, weighted by the chance of each given x at time t."""
        roots = self._roots()
        log_weights, offsets = self._components(roots)
        if self.shears is None:
            axes, slopes = torch.ones_like(roots), roots.square()
        else:
            axes, singular_values, _ = torch.linalg.svd(roots)
            slopes = singular_values.square()
        turned, offsets, slopes = _times(x, axes), _times(offsets[:, None], axes), slopes[:, None]
        blends = 1 - t + t * slopes
        drifts = ((slopes - 1) * turned + offsets) / blends
        exponents = turned * (drifts + offsets / blends) - t * offsets.square() / blends
        logits = log_weights[:, None] + (exponents / self.noise - blends.log()).sum(dim=2) / 2
        return (logits.softmax(dim=0)[:, :, None] * _times(drifts, _transposed(axes))).sum(dim=0)

    def _roots(self) -> Tensor:
        """Cholesky factors of the Sₖ: (k, d, d), or only their diagonals (k, d)."""
        diagonals = self.log_diagonals.exp()
        if self.shears is None:
            return math.sqrt(self.slope) * diagonals[0] * diagonals[1:]
        identity = torch.eye(diagonals.shape[1], device=diagonals.device)
        factors = diagonals[:, :, None] * (identity + _lower(self.shears))
        return (math.sqrt(self.slope) * factors[0]) @ factors[1:]

    def _components(self, roots: Tensor) -> tuple[Tensor, Tensor]:
        """log aₖ and rₖ."""
        half = _times(self.anchors[:, None], roots)
        offsets = self.means - _times(half, _transposed(roots))[:, 0]
        level = self.first_levels + _squares(half)[:, 0] / 2 - (self.means * self.anchors).sum(1)
        return self.levels + (self.levels + level) / self.noise, offsets

    def _logits(self, x: Tensor, roots: Tensor, log_weights: Tensor, offsets: Tensor) -> Tensor:
        return log_weights[:, None] + (_squares(_times(x, roots)) / 2 + offsets @ x.T) / self.noise


def _lower(shears: Tensor) -> Tensor:
    # Adam moves every entry about equally, and a row has up to d of them.
    return shears.tril(-1) / math.sqrt(shears.shape[-1])


def _times(rows: Tensor, matrices: Tensor) -> Tensor:
    """Rows (n, d) or (k, n, d) times each of k matrices, which may be given as diagonals."""
    return rows @ matrices if matrices.ndim == 3 else rows * matrices[:, None]


def _transposed(matrices: Tensor) -> Tensor:
    return matrices.mT if matrices.ndim == 3 else matrices


def _squares(rows: Tensor) -> Tensor:
    return (rows * rows).sum(dim=-1)
