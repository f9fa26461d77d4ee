import pickle

import numpy as np
import ot
import pytest
import torch
from safetensors.torch import load_file, save_file
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from torch import nn

import monge
from monge.layers import TransportTransformer


def clouds(n, m, d, seed=0):
    rng = np.random.default_rng(seed)
    return rng.random((n, d)), rng.random((m, d))


def masses(n, m):
    rng = np.random.default_rng(1)
    return rng.dirichlet(np.full(n, 3)), rng.dirichlet(np.full(m, 3))


def sinkhorn(a, b, cost, epsilon):
    return ot.sinkhorn(a, b, cost, epsilon, numItermax=50_000, stopThr=1e-15)


def l1(plan, other):
    return np.abs(np.asarray(plan) - np.asarray(other)).sum(axis=(-2, -1))


def dual(result, a, b, epsilon):
    f, g = (potential.numpy() for potential in result.potentials)
    return f @ a + g @ b - epsilon * result.plan.sum().item()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("n", "d", "depth"), [(1, 2, 20), (8, 1, 2000), (16, 3, 200), (32, 10, 200)]
)
def test_layer_l_is_step_l_of_adaptive_descent(n, d, depth):
    epsilon = 0.1
    model = TransportTransformer(10, depth, epsilon=epsilon, form="descent")
    (layer,) = model.layers
    assert type(layer) is nn.MultiheadAttention
    x, y = clouds(n, n, d)
    cost, u, v = cdist(x, y, "sqeuclidean"), np.zeros(n), np.zeros(n)
    tokens, gaps = model.prompt(x, y), []
    for result in model.by_layer(x, y):
        M = np.exp((u[:, None] + v - cost) / epsilon - 1)
        expected = np.vstack([np.column_stack([u, v]), [0, 0]])
        gaps += [np.abs(tokens[:, -2:].numpy() - expected).max(), l1(result.plan, M)]
        rows, columns = M.sum(axis=1), M.sum(axis=0)
        u = u - epsilon * (rows - 1 / n) / (rows + 1)
        v = v - epsilon * (columns - 1 / n) / (columns + 1)
        tokens = tokens + layer(tokens, tokens, tokens)[0]
    assert len(gaps) == 2 * (depth + 1)
    assert max(gaps) < 1e-12


@pytest.mark.slow
@pytest.mark.parametrize(("n", "d", "epsilon", "relaxation"), [(32, 10, 0.5, 1), (16, 3, 0.1, 4)])
def test_the_descent_form_reaches_the_plan(n, d, epsilon, relaxation):
    x, y = clouds(n, n, d)
    model = TransportTransformer(d, 1500, epsilon=epsilon, form="descent", relaxation=relaxation)
    uniform = np.full(n, 1 / n)
    expected = sinkhorn(uniform, uniform, cdist(x, y, "sqeuclidean"), epsilon)
    assert l1(model.plan(x, y), expected) < 1e-10


def test_descent_converges_at_the_rate_set_by_the_plans_second_singular_value():
    n, epsilon = 8, 0.1
    x, y = clouds(n, n, 1)
    optimal = sinkhorn(np.full(n, 1 / n), np.full(n, 1 / n), cdist(x, y, "sqeuclidean"), epsilon)
    results = TransportTransformer(1, 300, epsilon=epsilon, form="descent").by_layer(x, y)
    gain = 1 - l1(results[-1].plan, optimal) / l1(results[-2].plan, optimal)
    second = np.linalg.svd(n * optimal, compute_uv=False)[1]
    assert gain == pytest.approx((1 - second) / (n + 1), rel=0.01)


@pytest.mark.parametrize("shape", [(12, 7), (7, 12)])
@pytest.mark.parametrize("cost", ["sqeuclidean", "euclidean", "cityblock", "cosine"])
def test_the_balanced_form_takes_weights_sizes_and_costs(shape, cost):
    (x, y), (a, b) = clouds(*shape, 2), masses(*shape)
    plan = TransportTransformer(2, 300, epsilon=0.2).plan(x, y, a, b, cost=cost)
    assert l1(plan, sinkhorn(a, b, cdist(x, y, cost), 0.2)) < 1e-12


