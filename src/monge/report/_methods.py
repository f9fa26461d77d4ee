"""A paragraph of methods for a paper, which says what this run did and nothing else."""

from __future__ import annotations

import platform
from importlib.metadata import version
from typing import Any, NamedTuple

from monge.report._wording import compared_by, counted, joined, lead
from monge.study._cells.expression import Expression

_SOURCES = {
    "Anderson, 2001": "Anderson, M. J. (2001). A new method for non-parametric multivariate"
    " analysis of variance. Austral Ecology 26, 32–46.",
    "Benjamini and Hochberg, 1995": "Benjamini, Y. and Hochberg, Y. (1995). Controlling the false"
    " discovery rate: a practical and powerful approach to multiple testing. Journal of the Royal"
    " Statistical Society B 57, 289–300.",
    "Linwu et al., 2025": "Linwu, J., Khurana, V., Karris, N. and Cloninger, A. (2025). Linearized"
    " optimal transport pyLOT library: a toolkit for machine learning on point clouds."
    " arXiv:2502.03439.",
    "Satija et al., 2015": "Satija, R., Farrell, J. A., Gennert, D., Schier, A. F. and Regev, A."
    " (2015). Spatial reconstruction of single-cell gene expression data. Nature Biotechnology 33,"
    " 495–502.",
    "Smyth, 2004": "Smyth, G. K. (2004). Linear models and empirical Bayes methods for assessing"
    " differential expression in microarray experiments. Statistical Applications in Genetics and"
    " Molecular Biology 3, article 3.",
    "Wang et al., 2013": "Wang, W., Slepčev, D., Basu, S., Ozolek, J. A. and Rohde, G. K. (2013)."
    " A linear optimal transportation framework for quantifying and visualizing variations in sets"
    " of images. International Journal of Computer Vision 101, 254–269.",
    "Ward, 1963": "Ward, J. H. (1963). Hierarchical grouping to optimize an objective function."
    " Journal of the American Statistical Association 58, 236–244.",
    "Westfall and Young, 1993": "Westfall, P. H. and Young, S. S. (1993). Resampling-Based Multiple"
    " Testing: Examples and Methods for p-Value Adjustment. Wiley.",
}
_LIBRARIES = ("NumPy", "SciPy", "scikit-learn")


class Methods(NamedTuple):
    text: str
    references: list[str]


def methods(summary: dict[str, Any], expression: Expression | None) -> Methods:
    libraries = joined([f"{name} {version(name)}" for name in _LIBRARIES])
    sentences = [
        f"We analysed {counted(summary['n_clouds'], 'sample')} with monge"
        f" {summary['monge_version']} (Python {platform.python_version()}, {libraries}), with the"
        f" random seed {summary['choices']['seed']}.",
        *(_counts(expression) if expression else []),
        *_preparation(summary),
        _description(summary),
        *(_scoring(summary) if summary["task"] else []),
        *_findings(summary),
        "Samples were mapped by principal components and clustered by Ward's method (Ward, 1963).",
        "The analysis was run as follows.",
    ]
    text = " ".join(sentences)
    return Methods(text, [source for key, source in _SOURCES.items() if key in text])


def _counts(expression: Expression) -> list[str]:
    thinning = "The counts of deeper samples were thinned at random to a common depth."
    return [
        *([thinning] if expression.thinning else []),
        "Counts were log-normalised for each cell, unless they already were, and the most"
        " variable genes (Satija et al., 2015) were reduced to principal components.",
    ]


def _preparation(summary: dict[str, Any]) -> list[str]:
    made, view = summary["choices"], summary["view"]
    steps = {
        "compensated where its file gave a matrix": made["compensated_files"],
        f"transformed by arcsinh(x / {made['cofactor'] or 1:g})": made["cofactor"],
        # The other two views read whole files.
        f"reduced to at most {made['points']:,} points": view not in ("warp", "populations"),
        "centred": made["center"],
        "scaled to unit size": made["scale"],
        "rotated to a common pose" + " (mirror images allowed)" * made["mirrors"]: made["align"],
        "corrected for its batch": summary["batch_correction"],
    }
    done = [step for step, is_done in steps.items() if is_done]
    sentences = [f"Each sample was {joined(done)}."] if done else []
    if count := made["common_count"]:
        sentences.append(f"Samples were compared at a common count of {count:,} points or more.")
    return sentences


