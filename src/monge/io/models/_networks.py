"""PyTorch networks and tensors as plain data, and back. Nothing here imports PyTorch unasked."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from monge._base.extras import require
from monge._base.saving import schema_for, schema_of
from monge.io.models._objects import (
    Decode,
    Encode,
    decode_declared,
    decode_fields,
    encode_declared,
    encode_fields,
)

_LAYERS = """
    Sequential ModuleList ModuleDict ParameterList Identity Flatten Unflatten Linear Bilinear
    Embedding Conv1d Conv2d Conv3d ConvTranspose1d ConvTranspose2d ConvTranspose3d Upsample
    PixelShuffle PixelUnshuffle AvgPool1d AvgPool2d AvgPool3d MaxPool1d MaxPool2d MaxPool3d
    AdaptiveAvgPool1d AdaptiveAvgPool2d AdaptiveAvgPool3d BatchNorm1d BatchNorm2d BatchNorm3d
    GroupNorm LayerNorm RMSNorm Dropout CELU ELU GELU GLU LeakyReLU LogSoftmax Mish PReLU ReLU SELU
    SiLU Sigmoid Softmax Softplus Tanh MultiheadAttention TransformerEncoderLayer TransformerEncoder
"""
LAYERS = frozenset(_LAYERS.split())
_ATTENTION_OUTPUT = "torch.nn.modules.linear.NonDynamicallyQuantizableLinear"
_ACTIVATIONS = ("relu", "gelu")  # which a transformer layer holds as functions
KINDS = frozenset({"network", "torch_tensor", "torch_device", "torch_dtype"})


def is_torch_value(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(
        value, torch.nn.Module | torch.Tensor | torch.device | torch.dtype
    )


class TorchEncoder:
    """Describes one value. Layers and weights that it holds twice stay tied."""

    def __init__(self, encode_plain: Encode) -> None:
        self._plain = encode_plain
        self._seen: dict[int, int] = {}

    def encode_whole(self, value: Any, where: str) -> Any:
        """A network's weights come first, so that its `state_dict` names their tensors."""
        import torch

        if not isinstance(value, torch.nn.Module):
            return self.encode(value, where)
        weights = {k: v for k, v in value.state_dict(keep_vars=True).items() if torch.is_tensor(v)}
        node = {"state_dict": encode_fields(weights, self.encode, where)}
        return node | self.encode(value, where)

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
        attributes = {key: item for key, item in vars(network).items() if key not in blank}
        attributes |= network._parameters | network._buffers | dict(network._modules)
        members = {
            "training": network.training,
            "weights": list(network._parameters),
            "buffers": {k: k not in network._non_persistent_buffers_set for k in network._buffers},
            "layers": list(network._modules),
        }
        if schema := schema_of(kind):
            state = encode_declared(schema, attributes, self.encode, where)
            return {"network": schema.tag} | members | state
        if kind.__module__.startswith("monge."):
            raise TypeError(f"{where} cannot be saved: {kind.__name__} has no saved state")
        state = {"state": encode_fields(attributes, self.encode, where)}
        return {"network": _foreign_name(kind)} | members | state


def _foreign_name(kind: type) -> str:
    """A user's class goes by its bare name, since it moves when a script becomes a module."""
    from torch import nn

    if kind.__name__ in LAYERS and getattr(nn, kind.__name__) is kind:
        return f"torch.nn.{kind.__name__}"
    path = f"{kind.__module__}.{kind.__name__}"
    return path if path == _ATTENTION_OUTPUT else kind.__name__


class TorchDecoder:
    """Rebuilds one value on the CPU, without calling the constructor of any layer."""

    def __init__(self, decode_plain: Decode, users_classes: Sequence[type]) -> None:
        require("torch")
        self._plain, self._users_classes = decode_plain, users_classes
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

        decode_fields(node.get("state_dict", {}), self.decode)  # the layers refer to these
        name = node["network"]
        schema = schema_for(name) if name.startswith("monge.") else None
        network = object.__new__(schema.kind if schema else self._foreign_class(name))
        torch.nn.Module.__init__(network)
        self._seen.append(network)
        if schema:
            state = decode_declared(schema, node, self.decode)
        else:
            state = decode_fields(node["state"], self.decode)
        network._parameters.update({key: state.pop(key) for key in node["weights"]})
        network._modules.update({key: state.pop(key) for key in node["layers"]})
        for key, persistent in node["buffers"].items():
            network.register_buffer(key, state.pop(key), persistent)
        vars(network).update(state, training=node["training"])
        for hook in getattr(type(network), "_own_pre_hooks", ()):
            network.register_forward_pre_hook(hook)
        return schema.finish(network) if schema else network

    def _foreign_class(self, path: str) -> Any:
        from torch import nn

        module, _, name = path.rpartition(".")
        if (module == "torch.nn" and name in LAYERS) or path == _ATTENTION_OUTPUT:
            return getattr(importlib.import_module(module), name)
        for kind in self._users_classes:
            if kind.__name__ == name and issubclass(kind, nn.Module):
                return kind
        raise ValueError(f"its network needs load_model(path, networks=[{name[:60]}])")
