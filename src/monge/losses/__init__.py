"""Transport losses for PyTorch, differentiable in points, weights and costs."""

from monge._base.extras import require

require("torch")

from monge.losses._couplings import pair_batch, transport_plan  # noqa: E402
from monge.losses._gromov import gromov_loss  # noqa: E402
from monge.losses._losses import matrix_transport_loss, sliced_loss, transport_loss  # noqa: E402

__all__ = [
    "gromov_loss",
    "matrix_transport_loss",
    "pair_batch",
    "sliced_loss",
    "transport_loss",
    "transport_plan",
]