def test_any_cost_can_also_go_through_the_prompt():
    (x, y), (a, b) = clouds(12, 7, 2), masses(12, 7)
    cost = cdist(x, y, "cityblock")
    model = TransportTransformer(5, 300, epsilon=0.2)
    tokens = model.prompt(x, y, a, b)
    tokens[:, :14] = torch.tensor(np.hstack([cost, np.eye(12, 7)]))
    for layer in 150 * list(model.layers):
        tokens = tokens + layer(tokens, tokens, tokens)[0]
    u, v = tokens[:, -2:].numpy().T
    plan = np.outer(a, b) * np.exp((u[:, None] + v[:7] - cost) / 0.2)
    assert l1(plan, sinkhorn(a, b, cost, 0.2)) < 1e-12


def test_cost_matrices_may_be_negative_or_bar_pairs():
    (x, y), (a, b) = clouds(6, 5, 9), masses(6, 5)
    cost = np.random.default_rng(2).random((6, 5))
    cost[0, 1] = cost[3, 2] = np.inf
    model = TransportTransformer(1, 200, epsilon=0.3)
    for given in (cost - 1000, lambda x, y: torch.tensor(cost)):
        assert l1(model.plan(x, y, a, b, cost=given), sinkhorn(a, b, cost, 0.3)) < 1e-11


def test_a_point_with_no_partner_is_refused_unless_it_has_no_mass():
    x, y = clouds(2, 2, 1)
    cost, model = np.array([[np.inf, np.inf], [1, 2]]), TransportTransformer(1, 60, epsilon=0.5)
    for matrix in (cost, cost.T):
        with pytest.raises(monge.InfeasibleError, match="cost"):
            model.match(x, y, cost=matrix)
    np.testing.assert_allclose(model.plan(x, y, [0, 1], cost=cost), [[0, 0], [0.5, 0.5]])


@pytest.mark.parametrize("total", [1e-30, 1e30])
@pytest.mark.parametrize("cost", ["sqeuclidean", "cityblock"])
def test_the_total_mass_costs_no_layers_and_enters_the_potentials(total, cost):
    (x, y), (a, b) = clouds(5, 4, 2), masses(5, 4)
    model = TransportTransformer(2, 10, epsilon=0.2)
    result = model(x, y, total * a, total * b, cost=cost)
    np.testing.assert_allclose(result.plan / total, model(x, y, a, b, cost=cost).plan)
    f, g = (potential.numpy() for potential in result.potentials)
    gibbs = np.exp((f[:, None] + g - cdist(x, y, cost)) / 0.2)
    np.testing.assert_allclose(result.plan, total**2 * np.outer(a, b) * gibbs)


def test_over_relaxation_reaches_the_engines_plan_in_150_layers():
    x, y = np.random.default_rng(5).random((2, 15, 32, 2))
    plans = [monge.solve(*p, epsilon=0.01, tol=1e-10).dense_plan() for p in zip(x, y, strict=True)]
    relaxed, plain = (
        np.median(l1(TransportTransformer(2, 150, epsilon=0.01, relaxation=r)(x, y).plan, plans))
        for r in (1.7, 1)
    )
    assert relaxed < 1e-6 < plain


@pytest.mark.parametrize("form", ["balanced", "descent"])
def test_each_layer_improves_the_dual_and_reports_its_own_error(form):
    x, y = clouds(8, 8, 2)
    a, cost = np.full(8, 1 / 8), cdist(x, y, "sqeuclidean")
    results = TransportTransformer(2, 60, epsilon=0.02, form=form).by_layer(x, y)
    assert (np.diff([dual(result, a, a, 0.02) for result in results]) > 0).all()
    for result in results:
        plan, (f, g) = result.plan.numpy(), result.potentials
        np.testing.assert_allclose(plan, np.exp(((f[:, None] + g).numpy() - cost) / 0.02) / 64)
        error = np.abs(plan.sum(axis=0) - a).sum() + np.abs(plan.sum(axis=1) - a).sum()
        assert result.marginal_error.item() == pytest.approx(error)


