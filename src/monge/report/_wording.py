"""A summary in words, the same on the terminal and on the page."""

from __future__ import annotations

from typing import Any, NamedTuple

from monge.analysis.views import VIEWS

_BASELINES = ("sliced", "moments")
_EQUAL_ENOUGH = 1.2


class Lead(NamedTuple):
    """The measure that is stated first, for each view and for chance."""

    key: str
    name: str
    values: dict[str, float]
    intervals: dict[str, list[float]]


class Choice(NamedTuple):
    name: str
    value: str
    keywords: str


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def percent(share: float, digits: int = 1) -> str:
    """A half rounds up, on whichever side of it floating point has left the share."""
    return f"{share + 1e-12:.{digits}%}"


def p_text(p: float, permutations: int) -> str:
    return f"{p:.3g}" + " (the least possible)" * (round(p * (permutations + 1)) == 1)


def leads_with_balance(summary: dict[str, Any]) -> bool:
    """Whether the classes are so unequal that plain accuracy would flatter."""
    sizes = list(map(sum, summary.get("confusion", [[1]])))
    return max(sizes) > _EQUAL_ENOUGH * min(sizes)


def compared_by(summary: dict[str, Any]) -> str:
    return VIEWS[summary["view"]].compared_by


def lead(summary: dict[str, Any]) -> Lead:
    if leads_with_balance(summary):
        values = {name: own["balanced_accuracy"] for name, own in summary["scores"].items()}
        values["chance"] = 1 / len(summary["classes"])
        return Lead("balanced_accuracy", "balanced accuracy", values, summary["balanced_interval"])
    key, name = ("accuracy", "accuracy") if summary["task"] == "classify" else ("r2", "R²")
    return Lead(key, name, summary[key], summary["interval"])


def other_measures(summary: dict[str, Any], view: str) -> str:
    """Those that do not lead."""
    own = summary["scores"][view]
    if "auc" not in own:
        return ""
    other = "accuracy" if leads_with_balance(summary) else "balanced_accuracy"
    return f"AUC {own['auc']:.2f}, {other.replace('_', ' ')} {percent(own[other])}"


def view_titles(summary: dict[str, Any]) -> dict[str, str]:
    """Of the scored views, the headline first."""
    return {name: VIEWS[name].title for name in (summary["view"], *summary.get("interval", ()))}


def score_text(summary: dict[str, Any], value: float) -> str:
    return percent(value) if summary["task"] == "classify" else f"{value:.3f}"


def interval_text(summary: dict[str, Any], method: str) -> str:
    return " to ".join(score_text(summary, end) for end in lead(summary).intervals[method])


def validation_text(summary: dict[str, Any]) -> str:
    validation = summary["validation"]
    group = validation["group"]
    if validation["leave_one_out"]:
        return f"leaving out one {group or 'cloud'} at a time"
    return f"held out in {validation['folds']} folds" + (
        f", each {group} kept in one" if group else ""
    )


def permutation_text(summary: dict[str, Any]) -> str:
    validation = summary["validation"]
    if summary["p_value"] is None:
        return "No permutation test was run; `permutations` asks for one."
    count, tested = validation["permutations"], validation["permuted_clouds"]
    reached = round(summary["p_value"] * (count + 1)) - 1
    part = f" of {tested:,} of the clouds" * (tested < summary["n_scored"])
    floor = ", the least that so many runs can give" * (not reached)
    text = (
        f"Of {counted(count, 'run')} on shuffled labels{part}, {reached or 'none'} predicted as"
        f" closely (p = {summary['p_value']:.3g}{floor})."
    )
    if validation["paired"]:
        text += f" The test looks only at differences within each {validation['group'] or 'group'}."
    if beyond := validation["tested_beyond"]:
        text += f" It asks for an effect beyond that of {joined(beyond)}."
    return text


def adjustment_text(summary: dict[str, Any]) -> str:
    """What the scores leave out, and what that predicts."""
    sentences = []
    if shares := summary["batch_correction"]:
        sentences.append(
            f"Batches held {shares['before']:.0%} of the variance between clouds, and hold"
            f" {shares['after']:.0%} after correction."
        )
    if found := summary.get("covariates"):
        measure = lead(summary)
        alone, raw = (
            score_text(summary, found[key][measure.key]) for key in ("alone", "unadjusted")
        )
        sentences.append(
            f"The scores are adjusted for {joined(found['names'])}. The {measure.name} of the"
            f" covariates alone is {alone}, and that of the clouds, unadjusted, is {raw}."
        )
    return " ".join(sentences)


