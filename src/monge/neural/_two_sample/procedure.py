"""The test itself."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import nn

from monge._base.checks import (
    Floats,
    as_count,
    as_flag,
    as_generator,
    as_number,
    check_choice,
)
from monge._base.saving import saved
from monge.neural._columns import column_names
from monge.neural._training import diverged
from monge.neural._two_sample.calibration import Evidence, calibrate, calibrate_scores
from monge.neural._two_sample.design import Design, Units, make_design, unit_means
from monge.neural._two_sample.kernels import DensityContrast, choose_bandwidths, discrepancies
from monge.neural._two_sample.mixed import Encoding
from monge.neural._two_sample.network import Training
from monge.neural._two_sample.samples import Scaler, as_sample, as_samples, check_columns
from monge.neural._two_sample.tangent import Flow, TangentExpansion

Score = Callable[[Floats], Floats]

_ROWS_AT_ONCE = 2048
# With fewer labellings than this, a doubled p-value cannot get down to 0.05.
_FEWEST_LABELLINGS = 40
_NARROW = 0.3  # the bandwidth of a witness in one column, which keeps categories apart


@saved("neural.Witness")
@dataclass(frozen=True, eq=False, repr=False)
class Witness:
    """A function of points that estimates (p − q)/(p + q): near +1 where only x has rows, near −1
    where only y has, and near 0 where they agree. It is fitted to the training rows.
    """

    _score: Score
    _scaler: Scaler | None
    _shape: tuple[int, ...]
    _names: tuple[str, ...] | None
    _encoding: Encoding | None = None

    def __call__(self, points: ArrayLike) -> Floats:
        """A value for each row, given in the units of x."""
        if self._encoding is not None:
            points = self._encoding(points, "points")
        rows = as_sample(points, "points")
        check_columns(points, rows, "points", self._shape, self._names)
        scaled = rows if self._scaler is None else self._scaler(rows)
        return _evaluate(self._score, scaled.reshape(len(rows), -1))


@saved("neural.TwoSampleResult")
@dataclass(frozen=True, eq=False)
class TwoSampleResult:
    """The outcome of `two_sample_test`.

    Attributes
    ----------
    statistic : float
        By how many standard deviations the best statistic exceeds its values for permuted labels.
    pvalue : float
        The one to report. It allows for every statistic that was tried.
    witness : Witness
        Call it on points to see where the samples differ.
    decided_by : "network" or "kernels"
        The part with the smaller p-value, from which `statistic` and `witness` come.
    network_pvalue, kernel_pvalue : float
        Of each part alone; the second is None without kernels.
    times, statistic_by_time : arrays
        Training steps, or times of gradient flow, and the network's held-out statistic at each.
    held_out : pair of boolean arrays
        The rows of x and of y that did not train the witness. Judge it on these only.
    """

    statistic: float
    pvalue: float
    witness: Witness = field(repr=False)
    decided_by: str
    network_pvalue: float
    kernel_pvalue: float | None
    times: Floats = field(repr=False)
    statistic_by_time: Floats = field(repr=False)
    held_out: tuple[NDArray[np.bool_], NDArray[np.bool_]] = field(repr=False)


def two_sample_test(
    x: ArrayLike,
    y: ArrayLike,
    *,
    groups: tuple[ArrayLike, ArrayLike] | None = None,
    method: str = "network",
    kernels: bool = True,
    network: nn.Module | None = None,
    train_fraction: float = 0.5,
    n_steps: int | None = None,
    learning_rate: float = 0.01,
    n_permutations: int = 999,
    standardize: bool = True,
    device: str | torch.device = "cpu",
    random_state: Any = None,
) -> TwoSampleResult:
    """Test whether the rows of x and of y come from one distribution.

    A network learns to give +1 on x and −1 on y (Khurana, Cheng and Cloninger). Its statistic is
    the mean score of held-out x less that of held-out y, at the best of ten training times. Kernel
    statistics on all rows are a second test. Each is calibrated by permuting labels and choosing
    the best anew, and the p-value is twice the smaller of the two. It is valid at any sample size.

    Parameters
    ----------
    x, y : arrays of shape (n, ...) and (m, ...), data frames or `Cloud`s
        Data frames may hold gaps, categories and dates, which all take part.
    groups : pair of arrays of shape (n,) and (m,), optional
        Labels of rows that depend on each other, such as the cells of a patient. Groups are split
        and permuted whole, and weigh the same. A label that is in both samples makes a pair.
    method : "network" or "ntk"
        Train a network, or solve the training of an infinitely wide one in closed form.
    kernels : bool
        Whether to add the kernel statistics, which find fine local differences.
    network : torch.nn.Module, optional
        Gives one number for each row of a batch. A copy is trained, less its untrained output.
    train_fraction : float
    n_steps : int, optional
        Steps of Adam. By default 30 passes over the training rows, but from 60 to 1,500 steps.
    learning_rate : float
    n_permutations : int
    standardize : bool
        Centre and scale each column, and draw in outliers.
    device : str or torch.device
        Where the network trains.
    random_state : int, RandomState or Generator, optional

    Returns
    -------
    TwoSampleResult

    Raises
    ------
    ConvergenceError
        If training diverges.

    Examples
    --------
    >>> import pandas as pd
    >>> x = pd.DataFrame({"site": ["north", "south"] * 30, "age": [30, 41, None] * 20})
    >>> two_sample_test(x, x.assign(site="north"), random_state=0).pvalue
    0.002
    """
    check_choice(method, "method", ("network", "ntk"))
    if method == "ntk" and network is not None:
        raise ValueError("network is for method='network'; 'ntk' has its own, infinitely wide")
    if as_number(train_fraction, "train_fraction") >= 1:
        raise ValueError(f"train_fraction must be below 1, not {train_fraction}")
    training = Training.checked(network, n_steps, learning_rate, device)
    n_permutations, rng = as_count(n_permutations, "n_permutations"), as_generator(random_state)
    kernels = as_flag(kernels, "kernels")
    encoding = Encoding.fit(x, y)
    if encoding is not None:
        x, y = encoding(x, "x"), encoding(y, "y")
    first, second = as_samples(x, y)
    design, units = make_design(groups, len(first), len(second), rng)
    train, held_out = design.split(train_fraction, rng)
    _warn_if_powerless(design, held_out, kernels)

    rows = np.concatenate([first, second])
    scaler = Scaler.fit(rows, encoding) if as_flag(standardize, "standardize") else None
    points = (rows if scaler is None else scaler(rows)).reshape(len(rows), -1)
    if not np.abs(points).max() < 1e18:
        raise ValueError("x and y hold values too large to compute with; rescale them")
    train_rows, masses = units.masses(train)
    held_rows, sizes = units.rows(held_out.units)
    if method == "ntk":
        times, stages, scores = _solve_flow(points[train_rows], masses, points[held_rows], rng)
    else:
        times, stages = training.run(points[train_rows], masses, first.shape[1:], rng)
        scores = np.column_stack([_evaluate(stage, points[held_rows]) for stage in stages])
    if not np.isfinite(scores).all():
        raise diverged("and held-out scores are not finite")
    learnt = calibrate_scores(unit_means(scores, sizes), held_out, n_permutations, rng)

    best, score, pvalue = learnt, stages[learnt.z.argmax()], learnt.pvalue
    local: Evidence | None = None
    if kernels:
        spans = encoding.spans if encoding else []
        local, contrast = _test_by_kernels(points, spans, units, design, n_permutations, rng)
        # This depends on the sizes alone, so leaving the network out costs no validity.
        both_count = held_out.count_labellings(_FEWEST_LABELLINGS) == _FEWEST_LABELLINGS
        pvalue = min(1.0, 2 * min(learnt.pvalue, local.pvalue)) if both_count else local.pvalue
        if local.pvalue < learnt.pvalue or not both_count:
            best, score = local, contrast(points[train_rows], masses)

    is_held = np.zeros(len(rows), bool)
    is_held[held_rows] = True
    return TwoSampleResult(
        statistic=float(best.z.max()),
        pvalue=pvalue,
        witness=Witness(
            score, scaler, first.shape[1:], column_names(x) or column_names(y), encoding
        ),
        decided_by="network" if best is learnt else "kernels",
        network_pvalue=learnt.pvalue,
        kernel_pvalue=None if local is None else local.pvalue,
        times=times,
        statistic_by_time=learnt.z,
        held_out=(is_held[: len(first)], is_held[len(first) :]),
    )


def _test_by_kernels(
    points: Floats,
    spans: list[slice],
    units: Units,
    design: Design,
    n_permutations: int,
    rng: np.random.Generator,
) -> tuple[Evidence, Callable[[Floats, Floats], Score]]:
    """Also a function that fits the best kernel's witness to training rows and their masses."""
    bandwidths = choose_bandwidths(points, rng)
    evidence = calibrate(
        discrepancies(points, units, design, bandwidths, n_permutations, rng, spans)
    )
    choices = [(slice(0, None), one) for one in bandwidths] + [(one, _NARROW) for one in spans]
    span, bandwidth = choices[evidence.z.argmax()]

    def contrast(rows: Floats, masses: Floats) -> Score:
        return replace(DensityContrast.fit(rows[:, span], masses, bandwidth, rng), start=span.start)

    return evidence, contrast


def _solve_flow(
    points: Floats, masses: Floats, held_out: Floats, rng: np.random.Generator
) -> tuple[Floats, list[Score], Floats]:
    flow = Flow.fit(points, masses, rng)
    times = flow.times()
    coefficients = flow.coefficients(times)
    stages: list[Score] = [TangentExpansion(flow.anchors, column) for column in coefficients.T]
    return times, stages, _evaluate(TangentExpansion(flow.anchors, coefficients), held_out)


def _evaluate(score: Score, points: Floats) -> Floats:
    starts = range(0, len(points), _ROWS_AT_ONCE)
    return np.concatenate([score(points[start : start + _ROWS_AT_ONCE]) for start in starts])


def _warn_if_powerless(design: Design, held_out: Design, kernels: bool) -> None:
    count = (design if kernels else held_out).count_labellings(_FEWEST_LABELLINGS)
    if kernels and len(design.only_x) == len(design.only_y):
        count //= 2  # exchanging the two samples leaves a kernel statistic as it is
    if count < 20:
        warnings.warn(
            "There are too few rows or groups to show a difference: however far apart the samples"
            f" are, the p-value will be about 1/{count} or more.",
            stacklevel=3,
        )
