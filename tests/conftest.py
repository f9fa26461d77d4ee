import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of evaluation data, which is not part of the project."""
    folder = os.environ.get("MONGE_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("MONGE_DATA does not name a folder of evaluation data")
    return Path(folder)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def without_figures(monkeypatch):
    """Figures take most of a small analysis's time, and tests/report checks them."""
    monkeypatch.setattr("monge.report._figures.catalog._drawers", lambda *_: {})
    monkeypatch.setattr("monge.report._figures.renderer._start", lambda *_: None)
