"""The two constructions: a prompt, the weights of a layer, and how to read a plan from them."""

from __future__ import annotations

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from monge._base.saving import saved
from monge.layers._transport.inputs import Inputs
from monge.layers._transport.weights import Head, attention_layer

_LOG_OF_ZERO = -1e6


@saved("layers.DescentForm")
@dataclass(frozen=True, slots=True)
class Descent:
    """The paper's form. A token is (x, y, |x|², |y|², 1, w, s, spare, u, v).

    Point i scores ln M_ij against point j and 0 against an extra token of value w = −1/n, so a
    head with value 1 on the points returns (R_i − 1/n) / (R_i + 1), with R_i a row sum of M.
    """

    dim: int
    epsilon: float

    def layers(self, step: float) -> list[nn.MultiheadAttention]:
        width = 2 * self.dim + 8
        columns = torch.eye(width, dtype=torch.float64)
        x, y, p, q, one, w, s, _, u, v = columns.split([self.dim] * 2 + [1] * 8)

        def head(own: Tensor, other: Tensor, mine: Tensor, theirs: Tensor, target: int) -> Head:
            queries = torch.cat([2 * own, mine + self.epsilon * s, one]) / self.epsilon
            return Head(queries, torch.cat([other, one, theirs]), w[0], target, -step)

        heads = head(x, y, u - p, v - q, width - 2), head(y, x, v - q, u - p, width - 1)
        return [attention_layer(heads, zero_key=False)]

    def prompt(self, inputs: Inputs) -> Tensor:
        n = inputs.x.shape[-2]
        uniform = all(torch.allclose(w, w.new_tensor(1 / n), atol=0) for w in (inputs.a, inputs.b))
        if inputs.y.shape[-2] != n or inputs.matrix is not None or not uniform:
            raise ValueError(
                "form='descent' takes x and y of equal size, with the default a, b and cost; "
                "use form='balanced'"
            )
        return descent_prompt(*_centered(inputs, self.dim))

    def read(self, scores: Tensor, tokens: Tensor, inputs: Inputs) -> tuple[Tensor, Tensor, Tensor]:
        """ln(P_ij / a_i), and the potentials in the engine's convention."""
        log_n = math.log(inputs.x.shape[-2])
        f, g = (tokens[..., :-1, -2:] + self.epsilon * (log_n - 0.5)).unbind(-1)
        return scores[..., :-1, :-1] + log_n, f, g


@saved("layers.BalancedForm")
@dataclass(frozen=True, slots=True)
class Balanced:
    """A token is (φ, ψ, ln a, ln b, 1, u, v), where the cost is <φ_i, ψ_j>.

    Against an added key of score 0, a value of 1 averages to R_i / (R_i + 1), with R_i the
    ratio of a marginal to its target. So a layer moves u, or v, by −step · tanh(½ ln R).
    """

    dim: int
    epsilon: float

    def layers(self, step: float) -> list[nn.MultiheadAttention]:
        width = 2 * self.dim + 9
        columns = torch.eye(width, dtype=torch.float64)
        phi, psi, log_a, log_b, one, u, v = columns.split([self.dim + 2] * 2 + [1] * 5)
        sides = (phi, psi, u, v, log_b, width - 2), (psi, phi, v, u, log_a, width - 1)
        layers = []
        for own, other, mine, theirs, log_mass, target in sides:
            queries = torch.cat([-own / self.epsilon, mine / self.epsilon, one])
            keys = torch.cat([other, one, theirs / self.epsilon + log_mass])
            head = Head(queries, keys, one[0], target, -2 * step, step)
            layers.append(attention_layer([head], zero_key=True))
        return layers

    def cost_columns(self) -> Tensor:
        """A mask of φ, u and v. Multiplying those by a number divides epsilon by it."""
        return torch.tensor([True] * (self.dim + 2) + [False] * (self.dim + 5) + [True] * 2)

    def prompt(self, inputs: Inputs) -> Tensor:
        # With masses of total 1, no layers are spent on finding their scale.
        a, b = ((w / w.sum(-1, keepdim=True))[..., None] for w in (inputs.a, inputs.b))
        if inputs.matrix is None:
            x, y = _centered(inputs, self.dim)
            phi = torch.cat([x, x.square().sum(-1, keepdim=True), torch.ones_like(a)], dim=-1)
            psi = torch.cat([-2 * y, torch.ones_like(b), y.square().sum(-1, keepdim=True)], dim=-1)
        else:
            phi, psi = (w.new_zeros(*w.shape[:-1], self.dim + 2) for w in (a, b))
        length = max(a.shape[-2], b.shape[-2])
        phi, psi, a, b = (
            pad(part, (0, 0, 0, length - part.shape[-2])) for part in (phi, psi, a, b)
        )
        log_a, log_b = (w.where(w > 0, 1).log().where(w > 0, _LOG_OF_ZERO) for w in (a, b))
        return pad(torch.cat([phi, psi, log_a, log_b, torch.ones_like(a)], dim=-1), (0, 2))

    def read(self, scores: Tensor, tokens: Tensor, inputs: Inputs) -> tuple[Tensor, Tensor, Tensor]:
        """ln(P_ij / a_i), and the potentials."""
        n, m = inputs.a.shape[-1], inputs.b.shape[-1]
        f = tokens[..., :n, -2] - self.epsilon * inputs.b.sum(-1, keepdim=True).log()
        return scores[..., :n, :m], f, tokens[..., :m, -1]


def descent_prompt(x: Tensor, y: Tensor) -> Tensor:
    n = x.shape[-2]
    norms = torch.stack([x.square().sum(-1), y.square().sum(-1)], dim=-1)
    constants = x.new_tensor([1, 1, -1, 0, 0, 0]).expand(*x.shape[:-1], -1)
    tokens = torch.cat([x, y, norms, constants], dim=-1)
    # With s = −2 ln n the extra token receives exactly nothing, so its u and v stay 0.
    extra = pad(x.new_tensor([-1 / n, -2 * math.log(n), 0, 0, 0]), (tokens.shape[-1] - 5, 0))
    return torch.cat([tokens, extra.expand(*x.shape[:-2], 1, -1)], dim=-2)


def _centered(inputs: Inputs, dim: int) -> tuple[Tensor, Tensor]:
    """Both clouds under one shift, which keeps every cost and spares its digits; `dim` wide."""
    spare = dim - inputs.x.shape[-1]
    if spare < 0:
        raise ValueError(f"x and y have {inputs.x.shape[-1]} coordinates, but dim is only {dim}")
    moment = inputs.a[..., None, :] @ inputs.x + inputs.b[..., None, :] @ inputs.y
    shift = (moment / (2 * inputs.a.sum(-1)[..., None, None])).detach()
    return pad(inputs.x - shift, (0, spare)), pad(inputs.y - shift, (0, spare))
