"""Triton kernels for the softmax over j of x_i·y_j + bias_j, which never store a tile of it."""

from __future__ import annotations

from contextlib import nullcontext

import torch
import triton
import triton.language as tl
from torch import Tensor

# Below this, padding a dot product to 16 would cost more than it gains.
_FEWEST_FOR_DOT = 8


@triton.jit
def sweep(  # type: ignore[no-untyped-def]
    x,
    y,
    bias,
    values,
    out,
    n,
    m,
    DIM: tl.constexpr,
    WIDTH: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    DEPTH: tl.constexpr,
    SPAN: tl.constexpr,
    PRECISION: tl.constexpr,
):
    """With WIDTH 0, each row's log-sum-exp; otherwise SPAN of the means of `values`.

    y is stored by coordinate. DEPTH is the length of a dot product, or 1 for outer products.
    """
    tiles = tl.cdiv(n, ROWS)
    problem = (tl.program_id(0) // tiles).to(tl.int64)
    rows = tl.program_id(0) % tiles * ROWS + tl.arange(0, ROWS)
    slots = tl.program_id(1) * SPAN + tl.arange(0, SPAN)
    own, has_row = problem * n + rows, rows < n
    dtype = x.dtype.element_ty
    peak = tl.full([ROWS], -float("inf"), dtype)
    total = tl.zeros([ROWS], dtype)
    sums = tl.zeros([ROWS, SPAN], dtype)
    for start in range(0, m, COLUMNS):
        columns = start + tl.arange(0, COLUMNS)
        has_column = columns < m
        scores = tl.zeros([ROWS, COLUMNS], dtype)
        for first in range(0, DIM, DEPTH):
            axes = first + tl.arange(0, DEPTH)
            left = tl.load(
                x + own[:, None] * DIM + axes[None, :],
                has_row[:, None] & (axes < DIM)[None, :],
                0.0,
            )
            right = tl.load(
                y + (problem * DIM + axes[:, None]) * m + columns[None, :],
                (axes < DIM)[:, None] & has_column[None, :],
                0.0,
            )
            if DEPTH == 1:
                scores += left * right
            else:
                scores += tl.dot(left, right, input_precision=PRECISION, out_dtype=dtype)
        scores += tl.load(bias + problem * m + columns, has_column, -float("inf"))[None, :]
        higher = tl.maximum(peak, tl.max(scores, 1))
        level = tl.where(higher > -float("inf"), higher, 0.0)  # a tile may hold no mass
        weights, decay = tl.exp(scores - level[:, None]), tl.exp(peak - level)
        peak, total = higher, total * decay + tl.sum(weights, 1)
        if WIDTH > 0:
            carried = tl.load(
                values + (problem * m + columns[:, None]) * WIDTH + slots[None, :],
                has_column[:, None] & (slots < WIDTH)[None, :],
                0.0,
            )
            sums *= decay[:, None]
            sums += tl.dot(weights, carried, input_precision=PRECISION, out_dtype=dtype)
    if WIDTH > 0:
        inside = has_row[:, None] & (slots < WIDTH)[None, :]
        tl.store(out + own[:, None] * WIDTH + slots[None, :], sums / total[:, None], inside)
    else:
        tl.store(out + own, peak + tl.log(total), has_row)


def constants(dim: int, width: int, dtype: torch.dtype, rocm: bool) -> dict[str, int | str]:
    """Triton's default for float32 keeps ten bits; three such products keep about all.

    ROCm has no such products.
    """
    single = dtype == torch.float32
    return {
        "DIM": dim,
        "WIDTH": width,
        "ROWS": 64,
        "COLUMNS": 64 if single else 32,
        "DEPTH": 1 if dim < _FEWEST_FOR_DOT else 16 if dim <= 16 else 32,
        "SPAN": 16 if width <= 16 else 64,
        "PRECISION": "tf32x3" if single and not rocm else "ieee",
    }


def log_sums(x: Tensor, y: Tensor, bias: Tensor) -> Tensor:
    return _launch(x, y, bias, bias, x.new_empty(x.shape[:2]), 0)


def row_means(x: Tensor, y: Tensor, bias: Tensor, values: Tensor) -> Tensor:
    width = values.shape[-1]
    return _launch(x, y, bias, values, x.new_empty((*x.shape[:2], width)), width)


def _launch(x: Tensor, y: Tensor, bias: Tensor, values: Tensor, out: Tensor, width: int) -> Tensor:
    count, n, dim = x.shape
    chosen = constants(dim, width, x.dtype, bool(torch.version.hip))
    grid = count * triton.cdiv(n, chosen["ROWS"]), max(triton.cdiv(width, chosen["SPAN"]), 1)
    arrays = (tensor.contiguous() for tensor in (x, y.mT, bias, values))
    with torch.cuda.device(x.device) if x.is_cuda else nullcontext():
        sweep[grid](*arrays, out, n, y.shape[1], **chosen)
    return out.double()
