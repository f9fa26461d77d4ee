"""From counts of transcripts to principal components, by the steps usual for single cells.

Samples are thinned to one depth, each cell is scaled to 10,000 counts and log(1 + x) is taken. The
most variable genes are chosen by their dispersion among genes of like mean (Satija and colleagues,
2015), standardised and projected.
"""

from __future__ import annotations

import hashlib
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.extmath import randomized_svd
from sklearn.utils.sparsefuncs import mean_variance_axis

from monge._base.checks import Floats, Integers
from monge._base.progress import track
from monge._base.saving import added, saved
from monge.io._errors import fault, listed
from monge.io._text import folded
from monge.io.tables._anndata import count_variables, is_anndata_file
from monge.io.tables._counts import Counts, open_counts
from monge.io.tables._samples import as_text
from monge.io.tables._table import find_column
from monge.study._cells.thinning import Thinning, are_sound, are_whole, shares_to_keep
from monge.study._settings import MOST_DIMENSIONS, Reading

_COUNTS_IN_CELL = 10_000
_FITTED_CELLS = 20_000
_N_GENES, _N_COMPONENTS = 2000, 30
_MEAN_BINS = 20
_FEWEST_CELLS_WITH_GENE = 3
# A gene that few cells express would otherwise give those cells a component of their own.
_MOST_DEVIATIONS = 10
_LEAST_SHARE_FOUND = 0.8
_LEAST_SHARE_OF_DEPTH = 0.85
_DEPTH_REMAINS = "a difference in sequencing depth can pass for biology"


@saved("analysis.Expression", upgrades=[added(thinning=None)])
@dataclass(frozen=True, repr=False)
class Expression:
    """Genes are capped at `caps` and divided by `scales`. `loadings` is genes by components.

    The genes `states` are passed on beside the components, normalised but not standardised.
    """

    genes: tuple[str, ...]
    caps: Floats
    scales: Floats
    means: Floats
    loadings: Floats
    states: tuple[str, ...]
    thinning: Thinning | None

    @classmethod
    def fit(
        cls, path: Path, layer: str | None, sample: str, states: Sequence[str], seed: int
    ) -> Self:
        with open_counts(path, layer) as counts:
            names, owners = counts.genes, _owners(counts, sample)[0]
            cells, owners = _draw(counts, owners, np.random.default_rng(seed))
        kept = _find_states(names, states)
        # Before genes are chosen, which would otherwise favour the noise of shallow samples.
        thinning = _thin(path, cells, names, owners, seed)
        normalized = _normalized(cells)
        columns = _variable_genes(path, normalized, kept)
        logs = normalized[:, columns].log1p()
        means, variances = mean_variance_axis(logs, axis=0)
        scales = np.sqrt(variances)
        caps = means + _MOST_DEVIATIONS * scales
        values = _scaled(logs, caps, scales).toarray()
        centers = values.mean(axis=0)
        values -= centers
        count = min(_N_COMPONENTS, *(side - 1 for side in values.shape))
        loadings = randomized_svd(values, count, n_iter=5, random_state=seed)[2].T
        genes = tuple(names[column] for column in columns)
        return cls(genes, caps, scales, centers, loadings, tuple(names[i] for i in kept), thinning)

    @property
    def components(self) -> list[str]:
        return [f"PC{number + 1}" for number in range(self.loadings.shape[1])]

    def blocks(self, path: Path, layer: str | None, sample: str) -> Iterator[pd.DataFrame]:
        """A table of cells, like those of `read_blocks`."""
        channels = [*self.components, *self.states]
        with open_counts(path, layer) as counts:
            if counts.are_logs:
                warnings.warn(
                    f"{path.name} has no raw counts; its values are taken as log(1 + x).",
                    stacklevel=2,
                )
            genes, states = self._pickers(counts)
            notes = counts.notes.drop(columns=channels, errors="ignore")
            shares = self._shares(counts, sample)
            for start, block in counts.blocks():
                if self.thinning is not None:
                    self.thinning.thin(block, shares[start : start + block.shape[0]], counts.genes)
                normalized = _normalized(block)
                scaled = _scaled((normalized @ genes).log1p(), self.caps, self.scales)
                scores = scaled @ self.loadings - self.means @ self.loadings
                values = np.hstack([scores, (normalized @ states).log1p().toarray()])
                table = notes[start : start + len(values)]
                table = table.join(pd.DataFrame(values, table.index, channels))
                table.index += 1
                table.attrs["channels"] = channels
                yield table

    def _shares(self, counts: Counts, sample: str) -> Floats:
        """The share of each cell's counts that brings its sample to the common depth."""
        everything = np.ones(len(counts.notes))
        if self.thinning is None:
            return everything
        (owners, names), excess = _owners(counts, sample), []
        genes = _picker(counts, self.thinning.genes)
        for _, block in track(counts.blocks(), description="Measuring depth"):
            if not are_whole(block):
                _warn_of_fractions(counts.path)
                return everything
            totals = block.sum(axis=1)
            excess.append(self.thinning.excess(_normalized(block) @ genes, totals))
        shares = shares_to_keep(np.concatenate(excess), owners)
        if shallow := [names[i] for i in np.unique(owners[shares * _LEAST_SHARE_OF_DEPTH > 1])]:
            warnings.warn(
                f"Counts are thinned to a common depth, but these samples fall short of it, with as"
                f" little as {1 / shares.max():.0%}: {listed(shallow, 10)}. For them,"
                f" {_DEPTH_REMAINS} or hide it, so consider leaving them out.",
                stacklevel=3,
            )
        return shares

    def _pickers(self, counts: Counts) -> list[sparse.csr_array]:
        """Matrices that take a file's columns to `genes` and to `states`, by name."""
        places = [pd.Index(counts.genes).get_indexer(own) for own in (self.genes, self.states)]
        wanted = zip((*self.genes, *self.states), np.concatenate(places), strict=True)
        if absent := [name for name, place in wanted if place < 0]:
            cause = f"it lacks {len(absent):,} of the model's genes, such as {listed(absent[:3])}"
            if np.mean(places[0] >= 0) < _LEAST_SHARE_FOUND:
                raise fault(counts.path, cause)
            warnings.warn(f"{counts.path}: {cause}; they count as zero.", stacklevel=3)
        return [_picker(counts, own) for own in (self.genes, self.states)]

    def __repr__(self) -> str:
        """Keys of the cache rest on this, and an array's own `repr` leaves out most of it."""
        content = ascii((self.genes, self.states)).encode() + self.loadings.tobytes()
        return f"Expression({hashlib.sha256(content).hexdigest()})"


