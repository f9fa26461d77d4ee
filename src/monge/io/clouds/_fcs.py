"""Flow and mass cytometry files, FCS 2.0 to 3.2: from stored numbers to measurements."""

from __future__ import annotations

import math
import re
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from monge._base.checks import Floats
from monge.io._errors import fault, listed, quoted
from monge.io.clouds._fcs_events import Field, read_events, read_fields
from monge.io.clouds._fcs_keywords import Keywords, read_keywords

_BLOCK_EVENTS = 1 << 14
_SPILLOVER_KEYS = ("$SPILLOVER", "SPILL", "$SPILL", "SPILLOVER")
_COMPENSATED_NAMES = ("Comp-{}", "FJComp-{}", "<{}>")


@dataclass(frozen=True)
class Acquisition:
    """`ranges` holds the top of each channel's scale in the units of `events`, or NaN."""

    events: Floats
    channels: tuple[str, ...]
    stains: tuple[str, ...]
    ranges: tuple[float, ...]
    instrument: str | None
    compensated: bool
    transformed: bool


def read_fcs(path: Path, *, compensate: bool) -> Acquisition:
    keywords = read_keywords(path)
    fields = read_fields(keywords)
    numbers = range(1, len(fields) + 1)
    channels = tuple(keywords.get(f"$P{n}N", f"P{n}") for n in numbers)
    stains = tuple(keywords.get(f"$P{n}S", "") for n in numbers)
    # flowCore leaves the instrument's keywords in, though they no longer describe the values.
    transformed = keywords.get("TRANSFORMATION", "").lower() == "custom"
    spillover = _spillover(keywords, channels) if compensate and not transformed else None
    ranges = [math.nan] * len(fields)
    with np.errstate(all="ignore"):  # NaN and infinity are reported with their channel
        events = read_events(keywords, fields)
        if transformed:
            keywords.remarks.append("it was transformed in R, so its values are taken as stored")
        else:
            ranges = [_linearize(events[:, n - 1], keywords, n, fields[n - 1]) for n in numbers]
        if spillover is not None:
            _compensate(events, *spillover)
    if keywords.number("$NEXTDATA", 0):
        keywords.remarks.append("it holds several data sets, and the first is read")
    if keywords.remarks:
        warnings.warn(f"{path}: {'; '.join(dict.fromkeys(keywords.remarks))}", stacklevel=2)
    instrument = keywords.values.get("$CYT")
    compensated = spillover is not None
    return Acquisition(
        events, channels, stains, tuple(ranges), instrument, compensated, transformed
    )


def _linearize(values: Floats, keywords: Keywords, n: int, field: Field) -> float:
    """Undo channel n's amplifier in place, and return the top of its scale."""
    decades, offset = _amplification(keywords, n)
    if decades and field.kind != "I":
        keywords.remarks.append("floats marked as logarithmic are taken as stored")
        return math.nan
    if decades:
        if math.isnan(field.limit):
            raise fault(keywords.path, f"channel {n} is logarithmic, but $P{n}R gives no range")
        values[:] = offset * 10 ** (decades / field.limit * values)
        return float(offset * np.power(10, decades))
    if keywords.get(f"$P{n}N", "").lower() == "time":
        factor = keywords.number("$TIMESTEP", 1) or 1
    else:
        factor = 1 / (keywords.number(f"$P{n}G", 1) or 1)
    if factor != 1:
        np.multiply(values, factor, out=values, dtype=np.float64, casting="same_kind")
    return field.limit * factor


def _amplification(keywords: Keywords, n: int) -> tuple[float, float]:
    """The decades of a logarithmic scale, which are 0 for a linear one, and its lowest value."""
    text = keywords.get(f"$P{n}E", "0,0")
    numbers = re.findall(r"\d*\.?\d+(?:[eE][+-]?\d+)?", text) or ["0"]
    if len(numbers) == 4:  # with decimal commas
        numbers = [".".join(numbers[:2]), ".".join(numbers[2:])]
    try:
        decades, offset = map(float, numbers if len(numbers) > 1 else [*numbers, "0"])
    except ValueError:
        raise fault(keywords.path, f"$P{n}E is {quoted(text)}, not two numbers") from None
    return decades, offset or 1.0  # the standard reads the common but invalid offset 0 as 1


def _spillover(keywords: Keywords, channels: tuple[str, ...]) -> tuple[list[int], Floats] | None:
    """The channels that spill into each other, and the matrix that undoes it."""
    text = next(filter(None, map(keywords.values.get, _SPILLOVER_KEYS)), "0")
    count, *cells = (cell.strip() for cell in text.split(","))
    advice = "turn compensation off to read the file as it is"
    try:
        size = int(count)
        names, entries = cells[:size], list(filter(None, cells[size:]))
        if names and not entries:
            keywords.remarks.append("its spillover matrix has no numbers, so none is applied")
            return None
        matrix = np.array(entries, float).reshape(size, size)
        inverse = np.linalg.inv(matrix)
    except (ValueError, OverflowError) as error:
        cause = f"the spillover matrix is malformed or singular; {advice}"
        raise fault(keywords.path, cause) from error
    absent = set(names) - set(channels)
    # FlowJo exports compensated channels under new names, and keeps the matrix.
    exported = any(form.format(name) in channels for name in absent for form in _COMPENSATED_NAMES)
    if exported or np.array_equal(matrix, np.eye(size)):
        return None
    if absent == set(names):
        by_number = {str(n): channel for n, channel in enumerate(channels, 1)}
        names = [by_number.get(name, name) for name in names]
    if unknown := [name for name in names if channels.count(name) != 1 or names.count(name) > 1]:
        cause = f"the spillover matrix names {listed(unknown)}, missing or repeated in the file"
        raise fault(keywords.path, f"{cause}; {advice}")
    return [channels.index(name) for name in names], inverse


def _compensate(events: Floats, columns: list[int], inverse: Floats) -> None:
    for start in range(0, len(events), _BLOCK_EVENTS):
        block = events[start : start + _BLOCK_EVENTS]
        block[:, columns] = block[:, columns] @ inverse
