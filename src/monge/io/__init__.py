"""Read and write point clouds and fitted models."""

from monge.io._errors import FileFormatError
from monge.io.clouds._export import write_cloud
from monge.io.clouds._formats import read_cloud
from monge.io.models._model import load_model, save_model

__all__ = ["FileFormatError", "load_model", "read_cloud", "save_model", "write_cloud"]
