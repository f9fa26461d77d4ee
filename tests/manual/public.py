"""The functions and classes that monge exports, by their public names."""

import importlib
import pkgutil

import monge

PACKAGES = [monge] + [
    importlib.import_module(f"monge.{one.name}")
    for one in pkgutil.iter_modules(monge.__path__)
    if one.name[0] != "_" and one.name not in ("cli", "transport")
]
PUBLIC = {
    f"{package.__name__}.{key}": getattr(package, key)
    for package in PACKAGES
    for key in getattr(package, "__all__", ())
    if callable(getattr(package, key))
}
