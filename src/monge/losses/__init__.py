"""Transport losses for PyTorch, differentiable in points, weights and costs."""

from monge._base.extras import require

require("torch")

from monge.losses._losses import matrix_transport_loss, sliced_loss, transport_loss  # noqa: E402

__all__ = ["matrix_transport_loss", "sliced_loss", "transport_loss"]
