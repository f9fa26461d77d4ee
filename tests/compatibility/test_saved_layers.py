"""Stored data keeps opening: PyTorch layers saved by earlier versions still give what they gave.

`python -m tests.compatibility.test_saved_layers` saves the kinds that have no file yet, and never
replaces one.
"""

import numpy as np
import pytest
import torch
from torch import nn

from monge import layers
from monge.io import load_model, save_model
from tests.compatibility.test_saved_models import FORMAT_2, files_of, saved_again

TOKENS = torch.arange(96.0).square().sin().reshape(2, 6, 8)
LISTS = TOKENS[0, :3].double()


def encoder(layer, **options):
    """In eval mode this runs PyTorch's own softmax, unless the layer's hook is in place."""
    block = nn.TransformerEncoderLayer(8, 2, 8, batch_first=True)
    model = layers.swap_attention(nn.TransformerEncoder(block, 1), layer, **options)
    return model.eval(), lambda model: model(TOKENS)


def sort(model):
    return model.sort(LISTS).values


KINDS = {
    "esp": lambda: encoder(layers.ESPAttention, slicer="learned", sort_temperature=0.2),
    "sinkformer": lambda: encoder(layers.SinkhornAttention, n_iter=5),
    "differential": lambda: encoder(layers.DifferentialAttention),
    "balanced_transformer": lambda: (
        layers.TransportTransformer(1, 6, epsilon=0.02, anneal_from=0.2, learn_schedule=True),
        sort,
    ),
    "descent_transformer": lambda: (
        layers.TransportTransformer(1, 6, epsilon=0.05, form="descent"),
        sort,
    ),
    "sorting_transformer": lambda: (layers.SortingTransformer(2, prompt="learned", width=10), sort),
    "arithmetic": lambda: (
        layers.compile_arithmetic("x / (2 + y)", {"x": (-1, 1), "y": (-1, 1)}),
        lambda model: model(LISTS[:, :2]),
    ),
}


@files_of(KINDS)
@torch.no_grad()
def test_a_saved_layer_gives_what_it_gave(path, tmp_path):
    fresh, use = KINDS[path.stem]()
    saved, expected = load_model(path), np.load(path.with_suffix(".npy"))
    assert np.ptp(expected) > 0
    np.testing.assert_allclose(use(saved), expected, atol=1e-5)
    np.testing.assert_allclose(use(saved_again(saved, tmp_path)), expected, atol=1e-5)
    # Users also keep the weights alone, so their names must stay too.
    fresh.load_state_dict(saved.state_dict())
    np.testing.assert_allclose(use(fresh), expected, atol=1e-5)


def test_every_part_keeps_its_class(tmp_path):
    model, _ = KINDS["esp"]()
    save_model(model, tmp_path / "model.safetensors")
    loaded = load_model(tmp_path / "model.safetensors")
    assert list(map(type, loaded.modules())) == list(map(type, model.modules()))


def test_a_hook_of_the_users_own_is_refused(tmp_path):
    layer = layers.ESPAttention(8, 2)
    layer.register_forward_pre_hook(print)
    with pytest.raises(TypeError, match="hooks"):
        save_model(layer, tmp_path / "layer.safetensors")


if __name__ == "__main__":
    for name, make in KINDS.items():
        if not (path := FORMAT_2 / f"{name}.safetensors").exists():
            model, use = make()
            save_model(model, path)
            np.save(path.with_suffix(".npy"), use(model).detach())
