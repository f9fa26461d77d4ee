import math

import pytest
import torch
from torch.autograd import grad, gradcheck
from torch.testing import assert_close

from monge.losses import matrix_transport_loss, sliced_loss, transport_loss


def quartic(x, y):
    return (x[..., :, None, :] - y[..., None, :, :]).pow(4).sum(-1) / 8


def sliced(*inputs, **options):
    return sliced_loss(*inputs, n_slices=7, generator=torch.Generator().manual_seed(0), **options)


def leaf(values):
    return torch.tensor(values, dtype=torch.float64, requires_grad=True)


MATRICES = {
    "sqeuclidean": lambda x, y: (x[:, None] - y).square().sum(-1),
    "euclidean": lambda x, y: (x[:, None] - y).norm(dim=-1),
    "cityblock": lambda x, y: (x[:, None] - y).abs().sum(-1),
    "cosine": lambda x, y: 1 - torch.cosine_similarity(x[:, None], y, dim=-1),
}
ENTROPIC = {"epsilon": 0.4, "tol": 1e-12}
SETTINGS = {
    "exact": {},
    "entropic": ENTROPIC,
    "unbalanced": ENTROPIC | {"rho": (0.7, 2.0)},
    "semi-relaxed": ENTROPIC | {"rho": (math.inf, 1.5)},
    "debiased": ENTROPIC | {"debias": True},
    "debiased unbalanced": ENTROPIC | {"rho": 1.5, "debias": True},
}


def masses(s, t, options):
    """Any positive weights if unbalanced, and else any of equal totals, which vary too."""
    if "rho" in options:
        return s.exp(), t.exp()
    return s.exp(), t.softmax(-1) * s.exp().sum()


@pytest.mark.slow
@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("cost", [*MATRICES, quartic])
def test_gradcheck_in_points_and_weights(draw, cost, setting):
    def loss(x, y, s, t):
        options = SETTINGS[setting]
        return transport_loss(x, y, *masses(s, t, options), cost=cost, **options)

    assert gradcheck(loss, draw((4, 2), (3, 2), 4, 3), atol=1e-6, rtol=1e-5)


