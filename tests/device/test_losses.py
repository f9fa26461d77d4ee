"""The passes for GPUs give the compiled engine's values and gradients."""

import numpy as np
import pytest
import torch

import monge
from monge import _core
from monge.losses import matrix_transport_loss, sliced_loss, transport_loss
from monge.transport._device import passes
from monge.transport._device.anderson import Anderson
from monge.transport._device.sinkhorn import Sinkhorn

pytestmark = pytest.mark.filterwarnings("error")
COSTS = ["sqeuclidean", "euclidean", "cityblock", "cosine"]
RHOS = [None, 1.5, (np.inf, 0.5)]


def clouds(n=13, m=9, dim=3):
    """A batch of two against one shared cloud, with padding on both sides."""
    rng = np.random.default_rng(0)
    a, b = rng.uniform(0.5, 1, (2, n)), rng.uniform(0.5, 1, m)
    a[0, :2] = b[-1] = 0
    x, y = rng.normal(size=(2, n, dim)), rng.uniform(-1, 2, (m, dim))
    return x, y, 2 * a / a.sum(axis=1, keepdims=True), 2 * b / b.sum()


def results(loss, arrays, device, dtype=torch.float64, **options):
    tensors = [torch.tensor(a, dtype=dtype, device=device, requires_grad=True) for a in arrays]
    torch.manual_seed(0)
    value = loss(*tensors, **options)
    gradients = torch.autograd.grad(value.square().sum(), tensors)
    assert {one.device.type for one in (value, *gradients)} == {tensors[0].device.type}
    return [one.detach().cpu() for one in (value, *gradients)]


def assert_same(on_device, loss, arrays, atol=1e-6, **options):
    found = on_device(lambda device: results(loss, arrays, device, **options))
    torch.testing.assert_close(found, results(loss, arrays, "cpu", **options), atol=atol, rtol=atol)


@pytest.mark.parametrize("cost", COSTS)
@pytest.mark.parametrize("rho", RHOS)
def test_entropic_points(on_device, monkeypatch, cost, rho):
    monkeypatch.setattr(passes, "_BLOCK_ON_CPU", 100)
    assert_same(on_device, transport_loss, clouds(), cost=cost, epsilon=0.2, rho=rho, tol=1e-10)


@pytest.mark.parametrize("rho", RHOS[:2])
def test_the_divergence(on_device, rho):
    assert_same(
        on_device, transport_loss, clouds(), epsilon=0.3, rho=rho, debias=True, tol=1e-11, atol=1e-5
    )


@pytest.mark.parametrize("cost", COSTS)
def test_exact_points(on_device, cost):
    assert_same(on_device, transport_loss, clouds(), cost=cost)


@pytest.mark.parametrize(("epsilon", "rho"), [(0, None), *((0.1, rho) for rho in RHOS)])
@pytest.mark.parametrize("shape", [(13, 9), (2, 13, 9)])
def test_matrices_with_barred_pairs(on_device, shape, epsilon, rho):
    rng = np.random.default_rng(1)
    cost = np.where(rng.random(shape) < 0.1, np.inf, rng.random(shape))
    arrays = cost, *clouds()[2:]
    assert_same(on_device, matrix_transport_loss, arrays, epsilon=epsilon, rho=rho, tol=1e-10)


@pytest.mark.parametrize("p", [1, 2, 3.5])
@pytest.mark.parametrize("dim", [1, 3])
def test_sliced(on_device, monkeypatch, p, dim):
    monkeypatch.setattr("monge.losses._device_slices._BLOCK", 200)
    assert_same(on_device, sliced_loss, clouds(dim=dim), p=p, n_slices=11)


def test_far_from_the_origin_and_from_each_other(on_device):
    x, y, a, b = clouds()
    assert_same(
        on_device, transport_loss, (x + 1e5, y + 1.1e5, a, b), epsilon=0.05, tol=1e-8, atol=1e-5
    )


def test_autocast_changes_nothing(on_device):
    def run(device):
        arguments = transport_loss, clouds(), device, torch.float32
        with torch.autocast(device.type, dtype=torch.bfloat16):
            mixed = results(*arguments, epsilon=0.05)
        return mixed, results(*arguments, epsilon=0.05)

    torch.testing.assert_close(*on_device(run), atol=0, rtol=0)


