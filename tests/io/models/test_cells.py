"""Dates and their kin come back from a saved model as they went in."""

from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import LabelEncoder

from monge.io import load_model, save_model

# The hour that Berlin has twice when summer time ends.
TWICE = datetime(2023, 10, 29, 2, 30, tzinfo=ZoneInfo("Europe/Berlin"), fold=1)


def reopened(classes, folder):
    encoder = LabelEncoder()
    encoder.classes_ = classes
    save_model(encoder, folder / "model")
    return load_model(folder / "model").classes_


@pytest.mark.parametrize(
    "cell",
    [
        Decimal("0.10"),
        date.max,
        time(23, 59, 1, 5),
        datetime(1, 2, 3, 4),
        datetime(2020, 1, 1, tzinfo=UTC),
        TWICE,
        timedelta(-3, 2, 1),
        pd.Timestamp("2020-01-01 00:00:00.000000001"),
        pd.Timestamp(np.datetime64("9999-12-31", "s")),
        pd.Timestamp("1800", tz=ZoneInfo("Europe/Berlin")),
        pd.NaT,
        pd.Timedelta(1),
        pd.Period("2020Q3", "Q-MAR"),
        pd.Interval(0.5, np.inf, "left"),
        pd.Interval(pd.Timestamp("2020"), pd.Timestamp("2021")),
    ],
    ids=repr,
)
def test_a_cell_is_kept(cell, tmp_path):
    [found] = reopened(np.array([cell], object), tmp_path)
    assert repr(found) == repr(cell)


def test_a_timestamp_keeps_its_zone_and_unit(tmp_path):
    moment = pd.Timestamp("2023-10-29 01:30", tz="UTC").tz_convert("Europe/Berlin").as_unit("ms")
    [found] = reopened(np.array([moment], object), tmp_path)
    assert (found, found.unit, str(found.tz)) == (moment, "ms", "Europe/Berlin")


@pytest.mark.parametrize("dtype", ["M8[D]", "M8[ns]", "m8[15m]"])
def test_an_array_of_times_is_kept(dtype, tmp_path):
    classes = np.array([-5, 3, "NaT"], dtype)
    np.testing.assert_array_equal(reopened(classes, tmp_path), classes, strict=True)
