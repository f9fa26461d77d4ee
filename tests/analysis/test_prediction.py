"""New clouds that a model must not label as if all were well."""

import numpy as np
import pandas as pd
import pytest

from monge import analyze
from monge.analysis._geometry import departure_limit
from monge.io import load_model, save_model
from tests.analysis.synthetic import monge

MARKERS = ["CD3", "CD4", "CD8", "CD20", "CD56"]


def cells(is_ill, rng, count=400):
    """Raw intensities of five kinds of cell. Donors differ, and illness multiplies one kind."""
    shares = rng.dirichlet([3 + 12 * is_ill, 3, 3, 3, 3])
    levels = 1 + 3 * np.eye(5) + rng.normal(0, 0.25, (5, 5))
    values = rng.normal(levels[rng.choice(5, count, p=shares)], 0.4)
    return pd.DataFrame(5 * np.sinh(values), columns=MARKERS)


def table(seed, count):
    rng = np.random.default_rng(seed)
    parts = [cells(i % 2, rng).assign(donor=i, state=["well", "ill"][i % 2]) for i in range(count)]
    return pd.concat(parts, ignore_index=True)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    settings = {"view": "populations", "cofactor": 5, "points": 100, "permutations": 0}
    model = analyze(table(0, 16), sample="donor", target="state", **settings).model
    save_model(model, path := tmp_path_factory.mktemp("model") / "model.safetensors")
    return path


@pytest.mark.parametrize(
    "spoil",
    [
        pytest.param(lambda raw: np.arcsinh(raw / 5), id="transformed"),
        pytest.param(lambda raw: raw * 100, id="other units"),
        pytest.param(lambda raw: raw * 0, id="zeros"),
        pytest.param(lambda raw: raw.iloc[[0] * len(raw)], id="one cell over and over"),
        pytest.param(
            lambda raw: raw * 0 + np.random.default_rng(0).uniform(0, 200, raw.shape), id="noise"
        ),
    ],
)
def test_spoilt_cells_are_unusual(path, spoil):
    raw = cells(False, np.random.default_rng(1))
    assert load_model(path).predict([raw, spoil(raw)])["unusual"].tolist() == [False, True]


@pytest.mark.filterwarnings("ignore:The model compares clouds")
@pytest.mark.parametrize("count", [40, 400, 4000])
def test_new_donors_of_both_classes_are_not_unusual_at_any_count(path, count):
    rng = np.random.default_rng(2)
    found = load_model(path).predict([cells(i % 2, rng, count) for i in range(20)])
    assert found["unusual"].sum() <= 1


@pytest.mark.filterwarnings("ignore")
def test_a_study_with_about_a_cell_to_a_population_does_not_find_all_new_cells_unusual():
    clouds = list(np.random.default_rng(0).normal(size=(24, 30, 2)))
    model = analyze(clouds[:4], labels=["a", "b"] * 2, view="populations", permutations=0).model
    assert model.predict(clouds[4:])["unusual"].sum() <= 1


def test_a_rare_kind_of_training_cloud_is_within_the_limit():
    assert departure_limit(np.ones(100)) == 2
    assert departure_limit(np.append(np.ones(98), [7, 9])) == 9


@pytest.mark.parametrize("names", [{}, {0: "a", 1: "b"}], ids=["numbers", "text"])
def test_a_table_of_several_samples_is_not_pooled(path, tmp_path, names):
    new = table(3, 2).drop(columns="state").replace({"donor": names})
    new.rename(columns={"donor": "Donor"}).to_csv(file := tmp_path / "new.csv", index=False)
    for given in (file, tmp_path):
        error = monge("predict", path, given).error
        assert "several samples in the column 'donor'" in error
        assert "--sample" in error
    with pytest.raises(ValueError, match=r"several samples .* `sample`"):
        load_model(path).predict([new])
    assert len(load_model(path).predict([file], sample="donor")) == 2


def test_a_file_of_one_sample_needs_no_column_and_may_have_it(path, tmp_path):
    own = cells(True, np.random.default_rng(4))
    own.to_csv(tmp_path / "bare.csv", index=False)
    own.assign(donor=7).to_csv(tmp_path / "named.csv", index=False)
    assert load_model(path).predict([tmp_path])["prediction"].tolist() == ["ill", "ill"]
