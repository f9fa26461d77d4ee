"""One table of all cells gives what a folder of its samples gives."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from tests.analysis.synthetic import QUICK, monge, read_csv

pytestmark = pytest.mark.usefixtures("without_figures")
LABELS = "--target", "condition", "--group", "donor"


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr("monge.io.tables._long_tables._CELLS_AT_ONCE", 400)


@pytest.fixture
def cells():
    rng = np.random.default_rng(0)
    samples = rng.permutation(np.arange(8).repeat(30))
    return pd.DataFrame(
        {
            "barcode": [f"c{n}" for n in range(240)],
            "sample": [f"00{n}" for n in samples],
            "donor": samples // 2,
            "condition": np.array(["NA", "stimulé"])[samples % 2],
            "age": 20.5 + samples,
            "CD3": rng.normal(3 * (samples % 2)).round(4),
            "CD4": rng.normal(size=240).round(4),
        }
    )


def run(source, *flags):
    return monge("analyze", source, "--out", f"{source}.out", "--json", *QUICK, *flags)


def save_anndata(cells, path, layout=np.asarray):
    anndata = pytest.importorskip("anndata")
    values, notes = cells[["CD3", "CD4"]], cells.drop(columns=["CD3", "CD4"]).set_index("barcode")
    matrix, names = layout(values.to_numpy()), pd.DataFrame(index=values.columns)
    anndata.AnnData(matrix, notes, names, obsm={"X_pca": values.to_numpy()[:, :1]}).write_h5ad(path)


SAVED = {
    "cells.csv": lambda cells, path: cells.to_csv(path),
    "european.csv": lambda cells, path: cells.to_csv(
        path, sep=";", decimal=",", encoding="cp1252", index=False
    ),
    "cells.tsv": lambda cells, path: cells.to_csv(path, sep="\t", encoding="utf-16", index=False),
    "cells.csv.gz": lambda cells, path: cells.to_csv(path, index=False),
    "cells.parquet": lambda cells, path: cells.to_parquet(path),
    "dense.h5ad": save_anndata,
    "sparse.h5ad": lambda cells, path: save_anndata(cells, path, sparse.csr_matrix),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", SAVED)
def test_a_table_is_a_folder_of_its_samples(cells, tmp_path, name):
    (tmp_path / "folder").mkdir()
    for sample, rows in cells.groupby("sample"):
        rows[["CD3", "CD4"]].to_csv(tmp_path / f"folder/{sample}.csv", index=False)
    cells.drop_duplicates("sample").to_csv(tmp_path / "labels.csv", index=False)
    expected = run(tmp_path / "folder", "--labels", tmp_path / "labels.csv", *LABELS).json
    SAVED[name](cells, tmp_path / name)
    summary = run(tmp_path / name, "--sample", "Sample", *LABELS).json
    for key in ("accuracy", "p_value", "classes", "choices", "validation"):
        assert summary[key] == expected[key]
    first, second = (read_csv(tmp_path / f"{one}.out/embedding.csv") for one in ("folder", name))
    pd.testing.assert_frame_equal(first.iloc[:, 1:], second.iloc[:, 1:])

    found = monge(
        "predict", tmp_path / f"{name}.out", tmp_path / name, "--sample", "sample", "--json"
    )
    assert [row["prediction"] for row in found.json["predictions"]] == ["NA", "stimulé"] * 4


@pytest.mark.slow
def test_labels_may_be_numbers_or_come_from_another_table(cells, tmp_path):
    cells.to_csv(tmp_path / "cells.csv", index=False)
    assert (
        run(tmp_path / "cells.csv", "--sample", "sample", "--target", "age").json["task"]
        == "regress"
    )
    (tmp_path / "more.csv").write_text(
        "sample,kind\n" + "".join(f"00{n},{n % 2}\n" for n in range(1, 9))
    )
    summary = run(
        tmp_path / "cells.csv", "--sample", "sample", "--labels", tmp_path / "more.csv"
    ).json
    assert summary["accuracy"]["lot"] == 1
    left_out = summary["left_out"]
    assert (left_out["not_in_table"], left_out["rows_without_file"]) == (["000"], ["008"])


@pytest.mark.slow
def test_another_representation(cells, tmp_path):
    save_anndata(cells, tmp_path / "cells.h5ad")
    flags = tmp_path / "cells.h5ad", "--sample", "sample", *LABELS, "--representation"
    assert run(*flags, "X_pca").json["choices"]["channels"] == ["X_pca1"]
    assert "can name 'X_pca'" in run(*flags, "pca").error


@pytest.mark.parametrize(
    ("column", "cell", "cause"),
    [
        ("condition", "other", "has two values of 'condition'"),
        ("sample", "", "line 202 has nothing in column 'sample'"),
        ("CD3", "high", "line 202 has 'high' in column 'CD3'"),
        ("CD3", "", "it has gaps or infinity in 'CD3'"),
    ],
)
def test_a_bad_cell_is_named(cells, tmp_path, column, cell, cause):
    cells = cells.astype(str)
    cells.loc[200, column] = cell
    cells.to_csv(tmp_path / "cells.csv", index=False)
    assert cause in run(tmp_path / "cells.csv", "--sample", "sample", *LABELS).error
    assert not (tmp_path / "cells.csv.out").exists()
    assert "give --sample" in run(tmp_path / "cells.csv").error


@pytest.mark.slow
@pytest.mark.parametrize("name", ["cells.csv", "cells.parquet"])
def test_row_numbers_are_no_channels(cells, tmp_path, name):
    shuffled = cells.sample(frac=0.9, random_state=0)
    shuffled["cell"] = shuffled.groupby("sample").cumcount()
    shuffled["nested"] = [[1, 2]] * len(shuffled)
    SAVED[name](shuffled, tmp_path / name)
    summary = run(tmp_path / name, "--sample", "sample", *LABELS).json
    assert summary["choices"]["channels"] == ["CD3", "CD4"]


@pytest.mark.slow
def test_a_weight_is_mass_and_a_dropped_column_may_hold_words(cells, tmp_path):
    cells = cells.assign(weight=np.where(cells.CD4 > 0, 1.0, 0), CD8=cells.CD3.astype(str))
    cells.loc[200, "CD8"] = "<LOD"
    cells.to_csv(tmp_path / "weighted.csv", index=False)
    cells[cells.CD4 > 0].to_csv(tmp_path / "kept.csv", index=False)
    flags = "--sample", "sample", *LABELS, "--drop-channels", "CD8,age"
    found = [run(tmp_path / name, *flags).json for name in ("weighted.csv", "kept.csv")]
    assert found[0]["choices"]["channels"] == ["CD3", "CD4"]
    assert found[0]["diagnostics"]["variance"] == pytest.approx(found[1]["diagnostics"]["variance"])
