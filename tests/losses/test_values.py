import math

import pytest
import torch
from torch.autograd import grad
from torch.nn.utils.rnn import pad_sequence
from torch.testing import assert_close

import monge
from monge.losses import matrix_transport_loss, sliced_loss, transport_loss


def sliced(*inputs, **options):
    return sliced_loss(*inputs, generator=torch.Generator().manual_seed(0), **options)


LOSSES = [
    (transport_loss, {}),
    (transport_loss, {"cost": "cosine", "epsilon": 0.3, "tol": 1e-10}),
    (transport_loss, {"cost": "euclidean", "epsilon": 0.3, "rho": 1, "tol": 1e-10}),
    (transport_loss, {"epsilon": 0.3, "debias": True, "tol": 1e-10}),
    (transport_loss, {"cost": torch.cdist, "epsilon": 0.3, "debias": True, "tol": 1e-10}),
    (sliced, {}),
]


@pytest.mark.parametrize("cost", ["sqeuclidean", "euclidean", "cityblock", "cosine"])
@pytest.mark.parametrize("rho", [None, 2.0])
def test_values_are_the_engines(draw, cost, rho):
    x, y, s, t = draw((9, 3), (7, 3), 9, 7)
    inputs = x, y, s.softmax(0), t.softmax(0) * (3 if rho else 1)
    arrays = [tensor.detach().numpy() for tensor in inputs]
    options = {"cost": cost, "epsilon": 0.2, "rho": rho}
    value, divergence = (transport_loss(*inputs, debias=flag, **options) for flag in (False, True))
    assert value.item() == pytest.approx(monge.solve(*arrays, **options).value)
    assert divergence.item() == pytest.approx(monge.sinkhorn_divergence(*arrays, **options))


def test_unit_masses_have_a_closed_form():
    one = torch.ones(1, 1, dtype=torch.float64)
    loss = matrix_transport_loss(one, epsilon=1, rho=1)
    assert loss.item() == pytest.approx(3 * (1 - math.exp(-1 / 3)))


@pytest.mark.parametrize("loss", [transport_loss, sliced_loss])
def test_no_root_is_taken_and_integers_are_not_truncated(loss):
    assert loss(torch.tensor([0, 1]), torch.tensor([1, 3])).item() == pytest.approx(2.5)
    x, a = torch.tensor([3.0, 0, 1], requires_grad=True), torch.tensor([0.5, 0.2, 0.3])
    assert loss(x, torch.tensor([2, -1]), a, torch.tensor([0.6, 0.4])).item() == pytest.approx(1.6)


