"""The attention layers inside Hugging Face models."""

import copy

import pytest
import torch
from torch.testing import assert_close

from monge.layers import (
    DifferentialAttention,
    ESPAttention,
    SinkhornAttention,
    SortTemperatureSchedule,
    convert_attention,
    register_differential_attention,
    register_esp_attention,
    register_sinkhorn_attention,
    swap_attention,
)

transformers = pytest.importorskip("transformers")

SMALL = {"vocab_size": 30, "hidden_size": 16, "num_attention_heads": 2, "num_hidden_layers": 2}
TOKENS = torch.tensor([[3, 9, 4, 7, 5, 8], [6, 2, 11, 0, 0, 0]])
ROTARY = {"pad_token_id": 0, "intermediate_size": 16, "initializer_range": 0.3}


@pytest.fixture(autouse=True)
def registered():
    torch.manual_seed(0)
    register_sinkhorn_attention(n_iter=4, epsilon=0.5)
    register_differential_attention(lambda_init=0.4)
    return register_esp_attention()


def small(kind, attention="esp", **options):
    config = transformers.AutoConfig.for_model(kind, **SMALL, **options)
    return transformers.AutoModel.from_config(config, attn_implementation=attention).double().eval()


def with_weights_of(theirs, layer, **options):
    ours = layer(16, 2, batch_first=True, **options).double()
    ours.in_proj_weight.data = torch.cat(
        [theirs.q_lin.weight, theirs.k_lin.weight, theirs.v_lin.weight]
    )
    ours.out_proj = theirs.out_lin
    return ours


def real_states(model):
    return model(TOKENS, attention_mask=TOKENS > 0).last_hidden_state[TOKENS > 0]


@pytest.mark.slow
def test_a_model_attends_as_the_layer_does_and_follows_a_schedule(registered):
    theirs = small("distilbert", initializer_range=0.3).transformer.layer[0].attention
    ours = with_weights_of(theirs, ESPAttention)
    schedule, x = SortTemperatureSchedule(registered, 1, start=0.3), torch.randn(2, 6, 16).double()
    for ours.sort_temperature in (0.3, 0):
        assert_close(theirs(x, TOKENS > 0)[0], ours(x, x, x, TOKENS == 0)[0])
        schedule.step()


@pytest.mark.parametrize(
    ("name", "layer", "options"),
    [
        ("sinkhorn", SinkhornAttention, {"n_iter": 4, "epsilon": 0.5}),
        ("differential", DifferentialAttention, {"lambda_init": 0.4}),
    ],
)
def test_a_registered_baseline_attends_as_its_layer_does(name, layer, options):
    theirs = small("distilbert", name, initializer_range=0.3).transformer.layer[0].attention
    ours, x = with_weights_of(theirs, layer, **options), torch.randn(2, 6, 16).double()
    if name == "differential":
        ours.lambda_factors.data.zero_()
    assert_close(theirs(x, TOKENS > 0)[0], ours(x, x, x, TOKENS == 0)[0])


def test_one_normalisation_is_the_models_own_softmax():
    register_sinkhorn_attention(n_iter=1)
    model = small("modernbert", "eager", global_attn_every_n_layers=1, **ROTARY)
    expected = real_states(model)
    model.set_attn_implementation("sinkhorn")
    assert_close(real_states(model), expected)


@pytest.mark.parametrize("mask", [None, TOKENS > 0])
def test_differential_attention_in_a_decoder_sees_no_later_token(mask):
    model = small("llama", "differential", num_key_value_heads=1, **ROTARY)
    changed = TOKENS.index_fill(1, torch.tensor(2), 20)
    before, after = (model(t, attention_mask=mask).last_hidden_state for t in (TOKENS, changed))
    assert_close(before[:, :2], after[:, :2])
    assert (before[0, 3:] - after[0, 3:]).abs().amax(-1).min() > 0.01


@pytest.mark.parametrize("name", ["esp", "sinkhorn", "differential"])
def test_a_rotary_model_trains_under_autocast(name, registered):
    registered.sort_temperature = 0.5  # rounding may reorder a hard sort
    model = small("modernbert", name, global_attn_every_n_layers=1, **ROTARY).float()
    expected = real_states(model)
    with torch.autocast("cpu", torch.bfloat16):
        found = real_states(model)
    assert (found - expected).norm() < 0.05 * expected.norm()
    found[:, 0].sum().backward()
    assert 0 < model.layers[0].attn.Wqkv.weight.grad[:16].norm() < torch.inf


def test_swapping_every_layer_is_the_registered_attention(registered):
    model = small("distilbert", initializer_range=0.3)
    registered.sharpness, registered.sort_temperature = 3, 0.2
    expected = real_states(model)
    model.set_attn_implementation("eager")
    SortTemperatureSchedule(swap_attention(model, sharpness=3), 5, start=0.2)
    assert_close(real_states(model), expected)


