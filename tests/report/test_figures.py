import numpy as np
import pytest

import monge
from tests.report.reading import svg_texts

LABELS = ["$a$ <b>", "_b"]


@pytest.fixture(scope="module")
def analysis():
    rng = np.random.default_rng(0)
    clouds = [rng.normal(0, width, (30, 2)) for width in [1, 3] * 5]
    labels = LABELS * 4 + LABELS[:1] * 2
    return monge.analyze(clouds, labels=labels, reference_points=8, permutations=9, seed=3)


def test_the_map_has_each_class_and_crosses_the_misses(analysis):
    table = analysis.predictions
    missed = (table["label"] != table["prediction"]).to_numpy()
    places = analysis._results.structure.components.scores[:, :2]
    first, second, crosses = (line.get_xydata() for line in analysis.plot("map").axes[0].lines)
    np.testing.assert_array_equal(first, places[table["label"] == LABELS[0]])
    np.testing.assert_array_equal(second, places[table["label"] == LABELS[1]])
    assert missed[-1]
    np.testing.assert_array_equal(crosses, places[missed])


def test_an_unknown_figure_is_refused_with_the_known_ones(analysis):
    with pytest.raises(ValueError, match="one of scores, predictions, map, clusters, means"):
        analysis.plot("populations")


@pytest.mark.slow
def test_each_figure_is_saved_twice_with_its_text_as_text(analysis, tmp_path):
    analysis.save(tmp_path)
    folder = tmp_path / "figures"
    names = {"scores", "predictions", "map", "clusters", "means", "modes", "differences"}
    assert {path.name for path in folder.iterdir()} == {
        f"{name}.{suffix}" for name in names for suffix in ("svg", "pdf")
    }
    for name in names:
        assert (folder / f"{name}.pdf").read_bytes().startswith(b"%PDF")
        assert analysis.plot(name).get_suptitle() in svg_texts(folder / f"{name}.svg")
    assert set(LABELS) <= set(svg_texts(folder / "map.svg"))
    assert "Move per standard deviation, in the files' units" in svg_texts(folder / "modes.svg")
