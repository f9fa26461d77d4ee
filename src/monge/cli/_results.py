"""An analysis on the terminal, for `analyze` and `demo`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from monge._analyze import Analysis
from monge.cli._spelling import as_flags
from monge.cli._terminal import complain, say, say_json, say_table
from monge.report import _wording as words
from monge.report._sections import sections_of

_MOST_NAMES = 20


def show(analysis: Analysis, out: Path, *, as_json: bool) -> None:
    summary, results = analysis.summary, analysis._results
    if results.n_reused is not None:
        vectors = f"{results.n_reused:,} of {summary['n_clouds']:,} vectors"
        say(f"Kept from an earlier run: the reference and {vectors} (--refit).", err=True)
    if as_json:
        say_json(summary)
    else:
        _show_preparation(summary)
        _show_scores(summary)
        for section in sections_of(results).values():
            for sentence in section.sentences(summary):
                say(sentence)
    for warning in summary["warnings"]:
        complain("warning", warning)
    say(f"Report: {out / 'report.html'}", err=as_json, bold=True)


def _show_preparation(summary: dict[str, Any]) -> None:
    clouds = words.counted(summary["n_clouds"], "cloud")
    dimensions = words.counted(summary["dimensions"], "dimension")
    say(f"{summary['folder']}: {clouds} in {dimensions}", bold=True)
    say_table(
        [(name, f"{value}  ({as_flags(keys)})") for name, value, keys in words.choices(summary)],
        indent="  ",
    )
    for heading, names in words.left_out(summary).items():
        rest = f"; and {len(names) - _MOST_NAMES} more in the report" * (len(names) > _MOST_NAMES)
        say(f"{heading}: {'; '.join(names[:_MOST_NAMES])}{rest}")
    say()


def _show_scores(summary: dict[str, Any]) -> None:
    if summary["task"]:
        lead, clouds = words.lead(summary), words.counted(summary["n_scored"], "cloud")
        say(f"{lead.name.capitalize()} on {clouds}, {words.validation_text(summary)}", bold=True)
        values = {key: words.score_text(summary, value) for key, value in lead.values.items()}
        rows = [
            (
                name,
                values[view],
                f"95% interval {words.interval_text(summary, view)}",
                words.other_measures(summary, view),
            )
            for view, name in words.view_titles(summary).items()
        ]
        say_table([*rows, ("Chance", values["chance"], "", "")], indent="  ")
        say(as_flags(words.permutation_text(summary)))
    elif summary["target"] is None:
        say("There are no labels to score: give --labels, or a subfolder for each class.")
    if adjustment := words.adjustment_text(summary):
        say(adjustment)
    sizes = summary["clusters"]["sizes"]
    say(f"{words.counted(len(sizes), 'cluster')}, of sizes {', '.join(map(str, sizes))}.")
    say()
