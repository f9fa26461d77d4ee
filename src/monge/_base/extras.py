"""Optional dependencies, and what to say when one is missing."""

from importlib.util import find_spec

_LIBRARIES = {
    "torch": ("torch", "PyTorch"),
    "transformers": ("transformers", "Hugging Face Transformers"),
    "dask": ("distributed", "Dask"),
    "anndata": ("anndata", "AnnData"),
    "parquet": ("pyarrow", "PyArrow"),
}


def require(extra: str) -> None:
    """Raise an error that says what to install, unless the library of this extra is there."""
    module, title = _LIBRARIES[extra]
    if find_spec(module) is None:
        raise ModuleNotFoundError(
            f"this part of monge needs {title}; "
            f'in the source folder of monge, run: pip install ".[{extra}]"',
            name=module,
        )
