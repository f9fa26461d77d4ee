"""Split one table into its samples, on disk, and find what it says about each."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from monge._base.progress import track
from monge.io._errors import fault, listed, quoted
from monge.io._text import folded
from monge.io.tables._long_tables import read_blocks
from monge.io.tables._parsing.numbers import (
    AmbiguousNumberError,
    decimal_mark,
    is_missing,
    is_number,
    to_number,
)
from monge.io.tables._parsing.rows import names_the_rows
from monge.io.tables._table import find_column

# Beside measurements, a table of all samples often has such a column, or a first with no name.
_NAMES_A_CELL = re.compile(r"column 1|(cell|event|row)?[ _.]?(id|index)", re.IGNORECASE)


@dataclass(frozen=True)
class Samples:
    """Sample i is the float64 rows of `files[i]`, with a column for each of `numeric`.

    `facts` has a row for each sample, and as text the columns that are constant within every one.
    If a column is coded, the rows end with one more number, an index into `levels`. `owners` says
    for each row of the table which sample it went to.
    """

    names: list[str]
    files: list[Path]
    numeric: tuple[str, ...]
    channels: tuple[str, ...]
    facts: pd.DataFrame
    ignored: list[str]
    levels: tuple[str, ...] | None
    owners: NDArray[np.unsignedinteger]


def split_samples(
    path: Path,
    sample: str,
    scratch: Path,
    *,
    most: int,
    labels: Mapping[str, str] | None = None,
    wanted: Sequence[str] = (),
    unwanted: Sequence[str] = (),
    coded: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    representation: str | None = None,
    blocks: Iterator[pd.DataFrame] | None = None,
) -> Samples:
    """`labels` must be constant within each sample, and `wanted` are channels even if they are.

    Each of `labels` comes with the keyword that names it.
    The column `coded` is no channel, and is kept as codes of its distinct texts.
    Given `blocks` take the place of the file's, and `path` then only names them.
    """
    splitter = None
    blocks = blocks or read_blocks(
        path, encoding=encoding, decimal=decimal, sheet=sheet, representation=representation
    )
    for block in track(blocks, description="Splitting the table"):
        splitter = splitter or _Splitter(path, block, sample, labels or {}, coded, decimal)
        splitter.add(block, scratch, most)
    if splitter is None:
        raise fault(path, "the table has no rows")
    return splitter.result(scratch, wanted, unwanted)


class _Splitter:
    def __init__(
        self,
        path: Path,
        block: pd.DataFrame,
        sample: str,
        labels: Mapping[str, str],
        coded: str | None,
        mark: str | None,
    ) -> None:
        header = pd.DataFrame(columns=block.columns)
        header.attrs["path"] = str(path)
        self.path, self.mark, self.delimiter = path, mark, block.attrs.get("delimiter")
        self.sample = find_column(header, sample, "sample")
        self.labels = [find_column(header, name, keyword) for name, keyword in labels.items()]
        self.coded = None if coded is None else find_column(header, coded, "cell_type")
        self.declared = [name for name in block.attrs.get("channels", []) if name != self.coded]
        taken = {self.sample, self.coded, *self.declared}
        self.others = [name for name in block.columns if name not in taken]
        self.numeric = self.declared or [
            name
            for name in self.others
            if name not in self.labels
            and not (names_the_rows(name) or _NAMES_A_CELL.fullmatch(name))
            and self._is_numeric(block[name])
        ]
        self.codes: dict[str, int] = {}
        self.levels: dict[str, int] = {}
        self.owners: list[NDArray[np.unsignedinteger]] = []
        self.firsts: dict[str, list[str]] = {name: [] for name in self.others}  # while constant
        # The last value in each sample, while a column counts the sample's rows.
        self.counters = {name: np.empty(0) for name in self.numeric if not self.declared}
        self.flaws: dict[str, str] = {}

    def add(self, block: pd.DataFrame, scratch: Path, most: int) -> None:
        block.attrs = {}
        local, names = as_text(block[self.sample])
        if "" in names:
            place = self._place(block.index[np.argmax(local == names.index(""))])
            raise fault(self.path, f"{place} has nothing in column {quoted(self.sample)}")
        known = len(self.codes)
        codes = _encode(names, self.codes)[local]
        self.owners.append(codes.astype(np.min_scalar_type(len(self.codes))))
        if len(self.codes) > most:
            raise fault(self.path, f"column {quoted(self.sample)} has over {most:,} samples")
        present, firsts, counts = np.unique(codes, return_index=True, return_counts=True)
        for name in list(self.firsts):
            self._follow(block[name], codes, firsts[present >= known])
        values = np.empty((len(block), len(self.numeric)))
        for column, name in zip(values.T, self.numeric, strict=True):
            column[:] = self._numbers(block[name])
        order = np.argsort(codes, kind="stable")
        values, starts = values[order], counts.cumsum() - counts
        for column, name in zip(values.T, self.numeric, strict=True):
            if name in self.counters:
                lasts = np.append(self.counters.pop(name), [-np.inf] * (len(self.codes) - known))
                before = np.roll(column, 1)
                before[starts], lasts[present] = lasts[present], column[starts + counts - 1]
                if (column > before).all() and (column == column.round()).all():
                    self.counters[name] = lasts
        if self.coded is not None:
            local, names = as_text(block[self.coded])
            values = np.c_[values, _encode(names, self.levels)[local][order]]
        parts = np.split(values, starts[1:])
        for code, part in zip(present, parts, strict=True):
            with (scratch / str(code)).open("ab") as file:
                file.write(part.tobytes())

    def result(self, scratch: Path, wanted: Sequence[str], unwanted: Sequence[str]) -> Samples:
        asked, dropped = set(map(folded, wanted)), set(map(folded, unwanted))
        channels = [
            name
            for name in self.numeric
            if folded(name) in asked | dropped or not (name in self.firsts or name in self.counters)
        ]
        if not channels:
            flaws = "".join(f"; {flaw}" for flaw in self.flaws.values())
            raise fault(self.path, f"no column of numbers varies within a sample{flaws}")
        for name in channels:
            if name in self.flaws and folded(name) in (asked or {folded(name)}) - dropped:
                raise fault(self.path, f"{self.flaws[name]}; mend it, or give `channels`")
        names = sorted(self.codes)
        order = [self.codes[name] for name in names]
        facts = pd.DataFrame({self.sample: list(self.codes), **self.firsts}, dtype=object)
        facts = facts.iloc[order].reset_index(drop=True)
        empty = [name for name in self.firsts if name not in self.labels and not facts[name].any()]
        facts = facts.drop(columns=[*channels, *empty], errors="ignore")
        facts.attrs.update(path=str(self.path), delimiter=self.delimiter or "")
        ignored = [name for name in self.others if name not in {*channels, *self.firsts}]
        files = [scratch / str(code) for code in order]
        levels = None if self.coded is None else tuple(self.levels)
        places = np.argsort(order).astype(np.min_scalar_type(len(order)))
        owners = places[np.concatenate(self.owners)]
        layout = tuple(self.numeric), tuple(channels)
        return Samples(names, files, *layout, facts, ignored, levels, owners)

    def _place(self, index: object) -> str:
        return f"{'row' if self.delimiter is None else 'line'} {index}"

    def _is_numeric(self, column: pd.Series) -> bool:
        if self.delimiter is None:
            return pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column)
        cells = [cell.strip() for cell in column.iloc[:1000] if not is_missing(cell.strip())]
        return 2 * sum(map(is_number, cells)) > len(cells)

    def _follow(self, column: pd.Series, codes: NDArray[np.intp], new: NDArray[np.intp]) -> None:
        """Keep each sample's value, until one sample has two."""
        name, (local, distinct) = str(column.name), as_text(column)
        texts, firsts = np.array(distinct, object)[local], self.firsts[str(column.name)]
        firsts += texts[new].tolist()
        # A gap must not turn a sample's dose or age into a channel.
        allows_gaps = name in self.numeric
        for row in np.flatnonzero(np.array(firsts, object)[codes] != texts):
            code, text = codes[row], texts[row]
            if allows_gaps and is_missing(text):
                continue
            if allows_gaps and is_missing(firsts[code]):
                firsts[code] = text
            if firsts[code] == text:
                continue
            if name in self.labels:
                sample, both = list(self.codes)[code], listed([firsts[code], text])
                cause = f"sample {quoted(sample)} has two values of {quoted(name)}: {both}"
                raise fault(self.path, f"by {self._place(column.index[row])}, {cause}")
            del self.firsts[name]
            return

    def _numbers(self, column: pd.Series) -> NDArray[np.float64]:
        """NaN where a cell is no number. Words are a flaw if the column proves to be a channel."""
        if self.delimiter is None:
            return column.to_numpy(np.float64, na_value=np.nan)
        cells, name = column.tolist(), str(column.name)
        try:
            mark = self.mark = self.mark or decimal_mark(cells, self.delimiter)
        except AmbiguousNumberError as error:
            self.flaws.setdefault(name, f"in column {quoted(name)}, {error} (see `decimal`)")
            return np.full(len(cells), np.nan)
        try:
            if mark == ",":
                return np.array([c.replace(".", "?").replace(",", ".") for c in cells], np.float64)
            return np.array(cells, np.float64)
        except ValueError:
            numbers = np.array([to_number(c.strip(), mark or ".") for c in cells], np.float64)
        for line, cell in column[np.isnan(numbers)].items():
            if not is_missing(cell.strip()):
                flaw = f"{self._place(line)} has {quoted(cell)} in column {quoted(name)}"
                self.flaws.setdefault(name, flaw)
                break
        return numbers


def _encode(names: list[str], codes: dict[str, int]) -> NDArray[np.intp]:
    return np.array([codes.setdefault(name, len(codes)) for name in names])


def as_text(column: pd.Series) -> tuple[NDArray[np.intp], list[str]]:
    codes, values = pd.factorize(column, use_na_sentinel=False)
    return codes, ["" if pd.isna(v) else normalize("NFC", str(v).strip()) for v in values]
