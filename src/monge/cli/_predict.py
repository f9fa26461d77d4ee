"""`monge predict`."""

from pathlib import Path
from typing import Annotated

import typer

from monge.cli import _flags as flags
from monge.cli._bridge import show_moved
from monge.cli._landmarks import show_landmarks
from monge.cli._terminal import complain, say_json, say_table


def predict(
    model: Annotated[Path, typer.Argument(help="A saved model.safetensors, or its folder.")],
    files: Annotated[list[Path], typer.Argument(help="Files, or folders of them.")],
    out: Annotated[
        Path | None, flags.option("Also write the table to this new file.", metavar="CSV")
    ] = None,
    sample: flags.Sample = None,
    batch: Annotated[
        str | None,
        flags.option(
            "The files' batch, known or new, if the model corrects for it.", metavar="NAME"
        ),
    ] = None,
    controls: Annotated[
        str | None, flags.option("Measure their batch on these of the files.", metavar="A,B")
    ] = None,
    skip_bad: flags.SkipBad = False,
    encoding: flags.Encoding = None,
    decimal: flags.Decimal = None,
    sheet: flags.Sheet = None,
    seed: Annotated[
        int, flags.option("Seed for a bridge's draws. An analysis keeps its own.", metavar="N")
    ] = 0,
    as_json: flags.Json = False,
) -> None:
    """Label new clouds with a model from analyze, or move their points with one from bridge."""
    from monge.analysis import AnalysisModel, BridgeModel
    from monge.io import load_model
    from monge.io._errors import listed
    from monge.io.output._write import to_json, write_table
    from monge.io.tables._parsing.workbook import is_workbook

    if out is not None and out.exists():
        raise ValueError(f"{out} exists; remove it or choose another --out")
    fitted = load_model(model / "model.safetensors" if model.is_dir() else model)
    if isinstance(fitted, BridgeModel):
        if sample or batch or controls:
            flags_of_analyze = "--sample, --batch and --controls"
            raise ValueError(f"{flags_of_analyze} are for a model from monge analyze")
        if sheet and not any(map(is_workbook, files)):
            raise ValueError("--sheet is for workbooks, and none of the files is one")
        moved = fitted.predict(
            files,
            skip_bad=skip_bad,
            encoding=encoding,
            decimal=decimal,
            sheet=sheet,
            random_state=seed,
        )
        show_moved(moved, out, as_json=as_json)
        return
    if not isinstance(fitted, AnalysisModel):
        raise ValueError(f"{model} holds a {type(fitted).__name__}, not a model from monge analyze")
    reader = fitted._reader.for_text(encoding, decimal, sheet)
    table, records = fitted._predict(
        files, reader, sample, skip_bad, batch, flags.split_names(controls)
    )
    carried = show_landmarks(fitted, table, records, out, as_json=as_json)
    if out is not None:
        write_table(table, out)
    if as_json:
        say_json(
            {"target": fitted.target, "predictions": to_json(table.to_dict("records"))} | carried
        )
    else:
        chances = table.filter(regex="^probability_")
        shown = table.drop(columns=chances.columns)
        if len(chances.columns):
            shown.insert(
                table.columns.get_loc("margin"), "probability", chances.max(axis=1).round(3)
            )
        shown = shown.map(lambda cell: f"{cell:.5g}" if isinstance(cell, float) else str(cell))
        shown["unusual"] = table["unusual"].map({True: "yes", False: "no"})
        say_table([list(shown.columns), *shown.to_numpy().tolist()])
    if table["unusual"].any():
        names = listed(table.loc[table["unusual"], "file"], 10)
        complain(
            "warning", f"Broken or far from every training cloud, so not to be trusted: {names}"
        )
