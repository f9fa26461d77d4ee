"""Images as weighted pixels, with x to the right and y up from the bottom left pixel."""

from __future__ import annotations

import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from monge._base.checks import Floats
from monge.io._errors import fault, reading
from monge.transport import Cloud

MAX_PIXELS = 80_000_000
_FITTED_SIDE = 256


def read_image(path: Path, *, invert: bool) -> tuple[Cloud, tuple[int, int]]:
    """The pixels that have mass, and the image's height and width."""
    with reading(path, "image"), _open(path) as image:
        mass = _mass(ImageOps.exif_transpose(image), invert)
    rows, columns = np.nonzero(mass)
    if not len(rows):
        raise fault(path, f"the image is blank: all {'white' if invert else 'black'} or clear")
    height, width = mass.shape
    points = np.column_stack([columns, height - 1 - rows])
    return Cloud(points, mass[rows, columns], name=path.name), (height, width)


def _open(path: Path) -> Image.Image:
    too_large = fault(path, f"the image has more than the limit of {MAX_PIXELS:,} pixels")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            image = Image.open(path, formats=["PNG", "JPEG"])
    except UnidentifiedImageError as error:
        raise fault(path, "the file is neither a PNG nor a JPEG image") from error
    except Image.DecompressionBombError as error:
        raise too_large from error
    if image.width * image.height > MAX_PIXELS:
        image.close()
        raise too_large
    return image


def _mass(image: Image.Image, invert: bool) -> Floats:
    if image.mode.startswith("I"):
        light, white = np.asarray(image, np.float64), 65535
        opacity = light != image.info.get("transparency", -1)
    else:
        colors = np.asarray(image.convert("RGBA"))
        # BT.601 luma in integers, so that white inverts to exactly nothing.
        light, white = colors[..., :3] @ np.array([299, 587, 114], np.int32), 255_000
        opacity = colors[..., 3]
    mass = np.multiply(white - light if invert else light, opacity, dtype=np.float64)
    if not mass.any() and not opacity.all():
        return opacity.astype(np.float64)  # ink on a clear ground
    return mass


def render(cloud: Cloud, shape: tuple[int, int] | None) -> Image.Image:
    """Share each point's mass among the four nearest pixels, the heaviest pixel being white."""
    points = cloud.points.astype(np.float64)
    if shape is None:
        points -= points.min(axis=0)
        points *= (_FITTED_SIDE - 1) / (points.max() or 1)
        width, height = np.ceil(points.max(axis=0).round(6)).astype(int) + 1
    else:
        height, width = shape
    points = points.clip(0, [width - 1, height - 1])
    corner = np.floor(points).astype(np.intp)
    mass = np.zeros((height + 1, width + 1))
    for step in ((0, 0), (0, 1), (1, 0), (1, 1)):
        x, y = (corner + step).T
        share = (1 - np.abs(points - corner - step)).prod(axis=1)
        np.add.at(mass, (y, x), share * cloud.weights)
    mass = mass[:height, :width][::-1]
    return Image.fromarray(np.rint(mass / mass.max() * 255).astype(np.uint8))
