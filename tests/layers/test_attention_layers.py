"""The three layers as stand-ins for `nn.MultiheadAttention`."""

import copy
import pickle

import numpy as np
import ot
import pytest
import torch
from torch import nn
from torch.nn.functional import scaled_dot_product_attention
from torch.testing import assert_close

from monge.layers import (
    DifferentialAttention,
    ESPAttention,
    SinkhornAttention,
    SortTemperatureSchedule,
    esp_attention,
    swap_attention,
)

LAYERS = [ESPAttention, SinkhornAttention, DifferentialAttention]
PADDING = torch.arange(6) >= torch.tensor([[6], [4], [1]])
STOCK_OPTIONS = [
    {},
    {"batch_first": True, "bias": False},
    {"kdim": 5, "vdim": 3},
    {"add_bias_kv": True, "add_zero_attn": True},
]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def heads_of(layer, x):
    projected = nn.functional.linear(x, layer.in_proj_weight, layer.in_proj_bias)
    return projected.unflatten(-1, (3, layer.num_heads, -1)).permute(2, 0, 3, 1, 4)


def merged(layer, heads):
    return layer.out_proj(heads.transpose(1, 2).flatten(2))


def encoder():
    block = nn.TransformerEncoderLayer(8, 2, 16, dropout=0, batch_first=True)
    return nn.TransformerEncoder(block, 2).double()


def stock_and_inputs(options):
    stock = nn.MultiheadAttention(8, 2, **options)
    for parameter in stock.parameters():
        nn.init.normal_(parameter, std=0.4)
    inputs = [torch.randn(3, n, dim) for n, dim in ((4, 8), (6, stock.kdim), (6, stock.vdim))]
    return stock, inputs if stock.batch_first else [x.transpose(0, 1) for x in inputs]


@pytest.mark.parametrize("options", STOCK_OPTIONS)
@pytest.mark.parametrize("call", [{}, {"average_attn_weights": False}, {"need_weights": False}])
def test_one_sinkhorn_normalization_is_the_stock_layer(options, call):
    stock, inputs = stock_and_inputs(options)
    ours = swap_attention(stock, SinkhornAttention, n_iter=1)
    assert_close(ours(*inputs, PADDING, **call), stock(*inputs, PADDING, **call))
    unbatched = [x[1] if stock.batch_first else x[:, 1] for x in inputs]
    assert_close(ours(*unbatched, PADDING[1], **call), stock(*unbatched, PADDING[1], **call))


@pytest.mark.parametrize("kind", LAYERS)
@pytest.mark.parametrize("options", STOCK_OPTIONS)
def test_stock_weights_load_strictly(kind, options):
    stock, inputs = stock_and_inputs(options)
    ours = nn.Sequential(
        kind(8, 2, **options, **({"slicer": "learned"} if kind is ESPAttention else {}))
    )
    ours.load_state_dict(nn.Sequential(stock).state_dict())
    for name, tensor in stock.state_dict().items():
        assert torch.equal(ours[0].state_dict()[name], tensor)
    assert [x.shape for x in ours[0](*inputs, PADDING)] == [
        x.shape for x in stock(*inputs, PADDING)
    ]


def test_a_damaged_state_is_still_refused():
    layer = DifferentialAttention(8, 2)
    state = layer.state_dict()
    del state["head_gain"]
    with pytest.raises(RuntimeError, match="head_gain"):
        layer.load_state_dict(state)


@pytest.mark.parametrize(
    "options",
    [
        {"sharpness": 2},
        {"sort_temperature": 0.1},
        {"sort_temperature": 0.1, "sort_power": 2, "slice_cost": "euclidean_sum"},
    ],
)
@pytest.mark.parametrize("slicer", ["axis", "frozen", "learned"])
def test_esp_layer_is_the_function_on_scaled_heads(slicer, options):
    layer = ESPAttention(12, 2, batch_first=True, slicer=slicer, n_slices=4, **options).double()
    x = torch.randn(3, 7, 12).double()
    q, k, v = heads_of(layer, x)
    directions = torch.eye(6)[:4] if slicer == "axis" else layer.directions
    expected = esp_attention(q / 6**0.25, k / 6**0.25, v, directions=directions, **options)
    output, weights = layer(x, x, x, average_attn_weights=False)
    assert_close(output, merged(layer, expected))
    assert_close(weights @ v, expected)
    assert_close(layer(x, x, x, need_weights=False), (output, None))


@pytest.mark.parametrize("slicer", ["frozen", "learned"])
def test_directions_are_saved_and_only_learned_ones_train(slicer):
    layer, other = (ESPAttention(8, 2, slicer=slicer, sort_temperature=0.1) for _ in range(2))
    x, before = torch.randn(5, 2, 8), layer.directions.clone()
    layer(x, x, x)[0].square().sum().backward()
    torch.optim.SGD(layer.parameters(), 0.1).step()
    assert torch.equal(layer.directions, before) == (slicer == "frozen")
    other.load_state_dict(layer.state_dict())
    assert_close(other(x, x, x), layer(x, x, x))


