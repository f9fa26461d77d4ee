"""Counts of transcripts, against the same steps on a dense matrix."""

from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.decomposition import PCA

import monge
from monge.io import FileFormatError, load_model
from monge.io.tables._in_memory import write_anndata
from monge.study._cells.expression import Expression


def counts_of(n_genes, seed=0, n_cells=800):
    """Eight samples. Cells with genes 0 to 19 are common in the ill, whose gene 20 is raised."""
    rng = np.random.default_rng(seed)
    samples = np.arange(n_cells) % 8
    is_ill = samples % 2 == 1
    rates = np.tile(np.random.default_rng(0).gamma(0.5, 0.5, n_genes), (n_cells, 1))
    rates[:, :20] = np.where(rng.random(n_cells) < np.where(is_ill, 0.4, 0.03), 8, 0.05)[:, None]
    rates[:, 20] = np.where(is_ill, 12, 2)
    counts = rng.poisson(rates * rng.uniform(0.5, 2, (n_cells, 1)))
    notes = {"person": [f"p{i}" for i in samples], "state": np.where(is_ill, "ill", "healthy")}
    return pytest.importorskip("anndata").AnnData(
        sparse.csr_matrix(counts, dtype=np.float32),
        obs=pd.DataFrame(notes, index=[f"c{i}" for i in range(n_cells)]),
        var=pd.DataFrame(index=[f"G{i}" for i in range(n_genes)]),
    )


def logs_of(data):
    counts = data.X.toarray()
    return np.log1p(1e4 * counts / counts.sum(axis=1, keepdims=True))


def prepared(data, path, expression=None):
    """All cells are one sample, which is not thinned."""
    data.obs["study"] = "all"
    data.write_h5ad(path)
    expression = expression or Expression.fit(path, None, "study", ["g20"], 0)
    table = pd.concat(expression.blocks(path, None, "study"))
    return expression, table.drop(columns=list(data.obs))


def test_the_first_component_is_that_of_the_standardised_logarithms(tmp_path):
    data = counts_of(200)
    expression, table = prepared(data, tmp_path / "a.h5ad")
    logs = pd.DataFrame(logs_of(data), columns=data.var_names)
    chosen = logs[list(expression.genes)]
    scaled = ((chosen - chosen.mean()) / chosen.std(ddof=0)).clip(upper=10)
    first = PCA(1, svd_solver="full").fit_transform(scaled)[:, 0]
    assert_allclose(table["PC1"] * np.sign(table["PC1"] @ first), first, atol=1e-3)
    assert_allclose(table["G20"], logs["G20"], rtol=1e-5)
    assert "G20" not in expression.genes


@pytest.mark.filterwarnings("ignore:.*cannot be thinned")
@pytest.mark.parametrize("form", ["dense", "csc", "integers", "layer", "raw", "logs", "reordered"])
def test_counts_as_users_keep_them_give_the_same_cells(tmp_path, form):
    data = counts_of(100)
    expression, expected = prepared(data, tmp_path / "a.h5ad")
    if form == "layer":
        data.layers["counts"] = data.X
    if form == "raw":
        data.raw = data.copy()
    matrices = {"dense": data.X.toarray(), "csc": data.X.tocsc(), "integers": data.X.astype("i2")}
    matrices |= {"layer": logs_of(data), "raw": logs_of(data) - 1, "logs": logs_of(data)}
    data.X = matrices.get(form, data.X)
    data = data[:, ::-1].copy() if form == "reordered" else data
    with pytest.warns(UserWarning, match="no raw counts") if form == "logs" else nullcontext():
        assert_allclose(prepared(data, tmp_path / "b.h5ad", expression)[1], expected, atol=1e-3)


def test_an_object_in_memory_keeps_its_raw_counts(tmp_path):
    data = counts_of(100)
    expression, expected = prepared(data, tmp_path / "a.h5ad")
    data.raw = data.copy()
    data.X = logs_of(data) - 1
    write_anndata(data, tmp_path / "b.h5ad")
    table = pd.concat(expression.blocks(tmp_path / "b.h5ad", None, "study"))
    assert_allclose(table[expected.columns], expected, atol=1e-3)


def test_absent_genes_are_reported_and_scaled_values_refused(tmp_path):
    data, path = counts_of(100), tmp_path / "a.h5ad"
    expression, _ = prepared(data, path)
    with pytest.warns(UserWarning, match="lacks 2 of the model's genes, such as 'G0', 'G1'"):
        prepared(data[:, 2:].copy(), path, expression)
    with pytest.raises(FileFormatError, match="of the model's genes"):
        prepared(data[:, 50:].copy(), path, expression)
    data.X = logs_of(data) - 1
    with pytest.raises(FileFormatError, match="negative values"):
        prepared(data, path)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_many_genes_go_from_counts_to_findings_and_predictions(tmp_path):
    quick = {"reference_points": 10, "permutations": 0, "state_channels": "G20"}
    summary = monge.analyze(counts_of(6000), sample="person", out=tmp_path, **quick).summary
    assert (summary["choices"]["preset"], summary["dimensions"]) == ("expression", 31)
    raised = next(one for one in summary["populations"]["abundance"] if one["effect"] > 0)
    assert raised["q"] < 0.05
    assert set(raised["description"].split()) <= {f"G{i}+" for i in range(20)}
    assert pd.read_csv(tmp_path / "shifts.csv")["marker"][0] == "G20"
    model = load_model(tmp_path / "model.safetensors")
    predicted = model.predict(counts_of(6000, seed=1), sample="person")["prediction"]
    assert list(predicted) == ["healthy", "ill"] * 4