@pytest.mark.parametrize("setting", ["exact", "entropic", "unbalanced"])
@pytest.mark.parametrize("batch", [(), (2,), (2, 1)])
def test_gradcheck_in_a_shared_or_batched_matrix_with_a_barred_pair(draw, batch, setting):
    barrier = torch.zeros(4, 3)
    barrier[0, 0] = math.inf

    def loss(cost, s, t):
        options = SETTINGS[setting]
        return matrix_transport_loss(cost + barrier, *masses(s / 4, t / 4, options), **options)

    assert gradcheck(loss, draw((*batch, 4, 3), 4, (2, 3)), atol=1e-6, rtol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("p", [1, 2, 2.5])
@pytest.mark.parametrize("dim", [1, 3])
def test_gradcheck_of_the_sliced_loss(draw, dim, p):
    def weighted(x, y, s, t):
        return sliced(x, y, *masses(s, t, {}), p=p)

    assert gradcheck(weighted, draw((2, 5, dim), (4, dim), 5, (2, 4)))
    for size in (5, 3):
        assert gradcheck(lambda x, y: sliced(x, y, p=p), draw((5, dim), (size, dim)))


@pytest.mark.parametrize("setting", SETTINGS)
def test_gradcheck_through_broadcast_batches(draw, setting):
    def loss(x, y, s, t):
        return transport_loss(x, y, *masses(s, t, SETTINGS[setting]), **SETTINGS[setting])

    assert gradcheck(loss, draw((2, 1, 3, 2), (2, 2, 2), 3, (2, 1, 2)), atol=1e-6, rtol=1e-5)


@pytest.mark.parametrize(
    "function, options",
    [(transport_loss, options) for options in SETTINGS.values()]
    + [(transport_loss, {"cost": cost}) for cost in ("cosine", "euclidean", quartic)]
    + [(sliced, {})],
)
def test_zero_weights_have_their_one_sided_derivative(draw, function, options):
    x, y = draw((6, 2), (5, 2))
    if "debias" in options:
        # A cloud's term with itself is linear only for masses below exp(-2 cost / epsilon).
        x, y = x / 3, y / 3
    weights = leaf([0, 0.31, 0.22, 0, 0.47, 0]), leaf([0.4, 0, 0.25, 0.35, 0])

    def loss(a, b, x=x, y=y):
        return function(x, y, a, b, **options)

    slopes, step = grad(loss(*weights), weights), 1e-7
    for side, index in [(0, 0), (0, 3), (0, 5), (1, 1), (1, 4)]:
        move = torch.zeros_like(weights[side])
        move[index], move[2] = 1, 0 if "rho" in options else -1
        moved = [w + step * move if k == side else w for k, w in enumerate(weights)]
        difference = (loss(*moved) - loss(*weights)) / step
        assert_close(slopes[side] @ move, difference, atol=1e-4, rtol=1e-3)
    assert gradcheck(lambda x, y: loss(*weights, x, y), (x, y), atol=1e-6, rtol=1e-5)


@pytest.mark.parametrize("setting", [*SETTINGS, "sliced"])
def test_a_weight_of_uniform_clouds_has_a_valid_slope(draw, setting):
    """Equal weights are a kink of an exact loss, where the slope lies between the two sides'."""
    function = sliced if setting == "sliced" else transport_loss
    x, y = draw((4, 2), (4, 2))
    a, move = leaf([0.25] * 4), 1e-5 * leaf([1, 0, -1, 0]).detach()
    below, here, above = (
        function(x, y, a + k * move, **SETTINGS.get(setting, {})) for k in (-1, 0, 1)
    )
    low, high = sorted([here - below, above - here])
    assert low - 1e-10 <= grad(here, a)[0] @ move <= high + 1e-10


@pytest.mark.parametrize("loss", [transport_loss, sliced])
def test_the_free_constant_is_split_evenly(draw, loss):
    x, y, s, t = draw((4, 2), (3, 2), 4, 3)
    a, b = masses(s, t, {})
    value = loss(x, y, a, b)
    in_a, in_b = grad(value, (a, b))
    assert_close(in_a @ a, value / 2)
    assert_close(in_b @ b, value / 2)


def test_two_points_against_two_have_a_closed_form():
    x, s = leaf([0, 1]), 1 / (1 + math.exp(-2))
    loss = transport_loss(x, leaf([1, 3]), epsilon=1, tol=1e-10)
    assert loss.item() == pytest.approx(3.066219, abs=1e-6)
    assert grad(loss, x)[0].tolist() == pytest.approx([2 * s - 3, -2 * s])


@pytest.mark.parametrize("scale", [1, 1e-200, 1e200])
@pytest.mark.parametrize("epsilon", [0, 0.01])
@pytest.mark.parametrize("cost", ["euclidean", "cityblock"])
def test_a_coincident_pair_pulls_with_no_force(cost, epsilon, scale):
    x, y = leaf([[0, 0], [scale, 0]]), leaf([[0, 0], [scale, 2 * scale]])
    loss = transport_loss(x, y, cost=cost, epsilon=epsilon * scale, tol=1e-10)
    assert_close(grad(loss, x)[0], leaf([[0, 0], [0, -0.5]]))


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("cost", MATRICES)
def test_gradcheck_at_coincident_points(draw, cost, setting):
    x, y = draw((3, 2), (3, 2))
    y = torch.cat([x[:1], y[1:]]).detach().requires_grad_()
    a, b = leaf([0.3, 0.5, 0.2]), leaf([0.3, 0.1, 0.6])

    def loss(x, y):
        return transport_loss(x, y, a, b, cost=cost, **SETTINGS[setting])

    assert gradcheck(loss, (x, y), atol=1e-5)


@pytest.mark.parametrize("rho", [None, 1.0])
@pytest.mark.parametrize("cost", MATRICES)
def test_the_debiased_loss_is_flat_at_equal_clouds(draw, cost, rho):
    x, s = draw((6, 2), 6)
    a = s.softmax(-1)
    loss = transport_loss(x, x.detach(), a, a.detach(), cost=cost, rho=rho, debias=True, **ENTROPIC)
    assert max(part.abs().max() for part in (loss, *grad(loss, (x, a)))) < 1e-10


@pytest.mark.parametrize("epsilon", [0, 0.1])
@pytest.mark.parametrize("cost", MATRICES)
def test_named_costs_agree_with_autograd_through_their_matrix(draw, cost, epsilon):
    clouds = draw((450, 3), (400, 3))
    named, written = (
        grad(transport_loss(*clouds, cost=form, epsilon=epsilon, tol=1e-10), clouds)
        for form in (cost, MATRICES[cost])
    )
    # Exact cityblock plans are not unique, but the slope along a dilation is.
    if (cost, epsilon) == ("cityblock", 0):
        named, written = (
            [sum((g * z).sum() for g, z in zip(gs, clouds, strict=True))] for gs in (named, written)
        )
    assert_close(named, written, atol=1e-9, rtol=1e-6)


@pytest.mark.parametrize("setting", [*SETTINGS, "sliced"])
@pytest.mark.parametrize("padded", [False, True])
def test_float32_far_from_the_origin_keeps_its_digits(draw, setting, padded):
    options = SETTINGS.get(setting, {})
    x, y = ((side + 1e4).float().detach() for side in draw((60, 3), (50, 3)))
    b = torch.full((50,), 1 / 50, dtype=torch.float64)
    if padded:
        y[40:], b[40:], b[:40] = 0, 0, 1 / 40

    def slope(x, y, options):
        function = sliced if setting == "sliced" else transport_loss
        return grad(function(x.requires_grad_(), y, None, b, **options), x)[0]

    expected = slope(x.double() - 1e4, y.double() - 1e4, options)
    found = slope(x, y, {key: value for key, value in options.items() if key != "tol"})
    assert (found - expected).norm() < 1e-3 * expected.norm()


def test_the_parameters_of_a_cost_function_get_gradients(draw):
    x, y, metric = draw((4, 2), (3, 2), (2, 2))

    def loss(metric):
        return transport_loss(x, y, cost=lambda x, y: quartic(x @ metric, y @ metric), **ENTROPIC)

    assert gradcheck(loss, metric)


def test_sliced_gradients_add_up_over_blocks_and_threads(draw):
    inputs = draw((3000, 3), (2500, 3), 3000, 2500)
    moves = draw(*(tensor.shape for tensor in inputs))

    def loss(x, y, s, t, threads=2):
        a = s.exp() * (torch.arange(3000) > 9)
        seeded = torch.Generator().manual_seed(0)
        return sliced_loss(x, y + 1, a / a.sum(), t.softmax(0), generator=seeded, threads=threads)

    slopes = grad(loss(*inputs), inputs)
    assert_close(slopes, grad(loss(*inputs, threads=1), inputs), atol=0, rtol=0)
    with torch.no_grad():
        above, below = (
            loss(*(z + step * move for z, move in zip(inputs, moves, strict=True)))
            for step in (1e-7, -1e-7)
        )
    along = sum((slope * move).sum() for slope, move in zip(slopes, moves, strict=True))
    assert_close(along, (above - below) / 2e-7, atol=0, rtol=1e-4)
