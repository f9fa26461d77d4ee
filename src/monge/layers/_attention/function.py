"""`esp_attention`: the checks, and the choice between compiled and plain PyTorch code."""

from __future__ import annotations

from contextlib import nullcontext
from functools import reduce

import torch
from torch import Tensor

from monge.layers._attention import compiled, portable
from monge.layers._attention.masks import as_padding, refuse_pairwise, without_padding
from monge.layers._attention.settings import Settings, SliceCost


def esp_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    *,
    sharpness: float = 1,
    sort_temperature: float = 0,
    key_padding_mask: Tensor | None = None,
    query_padding_mask: Tensor | None = None,
    directions: Tensor | None = None,
    sort_power: int = 1,
    slice_cost: SliceCost = "sqeuclidean",
    attn_mask: Tensor | None = None,
    is_causal: bool = False,
) -> Tensor:
    """Attention by the expected sliced transport plan (Shahbazi et al., "ESPFormer").

    Along slice l the plan G_l sends the query of each rank to the key of that rank, at the cost
    D_l = Σ G_l[i, j] ‖q_i − k_j‖² / n. The result is Σ softmax(−sharpness · D)_l G_l value.
    With hard sorting each query's weights sum to 1 and each key's to n / m. For L slices the time
    is L n (log n + d), and no n × m array is formed.

    Parameters
    ----------
    query, key, value : Tensor
        Of shapes (batch, heads, n, d), (batch, heads, m, d) and (batch, heads, m, e). They are not
        rescaled. An identity matrix as `value` gives the attention weights. Their types may differ
        under autocast, and the result has that of `value`.
    sharpness : float
        The paper's τ. 0 averages the slices, and a large value picks the cheapest.
    sort_temperature : float
        0 sorts hard. Otherwise each rank spreads over the tokens in proportion to
        exp(−|gap|^sort_power / sort_temperature), and the weights are only nearly balanced. Hard
        sorting gives queries and keys a gradient only through the slices' costs, and none at
        `sharpness=0`.
    key_padding_mask, query_padding_mask : Tensor, optional
        (batch, m) and (batch, n), true for padding, which may stand anywhere. Padded queries get
        rows of zeros. If n = m the queries take the keys' mask unless they have their own, as
        self-attention needs.
    directions : Tensor, optional
        (slices, d) or (heads, slices, d), brought to unit length. By default, the d axes.
    sort_power : {1, 2}
        2 is the paper's soft sort, which takes quadratic time and memory.
    slice_cost : {"sqeuclidean", "euclidean_sum"}
        The second is Σ G_l[i, j] ‖q_i − k_j‖, as in the authors' code. It grows with n, and takes
        quadratic time when sorting soft.
    attn_mask, is_causal
        Refused, because no balanced attention can honour them. The only triangular doubly
        stochastic matrix is the identity, and masking afterwards would leak, since every row
        depends on every token.

    Returns
    -------
    Tensor
        (batch, heads, n, e). A head with a query or key that is not finite is all NaN.

    Notes
    -----
    Hard sorting breaks ties by position, so reordering tied tokens can change the output. Half
    precision is computed in float32, since rounding would create ties.

    On the CPU, hard sorting and the default soft sorting are compiled, forward and backward. They
    use `torch.get_num_threads()` threads, each with memory for a head of its own. This code breaks
    the graph under `torch.compile`, and `torch.func` and `torch.export` raise an error on it. Other
    devices, the other forms and second derivatives use plain PyTorch, which is slower.

    Examples
    --------
    Each query fetches the value of the key that has its rank.

    >>> import torch
    >>> from monge.layers import esp_attention
    >>> tokens = torch.tensor([[3.0, 1, 2], [10, 20, 30], [7, 8, 9]])
    >>> query, key, value = tokens.view(3, 1, 1, 3, 1)
    >>> esp_attention(query, key, value).flatten()
    tensor([9., 7., 8.])
    """
    refuse_pairwise(attn_mask, is_causal)
    settings = Settings(sharpness, sort_temperature, sort_power, slice_cost)
    _check_tokens(query, key, value)
    key_padding = as_padding(key_padding_mask, "key_padding_mask", key)
    query_padding = as_padding(query_padding_mask, "query_padding_mask", query)
    if query_padding is None and query.shape[2] == key.shape[2]:
        query_padding = key_padding

    device = query.device.type
    # Half precision would turn close positions into ties.
    working = reduce(torch.promote_types, (query.dtype, key.dtype, value.dtype), torch.float32)
    with torch.autocast(device, enabled=False) if _is_autocast(query) else nullcontext():
        tokens = [query.to(working), key.to(working), value.to(working)]
        if directions is not None:
            unit = _unit_directions(directions, tokens[0]).mT
            tokens.append(without_padding(tokens[0], query_padding) @ unit)
            tokens.append(without_padding(tokens[1], key_padding) @ unit)
        is_compiled = device == "cpu" and settings.is_linear and slice_cost == "sqeuclidean"
        if 0 in (query.numel(), value.numel()):
            return (tokens[0] @ tokens[1].mT @ tokens[2]).to(value.dtype)
        attend = compiled.attend if is_compiled else portable.attend
        return attend(tokens, query_padding, key_padding, settings).to(value.dtype)


def _is_autocast(tokens: Tensor) -> bool:
    device = tokens.device.type
    return torch.amp.is_autocast_available(device) and torch.is_autocast_enabled(device)


def _check_tokens(query: Tensor, key: Tensor, value: Tensor) -> None:
    for name, tokens in (("query", query), ("key", key), ("value", value)):
        if not isinstance(tokens, Tensor) or not tokens.is_floating_point():
            raise TypeError(f"{name} must be a floating-point tensor")
        if tokens.ndim != 4:
            raise ValueError(
                f"{name} must have shape (batch, heads, length, features), "
                f"not {tuple(tokens.shape)}"
            )
        # Under autocast, rotary positions and norms leave queries more precise than values.
        if tokens.dtype != query.dtype and not _is_autocast(query):
            raise TypeError(f"{name} is {tokens.dtype} and query is {query.dtype}")
        if tokens.device != query.device:
            raise ValueError(f"{name} is on {tokens.device} and query is on {query.device}")
    if query.shape[3] == 0:
        raise ValueError("query must have at least one feature")
    if key.shape[:2] != query.shape[:2] or key.shape[3] != query.shape[3]:
        raise ValueError(
            f"key has shape {tuple(key.shape)} and query {tuple(query.shape)}; "
            "only their lengths may differ"
        )
    if value.shape[:3] != key.shape[:3]:
        raise ValueError(
            f"value has shape {tuple(value.shape)} and key {tuple(key.shape)}; "
            "only their features may differ"
        )


def _unit_directions(directions: Tensor, query: Tensor) -> Tensor:
    if not isinstance(directions, Tensor) or directions.is_complex():
        raise TypeError("directions must be a real tensor")
    _, heads, _, dim = query.shape
    shape = tuple(directions.shape)
    if len(shape) < 2 or shape[:-2] not in ((), (heads,)) or shape[-1] != dim or shape[-2] == 0:
        raise ValueError(
            f"directions must have shape (slices, {dim}) or ({heads}, slices, {dim}), not {shape}"
        )
    directions = directions.to(query)
    lengths = directions.norm(dim=-1, keepdim=True)
    if not lengths.is_meta and (lengths == 0).any():
        raise ValueError("directions must not contain a zero vector")
    return directions / lengths
