"""The held-out scores and predictions."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from monge.analysis._run import Results
from monge.report import _wording
from monge.report._figures.style import ACCENT, GREY, INK, all_plain, plain, room_for, sheet

_MOST_CLASSES_NAMED = 60
_BLUES = LinearSegmentedColormap.from_list("blues", ["#f5f7f9", ACCENT])


def draw_scores(summary: dict[str, Any]) -> Figure:
    lead, titles = _wording.lead(summary), _wording.view_titles(summary)
    figure, axes = sheet("Scores with 95% intervals", 5.5, 1.3 + 0.4 * len(titles))
    for row, view in enumerate(titles):
        color, value = ACCENT if view == summary["view"] else "#6b7785", lead.values[view]
        axes.plot(lead.intervals[view], [row, row], color=color, linewidth=2)
        axes.plot(value, row, "o", color=color)
        axes.text(value, row - 0.17, _wording.score_text(summary, value), ha="center")
    chance = axes.axvline(lead.values["chance"], color=GREY, linestyle="--")
    figure.legend([chance], ["chance"], loc="outside right center")
    axes.set_yticks(range(len(titles)), titles.values())
    axes.set(xlabel=f"Held-out {lead.name}", ylim=(len(titles) - 0.5, -0.7))
    if summary["task"] == "classify":
        axes.set_xlim(0, 1.08)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    return figure


def draw_predictions(results: Results, summary: dict[str, Any]) -> Figure:
    if summary["task"] == "classify":
        return _confusion(all_plain(summary["classes"]), np.array(summary["confusion"]))
    scored, target = results.predictions[results.predictions["scored"]], plain(summary["target"])
    observed = scored["label"].to_numpy(float)
    figure, axes = sheet("Held-out predictions", 4.5, 4.2)
    axes.axline((observed[0], observed[0]), slope=1, color=GREY, linestyle="--")
    axes.plot(observed, scored["prediction"].to_numpy(float), "o", color=ACCENT, markersize=4)
    axes.set(xlabel=f"Observed {target}", ylabel=f"Predicted {target}")
    return figure


def _confusion(classes: list[str], counts: np.ndarray) -> Figure:
    count, shares = len(classes), counts / counts.sum(axis=1, keepdims=True)
    side = 5 if count > _MOST_CLASSES_NAMED else max(2.4, 0.2 * count) + room_for(classes)
    figure, axes = sheet("Held-out predictions", side + 1.5, side + 0.8)
    cells = axes.pcolor(np.ma.masked_equal(shares, 0), cmap=_BLUES, vmin=0, vmax=1)
    axes.set_facecolor(_BLUES(0.0))
    figure.colorbar(cells, label="Share of the true class", format=PercentFormatter(1), shrink=0.6)
    axes.set(xlabel="Predicted", ylabel="True", xlim=(0, count), ylim=(count, 0))
    if count > _MOST_CLASSES_NAMED:
        axes.set(xlabel="Predicted class, in order of name", ylabel="True class, in order of name")
    else:
        axes.set_xticks(np.arange(count) + 0.5, classes, rotation=90)
        axes.set_yticks(np.arange(count) + 0.5, classes)
        for y, x in np.argwhere(counts):
            color = "white" if shares[y, x] > 0.55 else INK
            look: Any = {"ha": "center", "va": "center", "color": color, "in_layout": False}
            axes.text(x + 0.5, y + 0.5, str(counts[y, x]), **look)
    return figure
