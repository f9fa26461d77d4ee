"""Spare Matplotlib two steps that take half of the time of saving, and have no setting."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any
from zlib import Z_RLE

from fontTools import subset
from PIL import Image, PngImagePlugin

# A PDF names and places each glyph itself, so its font needs no rules for that.
_LAYOUT_TABLES = {"GDEF", "GPOS", "GSUB", "MATH", "kern"}


@contextmanager
def quick_files() -> Iterator[None]:
    """Like Matplotlib's `rc_context`, it holds for the whole process during the block."""
    png = PngImagePlugin.PngImageFile.format
    save_png, load_font = Image.SAVE[png], subset.load_font

    def save_by_runs(image: Image.Image, file: IO[bytes], name: Any) -> None:
        """A shaded surface repeats nothing, so the usual search for repeats gains little."""
        image.encoderinfo.setdefault("compress_type", Z_RLE)
        save_png(image, file, name)

    def load_glyphs(*arguments: Any, **keywords: Any) -> Any:
        font = load_font(*arguments, **keywords)
        for table in _LAYOUT_TABLES.intersection(font.keys()):
            del font[table]
        return font

    Image.SAVE[png], subset.load_font = save_by_runs, load_glyphs
    try:
        yield
    finally:
        Image.SAVE[png], subset.load_font = save_png, load_font
