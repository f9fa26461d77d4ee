"""Write results whole or not at all, with users' text kept as text."""

from __future__ import annotations

import csv
import gzip
import io
import json
import math
import os
import re
import secrets
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pydantic_core
from numpy.typing import ArrayLike

from monge._base.checks import as_points
from monge.io._errors import AnyPath
from monge.io._text import is_packed
from monge.io.tables._parsing.numbers import is_number

_CELLS_AT_ONCE = 500_000
_DEVICE_NAME = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)


@contextmanager
def atomic_path(path: AnyPath) -> Iterator[Path]:
    """Yield a hidden name with the same suffix, to be renamed to `path` if the block succeeds."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise FileExistsError(f"{path} exists and is not a plain file")
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".partial-{secrets.token_hex(8)}{Path(path).suffix}")
    try:
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        if target.exists():
            temporary.chmod(target.stat().st_mode)
        temporary.replace(target)
    except OSError as error:
        # A write to an open file, as on a full disk, names no path, and the hidden one says little.
        if error.filename is None or Path(error.filename) == temporary:
            raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from error
        raise
    finally:
        temporary.unlink(missing_ok=True)


def refuse_overwriting(out: Path, *inputs: Path) -> None:
    for source in inputs:
        if out.is_file() and source.is_file() and out.samefile(source):
            raise ValueError(f"writing {out} would overwrite the input {source}")


def write_text(path: AnyPath, text: str) -> None:
    with _whole_text(path) as file:
        file.write(text)


def write_json(path: AnyPath, data: Any) -> None:
    write_text(path, json.dumps(to_json(data), indent=2, ensure_ascii=False) + "\n")


def to_json(data: Any) -> Any:
    """Plain values for strict JSON, in which NaN and infinity become null."""
    if isinstance(data, np.ndarray | np.generic):
        data = data.tolist()
    if isinstance(data, Mapping):
        return {to_json(key): to_json(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [to_json(value) for value in data]
    if isinstance(data, float) and not math.isfinite(data):
        return None
    return os.fspath(data) if isinstance(data, os.PathLike) else data


def write_table(frame: pd.DataFrame, path: AnyPath) -> None:
    """Write CSV without the index. No cell becomes a formula when a spreadsheet opens it."""
    separator = "\t" if os.fspath(path).lower().removesuffix(".gz").endswith(".tsv") else ","
    frame, header = frame.copy(deep=False), [_cell(name, separator) for name in frame.columns]
    texts = header.copy()
    for position, dtype in enumerate(frame.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            codes, values = pd.factorize(frame.iloc[:, position])
            cells = [_cell(value, separator) for value in values]
            frame.isetitem(position, np.array([*cells, ""], dtype=object)[codes])
            texts += cells
    # Without the mark, Excel reads accents in its local code page.
    encoding = "utf-8" if all(map(str.isascii, texts)) else "utf-8-sig"
    with _whole_text(path, encoding) as file:
        step = _CELLS_AT_ONCE // max(frame.shape[1], 1) + 1
        blocks = (_rows(frame.iloc[start : start + step]) for start in range(0, len(frame), step))
        for rows in chain([[header]], blocks):
            # Not by the csv module, which would look at every digit. A lone gap is no blank line.
            file.writelines((separator.join(row) or '""' * len(row)) + "\r\n" for row in rows)


def _cell(value: Any, separator: str) -> str:
    csv.writer(line := io.StringIO(), delimiter=separator).writerow([_inert(value), ""])
    return line.getvalue().removesuffix(f"{separator}\r\n")


def _rows(frame: pd.DataFrame) -> list[list[str]]:
    is_real = np.array([dtype == np.float64 for dtype in frame.dtypes], bool)
    cells, numbers = np.empty(frame.shape, object), frame.loc[:, is_real].to_numpy(np.float64)
    cells[:, ~is_real] = np.frompyfunc(str, 1, 1)(
        frame.loc[:, ~is_real].to_numpy(object, na_value="")
    )
    texts = np.array(_digits(numbers), object).reshape(numbers.shape)
    texts[np.isinf(numbers)] = list(map(str, numbers[np.isinf(numbers)]))
    texts[np.isnan(numbers)] = ""
    cells[:, is_real] = texts
    return list(cells.tolist())


def _digits(numbers: np.ndarray) -> list[str]:
    """The shortest text that reads back as each finite number, ten times as fast as by `repr`."""
    text = pydantic_core.to_json(numbers.ravel().tolist()).decode()
    return text[1:-1].split(",") if numbers.size else []


@contextmanager
def whole_file(path: AnyPath) -> Iterator[BinaryIO | gzip.GzipFile]:
    """Written whole or not at all, and packed if its name says so."""
    with atomic_path(path) as temporary, temporary.open("wb") as file:
        if not is_packed(temporary):
            yield file
            return
        # Without a name or a time inside, equal results give equal bytes.
        with gzip.GzipFile("", "wb", fileobj=file, mtime=0) as packed:
            yield packed


@contextmanager
def _whole_text(path: AnyPath, encoding: str = "utf-8") -> Iterator[io.TextIOWrapper]:
    # A file name that is not valid Unicode must not cost the whole output.
    with (
        whole_file(path) as file,
        io.TextIOWrapper(file, encoding, "backslashreplace", newline="") as text,
    ):
        yield text


def _inert(cell: Any) -> Any:
    if not isinstance(cell, str) or is_number(cell):
        return cell
    # Where the semicolon separates, a spreadsheet starts a new cell after each one.
    return re.sub(r"(^|;)(?=\s*[=+@-])", r"\1'", cell)


def write_tps(path: AnyPath, names: Sequence[str], configurations: Iterable[ArrayLike]) -> None:
    """Write corresponding points in two or three dimensions, as morphometrics programs read."""
    shapes = [as_points(points, "configurations") for points in configurations]
    if len(shapes) != len(names):
        raise ValueError(f"there are {len(names)} names for {len(shapes)} configurations")
    with _whole_text(path) as file:
        for name, points in zip(names, shapes, strict=True):
            if points.shape != shapes[0].shape or points.shape[1] not in (2, 3):
                raise ValueError("configurations must share one shape, (k, 2) or (k, 3)")
            lines = [f"{'LM3' if points.shape[1] == 3 else 'LM'}={len(points)}"]
            lines += map(" ".join, zip(*map(_digits, points.T), strict=True))
            # Readers split at spaces and look for keywords, such as LM=, anywhere in a line.
            lines.append("ID=" + re.sub(r"[\s=]", "_", name))
            file.write("\n".join(lines) + "\n")


def safe_filename(text: str) -> str:
    """A name for one file that is valid on every system. Different texts may give one name."""
    name = re.sub(r"[^\w.+-]+", "_", unicodedata.normalize("NFC", text))
    name = name.encode()[:120].decode(errors="ignore").lstrip("._+-").rstrip("._") or "unnamed"
    return f"_{name}" if _DEVICE_NAME.match(name) else name
