"""The function by which Transformers makes masks. Without one, padding silently never arrives."""

from __future__ import annotations

from typing import Any

from torch import Tensor


def allowed_pairs(
    *, mask_function: Any, attention_mask: Tensor | None = None, config: Any = None, **sizes: Any
) -> Tensor | None:
    """True for the pairs that may attend. Padding alone takes one row, to keep memory linear.

    A layer refuses the mask that it cannot honour, for some models make masks that no layer uses.
    """
    from transformers import MODEL_MAPPING, masking_utils

    # Such a model accepts the name when it is loaded, runs softmax, and adds this mask to scores.
    model: Any = MODEL_MAPPING.get(type(config), None)
    if hasattr(model, "_can_set_attn_implementation") and not model._can_set_attn_implementation():
        raise ValueError(
            f"{model.__name__} does not call Transformers' attention interface, "
            "so it cannot run another attention"
        )
    if mask_function is masking_utils.bidirectional_mask_function:
        return None if attention_mask is None else attention_mask[:, None, None]
    # A causal mask that was left out would look like no mask at all.
    sizes["allow_is_causal_skip"] = False
    return masking_utils.sdpa_mask(
        mask_function=mask_function, attention_mask=attention_mask, **sizes
    )
