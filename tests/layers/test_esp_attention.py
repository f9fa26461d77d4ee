"""`esp_attention` against its definition written out with dense matrices, and against POT."""

import numpy as np
import ot
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

from monge import _core
from monge.layers import esp_attention
from monge.layers._attention import compiled, portable


def dense_sort(positions, temperature, power):
    """P(a), with a row per rank, for positions of shape (..., length)."""
    ranked, order = positions.sort(stable=True)
    if temperature == 0:
        return torch.eye(positions.shape[-1], dtype=positions.dtype)[order]
    gaps = ranked[..., :, None] - positions[..., None, :]
    return torch.softmax(-(gaps.abs() ** power) / temperature, dim=-1)


def dense_weights(
    q, k, sharpness=1, sort_temperature=0, directions=None, sort_power=1, slice_cost="sqeuclidean"
):
    n, m = q.shape[-2], k.shape[-2]
    unit = torch.eye(q.shape[-1], dtype=q.dtype) if directions is None else directions
    unit = unit / unit.norm(dim=-1, keepdim=True)
    rows, columns = (dense_sort(unit @ x.mT, sort_temperature, sort_power) for x in (q, k))
    r, s = torch.arange(n, dtype=q.dtype)[:, None], torch.arange(m, dtype=q.dtype)
    between = n * (torch.minimum((r + 1) / n, (s + 1) / m) - torch.maximum(r / n, s / m))
    plans = rows.mT @ between.clamp(min=0) @ columns
    distances = (q[..., :, None, :] - k[..., None, :, :]).norm(dim=-1)
    ground = distances**2 / n if slice_cost == "sqeuclidean" else distances
    mix = torch.softmax(-sharpness * (plans * ground[..., None, :, :]).sum((-1, -2)), dim=-1)
    return (mix[..., None, None] * plans).sum(-3)


def draw(n, m, d=5, e=3, batch=2, heads=2, seed=0):
    generator = torch.Generator().manual_seed(seed)
    return [
        torch.randn(batch, heads, *shape, dtype=torch.float64, generator=generator).requires_grad_()
        for shape in ((n, d), (m, d), (m, e))
    ]


def weights_of(q, k, **options):
    identity = torch.eye(k.shape[2], dtype=k.dtype).expand(*k.shape[:2], -1, -1)
    return esp_attention(q, k, identity, **options).detach()


def with_gradients(output, inputs):
    probe = torch.randn(output.shape, generator=torch.Generator().manual_seed(1)).to(output)
    return output, *torch.autograd.grad(output, inputs, probe, materialize_grads=True)


def check_against_dense(q, k, v, **options):
    inputs = [q, k, v, *([options["directions"]] if "directions" in options else [])]
    found = with_gradients(esp_attention(q, k, v, **options), inputs)
    expected = with_gradients(dense_weights(q, k, **options) @ v, inputs)
    assert_close(found, expected, rtol=1e-10, atol=1e-11)


@pytest.fixture(params=[*_core.instruction_sets(), "portable"])
def every_build(request, monkeypatch):
    if request.param == "portable":
        monkeypatch.setattr(compiled, "attend", portable.attend)
    else:
        _core.use_instruction_set(request.param)
    yield
    _core.use_instruction_set(_core.instruction_sets()[-1])


@pytest.fixture(params=["compiled", "portable"])
def both_routes(request, monkeypatch):
    if request.param == "portable":
        monkeypatch.setattr(compiled, "attend", portable.attend)


@pytest.mark.parametrize("temperature", [0, 0.02, 3])
@pytest.mark.parametrize(
    ("n", "m", "d", "e"),
    [(1, 1, 1, 1), (1, 6, 2, 3), (6, 1, 3, 2), (19, 19, 17, 20), (12, 7, 8, 9), (140, 140, 3, 2)],
)
def test_output_and_gradients_match_the_dense_form(every_build, n, m, d, e, temperature):
    check_against_dense(*draw(n, m, d, e, batch=1), sharpness=0.7, sort_temperature=temperature)


@pytest.mark.parametrize("temperature", [0, 0.1])
@pytest.mark.parametrize("m", [37, 150])
def test_single_precision_keeps_its_digits_far_from_the_origin(every_build, m, temperature):
    q, k, v = (tensor.detach().float() for tensor in draw(37, m, d=18, e=35, batch=1, heads=1))
    single = [tensor.requires_grad_() for tensor in (q + 30, k + 30, v)]
    double = [tensor.detach().double().requires_grad_() for tensor in single]
    found = with_gradients(esp_attention(*single, sort_temperature=temperature), single)
    expected = with_gradients(dense_weights(*double[:2], 1, temperature) @ double[2], double)
    for ours, exact in zip(found, expected, strict=True):
        assert (ours - exact).norm() < 1e-5 * exact.norm()


