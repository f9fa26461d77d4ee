"""The compiled core. Private: its callers validate the arguments."""

import enum
from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

_Array = NDArray[Any]

class Formula(enum.Enum):
    sqeuclidean = 0
    euclidean = 1
    cityblock = 2
    power = 3
    cityblock_power = 4
    great_circle = 5

class Status(enum.Enum):
    converged = 0
    unfinished = 1
    infeasible = 2

class Geometry:
    @staticmethod
    def from_points(x: _Array, y: _Array, formula: Formula, exponent: float, /) -> Geometry: ...
    @staticmethod
    def from_wide_points(
        x: _Array, y: _Array, formula: Formula, exponent: float, /
    ) -> Geometry: ...
    @staticmethod
    def from_dense(costs: _Array, largest: float = ..., /) -> Geometry: ...
    @staticmethod
    def from_grid(
        x: _Array, y: _Array, source: Sequence[int], target: Sequence[int], /
    ) -> Geometry: ...
    @staticmethod
    def from_sparse(starts: _Array, columns: _Array, costs: _Array, width: int, /) -> Geometry: ...
    def transposed(self) -> Geometry: ...
    def cost_matrix(self, allowed_error: float, threads: int, /) -> tuple[_Array, float, float]: ...
    def best_columns(self, potentials: _Array, threads: int, /) -> _Array: ...

def instruction_sets() -> list[str]: ...
def use_instruction_set(name: str, /) -> None: ...
def value_range(values: _Array, /) -> tuple[float, float]: ...
def least_and_total(weights: _Array, /) -> tuple[float, float]: ...
def extents(x: _Array, y: _Array, /) -> tuple[float, float]: ...
def copy_points(x: _Array, y: _Array, /) -> tuple[_Array, _Array, tuple[float, float]]: ...
def solve_exact(tasks: Sequence[tuple[Any, ...]], threads: int, /) -> list[tuple[Any, ...]]: ...
def assign_stack(
    costs: _Array, threads: int, /
) -> tuple[_Array, _Array, _Array, _Array, _Array]: ...
def distance_on_line(
    x: _Array, y: _Array, a: _Array, b: _Array, total_a: float, total_b: float, p: float, /
) -> float | None: ...
def solve_entropic(tasks: Sequence[tuple[Any, ...]], threads: int, /) -> list[tuple[Any, ...]]: ...
def histogram_barycenter(
    geometry: Geometry,
    histograms: _Array,
    coefficients: _Array,
    epsilon: float,
    tolerance: float,
    budget: float,
    debias: bool,
    max_iterations: int,
    threads: int,
    /,
) -> tuple[Status, _Array, float, int]: ...
def sort_rows(rows: _Array, /) -> _Array: ...
def gibbs_log_sums(
    geometry: Geometry, bias: _Array, scale: float, accuracy: float, threads: int, /
) -> _Array: ...
def gibbs_row_means(
    geometry: Geometry, bias: _Array, scale: float, values: _Array, threads: int, /
) -> tuple[_Array, _Array]: ...
def gibbs_dense(
    geometry: Geometry, bias: _Array, scale: float, offsets: _Array, plan: _Array, threads: int, /
) -> None: ...
def gibbs_product(
    geometry: Geometry, bias: _Array, scale: float, offsets: _Array, values: _Array, threads: int, /
) -> _Array: ...
def gibbs_count(geometry: Geometry, bias: _Array, scale: float, depth: float, /) -> float: ...
def gibbs_sparse(
    geometry: Geometry, bias: _Array, scale: float, offsets: _Array, depth: float, threads: int, /
) -> tuple[_Array, _Array, _Array]: ...
def rough_step(
    geometry: Geometry,
    a: _Array,
    b: _Array,
    g: _Array | None,
    values: _Array,
    tolerance: float,
    budget: float,
    threads: int,
    /,
) -> tuple[_Array, _Array, _Array]: ...
def esp_forward(
    inputs: Sequence[_Array],
    query_padding: _Array | None,
    key_padding: _Array | None,
    sharpness: float,
    temperature: float,
    threads: int,
    mix: _Array,
    output: _Array,
) -> None: ...
def esp_backward(
    inputs: Sequence[_Array],
    query_padding: _Array | None,
    key_padding: _Array | None,
    sharpness: float,
    temperature: float,
    threads: int,
    mix: _Array,
    output_gradient: _Array,
    gradients: Sequence[_Array],
) -> None: ...
def farthest_points(points: _Array, axis: int, first: int, count: int, /) -> _Array: ...
def farthest_around(points: _Array, center: _Array, outermost: bool, count: int, /) -> _Array: ...
def match_closest_points(
    x: _Array, y: _Array, a: _Array, b: _Array, starts: _Array, steps: int, /
) -> tuple[_Array, _Array]: ...
def gather_mass(points: _Array, weights: _Array, sites: _Array, /) -> tuple[_Array, _Array]: ...
def refine_poses(
    x: _Array, y: _Array, a: _Array, b: _Array, starts: _Array, /
) -> tuple[_Array, _Array]: ...
def best_distinct(rotations: _Array, costs: _Array, count: int, /) -> _Array: ...
def procrustes(overlaps: _Array, like: _Array, /) -> _Array: ...
def vertex_areas(vertices: _Array, faces: _Array, /) -> _Array: ...
def picture_of(
    vertices: _Array, faces: _Array, colors: _Array, width: int, height: int, /
) -> _Array: ...

