"""Flow and mass cytometry files, FCS 2.0 to 3.1.

FlowIO reads the keywords. The events are unpacked here, since FlowIO leaves out 24-bit integers
and widens every file to float64.
"""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from pathlib import Path

import flowio
import numpy as np
from flowio.exceptions import FCSParsingError

from monge._base.checks import Floats
from monge.io._errors import fault, listed, reading

_BLOCK_EVENTS = 1 << 14


@dataclass(frozen=True)
class Sample:
    events: Floats
    channels: tuple[str, ...]
    stains: tuple[str, ...]
    instrument: str | None
    compensated: bool


def read_fcs(path: Path, *, compensate: bool) -> Sample:
    with reading(path, "FCS file"):
        text, header = _keywords(path)
        count = int(text["par"])
        if not 0 < count <= len(text):
            raise fault(path, f"$PAR promises {count} channels, which the file does not describe")
        numbers = range(1, count + 1)
        channels = tuple(text.get(f"p{n}n") or f"P{n}" for n in numbers)
        spillover = _spillover(path, text, channels) if compensate else None
        events = _events(path, text, header)
        for n, channel in zip(numbers, channels, strict=True):
            _to_linear_scale(path, events[:, n - 1], text, n, channel)
        if spillover is not None:
            _compensate(events, *spillover)
        if int(text.get("nextdata") or 0):
            warnings.warn(f"{path} holds several data sets; the first is read", stacklevel=2)
    stains = tuple(text.get(f"p{n}s", "") for n in numbers)
    return Sample(events, channels, stains, text.get("cyt") or None, spillover is not None)


def _keywords(path: Path) -> tuple[dict[str, str], dict[str, int]]:
    with path.open("rb") as file:
        if file.read(6) not in (b"FCS2.0", b"FCS3.0", b"FCS3.1"):
            raise fault(path, "the file does not begin as FCS 2.0, 3.0 or 3.1 does")
        try:
            # The header's offsets are taken on trust here, and checked in `_data_start`.
            data = flowio.FlowData(file, only_text=True, use_header_offsets=True, nextdata_offset=0)
        except (FCSParsingError, EOFError) as error:
            raise fault(path, "the file is cut short: its header promises more") from error
    text = {key.strip(): value.strip() for key, value in data.text.items()}
    if text.get("mode", "L").upper() != "L":
        raise fault(path, "the file holds histograms, not a list of events")
    return text, data.header


def _data_start(path: Path, text: dict[str, str], header: dict[str, int], row_bytes: int) -> int:
    """Where the events begin. Two places say so, and instruments often miss the end by one."""
    total = int(text["tot"])
    if total <= 0:
        raise fault(path, "the file has no events")
    spans = {
        (header["data_start"], header["data_stop"]),
        (int(text.get("begindata") or 0), int(text.get("enddata") or 0)),
    }
    needed, size = total * row_bytes, path.stat().st_size
    spare = {start: stop + 1 - start - needed for start, stop in sorted(spans) if start > 0}
    fitting = [start for start in spare if spare[start] >= -1 and start + needed <= size]
    if not fitting:
        raise fault(path, f"the file is cut short: it has no room for its {total:,} events")
    if len(fitting) > 1:
        fitting = [start for start in fitting if spare[start] <= 1]
    if len(fitting) != 1:
        raise fault(path, "the header and $BEGINDATA disagree on where the events begin")
    if spare[fitting[0]] > max(row_bytes - 1, 1):
        warnings.warn(f"{path} has room for more than the {total:,} events read", stacklevel=2)
    return fitting[0]


