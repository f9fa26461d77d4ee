"""Padding masks, and the masks that balanced attention cannot honour."""

from __future__ import annotations

import torch
from torch import Tensor

# Additive masks bar a token with minus infinity, or by custom with anything from here down.
_BARRING_SCORE = -9e3


def refuse_pairwise(attn_mask: Tensor | None, is_causal: bool) -> None:
    if is_causal:
        raise ValueError(
            "is_causal: doubly stochastic attention has no causal form. The only triangular "
            "doubly stochastic matrix is the identity, and masking afterwards leaks later tokens, "
            "because every row depends on all of them. Use it in encoders."
        )
    if attn_mask is not None:
        raise ValueError(
            "attn_mask: doubly stochastic attention cannot bar single pairs. Every row depends on "
            "all tokens, so a barred token would still leak, and the columns would lose their "
            "balance. Mark padding with key_padding_mask."
        )


def as_padding(mask: Tensor | None, name: str, tokens: Tensor) -> Tensor | None:
    """A boolean (batch, length) mask for tokens of shape (batch, ..., length, features)."""
    if mask is None:
        return None
    if not isinstance(mask, Tensor) or not (mask.dtype == torch.bool or mask.is_floating_point()):
        found = mask.dtype if isinstance(mask, Tensor) else type(mask).__name__
        raise TypeError(f"{name} must be a boolean tensor, true for padding, not {found}")
    shape = (tokens.shape[0], tokens.shape[-2])
    if mask.shape != shape:
        raise ValueError(
            f"{name} must mark whole tokens, with shape (batch, length) = {shape}, "
            f"not {tuple(mask.shape)}"
        )
    if mask.device != tokens.device:
        raise ValueError(f"{name} is on {mask.device} and the tokens are on {tokens.device}")
    if mask.dtype == torch.bool:
        return mask
    padding = mask != 0
    if (padding & ~(mask <= _BARRING_SCORE)).any():
        raise ValueError(f"{name} must be boolean, or hold 0 for tokens and -inf for padding")
    return padding


def as_score_bias(barred: Tensor, like: Tensor) -> Tensor:
    """What to add to the scores in order to bar the pairs that are true."""
    return like.new_zeros(barred.shape).masked_fill(barred, -torch.inf)


def without_padding(tokens: Tensor, padding: Tensor | None) -> Tensor:
    """Zeros in the padded rows of (batch, heads, length, features), whatever they held."""
    return tokens if padding is None else tokens.masked_fill(padding[:, None, :, None], 0)