@pytest.mark.slow
@settings(max_examples=25)
@given(
    sizes=st.tuples(*[st.integers(1, 20)] * 4),
    sharpness=st.sampled_from([0, 0.1, 10]),
    temperature=st.sampled_from([0, 0.01, 1]),
    seed=st.integers(0, 99),
)
def test_any_sizes_match_the_dense_form(sizes, sharpness, temperature, seed):
    check_against_dense(*draw(*sizes, seed=seed), sharpness=sharpness, sort_temperature=temperature)


@pytest.mark.parametrize("temperature", [0, 0.3])
@pytest.mark.parametrize("shape", [(1, 5), (11, 5), (2, 3, 5)])
def test_directions_match_the_dense_form(both_routes, shape, temperature):
    generator = torch.Generator().manual_seed(2)
    directions = torch.randn(shape, dtype=torch.float64, generator=generator).requires_grad_()
    check_against_dense(*draw(9, 9), directions=directions, sort_temperature=temperature)


@pytest.mark.parametrize("temperature", [0, 0.05])
@pytest.mark.parametrize("power", [1, 2])
@pytest.mark.parametrize("cost", ["sqeuclidean", "euclidean_sum"])
def test_the_papers_forms_match_the_dense_form(cost, power, temperature):
    options = {"sort_temperature": temperature, "sort_power": power, "slice_cost": cost}
    check_against_dense(*draw(10, 7), sharpness=0.2, **options)


@pytest.mark.parametrize("directions", [None, torch.tensor([[1.0, 2, 0], [0, -1, 3]]).double()])
@pytest.mark.parametrize("temperature", [0, 0.3])
def test_second_derivatives_match_the_dense_form(directions, temperature):
    x, k, _ = draw(6, 6, d=3)
    options = {"sort_temperature": temperature, "directions": directions}

    def penalty_gradient(output):
        # The output's own gradient is a constant, so only attention's curvature links it to x.
        (slope,) = torch.autograd.grad(output[:, :, 0].sum(), x, create_graph=True)
        return slope, *torch.autograd.grad(slope.square().sum(), x)

    assert_close(
        penalty_gradient(esp_attention(x, k.detach(), x, **options)),
        penalty_gradient(dense_weights(x, k.detach(), **options) @ x),
    )


@pytest.mark.slow
def test_long_sequences_match_the_portable_code(monkeypatch):
    tokens = draw(8200, 8200, d=2, e=128, batch=1, heads=1)  # past 8 MiB, where arrays are mapped
    found = with_gradients(esp_attention(*tokens), tokens)
    monkeypatch.setattr(compiled, "attend", portable.attend)
    assert_close(found, with_gradients(esp_attention(*tokens), tokens))


def test_portable_code_gives_the_same_a_few_slices_at_a_time(monkeypatch):
    monkeypatch.setattr(compiled, "attend", portable.attend)
    monkeypatch.setattr(portable, "_GROUP_ELEMENTS", 700)
    check_against_dense(*draw(10, 7), sort_temperature=0.1)


@pytest.mark.parametrize("m", [64, 48, 1000])
def test_hard_weights_are_doubly_stochastic(both_routes, m):
    weights = weights_of(*draw(64, m, d=16, batch=1, heads=1)[:2])
    assert (weights.sum(-1) - 1).abs().max() < 1e-12
    assert (weights.sum(-2) - 64 / m).abs().max() < 1e-12
    assert weights.min() >= 0
    if m == 64:
        assert (weights > 0).sum(-1).max() <= 16


@pytest.mark.parametrize(("n", "m", "beta"), [(64, 64, 0), (64, 64, 1), (64, 64, 10), (12, 7, 0)])
def test_hard_weights_are_the_expected_sliced_plan_of_pot(n, m, beta):
    q, k, _ = (tensor.detach() for tensor in draw(n, m, d=16, batch=1, heads=1))
    plan, _ = ot.sliced.expected_sliced_plan(
        q[0, 0].numpy(), k[0, 0].numpy(), projections=np.eye(16), beta=beta
    )
    assert_close(weights_of(q, k, sharpness=beta)[0, 0].numpy(), n * plan, rtol=0, atol=1e-13)


@pytest.mark.parametrize(("n", "m"), [(12, 7), (12, 4), (7, 12)])
def test_one_slice_is_exact_transport_on_the_line(both_routes, n, m):
    q, k, _ = (tensor.detach() for tensor in draw(n, m, d=1, batch=1, heads=1))
    plan = ot.emd_1d(q.flatten().numpy(), k.flatten().numpy())
    assert_close(weights_of(q, k)[0, 0].numpy(), n * plan, rtol=0, atol=1e-14)


