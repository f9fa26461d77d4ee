"""PyTorch networks and tensors as plain data, and back. Nothing here imports PyTorch unasked."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from typing import Any

from monge._base.extras import require

_LAYERS = """
    Sequential ModuleList ModuleDict ParameterList Identity Flatten Unflatten Linear Bilinear
    Embedding Conv1d Conv2d Conv3d ConvTranspose1d ConvTranspose2d ConvTranspose3d Upsample
    PixelShuffle PixelUnshuffle AvgPool1d AvgPool2d AvgPool3d MaxPool1d MaxPool2d MaxPool3d
    AdaptiveAvgPool1d AdaptiveAvgPool2d AdaptiveAvgPool3d BatchNorm1d BatchNorm2d BatchNorm3d
    GroupNorm LayerNorm RMSNorm Dropout CELU ELU GELU GLU LeakyReLU LogSoftmax Mish PReLU ReLU SELU
    SiLU Sigmoid Softmax Softplus Tanh MultiheadAttention TransformerEncoderLayer TransformerEncoder
"""
LAYERS = frozenset(_LAYERS.split())
ATTENTION_OUTPUT = "torch.nn.modules.linear.NonDynamicallyQuantizableLinear"
_ACTIVATIONS = ("relu", "gelu")  # which a transformer layer holds as functions
KINDS = frozenset({"network", "torch_tensor", "torch_device", "torch_dtype"})


def is_torch_value(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(
        value, torch.nn.Module | torch.Tensor | torch.device | torch.dtype
    )


class TorchEncoder:
    """Describes one value. Layers and weights that it holds twice stay tied."""

    def __init__(
        self, encode_plain: Callable[[Any, str], Any], name: Callable[[type], str]
    ) -> None:
        self._plain, self._name = encode_plain, name
        self._seen: dict[int, int] = {}

    def encode(self, value: Any, where: str) -> Any:
        import torch

        if isinstance(value, torch.device):
            return {"torch_device": str(value)}
        if isinstance(value, torch.dtype):
            return {"torch_dtype": str(value).removeprefix("torch.")}
        for name in _ACTIVATIONS:
            if value is getattr(torch.nn.functional, name):
                return {"torch_activation": name}
        if not is_torch_value(value):
            return self._plain(value, where)
        if id(value) in self._seen:
            return {"same": self._seen[id(value)]}
        self._seen[id(value)] = len(self._seen)
        if isinstance(value, torch.nn.Module):
            return self._network(value, where)
        try:
            node = {"torch_tensor": self._plain(value.numpy(force=True), where)}
        except (TypeError, ValueError, RuntimeError) as error:
            raise TypeError(f"{where} cannot be saved: {error}") from error
        if isinstance(value, torch.nn.Parameter):
            node["trainable"] = value.requires_grad
        return node

    def _network(self, network: Any, where: str) -> dict[str, Any]:
        import torch
        from torch.nn.utils.parametrize import is_parametrized

        kind, blank = type(network), vars(torch.nn.Module())
        hooks = [*network._forward_hooks.values(), *network._forward_pre_hooks.values()]
        own_hooks = getattr(kind, "_own_pre_hooks", ())
        if any(hook not in own_hooks for hook in hooks) or is_parametrized(network):
            raise TypeError(f"{where} cannot be saved: it has hooks or parametrizations")
        standard = kind.__name__ in LAYERS and getattr(torch.nn, kind.__name__) is kind
        state = {key: item for key, item in vars(network).items() if key not in blank}
        members = network._parameters | network._buffers | dict(network._modules)
        return {
            "network": f"torch.nn.{kind.__name__}" if standard else self._name(kind),
            "training": network.training,
            "parameters": list(network._parameters),
            "buffers": {k: k not in network._non_persistent_buffers_set for k in network._buffers},
            "layers": list(network._modules),
            "state": {k: self.encode(v, f"{where}.{k}") for k, v in (state | members).items()},
        }


class TorchDecoder:
    """Rebuilds one value on the CPU, without calling the constructor of any layer."""

    def __init__(self, decode_plain: Callable[[Any], Any], find: Callable[[str], Any]) -> None:
        require("torch")
        self._plain, self._find = decode_plain, find
        self._seen: list[Any] = []

    def decode(self, node: Any) -> Any:
        import torch

        match node:
            case {"same": index}:
                return self._seen[index]
            case {"torch_device": name}:
                return torch.device(name)
            case {"torch_dtype": name}:
                return {k: v for k, v in vars(torch).items() if isinstance(v, torch.dtype)}[name]
            case {"torch_activation": name} if name in _ACTIVATIONS:
                return getattr(torch.nn.functional, name)
            case {"torch_tensor": array}:
                tensor = torch.tensor(self._plain(array))
                if "trainable" in node:
                    tensor = torch.nn.Parameter(tensor, node["trainable"])
                self._seen.append(tensor)
                return tensor
            case {"network": _}:
                return self._network(node)
        return self._plain(node)

    def _network(self, node: Mapping[str, Any]) -> Any:
        import torch

        network = object.__new__(self._find(node["network"]))
        torch.nn.Module.__init__(network)
        self._seen.append(network)
        state = {key: self.decode(item) for key, item in node["state"].items()}
        network._parameters.update({key: state.pop(key) for key in node["parameters"]})
        network._modules.update({key: state.pop(key) for key in node["layers"]})
        for key, persistent in node["buffers"].items():
            network.register_buffer(key, state.pop(key), persistent)
        vars(network).update(state, training=node["training"])
        for hook in getattr(type(network), "_own_pre_hooks", ()):
            network.register_forward_pre_hook(hook)
        return network
