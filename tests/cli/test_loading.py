"""Each in a new process, where nothing has been loaded yet."""

import subprocess
import sys

import pytest

START = "import sys\nfrom monge.cli._loading import loading\nwith loading():\n"
PROGRAMS = {
    "the analysis loads without them, and scikit-learn still gets them": """
    import monge._analyze, monge.io.clouds._mesh
slow = "scipy.stats", "scipy.integrate", "scipy.interpolate", "scipy.ndimage", "networkx"
assert not [name for name in sys.modules if name.startswith(slow)]
from sklearn.metrics import auc
from sklearn.preprocessing import SplineTransformer
assert auc([0, 1], [0, 3]) == 1.5
assert abs(SplineTransformer().fit_transform([[0], [1], [3]]).sum() - 3) < 1e-12
from sklearn.covariance import MinCovDet
from sklearn.metrics import label_ranking_average_precision_score as precision
from sklearn.preprocessing import QuantileTransformer
assert precision([[1, 0, 0]], [[0.5, 0.9, 0.1]]) == 0.5
assert abs(MinCovDet().fit([[x] for x in (*range(-5, 6), 99)]).location_[0]) < 1.1
normal = QuantileTransformer(n_quantiles=3, output_distribution="normal").fit([[0], [1], [2]])
assert abs(normal.transform([[1.5]])[0, 0] - 0.67449) < 1e-5
""",
    "any other name is the real one at once": """
    from scipy import stats
    from scipy.stats import norm, rankdata
import scipy.stats
assert norm is scipy.stats.norm is stats.norm and rankdata([5, 3]).tolist() == [2, 1]
""",
}


@pytest.mark.slow
@pytest.mark.parametrize("claim", PROGRAMS)
def test_slow_modules_are_put_off(claim):
    subprocess.run([sys.executable, "-c", START + PROGRAMS[claim]], check=True)


@pytest.mark.slow
def test_ctrl_c_ends_the_loading_although_a_library_catches_it():
    program = """
    import contextlib, signal
    with contextlib.suppress(BaseException):
        signal.raise_signal(signal.SIGINT)
print("went on")
"""
    heeding = "import signal\nsignal.signal(signal.SIGINT, signal.default_int_handler)\n"
    done = subprocess.run([sys.executable, "-c", heeding + START + program], capture_output=True)
    assert not done.stdout and b"KeyboardInterrupt" in done.stderr
