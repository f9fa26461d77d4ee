import io
import warnings

import networkx as nx
import numpy as np
import pytest
from scipy.io import mmwrite

from monge.io import FileFormatError
from monge.io.tables._graphs.tables import read_edges, read_node_labels

EDGES = [(1, 2, 0.5), (1, 3, 2.0), (2, 3, 1.0), (3, 4, 4.0)]
GRAPH = nx.Graph((a, b, {"colour": "red, dark", "weight": np.float64(w)}) for a, b, w in EDGES)


def written(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


FILES = {
    "networkx": written(lambda file: nx.write_edgelist(GRAPH, file)),
    "networkx, mixed": "1 2 {'weight': 0.5}\n1 3 {'weight': 2}\n2 3 {}\n3 4 {'weight': 4}",
    "Matrix Market": written(lambda file: mmwrite(file, nx.to_scipy_sparse_array(GRAPH))),
    "NumPy": written(lambda file: np.savetxt(file, EDGES)),
    "comments": "% sym weighted\n1 2 0.5\n# a pause\n1 3 2\n# bridge\n2 3 1\n3 4 4\n",
    "comments among commas": "1,2,0.5\n# pause\n1,3,2\n# a, b, c\n2,3,1\n3,4,4\n",
    "one end as floats": "source,target,weight\n1,2.0,0.5\n1,3.0,2\n2,3.0,1\n3,4.0,4\n",
}


@pytest.mark.parametrize("name", FILES)
def test_every_program_gives_one_graph(save, name):
    tails, heads, weights, _ = read_edges(save("edges.txt", FILES[name]))
    rows = zip(tails.astype(float), heads.astype(float), weights, strict=True)
    assert sorted({(min(a, b), max(a, b), w) for a, b, w in rows if w}) == EDGES
    assert len({*tails, *heads}) == 4


def test_a_matrix_keeps_its_lone_nodes_and_must_be_whole(save):
    text = "%%MatrixMarket matrix coordinate pattern general\n3 3 1\n3 1\n"
    assert set(read_edges(save("a.mtx", text))[0]) == {"1", "2", "3"}
    for sizes, cause in [("3 4 1", "square"), ("3 3 2", "not a readable"), ("3 3 999", "short")]:
        with pytest.raises(FileFormatError, match=cause):
            read_edges(save("a.mtx", text.replace("3 3 1", sizes)))


def test_unicode_forms_are_one_node_and_letter_cases_are_announced(save):
    with pytest.warns(UserWarning, match="different nodes: 'Ann', 'ANN'"):
        tails, heads, *_ = read_edges(save("e.csv", "from,to\nAnn,Zoé\nZoe\u0301,ANN\n"))
    assert (list(tails), list(heads)) == (["Ann", "Zoé"], ["Zoé", "ANN"])


def test_classes_that_differ_in_letter_case_are_announced(save):
    with pytest.warns(UserWarning, match="different classes: 'red', 'Red'"):
        rows = read_node_labels(save("l.csv", "node,label\na,red\nb,Red\nc,blue\n"), [*"abc"])
    assert rows == [("a", "red"), ("b", "Red"), ("c", "blue")]


@pytest.mark.parametrize(
    ("given", "expected", "doubt"),
    [
        ("0.0,-1.0,1.0,-1.0", "0.0,,1.0,", None),
        ("0,NA,1,NaN", "0,,1,", None),
        ("1,1.0,2,", "1,1,2,", None),
        ("-1,1", "-1,1", None),
        ("-1.0,NA,1.0,", "-1.0,,1.0,", None),
        ("a,-1,b", "a,,b", None),
        ("NA,EU", "NA,EU", None),
        ("NA,EU,AS,", "NA,EU,AS,", None),
        ("a,NA,b,NA", "a,,b,", "'NA' is taken as unknown"),
        ("-1,0,1", ",0,1", "-1 is taken as unknown"),
    ],
)
def test_unknown_classes(save, given, expected, doubt):
    text = "node,label\n" + "".join(f"{n}.0,{label}\n" for n, label in enumerate(given.split(",")))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        rows = read_node_labels(save("known.csv", text), list("0123"))
    assert rows == list(zip("0123", expected.split(","), strict=False))
    assert [doubt in str(one.message) for one in caught] == ([True] if doubt else [])
