"""`monge compare`."""

from pathlib import Path
from typing import Annotated

import typer

from monge._base.extras import require
from monge.cli import _flags as flags
from monge.cli._terminal import say, say_json


def compare(
    a: Annotated[Path, typer.Argument(help="A table or FCS file, or a folder of one a subject.")],
    b: Annotated[Path, typer.Argument(help="Another, with the same columns.")],
    out: Annotated[
        Path, flags.option("The page to write; comparison.html by default.", metavar="HTML")
    ] = Path("comparison.html"),
    page: Annotated[bool, flags.option("Write the page; on by default.")] = True,
    group: Annotated[
        str | None,
        flags.option("Rows that share a value here depend on each other.", metavar="COLUMN"),
    ] = None,
    method: Annotated[
        str, flags.option("network, the default, or ntk for its closed form.", metavar="NAME")
    ] = "network",
    permutations: Annotated[int, flags.option("999 by default.", metavar="N")] = 999,
    preset: Annotated[
        str | None,
        flags.option(
            "cytometry, the default for FCS files, or none.",
            panel=flags.PREPARATION,
            metavar="NAME",
        ),
    ] = None,
    points: flags.Points = None,
    channels: flags.Channels = None,
    drop_channels: flags.DropChannels = None,
    cofactor: flags.Cofactor = None,
    encoding: flags.Encoding = None,
    sheet: flags.Sheet = None,
    decimal: flags.Decimal = None,
    compensate: flags.Compensate = True,
    device: flags.Device = "cpu",
    seed: flags.Seed = 0,
    as_json: flags.Json = False,
) -> None:
    """Test whether two samples share a distribution, and show where they differ."""
    from monge.report._comparison import check_destination, verdict, write_comparison
    from monge.study._settings import Preparing, Reading
    from monge.workflows._comparison import compare as run

    require("torch")
    reading = Reading(
        preset=preset,
        points=points,
        channels=flags.split_names(channels) or None,
        drop_channels=flags.split_names(drop_channels),
        encoding=encoding,
        decimal=decimal,
        sheet=sheet,
        compensate=compensate,
        seed=seed,
    )
    if page:
        check_destination(out)
    comparison = run(
        (a, b),
        reading,
        Preparing(cofactor=cofactor),
        group=group,
        method=method,
        permutations=permutations,
        device=device,
    )
    if page:
        write_comparison(comparison, out)
    if as_json:
        say_json(comparison.summary | {"page": str(out) if page else None})
        return
    say(f"p = {comparison.result.pvalue:.3g}", bold=True)
    for line in verdict(comparison):
        say(line)
    if page:
        say(f"Page: {out}")
