"""The DATA segment of an FCS file: where it lies, and the numbers that it stores."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from monge._base.checks import Floats
from monge.io._errors import fault, quoted
from monge.io.clouds._fcs_keywords import HEADER_BYTES, Keywords, Span

_BITS = {"F": [32], "D": [64], "I": range(1, 65)}
_CHECKSUM_BYTES = 8


class Field(NamedTuple):
    """How a channel is stored. `kind` is I, F or D, and `limit` its $PnR."""

    kind: str
    bits: int
    limit: float

    @property
    def size(self) -> int:
        return math.ceil(self.bits / 8)


def read_fields(keywords: Keywords) -> list[Field]:
    path, count = keywords.path, int(keywords.number("$PAR"))
    if keywords.get("$MODE", "L").upper() != "L":
        raise fault(path, "the file holds histograms, not a list of events")
    if not 0 < count <= len(keywords.values):
        raise fault(path, f"$PAR promises {count} channels, which the file does not describe")
    fields = []
    for n in range(1, count + 1):
        kind = keywords.get(f"$P{n}DATATYPE", keywords.get("$DATATYPE")).upper()
        if kind not in _BITS:
            raise fault(path, f"$DATATYPE is {quoted(kind)}; integers and floats can be read")
        if (bits := int(keywords.number(f"$P{n}B"))) not in _BITS[kind]:
            raise fault(path, f"values of type {kind} and {bits} bits cannot be read")
        fields.append(Field(kind, bits, keywords.limit(n)))
    return fields


def read_events(keywords: Keywords, fields: Sequence[Field]) -> Floats:
    """As stored. Float32 stays float32, and is not copied."""
    little, sizes = _is_little_endian(keywords), [field.size for field in fields]
    start, total = _locate(keywords, fields)
    raw = np.fromfile(keywords.path, np.uint8, total * sum(sizes), offset=start).reshape(total, -1)
    if {field.kind for field in fields} in ({"F"}, {"D"}):
        floats: Floats = raw.view(f"f{sizes[0]}")
        return floats if little == np.little_endian else floats.byteswap(inplace=True)
    events = np.empty((total, len(fields)))
    stored = np.split(raw, np.cumsum(sizes)[:-1], axis=1)
    for column, field, digits in zip(events.T, fields, stored, strict=True):
        column[:] = _unpack(digits, field, "<" if little else ">")
    return events


def _is_little_endian(keywords: Keywords) -> bool:
    text = keywords.get("$BYTEORD")
    order = list(filter(str.isdigit, text))
    if not order or order not in (sorted(order), sorted(order, reverse=True)):
        raise fault(keywords.path, f"the byte order {quoted(text)} cannot be read")
    return order == sorted(order)


def _unpack(digits: NDArray[np.uint8], field: Field, order: str) -> NDArray[np.number]:
    if field.kind != "I":
        return digits.view(f"{order}f{field.size}")[:, 0]
    if field.size not in (1, 2, 4, 8):
        zeros = (0, 8 - field.size) if order == "<" else (8 - field.size, 0)
        digits = np.pad(digits, [(0, 0), zeros])
    # Bits above those that the range needs may hold flags.
    needed = (math.ceil(field.limit) - 1).bit_length() if field.limit > 1 else field.bits
    return digits.view(f"{order}u{digits.shape[1]}")[:, 0] & (2 ** min(needed, field.bits) - 1)


def _locate(keywords: Keywords, fields: Sequence[Field]) -> tuple[int, int]:
    """The first byte of the events, and their number.

    The header and the keywords each give a span. Missing its end by one is too common to mention.
    """
    path, row_bytes = keywords.path, sum(field.size for field in fields)
    spans = [span for span in (keywords.data, keywords.span("DATA")) if span.first >= HEADER_BYTES]
    if not spans:
        raise fault(path, "the file does not say where its events begin")
    # Version 2.0 need not count its events.
    total = int(keywords.number("$TOT", (spans[0].last + 1 - spans[0].first) // row_bytes))
    if total <= 0:
        raise fault(path, "the file has no events")
    needed = total * row_bytes
    possible = [span for span in spans if _has_room(keywords, span, needed)]
    exact = [span for span in possible if abs(span.last + 1 - span.first - needed) <= 1]
    if not exact and (odd := sorted({field.bits for field in fields if field.bits % 8})):
        raise fault(path, f"values of {odd} bits can be read only if each fills whole bytes")
    if not possible:
        raise fault(path, f"the file is cut short: it has no room for its {total:,} events")
    start = _choose_start(keywords, {span.first for span in exact or possible}, needed)
    spare = [span.last + 1 - start - needed for span in spans]
    if min(spare) >= max(row_bytes, 2):
        keywords.remarks.append(f"it has room for more than the {total:,} events read")
    elif any(span.first != start for span in spans) or max(map(abs, spare)) > row_bytes:
        keywords.remarks.append("its offsets disagree, so the events were found by their number")
    return start, total


def _has_room(keywords: Keywords, span: Span, needed: int) -> bool:
    end, text = span.first + needed, keywords.text
    left_over = keywords.path.stat().st_size - end
    if left_over < 0 or (span.first < text.last and end > text.first):
        return False
    # Past a span that is too short may lie another segment, which must not be read as events.
    return not span.first < span.last < end - 2 or left_over in (0, _CHECKSUM_BYTES)


def _choose_start(keywords: Keywords, starts: set[int], needed: int) -> int:
    """Of two starts, the one right after the keywords, unless the other ends with the file."""
    if len(starts) == 1:
        return min(starts)
    following = keywords.text.last + 1
    if following in starts and keywords.path.stat().st_size - needed not in starts - {following}:
        return following
    raise fault(keywords.path, "the header and $BEGINDATA disagree on where the events begin")