def test_a_global_layer_is_swapped_while_a_windowed_one_keeps_softmax():
    model = small("modernbert", "eager", local_attention=2, **ROTARY)
    expected = real_states(model)
    assert_close(
        real_states(swap_attention(model, SinkhornAttention, only=[0], n_iter=1)), expected
    )
    swapped = real_states(swap_attention(model, only=[0]))
    assert (swapped - expected).norm() > 0.05 * expected.norm()
    assert_close(swapped[6:], model(TOKENS[1:, :3]).last_hidden_state[0])
    with pytest.raises(ValueError, match="sliding_window"):
        real_states(swap_attention(model, only=[1]))


def test_only_the_encoder_of_a_translator_can_be_balanced():
    sizes = {"decoder_layers": 1, "decoder_attention_heads": 2}
    model = small("bart", "eager", encoder_ffn_dim=8, decoder_ffn_dim=8, init_std=0.3, **sizes)
    with pytest.raises(ValueError, match="anywhere in a decoder"):
        swap_attention(model, only=["decoder.layers.0.encoder_attn"])
    expected = real_states(model)
    swap_attention(model, SinkhornAttention, only=["encoder"], n_iter=1)
    assert_close(real_states(model), expected)


def test_options_that_need_parameters_are_refused():
    with pytest.raises(TypeError, match=r"slicer: .* takes only sharpness and sort_temperature"):
        swap_attention(small("distilbert", "eager"), slicer="learned")


@pytest.mark.slow
def test_conversion_reads_keyword_batches_and_learns_nothing_from_padding():
    def converted(filler):
        torch.manual_seed(0)
        model = small("distilbert", "eager", hidden_dim=16, initializer_range=0.3)
        teacher = real_states(model)
        before = (real_states(swap_attention(copy.deepcopy(model))) - teacher).norm()
        batch = {"input_ids": TOKENS.where(TOKENS > 0, filler), "attention_mask": TOKENS > 0}
        with pytest.raises(ValueError, match="needs a loss"):
            convert_attention(model, [batch])
        steps = {"n_imitation_steps": 30, "n_tuning_steps": 0}
        convert_attention(model, [batch], imitation_learning_rate=0.01, **steps)
        assert (real_states(model) - teacher).norm() < before / 2
        return real_states(model)

    assert_close(converted(0), converted(17))


@pytest.mark.slow
def test_a_pretrained_encoder_is_balanced_and_ignores_padding():
    name = "distilbert/distilbert-base-uncased"
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        model = transformers.AutoModel.from_pretrained(name, attn_implementation="esp")
    except OSError:
        pytest.skip(f"{name} cannot be downloaded")
    sentences = ["Sand moves.", "Every heap of sand must go somewhere, and at the least cost."]
    batch = tokenizer(sentences, padding=True, return_tensors="pt")
    with torch.no_grad():
        padded = model.double()(**batch, output_attentions=True)
        alone = model(**tokenizer(sentences[0], return_tensors="pt")).last_hidden_state[0]
    assert len(alone) < batch.input_ids.shape[1]
    assert_close(padded.last_hidden_state[0, : len(alone)], alone)
    weights = torch.stack(padded.attentions)
    real = batch.attention_mask[:, None].double().expand(weights.shape[:-1])
    assert_close((weights.sum(-1), weights.sum(-2)), (real, real), rtol=0, atol=1e-12)


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("gpt2", {}, "no causal form"),
        ("modernbert", {"pad_token_id": 0, "local_attention": 4}, "sliding window"),
    ],
)
@pytest.mark.parametrize("name", ["esp", "sinkhorn"])
def test_models_that_mask_pairs_are_refused(name, kind, options, message):
    with pytest.raises(ValueError, match=message):
        small(kind, name, **options)(TOKENS)


@pytest.mark.parametrize("mask", [None, TOKENS[1:] > 0])
def test_a_model_that_would_run_its_own_softmax_is_refused(mask):
    with pytest.raises(ValueError, match="MPNetModel does not call"):
        small("mpnet")(TOKENS[1:], attention_mask=mask)


def test_a_pairwise_mask_from_the_caller_is_refused():
    with pytest.raises(ValueError, match="cannot bar single pairs"):
        small("distilbert")(TOKENS, attention_mask=torch.ones(2, 1, 6, 6).tril().bool())


def test_a_bias_on_the_scores_is_refused(registered):
    heads = torch.ones(3, 1, 2, 6, 4)
    with pytest.raises(ValueError, match="position_bias"):
        registered(torch.nn.Identity(), *heads, None, position_bias=torch.ones(6, 6))


@pytest.mark.parametrize("name", ["sdpa", "eager", "flash_attention_2"])
def test_built_in_names_cannot_be_taken(name):
    with pytest.raises(ValueError, match="name"):
        register_esp_attention(name)
