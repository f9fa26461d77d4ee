"""Images as weighted pixels, with x to the right and y up from the bottom left pixel."""

from __future__ import annotations

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile, ImageOps, UnidentifiedImageError

from monge.io._errors import fault, reading
from monge.transport import Cloud

MAX_PIXELS = 80_000_000
_FITTED_SIDE = 256
# Of these 16-bit layouts Pillow keeps the high bytes. Decoded as another layout of the same
# size, a file gives its low bytes, in these channels.
_LOW_BYTES = {
    "LA;16B": ("RGBA", [1, 1, 1, 3]),
    "RGB;16B": ("RGB;16L", [0, 1, 2, 3]),
    "RGBA;16B": ("RGBA;16L", [0, 1, 2, 3]),
}


def read_image(path: Path, *, invert: bool) -> tuple[Cloud, tuple[int, int]]:
    """The pixels that have mass, and the image's height and width."""
    with reading(path, "image"):
        light, white, opacity = _read_pixels(path)
    mass = np.multiply(white - light if invert else light, opacity, dtype=np.float64)
    if not mass.any() and not opacity.all():
        mass = opacity.astype(np.float64)  # ink on a clear ground
    rows, columns = np.nonzero(mass)
    if not len(rows):
        raise fault(path, f"the image is blank: all {'white' if invert else 'black'} or clear")
    height, width = mass.shape
    points = np.column_stack([columns, height - 1 - rows])
    return Cloud(points, mass[rows, columns], name=path.name), (height, width)


def _open(path: Path) -> ImageFile.ImageFile:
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


def _read_pixels(path: Path) -> tuple[NDArray[Any], int, NDArray[Any]]:
    """Each pixel's brightness, that of white, and each pixel's opacity."""
    with _open(path) as image:
        if image.mode.startswith("I"):
            light = np.asarray(ImageOps.exif_transpose(image), np.float64)
            return light, 65535, light != image.info.get("transparency", -1)
        (tile,) = image.tile
        colors, top = _colors(image), 255
    if tile.args in _LOW_BYTES:
        layout, channels = _LOW_BYTES[str(tile.args)]
        with _open(path) as image:
            image.tile = [tile._replace(args=layout)]
            colors, top = colors * np.uint16(256) + _colors(image)[..., channels], 65535
    # BT.601 luma in integers, so that white inverts to exactly nothing.
    return colors[..., :3] @ np.array([299, 587, 114], np.int32), 1000 * top, colors[..., 3]


def _colors(image: Image.Image) -> NDArray[Any]:
    return np.asarray(ImageOps.exif_transpose(image).convert("RGBA"))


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
