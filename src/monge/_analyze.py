"""`monge.analyze`: the main job as a call."""

from __future__ import annotations

import os
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from threadpoolctl import threadpool_limits

from monge.analysis._model import AnalysisModel
from monge.analysis._request import Request
from monge.analysis._run import Results, run_analysis
from monge.io.output._destination import staged
from monge.report._call import as_call
from monge.report._figures.catalog import draw_figure, writing_figures
from monge.report._figures.renderer import Renderer
from monge.report._outputs import embedding_table, write_outputs
from monge.report._page import render_report
from monge.report._summary import summarize
from monge.study._entries import is_path

if TYPE_CHECKING:
    from matplotlib.figure import Figure

AnyPath = str | os.PathLike[str]
# The work records warnings and limits BLAS, and those settings are the whole process's.
_ONE_AT_A_TIME = threading.RLock()


class Analysis:
    """What `monge.analyze` found. A notebook shows its report.

    Attributes
    ----------
    summary : dict
        What `summary.json` holds: the scores, every choice that was made, and the warnings.
    predictions : DataFrame
        A row for each cloud, as in `predictions.csv`. Those of scored clouds are held out.
    embedding : DataFrame
        Each cloud's name and its LOT vector, as in `embedding.csv`.
    model : AnalysisModel
        Predicts for new clouds with the headline view.
    """

    def __init__(self, _results: Results, _spell: Callable[[str], str], _command: str) -> None:
        self._results, self._spell, self._command = _results, _spell, _command

    @cached_property
    def summary(self) -> dict[str, Any]:
        return summarize(self._results, self._spell)

    @property
    def predictions(self) -> pd.DataFrame:
        return self._results.predictions.copy()

    @property
    def embedding(self) -> pd.DataFrame:
        return embedding_table(self._results).copy()

    @property
    def model(self) -> AnalysisModel:
        return self._results.model

    def plot(self, name: str) -> Figure:
        """Draw one of the figures that `save` writes into the folder `figures`.

        Parameters
        ----------
        name : str
            "map", and up to 200 clouds "clusters". With labels also "scores" and "predictions".
            For shapes and images "means", "modes" and "differences"; for cells "populations" and
            "abundances", and with labels "shifts" and "cells"; for other tables "means".

        Returns
        -------
        matplotlib.figure.Figure
            A new one each time, which you may change and save with its `savefig`.
        """
        return draw_figure(self._results, self.summary, name)

    def save(self, folder: AnyPath) -> None:
        """Write the report, figures, tables and model into a folder, as the command does.

        An earlier analysis there is replaced, and any other file is left alone.
        """
        with staged(Path(folder)) as scratch:
            self._write(scratch)

    def _write(self, folder: Path, renderer: Renderer | None = None) -> None:
        summary = summarize(self._results, self._spell)
        with (
            _ONE_AT_A_TIME,
            threadpool_limits(1, "blas"),  # whose waiting threads would take the renderer's cores
            writing_figures(self._results, summary, folder / "figures", renderer),
        ):
            write_outputs(self._results, summary, folder, self._spell, self._command)

    def _repr_html_(self) -> str:
        page = escape(render_report(self._results, self.summary, self._spell, self._command))
        frame = 'sandbox="allow-scripts allow-downloads" style="width:100%;height:800px;border:0"'
        return f'<iframe title="Report" {frame} srcdoc="{page}"></iframe>'

    def __repr__(self) -> str:
        return "Analysis({n_clouds} clouds, target={target!r}, view={view!r})".format(
            **self.summary
        )


