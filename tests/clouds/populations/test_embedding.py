import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats
from scipy.spatial.distance import cdist

import monge
from monge import Cloud
from monge.clouds import PopulationEmbedding
from monge.clouds._populations.shares import log_counts
from monge.clouds._populations.tree import members_of


def with_rare_cells(rng, count=40_000, rare=60):
    """Four lineages that vary widely in half of the markers, and rare cells raised in two more."""
    cells = rng.normal(size=(count, 16)) * np.repeat([0.3, 1.0], 8)
    cells[:, 8:12] += 4 * np.eye(4)[rng.integers(4, size=count)]
    cells[:rare, :2] += 2.5
    cells[:rare, 8:] = rng.normal(0, 0.7, (rare, 8)) + 4 * np.eye(8)[0]
    return cells, np.arange(count) < rare


def best_overlap(embedding, cells, rare):
    """The F1 score of the population that matches the rare cells best."""
    (labels,), members = embedding.assign([cells]), members_of(embedding.children_)
    held, sizes = (members @ np.bincount(x, None, members.shape[1]) for x in (labels[rare], labels))
    return (2 * held / (sizes + rare.sum())).max()


def test_rare_cells_get_a_population_that_kmeans_does_not_give_them(rng):
    cells, rare = with_rare_cells(rng)
    embedding = PopulationEmbedding(50, n_rare=10, random_state=0)
    assert best_overlap(embedding.fit([cells]), cells, rare) > 0.75
    assert best_overlap(embedding.set_params(n_rare=0).fit([cells]), cells, rare) < 0.3


def test_without_rare_points_cells_are_counted_at_the_nearest(rng):
    clouds = [rng.normal(size=(300 + size, 5)) for size in range(3)]
    embedding = PopulationEmbedding(9, n_rare=0, random_state=0).fit(clouds)
    nearest = [cdist(cloud, embedding.reference_.points).argmin(axis=1) for cloud in clouds]
    assert_array_equal(embedding.counts(clouds), [np.bincount(own, None, 9) for own in nearest])
    shares = np.mean([np.bincount(own, None, 9) / len(own) for own in nearest], axis=0)
    assert_allclose(embedding.reference_.weights, shares)


def test_the_assignment_is_the_optimal_transport_onto_the_reference(rng):
    cells, _ = with_rare_cells(rng, 2000, 30)
    embedding = PopulationEmbedding(10, n_rare=3, random_state=0).fit([cells])
    reference = embedding.reference_
    cost = np.square(cells - reference.points[embedding.assign([cells])[0]]).sum(axis=1).mean()
    assert cost == pytest.approx(monge.solve(cells, reference).cost, rel=1e-6)
    assert cost > cdist(cells, reference.points, "sqeuclidean").min(axis=1).mean() * (1 + 1e-5)


def test_large_counts_give_the_plain_centred_log_ratios(rng):
    clouds = [rng.normal(shift, size=(size, 2)) for shift, size in ((0, 20_000), (0.3, 50_000))]
    embedding = PopulationEmbedding(5, n_rare=0, random_state=0).fit(clouds)
    logs = np.log(embedding.counts(clouds))
    assert_allclose(embedding.transform(clouds), logs - logs.mean(1, keepdims=True), atol=1e-3)


@pytest.mark.parametrize("total", [1000, 1001, 3000, 1_000_000])
def test_a_log_count_is_its_mean_over_all_draws_of_the_common_count(total):
    counts, kept = np.array([0, 1, 7, 256, 257, 900]), np.arange(901)[:, None]
    expected = special.digamma(kept[:, 0] + 1) @ stats.binom.pmf(kept, counts, 1000 / total)
    found = log_counts(counts[None].astype(float), np.array([total]), 1000)
    assert_allclose(found[0], expected, atol=1e-5)


def test_weights_count_as_mass():
    cloud = Cloud([[0.0], [0.0], [5.0], [9.0]], [1, 2, 1, 0])
    embedding = PopulationEmbedding(random_state=0).fit([cloud])
    order = embedding.reference_.points[:, 0].argsort()
    assert_allclose(embedding.reference_.points[order, 0], [0, 5])
    assert_allclose(embedding.counts([cloud])[0, order], np.array([3, 1]) / 4 * 16 / 6)


@pytest.mark.parametrize(("offset", "unit"), [(1e9, 1), (0, 1e-30), (0, 1e30)])
def test_units_and_threads_do_not_matter(rng, offset, unit):
    cells = rng.normal(size=(3000, 3)) + 30 * np.eye(3)[rng.integers(3, size=3000)]
    counts = [
        PopulationEmbedding(3, n_rare=0, threads=threads, random_state=0).fit([x]).counts([x])
        for x, threads in ((cells, 1), (offset + unit * cells, 3))
    ]
    assert_array_equal(*counts)


def test_identical_cells_are_one_population():
    embedding = PopulationEmbedding(random_state=0)
    assert_array_equal(embedding.fit_transform([np.ones((500, 2)), np.ones((3, 2))]), [[0], [0]])
    assert embedding.children_.shape == (0, 2)


@pytest.mark.parametrize("bad", [{"n_points": 0}, {"n_rare": -1}, {"threads": 0}])
def test_bad_parameters_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        PopulationEmbedding(**bad).fit([np.eye(3)])
