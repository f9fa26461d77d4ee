import numpy as np
import pytest
from scipy.linalg import sqrtm
from scipy.stats import special_ortho_group
from sklearn.cluster import OPTICS
from sklearn.metrics import adjusted_rand_score

from monge import _core
from monge.cluster import LINSCAN, Lineament
from monge.cluster._consensus import Runs
from monge.cluster._embedding import canonical, gaussians, local_gaussians
from monge.datasets import make_crossing_lines, make_line_field
from monge.io import load_model, save_model

pytestmark = pytest.mark.filterwarnings("error")


def compiled_distance(shift, first, second):
    pair = gaussians(np.array([np.zeros(len(shift)), shift], float), np.array([first, second]))
    return _core.optics_of_gaussians(*pair, 2, 1)[1][0]


def dense_distances(means, covariances):
    """The paper's form, with matrix roots."""
    roots = np.array([sqrtm(np.linalg.inv(one)).real for one in covariances])[None]
    change = roots @ (covariances[:, None] - covariances[None]) @ roots
    shifts = np.linalg.norm(roots @ (means[:, None] - means)[..., None], axis=(2, 3))
    one_way = np.linalg.norm(change, axis=(2, 3)) / 2 + shifts / 2**0.5
    return one_way + one_way.T


def plane(strike, dip, size=500, seed=0):
    rng, (s, d) = np.random.default_rng(seed), np.radians([strike, dip])
    along = [np.sin(s), np.cos(s), 0]
    down = [np.cos(s) * np.cos(d), -np.sin(s) * np.cos(d), -np.sin(d)]
    return rng.normal(rng.uniform(-1, 1, (size, 2)) @ np.array([along, down]), 0.02)


def test_known_distances():
    flat = np.diag([1, 0.1])
    assert compiled_distance([0, 0], flat, flat) == 0
    assert compiled_distance([0, 0], flat, np.diag([0.1, 1])) == pytest.approx(81.81**0.5)
    assert compiled_distance([1, 0], flat, flat) == pytest.approx(2**0.5)
    assert compiled_distance([0, 1], flat, flat) == pytest.approx(20**0.5)
    ways = [(0.1, 0.01), (0.1, 0.03), (0.03, 0.01)]
    direct, *legs = (compiled_distance([0, 0], np.diag([1, a]), np.diag([1, b])) for a, b in ways)
    assert (direct, sum(legs)) == pytest.approx((4.95, 2.85))


@pytest.mark.parametrize("scale", [0.01, 1, 100])
@pytest.mark.parametrize("dim", [2, 3])
def test_the_pruned_ordering_is_that_of_the_dense_matrix(dim, scale):
    points = make_crossing_lines(120, random_state=0)[0] if dim == 2 else plane(20, 50, 250)
    embedded = local_gaussians(points, 12)
    embedded = embedded._replace(means=embedded.means / scale)
    distances = dense_distances(*embedded[:2])
    peer = OPTICS(min_samples=10, metric="precomputed").fit(distances)
    order, cores, reach, before = _core.optics_of_gaussians(*embedded, 10, 2)
    np.testing.assert_allclose(cores, peer.core_distances_, rtol=1e-7)
    np.testing.assert_allclose(reach, peer.reachability_, rtol=1e-7)
    np.testing.assert_array_equal(order, peer.ordering_)
    np.testing.assert_array_equal(before, peer.predecessor_)


@pytest.mark.slow
@pytest.mark.parametrize("refine", [True, False])
@pytest.mark.parametrize("kind", ["lines", "rounded", "planes"])
def test_labels_ignore_row_order_rotation_and_unit(kind, refine):
    points = make_crossing_lines(random_state=3)[0]
    points = {
        "lines": points,
        "rounded": points.round(2),  # with repeats and tied neighbours
        "planes": np.vstack([plane(10, 80), plane(100, 60, seed=1)]),
    }[kind]
    labels, rng = LINSCAN(refine=refine, n_runs=2).fit_predict(points), np.random.default_rng(0)
    assert labels.max() >= 1
    for unit in (1e-9, 3.7, 1e6):
        order, turn = rng.permutation(len(points)), special_ortho_group(points.shape[1], rng).rvs()
        moved = unit * (points[order] @ turn + 50)
        np.testing.assert_array_equal(
            LINSCAN(refine=refine, n_runs=2).fit_predict(moved), labels[order]
        )


@pytest.mark.slow
@pytest.mark.parametrize("make", [make_crossing_lines, make_line_field])
def test_one_setting_serves_both_benchmarks(make):
    draws = (make(random_state=seed) for seed in range(500, 504))
    assert (
        np.mean([adjusted_rand_score(y, LINSCAN(n_runs=0).fit_predict(X)) for X, y in draws])
        >= 0.74
    )


@pytest.mark.slow
def test_crossing_planes_get_their_strikes_and_dips(tmp_path):
    points = np.vstack([plane(320, 70, 1200), plane(50, 45, 900, seed=1)])
    model = LINSCAN(n_resamples=50, random_state=0).fit(points)
    save_model(model, tmp_path / "model.safetensors")
    found = load_model(tmp_path / "model.safetensors").lineaments_
    np.testing.assert_allclose([(f.strike, f.dip) for f in found], [(320, 70), (50, 45)], atol=1)
    np.testing.assert_allclose([(f.length, f.width) for f in found], 2, atol=0.15)


