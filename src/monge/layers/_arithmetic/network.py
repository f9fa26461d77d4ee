"""ReLU attention in which each head joins one token to one other."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from monge._base.saving import saved
from monge.layers._tensors import as_tensor

MOST_DENSE_TOKENS = 1024
_DENSE_ENTRIES = 2**22

Place = tuple[int, int]


@dataclass(frozen=True, slots=True)
class Term:
    """scale · (the entry at a row and token) + offset."""

    place: Place
    scale: float
    offset: float


@dataclass(frozen=True, slots=True)
class Interaction:
    """Adds query · key, or its ReLU, to a row of the query's token."""

    query: Term
    key: Term
    row: int
    rectified: bool = False


@saved("layers.Guard")
@dataclass(frozen=True, slots=True)
class Guard:
    """After so many blocks, an entry must lie in [low, high] for the weights to be right."""

    blocks: int
    place: Place
    low: float
    high: float
    complaint: str


@saved("layers.ReLUAttentionBlock", "gate tokens rows scales offsets rectified")
class ReLUAttentionBlock(nn.Module):
    """H ↦ H + Σ V H relu((K H)ᵀ Q H), on states of shape (..., 5, tokens).

    A token t is (data, scratch, t, t², 1). Each head has the gate −C (t − a)² on its query and its
    key, which leaves one pair of tokens with a score above 0. A signed product takes two heads,
    as z = relu(z) − relu(−z). With C a power of two, the gates add no rounding error.
    """

    tokens: Tensor
    rows: Tensor
    scales: Tensor
    offsets: Tensor
    rectified: Tensor

    def __init__(self, interactions: Sequence[Interaction], largest_entry: float) -> None:
        super().__init__()
        terms = [(each.query, each.key) for each in interactions]
        places = torch.tensor([(query.place, key.place) for query, key in terms])
        numbers = [[(term.scale, term.offset) for term in pair] for pair in terms]
        scales, offsets = torch.tensor(numbers, dtype=torch.float64).unbind(-1)
        written = torch.tensor([[each.row] for each in interactions])
        self.register_buffer("tokens", places[..., 1].clone())
        self.register_buffer("rows", torch.cat([places[..., 0], written], dim=1))
        self.register_buffer("scales", scales.clone())
        self.register_buffer("offsets", offsets.clone())
        self.register_buffer("rectified", torch.tensor([each.rectified for each in interactions]))
        # The gate must outweigh the score of every pair of tokens, not only of the chosen pair.
        bound = (scales.abs() * largest_entry + offsets.abs()).prod(-1).max().item()
        if not bound < 1e280:
            raise ValueError("the ranges allow values so large that the attention would overflow")
        self.gate = 2.0 ** math.frexp(2 * max(bound, 1))[1]

    @property
    def n_heads(self) -> int:
        return int(2 * len(self.rectified) - self.rectified.sum())

    def extra_repr(self) -> str:
        return f"n_heads={self.n_heads}"

    def forward(self, state: Tensor, *, dense: bool = False) -> Tensor:
        """Apply the block: by each head's one live score, or with `dense` by all of them."""
        if dense:
            return state + self._dense_update(state)
        factors = state[..., self.rows[:, :2], self.tokens] * self.scales + self.offsets
        scores = factors[..., 0] * factors[..., 1]
        written = self.rows[:, 2] * state.shape[-1] + self.tokens[:, 0]
        update = scores.relu().where(self.rectified, scores)
        return state.flatten(-2).index_add(-1, written, update).view(state.shape)

    def dense_weights(self) -> tuple[Tensor, Tensor, Tensor]:
        """Q, K and V, each of shape (heads, 5, 5)."""
        if self.scales.dtype != torch.float64:
            raise TypeError(f"the gates of dense heads need float64, not {self.scales.dtype}")
        heads = torch.arange(len(self.tokens), device=self.tokens.device)
        weights = self.scales.new_zeros(3, len(heads), 5, 5)
        for side, matrices in enumerate(weights[:2]):
            matrices[heads, 0, self.rows[:, side]] = self.scales[:, side]
            matrices[:, 0, 4] = self.offsets[:, side]
            at = self.tokens[:, side].double()
            gate = torch.stack([2 * at, -torch.ones_like(at), -at * at], dim=-1)
            matrices[:, 1 + side, 2:] = self.gate * gate
            matrices[:, 2 - side, 4] = 1
        weights[2, heads, self.rows[:, 2], 4] = 1
        negated = weights[:, ~self.rectified]
        negated[0, :, 0] *= -1
        negated[2] *= -1
        queries, keys, values = torch.cat([weights, negated], dim=1)
        return queries, keys, values

    def _dense_update(self, state: Tensor) -> Tensor:
        if state.shape[-1] > MOST_DENSE_TOKENS:
            raise ValueError(f"dense takes at most {MOST_DENSE_TOKENS} tokens: {state.shape[-1]}")
        at_once = max(1, _DENSE_ENTRIES // max(1, state[..., 0, :].numel() * state.shape[-1]))
        update = torch.zeros_like(state)
        for weights in zip(*(part.split(at_once) for part in self.dense_weights()), strict=True):
            queries, keys, values = (part @ state[..., None, :, :] for part in weights)
            # Unlike relu, maximum has slope ½ at 0, so a pair of heads keeps its slope of 1 there.
            attention = torch.maximum(keys.mT @ queries, state.new_zeros(()))
            update = update + (values @ attention).sum(-3)
        return update


@saved("layers.ArithmeticTransformer", "names n_tokens _guards blocks ranges outputs")
class ArithmeticTransformer(nn.Module):
    """Blocks of ReLU attention that compute one fixed function, with no feed-forward part.

    Made by `compile_arithmetic` and `monge.neural.export_transformer`, in float64.

    Parameters
    ----------
    ranges, blocks, n_tokens, outputs, guards
        The parts that those two functions work out. There is no need to give them yourself.

    Attributes
    ----------
    names : tuple of str
        The inputs, in order.
    n_tokens : int
        The length of the sequence that the blocks work on.
    blocks : ModuleList
        Each has `n_heads`, and `dense_weights()` for its matrices Q, K and V.

    Examples
    --------
    >>> from monge.layers import compile_arithmetic
    >>> model = compile_arithmetic("a * b", {"a": (0, 4), "b": (0, 4)})
    >>> model.names, model([[2.0, 3.0], [1.0, 0.5]]).tolist()
    (('a', 'b'), [6.0, 0.5])
    """

    ranges: Tensor
    outputs: Tensor

    def __init__(
        self,
        ranges: dict[str, tuple[float, float]],
        blocks: Sequence[ReLUAttentionBlock],
        n_tokens: int,
        outputs: Place | list[Place],
        guards: Sequence[Guard],
    ) -> None:
        super().__init__()
        self.names, self.n_tokens, self._guards = tuple(ranges), n_tokens, tuple(guards)
        self.blocks = nn.ModuleList(blocks)
        self.register_buffer("ranges", torch.tensor(list(ranges.values()), dtype=torch.float64))
        self.register_buffer("outputs", torch.tensor(outputs))

    def extra_repr(self) -> str:
        return f"n_inputs={len(self.names)}, n_tokens={self.n_tokens}"

    def prompt(self, x: Any) -> Tensor:
        """The first state, of shape (..., 5, n_tokens), whose data row starts with x."""
        at = torch.arange(self.n_tokens).to(self.ranges)
        fixed = torch.stack([0 * at, at, at * at, torch.ones_like(at)])
        data = nn.functional.pad(self._checked(x), (0, self.n_tokens - len(self.names)))
        return torch.cat([data[..., None, :], fixed.expand(*data.shape[:-1], -1, -1)], dim=-2)

    def forward(self, x: Any, *, dense: bool = False) -> Tensor:
        """The function at x. Input outside its ranges is refused.

        Parameters
        ----------
        x : array of shape (..., inputs)
            A data frame that has a column for each of `names` is read by name.
        dense : bool
            Whether every head forms its whole attention matrix. The result is the same and far
            slower, so this is for checking, on at most 1,024 tokens.

        Returns
        -------
        Tensor
            Of shape (...), or (..., outputs) for a function with several.
        """
        state = self.prompt(x)
        for done, block in enumerate(self.blocks, start=1):
            state = block(state, dense=dense)
            for guard in self._guards:
                if guard.blocks == done:
                    _enforce(guard, state)
        return state[..., self.outputs[..., 0], self.outputs[..., 1]]

    def _checked(self, x: Any) -> Tensor:
        if self.ranges.dtype not in (torch.float32, torch.float64):
            raise TypeError(f"the blocks need float32 or float64 weights, not {self.ranges.dtype}")
        if set(self.names) <= set(getattr(x, "columns", ())):
            x = x[list(self.names)]
        given = as_tensor(x, "x")
        if given.shape[-1:] != (len(self.names),):
            raise ValueError(
                f"x must have shape (..., {len(self.names)}), not {tuple(given.shape)}"
            )
        values = given.to(self.ranges)
        nearest = values.detach().clamp(*self.ranges.unbind(-1))
        # An end of a range, rounded to a coarser type, stands for that end.
        is_coarser = given.dtype.itemsize < values.dtype.itemsize
        slack = is_coarser * torch.finfo(given.dtype).eps / 2 * nearest.abs()
        outside = ((values - nearest).abs() > slack).nonzero()
        if len(outside):
            first = tuple(outside[0].tolist())
            low, high = self.ranges[first[-1]].tolist()
            raise ValueError(
                f"x has {self.names[first[-1]]} = {given[first].item()!r}, "
                f"outside its declared range [{low!r}, {high!r}]"
            )
        return values + (nearest - values.detach())


def _enforce(guard: Guard, state: Tensor) -> None:
    entries = state[..., guard.place[0], guard.place[1]]
    outside = ~((entries >= guard.low) & (entries <= guard.high))
    if outside.any():
        raise ValueError(f"{int(outside.sum())} of {outside.numel()} rows of x {guard.complaint}")
