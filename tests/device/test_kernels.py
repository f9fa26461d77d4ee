"""Triton decides at import whether to interpret, so each check has a process of its own."""

import os
import subprocess
import sys

import pytest

from tests.device.conftest import needs_cuda

pytest.importorskip("triton")

AGAINST_THE_ENGINE = """
import sys, warnings
import numpy as np, torch, monge, monge.transport._device as device
from monge.losses import transport_loss
from monge.transport._device import kernels

warnings.filterwarnings("error", ".*stalled")
where, launches, launch = sys.argv[1], [], kernels._launch
kernels._launch = lambda *arguments: launches.append(arguments[-1]) or launch(*arguments)
rng = np.random.default_rng(0)
for n, m, dim in ((70, 101, 3), (5, 67, 13), (65, 35, 70)):
    x, y = rng.normal(size=(2, n, dim)), rng.uniform(-1.5, 2.5, (m, dim))
    b = np.r_[np.zeros(m - 30), np.full(30, 1 / 30)]  # a whole tile may hold no mass
    found = []
    for place, in_place in (("cpu", ()), (where, (where,))):
        device.SOLVED_IN_PLACE = in_place
        points = [torch.tensor(side, device=place, requires_grad=True) for side in (x, y)]
        loss = transport_loss(*points, None, torch.tensor(b), epsilon=0.4 * dim, tol=1e-5)
        found.append([one.cpu() for one in (loss, *torch.autograd.grad(loss.sum(), points))])
    torch.testing.assert_close(*found, atol=1e-4, rtol=1e-5)

    # Single precision by itself, since the solver would mend its faults in double.
    x, y, bias = (torch.randn(shape, device=where) for shape in ((2, n, dim), (2, m, dim), (2, m)))
    scores = x.double() @ y.double().mT + bias[:, None]
    found = kernels.log_sums(x, y, bias), kernels.row_means(x, y, bias, y)
    expected = scores.logsumexp(-1), scores.softmax(-1) @ y.double()
    torch.testing.assert_close(found, expected, atol=5e-5, rtol=0)
assert len(launches) > 30 and set(launches) == {0, 3, 13, 70}
"""

COMPILE = """
import re, sys
import torch, triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from monge.transport._device.kernels import constants, sweep

for dtype, name in ((torch.float32, "*fp32"), (torch.float64, "*fp64")):
    for dim, width in ((3, 0), (64, 0), (64, 64)):
        chosen = constants(dim, width, dtype, sys.argv[1] == "gfx942")
        signature = dict(zip(sweep.arg_names, [name] * 5 + ["i32"] * 2 + ["constexpr"] * 8))
        if sys.argv[1] == "gfx942":
            target = GPUTarget("hip", "gfx942", 64)
            assert triton.compile(ASTSource(sweep, signature, chosen), target=target).asm["hsaco"]
            continue
        target = GPUTarget("cuda", int(sys.argv[1]), 32)
        kernel = triton.compile(ASTSource(sweep, signature, chosen), target=target)
        assert f".target sm_{sys.argv[1]}" in kernel.asm["ptx"] and kernel.asm["cubin"]
        assert kernel.metadata.shared <= 160_000
        dots = re.findall(r"tt[.]dot .*", kernel.asm["ttir"])
        assert len(dots) == (dim > 3) + (width > 0)
        assert all(("tf32x3" in dot) == (dtype == torch.float32) for dot in dots)
        assert ("tf32" in kernel.asm["ptx"]) == (dtype == torch.float32 and dim > 3)
"""


def run(program, argument, **variables):
    environment = {k: v for k, v in os.environ.items() if k != "TRITON_INTERPRET"} | variables
    command = [sys.executable, "-c", program, argument]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]


@pytest.mark.slow
@pytest.mark.parametrize("where", ["cpu", pytest.param("cuda", marks=needs_cuda)])
def test_the_kernels_agree_with_the_engine(where):
    run(AGAINST_THE_ENGINE, where, MONGE_TRITON="1", TRITON_INTERPRET=str(int(where == "cpu")))


@pytest.mark.slow
@pytest.mark.parametrize("architecture", ["80", "90", "gfx942"])
def test_the_kernels_compile_without_losing_precision(architecture, tmp_path):
    run(COMPILE, architecture, TRITON_CACHE_DIR=str(tmp_path))
