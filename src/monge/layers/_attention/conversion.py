"""Converting a trained softmax model: the swap, then imitation, then fine-tuning."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any

import torch
from torch import Tensor, nn

from monge._base.checks import as_count, as_number
from monge._base.descent import take_step
from monge._base.progress import track
from monge.layers._attention.imitation import Imitation
from monge.layers._attention.layer import ESPAttention
from monge.layers._attention.multihead import StandIn
from monge.layers._attention.schedule import SortTemperatureSchedule
from monge.layers._attention.swap import chosen_layers, swap_attention
from monge.layers._fast_path import without_fast_path

_WARM_UP_SHARE = 0.1
_COOLING = 0.01  # the last soft temperature over the first


def convert_attention(
    model: nn.Module,
    batches: Iterable[Any],
    layer: type[StandIn] = ESPAttention,
    *,
    only: Sequence[int | str] | None = None,
    compute_loss: Callable[[nn.Module, Any], Any] | None = None,
    n_imitation_steps: int = 1000,
    n_tuning_steps: int = 500,
    imitation_learning_rate: float = 5e-4,
    tuning_learning_rate: float = 5e-5,
    **options: Any,
) -> nn.Module:
    """Swap a trained model's attention in place, and train it to make up for the change.

    First each transformer block with a swapped layer learns to give the output that it gave with
    softmax, which needs no labels. Then the whole model is fine-tuned on its loss. Frozen
    parameters stay frozen.

    Parameters
    ----------
    model : nn.Module
        As for `swap_attention`. A copy of it is the teacher, so memory must hold two.
    batches : iterable
        Training batches on the model's device, such as a `DataLoader`. It is read again whenever
        it runs out.
    layer, only, **options
        As for `swap_attention`. A `sort_temperature` is annealed to 0 during imitation. By default
        sorting is hard throughout, which is quicker and did better in short conversions.
    compute_loss : callable, optional
        `compute_loss(model, batch)` runs the model that it is given and returns the loss. It must
        not alter the batch at random, because teacher and student each call it. By default it is
        `model(**batch).loss`, as in Transformers.
    n_imitation_steps, n_tuning_steps : int
        Batches in each stage. Either may be 0, and without fine-tuning no loss is needed.
    imitation_learning_rate, tuning_learning_rate : float
        Adam's peak rate in each stage. It rises for a tenth of the steps and then falls to zero.

    Returns
    -------
    nn.Module
        The model, in eval mode.

    Examples
    --------
    >>> import torch
    >>> from monge.layers import convert_attention
    >>> model = torch.nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
    >>> model = convert_attention(
    ...     model,
    ...     [torch.randn(4, 6, 8)],
    ...     compute_loss=lambda model, batch: model(batch)[..., 0].square().mean(),
    ...     n_imitation_steps=5,
    ...     n_tuning_steps=5,
    ... )
    >>> type(model.self_attn).__name__
    'ESPAttention'
    """
    n_imitation_steps = as_count(n_imitation_steps, "n_imitation_steps", at_least=0)
    n_tuning_steps = as_count(n_tuning_steps, "n_tuning_steps", at_least=0)
    imitation_learning_rate = as_number(imitation_learning_rate, "imitation_learning_rate")
    tuning_learning_rate = as_number(tuning_learning_rate, "tuning_learning_rate")
    paths = list(chosen_layers(model, only))
    if compute_loss is None:
        compute_loss = _transformers_loss
    stream = _repeated(batches)
    first = next(stream)
    stream = chain([first], stream)

    teacher = copy.deepcopy(model).eval()
    # A batch or a loss that does not fit is found while the model is still unchanged.
    with torch.no_grad(), without_fast_path():
        loss = compute_loss(teacher, first)
    if n_tuning_steps and not (isinstance(loss, Tensor) and loss.numel() == 1):
        raise ValueError(
            "fine-tuning needs a loss of one number: put labels in the batches, "
            "give `compute_loss`, or give `n_tuning_steps=0`"
        )
    model = swap_attention(model, layer, only=only, **options).eval()

    if n_imitation_steps:
        imitation = Imitation(teacher, model, paths, compute_loss)
        errors: Iterator[Tensor] = map(imitation.error, stream)
        if start := options.get("sort_temperature"):
            end = start * _COOLING ** options.get("sort_power", 1)
            schedule = SortTemperatureSchedule(model, n_imitation_steps, start=start, end=end)
            errors = _annealed(errors, schedule)
        _train(
            imitation.parameters(), errors, n_imitation_steps, imitation_learning_rate, "Imitating"
        )
    if n_tuning_steps:
        losses: Iterator[Any] = map(partial(compute_loss, model.train()), stream)
        _train(model.parameters(), losses, n_tuning_steps, tuning_learning_rate, "Fine-tuning")
    return model.eval()


def _transformers_loss(model: nn.Module, batch: Any) -> Tensor | None:
    if not isinstance(batch, Mapping):
        raise TypeError(
            f"batches holds a {type(batch).__name__}, not the model's keyword arguments; "
            "give `compute_loss` to say how the model runs on it"
        )
    return getattr(model(**batch), "loss", None)


def _repeated(batches: Iterable[Any]) -> Iterator[Any]:
    """Unlike `itertools.cycle` this keeps nothing, and lets a loader shuffle again."""
    while True:
        is_empty = True
        for batch in batches:
            is_empty = False
            yield batch
        if is_empty:
            raise ValueError("batches is empty or has run out; give a list or a DataLoader")


def _annealed(errors: Iterator[Tensor], schedule: SortTemperatureSchedule) -> Iterator[Tensor]:
    for error in errors:
        schedule.step()
        yield error


def _train(
    parameters: Iterable[nn.Parameter],
    losses: Iterator[Tensor],
    n_steps: int,
    peak_rate: float,
    description: str,
) -> None:
    trained = [parameter for parameter in parameters if parameter.requires_grad]
    if not trained:
        raise ValueError("model's layers are all frozen, so nothing can be trained")
    optimizer = torch.optim.Adam(trained, peak_rate, fused=True)
    rates = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / (_WARM_UP_SHARE * n_steps), 1 - step / n_steps)
    )
    optimizer.zero_grad()
    for loss in track(islice(losses, n_steps), description=description, total=n_steps):
        torch.autograd.backward(loss, inputs=trained)
        nn.utils.clip_grad_norm_(trained, 1, error_if_nonfinite=True)
        take_step(optimizer)
        optimizer.zero_grad()
        rates.step()
