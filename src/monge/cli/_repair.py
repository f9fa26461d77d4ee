"""`monge repair`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from monge.cli import _flags as flags
from monge.cli._terminal import say, say_json, say_table

Settings = list[str] | None


def repair(
    table: Annotated[Path, typer.Argument(help="A table with a header.")],
    left: Annotated[str, flags.option("The columns to hide, such as sex.", metavar="A,B")],
    right: Annotated[str, flags.option("The columns that give them away.", metavar="A,B")],
    out: Annotated[Path, flags.option("The repaired copy to write.", metavar="TABLE")],
    given: Annotated[
        str | None, flags.option("Columns that may explain a dependence.", metavar="A,B")
    ] = None,
    editable: Annotated[
        str | None, flags.option("Columns that may change; --right by default.", metavar="A,B")
    ] = None,
    bins: Annotated[
        Settings, flags.option("age=4 for quantiles, or age=30,45 for starts.", metavar="A=N")
    ] = None,
    order: Annotated[
        Settings, flags.option("The order of a column's texts.", metavar="A=LOW,MID,HIGH")
    ] = None,
    nominal: Annotated[
        str | None, flags.option("Columns whose numbers are only codes.", metavar="A,B")
    ] = None,
    weight: Annotated[
        Settings, flags.option("A factor on the cost of a column's edits.", metavar="A=W")
    ] = None,
    strength: Annotated[
        float, flags.option("The share of the repair to make; 1 by default.", metavar="T")
    ] = 1.0,
    solver: Annotated[
        str, flags.option("auto, exact, alternating, sinkhorn or map.", metavar="NAME")
    ] = "auto",
    edits: Annotated[
        Path | None, flags.option("The list of edits; beside --out by default.", metavar="CSV")
    ] = None,
    encoding: flags.Encoding = None,
    sheet: flags.Sheet = None,
    seed: flags.Seed = 0,
    as_json: flags.Json = False,
) -> None:
    """Edit a table as little as possible, so that some columns say nothing about others."""
    from monge.io._text import is_packed
    from monge.io.output._write import refuse_overwriting, write_table
    from monge.io.tables._parsing.workbook import is_workbook
    from monge.io.tables._patch import write_patched
    from monge.io.tables._table import read_table
    from monge.workflows._repair import Request, repair_table

    plain_name = out.with_suffix("") if is_packed(out) else out
    unnamed, edits = edits is None, edits or plain_name.with_suffix(".edits.csv")
    for path in (out, edits):
        refuse_overwriting(path, table)
        workbook_copy = path is out and is_workbook(table) and path.suffix.lower() == ".xlsx"
        if path.is_dir() or (path.suffix.lower().startswith(".xls") and not workbook_copy):
            raise ValueError(f"{path} must name a file of text, such as a CSV file")
    if unnamed and edits.exists() and b"line,column,before,after" not in edits.read_bytes()[:30]:
        raise ValueError(f"{edits} is not a list of edits; move it, or give --edits")
    if edits.resolve() == out.resolve():
        raise ValueError("--edits and --out must be different files")
    request = Request(
        left=flags.split_names(left),
        right=flags.split_names(right),
        given=flags.split_names(given),
        editable=flags.split_names(editable),
        nominal=flags.split_names(nominal),
        bins=_settings(bins, _bins, "--bins", "age=4 or age=30,45"),
        orders=_settings(order, flags.split_names, "--order", "size=small,medium,large"),
        weights=_settings(weight, float, "--weight", "age=2"),
        strength=strength,
        solver=solver,
        seed=seed,
    )
    cells = read_table(table, encoding=encoding, sheet=sheet, by_line=True)
    changes, summary = repair_table(cells, request)
    written = zip(changes["line"], changes["column"], changes["after"], strict=True)
    write_patched(cells, written, out, encoding=encoding, sheet=sheet)
    write_table(changes, edits)
    if as_json:
        say_json(summary | {"table": str(out), "edits": str(edits)})
        return
    say("Edited {edited_cells:,} cells in {edited_rows:,} of {rows:,} rows.".format(**summary))
    rows = [
        [stage, f"{one['observed']:.4f}", "{shuffled:.4f} ± {shuffled_sd:.4f}".format(**one)]
        for stage, one in summary["dependence"].items()
    ]
    say_table([["Dependence in nats", "observed", "by chance"], *rows], indent="  ")
    say(f"Wrote {out} and {edits}")


def _bins(text: str) -> int | list[float]:
    return int(text) if text.isdecimal() else [float(part) for part in flags.split_names(text)]


def _settings(given: Settings, parse: Callable[[str], Any], flag: str, like: str) -> dict[str, Any]:
    try:
        pairs = [text.split("=", 1) for text in given or ()]
        return {name.strip(): parse(value.strip()) for name, value in pairs}
    except ValueError:
        raise ValueError(f"{flag} takes one column at a time, as in {like}") from None
