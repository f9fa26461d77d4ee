"""Plain lines for the terminal. Nothing here reads markup or lets a control character through."""

from __future__ import annotations

import json
import sys
from collections.abc import Sequence
from typing import Any

import typer

from monge.cli._spelling import as_flags


def say(line: str = "", *, err: bool = False, bold: bool = False) -> None:
    # On Windows, output that goes to a file has a code page without most of the world's letters.
    encoding = (sys.stderr if err else sys.stdout).encoding or "utf-8"
    line = _printable(line).encode(encoding, "backslashreplace").decode(encoding)
    typer.secho(line, err=err, bold=bold or None)


def complain(kind: str, message: str) -> None:
    say(f"{kind}: {as_flags(message)}", err=True)


def say_json(summary: dict[str, Any]) -> None:
    typer.echo(json.dumps(summary, indent=2, allow_nan=False))


def say_table(rows: Sequence[Sequence[str]], *, indent: str = "", err: bool = False) -> None:
    cells = [[_printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        say((indent + "  ".join(padded)).rstrip(), err=err)


def _printable(text: str) -> str:
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