def test_an_unfinished_plan_warns():
    x, y = clouds(8, 8, 1)
    diverging = TransportTransformer(1, 300, epsilon=0.05, form="descent", relaxation=1.2 * 9)
    for model in (TransportTransformer(1, 3, epsilon=0.05), diverging):
        with pytest.warns(monge.ConvergenceWarning, match="marginal error"):
            model.plan(x, y)


def test_annealing_rescues_costs_far_above_epsilon():
    x, y = clouds(6, 6, 2)
    plain = TransportTransformer(2, 200, epsilon=0.05)(x, y + 8)
    annealed = TransportTransformer(2, 200, epsilon=0.05, anneal_from=20)(x, y + 8)
    assert annealed.marginal_error < 0.1 < 1 < plain.marginal_error


def test_a_batch_padded_with_zero_mass_equals_its_members():
    (x, y), (a, b) = clouds(5, 4, 2), masses(5, 4)
    short = np.append(a[:3] / a[:3].sum(), [0, 0])
    model = TransportTransformer(2, 30, epsilon=0.1)
    plans = model(x, y, np.stack([a, short]), b).plan
    assert l1(plans[0], model(x, y, a, b).plan) < 1e-14
    assert l1(plans[1, :3], model(x[:3], y, short[:3], b).plan) < 1e-14
    assert not plans[1, 3:].any()


def test_float32_survives_an_offset():
    x, y = (torch.tensor(points + 100, dtype=torch.float32) for points in clouds(8, 8, 2))
    plan = TransportTransformer(2, 150, epsilon=0.1).float().eval().plan(x, y)
    assert plan.dtype == torch.float32
    uniform = np.full(8, 1 / 8)
    assert l1(plan, sinkhorn(uniform, uniform, cdist(x, y, "sqeuclidean"), 0.1)) < 1e-5


def test_autocast_and_pickling_change_nothing():
    x, y = (torch.tensor(points, dtype=torch.float32) for points in clouds(5, 5, 2))
    model = TransportTransformer(2, 20, epsilon=0.02, anneal_from=0.1).float()

    def everything(model):
        return model(x, y).plan, model.match(x, y, cost="cosine").values, model.sort(x.T).values

    with torch.autocast("cpu"):
        inside = everything(pickle.loads(pickle.dumps(model)))
    torch.testing.assert_close(inside, everything(model), rtol=0, atol=0)


@pytest.mark.slow
@pytest.mark.parametrize(("n", "error"), [(4, 1e-5), (8, 0.006), (16, 0.025)])
def test_one_set_of_weights_sorts_grids_of_any_length(n, error):
    grid = (np.arange(n) + 0.5) / n
    shuffled = np.random.default_rng(0).permutation(grid)
    model = TransportTransformer(1, 2000, epsilon=0.005, form="descent", relaxation=2)
    result = model.sort(shuffled)
    assert result.indices.tolist() == shuffled.argsort().tolist()
    assert result.is_one_to_one
    assert np.abs(result.values.numpy() - grid).max() < error
    assert np.linalg.matrix_rank(result.weights.numpy()) == n


def test_sorting_keeps_units_and_reports_ties():
    model = TransportTransformer(1, 100, epsilon=0.002, anneal_from=0.05)
    result = model.sort([[3000, -1000, 1000], [5, 5, 5]])
    np.testing.assert_allclose(result.values, [[-1000, 1000, 3000], [5, 5, 5]], atol=1e-6)
    assert result.is_one_to_one.tolist() == [True, False]
    assert model.sort([7.0]).values.tolist() == [7]


