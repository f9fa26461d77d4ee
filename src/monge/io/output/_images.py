"""Images that are results."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps


def write_image(pixels: np.ndarray, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def invert_image(path: Path) -> None:
    with Image.open(path) as image:
        ImageOps.invert(image).save(path)