@pytest.mark.parametrize("n_iter", [200, 201])
def test_many_sinkhorn_normalizations_give_the_entropic_plan(n_iter):
    layer = SinkhornAttention(4, 1, batch_first=True, n_iter=n_iter, epsilon=0.5).double()
    x = torch.randn(1, 9, 4).double()
    q, k, _ = heads_of(layer, x).detach()[:, 0, 0]
    cost = -(q[:5] @ k[:7].T).numpy() / 2
    plan = ot.sinkhorn(np.full(5, 1 / 5), np.full(7, 1 / 7), cost, 0.5, stopThr=1e-14)
    _, weights = layer(x[:, :5], x, x, torch.arange(9)[None] >= 7)
    assert_close(weights[0, :, :7].detach().numpy(), 5 * plan)


@pytest.mark.parametrize("mask", ["none", "causal", "boolean", "additive"])
def test_differential_attention_is_two_softmax_attentions(mask):
    layer = DifferentialAttention(8, 2, batch_first=True, lambda_init=0.6)
    x, bias = torch.randn(3, 6, 8), torch.randn(3, 2, 6, 6)
    barred = torch.ones(6, 6).tril(-2).bool()
    ours, theirs = {
        "none": ({}, {}),
        "causal": ({"is_causal": True}, {"is_causal": True}),
        "boolean": ({"attn_mask": barred}, {"attn_mask": ~barred}),
        "additive": ({"attn_mask": bias.flatten(0, 1)}, {"attn_mask": bias}),
    }[mask]
    q, k, v = heads_of(layer, x)
    first = scaled_dot_product_attention(q[..., :2], k[..., :2], v, **theirs)
    second = scaled_dot_product_attention(q[..., 2:], k[..., 2:], v, **theirs)
    (q1, q2), (k1, k2) = layer.lambda_factors
    strength = (q1 @ k1).exp() - (q2 @ k2).exp() + 0.6
    heads = first - strength * second
    output, weights = layer(x, x, x, **ours)
    assert_close(output, merged(layer, 0.4 * heads / (heads.square().mean(-1, True) + 1e-5).sqrt()))
    assert_close(weights.sum(-1), (1 - strength).expand(3, 6))


@pytest.mark.parametrize("kind", LAYERS)
def test_padding_changes_nothing_and_gives_finite_gradients(kind):
    layer = kind(8, 2, batch_first=True).double()
    x, padding = torch.randn(4, 6, 8).double(), torch.cat([PADDING, torch.ones(1, 6).bool()])
    output, _ = layer(x, x, x, padding)
    for item, length in enumerate((6, 4, 1)):
        alone = x[item, :length]
        assert_close(output[item, :length], layer(alone, alone, alone)[0])
    output.sum().backward()
    assert all(parameter.grad.isfinite().all() for parameter in layer.parameters())


@pytest.mark.parametrize("kind", [ESPAttention, SinkhornAttention])
def test_cross_attention_of_equal_lengths_must_say_which_queries_are_padding(kind):
    layer = kind(8, 2, batch_first=True)
    x, y = torch.randn(2, 3, 6, 8)
    with pytest.raises(ValueError, match="query_padding_mask"):
        layer(x, y, y, PADDING)
    output, _ = layer(x, y, y, PADDING, query_padding_mask=torch.zeros_like(PADDING))
    assert_close(output[1], layer(x[1], y[1, :4], y[1, :4])[0])


def test_an_added_key_that_evens_the_lengths_does_not_pad_queries():
    layer = ESPAttention(8, 2, batch_first=True, add_zero_attn=True)
    _, weights = layer(torch.randn(3, 7, 8), *torch.randn(2, 3, 6, 8), PADDING)
    assert_close(weights.sum(-1), torch.ones(3, 7))