def test_matching_finds_the_optimal_assignment():
    x, y = clouds(7, 7, 2)
    matching = TransportTransformer(2, 400, epsilon=0.001, anneal_from=0.2).match(x, y)
    assignment = linear_sum_assignment(cdist(x, y, "sqeuclidean"))[1]
    assert matching.indices.tolist() == assignment.tolist()
    np.testing.assert_allclose(matching.values, y[assignment], atol=0.05)


@pytest.mark.slow
def test_gradients_agree_with_finite_differences():
    model = TransportTransformer(2, 4, epsilon=0.2, anneal_from=0.5)
    x, y, a = (torch.tensor(v, requires_grad=True) for v in (*clouds(3, 2, 2), masses(3, 2)[0]))

    def everything(x, y, a):
        matched = (model.match(x, y, a / a.sum(), cost=c).values for c in ("sqeuclidean", "cosine"))
        return *matched, model.sort(x[:, 0]).values

    assert torch.autograd.gradcheck(everything, (x, y, a))


def test_weights_can_be_fine_tuned_and_move_between_depths():
    model = TransportTransformer(2, 4, epsilon=0.1).requires_grad_()
    x, y = clouds(4, 4, 2)
    before = model(x, y).marginal_error
    before.backward()
    torch.optim.SGD(model.parameters(), lr=1e-5).step()
    assert model(x, y).marginal_error < before
    deeper = TransportTransformer(2, 9, epsilon=0.1)
    deeper.load_state_dict(model.state_dict())
    torch.testing.assert_close(deeper.by_layer(x, y)[4].plan, model(x, y).plan)


def test_saved_weights_load_only_at_their_own_epsilon(tmp_path):
    x, y = clouds(4, 4, 2)
    saved = TransportTransformer(2, 6, epsilon=0.1, anneal_from=1)
    save_file(saved.state_dict(), tmp_path / "weights.safetensors")
    weights = load_file(tmp_path / "weights.safetensors")
    same, other = (TransportTransformer(2, 6, epsilon=e, learn_schedule=True) for e in (0.1, 0.2))
    same.load_state_dict(weights)
    assert torch.equal(same(x, y).plan, saved(x, y).plan)
    before = other(x, y).plan
    with pytest.raises(ValueError, match="epsilon"):
        other.load_state_dict(weights)
    assert torch.equal(other(x, y).plan, before)


@pytest.mark.parametrize(
    ("options", "call", "message"),
    [
        ({"epsilon": 0}, {}, "epsilon"),
        ({"form": "paper"}, {}, "form"),
        ({"relaxation": 2}, {}, "relaxation"),
        ({"form": "descent", "learn_schedule": True}, {}, "learn_schedule"),
        ({"form": "descent"}, {"a": [0.2, 0.3, 0.5]}, "balanced"),
        ({"form": "descent"}, {"y": np.ones((2, 2))}, "balanced"),
        ({"form": "descent"}, {"cost": "cityblock"}, "balanced"),
        ({}, {"x": np.ones((3, 3)), "y": np.ones((3, 3))}, "dim"),
        ({}, {"x": np.full((3, 2), np.nan)}, "x contains"),
        ({}, {"a": [1, 1, 1]}, "equal totals"),
        ({}, {"b": [2, -1, 0]}, "b must"),
        ({}, {"cost": np.ones((2, 3))}, "cost"),
        ({}, {"cost": "hamming"}, "cost"),
        ({}, {"x": np.ones((2, 3, 2)), "y": np.ones((4, 3, 2))}, "batch"),
    ],
)
def test_bad_arguments_are_named(options, call, message):
    points = dict(zip("xy", clouds(3, 3, 2), strict=True))
    with pytest.raises(ValueError, match=message):
        TransportTransformer(2, 2, **{"epsilon": 0.1} | options)(**points | call)