def _description(summary: dict[str, Any]) -> str:
    made, view = summary["choices"], summary["view"]
    if view == "warp":
        return (
            f"One template of {summary['warp']['points']:,} points was matched to each specimen by"
            " optimal transport and bent onto it by a smooth spline, without use of the labels."
        )
    if view == "populations":
        column = summary["populations"]["cell_type"]
        found = "found by k-means on pooled cells, without use of the labels"
        return (
            f"Cells were counted in populations {f'given by {column}' if column else found}, and"
            " each sample was described by the log-ratios of its counts."
        )
    if view == "lot":
        kind = f"entropic (ε = {made['epsilon']:g})" if made["epsilon"] else "exact"
        return (
            "Samples were embedded by linearized optimal transport (Wang et al., 2013; Linwu et"
            f" al., 2025), with {kind} transport from a reference of {made['reference_points']:,}"
            f" points ({made['reference'].replace('_', ' ')})."
        )
    return f"Samples were compared by {compared_by(summary)}."


def _scoring(summary: dict[str, Any]) -> list[str]:
    validation, measure = summary["validation"], lead(summary).name
    group = validation["group"] or "group"
    scheme = "leave-one-out" if validation["leave_one_out"] else f"{validation['folds']}-fold"
    whole = f", holding out all samples of one {group} together" * bool(validation["group"])
    target = "the class" if summary["target"] == "folder" else summary["target"]
    kind = "Wilson" if summary["task"] == "classify" else "bootstrap"
    sentences = [
        f"We predicted {target} for {summary['n_scored']:,} samples by kernel ridge regression and"
        f" measured its {measure} by {scheme} cross-validation{whole}.",
        "The kernel and penalty were chosen within each training set.",
        f"The 95% intervals are {kind} intervals, widened for the overlap of the training sets.",
    ]
    if adjusted := validation["adjusted_for"]:
        sentences.append(f"Scores were adjusted for {joined(adjusted)} within each training set.")
    if count := validation["permutations"]:
        how = f" {'within each' if validation['paired'] else 'between the levels of'} {group}"
        beyond, tested = validation["tested_beyond"], validation["permuted_clouds"]
        part = f" of {tested:,} of the samples" * (tested < summary["n_scored"])
        sentences.append(
            f"The p-value comes from {counted(count, 'permutation')} of the labels{part}"
            f"{how * bool(validation['paired'] or validation['group'])}"
            f"{f', allowing for {joined(beyond)}' if beyond else ''}."
        )
    if summary["view"] != "lot":
        sentences.append(
            "Linearized optimal transport (Wang et al., 2013; Linwu et al., 2025) was scored in the"
            " same way for comparison."
        )
    return [*sentences, "Variance was partitioned by PERMANOVA (Anderson, 2001)."]


def _findings(summary: dict[str, Any]) -> list[str]:
    sentences = []
    if marks := summary.get("warp", {}).get("landmarks"):
        sentences.append(
            f"The {counted(marks['count'], 'landmark')} of"
            f" {counted(len(marks['given']), 'specimen')} were carried along the fitted template."
        )
    if tested := summary.get("warp", {}).get("differences"):
        sentences.append(
            f"Differences in shape were tested at {tested['points']:,} points, with the family-wise"
            f" error rate held at 5% by {counted(tested['permutations'], 'permutation')} (Westfall"
            " and Young, 1993)."
        )
    if summary.get("populations", {}).get("tested"):
        sentences.append(
            "Abundances and marker means were compared between samples by linear models with"
            " moderated variances (Smyth, 2004), at a false discovery rate of 5% (Benjamini and"
            " Hochberg, 1995)."
        )
    return sentences