@pytest.mark.parametrize("power", [1, 2])
def test_soft_weights_keep_only_their_total_and_tend_to_the_hard_ones(power):
    q, k, _ = draw(32, 32, d=8, batch=1, heads=1)
    soft = [
        weights_of(q, k, sort_temperature=t**power, sort_power=power) for t in (0.1, 1e-3, 1e-7)
    ]
    assert soft[0].sum() == pytest.approx(32, abs=1e-12)
    assert (soft[0].sum(-1) - 1).abs().max() > 0.01
    gaps = [(weights - weights_of(q, k)).abs().sum(-1).mean() for weights in soft]
    assert gaps[0] > gaps[1] > 1e-12 > gaps[2]


def test_hard_sorting_gives_queries_no_gradient_at_zero_sharpness(both_routes):
    q, k, v = draw(9, 9)
    _, dq, dk, dv = with_gradients(esp_attention(q, k, v, sharpness=0), [q, k, v])
    assert not dq.any() and not dk.any() and dv.all()


SPREADS = {
    "normal": lambda x: x,
    "ties": lambda x: x.round(),
    "zeros of both signs": lambda x: x * 0,
    "an outlier": lambda x: torch.cat([x[:-1], x[-1:] * 1e12]),
    "long tails": lambda x: x**9,
    "tiny": lambda x: x * 1e-42,
}


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("spread", SPREADS)
def test_sorting_is_stable_and_exact(every_build, spread, dtype):
    for n in (5, 100, 129, 5000):
        q, k = (SPREADS[spread](x.detach().flatten()).to(dtype) for x in draw(n, n, 1, 1, 1, 1)[:2])
        labels = torch.arange(n, dtype=dtype)
        fetched = esp_attention(*(x.view(1, 1, n, 1) for x in (q, k, labels))).flatten()
        assert torch.equal(fetched[q.argsort(stable=True)].long(), k.argsort(stable=True))


FORMS = [
    {},
    {"sort_temperature": 0.2},
    {"sort_temperature": 0.2, "sort_power": 2},
    {"sort_temperature": 0.2, "slice_cost": "euclidean_sum"},
    {"slice_cost": "euclidean_sum"},
    {"sort_temperature": 0.2, "directions": torch.ones(3, 5, dtype=torch.float64).triu()},
]


@pytest.mark.parametrize("options", FORMS)
@pytest.mark.parametrize("cross", [False, True])
def test_padding_anywhere_and_of_any_value_changes_nothing(both_routes, cross, options):
    key_padding = torch.tensor([[0, 0, 0, 0, 1, 1], [1, 0, 1, 0, 0, 0], [1] * 6]).bool()
    query_padding = torch.tensor([[0, 1, 0, 0, 0, 0], [1, 1, 1, 0, 1, 0], [0] * 6]).bool()
    masks = {
        "key_padding_mask": key_padding,
        "query_padding_mask": query_padding if cross else None,
    }
    paddings = [query_padding if cross else key_padding, key_padding, key_padding]
    inputs = [
        tensor.detach().masked_fill(padding[:, None, :, None], torch.nan).requires_grad_()
        for tensor, padding in zip(draw(6, 6, batch=3), paddings, strict=True)
    ]
    expected = torch.zeros(3, 2, 6, 3, dtype=torch.float64)
    for item in range(2):
        q, k, v = (x[item][:, ~padding[item]] for x, padding in zip(inputs, paddings, strict=True))
        expected[item][:, ~paddings[0][item]] = dense_weights(q, k, **options) @ v
    found = esp_attention(*inputs, **masks, **options)
    assert_close(with_gradients(found, inputs), with_gradients(expected, inputs))


@pytest.mark.parametrize("temperature", [0, 0.1])
@pytest.mark.parametrize("sharpness", [0, 1])
@pytest.mark.parametrize("bad", [torch.nan, torch.inf])
def test_a_token_that_is_not_finite_spoils_its_own_head(both_routes, bad, sharpness, temperature):
    q, k, v = (tensor.detach() for tensor in draw(140, 140, batch=1))
    k[0, 0, 3, 2] = bad
    output = esp_attention(q, k, v, sharpness=sharpness, sort_temperature=temperature)
    assert output[0, 0].isnan().all() and output[0, 1].isfinite().all()


def test_extreme_settings_reach_their_limits(both_routes):
    q, k, v = (tensor.detach().float().requires_grad_() for tensor in draw(9, 9))
    hard = with_gradients(esp_attention(q, k, v), [q, k, v])
    cold = with_gradients(esp_attention(q, k, v, sort_temperature=1e-300), [q, k, v])
    assert_close(cold, hard)
    assert_close(esp_attention(q, k, v, sort_temperature=1e30), v.mean(2, True).expand_as(v))
    assert weights_of(q, k, sharpness=1e300).unique().tolist() == [0, 1]


