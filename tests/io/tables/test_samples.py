import numpy as np
import pandas as pd
import pytest

from monge.io import FileFormatError
from monge.io.tables._samples import split_samples


def test_integers_are_spelled_alike_in_blocks_with_and_without_nulls(tmp_path, monkeypatch):
    monkeypatch.setattr("monge.io.tables._long_tables._CELLS_AT_ONCE", 32)
    labels = pd.array([0] * 6 + [None] * 2, "Int64")
    counts = pd.array([None, 5, 3, 1, 4, 1, 5, 2], "Int64")
    cells = pd.DataFrame({"donor": list("aaaaaabb"), "y": labels, "count": counts})
    cells.to_parquet(tmp_path / "cells.parquet")
    samples = split_samples(
        tmp_path / "cells.parquet", "donor", tmp_path, most=9, labels={"y": "target"}
    )
    assert (list(samples.facts["y"]), samples.channels) == (["0", ""], ("count",))
    np.testing.assert_array_equal(np.fromfile(samples.files[0]), [np.nan, 5, 3, 1, 4, 1])


@pytest.mark.filterwarnings("ignore:Variable names are not unique")
def test_genes_that_share_a_symbol_are_both_kept(tmp_path):
    values = np.array([[1.5, 2, 3], [4, 5, 6]])
    notes, genes = pd.DataFrame({"donor": "a"}, ["x", "y"]), pd.DataFrame(index=["A", "B", "A"])
    pytest.importorskip("anndata").AnnData(values, notes, genes).write_h5ad(tmp_path / "cells.h5ad")
    samples = split_samples(tmp_path / "cells.h5ad", "donor", tmp_path, most=9)
    assert samples.channels == ("A", "B", "A-1")
    np.testing.assert_array_equal(np.fromfile(samples.files[0]), values.ravel())


def test_the_old_layout_of_anndata_gets_a_remedy(tmp_path):
    with pytest.importorskip("h5py").File(tmp_path / "old.h5ad", "w") as file:
        file["X"], file["obs"] = np.ones((2, 2)), np.zeros(2, [("index", "S1"), ("donor", "i1")])
    with pytest.raises(FileFormatError, match="write it again"):
        split_samples(tmp_path / "old.h5ad", "donor", tmp_path, most=9)


def test_a_separator_at_the_end_of_each_line_adds_no_label(tmp_path):
    (tmp_path / "cells.csv").write_text("donor,state,x,\na,ill,1.5,\na,ill,0.5,\nb,well,2.5,\n")
    samples = split_samples(tmp_path / "cells.csv", "donor", tmp_path, most=9)
    assert samples.facts.to_dict("list") == {"donor": ["a", "b"], "state": ["ill", "well"]}


@pytest.mark.parametrize("gap", [0, 1])
@pytest.mark.parametrize("spelling", ["", "NA"])
def test_a_gap_does_not_make_a_channel_of_a_samples_own_number(tmp_path, gap, spelling):
    cells = pd.DataFrame({"donor": list("aaabbb"), "dose": [2.5] * 3 + [5.5] * 3})
    cells["CD3"] = [3.5, 1.5, 4.5, 1.5, 5.5, 0.5]
    cells.loc[gap, "dose"] = np.nan
    cells.to_csv(tmp_path / "cells.csv", index=False, na_rep=spelling)
    samples = split_samples(tmp_path / "cells.csv", "donor", tmp_path, most=9)
    assert (samples.channels, list(samples.facts["dose"])) == (("CD3",), ["2.5", "5.5"])
