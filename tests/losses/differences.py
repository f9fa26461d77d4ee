"""Compare gradients with central differences along random directions."""

import numpy as np
import pytest
import torch


def random_weights(rng, size):
    return rng.dirichlet(np.full(size, 5))


def check_gradients(function, arrays, constants=(), step=1e-5):
    """`function` takes the arrays as tensors, then the constants, and returns a number."""
    rng = np.random.default_rng(1)
    tensors = [torch.tensor(array, requires_grad=True) for array in arrays]
    gradients = torch.autograd.grad(function(*tensors, *constants), tensors)
    for index, gradient in enumerate(gradients):
        direction = rng.normal(size=gradient.shape)
        ends = []
        for sign in (1, -1):
            shifted = [
                one + sign * step * direction if k == index else one for k, one in enumerate(arrays)
            ]
            ends.append(function(*map(torch.tensor, shifted), *constants).item())
        expected = (ends[0] - ends[1]) / (2 * step)
        assert np.vdot(gradient.numpy(), direction) == pytest.approx(
            expected, rel=1e-3, abs=1e-5
        ), index
