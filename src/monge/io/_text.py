"""Bytes to text."""

from __future__ import annotations

import codecs
import gzip
import io
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

import chardet

from monge.io._errors import fault, reading

# Left to choose among all code pages, the detector misreads many short Western files.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
# It also takes a short text for binary data if that holds a colour code or DOS's end mark.
_WITHOUT_CONTROLS = bytes.maketrans(b"\a\b\x1a\x1b", b"    ")
_HEAD_BYTES = 1 << 22
_MOST_UNPACKED_BYTES = 10**9


def read_text(path: Path, encoding: str | None) -> str:
    """The whole file, without a byte-order mark and with every line ending as a newline."""
    text, _ = read_verbatim(path, encoding)
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def read_verbatim(path: Path, encoding: str | None) -> tuple[str, str]:
    """The whole file as it is, unpacked if its name ends in .gz, and its encoding."""
    if is_packed(path):
        with reading(path, "gzip file"), gzip.open(path) as file:
            content = file.read(_MOST_UNPACKED_BYTES + 1)
        if len(content) > _MOST_UNPACKED_BYTES:
            raise fault(path, "unpacked, the file is over the limit of 1 GB")
    else:
        content = path.read_bytes()
    encoding = _encoding(path, content, encoding)
    if codecs.lookup(encoding).name == "utf-16":  # a name that would lose the byte order
        encoding = "utf_16_be" if content.startswith(codecs.BOM_UTF16_BE) else "utf_16_le"
    try:
        return content.decode(encoding), encoding
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise fault(path, f"the text is not in the encoding {encoding}", line) from error


def folded(text: str) -> str:
    """Text without its letter case and stray spaces, and with accents composed one way."""
    return unicodedata.normalize("NFC", " ".join(text.split()).casefold())


def in_natural_order(names: Iterable[str]) -> tuple[str, ...]:
    """So that cluster 2 comes before cluster 10."""
    return tuple(sorted(names, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(12), name)))


def is_packed(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def stream_numbers(path: Path, encoding: str | None) -> io.TextIOWrapper:
    """Open a file of numbers too large to hold as text.

    The encoding is judged by the start. A later byte that does not fit it is replaced, which
    cannot make a number.
    """
    opener = gzip.open if is_packed(path) else open
    with reading(path, "text file"), opener(path, "rb") as file:
        head = file.read(_HEAD_BYTES)
    if len(head) == _HEAD_BYTES:
        end = max(head.rfind(b"\n"), head.rfind(b"\r"))
        if end < 0:
            raise fault(path, "the line is longer than the limit of 4 MB", 1)
        head = head[: end + end % 2]  # between characters in UTF-8 and in UTF-16
    encoding = _encoding(path, head, encoding)  # first, so that a refusal leaves no file open
    return io.TextIOWrapper(opener(path, "rb"), encoding, errors="replace")


def _encoding(path: Path, content: bytes, given: str | None) -> str:
    if given is not None:
        try:
            "".encode(given)
        except LookupError:
            raise ValueError(f"`encoding` {given!r} is not a known text encoding") from None
        return given
    content = content.translate(_WITHOUT_CONTROLS)
    found = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)
    if found["encoding"] is None:
        cause = "not text in UTF-8, UTF-16 or Windows-1252"
        raise fault(path, f"{cause}; give its encoding, or if it is a workbook save it as .xlsx")
    return found["encoding"]
