"""One shape on flat axes. Its third coordinate is nearness to the eye, and `paint` is RGB."""

from __future__ import annotations

import io
from base64 import b64encode
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import LineCollection
from PIL import Image

from monge import _core
from monge._base.checks import Floats, Integers
from monge.report._figures.drawing.style import ACCENT, INK

_BONE = np.array([226, 215, 191]) / 255
# Few colours compress twice as fast as three channels that are rounded each on its own.
_BONE_BY_RED = np.outer(np.arange(256), _BONE / _BONE[0]).round().astype(np.uint8)
_BONE_BY_RED[-1] = 255  # the ground, since no bone is so bright
_LIGHT = np.array([-0.35, 0.45, 0.82])
_INK_SIDE, _MOST_VECTOR_DOTS = 64, 300


class _Triangles(Artist):
    """Drawn as pixels, since so many would make a heavy file. A second format reuses them.

    With a `palette`, the red of each pixel chooses its colour from that.
    """

    def __init__(
        self, points: Floats, faces: Integers, colors: Floats, palette: np.ndarray | None
    ) -> None:
        super().__init__()
        self._points, self._faces, self._colors, self._palette = points, faces, colors, palette
        self._painted_at, self._pixels = np.empty(0), np.empty(0, np.uint8)

    def draw(self, renderer: RendererBase) -> None:
        zoom, transform = renderer.get_image_magnification(), self.get_transform()
        seen = zoom * transform.transform(self._points[:, :2])
        # What lies beyond the sheet, after a user has zoomed in, is left out.
        on_sheet = seen.clip(0, zoom * np.array(renderer.get_canvas_width_height()))
        corner = np.floor(on_sheet.min(axis=0))
        if not np.array_equal([seen, on_sheet], self._painted_at):
            width, height = (on_sheet.max(axis=0) - corner + 1).astype(int)
            placed = np.c_[seen - corner, self._points[:, 2]]
            self._pixels = _core.picture_of(placed, self._faces, self._colors, width, height)
            self._painted_at = np.array([seen, on_sheet])
            if self._palette is not None:
                self._pixels[..., :3] = self._palette.take(self._pixels[..., 0], axis=0)
        left, bottom = corner / zoom
        writer: Any = getattr(renderer, "writer", None)
        if hasattr(writer, "element") and rcParams["svg.image_inline"]:
            top = renderer.get_canvas_width_height()[1] - bottom - len(self._pixels) / zoom
            writer.element("image", attrib=_svg_image(self._pixels[::-1], left, top, zoom))
        else:
            context = renderer.new_gc()
            renderer.draw_image(context, left, bottom, self._pixels)
            context.restore()


def _svg_image(pixels: np.ndarray, left: float, top: float, zoom: float) -> dict[str, str]:
    """An SVG image's attributes. Its PNG is packed lightly, thrice as fast as by Matplotlib."""
    Image.fromarray(pixels).save(png := io.BytesIO(), "png", compress_level=1)
    box = {"x": left, "y": top, "width": pixels.shape[1] / zoom, "height": len(pixels) / zoom}
    link = f"data:image/png;base64,{b64encode(png.getvalue()).decode()}"
    return {name: f"{value:g}" for name, value in box.items()} | {"xlink:href": link}


def paint_surface(axes: Axes, points: Floats, faces: Integers, paint: Floats | None) -> None:
    a, b, c = points[faces.T]
    parts = np.cross(b - a, c - a).repeat(3, axis=0)
    normals = np.column_stack([np.bincount(faces.ravel(), x, len(points)) for x in parts.T])
    facing = np.abs(normals @ _LIGHT) / np.linalg.norm(normals, axis=1).clip(min=1e-300)
    shades = (0.42 + 0.62 * facing[:, None]) * (_BONE if paint is None else paint)
    palette = _BONE_BY_RED if paint is None else None
    axes.add_artist(_Triangles(points, faces, shades.clip(0, 1), palette))


def paint_outline(axes: Axes, points: Floats, paint: Floats | None) -> None:
    ring = np.vstack([points, points[:1]])[:, :2]
    axes.plot(ring[:, 0], ring[:, 1], color=INK, linewidth=1.2 if paint is None else 3.4)
    if paint is not None:
        pieces = list(np.stack([ring[:-1], ring[1:]], axis=1))
        lines = LineCollection(pieces, colors=paint, linewidths=2.4, capstyle="round", zorder=3)
        axes.add_collection(lines, False)


def paint_dots(axes: Axes, points: Floats, paint: Floats | None, width: float) -> None:
    order = np.argsort(points[:, 2])
    axes.scatter(
        points[order, 0],
        points[order, 1],
        s=(2.2 * width) ** 2,
        color=ACCENT if paint is None else paint[order],
        edgecolors="#6b7785",
        linewidths=0.3,
        rasterized=len(points) > _MOST_VECTOR_DOTS,
    )


def paint_ink(
    axes: Axes,
    points: Floats,
    weights: Floats,
    middle: tuple[float, float],
    width: float,
    blur: float,
) -> None:
    """Each point as a soft spot, so that the points of an image look like one again."""
    x, y = (np.linspace(at - width / 2, at + width / 2, _INK_SIDE) for at in middle)
    across, up = (
        np.exp(-0.5 * ((grid - points[:, [i]]) / max(blur, width / 40)) ** 2)
        for i, grid in enumerate((x, y))
    )
    ink = (up.T * weights @ across) ** 2
    box = (x[0], x[-1], y[0], y[-1])
    axes.imshow(ink, cmap="Greys", origin="lower", extent=box, aspect="auto", interpolation="none")
