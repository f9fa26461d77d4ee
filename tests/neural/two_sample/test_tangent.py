"""The closed form against real training, and the detection times."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import settings as limits
from hypothesis import strategies as st
from scipy.linalg import expm
from torch import nn

from monge.neural import detection_times
from monge.neural._two_sample import tangent
from monge.neural._two_sample.detection import bracket, network_kernel
from monge.neural._two_sample.tangent import Flow, relu_kernel

MASSES = np.repeat([1 / 40, -1 / 60], [40, 60])
TRAIN, HELD_OUT = np.random.default_rng(0).normal(size=(2, 100, 10)) + 0.3 * (MASSES > 0)[:, None]


class Wide(nn.Module):
    """The network whose limit `relu_kernel` describes. Its halves cancel at the start."""

    def __init__(self, width):
        super().__init__()
        half = torch.tensor(np.random.default_rng(1).normal(size=(11, width // 2)))
        self.hidden = nn.Parameter(half.repeat(1, 2))
        self.output = nn.Parameter(torch.tensor([1.0, -1.0]).double().repeat_interleave(width // 2))

    def forward(self, x):
        z = nn.functional.pad(x / 10**0.5, (0, 1), value=1)
        return (z @ self.hidden).relu() @ self.output / len(self.output) ** 0.5


def flow_output(points, time):
    flow = Flow.fit(TRAIN, MASSES, np.random.default_rng(0))
    return relu_kernel(points, flow.anchors) @ flow.coefficients(np.array([time]))[:, 0]


def descend(kernel, n_steps=200, rate=0.25):
    """Gradient descent in function space, on TRAIN and then HELD_OUT."""
    output = np.zeros(200)
    for _ in range(n_steps):
        output += rate * kernel[:, :100] @ (MASSES - np.abs(MASSES) * output[:100])
    return output[100:]


def error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def test_the_separation_starts_with_the_slope_of_the_biased_mmd():
    kernel = relu_kernel(TRAIN, TRAIN)
    mmd = kernel[:40, :40].mean() + kernel[40:, 40:].mean() - 2 * kernel[:40, 40:].mean()
    assert MASSES @ flow_output(TRAIN, 1e-9) / 1e-9 == pytest.approx(mmd, rel=1e-7)
    assert MASSES @ flow_output(TRAIN, 1e9) == pytest.approx(2)


def test_the_flow_is_the_limit_of_small_steps():
    both = np.vstack([TRAIN, HELD_OUT])
    assert error(flow_output(HELD_OUT, 50), descend(relu_kernel(both, both))) < 2e-3


@pytest.mark.slow
def test_wider_networks_train_more_like_their_kernels():
    errors = []
    for width in (64, 2048):
        network = Wide(width)
        own = descend(network_kernel(network, np.vstack([TRAIN, HELD_OUT])))
        rows, masses = torch.tensor(TRAIN), torch.tensor(MASSES)
        optimizer = torch.optim.SGD(network.parameters(), 0.25)
        for _ in range(200):
            optimizer.zero_grad()
            (0.5 * masses.abs() @ (network(rows) - masses.sign()) ** 2).backward()
            optimizer.step()
        trained = network(torch.tensor(HELD_OUT)).detach().numpy()
        errors.append([error(trained, flow_output(HELD_OUT, 50)), error(trained, own)])
    narrow, wide = np.array(errors)
    assert (wide < narrow / 2).all()
    assert (wide < [0.1, 0.034]).all()


def test_many_rows_train_within_the_span_of_a_few(monkeypatch):
    exact = flow_output(HELD_OUT, 20)
    monkeypatch.setattr(tangent, "_MOST_ANCHORS", 50)
    assert 1e-6 < error(flow_output(HELD_OUT, 20), exact) < 0.15


@limits(max_examples=60)
@given(st.integers(0, 2**32), st.integers(1, 30), st.floats(0.01, 0.99))
def test_the_bounds_enclose_the_exact_time(seed, n_modes, share):
    rng = np.random.default_rng(seed)
    rates, energies = -np.sort(-rng.lognormal(0, 3, n_modes)), rng.exponential(size=n_modes)
    lower, exact, upper = bracket(rates, energies, share * energies.sum())
    assert energies @ (1 - np.exp(-exact * rates)) == pytest.approx(share * energies.sum())
    assert 0 < lower <= exact * (1 + 1e-9) <= upper * (1 + 2e-9)
    if n_modes == 1:
        assert lower == pytest.approx(upper)


def test_the_exact_time_solves_the_differential_equation():
    found = detection_times(TRAIN[:50], TRAIN[50:], separation=1, standardize=False)
    targets = np.repeat([1.0, -1.0], 50)
    output = targets - expm(-found.exact * relu_kernel(TRAIN, TRAIN) / 50) @ targets
    assert output[:50].mean() - output[50:].mean() == pytest.approx(1)


def test_times_are_short_under_an_alternative_and_finite_under_the_null():
    x, y = np.random.default_rng(2).normal(size=(2, 100, 5))
    same, apart = detection_times(x, y, random_state=0), detection_times(x, y + 1, random_state=0)
    assert apart.upper < apart.null_lower.min()
    assert same.null_exact.min() < same.exact < same.null_exact.max() < np.inf


def test_a_linear_network_has_the_time_of_its_one_mode_and_cannot_pass_its_limit():
    x, y, linear = np.full(9, 2.0), np.full(5, -2.0), nn.Linear(1, 1, bias=False)
    found = detection_times(x, y, separation=1, network=linear, standardize=False)
    assert [found.lower, found.exact, found.upper] == pytest.approx([np.log(2) / 8] * 3)
    assert detection_times(x, x, network=linear).exact == np.inf
    with pytest.raises(ValueError, match="separation must be below 2"):
        detection_times(x, y, separation=2)
