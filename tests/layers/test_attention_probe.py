import numpy as np
import pytest
import torch
from torch import nn

from monge.layers import TransportTransformer, probe_attention, record_attention

X, Y = np.arange(4.0), np.arange(4.0)[::-1]


def test_heads_whose_answers_are_known():
    optimal, wrong, uniform = np.eye(4)[::-1], np.eye(4), np.ones((4, 4))
    sink = np.tile([1.0, 0, 0, 0], (4, 1))
    probe = probe_attention([[optimal, wrong], [uniform, sink]], X, Y)
    np.testing.assert_allclose(probe.distance, [[0, 2], [1.5, 1.5]], atol=1e-12)
    np.testing.assert_allclose(probe.marginal_error, [[0, 0], [0, 1.5]], atol=1e-12)
    np.testing.assert_allclose(probe.effective_rank, [[4, 4], [1, 1]])
    assert probe.uniform_distance == pytest.approx(1.5)


def test_weights_of_the_tokens_are_honoured():
    probe = probe_attention([[[[1, 0], [2, 1]]]], [0, 1], [0, 1], [1, 3], [3, 1])
    assert probe.distance[0, 0] == pytest.approx(0, abs=1e-12)


@pytest.mark.slow
def test_the_constructed_transformer_approaches_the_plan_layer_by_layer():
    x, y = np.random.default_rng(0).random((2, 6, 2))
    model = TransportTransformer(2, 500, epsilon=0.1, form="descent", relaxation=3)
    with record_attention(model) as attention:
        model(x, y)
    probe = probe_attention([layer[..., :6, :6] for layer in attention], x, y, epsilon=0.1)
    assert probe.distance.shape == (500, 2)
    assert probe.distance[0, 0] > 0.1
    assert probe.distance[-1, 0] < 1e-5
    assert probe.marginal_error[-1, 0] < 1e-5


def test_recording_sees_through_the_fused_encoder_and_leaves_no_trace():
    torch.manual_seed(0)
    block = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
    model = nn.TransformerEncoder(block, 3).eval()
    tokens, padding = torch.randn(1, 5, 8), torch.tensor([[False] * 4 + [True]])
    with torch.no_grad():
        with record_attention(model) as attention:
            recorded = model(tokens, src_key_padding_mask=padding)
        torch.testing.assert_close(recorded[:, :4], model(tokens[:, :4]))
        first = model.layers[0].self_attn(tokens, tokens, tokens, padding)[1]
    assert [layer.shape for layer in attention] == [(1, 2, 5, 5)] * 3
    torch.testing.assert_close(attention[0].mean(1), first)
    assert torch.backends.mha.get_fastpath_enabled()


@pytest.mark.parametrize(
    "attention",
    [np.ones((4, 4)), np.ones((1, 2, 1, 4, 4)), np.ones((1, 1, 4, 5)), -np.ones((1, 1, 4, 4))],
)
def test_unusable_attention_is_refused(attention):
    with pytest.raises(ValueError, match="attention"):
        probe_attention(attention, X, Y)


@pytest.mark.parametrize("attention", [None, (), (None, None)])
def test_a_model_that_returned_no_weights_gets_the_remedy(attention):
    with pytest.raises(ValueError, match="output_attentions"):
        probe_attention(attention, X, Y)


def test_a_model_without_stock_attention_is_refused():
    with pytest.raises(ValueError, match="output_attentions"), record_attention(nn.Linear(2, 2)):
        pass
