"""Swapping some layers only, and converting a model that is already trained."""

import copy

import pytest
import torch
from torch import nn
from torch.testing import assert_close

from monge.layers import (
    DifferentialAttention,
    ESPAttention,
    SinkhornAttention,
    convert_attention,
    swap_attention,
)

PADDING = torch.arange(6) >= torch.tensor([6, 4, 3, 5] * 4)[:, None]
IMITATE = {"n_imitation_steps": 40, "n_tuning_steps": 0, "imitation_learning_rate": 0.02}

pytestmark = pytest.mark.filterwarnings("ignore:The PyTorch API of nested tensors")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def encoder(depth=2, batch_first=True):
    block = nn.TransformerEncoderLayer(8, 2, 16, dropout=0, batch_first=batch_first)
    model = nn.TransformerEncoder(block, depth, enable_nested_tensor=batch_first).double().eval()
    for layer in model.layers:
        nn.init.normal_(layer.self_attn.in_proj_weight, std=0.5)
    return model


def draw(count):
    return list(torch.randn(count, 16, 6, 8, dtype=torch.float64))


def real_outputs(model, tokens):
    if model.layers[0].self_attn.batch_first:
        return model(tokens, src_key_padding_mask=PADDING)[~PADDING]
    return model(tokens.transpose(0, 1), src_key_padding_mask=PADDING).transpose(0, 1)[~PADDING]


def convert(model, batches, *layer, **options):
    return convert_attention(
        model, batches, *layer, **{"compute_loss": real_outputs} | IMITATE | options
    )


@pytest.mark.parametrize(
    ("only", "expected"), [([0, -1], [0, 10]), (range(2), [0, 1]), (["layers.1"], [1])]
)
def test_layers_are_chosen_by_place_or_name(only, expected):
    layers = swap_attention(encoder(11), only=only).layers
    assert [i for i, one in enumerate(layers) if type(one.self_attn) is ESPAttention] == expected


@pytest.mark.parametrize(
    ("only", "error"),
    [
        ([2], ValueError),
        (["layer"], ValueError),
        ([], ValueError),
        (0, TypeError),
        ([True, False], TypeError),
    ],
)
def test_a_choice_of_no_layer_is_refused(only, error):
    with pytest.raises(error, match="only"):
        swap_attention(encoder(), only=only)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("layer", "options"),
    [
        (ESPAttention, {}),
        (SinkhornAttention, {"n_iter": 1, "epsilon": 4}),  # softmax, once its scores have grown
        (DifferentialAttention, {}),
    ],
)
def test_imitation_brings_new_inputs_nearer_to_the_teacher(layer, options):
    teacher, (unseen, *batches) = encoder(), draw(41)
    swapped = swap_attention(copy.deepcopy(teacher), layer, **options)
    converted = convert(copy.deepcopy(teacher), batches, layer, **options)
    before, after = (
        (real_outputs(model, unseen) - real_outputs(teacher, unseen)).square().mean()
        for model in (swapped, converted)
    )
    assert after < 0.8 * before


def test_training_under_autocast_sees_its_own_steps():
    teacher, batches = encoder().float(), [batch.float() for batch in draw(5)]
    states = []
    for is_cached in (True, False):
        with torch.autocast("cpu", torch.bfloat16, cache_enabled=is_cached):
            converted = convert(copy.deepcopy(teacher), batches, n_imitation_steps=5)
        states.append(converted.state_dict())
    assert_close(*states)


def test_imitation_trains_only_the_swapped_blocks():
    model = encoder()
    model.layers[1].linear1.requires_grad_(False)
    before = copy.deepcopy(model.state_dict())
    convert(model, draw(1), only=[1], n_imitation_steps=3)
    changed = {name for name, old in before.items() if not old.equal(model.state_dict()[name])}
    assert changed == {n for n in before if n.startswith("layers.1") and "linear1" not in n}
    assert all(parameter.grad is None for parameter in model.parameters())
    assert torch.backends.mha.get_fastpath_enabled()


def test_soft_sorting_is_annealed_to_hard():
    temperatures = []

    def run(model, tokens):
        temperatures.append(getattr(model.layers[0].self_attn, "sort_temperature", None))
        return model(tokens)

    model = convert(encoder(), draw(1), compute_loss=run, n_imitation_steps=3, sort_temperature=2)
    assert list(filter(None, temperatures)) == pytest.approx([2, 0.2, 0.02])
    assert model.layers[0].self_attn.sort_temperature == 0


@pytest.mark.parametrize("batch_first", [True, False])
def test_imitation_learns_nothing_from_padding(batch_first):
    model, (tokens, other) = encoder(batch_first=batch_first), draw(2)
    first, second = (
        real_outputs(convert(copy.deepcopy(model), [batch], n_imitation_steps=3), tokens)
        for batch in (tokens, other.where(PADDING[..., None], tokens))
    )
    assert_close(first, second)


@pytest.mark.slow
def test_fine_tuning_lowers_the_loss_on_new_inputs():
    def loss(model, tokens):
        return (real_outputs(model, tokens)[:, 0] + tokens[~PADDING][:, 1]).square().mean()

    unseen, *batches = draw(9)
    tuning = {"compute_loss": loss, "n_imitation_steps": 2, "tuning_learning_rate": 0.03}
    model = convert(encoder(), batches, n_tuning_steps=50, **tuning)
    assert loss(model, unseen) < 0.3  # predicting zero scores 1
    assert not model.training


@pytest.mark.parametrize(
    ("batches", "options", "error", "message"),
    [
        ([], {}, ValueError, "batches is empty"),
        (draw(1), {"compute_loss": None}, TypeError, "give `compute_loss`"),
        (draw(1), {"n_tuning_steps": 1}, ValueError, "needs a loss"),
        (draw(1), {"n_imitation_steps": -1}, ValueError, "n_imitation_steps"),
        (draw(1), {"sharpness": -1}, ValueError, "sharpness"),
    ],
)
def test_bad_arguments_leave_the_model_unchanged(batches, options, error, message):
    model = encoder()
    with pytest.raises(error, match=message):
        convert(model, batches, **options)
    assert type(model.layers[0].self_attn) is nn.MultiheadAttention


def test_an_iterator_that_runs_out_is_reported():
    with pytest.raises(ValueError, match="has run out"):
        convert(encoder(), iter(draw(2)))