def _events(path: Path, text: dict[str, str], header: dict[str, int]) -> Floats:
    kind, count = text["datatype"].upper(), int(text["par"])
    if kind not in ("I", "F", "D"):
        raise fault(path, f"$DATATYPE is {kind!r}; integers and floats can be read")
    order = [int(position) for position in text["byteord"].split(",")]
    if order not in (sorted(order), sorted(order, reverse=True)):
        raise fault(path, f"the mixed byte order {text['byteord']} cannot be read")
    little = order == sorted(order)
    bits = [int(text[f"p{n + 1}b"]) for n in range(count)]
    allowed = {"F": [32], "D": [64], "I": range(8, 65, 8)}[kind]
    if any(width not in allowed for width in bits):
        raise fault(path, f"values of type {kind} and {sorted(set(bits))} bits cannot be read")
    row_bytes, total = sum(bits) // 8, int(text["tot"])
    start = _data_start(path, text, header, row_bytes)
    raw = np.fromfile(path, np.uint8, total * row_bytes, offset=start).reshape(total, row_bytes)

    if kind != "I":
        floats: Floats = raw.view("f4" if kind == "F" else "f8")
        return floats if little == np.little_endian else floats.byteswap(inplace=True)
    events = np.empty((total, count))
    for n, field in enumerate(np.split(raw, np.cumsum(bits[:-1], dtype=int) // 8, axis=1)):
        padded = np.zeros((total, 8), np.uint8)
        padded[:, : field.shape[1]] = field if little else field[:, ::-1]
        # Bits above those that the range needs may hold flags.
        limit = int(float(text[f"p{n + 1}r"]))
        used = min(bits[n], (limit - 1).bit_length()) if limit > 1 else bits[n]
        events[:, n] = padded.view("<u8")[:, 0] & np.uint64(2**used - 1)
    return events


def _to_linear_scale(path: Path, values: Floats, text: dict[str, str], n: int, name: str) -> None:
    decades, offset = map(float, text.get(f"p{n}e", "0,0").split(","))
    if decades > 0:
        limit = float(text[f"p{n}r"])
        if text["datatype"].upper() != "I" and (values.min() < 0 or values.max() > limit):
            raise fault(path, f"channel {name!r} is marked logarithmic but leaves its range")
        # The standard reads the common but invalid offset 0 as 1.
        values[:] = (offset or 1.0) * 10 ** (decades / limit * values.astype(np.float64))
        return
    if name.lower() == "time":
        factor = float(text.get("timestep") or 1)
    else:
        factor = 1 / (float(text.get(f"p{n}g") or 1) or 1)
    if factor not in (0, 1):
        np.multiply(values, factor, out=values, dtype=np.float64, casting="same_kind")


def _spillover(
    path: Path, text: dict[str, str], channels: tuple[str, ...]
) -> tuple[list[int], Floats] | None:
    """The channels that spill into each other, and the matrix that undoes it."""
    fields = [f.strip() for f in (text.get("spillover") or text.get("spill") or "0").split(",")]
    advice = "turn compensation off to read the file as it is"
    try:
        size = int(fields[0])
        names = fields[1 : size + 1]
        matrix = np.array(list(filter(None, fields[size + 1 :])), float).reshape(size, size)
        inverse = np.linalg.inv(matrix)
    except ValueError as error:
        raise fault(path, f"the spillover matrix is malformed or singular; {advice}") from error
    if np.array_equal(matrix, np.eye(size)):
        return None
    if not set(names) & set(channels):
        # FlowJo exports compensated channels under new names, and keeps the matrix.
        if any(f"Comp-{name}" in channels or f"<{name}>" in channels for name in names):
            return None
        by_number = {str(n): channel for n, channel in enumerate(channels, 1)}
        names = [by_number.get(name, name) for name in names]
    if unknown := [name for name in names if channels.count(name) != 1 or names.count(name) > 1]:
        cause = f"the spillover matrix names {listed(unknown)}, missing or repeated in the file"
        raise fault(path, f"{cause}; {advice}")
    return [channels.index(name) for name in names], inverse


def _compensate(events: Floats, columns: list[int], inverse: Floats) -> None:
    for start in range(0, len(events), _BLOCK_EVENTS):
        block = events[start : start + _BLOCK_EVENTS]
        block[:, columns] = block[:, columns] @ inverse
