"""Flags that several commands share."""

import re
from typing import Annotated, Any

import typer

FILES = "Reading files"
PREPARATION = "Preparing clouds (the preset chooses what is not given)"


def option(help: str, *names: str, panel: str | None = None, metavar: str | None = None) -> Any:
    return typer.Option(
        *names, help=help, rich_help_panel=panel, metavar=metavar, show_default=False
    )


def split_names(text: str | None) -> tuple[str, ...]:
    """A name that holds a comma stands in double quotes."""
    found = re.findall(r'\s*"([^"]*,[^"]*)"\s*(?=,|$)|([^,]+)', text or "")
    return tuple(name for quoted, plain in found if (name := (quoted or plain).strip()))


Json = Annotated[bool, option("Print the summary alone, as JSON.", "--json")]
Seed = Annotated[int, option("Seed for every random choice; 0 by default.", metavar="N")]
Device = Annotated[str, option("A PyTorch device, such as cuda; cpu by default.", metavar="NAME")]
SkipBad = Annotated[
    bool, option("Go on without files that cannot be used.", "--skip-bad", panel=FILES)
]
Sample = Annotated[
    str | None,
    option(
        "Read a CSV, Parquet or .h5ad table, a cloud for each value here.",
        panel=FILES,
        metavar="COLUMN",
    ),
]
Encoding = Annotated[
    str | None, option("For text that is not UTF-8, UTF-16 or Windows-1252.", panel=FILES)
]
Decimal = Annotated[
    str | None,
    option("The decimal mark of tables of points, if in doubt.", panel=FILES, metavar=".|,"),
]
Sheet = Annotated[
    str | None,
    option("The sheet of an Excel workbook, by name or number.", panel=FILES, metavar="NAME"),
]
Compensate = Annotated[bool, option("Apply FCS spillover matrices; on by default.", panel=FILES)]
Invert = Annotated[bool | None, option("Let an image's dark pixels carry the mass.", panel=FILES)]
Points = Annotated[
    int | None, option("Most points kept of a cloud.", panel=PREPARATION, metavar="N")
]
Channels = Annotated[
    str | None, option("Columns to keep, by name or stain.", panel=PREPARATION, metavar="A,B")
]
DropChannels = Annotated[
    str | None, option("Further columns to leave out.", panel=PREPARATION, metavar="A,B")
]
Cofactor = Annotated[
    float | None, option("Take arcsinh(x / C); 0 for none.", panel=PREPARATION, metavar="C")
]
