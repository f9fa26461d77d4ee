"""How much one side of a table says about the other, given a third."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from scipy.special import rel_entr, xlogy

from monge._base.checks import Floats, as_count, as_generator
from monge._base.progress import track
from monge.tables._columns import fit_column
from monge.tables._frames import Codes, distinct
from monge.tables._levels import is_continuous
from monge.tables._states import fit_sides, joint_codes


def conditional_mutual_information(
    table: Any,
    left: Any,
    right: Any,
    given: Any = (),
    *,
    bins: Mapping[Hashable, Any] | None = None,
) -> float:
    """The mutual information of `left` and `right` given `given`, in nats.

    It is that of the rows' frequencies, and so above zero by chance alone: compare it with
    `permutation_baseline`.

    Parameters
    ----------
    table : pandas or polars DataFrame
    left, right, given, bins : as in `OTClean`

    Returns
    -------
    float
    """
    _, (z, x, y) = fit_sides(table, left, right, given, bins)
    zx = joint_codes([z, x], len(z))
    return max(0.0, _entropy(z, y) + _entropy(zx) - _entropy(z) - _entropy(zx, y))


def permutation_baseline(
    table: Any,
    left: Any,
    right: Any,
    given: Any = (),
    *,
    bins: Mapping[Hashable, Any] | None = None,
    n_permutations: int = 20,
    random_state: Any = None,
) -> Floats:
    """The conditional mutual information after each shuffle of `right` within the strata.

    Parameters
    ----------
    table : pandas or polars DataFrame
    left, right, given, bins : as in `OTClean`
    n_permutations : int
    random_state : int or Generator, optional

    Returns
    -------
    array of shape (n_permutations,)
    """
    count, rng = as_count(n_permutations, "n_permutations"), as_generator(random_state)
    _, (z, x, y) = fit_sides(table, left, right, given, bins)
    zx = joint_codes([z, x], len(z))
    unchanged = _entropy(z, y) + _entropy(zx) - _entropy(z)
    grouped = zx[shuffled_within(z, rng)]
    shuffles = track(range(count), description="Shuffling")
    return np.maximum(
        0, [unchanged - _entropy(grouped, y[shuffled_within(z, rng)]) for _ in shuffles]
    )


def quartiles(table: Any, names: list[Hashable], bins: Any) -> dict[Hashable, Any]:
    """Edges at which to measure dependence: `bins`, and quartiles of other continuous columns."""
    columns = {name: distinct(table, name) for name in names}
    wanted = {name: 4 for name in names if is_continuous(columns[name])} | dict(bins or {})
    with warnings.catch_warnings(action="ignore"):  # of a column that is nearly constant
        return {name: fit_column(name, columns[name], wanted[name]).edges for name in wanted}


def by_single_column(
    measure: Callable[..., Any], table: Any, sides: Sequence[Sequence[Hashable]], bins: Any
) -> Any:
    """A measure summed over the columns of right, since their joint states would all be rare."""
    left, right, given = sides
    total = 0
    for name in right:
        own = {column: bins[column] for column in (*left, name, *given) if column in bins}
        with warnings.catch_warnings(action="ignore"):
            total += measure(table, left, name, given, bins=own)
    return total


def shuffled_within(groups: Codes, rng: np.random.Generator) -> Codes:
    """Row numbers, by rising group and in random order within each."""
    rows = rng.permutation(len(groups))
    # NumPy sorts 16-bit keys in linear time.
    for shift in range(0, int(groups.max(initial=0)).bit_length(), 16):
        rows = rows[np.argsort((groups >> shift).astype(np.uint16)[rows], kind="stable")]
    return rows


def independent_part(masses: Floats) -> Floats:
    """Of an array over (z, x, y), the nearest in KL whose every stratum has rank one."""
    strata = masses.sum(axis=(1, 2), keepdims=True)
    return masses.sum(axis=2, keepdims=True) * ratio(masses.sum(axis=1, keepdims=True), strata)


def information(masses: np.ndarray) -> float:
    return max(0.0, float(rel_entr(masses, independent_part(masses)).sum() / masses.sum()))


def ratio(part: np.ndarray, whole: np.ndarray) -> Floats:
    """With 0 / 0 = 0."""
    return part / np.where(whole > 0, whole, 1)


def _entropy(*columns: Codes) -> float:
    shares = np.bincount(joint_codes(columns, len(columns[0]))) / len(columns[0])
    return -float(xlogy(shares, shares).sum())
