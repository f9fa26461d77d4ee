"""The held-out scores and predictions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from monge._base.checks import Floats
from monge.report._figures.drawing.style import ACCENT, GREY, INK, ramp, room_for, sheet

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_CLASSES_NAMED = 60


class Score(NamedTuple):
    title: str
    value: float
    text: str
    interval: list[float]
    is_headline: bool


def draw_scores(scores: list[Score], measure: str, chance: float, are_shares: bool) -> Figure:
    from matplotlib.ticker import PercentFormatter

    figure, axes = sheet("Scores with 95% intervals", 5.5, 1.3 + 0.4 * len(scores))
    for row, score in enumerate(scores):
        color = ACCENT if score.is_headline else "#6b7785"
        axes.plot(score.interval, [row, row], color=color, linewidth=2)
        axes.plot(score.value, row, "o", color=color)
        axes.text(score.value, row - 0.17, score.text, ha="center")
    line = axes.axvline(chance, color=GREY, linestyle="--")
    figure.legend([line], ["chance"], loc="outside right center")
    axes.set_yticks(range(len(scores)), [score.title for score in scores])
    axes.set(xlabel=f"Held-out {measure}", ylim=(len(scores) - 0.5, -0.7))
    if are_shares:
        axes.set_xlim(0, 1.08)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    return figure


def draw_regression(observed: Floats, predicted: Floats, target: str) -> Figure:
    figure, axes = sheet("Held-out predictions", 4.5, 4.2)
    axes.axline((observed[0], observed[0]), slope=1, color=GREY, linestyle="--")
    axes.plot(observed, predicted, "o", color=ACCENT, markersize=4)
    axes.set(xlabel=f"Observed {target}", ylabel=f"Predicted {target}")
    return figure


def draw_confusion(classes: list[str], counts: np.ndarray) -> Figure:
    from matplotlib.ticker import PercentFormatter

    blues = ramp("#f5f7f9", ACCENT)
    count, shares = len(classes), counts / counts.sum(axis=1, keepdims=True)
    side = 5 if count > _MOST_CLASSES_NAMED else max(2.4, 0.2 * count) + room_for(classes)
    figure, axes = sheet("Held-out predictions", side + 1.5, side + 0.8)
    cells = axes.pcolor(np.ma.masked_equal(shares, 0), cmap=blues, vmin=0, vmax=1)
    axes.set_facecolor(blues(0.0))
    figure.colorbar(cells, label="Share of the true class", format=PercentFormatter(1), shrink=0.6)
    axes.set(xlabel="Predicted", ylabel="True", xlim=(0, count), ylim=(count, 0))
    if count > _MOST_CLASSES_NAMED:
        axes.set(xlabel="Predicted class, in order of name", ylabel="True class, in order of name")
    else:
        axes.tick_params(left=False, bottom=False)
        axes.set_xticks(np.arange(count) + 0.5, classes, rotation=90)
        axes.set_yticks(np.arange(count) + 0.5, classes)
        for y, x in np.argwhere(counts):
            color = "white" if shares[y, x] > 0.55 else INK
            look: Any = {"ha": "center", "va": "center", "color": color, "in_layout": False}
            axes.text(x + 0.5, y + 0.5, str(counts[y, x]), **look)
    return figure