@pytest.mark.parametrize("p", [1, 2, 3])
def test_the_sliced_loss_is_the_mean_of_exact_problems_on_lines(draw, p):
    x, y, s = draw((9, 3), (7, 3), 9)
    normals = torch.randn(100, 3, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    u, v = (torch.nn.functional.normalize(normals) @ side.T for side in (x, y))
    expected = matrix_transport_loss((u[:, :, None] - v[:, None]).abs() ** p, s.softmax(0)).mean()
    assert_close(sliced(x, y, s.softmax(0), p=p), expected)
    with torch.no_grad():
        assert_close(sliced(x, y, s.softmax(0), p=p), expected)


def test_the_default_generator_draws_new_directions_and_obeys_the_seed(draw):
    clouds = draw((9, 3), (7, 3))
    with torch.random.fork_rng():
        torch.manual_seed(0)
        first, second = sliced_loss(*clouds), sliced_loss(*clouds)
    assert first == sliced(*clouds) != second


@pytest.mark.parametrize("loss, options", LOSSES)
def test_zero_weights_pad_a_ragged_batch(draw, loss, options):
    xs, ys = draw((5, 2), (1, 2), (3, 2)), draw((2, 2), (6, 2), (4, 2))
    padded = [pad_sequence(side, batch_first=True) for side in (xs, ys)]
    weights = [
        pad_sequence([z.new_ones(len(z)) / len(z) for z in side], batch_first=True)
        for side in (xs, ys)
    ]
    together = loss(*padded, *weights, **options)
    apart = torch.stack([loss(x, y, **options) for x, y in zip(xs, ys, strict=True)])
    assert_close(together, apart)
    assert_close(grad(together.sum(), xs + ys, retain_graph=True), grad(apart.sum(), xs + ys))
    assert not grad(together.sum(), padded[0])[0][weights[0] == 0].any()


@pytest.mark.parametrize("loss, options", LOSSES)
def test_leading_dimensions_broadcast(draw, loss, options):
    x, y, s = draw((2, 1, 4, 2), (3, 5, 2), (3, 4))
    apart = [[loss(x[i, 0], y[j], s[j].softmax(0), **options) for j in range(3)] for i in range(2)]
    assert_close(loss(x, y, s.softmax(1), **options), torch.stack(list(map(torch.stack, apart))))
    empty = loss(x[:0], y, **options)
    assert empty.shape == (0, 3)
    assert not grad(empty.sum(), y)[0].any()


@pytest.mark.parametrize(
    "first, second, result",
    [
        (torch.float32, torch.float32, torch.float32),
        (torch.float32, torch.float64, torch.float64),
        (torch.float32, torch.int64, torch.float32),
        (torch.bfloat16, torch.float16, torch.float32),
    ],
)
@pytest.mark.parametrize("loss", [transport_loss, sliced_loss])
def test_types_follow_the_points(loss, first, second, result):
    x = torch.tensor([0, 1], dtype=first, requires_grad=True)
    value = loss(x, torch.tensor([1, 3], dtype=second))
    assert_close(value, torch.tensor(2.5, dtype=result))
    assert_close(grad(value, x)[0], torch.tensor([-1, -2], dtype=first))


X, Y = torch.zeros(3, 2), torch.ones(4, 2)


@pytest.mark.parametrize(
    "call, error, words",
    [
        (lambda: transport_loss(X.numpy(), Y), TypeError, "x must be a torch.Tensor"),
        (lambda: transport_loss(X, Y[:, :1]), ValueError, "coordinates"),
        (lambda: transport_loss(X, Y[:0]), ValueError, "y must have shape"),
        (lambda: transport_loss(X, Y, torch.ones(4)), ValueError, "a must have shape"),
        (lambda: transport_loss(X, Y, torch.ones(3)), ValueError, "equal totals"),
        (lambda: transport_loss(X, Y * math.nan), ValueError, "y contains NaN"),
        (lambda: transport_loss(X, Y, cost="cosine"), ValueError, "x has the zero vector"),
        (lambda: transport_loss(X, Y, cost="cubic"), ValueError, "cost must"),
        (lambda: transport_loss(X, Y, cost=2), TypeError, "cost must"),
        (lambda: transport_loss(X, Y, cost=lambda x, y: x), ValueError, "cost must"),
        (lambda: transport_loss(X, Y, epsilon=-1), ValueError, "epsilon"),
        (lambda: transport_loss(X, Y, epsilon=torch.ones(2)), TypeError, "epsilon"),
        (lambda: transport_loss(X, Y, rho=1), ValueError, "rho needs epsilon"),
        (lambda: transport_loss(X, Y, epsilon=1, rho=(1, 2), debias=True), ValueError, "rho"),
        (lambda: transport_loss(X.expand(2, 3, 2), Y.expand(5, 4, 2)), ValueError, "broadcast"),
        (lambda: transport_loss(X, Y, None, torch.eye(5, 4)), ValueError, "problem 4: b has no"),
        (lambda: matrix_transport_loss(X[0]), ValueError, "cost must have shape"),
        (lambda: matrix_transport_loss(Y.to_sparse()), TypeError, "cost must be a dense"),
        (lambda: matrix_transport_loss(Y * math.inf), monge.InfeasibleError, "cannot carry"),
        (lambda: sliced_loss(X, Y, p=0.5), ValueError, "p must"),
        (lambda: sliced_loss(X, Y, n_slices=0), ValueError, "n_slices"),
        (lambda: sliced_loss(X, Y, generator=0), TypeError, "generator"),
    ],
)
def test_bad_arguments_are_named(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_a_missed_tolerance_raises(draw):
    with pytest.raises(monge.ConvergenceError):
        transport_loss(*draw((20, 2), (30, 2)), epsilon=0.5, tol=1e-30)
