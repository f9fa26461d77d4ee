"""Fitted models as safetensors files."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import save

import monge
from monge.io._errors import AnyPath, check_size, fault, reading
from monge.io.models._format1 import as_format_2
from monge.io.output._write import atomic_path

FORMAT_VERSION = 2


def save_model(model: Any, path: AnyPath) -> None:
    """Save an estimator of monge, or a scikit-learn pipeline around one, as a safetensors file.

    Parameters
    ----------
    model : estimator, layer, result or `Cloud`
    path : str or path
        A file that is already there is replaced once the new one is complete.

    Raises
    ------
    TypeError
        If the model holds something that cannot be stored as data, such as a function.
    """
    from monge.io.models._state import encode  # SciPy is slow to import, and readers do without

    tensors: dict[str, NDArray[Any]] = {}
    try:
        description = json.dumps(encode(model, "model", tensors), allow_nan=False)
    except RecursionError:
        raise TypeError("the model cannot be saved: it contains itself") from None
    metadata = {
        "format": "monge",
        "format_version": str(FORMAT_VERSION),
        "monge_version": monge.__version__,
        "model": description,
        "sha256": _digest(description, tensors),
    }
    with atomic_path(path) as temporary:
        temporary.write_bytes(_in_fixed_order(save(tensors, metadata)))


def _in_fixed_order(content: bytes) -> bytes:
    """safetensors writes the metadata in a random order, but equal models should be equal files."""
    end = 8 + int.from_bytes(content[:8], "little")
    header = json.dumps(json.loads(content[8:end]), sort_keys=True, separators=(",", ":")).encode()
    header += b" " * (-len(header) % 8)
    return b"".join([len(header).to_bytes(8, "little"), header, memoryview(content)[end:]])


def load_model(path: AnyPath, *, networks: Iterable[type] = ()) -> Any:
    """Load what `save_model` or `monge analyze` saved. No code from the file is run.

    Parameters
    ----------
    path : str or path
    networks : list of classes
        The `torch.nn.Module` classes of your own that the model holds.

    Returns
    -------
    object
        The model, as it was saved.

    Raises
    ------
    FileFormatError
        If the file is damaged, is in a newer format, or names a class that is not allowed.
    """
    from monge.io.models._state import decode

    path = Path(path)
    check_size(path, gigabytes=8)
    with reading(path, "model file"), safe_open(path, framework="numpy") as file:
        metadata = file.metadata() or {}
        if metadata.get("format") != "monge":
            raise fault(path, "this safetensors file is not a model saved by monge")
        if (version := int(metadata["format_version"])) > FORMAT_VERSION:
            cause = f"the model is in format version {version}, and monge {monge.__version__}"
            raise fault(path, f"{cause} reads up to version {FORMAT_VERSION}; upgrade monge")
        names = file.keys()
        tensors = {name: file.get_tensor(name) for name in names}
        if _digest(metadata["model"], tensors) != metadata["sha256"]:
            raise fault(path, "the file is damaged: its content does not match its checksum")
        layout = json.loads(metadata["model"], object_hook=as_format_2 if version == 1 else None)
        return decode(layout, tensors, tuple(networks))


def _digest(description: str, tensors: dict[str, NDArray[Any]]) -> str:
    digest = hashlib.sha256(description.encode())
    for name, tensor in sorted(tensors.items()):
        stored = tensor.astype(tensor.dtype.newbyteorder("<"), copy=False)
        digest.update(f"{name} {stored.dtype.name} {list(stored.shape)}".encode())
        digest.update(stored.tobytes())
    return digest.hexdigest()