class MeshSurface:
    center: list[float]
    radius: float
    area: float
    oriented: bool
    def __init__(self, vertices: _Array, faces: _Array, /) -> None: ...
    def faces_at(self, places: _Array, /) -> _Array: ...
    def points_on(self, faces: _Array, shares: _Array, /) -> _Array: ...

class SurfaceIndex:
    def __init__(self, rows: _Array, weight: float, oriented: bool, /) -> None: ...
    def nearest(self, queries: _Array, /) -> _Array: ...
    def nearest_rows(self, queries: _Array, /) -> _Array: ...

def bent_template(tables: _Array, n_points: int, coefficients: _Array, /) -> _Array: ...
def bend_template(
    tables: _Array,
    prices: _Array,
    rest: _Array,
    dim: int,
    start: _Array,
    target: _Array,
    probes: _Array,
    stiffnesses: _Array,
    normal_weight: float,
    oriented: bool,
    forward: _Array,
    backward: float,
    slides: bool,
    /,
) -> tuple[_Array, float, float]: ...
def optics_of_gaussians(
    means: _Array,
    covariances: _Array,
    precisions: _Array,
    logarithms: _Array,
    min_samples: int,
    threads: int,
    /,
) -> tuple[_Array, _Array, _Array, _Array]: ...
def conjugate_gradients(
    starts: _Array,
    neighbors: _Array,
    weights: _Array,
    diagonal: _Array,
    scales: Sequence[tuple[_Array, _Array]],
    values: _Array,
    tolerance: float,
    max_iterations: int,
    threads: int,
    /,
) -> bool: ...
def cheapest_flow(
    tails: _Array, heads: _Array, lengths: _Array, supplies: _Array, /
) -> tuple[_Array, _Array, _Array]: ...
def largest_flow(
    tails: _Array, heads: _Array, capacities: _Array, supplies: _Array, /
) -> tuple[_Array, _Array]: ...
def kernighan_lin(
    starts: _Array, neighbors: _Array, weights: _Array, labels: _Array, allowed: _Array, /
) -> _Array: ...
def assign_with_sizes(scores: _Array, least: _Array, most: _Array, /) -> tuple[_Array, _Array]: ...
def arcsinh_columns(points: _Array, columns: _Array, cofactor: float, /) -> _Array: ...
def assign_cells(
    points: _Array, columns: _Array, centers: _Array, tolls: _Array, unit: float, threads: int, /
) -> _Array: ...
def sum_cells(points: _Array, labels: _Array, weights: _Array, count: int, /) -> _Array: ...