def test_no_tensor_is_made_without_a_device():
    x, y, a, b = (
        torch.tensor(part)[None] for part in (np.eye(3), np.ones((2, 3)), [1.0] * 3, [1.5] * 2)
    )
    a, b = a.double(), b.double()
    with torch.device("meta"):  # such a tensor would land there, as it would on the CPU beside CUDA
        for geometry in (
            *(passes.point_geometry(x, y, a, b, c, False) for c in COSTS),
            passes.Matrix(x @ y.mT, a, b),
        ):
            answer = Sinkhorn(geometry, a, b, (1, np.inf), 100).solve(0.1, 1e-6)
            assert answer.error < 1e-6 and geometry.mean_costs(answer.scalings[1], 0.1).is_cpu


@pytest.mark.slow
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("share", [0.05, 0.01, 0.001])
def test_solve_meets_its_tolerance(on_device, share, dtype):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(300, 3)).astype(dtype), rng.uniform(-1.5, 2.5, (251, 3)).astype(dtype)
    solution = on_device(lambda device: monge.solve(x, y, epsilon=8 * share, device=device))
    f, g = solution.potentials
    costs = np.square(x[:, None].astype(float) - y).sum(axis=2)
    plan = np.exp((f[:, None] + g - costs) / (8 * share)) / costs.size
    error = np.abs(plan.sum(1) - 1 / 300).sum() + np.abs(plan.sum(0) - 1 / 251).sum()
    assert error <= (1e-4 if dtype == np.float32 else 1e-6)
    assert (solution.marginal_error, solution.cost) == pytest.approx(
        (error, np.sum(plan * costs)), abs=1e-9
    )
    assert solution.value == pytest.approx(monge.solve(x, y, epsilon=8 * share).value, rel=1e-6)
    assert solution.n_iter < 2.5 / share + 20


def test_solve_takes_matrices_grids_and_warm_starts(on_device):
    rng = np.random.default_rng(0)
    cost, images = rng.random((20, 30)), rng.dirichlet(np.ones(20), 2).reshape(2, 4, 5)
    for solve, arguments in ((monge.solve_matrix, [cost]), (monge.solve_grid, images)):
        expected = solve(*arguments, epsilon=0.3, rho=2, tol=1e-9)
        for init in (None, expected):
            options = {"epsilon": 0.3, "rho": 2, "init": init}
            found = on_device(lambda d, s=solve, a=arguments, o=options: s(*a, device=d, **o))
            np.testing.assert_allclose(found.dense_plan(), expected.dense_plan(), atol=1e-6)
        assert found.n_iter == 1


def test_misses_and_bad_input_are_told_as_on_the_cpu(on_device):
    x, y, a, b = clouds()
    with pytest.raises(monge.ConvergenceError, match="raise max_iter"):
        on_device(lambda device: monge.solve(x[0], y, epsilon=0.01, max_iter=3, device=device))
    with pytest.raises(ValueError, match="epsilon > 0"):
        on_device(lambda device: monge.solve(x[0], y, device=device))
    for arrays, message in (((x * np.nan, y, a, b), "NaN"), ((x, y, a, b / 2), "equal totals")):
        with pytest.raises(ValueError, match=message):
            on_device(lambda device, bad=arrays: results(transport_loss, bad, device, epsilon=1))
    on_device.engine = _core.solve_entropic
    barred = [[0, np.inf], [0, np.inf]]
    with pytest.raises(monge.InfeasibleError), pytest.warns(UserWarning, match="stalled"):
        on_device(lambda device: monge.solve_matrix(barred, epsilon=1, device=device))


def test_a_huge_epsilon_keeps_the_digits_of_the_value(on_device):
    on_device.engine, (x, y, *_) = _core.solve_entropic, clouds()
    costs = np.square(x[0][:, None] - y).sum(-1)
    found = [
        on_device(lambda device: monge.solve(x[0], y, epsilon=1e16, device=device)).value,
        on_device(lambda device: results(transport_loss, (x[0], y), device, epsilon=1e16))[0],
        on_device(lambda device: results(matrix_transport_loss, [costs], device, epsilon=1e16))[0],
    ]
    assert list(map(float, found)) == pytest.approx([costs.mean()] * 3)