@pytest.mark.parametrize("temperature", [0, 0.01])
@pytest.mark.parametrize("heads", [1, 5])
def test_threads_do_not_change_the_result(monkeypatch, heads, temperature):
    inputs = draw(6000, 6000, d=3 if heads > 1 else 40, e=40, batch=1, heads=heads)
    results = []
    for threads in (1, 3):
        monkeypatch.setattr(torch, "get_num_threads", lambda threads=threads: threads)
        results.append(with_gradients(esp_attention(*inputs, sort_temperature=temperature), inputs))
    assert_close(*results, rtol=0, atol=0)


@pytest.mark.parametrize("temperature", [0, 0.01])
def test_no_tensor_has_a_row_and_a_column_per_token(both_routes, temperature):
    sizes = []

    class Recorder(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            result = function(*args, **(kwargs or {}))
            sizes.append(result.numel() if isinstance(result, torch.Tensor) else 0)
            return result

    inputs = draw(1000, 1000, d=2, batch=1, heads=1)
    with Recorder():
        with_gradients(esp_attention(*inputs, sort_temperature=temperature), inputs)
    assert 1000 < max(sizes) < 20 * 1000


def test_strided_and_expanded_tensors_are_read_correctly():
    q, k, v = draw(8, 8, d=8, e=8)
    check_against_dense(q.mT, k.transpose(0, 1), v[:1].expand(2, -1, -1, -1), sort_temperature=0.1)
    (found,) = torch.autograd.grad(esp_attention(q, k, v).sum(), v)
    assert_close(found, torch.ones_like(v))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_is_computed_in_single(dtype):
    half = [tensor.detach().to(dtype) for tensor in draw(30, 30)]
    options = {"directions": torch.ones(5, 5).triu(), "key_padding_mask": torch.eye(2, 30).bool()}
    expected = esp_attention(*(tensor.float() for tensor in half), **options).to(dtype)
    with torch.autocast("cpu", dtype=dtype):
        assert torch.equal(esp_attention(*half, **options), expected)


def test_another_device_keeps_everything_on_that_device():
    inputs = [tensor.detach().to("meta").requires_grad_() for tensor in draw(6, 9)]
    mask = torch.zeros(2, 9, dtype=torch.bool, device="meta")
    output = esp_attention(*inputs, sort_temperature=0.1, key_padding_mask=mask)
    assert output.is_meta and output.shape == (2, 2, 6, 3)


@pytest.mark.parametrize(("n", "m"), [(0, 4), (4, 0)])
def test_no_tokens_give_zeros(n, m):
    assert_close(esp_attention(*draw(n, m)), torch.zeros(2, 2, n, 3, dtype=torch.float64))


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"is_causal": True}, ValueError, "is_causal.*identity"),
        ({"attn_mask": torch.eye(4).bool()}, ValueError, "attn_mask.*leak"),
        ({"key_padding_mask": torch.ones(2, 4, 4).bool()}, ValueError, "key_padding_mask.*whole"),
        ({"key_padding_mask": torch.ones(2, 4).long()}, TypeError, "key_padding_mask"),
        ({"query_padding_mask": torch.ones(2, 4)}, ValueError, "query_padding_mask"),
        ({"sharpness": -1}, ValueError, "sharpness"),
        ({"sort_temperature": torch.nan}, ValueError, "sort_temperature"),
        ({"sort_temperature": "0"}, TypeError, "sort_temperature"),
        ({"sort_power": 3}, ValueError, "sort_power"),
        ({"slice_cost": "cosine"}, ValueError, "slice_cost"),
        ({"directions": torch.ones(3, 4)}, ValueError, "directions"),
        ({"directions": torch.zeros(3, 5)}, ValueError, "directions.*zero"),
        ({"query": torch.ones(2, 4, 5).double()}, ValueError, "query"),
        ({"key": torch.ones(2, 2, 4, 6).double()}, ValueError, "key"),
        ({"value": torch.ones(2, 2, 5, 3).double()}, ValueError, "value"),
        ({"value": torch.ones(2, 2, 4, 3)}, TypeError, "value"),
    ],
)
def test_bad_arguments_are_named(change, error, message):
    arguments = dict(zip(("query", "key", "value"), draw(4, 4), strict=True))
    with pytest.raises(error, match=message):
        esp_attention(**(arguments | change))


@pytest.mark.parametrize("length", [0, 6])
def test_types_may_differ_only_under_autocast(length):
    query, key, value = (tokens.float() for tokens in draw(length, length))
    value = value.bfloat16()
    with pytest.raises(TypeError, match=r"value is torch\.bfloat16"):
        esp_attention(query, key, value)
    with torch.autocast("cpu", torch.bfloat16):
        found = esp_attention(query, key, value)
    assert_close(found, esp_attention(query, key, value.float()).bfloat16(), rtol=0, atol=0)
