"""`monge label`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from monge.cli import _flags as flags
from monge.cli._terminal import say, say_json, say_table


def _column(help: str, metavar: str = "COLUMN") -> Any:
    return flags.option(help, panel=flags.FILES, metavar=metavar)


def label(
    edges: Annotated[Path, typer.Argument(help="A table of edges, or a row of features a node.")],
    out: Annotated[Path, flags.option("The table of all nodes to write.", metavar="CSV")],
    labels: Annotated[
        Path | None,
        typer.Argument(help="Nodes and their known labels, unless the features have them."),
    ] = None,
    method: Annotated[
        str | None,
        flags.option(
            "auto (the default), conductance, stiefel, poisson or laplace.", metavar="NAME"
        ),
    ] = None,
    p: Annotated[
        float | None, flags.option("From 1 to inf; 2 by default.", "--p", metavar="P")
    ] = None,
    heat_time: Annotated[
        float | None, flags.option("Diffuse the labels for this long first.", metavar="T")
    ] = None,
    sizes: Annotated[
        str | None,
        flags.option("Counts or shares of the classes, or a table of them.", metavar="A=N,B=N"),
    ] = None,
    slack: Annotated[
        float | None,
        flags.option("How far off a size may be: nodes, or a share below 1.", metavar="N"),
    ] = None,
    suggest: Annotated[int, flags.option("Name this many nodes to label next.", metavar="N")] = 0,
    features: Annotated[
        bool | None, flags.option("Whether EDGES holds features instead.", panel=flags.FILES)
    ] = None,
    ends: Annotated[str | None, _column("The two columns of an edge's nodes.", "A,B")] = None,
    weight: Annotated[str | None, _column("The column of the edges' affinities.")] = None,
    header: Annotated[
        bool | None, flags.option("Whether EDGES starts with names.", panel=flags.FILES)
    ] = None,
    target: Annotated[str | None, _column("The column that holds the labels.")] = None,
    encoding: flags.Encoding = None,
    sheet: Annotated[
        str | None, _column("The sheet of a workbook, or those of EDGES and LABELS.", "NAME[,NAME]")
    ] = None,
    seed: Annotated[
        int, flags.option("Changes nothing: the result is not random.", metavar="N")
    ] = 0,
    as_json: flags.Json = False,
) -> None:
    """Label all nodes of a graph, or rows of a table, from a few."""
    from monge.io.output._write import refuse_overwriting, write_table
    from monge.workflows._labelling import Request, label_graph
    from monge.workflows._networks import Files

    refuse_overwriting(out, edges, labels or edges, Path((sizes or "")[:255]))
    if ends is not None and len(set(flags.split_names(ends))) != 2:
        raise ValueError("--ends must name two columns, such as source,target")
    sheets = flags.split_names(sheet) or (None,)
    if len(sheets) > 2:
        raise ValueError("--sheet must name one sheet, or two such as edges,labels")
    if suggest < 0:
        raise ValueError(f"--suggest must not be negative, but is {suggest}")
    if slack is not None and slack.is_integer():
        slack = int(slack)
    settings = {"p": p, "heat_time": heat_time, "size_slack": slack}
    files = Files(
        edges=edges,
        labels=labels,
        features=features,
        ends=flags.split_names(ends),
        weight=weight,
        header=header,
        target=target,
        encoding=encoding,
        edges_sheet=sheets[0],
        labels_sheet=sheets[-1],
    )
    method = method or ("auto" if p is None and heat_time is None else "conductance")
    given = {name: value for name, value in settings.items() if value is not None}
    table, summary = label_graph(Request(files, method, given, sizes, suggest))
    write_table(table, out)
    if as_json:
        say_json(summary)
    else:
        _describe(summary, out)


def _describe(summary: dict[str, Any], out: Path) -> None:
    if about := summary["features"]:
        scaled = ", each standardised" * about["standardized"]
        say(f"Joined each row to its nearest in {len(about['columns']):,} columns{scaled}.")
    say("{nodes:,} nodes and {edges:,} edges; {labelled:,} nodes came labelled.".format(**summary))
    if summary["one_way_edges"]:
        say(f"{summary['one_way_edges']:,} edges were listed one way, and count both ways.")
    if accuracy := summary["validation"].get(summary["method"]):
        say(f"The chosen method, {summary['method']}, got {accuracy:.0%} of held-out labels right.")
    say_table([[name, f"{size:,}"] for name, size in summary["classes"].items()], indent="  ")
    if summary["unreachable"]:
        say(f"{summary['unreachable']:,} nodes have no path to a label, and are left without one.")
    if summary["suggested"]:
        say(f"Label these next: {', '.join(summary['suggested'])}")
    say(f"Wrote {out}")
