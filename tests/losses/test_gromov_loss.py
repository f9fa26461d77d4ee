"""The Gromov–Wasserstein loss against the solver, and its gradients against differences."""

import numpy as np
import pytest
import torch

import monge
from monge.losses import gromov_loss
from tests.losses.differences import check_gradients, random_weights

VARIANTS = [{}, {"epsilon": 0.3}, {"epsilon": 0.3, "rho": 2.0}, {"mass": 0.6}]
VARIANTS += [{"mass": 0.6, "epsilon": 0.3}]


@pytest.mark.slow
@pytest.mark.parametrize("options", VARIANTS, ids=str)
@pytest.mark.parametrize("cost", ["sqeuclidean", "euclidean", "cosine", "precomputed"])
@pytest.mark.parametrize("fused", [False, True])
def test_the_value_and_its_gradients(cost, options, fused):
    rng = np.random.default_rng(0)
    x, y = (rng.normal(size=(n, n if cost == "precomputed" else d)) for n, d in ((6, 3), (5, 2)))
    a, b, cross = random_weights(rng, 6), random_weights(rng, 5), rng.random((6, 5))
    settings = {"cost": cost, "alpha": 0.3, "tol": 1e-11, **options}

    def loss(x, y, a, b, cross):
        cross = cross if fused else None
        return gromov_loss(x, y, a / a.sum(), b / b.sum(), cross_cost=cross, **settings)

    expected = monge.solve_gromov(x, y, a, b, cross_cost=cross if fused else None, **settings)
    assert loss(*map(torch.tensor, (x, y, a, b, cross))).item() == pytest.approx(expected.value)
    check_gradients(
        loss, [x, y, a, b, cross][: 5 if fused else 4], constants=[] if fused else [None]
    )


def test_batches_broadcast_to_all_pairs():
    clouds = torch.randn(3, 8, 2, generator=torch.Generator().manual_seed(0))
    losses = gromov_loss(clouds[:, None], clouds[None, :2])
    assert losses.shape == (3, 2) and losses.dtype == torch.float32
    assert losses[1, 1] == 0
    assert losses[2, 0].item() == pytest.approx(monge.solve_gromov(clouds[2], clouds[0]).value)


@pytest.mark.slow
def test_descent_recovers_a_shape_in_another_dimension():
    torch.manual_seed(0)
    target, x = torch.rand(20, 2) * torch.tensor([3, 1]), torch.randn(20, 3, requires_grad=True)
    optimizer, first = torch.optim.Adam([x], 0.05), gromov_loss(x, target).item()
    for _ in range(100):
        optimizer.zero_grad()
        gromov_loss(x, target).backward()
        optimizer.step()
    assert gromov_loss(x, target) < first / 200
