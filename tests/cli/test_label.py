import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine

from monge.graphs import AutoClassifier
from tests.analysis.synthetic import monge

EDGES = "source,target,weight\na,b,2\nb,c,2\nc,d,0.25\nd,e,2\ne,f,2\nf,g,2\ng,h,2\nx,y,1\n"
LABELS = "node,label\na,NA\nh,007\n"
EXPECTED = ["NA"] * 3 + ["007"] * 5 + [""] * 2


@pytest.fixture
def label(tmp_path):
    def run(*flags, edges=EDGES, labels=LABELS, encoding="utf-8", out="out.csv"):
        (tmp_path / "edges.csv").write_bytes(edges.encode(encoding))
        (tmp_path / "labels.csv").write_bytes(labels.encode(encoding))
        files = tmp_path / "edges.csv", tmp_path / "labels.csv"
        return monge("label", *files, "--out", tmp_path / out, *flags)

    run.table = lambda: pd.read_csv(tmp_path / "out.csv", dtype=str, keep_default_na=False)
    return run


@pytest.mark.parametrize(
    "method", ["auto", "conductance", "poisson", "laplace", "stiefel --sizes NA=3,007=5"]
)
def test_every_node_gets_a_row(label, method):
    summary = label("--method", *method.split(), "--suggest", 2, "--json").json
    table = label.table()
    assert list(table["node"]) == list("abcdefghxy")
    assert list(table["label"]) == EXPECTED
    assert list(table["status"]) == ["given", *["predicted"] * 6, "given", *["unreachable"] * 2]
    assert all(0.5 < float(value) <= 1 for value in table["confidence"][:8])
    assert [table["node"][table["suggested"] == rank].item() for rank in "12"] == summary[
        "suggested"
    ]
    assert summary["classes"] == {"007": 5, "NA": 3}
    assert (summary["edges"], summary["one_way_edges"], summary["unreachable"]) == (8, 8, 2)


@pytest.mark.parametrize(
    "change",
    [
        {"edges": EDGES.replace(",", ";").replace(".", ","), "encoding": "utf-16"},
        {"edges": "My network\n\n" + EDGES.upper().replace("\n", "\r\n")},
        {"edges": "# a remark\n" + EDGES.split("\n", 1)[1].replace(",", "\t")},
        {"edges": EDGES.replace("source,target", "paper,cites")},
        {"edges": EDGES + "a,a,9\nb,a,2\n"},
        {"labels": "a NA\nh 007\n"},
        {"labels": "Label, Node\nNA, a\n,b\n\n-1,c\n007, h\n007,h\n"},
    ],
)
def test_files_as_people_save_them(label, change):
    label()
    clean = label.table().drop(columns="node")
    assert label(**change).status == 0
    pd.testing.assert_frame_equal(label.table().drop(columns="node"), clean)


def test_numbered_nodes_with_no_header_keep_their_first_row(label):
    summary = label("--json", edges="0 1\n2 3\n3 4\n4 5\n", labels="0 1\n2 0\n5 2\n").json
    assert summary["classes"] == {"0": 2, "1": 2, "2": 2}


def test_sizes_inline_and_from_a_table(label, tmp_path):
    (tmp_path / "sizes.csv").write_text("class;share\nNA;0,75\n007;0,25\n")
    for sizes in ("NA=6,007=2", tmp_path / "sizes.csv"):
        assert label("--sizes", sizes, "--json").json["classes"] == {"007": 2, "NA": 6}
    assert label("--sizes", "NA=6,007=2", "--slack", 8, "--json").json["classes"]["NA"] == 3


def test_several_rows_of_a_node_are_its_candidates(label):
    result = label(labels=LABELS + "b,NA\nb,007\nz,NA\n")
    table = label.table().set_index("node")
    assert list(table.loc["b", ["label", "status"]]) == ["NA", "chosen"]
    assert table.loc["z", "label"] == "NA"
    assert "several labels: 'b'" in result.err and "no edge: 'z'" in result.err


def test_names_stay_text(label):
    label(edges="from,to\n=1+1,b\n", labels="node,label\nb,@cmd\n")
    assert list(label.table().iloc[0, :2]) == ["'=1+1", "'@cmd"]


@pytest.mark.parametrize(
    ("flags", "change", "message"),
    [
        ([], {"edges": EDGES + "a,c,-1\n"}, "'-1' for the edge 'a', 'c'"),
        ([], {"edges": EDGES + "a,c,heavy\n"}, "'heavy' for the edge"),
        ([], {"edges": EDGES + "a,c,\n"}, "'' for the edge"),
        ([], {"edges": EDGES + "a,,1\n"}, "nothing in column 'target'"),
        ([], {"edges": "p,q\na,h\n"}, "--header or --no-header"),
        ([], {"labels": "node,label\nq,1\n"}, "no labelled node"),
        ([], {"labels": "node,label\na,\n"}, "no row has a label"),
        ([], {"labels": "node,x,y\na,1,2\n"}, "give --target"),
        ([], {"out": "labels.csv"}, "overwrite the input"),
        (["--sizes", "NA=3"], {}, "must name each"),
        (["--sizes", "NA=many"], {}, "pairs such as"),
        (["--method", "stiefel", "--p", 3], {}, "--p needs"),
        (["--suggest", 9], {}, "8 nodes that have no label"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(label, tmp_path, flags, change, message):
    assert message in label(*flags, **change).error
    assert not (tmp_path / "out.csv").exists()


@pytest.fixture
def wines():
    table = load_wine(as_frame=True).frame.rename(columns={"target": "grape"})
    table.insert(0, "bottle", [f"w{row}" for row in table.index])
    table.loc[3, "ash"] = None
    return table


def test_features_in_unlike_units_are_labelled(label, wines):
    features = wines.drop(columns="grape").to_csv(index=False)
    known = wines[["bottle", "grape"]][::15].to_csv(index=False)
    summary = label("--json", edges=features, labels=known).json
    assert summary["features"]["standardized"] and summary["method"] == "blend"
    assert list(label.table()["node"]) == list(wines.bottle)
    assert (label.table()["label"] == wines.grape.astype(str)).mean() > 0.9
    assert "'x' is not a row" in label(edges=features, labels=known + "x,1\n").error


def test_features_are_labelled_as_in_python_and_not_from_their_graph_alone(label):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 12)).round(3)
    truth = (X[:, 0] > 0).astype(int)
    features = pd.DataFrame(X).add_prefix("m").to_csv(index_label="id")
    label(edges=features, labels=pd.Series(truth[:30], name="label").to_csv(index_label="id"))
    y = np.where(np.arange(200) < 30, truth, -1)
    model = AutoClassifier().fit(X, y)
    expected, by_graph = (
        model.transduction_,
        AutoClassifier(affinity="precomputed").fit(model.graph_, y).transduction_,
    )
    assert list(label.table()["label"]) == list(expected.astype(str))
    assert np.mean(expected == truth) > np.mean(by_graph == truth)


def test_labels_may_be_a_column_of_the_features(label, wines, tmp_path):
    path, out = tmp_path / "wines.csv", ("--out", tmp_path / "out.csv")
    partly = wines.assign(grape=wines.grape.astype(str).where(wines.index % 3 == 0))
    partly.drop(columns="bottle").to_csv(path, sep=";", decimal=",", index=False)
    assert "name their column by --target" in monge("label", path, *out).error
    result = monge("label", path, "--target", "Grape", *out)
    assert "in 13 columns" in result.out and "of held-out labels right" in result.out
    assert (label.table()["label"] == wines.grape.astype(str)).mean() > 0.93
