"""Run an analysis into a folder and tell the user of it, for `analyze` and `demo`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from monge.analysis._outputs import write_outputs
from monge.analysis._summary import summarize
from monge.analysis._workflow import analyze
from monge.cli._terminal import complain, say, say_json, say_table
from monge.io.output._write import write_json, write_text
from monge.report import _wording as words
from monge.report._page import render_report
from monge.study._options import Options

_MOST_NAMES = 20


def analyze_into(
    destination: Path, folder: Path, options: Options, out: Path | None = None
) -> dict[str, Any]:
    """Finished work is kept in `out`."""
    analysis = analyze(folder, options, out)
    summary = summarize(analysis)
    write_outputs(analysis, destination)
    write_json(destination / "summary.json", summary)
    write_text(destination / "report.html", render_report(analysis, summary))
    if analysis.n_reused is not None:
        vectors = f"{analysis.n_reused:,} of {summary['n_clouds']:,} vectors"
        say(f"Kept from an earlier run: the reference and {vectors} (--refit).", err=True)
    return summary


def show(summary: dict[str, Any], out: Path, *, as_json: bool) -> None:
    if as_json:
        say_json(summary)
    else:
        _show_preparation(summary)
        _show_scores(summary)
    for warning in summary["warnings"]:
        complain("warning", warning)
    say(f"Report: {out / 'report.html'}", err=as_json, bold=True)


def _show_preparation(summary: dict[str, Any]) -> None:
    clouds = words.counted(summary["n_clouds"], "cloud")
    dimensions = words.counted(summary["dimensions"], "dimension")
    say(f"{summary['folder']}: {clouds} in {dimensions}", bold=True)
    say_table(
        [(name, f"{value}  ({flag})") for name, value, flag in words.choices(summary)], indent="  "
    )
    for heading, names in words.left_out(summary).items():
        rest = f"; and {len(names) - _MOST_NAMES} more in the report" * (len(names) > _MOST_NAMES)
        say(f"{heading}: {'; '.join(names[:_MOST_NAMES])}{rest}")
    say()


def _show_scores(summary: dict[str, Any]) -> None:
    if summary["task"]:
        measure = "Accuracy" if summary["task"] == "classify" else "R²"
        clouds = words.counted(summary["n_scored"], "cloud")
        say(f"{measure} on {clouds}, {words.validation_text(summary)}", bold=True)
        values = {key: words.score_text(summary, v) for key, v in words.scores(summary).items()}
        rows = [
            (name, values[method], f"95% interval {words.interval_text(summary, method)}")
            for method, name in words.METHODS.items()
        ]
        say_table([*rows, ("Chance", values["chance"], "")], indent="  ")
        say(words.permutation_text(summary))
    elif summary["target"] is None:
        say("There are no labels to score: give --labels, or a subfolder for each class.")
    sizes = summary["clusters"]["sizes"]
    say(f"{words.counted(len(sizes), 'cluster')}, of sizes {', '.join(map(str, sizes))}.")
    say()
