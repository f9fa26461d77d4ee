"""Take the caller's arrays to the engine, and give results back in their type."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from monge.compat.ot._gaps import MissingOption


class Kind:
    """The library, precision and device of some arrays.

    Arithmetic around a solve is done in `xp`: PyTorch for tensors, and NumPy for all else.
    """

    def __init__(self, *arrays: Any, precision_of: Any = None) -> None:
        given = [array for array in arrays if hasattr(array, "dtype")]
        tensors = [array for array in given if is_tensor(array)]
        self.xp: Any = sys.modules["torch"] if tensors else np
        self.device = tensors[0].device if tensors else None
        self.needs_gradient = any(t.requires_grad for t in tensors) and self.xp.is_grad_enabled()
        self.jax = any(map(_is_jax, given))
        deciding = [precision_of] if hasattr(precision_of, "dtype") else tensors or given
        widths = [array.dtype.itemsize for array in deciding if _is_floating(array)]
        self.single = bool(widths) and max(widths) <= 4
        self.dtype = self.xp.float32 if self.single else self.xp.float64

    def take(self, array: Any) -> Any:
        """As floats of `xp`. Lists and integers take this kind's precision."""
        if self.xp is np:
            array = to_numpy(array)
            return array if _is_floating(array) else array.astype(self.dtype)
        if not is_tensor(array):
            return self.xp.tensor(to_numpy(array), dtype=self.dtype, device=self.device)
        return array if array.is_floating_point() else array.to(self.dtype)

    def weights(self, weights: Any, size: int) -> Any:
        """None and an empty list stand for equal weights."""
        if weights is None or len(weights) == 0:
            return self.xp.full((size,), 1 / size, dtype=self.dtype, device=self.device)
        return self.take(weights)

    def give(self, value: Any) -> Any:
        if self.xp is not np:
            return self.xp.as_tensor(value, dtype=self.dtype, device=self.device)
        if self.jax:
            return sys.modules["jax"].numpy.asarray(value, dtype=self.dtype)
        return np.asarray(value, dtype=self.dtype)[()]

    def give_sparse(self, matrix: Any) -> Any:
        """A SciPy sparse array as a COO matrix or tensor."""
        from scipy.sparse import coo_matrix

        entries = coo_matrix(matrix, dtype=np.float32 if self.single else np.float64)
        if self.xp is np:
            return self.give(entries.toarray()) if self.jax else entries
        places, values = np.array(entries.coords), self.give(entries.data)
        return self.xp.sparse_coo_tensor(places, values, entries.shape, check_invariants=True)

    def log(self, masses: Any) -> Any:
        """Zero where there is no mass, by which it will be multiplied."""
        return self.xp.log(self.xp.where(masses > 0, masses, 1))

    def with_gradients(self, value: float, inputs: Sequence[Any], gradients: Sequence[Any]) -> Any:
        """A number that has these gradients in these inputs."""
        from monge.losses._autograd import differentiable

        results = [self.give(value), *map(self.give, gradients)]
        return differentiable(lambda *_: results, inputs)

    def refuse_gradients(self, function: str) -> None:
        if self.needs_gradient:
            raise MissingOption(
                f"monge.compat.ot does not provide gradients of {function}; detach its arguments"
            )


def is_tensor(array: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(array, torch.Tensor)


def as_constant(number: Any, name: str) -> float:
    """A learned parameter would otherwise stay where it began, without a word."""
    if Kind(number).needs_gradient:
        raise MissingOption(f"monge.compat.ot does not provide gradients in {name}; detach it")
    return float(number)


def is_sparse(array: Any) -> bool:
    return hasattr(array, "tocoo")


def to_numpy(array: Any) -> Any:
    """A NumPy array, or a SciPy sparse one."""
    if type(array) is np.ndarray or is_sparse(array):
        return array
    if is_tensor(array):
        tensor = array.detach().cpu()
        if tensor.is_sparse:
            from scipy.sparse import coo_array

            tensor = tensor.coalesce()
            return coo_array((tensor.values().numpy(), tensor.indices().numpy()), tensor.shape)
        narrow = tensor.is_floating_point() and tensor.itemsize < 4
        return (tensor.float() if narrow else tensor).numpy()
    if _is_jax(array) and isinstance(array, sys.modules["jax"].core.Tracer):
        raise MissingOption("monge.compat.ot cannot run inside jax.grad, jax.jit or jax.vmap")
    return np.asarray(array)


def _is_jax(array: Any) -> bool:
    jax = sys.modules.get("jax")
    return jax is not None and isinstance(array, jax.Array)


def _is_floating(array: Any) -> bool:
    return bool(array.is_floating_point() if is_tensor(array) else array.dtype.kind == "f")
