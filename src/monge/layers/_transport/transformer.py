"""A transformer whose forward pass is an algorithm for entropic transport."""

from __future__ import annotations

import math
import warnings
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import wraps
from typing import Any, TypeVar, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from monge._base.checks import as_count, as_number, check_choice
from monge._base.progress import track
from monge._base.saving import saved
from monge.layers._transport.forms import Balanced, Descent
from monge.layers._transport.inputs import Cost, Inputs, checked_inputs, sorting_problem
from monge.layers._transport.results import Matching, TransportResult, marginal_error
from monge.layers._transport.weights import first_head_scores
from monge.transport import ConvergenceWarning

Method = TypeVar("Method", bound=Callable[..., Any])


def _without_autocast(method: Method) -> Method:
    """Scores are costs over epsilon, which half precision would ruin."""

    @wraps(method)
    def exact(self: TransportTransformer, *args: Any, **kwargs: Any) -> Any:
        with torch.autocast(self._like.device.type, enabled=False):
            return method(self, *args, **kwargs)

    return cast(Method, exact)


@saved("layers.TransportTransformer", "depth _form layers schedule")
class TransportTransformer(nn.Module):
    """Residual `nn.MultiheadAttention` layers with weights constructed to solve transport.

    After Daneshmand, "Provable optimal transport with transformers". The weights depend on
    neither the number of points nor the depth. They start frozen and in float64; inputs are
    converted to their type, and results come back in the type of the points.

    Parameters
    ----------
    dim : int
        The most coordinates that a point may have.
    depth : int
        The number of layers. Each moves a potential by about epsilon at most.
    epsilon : float
        The strength of the entropy term, in units of cost, as in `monge.solve`.
    form : "balanced" or "descent"
        "descent" is the paper's: a layer is one step of adaptive gradient descent on the dual, for
        equally many points of equal weight under squared distance. "balanced" takes any problem,
        and near the optimum a layer is half a Sinkhorn iteration.
    relaxation : float, default 1
        Multiplies the step. Up to 1, every layer improves the dual. The balanced form needs it
        below 2, and is several times faster at 1.7; "descent" needs it below n + 1.
    anneal_from : float, optional
        Balanced form: lower epsilon geometrically from this value through the layers.
    learn_schedule : bool, default False
        Balanced form: make each layer's epsilon and step trainable. The plan is still read at
        `epsilon`, so its marginal error keeps its meaning.

    Attributes
    ----------
    layers : ModuleList
        The distinct layers, applied in turn: one for "descent", two for "balanced".

    Examples
    --------
    >>> from monge.layers import TransportTransformer
    >>> model = TransportTransformer(dim=1, depth=40, epsilon=0.02)
    >>> model.sort([30.0, -10.0, 70.0]).indices.tolist()
    [1, 0, 2]
    """

    def __init__(
        self,
        dim: int,
        depth: int,
        *,
        epsilon: float,
        form: str = "balanced",
        relaxation: float = 1.0,
        anneal_from: float | None = None,
        learn_schedule: bool = False,
    ) -> None:
        super().__init__()
        dim, self.depth = as_count(dim, "dim"), as_count(depth, "depth")
        epsilon, relaxation = as_number(epsilon, "epsilon"), as_number(relaxation, "relaxation")
        check_choice(form, "form", ("balanced", "descent"))
        balanced = form == "balanced"
        if balanced and relaxation >= 2:
            raise ValueError(f"relaxation must be below 2 for the layers to converge: {relaxation}")
        self._form = Balanced(dim, epsilon) if balanced else Descent(dim, epsilon)
        self.layers = nn.ModuleList(
            self._form.layers((2 if balanced else 1) * relaxation * epsilon)
        )
        self.schedule: _Schedule | None = None
        if anneal_from is not None or learn_schedule:
            if not isinstance(self._form, Balanced):
                raise ValueError("anneal_from and learn_schedule need form='balanced'")
            start = epsilon if anneal_from is None else as_number(anneal_from, "anneal_from")
            self.schedule = _Schedule(self.depth, start / epsilon, self._form.cost_columns())
            self.schedule.requires_grad_(bool(learn_schedule))

    @property
    def epsilon(self) -> float:
        return self._form.epsilon

    def get_extra_state(self) -> Tensor:
        return torch.tensor(self.epsilon, dtype=torch.float64)

    def set_extra_state(self, state: Tensor) -> None:
        """Weights for another epsilon would converge too, to a plan that was not asked for."""
        if not math.isclose(float(state), self.epsilon, rel_tol=1e-6):
            raise ValueError(
                f"state_dict was made for epsilon = {float(state):g}, "
                f"but this model has epsilon = {self.epsilon:g}"
            )

    def extra_repr(self) -> str:
        form = type(self._form).__name__.lower()
        return f"dim={self._form.dim}, depth={self.depth}, epsilon={self.epsilon:g}, form={form!r}"

    @_without_autocast
    def forward(
        self, x: Any, y: Any, a: Any = None, b: Any = None, *, cost: Cost = "sqeuclidean"
    ) -> TransportResult:
        """The plan after the last layer, with its potentials and marginal error.

        Parameters
        ----------
        x, y : tensors of shape (..., n, d) and (..., m, d), or vectors of points on a line
        a, b : tensors of shape (..., n) and (..., m), optional
            Masses with equal totals, by default uniform of total 1. Pad a batch with mass 0.
        cost : "sqeuclidean", "euclidean", "cityblock", "cosine", a function or a matrix
            Squared distance is formed by the attention itself. Any other cost enters as an
            additive attention mask, where infinity bars a pair, and then `dim` sets no limit.

        Returns
        -------
        TransportResult
        """
        inputs = self._inputs(x, y, a, b, cost)
        return self._read(self._last_state(inputs), inputs)[0]

    def plan(
        self,
        x: Any,
        y: Any,
        a: Any = None,
        b: Any = None,
        *,
        cost: Cost = "sqeuclidean",
        tol: float | None = None,
    ) -> Tensor:
        """The plan alone. A `ConvergenceWarning` gives its marginal error if that exceeds `tol`.

        Parameters
        ----------
        x, y, a, b, cost
            As in `forward`.
        tol : float, optional
            By default 1e-6, or 1e-4 if the points or the layers are not in float64.

        Returns
        -------
        Tensor of shape (..., n, m)
        """
        limit = None if tol is None else as_number(tol, "tol")
        result = self(x, y, a, b, cost=cost)
        if limit is None:
            limit = 1e-6 if result.plan.dtype == self._like.dtype == torch.float64 else 1e-4
        error = result.marginal_error.max().item()
        if not error <= limit:
            warnings.warn(
                f"after {self.depth} layers the plan's marginal error is {error:.1e}, above "
                f"tol = {limit:g}; raise depth or epsilon, or set relaxation or anneal_from",
                ConvergenceWarning,
                stacklevel=2,
            )
        return result.plan

    @_without_autocast
    def by_layer(
        self, x: Any, y: Any, a: Any = None, b: Any = None, *, cost: Cost = "sqeuclidean"
    ) -> list[TransportResult]:
        """The result after 0, 1, ..., `depth` layers."""
        inputs = self._inputs(x, y, a, b, cost)
        return [self._read(tokens, inputs)[0] for tokens in self._states(inputs)]

    def prompt(self, x: Any, y: Any, a: Any = None, b: Any = None) -> Tensor:
        """The tokens that the first layer receives. The last two columns gather the potentials."""
        return self._form.prompt(self._inputs(x, y, a, b, "sqeuclidean"))

    @_without_autocast
    def match(
        self, x: Any, y: Any, a: Any = None, b: Any = None, *, cost: Cost = "sqeuclidean"
    ) -> Matching:
        """For each point of x, a differentiable choice among the points of y.

        Parameters
        ----------
        x, y, a, b, cost
            As in `forward`.

        Returns
        -------
        Matching
            Its `values` are the images of x, and its `indices` their likeliest partners.
        """
        inputs = self._inputs(x, y, a, b, cost)
        return self._matching(self._last_state(inputs), inputs, inputs.y.to(inputs.dtype))

    @_without_autocast
    def sort(self, values: Any) -> Matching:
        """Sort the last axis differentiably, by matching each rank to an element.

        Each list is first stretched onto (0, 1), so epsilon does not depend on its units.

        Parameters
        ----------
        values : array of shape (..., n)
            One list, or a batch of lists.

        Returns
        -------
        Matching
            Its `values` are the sorted lists, and its `indices` the order.
        """
        lists, inputs = self._sorting_inputs(values)
        return self._sorted(self._last_state(inputs), inputs, lists)

    @_without_autocast
    def sort_by_layer(self, values: Any) -> list[Matching]:
        """What `sort` gives after 0, 1, ..., `depth` layers."""
        lists, inputs = self._sorting_inputs(values)
        return [self._sorted(tokens, inputs, lists) for tokens in self._states(inputs)]

    @property
    def _like(self) -> Tensor:
        return next(self.layers.parameters())

    def _inputs(self, x: Any, y: Any, a: Any, b: Any, cost: Cost) -> Inputs:
        if self._like.dtype not in (torch.float32, torch.float64):
            raise TypeError(f"the layers need float32 or float64 weights, not {self._like.dtype}")
        return checked_inputs(x, y, a, b, cost, self._like)

    def _sorting_inputs(self, values: Any) -> tuple[Tensor, Inputs]:
        lists, stretched, grid = sorting_problem(values)
        inputs = self._inputs(grid, stretched, None, None, "sqeuclidean")
        return lists.to(self._like.device), replace(inputs, dtype=lists.dtype)

    def _mask(self, inputs: Inputs) -> tuple[Tensor, Tensor] | None:
        """Square scores for a cost matrix, and the least cost, which has been taken off it."""
        if inputs.matrix is None:
            return None
        least = inputs.matrix.detach().amin((-2, -1), keepdim=True).nan_to_num(posinf=0)
        n, m = inputs.matrix.shape[-2:]
        scores = (least - inputs.matrix) / self.epsilon
        # A finite floor bars a pair just as well, and keeps a schedule's gradients finite.
        return pad(scores.clamp(min=-1e30), (0, max(n - m, 0), 0, max(m - n, 0))), least[..., 0]

    def _states(self, inputs: Inputs) -> Iterator[Tensor]:
        tokens = self._form.prompt(inputs)
        yield tokens
        shape = tokens.shape
        tokens = tokens.reshape(-1, *shape[-2:])
        masks: tuple[Tensor, Tensor] | None = None
        if masked := self._mask(inputs):
            scores = masked[0].reshape(-1, shape[-2], shape[-2])
            masks = scores, scores.mT
        for index in track(range(self.depth), description="Applying layers"):
            layer = self.layers[index % len(self.layers)]
            mask = None if masks is None else masks[index % 2]
            if self.schedule is None:
                tokens = tokens + layer(tokens, tokens, tokens, attn_mask=mask)[0]
            else:
                tokens = tokens + self.schedule(index, layer, tokens, mask)
            yield tokens.view(shape)

    def _last_state(self, inputs: Inputs) -> Tensor:
        return deque(self._states(inputs), maxlen=1)[0]

    def _read(self, tokens: Tensor, inputs: Inputs) -> tuple[TransportResult, Tensor]:
        """The result, and the logarithms of the plan's rows over their masses."""
        scores = first_head_scores(cast(nn.MultiheadAttention, self.layers[0]), tokens)
        mask, least = self._mask(inputs) or (0, 0)
        log_rows, f, g = self._form.read(scores + mask, tokens, inputs)
        # Rows of mass 0 take no part, and their potentials may have run far.
        plan = inputs.a[..., None] * log_rows.where(inputs.a[..., None] > 0, 0).exp()
        error = marginal_error(plan, inputs.a, inputs.b)
        plan, f, g, error = (part.to(inputs.dtype) for part in (plan, f + least, g, error))
        return TransportResult(plan, (f, g), error), log_rows

    def _matching(self, tokens: Tensor, inputs: Inputs, candidates: Tensor) -> Matching:
        result, log_rows = self._read(tokens, inputs)
        log_weights = log_rows.log_softmax(-1).to(inputs.dtype)
        return Matching(log_weights.exp() @ candidates, log_weights, result.marginal_error)

    def _sorted(self, tokens: Tensor, inputs: Inputs, lists: Tensor) -> Matching:
        matching = self._matching(tokens, inputs, lists[..., None])
        return replace(matching, values=matching.values[..., 0])


@saved("layers.Schedule", "log_epsilons log_steps cost_columns")
class _Schedule(nn.Module):
    """Gives each layer its own epsilon and step, by scaling what goes in and what comes out."""

    cost_columns: Tensor

    def __init__(self, depth: int, first_ratio: float, cost_columns: Tensor) -> None:
        super().__init__()
        # Both are relative to the constructed weights. The next after the last would be 0.
        ratios = torch.linspace(math.log(first_ratio), 0, depth + 1, dtype=torch.float64)[:-1]
        self.log_epsilons = nn.Parameter(ratios)
        self.log_steps = nn.Parameter(ratios.clone())
        self.register_buffer("cost_columns", cost_columns, persistent=False)

    def forward(self, index: int, layer: nn.Module, tokens: Tensor, mask: Tensor | None) -> Tensor:
        sharpness = (-self.log_epsilons[index]).exp()
        tokens = tokens * sharpness.where(self.cost_columns, 1)
        mask = None if mask is None else mask * sharpness
        return self.log_steps[index].exp() * layer(tokens, tokens, tokens, attn_mask=mask)[0]