def joined(names: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def comparison_text(summary: dict[str, Any]) -> str:
    values, view, titles = lead(summary).values, summary["view"], view_titles(summary)
    if view in _BASELINES:
        return ""
    best = max(_BASELINES, key=values.__getitem__)
    name = titles[best].lower()
    if values[best] > values[view]:
        return f"The {name} scores higher than {titles[view]}."
    if all(values[baseline] == values[view] for baseline in _BASELINES):
        return f"Both baselines score the same as {titles[view]}."
    if values[best] == values[view]:
        return f"The {name} scores the same as {titles[view]}."
    if values[best] >= lead(summary).intervals[view][0]:
        return f"The {name} scores lower, but within the interval of {titles[view]}."
    return f"Both baselines score below the interval of {titles[view]}."


def choices(summary: dict[str, Any]) -> list[Choice]:
    made = summary["choices"]

    def switch(name: str, key: str) -> Choice:
        return Choice(name, "yes" if made[key] else "no", f"`{key}=True`/`{key}=False`")

    rows = [Choice("Preset", made["preset"], "`preset`")]
    rows.append(Choice("Headline view", summary["view"], "`view`"))
    if summary["task"]:
        source = "subfolder names" if summary["target"] == "folder" else summary["target"]
        rows.append(Choice("Task", f"{summary['task']} {source}", "`target`, `task`"))
    rows += [
        Choice(
            "Points kept", f"up to {made['points']:,}, {made['sampling']}", "`points`, `sampling`"
        ),
        switch("Centring", "center"),
        switch("Scaling", "scale"),
        switch("Alignment", "align"),
        switch("Mirrors", "mirrors"),
    ]
    if made["common_count"] and made["common_count"] < made["points"]:
        rows.append(Choice("Common count", f"{made['common_count']:,} points", "`points`"))
    if made["invert"] is not None:
        rows.append(switch("Dark pixels are mass", "invert"))
    if made["compensated_files"] is not None:
        count = made["compensated_files"]
        applied = f"applied to {counted(count, 'file')}" if count else "none applied"
        rows.append(Choice("Compensation", applied, "`compensate=True`/`compensate=False`"))
    if made["channels"]:
        rows.append(Choice("Channels", ", ".join(made["channels"]), "`channels`"))
    if made["dropped_channels"]:
        rows.append(
            Choice("Channels left out", ", ".join(made["dropped_channels"]), "`drop_channels`")
        )
    if made["channels"] or made["cofactor"]:
        transform = f"arcsinh(x / {made['cofactor']:g})" if made["cofactor"] else "none"
        rows.append(Choice("Transform", transform, "`cofactor`"))
    reference = f"{made['reference']}, {counted(made['reference_points'], 'point')}"
    variance = f"the clouds' median variance is {summary['diagnostics']['variance']:.3g}"
    epsilon = f"{made['epsilon']:g}" if made["epsilon"] else "0, exact"
    return [
        *rows,
        Choice("Reference", reference, "`reference`, `reference_points`"),
        Choice("Epsilon", f"{epsilon}; {variance}", "`epsilon`"),
        Choice("Seed", str(made["seed"]), "`seed`"),
    ]


def left_out(summary: dict[str, Any]) -> dict[str, list[str]]:
    """Lists of names under a heading that says what became of them."""
    found = summary["left_out"]
    small = [f"{label} ({', '.join(files)})" for label, files in found["small_classes"].items()]
    lists = {
        "Skipped as bad": found["bad_files"],
        "Not scored, having no label": found["unlabelled"],
        "Not scored, having no row in the table": found["not_in_table"],
        "Not scored, being classes of under three": small,
        "Rows of the table that match no cloud": found["rows_without_file"],
        "Passed over, not being clouds of this study": found["passed_over"],
    }
    return {heading: names for heading, names in lists.items() if names}
