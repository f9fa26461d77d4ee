from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from monge import Cloud
from monge.io.clouds._formats import Source
from monge.study._cells.cofactor import usual_cofactor
from monge.study._reader import Reader


def specimen(top, name="FITC-A", *, noise=0, kind="fcs", **about):
    rng = np.random.default_rng(0)
    values = np.append(rng.normal(0, noise, 500), rng.uniform(0, top, 500))
    source = replace(Source(Cloud(values, feature_names=[name]), kind), **about)
    return Reader().read(Path("sample.fcs"), source)


def test_the_cofactor_follows_the_instrument():
    assert usual_cofactor(specimen(3000, "Nd142Di")) == 5
    assert usual_cofactor(specimen(3000, "CD3", instrument="DVSSCIENCES-CYTOF-5.1.559")) == 5
    assert usual_cofactor(specimen(2**18, instrument="LSRII")) == 150
    assert usual_cofactor(specimen(2**22, "B1-A", instrument="Aurora")) == 6000


@pytest.mark.parametrize(
    ("top", "cofactor"), [(1024, 0.5), (10_000, 5), (65_536, 50), (2**24, 150)]
)
def test_a_small_range_gets_a_small_cofactor(top, cofactor):
    assert usual_cofactor(specimen(top)) == cofactor


def test_a_dim_sample_of_a_digital_instrument_keeps_the_custom():
    assert usual_cofactor(specimen(900, ranges=(2.0**18,))) == 150
    assert usual_cofactor(specimen(5000, noise=60, kind="table")) == 150


@pytest.mark.parametrize(("top", "name", "kind"), [(8, "Nd142Di", "fcs"), (40, "PC1", "table")])
def test_transformed_values_are_left_as_they_are(top, name, kind):
    with pytest.warns(UserWarning, match="transformed already"):
        assert usual_cofactor(specimen(top, name, kind=kind)) == 0


def test_real_instruments(data):
    files = sorted((data / "cytometry/instruments").glob("*.fcs"))
    found = [usual_cofactor(Reader(drop_technical=True).read(file)) for file in files]
    assert found == [5, 150, 5, 0.5]