def are_counts(path: Path, layer: str | None, settings: Reading) -> bool:
    """By the preset, or without one if the file has too many genes to be used as it is."""
    if settings.preset is not None or layer is not None:
        return settings.preset == "expression"
    return (
        is_anndata_file(path) and count_variables(path) > MOST_DIMENSIONS and not settings.channels
    )


def _picker(counts: Counts, genes: Sequence[str]) -> sparse.csr_array:
    # The last column of this matrix is empty, and serves the genes that are absent.
    identity = sparse.eye_array(len(counts.genes), len(counts.genes) + 1, dtype=np.float32)
    return identity.tocsr()[:, pd.Index(counts.genes).get_indexer(genes)]


def _owners(counts: Counts, sample: str) -> tuple[Integers, list[str]]:
    """Each cell's sample, and their names."""
    header = counts.notes[:0]
    header.attrs["path"] = str(counts.path)
    codes, texts = as_text(counts.notes[find_column(header, sample, "sample")])
    names, merged = np.unique(texts, return_inverse=True)
    return merged[codes], names.tolist()


def _warn_of_fractions(path: Path) -> None:
    warnings.warn(
        f"The values of {path.name} are not whole counts and cannot be thinned, so"
        f" {_DEPTH_REMAINS}. Give raw counts if you have them.",
        stacklevel=3,
    )


def _draw(
    counts: Counts, owners: Integers, rng: np.random.Generator
) -> tuple[sparse.csr_array, Integers]:
    """The cells to fit on, and their samples."""
    chosen = rng.permutation(len(counts.notes)) < _FITTED_CELLS
    blocks = track(counts.blocks(), description="Choosing genes")
    parts = (part[chosen[start : start + part.shape[0]]] for start, part in blocks)
    cells, owners = sparse.vstack(list(parts), format="csr"), owners[chosen]
    sound = are_sound(cells.sum(axis=1), owners)
    return cells[sound], owners[sound]


def _thin(
    path: Path, cells: sparse.csr_array, names: list[str], owners: Integers, seed: int
) -> Thinning | None:
    """Find the common depth and bring `cells` to it, if they are whole counts."""
    if not are_whole(cells):
        _warn_of_fractions(path)
        return None
    totals, normalized = cells.sum(axis=1), _normalized(cells)
    columns = _variable_genes(path, normalized, ())
    normalized = normalized[:, columns]
    # Back to counts, as a copy of them would take as much memory again.
    _normalized(cells, totals).data.round(out=cells.data)
    thinning = Thinning.fit([names[i] for i in columns], normalized, totals, owners, seed)
    thinning.thin(cells, shares_to_keep(thinning.excess(normalized, totals), owners), names)
    return thinning


def _normalized(block: sparse.csr_array, to: Floats | int = _COUNTS_IN_CELL) -> sparse.csr_array:
    totals = block.sum(axis=1)
    block.data *= np.repeat(to / np.where(totals, totals, 1), np.diff(block.indptr))
    return block


def _scaled(logs: sparse.csr_array, caps: Floats, scales: Floats) -> sparse.csr_array:
    logs.data = np.minimum(logs.data, caps[logs.indices]) / scales[logs.indices]
    return logs


def _variable_genes(path: Path, normalized: sparse.csr_array, left_out: Sequence[int]) -> Integers:
    means, variances = mean_variance_axis(normalized, axis=0)
    cells = np.bincount(normalized.indices[normalized.data > 0], minlength=len(means))
    usable = (cells >= _FEWEST_CELLS_WITH_GENE) & (variances > 1e-8 * means**2)
    columns = np.setdiff1d(np.flatnonzero(usable), left_out)
    if len(columns) < 2:
        raise fault(path, "fewer than two of its genes vary between cells")
    if len(columns) <= _N_GENES:
        return columns
    dispersions = pd.Series(np.log(variances[columns] / means[columns]))
    alike = dispersions.groupby(pd.cut(np.log1p(means[columns]), _MEAN_BINS, labels=False))
    # A gene alone in its bin counts as one deviation high, as in scanpy.
    scores = ((dispersions - alike.transform("mean")) / alike.transform("std")).fillna(1)
    return np.sort(columns[scores.nlargest(_N_GENES).index])


def _find_states(genes: list[str], wanted: Sequence[str]) -> list[int]:
    places = {folded(gene): i for i, gene in enumerate(genes)} if wanted else {}
    if absent := [name for name in wanted if folded(name) not in places]:
        raise ValueError(f"`state_channels` names genes that the file lacks: {listed(absent)}")
    return list(dict.fromkeys(places[folded(name)] for name in wanted))
