"""The HEADER and TEXT segments of an FCS file, which describe its events."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, NamedTuple

from monge.io._errors import fault, quoted

HEADER_BYTES = 58
_VERSIONS = (b"FCS2.0", b"FCS3.0", b"FCS3.1", b"FCS3.2")
_MOST_TEXT_BYTES = 10**8  # the header's fields have eight digits
# These are never values, so the pairing recovers at them after a delimiter left undoubled.
_CERTAIN_KEYWORD = re.compile(
    r"\$(P\d+[A-Z]+|(BEGIN|END|NEXT)[A-Z]+|TOT|PAR|MODE|DATATYPE|BYTEORD|TIMESTEP|CYT)"
    r"|\$SPILL(OVER)?"
)
# These may also name a tube or a channel, so they are certain only before a matrix's size.
_BARE_SPILLOVER = ("SPILL", "SPILLOVER")
_MATRIX_SIZE = re.compile(r"\s*\d+\s*,")


class Span(NamedTuple):
    """The first and last byte of a segment."""

    first: int
    last: int


@dataclass(frozen=True)
class Keywords:
    """`values` has its keys in capitals, and none that is empty.

    `remarks` collects what the user should hear about the reading of this file.
    """

    path: Path
    values: dict[str, str]
    text: Span
    data: Span
    remarks: list[str] = field(default_factory=list)

    def get(self, key: str, default: str | None = None) -> str:
        if (value := self.values.get(key, default)) is None:
            raise fault(self.path, f"the keyword {key} is missing")
        return value

    def number(self, key: str, default: float | None = None) -> float:
        """Raises if there is no number, unless a default is given and no digit is."""
        if default is not None and not re.search(r"\d", self.get(key, "")):
            return default
        value = _to_float(self.get(key).replace(",", "."))  # in the operator's locale
        if not math.isfinite(value):
            raise fault(self.path, f"{key} is {quoted(self.get(key))}, which is not a number")
        return value

    def span(self, segment: str) -> Span:
        return Span(*(int(self.number(f"${end}{segment}", 0)) for end in ("BEGIN", "END")))

    def limit(self, channel: int) -> float:
        """A channel's $PnR, or NaN: only logarithmic integers cannot do without."""
        text = self.get(f"$P{channel}R", "")
        in_thousands = re.fullmatch(r"\s*[1-9]\d{0,2}(,(?!000\s*$)\d{3})+\s*", text)
        value = _to_float(text.replace(",", "" if in_thousands else "."))
        return value if 0 < value < math.inf else math.nan


def read_keywords(path: Path) -> Keywords:
    with path.open("rb") as file:
        header = file.read(HEADER_BYTES)
        if not header.startswith(_VERSIONS):
            raise fault(path, "the file does not begin as FCS 2.0 to 3.2 does")
        # Offsets too large for their field are zero or blank.
        fields = [header[start : start + 8].strip() for start in range(10, 42, 8)]
        offsets = [int(digits) if digits.isdigit() else 0 for digits in fields]
        text, data = Span(*offsets[:2]), Span(*offsets[2:])
        size = path.stat().st_size
        if not HEADER_BYTES <= text.first < text.last <= size:
            raise fault(path, "the file is cut short, or its header is damaged")
        primary = _read_segment(file, text)
        keywords = Keywords(path, _pairs(primary, primary[0]), text, data)
        extra = keywords.span("STEXT")
        if 0 < extra.first < extra.last <= min(size, extra.first + _MOST_TEXT_BYTES):
            for key, value in _pairs(_read_segment(file, extra), primary[0]).items():
                keywords.values.setdefault(key, value)
    return keywords


def _read_segment(file: BinaryIO, span: Span) -> str:
    file.seek(span.first)
    content = file.read(span.last + 1 - span.first)
    try:
        return content.decode()
    except UnicodeDecodeError:  # only version 3.1 prescribes UTF-8
        return content.decode("latin-1")


def _pairs(segment: str, delimiter: str) -> dict[str, str]:
    """A doubled delimiter stands for itself in a value, and for an empty value after a keyword."""
    mark = re.escape(delimiter)
    values: dict[str, str] = {}
    key = None
    for found in re.finditer(f"([^{mark}]+)({mark}*)", segment):
        piece, marks = found.groups()
        name, escaped, odd = piece.strip().upper(), delimiter * (len(marks) // 2), len(marks) % 2
        opens_matrix = name in _BARE_SPILLOVER and _MATRIX_SIZE.match(segment, found.end())
        if key is None or opens_matrix or _CERTAIN_KEYWORD.fullmatch(name):
            key = name if odd else None
            if odd:
                values[name] = escaped
        else:
            values[key] += piece + escaped
            key = None if odd else key
    return {key: text for key, value in values.items() if (text := value.strip("\0 \t\r\n"))}


def _to_float(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
