"""How close is a model's attention to a transport plan?"""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from scipy.special import entr
from torch import Tensor, nn

from monge._base.checks import Floats, as_finite
from monge._base.saving import saved
from monge.layers._fast_path import without_fast_path
from monge.transport import solve
from monge.transport._problem import CostFunction

_HUGGING_FACE_HINT = (
    "load a Hugging Face model with attn_implementation='eager' "
    "and call it with output_attentions=True"
)


@saved("layers.AttentionProbe")
@dataclass(frozen=True, eq=False, slots=True)
class AttentionProbe:
    """Each head's attention, read as a coupling of total mass 1 and set against the plan.

    Attributes
    ----------
    distance : array of shape (layers, heads)
        The L1 distance to `plan`, from 0 to 2.
    marginal_error : array of shape (layers, heads)
        The L1 error of the mass that the keys receive. The rows are right by construction.
    effective_rank : array of shape (layers, heads)
        exp of the entropy of the normalised singular values: 1 if all rows are alike, and n for
        a permutation.
    uniform_distance : float
        The control: `distance` for attention that ignores the query and spreads as `b`.
    plan : array of shape (n, m)
        The optimal plan, scaled to total 1.
    """

    distance: Floats
    marginal_error: Floats
    effective_rank: Floats
    uniform_distance: float
    plan: Floats = field(repr=False)


def probe_attention(
    attention: Any,
    x: Any,
    y: Any,
    a: Any = None,
    b: Any = None,
    *,
    cost: str | CostFunction = "sqeuclidean",
    epsilon: float = 0,
) -> AttentionProbe:
    """Compare the attention of any model, on one input, with the plan between x and y.

    Parameters
    ----------
    attention : array of shape (layers, heads, n, m), or a sequence of layers
        Weights after the softmax. A layer may have a batch axis of length 1, as those from
        Hugging Face Transformers and `record_attention` do. Rows are rescaled to sum to 1, so
        special tokens can be sliced off first.
    x, y : arrays of shape (n, d) and (m, d)
        Embeddings of the tokens that attend, and of those attended to.
    a, b, cost, epsilon
        As in `monge.solve`, which finds the plan.

    Returns
    -------
    AttentionProbe
        Each head's distance to the plan, beside that of uniform attention.

    Examples
    --------
    Of these two heads, the first is the optimal matching and the second is its opposite.

    >>> from monge.layers import probe_attention
    >>> heads = [[[1, 0], [0, 1]], [[0, 1], [1, 0]]]
    >>> probe_attention([heads], [0.0, 1.0], [0.1, 0.9]).distance.tolist()
    [[0.0, 2.0]]
    """
    weights = _stacked(attention)
    plan = solve(*map(_as_numpy, (x, y, a, b)), cost=cost, epsilon=epsilon).dense_plan()
    if weights.shape[2:] != plan.shape:
        raise ValueError(
            f"attention is {weights.shape[2]} by {weights.shape[3]} in each head, "
            f"but x and y have {plan.shape[0]} and {plan.shape[1]} points"
        )
    plan = plan / plan.sum()
    row_mass, column_mass = plan.sum(axis=1, keepdims=True), plan.sum(axis=0)
    rows = weights / weights.sum(axis=-1, keepdims=True)
    couplings = row_mass * rows
    return AttentionProbe(
        distance=np.abs(couplings - plan).sum(axis=(2, 3)),
        marginal_error=np.abs(couplings.sum(axis=2) - column_mass).sum(axis=2),
        effective_rank=effective_rank(rows),
        uniform_distance=float(np.abs(row_mass * column_mass - plan).sum()),
        plan=plan,
    )


@contextmanager
def record_attention(model: nn.Module) -> Iterator[list[Tensor]]:
    """Collect the weights of every call to an `nn.MultiheadAttention` inside `model`.

    Parameters
    ----------
    model : nn.Module
        Its results stay the same. Put it in eval mode first, or dropout is recorded too.

    Yields
    ------
    list of Tensor
        It gains a tensor of shape (batch, heads, n, m) for each call.

    Examples
    --------
    >>> import torch
    >>> from monge.layers import record_attention
    >>> model = torch.nn.TransformerEncoderLayer(8, 2, batch_first=True).eval()
    >>> with record_attention(model) as recorded:
    ...     output = model(torch.randn(1, 5, 8))
    >>> recorded[0].shape
    torch.Size([1, 2, 5, 5])
    """
    layers = [module for module in model.modules() if isinstance(module, nn.MultiheadAttention)]
    if not layers:
        raise ValueError(f"model has no nn.MultiheadAttention; {_HUGGING_FACE_HINT}")
    recorded: list[Tensor] = []

    def record(layer: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any], _: Any) -> None:
        call = inspect.signature(layer.forward).bind(*args, **kwargs)
        call.arguments.update(need_weights=True, average_attn_weights=False)
        with torch.no_grad():
            recorded.append(layer.forward(*call.args, **call.kwargs)[1])

    with without_fast_path(), ExitStack() as cleanup:
        for layer in layers:
            cleanup.enter_context(layer.register_forward_hook(record, with_kwargs=True))
        yield recorded


def effective_rank(matrices: Floats) -> Floats:
    """Of each matrix in the last two axes (Roy and Vetterli)."""
    singular = np.linalg.svd(matrices, compute_uv=False)
    return np.exp(entr(singular / singular.sum(axis=-1, keepdims=True)).sum(axis=-1))


def _stacked(attention: Any) -> Floats:
    if attention is None or isinstance(attention, list | tuple):
        if not attention or any(layer is None for layer in attention):
            raise ValueError(f"attention holds no weights; {_HUGGING_FACE_HINT}")
        attention = [_as_numpy(layer) for layer in attention]
    weights = as_finite(_as_numpy(attention), "attention").astype(np.float64)
    if weights.ndim == 5 and weights.shape[1] == 1:
        weights = weights[:, 0]
    if weights.ndim != 4 or weights.size == 0:
        raise ValueError(
            f"attention must have shape (layers, heads, n, m) for one input, not {weights.shape}"
        )
    if weights.min() < 0 or not weights.sum(axis=-1).all():
        raise ValueError("attention must be non-negative, with some weight in every row")
    return weights


def _as_numpy(values: Any) -> Any:
    return values.detach().cpu().double().numpy() if isinstance(values, Tensor) else values
