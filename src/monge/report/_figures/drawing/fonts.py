"""Fonts cut down to common letters, since Matplotlib parses a whole font anew for every PDF."""

from __future__ import annotations

import io
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from fontTools import subset
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont
from matplotlib.text import Text

_COMMON = "".join(map(chr, [*range(0x20, 0x7F), *range(0xA0, 0x100)])) + "–−≤…"


@contextmanager
def small_fonts(figure: Figure) -> Iterator[None]:
    """The figure can be saved during the block only. Text with other letters keeps its font."""
    by_font = defaultdict(list)
    for text in figure.findobj(Text):
        if text.get_text() and (path := str(findfont(text.get_fontproperties()))).endswith(".ttf"):
            by_font[path].append(text)
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        for number, (path, texts) in enumerate(by_font.items()):
            content, letters = _cut_down(path)
            (small := Path(folder, f"{number}.ttf")).write_bytes(content)
            for text in texts:
                if letters.issuperset(text.get_text()):
                    properties = text.get_fontproperties().copy()  # a key of findfont's cache
                    properties.set_file(small)
                    text.set_fontproperties(properties)
        yield


@cache
def _cut_down(path: str) -> tuple[bytes, set[str]]:
    options = subset.Options(glyph_names=True, legacy_kern=True, notdef_outline=True)
    options.drop_tables += ["GSUB", "GPOS", "GDEF", "MATH", "FFTM"]
    subsetter, file = subset.Subsetter(options), io.BytesIO()
    subsetter.populate(text=_COMMON)
    with subset.load_font(path, options) as font:
        subsetter.subset(font)
        font.save(file)
        return file.getvalue(), {"\n", *map(chr, font.getBestCmap() or ())}
