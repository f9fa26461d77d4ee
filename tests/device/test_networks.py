"""The layers and the neural estimators, on CUDA. Their own tests cover the CPU."""

import copy

import numpy as np
import pytest
import torch

from monge import layers, neural
from monge.datasets import make_labelled_clouds
from tests.device.conftest import needs_cuda

pytestmark = [*needs_cuda, pytest.mark.parametrize("device", ["cuda"])]


@pytest.mark.parametrize("name", ["ESPAttention", "SinkhornAttention", "DifferentialAttention"])
def test_attention_is_that_of_the_cpu(device, name):
    torch.manual_seed(0)
    layer = getattr(layers, name)(16, 2, batch_first=True).double()
    tokens, padding = (
        torch.randn(2, 21, 16).double(),
        torch.arange(21) >= torch.tensor([[21], [15]]),
    )
    found = []
    for place in ("cpu", device):
        x = tokens.to(place).requires_grad_()
        output, _ = copy.deepcopy(layer).to(place)(x, x, x, key_padding_mask=padding.to(place))
        found.append([output.cpu(), torch.autograd.grad(output.square().sum(), x)[0].cpu()])
    torch.testing.assert_close(*found)


@pytest.mark.filterwarnings("ignore::monge.ConvergenceWarning")
@pytest.mark.parametrize("name", ["ENOT", "LightSB"])
def test_a_bridge_reaches_its_target(device, name):
    source, target = np.random.default_rng(0).normal(size=(2, 1000, 2))
    bridge = getattr(neural, name)(n_rounds=100, device=device, random_state=0)
    ends = bridge.fit(source, target + 3).sample(source)
    np.testing.assert_allclose(ends.mean(axis=0), 3, atol=0.4)


def test_deep_set_maps_are_those_of_the_cpu(device):
    clouds = [
        cloud.points[:80] if hasattr(cloud, "points") else cloud[:80]
        for cloud in make_labelled_clouds(2, random_state=0)[0]
    ]
    settings = {"n_points": 16, "n_steps": 10, "random_state": 0}
    found = [
        neural.DeepSetLOTEmbedding(device=d, **settings).fit_transform(clouds)
        for d in ("cpu", device)
    ]
    np.testing.assert_allclose(*found, atol=1e-2)


def test_the_two_sample_network_sees_a_shift(device):
    x, y = np.random.default_rng(0).normal(size=(2, 200, 3))
    assert neural.two_sample_test(x, y + 1, device=device, random_state=0).network_pvalue < 0.01
