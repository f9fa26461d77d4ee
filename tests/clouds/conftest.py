import pytest

from monge import Cloud


@pytest.fixture
def draw(rng):
    """Draws a skewed cloud in general position, with uneven weights."""

    def draw(n_points, dim=3, **options):
        points = rng.exponential(size=(n_points, dim)) @ rng.normal(size=(dim, dim))
        return Cloud(points, rng.uniform(0.2, 1, n_points), **options)

    return draw
