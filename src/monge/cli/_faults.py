"""`monge faults`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from monge.cli import _flags as flags
from monge.cli._terminal import say, say_json, say_table

_OUTPUTS = ("events.csv", "faults.csv", "faults.geojson", "map.html", "summary.json")
_SHOWN = 10


def faults(
    catalogue: Annotated[Path, typer.Argument(help="A ComCat download, or a table of x and y.")],
    out: Annotated[Path, flags.option("The folder to write to.", metavar="DIR")],
    dimensions: Annotated[
        int | None,
        flags.option(
            "Search the map (2) or space (3); by default space if the map shows little.",
            metavar="N",
        ),
    ] = None,
    columns: Annotated[
        str | None,
        flags.option("East, north and perhaps depth.", panel=flags.FILES, metavar="A,B,C"),
    ] = None,
    neighbors: Annotated[
        int, flags.option("Events that fix a local direction; 15 by default.", metavar="N")
    ] = 15,
    min_events: Annotated[
        int, flags.option("The fewest events of a fault; 15 by default.", metavar="N")
    ] = 15,
    max_ratio: Annotated[
        float, flags.option("Most variance across over along; 0.15 by default.", metavar="R")
    ] = 0.15,
    max_thickness: Annotated[
        float | None, flags.option("Leave out zones that scatter more than this.", metavar="KM")
    ] = None,
    length_scale: Annotated[
        float | None, flags.option("The distance that weighs as a change of shape.", metavar="KM")
    ] = None,
    refine: Annotated[bool, flags.option("Join and follow the pieces; on by default.")] = True,
    runs: Annotated[
        int | None, flags.option("Searches to take the consensus of; 0 for one.", metavar="N")
    ] = None,
    encoding: flags.Encoding = None,
    sheet: flags.Sheet = None,
    seed: flags.Seed = 0,
    as_json: flags.Json = False,
) -> None:
    """Find the faults in an earthquake catalogue."""
    from monge.io.output._destination import staged
    from monge.io.output._write import (
        refuse_overwriting,
        to_json,
        write_json,
        write_table,
        write_text,
    )
    from monge.io.tables._catalogue import read_catalogue
    from monge.report._faults import render_faults
    from monge.workflows._faults import find_faults

    names = flags.split_names(columns)
    if columns is not None and not (len(set(names)) == len(names) in (2, 3)):
        raise ValueError("--columns must name two or three columns, such as east,north,depth")
    for flag, count in (("--neighbors", neighbors), ("--min-events", min_events)):
        if not 3 <= count <= 1000:
            raise ValueError(f"{flag} must be from 3 to 1,000, not {count}")
    if dimensions not in (None, 2, 3):
        raise ValueError(f"--dimensions must be 2 or 3, not {dimensions}")
    if runs is not None and not 0 <= runs <= 1000:
        raise ValueError(f"--runs must be from 0 to 1,000, not {runs}")
    for name in _OUTPUTS:
        refuse_overwriting(out / name, catalogue)
    settings = {
        "n_neighbors": neighbors,
        "min_samples": min_events,
        "max_ratio": max_ratio,
        "max_thickness": max_thickness,
        "length_scale": length_scale,
        "refine": refine,
        "n_runs": runs,
    }
    events = read_catalogue(catalogue, columns=names, encoding=encoding, sheet=sheet)
    with staged(out, _OUTPUTS) as folder:
        found = find_faults(events, dimensions, settings, seed)
        write_table(found.events(), folder / "events.csv")
        write_table(found.table, folder / "faults.csv")
        write_json(folder / "faults.geojson", found.geojson())
        write_json(folder / "summary.json", found.summary)
        write_text(folder / "map.html", render_faults(found, catalogue.name))
    summary = to_json(found.summary)
    if as_json:
        say_json(summary)
    else:
        _describe(summary, out)


def _describe(summary: dict[str, Any], out: Path) -> None:
    found, kind = summary["faults"], "degrees" if summary["geographic"] else "plain coordinates"
    say(f"Read {' and '.join(summary['columns'][:2])} as {kind}.")
    subject = "1 fault holds" if len(found) == 1 else f"{len(found):,} faults hold"
    say(f"{subject} {summary['on_faults']:,} of {summary['events']:,} events.")
    if summary["dimensions"] == 3:
        say("They were sought in space, with the events' depths.")
    if others := summary["left_out"]["not_earthquakes"]:
        say(f"{others:,} events are not earthquakes, and were left out.")
    names = ["fault", "events", "length", "strike", "dip", "stability"]
    rows = [["" if one[n] is None else f"{one[n]:g}" for n in names] for one in found[:_SHOWN]]
    if rows:
        say_table([names, *rows], indent="  ")
    say(f"Map: {out / 'map.html'}")