@pytest.mark.filterwarnings("ignore:The PyTorch API of nested tensors")
@pytest.mark.parametrize("kind", LAYERS)
@pytest.mark.parametrize("padding", [None, PADDING])
def test_the_encoders_fast_path_does_not_bypass_the_layer(kind, padding):
    stock, x = encoder().eval(), torch.randn(3, 6, 8).double()
    model = swap_attention(copy.deepcopy(stock), kind)
    assert not model.layers[0].self_attn.training
    expected = model.train()(x, src_key_padding_mask=padding)[~PADDING]
    with torch.no_grad():
        assert (stock(x, src_key_padding_mask=padding)[~PADDING] - expected).abs().max() > 0.01
        for copied in (model, copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
            assert_close(copied.eval()(x, src_key_padding_mask=padding)[~PADDING], expected)


@pytest.mark.parametrize("kind", LAYERS)
def test_a_layer_assigned_by_hand_is_not_bypassed_and_runs_under_autocast(kind):
    block = nn.TransformerEncoderLayer(8, 2, 16, dropout=0, batch_first=True)
    block.self_attn, x = kind(8, 2, batch_first=True), torch.randn(3, 6, 8)
    expected = block(x)
    with torch.inference_mode():
        assert_close(block.eval()(x), expected)
    with torch.autocast("cpu", dtype=torch.bfloat16):
        assert block.self_attn(x, x, x, PADDING)[0].dtype == torch.bfloat16


@pytest.mark.parametrize("kind", [ESPAttention, SinkhornAttention])
def test_balanced_layers_refuse_causal_and_pairwise_masks(kind):
    model, x = swap_attention(encoder(), kind), torch.randn(3, 6, 8).double()
    with pytest.raises(ValueError, match="no causal form"):
        model(x, mask=nn.Transformer.generate_square_subsequent_mask(6))
    with pytest.raises(ValueError, match="cannot bar single pairs"):
        model(x, mask=torch.eye(6).bool())


def test_esp_dropout_drops_whole_keys_in_training_only():
    layer, x = ESPAttention(8, 2, 0.25, batch_first=True), torch.randn(200, 6, 8)
    output, dropped = layer(x, x, x, average_attn_weights=False)
    _, whole = layer.eval()(x, x, x, average_attn_weights=False)
    kept = dropped.sum(-2, keepdim=True) > 0
    assert kept.float().mean() == pytest.approx(0.75, abs=0.03)
    assert_close(dropped, whole * kept / 0.75)
    assert_close(output, merged(layer, dropped @ heads_of(layer, x)[2]))


def test_swapping_keeps_parameters_and_shared_layers():
    shared = nn.MultiheadAttention(8, 2, 0.3)
    model = nn.ModuleDict({"first": shared, "again": nn.Sequential(shared)})
    before = set(model.parameters())
    assert swap_attention(model, sharpness=3) is model
    assert model["first"] is model["again"][0]
    assert (model["first"].sharpness, model["first"].dropout) == (3, 0.3)
    assert set(model.parameters()) == before


def test_swapping_refuses_what_it_cannot_keep_and_then_changes_nothing():
    class Rotary(nn.MultiheadAttention):
        pass

    model = nn.Sequential(nn.MultiheadAttention(8, 2), Rotary(8, 2))
    with pytest.raises(TypeError, match="Rotary"):
        swap_attention(model)
    assert type(model[0]) is nn.MultiheadAttention


def test_the_schedule_falls_geometrically_ends_hard_and_resumes():
    model = swap_attention(encoder())
    schedule, seen = SortTemperatureSchedule(model, 4, start=1, end=1e-3), []
    for step in range(6):
        seen.append(model.layers[1].self_attn.sort_temperature)
        if step == 2:
            state = schedule.state_dict()
        schedule.step()
    assert seen == pytest.approx([1, 0.1, 0.01, 0.001, 0, 0])
    SortTemperatureSchedule(model, 4).load_state_dict(state)
    assert model.layers[0].self_attn.sort_temperature == pytest.approx(0.01)


@pytest.mark.slow
def test_annealing_learns_to_retrieve_with_hard_sorting():
    from benchmarks.attention_tasks import retrieval, train

    task = retrieval(lambda width, heads: ESPAttention(width, heads, batch_first=True), seed=7)
    assert task.score() > 0.9
    train(task, SortTemperatureSchedule(task.model, task.steps).step)
    assert task.model.sort_temperature == 0
    assert task.score() <= 0.25


@pytest.mark.parametrize(
    ("call", "error", "name"),
    [
        (lambda: ESPAttention(8, 3), ValueError, "num_heads"),
        (lambda: ESPAttention(8, 2, 1.5), ValueError, "dropout"),
        (lambda: ESPAttention(8, 2, sharpness=-1), ValueError, "sharpness"),
        (lambda: ESPAttention(8, 2, slicer="random"), ValueError, "slicer"),
        (lambda: ESPAttention(8, 2, n_slices=5), ValueError, "n_slices"),
        (lambda: ESPAttention(8, 2)(*torch.ones(3, 2, 7)), ValueError, "query"),
        (lambda: SinkhornAttention(8, 2, n_iter=0), ValueError, "n_iter"),
        (lambda: SinkhornAttention(8, 2, epsilon=0), ValueError, "epsilon"),
        (lambda: DifferentialAttention(6, 2), ValueError, "embed_dim"),
        (lambda: DifferentialAttention(8, 2, lambda_init=1), ValueError, "lambda_init"),
        (lambda: swap_attention(nn.Linear(2, 2)), ValueError, "model"),
        (lambda: swap_attention(encoder(), nn.Linear), TypeError, "layer"),
        (lambda: swap_attention(encoder(), batch_first=False), ValueError, "batch_first"),
        (lambda: SortTemperatureSchedule(encoder(), 5), ValueError, "model"),
        (lambda: SortTemperatureSchedule(ESPAttention(8, 2), 5, end=2), ValueError, "end"),
    ],
)
def test_bad_arguments_are_named(call, error, name):
    with pytest.raises(error, match=name):
        call()