def test_a_fixed_depth_is_a_map():
    points = make_crossing_lines(random_state=0)[0]
    model = LINSCAN().fit(np.c_[points, np.full(len(points), -7)])
    np.testing.assert_array_equal(model.labels_, LINSCAN().fit_predict(points))
    strikes = sorted(one.strike for one in model.lineaments_)
    np.testing.assert_allclose(strikes, 90 - np.degrees(0.3) - [60, 0], atol=1)
    assert np.isnan(model.lineaments_[0].dip)


@pytest.mark.slow
@pytest.mark.parametrize("dim", [2, 3])
def test_shapeless_points_are_nearly_all_noise(dim):
    rng = np.random.default_rng(0)
    for points in (rng.uniform(size=(3000, dim)), rng.normal(size=(3000, dim))):
        assert np.mean(LINSCAN(n_runs=0).fit_predict(points) >= 0) < 0.03


@pytest.mark.slow
def test_a_broad_zone_holds_a_thin_strand_unless_it_is_ruled_out():
    rng = np.random.default_rng(0)
    zone = np.c_[rng.uniform(-30, 30, 3000), rng.normal(0, 2, 3000)]
    strand = np.c_[rng.normal(0, 0.03, 400), rng.uniform(-4, 4, 400)]
    for limit, expected in ((None, [2, 0.03]), (0.5, [0.03])):
        found = LINSCAN(max_thickness=limit, n_runs=0).fit(np.vstack([zone, strand])).lineaments_
        assert [one.thickness for one in found if one.size > 100] == pytest.approx(
            expected, rel=0.2
        )


def test_the_consensus_keeps_what_recurs_and_drops_what_does_not():
    labels = np.full((6, 100), -1)
    labels[:, :30], labels[:3, 30:40] = 0, 0
    labels[0, 40:] = 0  # one run takes in everything
    labels[1:5, 60:80], labels[5, 85:95] = 1, 1
    runs = Runs(labels)
    assert sorted(rows.tolist() for rows in runs.consensus()) == [[*range(40)], [*range(60, 80)]]
    assert runs.stability(np.arange(60, 80)) == pytest.approx((4 + 0.2) / 6)


@pytest.mark.slow
def test_lines_that_runs_disagree_on_get_a_consensus_and_a_stability():
    X, truth = make_line_field(random_state=500)
    model = LINSCAN(n_runs=6).fit(X)
    assert adjusted_rand_score(truth, model.labels_) > 0.74
    assert len(model.stability_) == len(model.lineaments_)
    assert 0.7 < np.median(model.stability_) < 1


def test_coarsely_rounded_lines_are_still_found():
    points = make_crossing_lines(random_state=0)[0]
    found = LINSCAN(n_runs=0).fit((points / 0.03).round()).lineaments_[:2]
    strikes = sorted(one.strike for one in found)
    np.testing.assert_allclose(strikes, 90 - np.degrees(0.3) - [60, 0], atol=2)


def test_degenerate_points():
    assert list(LINSCAN().fit_predict([[0, 0], [1, 1]])) == [-1, -1]
    assert set(LINSCAN().fit_predict(np.ones((500, 3)))) == {-1}
    line = np.outer(np.random.default_rng(0).uniform(size=300), [1, 2])
    assert np.mean(LINSCAN().fit_predict(line) == 0) > 0.95
    assert canonical(np.c_[line, line[:, 0]])[0].shape == (300, 2)


@pytest.mark.slow
@pytest.mark.parametrize(("strike", "dip"), [(320, 70), (0, 89.9), (180, 20)])
def test_intervals_cover_the_truth(strike, dip):
    covered = []
    for seed in range(40):
        points = plane(strike, dip, 100, seed)
        fit = Lineament.from_points(points, plane=True, n_resamples=100, random_state=seed)
        turns = (strike - fit.strike + 90) // 180
        truths = strike - 180 * turns, 180 - dip if turns % 2 else dip
        intervals = fit.strike_interval, fit.dip_interval
        covered.append([a <= truth <= b for truth, (a, b) in zip(truths, intervals, strict=True)])
        assert max(b - a for a, b in intervals) < 5
    assert np.mean(covered) > 0.85


@pytest.mark.parametrize(
    ("points", "settings", "message"),
    [
        (np.zeros((30, 4)), {}, "2 or 3"),
        (np.full((30, 2), np.nan), {}, "NaN"),
        (np.zeros((30, 2)), {"min_samples": 1}, "min_samples"),
        (np.zeros((30, 2)), {"xi": 2}, "xi"),
        (np.zeros((30, 2)), {"length_scale": 0}, "length_scale"),
    ],
)
def test_bad_input_names_its_cause(points, settings, message):
    with pytest.raises(ValueError, match=message):
        LINSCAN(**settings).fit(points)
