"""PLY files. trimesh reads them, but wants a tidy header and does not notice missing rows."""

from __future__ import annotations

import io
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from trimesh.exchange.ply import load_ply

from monge.io._errors import fault, quoted
from monge.io._text import read_text

_BINARY = re.compile(rb"format\s+binary_(little|big)_endian")
_HEADER_END = re.compile(rb"\nend_header[ \t]*\r?\n|\rend_header[ \t]*\r")
_CORNERS = re.compile(r"\svertex_ind(ex|ices)$")
_TYPES = "char uchar short ushort int uint float double"
_SIZED_TYPES = "int8 uint8 int16 uint16 int32 uint32 float32 float64 int64 uint64 float16"
_CODES = dict(zip(f"{_TYPES} {_SIZED_TYPES}".split(), "bBhHiIfd" * 2 + "qQe", strict=True))


class _Element(NamedTuple):
    """`layout` has a struct code for each property; two for a list, of its length and items."""

    name: str
    rows: int
    declarations: list[str]
    layout: list[str]


def read_ply(path: Path, encoding: str | None) -> dict[str, Any]:
    content = path.read_bytes()
    end = _HEADER_END.search(content)
    if end and (binary := _BINARY.search(content, 0, end.start())):
        elements = _elements(path, content[: end.start()].decode("latin-1"))
        return _read_binary(path, elements, content[end.end() :], binary[1].decode())
    header, found, body = read_text(path, encoding).partition("end_header")
    if not found:
        raise fault(path, "the file has no PLY header, or is cut short within it")
    # Text often has more digits than its declared type holds, as map coordinates do.
    elements = _elements(path, re.sub(r"(property\s+)float(32)?\b", r"\1double", header))
    lines = enumerate(body.replace(",", ".").split("\n"), header.count("\n") + 1)
    rows = [(number, line) for number, line in lines if line.strip()]
    _check_rows(path, elements, rows)
    return _load(elements, "ascii", "\n".join(line for _, line in rows).encode())


def _elements(path: Path, header: str) -> list[_Element]:
    elements: list[_Element] = []
    for number, line in enumerate(re.split(r"\r\n?|\n", header), 1):
        try:
            match line.split():
                case ["element", name, count] if int(count) >= 0:
                    elements.append(_Element(name, int(count), [line.strip()], []))
                case ["property", "list", *types, _] | ["property", *types, _] if types:
                    elements[-1].layout.append("".join(_CODES[name] for name in types))
                    elements[-1].declarations.append(line.strip())
                case ["element" | "property", *_]:
                    raise ValueError
        except (ValueError, LookupError):
            raise fault(path, f"{quoted(line)} is not a valid declaration", number) from None
    elements = [element for element in elements if element.rows and element.layout]
    for name, _, declarations, _ in elements:
        if name == "tristrips":
            raise fault(path, "triangle strips cannot be read; save the mesh with plain faces")
        if name == "face" and not any(map(_CORNERS.search, declarations)):
            raise fault(path, "the faces have no vertex_indices")
    return elements


def _cut_short(path: Path, elements: list[_Element]) -> Exception:
    promise = " and ".join(f"{element.rows:,} of {quoted(element.name)}" for element in elements)
    return fault(path, f"the file is cut short: its header promises {promise}")


def _check_rows(path: Path, elements: list[_Element], rows: list[tuple[int, str]]) -> None:
    promised = sum(element.rows for element in elements)
    if len(rows) < promised:
        raise _cut_short(path, elements)
    if len(rows) > promised:
        raise fault(path, "there are more rows than the header promises", rows[promised][0])
    layouts = (element for element in elements for _ in range(element.rows))
    for element, (number, line) in zip(layouts, rows, strict=True):
        words, used = line.split(), 0
        for codes in element.layout:
            is_list = len(codes) > 1 and used < len(words) and words[used].isdigit()
            used += 1 + (int(words[used]) if is_list else 0)
        if used > len(words):
            raise fault(path, f"{quoted(line)} is not a whole {quoted(element.name)}", number)


def _read_binary(path: Path, elements: list[_Element], body: bytes, order: str) -> dict[str, Any]:
    least = 0
    for name, rows, _, layout in elements:
        corners = next((codes[1] * 3 for codes in layout if name == "face" and codes[1:]), "")
        least += rows * struct.calcsize("<" + "".join(codes[0] for codes in layout) + corners)
    if len(body) < least:
        raise _cut_short(path, elements)
    with suppress(ValueError):
        return _load(elements, f"binary_{order}_endian", body)
    # trimesh takes faces of mixed sizes, which modelling programs write, only as text.
    try:
        text = "\n".join(_as_text(elements, body, "<" if order == "little" else ">"))
    except struct.error:
        raise _cut_short(path, elements) from None
    return _load(elements, "ascii", text.encode())


def _as_text(elements: list[_Element], body: bytes, order: str) -> Iterator[str]:
    stream = io.BytesIO(body)

    def take(code: str, count: int) -> tuple[Any, ...]:
        layout = struct.Struct(f"{order}{count}{code}")
        return layout.unpack(stream.read(min(layout.size, len(body))))

    for element in elements:
        for _ in range(element.rows):
            row: list[Any] = []
            for codes in element.layout:
                row += take(codes[0], 1)
                if len(codes) > 1:
                    row += take(codes[1], row[-1])
            yield " ".join(map(repr, row))
    if stream.read().strip(b"\0 \r\n"):
        raise ValueError("it holds more than its header promises")


def _load(elements: list[_Element], form: str, body: bytes) -> dict[str, Any]:
    declarations = [line for element in elements for line in element.declarations]
    header = "\n".join(["ply", f"format {form} 1.0", *declarations, "end_header\n"])
    mesh = load_ply(io.BytesIO(header.encode() + body), fix_texture=False, skip_materials=True)
    return dict(mesh)
