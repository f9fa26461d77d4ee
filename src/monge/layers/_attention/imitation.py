"""How far the blocks with swapped attention are from the same blocks of their teacher."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

import torch
from torch import Tensor, nn

from monge.layers._fast_path import without_fast_path

_BLOCK_HOLDERS = nn.ModuleList | nn.ModuleDict | nn.Sequential
_BLOCKS = nn.TransformerEncoderLayer | nn.TransformerDecoderLayer


class Imitation:
    """Compares two models at the blocks that hold the attention layers at `paths`.

    Each model runs on its own, so a block also learns to mend the errors of those before it.
    """

    def __init__(
        self,
        teacher: nn.Module,
        student: nn.Module,
        paths: Sequence[str],
        run: Callable[[nn.Module, Any], Any],
    ) -> None:
        self._teacher, self._student, self._run = teacher, student, run
        self._paths = paths
        self._blocks = list(dict.fromkeys(_block_around(student, path) for path in paths))

    def parameters(self) -> list[nn.Parameter]:
        return list(nn.ModuleList(map(self._student.get_submodule, self._blocks)).parameters())

    def error(self, batch: Any) -> Tensor:
        """The squared error on real tokens over the teacher's variance, averaged over blocks."""
        with torch.no_grad():
            targets = self._outputs(self._teacher, batch)
        outputs = self._outputs(self._student, batch)
        if not outputs:
            raise ValueError("no swapped layer ran; compute_loss must run the model it is given")
        errors = []
        for (output, padding), (target, _) in zip(outputs, targets, strict=True):
            if padding is not None and padding.shape == output.shape[:-1]:
                output, target = output[~padding], target[~padding]
            target = target.float()
            errors.append((output - target).square().mean() / target.var().clamp(min=1e-12))
        return torch.stack(errors).mean()

    def _outputs(self, model: nn.Module, batch: Any) -> list[tuple[Tensor, Tensor | None]]:
        """Each block's output, with the padding that its attention was given."""
        outputs: list[tuple[Tensor, Tensor | None]] = []
        padding = None

        def keep_padding(layer: nn.Module, arguments: Any, keywords: Any) -> None:
            nonlocal padding
            given = inspect.signature(layer.forward).bind(*arguments, **keywords).arguments
            padding = _query_padding(layer, given)

        def keep_output(block: nn.Module, arguments: Any, output: Any) -> None:
            # A copy, because the model may go on to change it in place.
            outputs.append(((output if isinstance(output, Tensor) else output[0]).clone(), padding))

        with without_fast_path(), ExitStack() as stack:
            for layer in map(model.get_submodule, self._paths):
                stack.enter_context(layer.register_forward_pre_hook(keep_padding, with_kwargs=True))
            for block in map(model.get_submodule, self._blocks):
                stack.enter_context(block.register_forward_hook(keep_output))
            self._run(model, batch)
        return outputs


def _block_around(model: nn.Module, path: str) -> str:
    """The nearest module around an attention layer that is one of a stack, or else that layer."""
    names = path.split(".")
    for depth in reversed(range(len(names) + 1)):
        block = ".".join(names[:depth])
        holder = model.get_submodule(block.rpartition(".")[0]) if block else None
        if isinstance(holder, _BLOCK_HOLDERS) or isinstance(model.get_submodule(block), _BLOCKS):
            return block
    return path


def _query_padding(layer: nn.Module, given: dict[str, Any]) -> Tensor | None:
    """True for padded queries, laid out as the layer's output is."""
    if not isinstance(layer, nn.MultiheadAttention):
        pairs = given.get("attention_mask")
        return None if pairs is None or pairs.dtype != torch.bool else ~pairs.flatten(1, -2).any(1)
    mask = given.get("query_padding_mask")
    if mask is None and given["query"] is given["key"]:
        mask = given.get("key_padding_mask")
    if mask is None:
        return None
    return (mask if layer.batch_first else mask.t()) != 0
