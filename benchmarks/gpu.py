"""Entropic transport beside flash-sinkhorn and GeomLoss, and ESP attention beside fused softmax.

    pip install ".[benchmarks,triton]" flash-sinkhorn
    python benchmarks/gpu.py [--device cuda] [--sizes 10000 50000]

Each library gets the same float32 clouds on the device, at an epsilon of 0.01 times the mean cost.
The peers have no stop on the marginals, so their iterations rise by a fifth until the plan of their
potentials, rebuilt here in float64, is right to 1e-4 in L1. Only the last of those runs is timed.
`--device cpu` rehearses the code for GPUs, without flash-sinkhorn and the kernels.
"""

import argparse
import os
from functools import partial

import geomloss.ot
import numpy as np
import torch
from _harness import best_time, clouds, duration, factor, mean_cost, print_header, print_row
from torch.nn.functional import scaled_dot_product_attention

import monge
import monge.transport._device
from monge.layers import esp_attention

TOLERANCE, MOST_ITERATIONS = 1e-4, 3000


def timed(call, device):
    def finished():
        result = call()
        if device.type == "cuda":
            torch.cuda.synchronize(device)
        return result

    finished()  # compiles and tunes
    return best_time(finished)


def marginal_error(x, y, epsilon, f, g):
    x, y, f, g = (torch.as_tensor(part, device=x.device).double() for part in (x, y, f, g))
    error, columns = 0, torch.zeros_like(g.ravel())
    for points, potentials in zip(x.split(512), f.ravel().split(512), strict=True):
        plan = (potentials[:, None] + g.ravel() - torch.cdist(points, y) ** 2) / epsilon
        plan = plan.exp() / (len(x) * len(y))
        error, columns = error + (plan.sum(1) - 1 / len(x)).abs().sum(), columns + plan.sum(0)
    return float(error + (columns - 1 / len(y)).abs().sum())


def with_monge(x, y, epsilon, kernels):
    """From and to NumPy, so the copies count against it."""
    os.environ["MONGE_TRITON"] = str(int(kernels))
    arrays = x.cpu().numpy(), y.cpu().numpy()
    return monge.solve(*arrays, epsilon=epsilon, tol=TOLERANCE, device=x.device).potentials


def with_geomloss(x, y, epsilon, n_iterations):
    result = geomloss.ot.solve_sample(x, y, reg=epsilon, max_iter=n_iterations)
    return result.potential_a, result.potential_b


def with_flash(x, y, epsilon, n_iterations, **settings):
    from flash_sinkhorn import SamplesLoss

    fixed = {"use_epsilon_scaling": False, "eps": epsilon, "n_iters": n_iterations}
    return SamplesLoss(debias=False, potentials=True, **fixed, **settings)(x, y)


def peer_time(peer, problem):
    n_iterations = 10
    while n_iterations <= MOST_ITERATIONS:
        if marginal_error(*problem, *peer(*problem, n_iterations)) <= TOLERANCE:
            return timed(partial(peer, *problem, n_iterations), problem[0].device)[0]
        n_iterations = round(1.2 * n_iterations)
    return np.inf


def transport(device, sizes):
    on_gpu = device.type == "cuda"
    peers = {"GeomLoss": with_geomloss}
    for backend in ("symmetric", "alternating") * on_gpu:
        for tf32 in (False, True):
            name = f"flash-sinkhorn, {backend}{', TF32' * tf32}"
            peers[name] = partial(with_flash, backend=backend, allow_tf32=tf32)
    print_header("n", "d", "Library", "Time", "Over monge's best")
    for n in sizes:
        for dim in (3, 64):
            arrays = clouds(n, dim)
            x, y = (torch.tensor(side, dtype=torch.float32, device=device) for side in arrays)
            problem, times = (x, y, 0.01 * mean_cost(*arrays)), {}
            for name in ("monge, PyTorch", "monge, Triton")[: 1 + on_gpu]:
                times[name], found = timed(partial(with_monge, *problem, "Triton" in name), device)
                if not marginal_error(*problem, *found) <= TOLERANCE:
                    raise SystemExit(f"{name} missed the tolerance")
            best = min(times.values())
            for name, peer in peers.items():
                if name == "GeomLoss" and n > 10_000:  # it stores the cost matrix
                    continue
                try:
                    times[name] = peer_time(peer, problem)
                except torch.OutOfMemoryError:
                    times[name] = np.inf
            for name, seconds in times.items():
                cells = (
                    (duration(seconds), factor(seconds / best))
                    if seconds < np.inf
                    else ("no answer", "")
                )
                print_row(f"{n:,}", dim, name, *cells)


def other_work(device, _):
    """Against the compiled engine on all the cores of the same machine."""
    os.environ["MONGE_TRITON"] = str(int(device.type == "cuda"))
    pairs = [clouds(256, 3, seed) for seed in range(1000)]
    problems = [monge.Problem.from_points(*pair) for pair in pairs]
    rows, columns = np.indices((512, 512)) / 512
    images = [1.1 + np.sin(9 * rows) * np.cos(k * columns) for k in (5, 11)]
    images = [image / image.sum() for image in images]
    work = {
        "1,000 of 256 × 256, d = 3, at 0.01": partial(
            monge.solve_batch, problems, epsilon=0.01 * mean_cost(*pairs[0])
        ),
        "Two images of 512², at 0.001": partial(monge.solve_grid, *images, epsilon=175),
    }
    print_header("Work", "On the device", f"On {os.cpu_count()} cores", "Factor")
    for name, solve in work.items():
        own, cpu = (
            timed(partial(solve, tol=TOLERANCE, device=where), device)[0]
            for where in (device, None)
        )
        print_row(name, duration(own), duration(cpu), factor(cpu / own))


def attention(device, sizes):
    print_header("Tokens", "Hard ESP", "Fused softmax", "Factor")
    for n in sizes:
        tensors = torch.randn(3, 1, 4, n, 64, device=device)
        own, peer = (
            timed(partial(f, *tensors), device)[0]
            for f in (esp_attention, scaled_dot_product_attention)
        )
        print_row(f"{n:,}", duration(own), duration(peer), factor(peer / own))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", type=monge.transport._device.as_device)
    parser.add_argument("--sizes", nargs="+", type=int, default=[10_000, 50_000])
    arguments = parser.parse_args()
    monge.transport._device.SOLVED_IN_PLACE = (arguments.device.type,)
    for table in (transport, other_work, attention):
        table(arguments.device, arguments.sizes)
        print()
