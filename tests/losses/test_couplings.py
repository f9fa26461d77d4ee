"""Plans as tensors, and paired minibatches."""

import numpy as np
import pytest
import torch
from scipy.optimize import linear_sum_assignment

import monge
from monge.losses import pair_batch, transport_plan
from tests.losses.differences import check_gradients, random_weights

VARIANTS = [{}, {"rho": 1.0}, {"rho": (np.inf, 0.5)}, {"mass": 0.8}]


@pytest.mark.parametrize("options", VARIANTS, ids=str)
@pytest.mark.parametrize("cost", ["sqeuclidean", "euclidean", "cityblock", "cosine"])
@pytest.mark.parametrize("n, m", [(7, 5), (4, 9)])
def test_the_plan_and_its_gradients(n, m, cost, options):
    rng = np.random.default_rng(0)
    arrays = [rng.normal(size=(n, 2)), rng.normal(size=(m, 2))]
    arrays += [random_weights(rng, n), random_weights(rng, m)]
    settings = {"cost": cost, "epsilon": 0.3, "tol": 1e-12, **options}
    expected = monge.solve(*arrays, **settings).dense_plan()
    assert np.allclose(transport_plan(*map(torch.tensor, arrays), **settings), expected)
    probe = torch.tensor(rng.normal(size=(n, m)))

    def reading(x, y, a, b):
        if not options:
            a, b = a / a.sum(), b / b.sum()
        return (probe * transport_plan(x, y, a, b, **settings)).sum()

    check_gradients(reading, arrays)


@pytest.mark.parametrize("epsilon", [0.5, pytest.param(0.002, marks=pytest.mark.slow)])
def test_gradients_of_a_large_plan(epsilon):
    rng = np.random.default_rng(0)
    x, y, probe = rng.random((450, 2)), rng.random((420, 2)), torch.tensor(rng.random((450, 420)))

    def reading(x, y):
        return 100 * (probe * transport_plan(x, y, epsilon=epsilon, tol=1e-11)).sum()

    check_gradients(reading, [x, y])


def test_a_batch_of_matrices_with_barred_pairs_and_padding():
    rng = np.random.default_rng(0)
    costs, a = rng.random((2, 4, 3)), np.array([0.5, 0.2, 0.3, 0])
    costs[:, 0, 0] = np.inf
    probe = torch.tensor(rng.random((2, 4, 3)))
    check_gradients(
        lambda cost: (
            probe * transport_plan(cost, a=torch.tensor(a), epsilon=0.2, tol=1e-12)
        ).sum(),
        [costs],
    )
    plans = transport_plan(torch.tensor(costs), a=torch.tensor(a))
    assert np.allclose(plans[1], monge.solve_matrix(costs[1], a).dense_plan())


def test_only_entropic_plans_have_gradients_and_only_once():
    x = torch.rand(4, 2, requires_grad=True)
    assert not transport_plan(x, x + 1).requires_grad
    plan = transport_plan(x, torch.rand(3, 2), epsilon=0.1)
    assert plan.dtype == torch.float32
    with pytest.raises(RuntimeError, match="second derivative"):
        torch.autograd.grad(plan[0, 0], x, create_graph=True)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_images_are_paired_optimally_with_their_labels(dtype):
    x, y = torch.randn(2, 30, 3, 4, 4, generator=torch.Generator().manual_seed(0)).to(dtype)
    same, partners, labels = pair_batch(x, y, torch.arange(30))
    costs = torch.cdist(x.double().flatten(1), y.double().flatten(1)) ** 2
    assert labels.tolist() == linear_sum_assignment(costs)[1].tolist()
    assert same is x and torch.equal(partners, y[labels]) and partners.dtype == dtype


@pytest.mark.parametrize("epsilon", [0, 0.5])
def test_partners_are_drawn_from_the_plan(epsilon):
    x, y = torch.tensor([0.0, 1.0]).repeat(1000), torch.tensor([0.0, 0.4, 1.0])
    if not epsilon:
        x, y = torch.arange(400.0), torch.arange(800.0) / 2
    generator = torch.Generator().manual_seed(0)
    drawn = pair_batch(x, y, torch.arange(len(y)), epsilon=epsilon, generator=generator)[2]
    plan = transport_plan(x, y, epsilon=epsilon)
    assert (plan[torch.arange(len(x)), drawn] > 0).all()
    expected = (len(x) * plan @ y)[::2].mean()
    assert y[drawn][::2].mean().item() == pytest.approx(expected.item(), abs=0.05)


def test_a_cost_beside_a_matrix_is_refused():
    with pytest.raises(ValueError, match="cost does not apply"):
        transport_plan(torch.rand(3, 3), cost="cosine")


def test_mismatched_labels_are_refused():
    with pytest.raises(ValueError, match="labels"):
        pair_batch(torch.rand(3, 2), torch.rand(3, 2), torch.arange(4))