def analyze(
    source: Any,
    *,
    labels: Any = None,
    target: str | None = None,
    out: AnyPath | None = None,
    sample: str | None = None,
    representation: str | None = None,
    group: str | None = None,
    batch: str | None = None,
    covariates: Sequence[str] = (),
    correct_batch: bool = False,
    controls: Sequence[str] = (),
    file_column: str | None = None,
    task: str | None = None,
    folder_labels: bool = True,
    exclude: Sequence[str] = (),
    skip_bad: bool = False,
    encoding: str | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
    compensate: bool = True,
    invert: bool | None = None,
    preset: str | None = None,
    points: int | None = None,
    sampling: str | None = None,
    center: bool | None = None,
    scale: bool | None = None,
    align: bool | None = None,
    mirrors: bool | None = None,
    channels: Sequence[str] | None = None,
    drop_channels: Sequence[str] = (),
    cofactor: float | None = None,
    cell_type: str | None = None,
    state_channels: Sequence[str] = (),
    control: Any = None,
    write_cells: bool = False,
    landmarks: AnyPath | Sequence[AnyPath] = (),
    write_meshes: bool = False,
    view: str | None = None,
    reference: AnyPath | None = None,
    reference_points: int | None = None,
    epsilon: float = 0.0,
    folds: int | None = None,
    permutations: int | None = None,
    clusters: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    refit: bool = False,
    seed: int = 0,
) -> Analysis:
    """Score, cluster and map a study of clouds, as the command `monge analyze` does.

    Each flag of the command is a keyword here: `--skip-bad` is `skip_bad=True`, `--no-align` is
    `align=False`, and `--channels A,B` is `channels=["A", "B"]`. Calls from several threads
    take turns, since each uses all the cores.

    Parameters
    ----------
    source : path, DataFrame, AnnData or list of clouds
        A folder with a file for each cloud; a table with a row for each point, as a file or in
        memory; or a list of arrays or of `Cloud` objects.
    labels : path, DataFrame or sequence, optional
        A table with a row for each cloud, or a value for each cloud. Values follow the order of
        the list, or of the sorted names of the files or samples. A dict or a Series may give
        them by name.
    target : str, optional
        The column to predict.
    out : path, optional
        A folder for the results. It also keeps finished work, which a later call takes up.
    sample : str, optional
        In a table of points, the column that says which cloud each row belongs to.
    group : str, optional
        A column, such as the donor, whose clouds are held out together.
    covariates : list of str
        Columns whose effect is taken out of the scores and the test. "size" is the clouds' own.
    batch : str, optional
        A column, such as the plate, that the test allows for.
    correct_batch, controls
        Also correct the clouds for their batch. The correction is measured on all clouds of a
        batch, or on those that `controls` names.
    file_column, task, folder_labels
        The labels' column of file names, "classify" or "regress", and whether the names of
        subfolders serve as labels when there is no table.
    exclude, skip_bad
        Patterns of files to pass over, and whether to go on without files that cannot be used.
    representation : str, optional
        The `obsm` entry or layer of an AnnData to use in place of X.
    encoding, decimal, sheet, compensate, invert
        How files are read, as in `monge.io.read_cloud`.
    preset : str, optional
        "scan", "outline", "cytometry", "expression", "image" or "none". It sets the defaults of
        the preparation, and is itself chosen from the type of the files.
    points, sampling
        The most points to keep of a cloud, and how: "random", "farthest" or "outline".
    center, scale, align, mirrors : bool, optional
        Whether to remove position, size, rotation and handedness.
    channels, drop_channels, cofactor
        The columns to keep or to leave out, and the C of arcsinh(x / C), where 0 means none.
    cell_type, state_channels, control, write_cells
        For cells: a column with your own populations, markers that are tested but define no
        population, the class from which effects are measured, and whether to write every cell.
    landmarks, write_meshes
        For scans: files of landmarks to carry to all specimens, and whether to write them posed.
    view : str, optional
        The view that is tested and saved, such as "lot". By default the preset chooses it.
    reference, reference_points, epsilon
        The reference of linearized transport, its number of points, and the blur of the plans.
    folds, permutations, clusters : int, optional
        By default 10 folds, 199 runs on shuffled labels, and as many clusters as classes.
    jobs, scheduler
        The number of clouds solved at once, or the address of a Dask cluster.
    refit : bool
        Make the template and the reference anew, although `out` holds earlier ones.
    seed : int
        Fixes every random choice.

    Returns
    -------
    Analysis

    Examples
    --------
    >>> import numpy as np, monge
    >>> rng = np.random.default_rng(0)
    >>> clouds = [rng.normal(0, width, (100, 2)) for width in [1, 2] * 5]
    >>> analysis = monge.analyze(clouds, labels=["narrow", "wide"] * 5)
    >>> analysis.summary["accuracy"]["lot"]
    1.0
    """
    keywords = dict(locals())
    call = as_call(keywords, analyze.__kwdefaults__ or {})
    if is_path(source):  # files may be read again in `save`, from another working folder
        keywords["source"] = Path(source).absolute()
    with _ONE_AT_A_TIME:
        analysis = analyze_with(keywords, call)
    for message in analysis.summary["warnings"]:
        warnings.warn(message, stacklevel=2)
    return analysis


def analyze_with(
    keywords: Mapping[str, Any],
    command: str,
    spell: Callable[[str], str] = str,
    renderer: Renderer | None = None,
) -> Analysis:
    """The report quotes `command`. `spell` rewrites the keywords that messages name."""
    request = Request.from_keywords(keywords)
    if keywords.get("out") is None:
        return Analysis(run_analysis(keywords["source"], request), spell, command)
    out = Path(keywords["out"])
    with staged(out) as scratch:
        analysis = Analysis(run_analysis(keywords["source"], request, out), spell, command)
        analysis._write(scratch, renderer)
    return analysis
