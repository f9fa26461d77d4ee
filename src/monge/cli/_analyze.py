"""`monge analyze`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from monge.cli import _flags as flags
from monge.cli._flags import FILES, PREPARATION, option, split_names
from monge.cli._loading import loading
from monge.cli._spelling import as_command, as_flags

_LABELS = "Labels"
_ANALYSIS = "Analysis"
_CELLS = "Cells"
_SHAPES = "Shapes"
# Flags that take names apart by commas.
_LISTS = ("channels", "drop_channels", "state_channels", "covariates", "controls")


def analyze(
    folder: Annotated[
        Path, typer.Argument(help="Meshes, FCS files, tables of points or images; or one table.")
    ],
    out: Annotated[Path, option("Folder for the report and the results.", metavar="DIR")],
    labels: Annotated[
        Path | None, option("Table with a row for each file.", panel=_LABELS, metavar="CSV")
    ] = None,
    sample: flags.Sample = None,
    representation: Annotated[
        str | None,
        option(
            "The obsm entry or layer of an AnnData file; X by default.", panel=FILES, metavar="KEY"
        ),
    ] = None,
    target: Annotated[
        str | None, option("Column to predict.", panel=_LABELS, metavar="COLUMN")
    ] = None,
    group: Annotated[
        str | None,
        option("Column, such as the subject, to hold out whole.", panel=_LABELS, metavar="COLUMN"),
    ] = None,
    batch: Annotated[
        str | None,
        option(
            "Column, such as the plate, for the test to allow for.", panel=_LABELS, metavar="COLUMN"
        ),
    ] = None,
    correct_batch: Annotated[
        bool,
        option("Move each batch onto their barycentre.", "--correct-batch", panel=_LABELS),
    ] = False,
    controls: Annotated[
        str | None,
        option(
            "Measure the batches on these clouds: names, patterns or COLUMN=VALUE.",
            panel=_LABELS,
            metavar="A,B",
        ),
    ] = None,
    covariates: Annotated[
        str | None,
        option("Columns to adjust for; size is the clouds' own.", panel=_LABELS, metavar="A,B"),
    ] = None,
    file_column: Annotated[
        str | None, option("Column of file names, if in doubt.", panel=_LABELS, metavar="COLUMN")
    ] = None,
    task: Annotated[
        str | None,
        option("classify or regress; by default the values decide.", panel=_LABELS, metavar="TASK"),
    ] = None,
    folder_labels: Annotated[
        bool,
        option("Without a table, take subfolder names as labels; on by default.", panel=_LABELS),
    ] = True,
    exclude: Annotated[
        list[str] | None,
        option(
            "Pass over matching files or subfolders; may be repeated.", panel=FILES, metavar="GLOB"
        ),
    ] = None,
    skip_bad: flags.SkipBad = False,
    encoding: flags.Encoding = None,
    decimal: flags.Decimal = None,
    sheet: flags.Sheet = None,
    compensate: flags.Compensate = True,
    invert: flags.Invert = None,
    preset: Annotated[
        str | None,
        option(
            "scan, outline, cytometry, expression, image or none; by default from the file type.",
            panel=PREPARATION,
            metavar="NAME",
        ),
    ] = None,
    points: flags.Points = None,
    sampling: Annotated[
        str | None,
        option(
            "random; farthest for scans; outline for closed curves.",
            panel=PREPARATION,
            metavar="HOW",
        ),
    ] = None,
    center: Annotated[bool | None, option("Remove position.", panel=PREPARATION)] = None,
    scale: Annotated[bool | None, option("Remove size.", panel=PREPARATION)] = None,
    align: Annotated[
        bool | None, option("Remove rotation and position.", panel=PREPARATION)
    ] = None,
    mirrors: Annotated[
        bool | None, option("Let alignment mirror a cloud.", panel=PREPARATION)
    ] = None,
    channels: flags.Channels = None,
    drop_channels: flags.DropChannels = None,
    cofactor: flags.Cofactor = None,
    cell_type: Annotated[
        str | None,
        option("Column with your own population of each cell.", panel=_CELLS, metavar="COLUMN"),
    ] = None,
    state_channels: Annotated[
        str | None,
        option(
            "Markers that are tested within populations, and do not define them.",
            panel=_CELLS,
            metavar="A,B",
        ),
    ] = None,
    control: Annotated[
        str | None,
        option("The class from which effects are measured.", panel=_CELLS, metavar="LEVEL"),
    ] = None,
    write_cells: Annotated[
        bool, option("Write each cell's population and score.", "--write-cells", panel=_CELLS)
    ] = False,
    landmarks: Annotated[
        list[Path] | None,
        option(
            "Landmarks of some specimens, to carry to all: CSV, TPS, Slicer or a folder of them."
            " May be repeated.",
            panel=_SHAPES,
            metavar="FILE",
        ),
    ] = None,
    write_meshes: Annotated[
        bool,
        option(
            "Write each specimen posed, coloured by its distance from the mean.",
            "--write-meshes",
            panel=_SHAPES,
        ),
    ] = False,
    view: Annotated[
        str | None,
        option(
            "The view that is tested and saved, such as lot; by default the preset's.",
            panel=_ANALYSIS,
            metavar="NAME",
        ),
    ] = None,
    reference: Annotated[
        str | None,
        option(
            "barycenter, kmeans, gaussian, class_barycenters or a file.",
            panel=_ANALYSIS,
            metavar="NAME",
        ),
    ] = None,
    reference_points: Annotated[
        int | None, option("Points in the reference.", panel=_ANALYSIS, metavar="N")
    ] = None,
    epsilon: Annotated[
        float,
        option(
            "Entropic regularisation in squared units of the prepared clouds; 0 is exact.",
            panel=_ANALYSIS,
            metavar="E",
        ),
    ] = 0.0,
    folds: Annotated[
        int | None,
        option(
            "Folds of the cross-validation; 10 by default.",
            panel=_ANALYSIS,
            metavar="N",
        ),
    ] = None,
    permutations: Annotated[
        int | None, option("Runs on shuffled labels; 199 by default.", panel=_ANALYSIS, metavar="N")
    ] = None,
    clusters: Annotated[
        int | None,
        option("By default as many as classes, or by silhouette.", panel=_ANALYSIS, metavar="N"),
    ] = None,
    jobs: Annotated[
        int | None,
        option(
            "Clouds solved at once; by default one for each core.", panel=_ANALYSIS, metavar="N"
        ),
    ] = None,
    scheduler: Annotated[
        str | None,
        option("A Dask cluster that can read the files.", panel=_ANALYSIS, metavar="ADDRESS"),
    ] = None,
    refit: Annotated[
        bool,
        option(
            "Make the template and reference anew, and embed all again.", "--refit", panel=_ANALYSIS
        ),
    ] = False,
    seed: flags.Seed = 0,
    as_json: flags.Json = False,
) -> None:
    """Classify, cluster and map a folder of clouds, and write a report."""
    keywords: dict[str, Any] = locals() | {"source": folder}
    command = as_command("analyze", keywords)
    for name in _LISTS:
        keywords[name] = split_names(keywords[name])

    from monge.report._figures.renderer import second_renderer

    # First, so that it loads Matplotlib while this process loads the rest.
    with second_renderer(jobs) as renderer:
        with loading():
            import monge.io.clouds._mesh  # noqa: F401  (trimesh loads faster here than on demand)
            from monge._analyze import analyze_with
            from monge.cli._results import show

        analysis = analyze_with(keywords, command, as_flags, renderer)
    show(analysis, out, as_json=as_json)
