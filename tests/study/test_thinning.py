"""Sequencing depth is no biology, and the size of cells is no depth."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import monge
from monge._base.saving import schema_of
from monge.io import load_model
from monge.study._cells.expression import Expression

pytestmark = pytest.mark.filterwarnings("ignore:The embedding loses")
UNEVEN = [500, 1500] * 6


def sequenced(depths, shares=(0.3, 0.3), seed=0, n_cells=150, n_genes=400):
    """Healthy and ill donors in turn, with these shares of cells that hold four times the RNA."""
    profiles = np.random.default_rng(0).lognormal(0, 1, (2, n_genes))
    profiles *= [[1], [4]] / profiles.sum(axis=1, keepdims=True)
    rng = np.random.default_rng(seed)
    donors = np.repeat(np.arange(len(depths)), n_cells)
    is_large = rng.random(len(donors)) < np.take(shares, donors % 2)
    scales = np.take(depths, donors) * rng.lognormal(0, 0.2, len(donors))
    counts = rng.poisson(profiles[is_large.astype(int)] * scales[:, None])
    notes = {
        "donor": [f"d{i:02}" for i in donors],
        "state": np.take(["healthy", "ill"], donors % 2),
        "kind": np.where(is_large, "large", "small"),
    }
    return pytest.importorskip("anndata").AnnData(
        sparse.csr_matrix(counts, dtype=np.float32),
        obs=pd.DataFrame(notes).rename(index=str),
        var=pd.DataFrame(index=[f"G{i}" for i in range(n_genes)]),
    )


def prepared(data, path, expression=None):
    """The cells, with the number of genes detected in each."""
    data.write_h5ad(path)
    genes = list(data.var_names[:100])
    expression = expression or Expression.fit(path, None, "donor", genes, 0)
    table = pd.concat(expression.blocks(path, None, "donor"))
    return expression, table.assign(detected=(table[list(expression.states)] > 0).sum(axis=1))


def detected(table):
    return table.pivot_table("detected", "donor", "kind", observed=True)


def analyzed(data, out):
    quick = {"reference_points": 10, "permutations": 0, "view": "populations"}
    monge.analyze(data, sample="donor", target="state", preset="expression", out=out, **quick)
    return [pd.read_csv(out / f"{name}.csv")["q"].min() for name in ("populations", "shifts")]


def test_depth_alone_gives_no_findings(tmp_path):
    assert min(analyzed(sequenced(UNEVEN), tmp_path)) > 0.05


def test_a_real_effect_is_found_and_predicted_at_other_depths(tmp_path):
    assert analyzed(sequenced(UNEVEN, (0.15, 0.6)), tmp_path)[0] < 0.001
    new = sequenced([4000, 550] * 2, (0.15, 0.6), seed=1)
    predicted = load_model(tmp_path / "model.safetensors").predict(new, sample="donor")
    assert list(predicted["prediction"]) == ["healthy", "ill"] * 2


@pytest.mark.parametrize("depths", [UNEVEN, [500] * 12])
def test_each_kind_of_cell_keeps_its_own_depth_whatever_its_share(tmp_path, depths):
    """Matching the samples' median totals would thin the ill fourfold too much."""
    expression, table = prepared(sequenced(depths, (0.2, 0.8)), tmp_path / "a.h5ad")
    untouched = sequenced([500], n_cells=2000, seed=1)
    expected = pd.Series((untouched.X[:, :100] > 0).sum(axis=1).A1, untouched.obs["kind"])
    expected = np.tile(expected.groupby("kind").mean(), (12, 1))
    assert_allclose(detected(table), expected, rtol=0.1)
    new = prepared(sequenced([5000, 900], seed=2), tmp_path / "b.h5ad", expression)[1]
    assert_allclose(detected(new), expected[:2], rtol=0.1)


def test_a_failed_sample_is_named_and_costs_the_others_nothing(tmp_path):
    expected = detected(prepared(sequenced(UNEVEN), tmp_path / "a.h5ad")[1])
    for depth in (10, 120):
        with pytest.warns(UserWarning, match=r"fall short .*%: 'd12'\. "):
            table = prepared(sequenced([*UNEVEN, depth]), tmp_path / "a.h5ad")[1]
        assert_allclose(detected(table)[:12].mean(), expected.mean(), rtol=0.03)


@pytest.mark.parametrize("form", ["dense", "csc", "reversed", "alone"])
def test_a_cell_is_thinned_alike_in_any_file(tmp_path, form):
    data = sequenced(UNEVEN[:4])
    expression, expected = prepared(data, tmp_path / "a.h5ad")
    data.X = {"dense": data.X.toarray(), "csc": data.X.tocsc()}.get(form, data.X)
    rows = {"reversed": slice(None, None, -1), "alone": slice(150, 300)}.get(form, slice(None))
    data = data[rows, :: -1 if form == "reversed" else 1].copy()
    table = prepared(data, tmp_path / "b.h5ad", expression)[1]
    assert_allclose(table[expression.components], expected[expression.components][rows], atol=1e-3)


def test_values_that_cannot_be_thinned_give_a_warning(tmp_path):
    data = sequenced(UNEVEN[:4])
    expression, _ = prepared(data, tmp_path / "a.h5ad")
    data.X *= 0.9
    for fitted in (None, expression):
        with pytest.warns(UserWarning, match="not whole counts and cannot be thinned"):
            prepared(data, tmp_path / "b.h5ad", fitted)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("factor", [1, 0.9])
def test_the_report_speaks_of_thinning_only_where_it_was_done(factor):
    data = sequenced(UNEVEN[:4])
    data.X *= factor
    page = monge.analyze(data, sample="donor", preset="expression")._repr_html_()
    assert "log-normalised" in page
    assert ("were thinned at random" in page) == (factor == 1)


def test_a_model_from_before_thinning_leaves_counts_as_they_are(tmp_path):
    data = sequenced(UNEVEN[:4])
    fields = dict(vars(prepared(data, tmp_path / "a.h5ad")[0]))
    del fields["thinning"]
    older = Expression(**schema_of(Expression).restore(fields, 1))
    table = prepared(data, tmp_path / "a.h5ad", older)[1]
    assert_allclose(table["detected"], (data.X[:, :100] > 0).sum(axis=1).A1)