def test_a_stalled_solve_is_finished_by_the_engine(on_device, monkeypatch):
    monkeypatch.setattr("monge.transport._device.run.MOST_ITERATIONS", 5)
    on_device.engine, (x, y, *_) = _core.solve_entropic, clouds()
    with pytest.warns(UserWarning, match="the CPU finishes it"):
        found = on_device(lambda device: monge.solve(x[0], y, epsilon=0.01, device=device))
    assert found.value == pytest.approx(monge.solve(x[0], y, epsilon=0.01).value)


def test_a_ragged_batch_goes_to_the_device_in_few_parts(on_device, monkeypatch, rng):
    problems = [
        monge.Problem.from_points(rng.normal(size=(n, 2)), rng.normal(size=(m, 2)), cost=cost)
        for n, m in ((17, 9), (30, 16), (23, 12))
        for cost in ("sqeuclidean", "cityblock")
    ] + [monge.Problem.from_matrix(rng.random(shape)) for shape in ((5, 7), (8, 6))]
    sizes, solve = [], Sinkhorn.solve

    def counted(solver, *arguments, **options):
        sizes.append(len(solver.a.weights))
        return solve(solver, *arguments, **options)

    monkeypatch.setattr(Sinkhorn, "solve", counted)
    options = {"epsilon": 0.2, "tol": 1e-9}
    found = on_device(lambda device: monge.solve_batch(problems, device=device, **options))
    assert sizes == [3, 3, 2]
    for one, expected in zip(found, monge.solve_batch(problems, **options), strict=True):
        assert (one.cost, one.value) == pytest.approx((expected.cost, expected.value), rel=1e-7)
        np.testing.assert_allclose(one.dense_plan(), expected.dense_plan(), atol=1e-8)


def test_grids_are_summed_an_axis_at_a_time(on_device, monkeypatch, rng):
    monkeypatch.setattr(passes, "_BLOCK_ON_CPU", 100)
    monkeypatch.delattr(passes.Pairs, "_by_block")
    a, b = rng.random((4, 6, 3)), rng.random((5, 2, 7))
    a[1] = b[:, :, 0] = 0
    volumes, options = (a / a.sum(), b / b.sum()), {"epsilon": 0.4, "tol": 1e-9}
    found = on_device(lambda device: monge.solve_grid(*volumes, device=device, **options))
    expected = monge.solve_grid(*volumes, **options)
    assert (found.cost, found.value) == pytest.approx((expected.cost, expected.value), rel=1e-7)


def test_only_the_stalled_problem_of_a_batch_goes_to_the_engine(on_device, monkeypatch):
    monkeypatch.setattr("monge.losses._device.MOST_ITERATIONS", 8)
    x, y, *_ = clouds()
    x[0] *= 1e-3  # nearly one point, which takes a few iterations at any epsilon
    asked, engine = [], _core.solve_entropic
    on_device.engine = lambda tasks, threads: asked.extend(tasks) or engine(tasks, threads)
    with pytest.warns(UserWarning, match="1 of 2 solves"):
        assert_same(on_device, transport_loss, (x, y), epsilon=0.02, tol=1e-4, atol=1e-3)
    assert len(asked) == 1


@pytest.mark.slow
def test_the_host_looks_at_few_of_the_iterations(on_device, monkeypatch, rng):
    looks, look = [], Anderson.worst_residual
    monkeypatch.setattr(Anderson, "worst_residual", lambda self: looks.append(1) or look(self))
    x, y = rng.normal(size=(2, 100, 3))
    found = on_device(lambda device: monge.solve(x, y, epsilon=0.02, device=device))
    assert len(looks) < found.n_iter / 3


def test_the_operators_stay_out_of_cuda_graphs():
    for name in ("transport", "sliced", "matrix_transport", "weighted_plans"):
        assert torch.Tag.cudagraph_unsafe in getattr(torch.ops.monge, name).default.tags
