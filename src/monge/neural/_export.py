"""A manifold regressor, written as the weights of a transformer."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from sklearn.utils.validation import check_is_fitted

from monge.layers import ArithmeticTransformer
from monge.layers._arithmetic.circuit import Circuit, Value, total
from monge.layers._arithmetic.layout import build_transformer
from monge.manifold import BumpApproximator, ManifoldRegressor
from monge.manifold._approximator import LEAST_COVER

_MOST_WEIGHTS = 2_000_000
_OUTSIDE = "lie outside every bump of the regressor"


def export_transformer(model: ManifoldRegressor | BumpApproximator) -> ArithmeticTransformer:
    """The ReLU-attention transformer that computes a fitted regressor's predictions.

    It takes a tensor of shape (..., n_features), and refuses the rows that `model.covers` rejects.
    Its size grows as centres · features · (dimension + 1), which may be 2,000,000 at most.

    Parameters
    ----------
    model : fitted ManifoldRegressor, or BumpApproximator

    Returns
    -------
    ArithmeticTransformer
    """
    names = getattr(model, "feature_names_in_", None)
    directions = outer_box = limits = None
    if isinstance(model, ManifoldRegressor):
        check_is_fitted(model)
        directions, outer_box, limits = model.directions_, model._box, model._limits
        model = model.approximator_
    if not isinstance(model, BumpApproximator):
        raise TypeError(
            f"model must be a ManifoldRegressor or a BumpApproximator, not {type(model).__name__}"
        )
    if model.tangents.size + model.centers.size > _MOST_WEIGHTS:
        raise ValueError(f"model would need over {_MOST_WEIGHTS:,} weights: {model}")
    reach = np.maximum(model.widths, model.heights)[:, None]
    box = np.stack([(model.centers - reach).min(axis=0), (model.centers + reach).max(axis=0)], 1)
    ranges = box if directions is None or outer_box is None else outer_box
    if names is None:
        names = [f"x{j}" for j in range(len(ranges))]
    circuit = Circuit(dict(zip(names, map(tuple, ranges.tolist()), strict=True)))
    inputs = list(circuit.inputs)
    if directions is not None:
        inputs = [
            circuit.required(_affine(inputs, direction, 0), (low, high), _OUTSIDE)
            for direction, (low, high) in zip(directions.T, box.tolist(), strict=True)
        ]

    # Distances come from one shared |x|², taken about the middle so that few digits cancel.
    origin = model.centers.mean(axis=0)
    shifts = zip(inputs, origin.tolist(), strict=True)
    x = [circuit.stored(value.scaled(1, plus=-shift)) for value, shift in shifts]
    length = circuit.stored(total(circuit.multiply(value, value) for value in x))
    values = model.values.reshape(len(model.values), -1)
    slopes = np.zeros((*model.tangents.shape[:2], values.shape[1]))
    if model.slopes is not None:
        slopes = model.slopes.reshape(slopes.shape)
    bumps, weighted_pieces = [], []
    for k, center in enumerate(model.centers - origin):
        along = [circuit.stored(_affine(x, t, -t @ center)) for t in model.tangents[k]]
        pieces = [_affine(along, *piece) for piece in zip(slopes[k].T, values[k], strict=True)]
        pieces = [circuit.stored(piece) if piece.terms else piece for piece in pieces]
        tangential = total(circuit.multiply(value, value) for value in along)
        whole = total([length, _affine(x, -2 * center, center @ center)])
        across, lengthwise = model.heights[k] ** -2, model.widths[k] ** -2
        bump = circuit.relu(_affine([tangential, whole], [across - lengthwise, -across], 1))
        bumps.append(bump)
        weighted_pieces.append([circuit.multiply(piece, bump) for piece in pieces])
    cover = circuit.required(total(bumps), (LEAST_COVER, len(bumps) + 1), _OUTSIDE)
    numerators = [total(output) for output in zip(*weighted_pieces, strict=True)]
    results = [circuit.divide(numerator, cover) for numerator in numerators]
    if limits is not None:
        ends = zip(results, *limits.reshape(2, -1).tolist(), strict=True)
        results = [_clipped(circuit, *one) for one in ends]
    return build_transformer(circuit, results if model.values.ndim == 2 else results[0])


def _clipped(circuit: Circuit, value: Value, low: float, high: float) -> Value:
    excess = circuit.relu(value.scaled(1, plus=-high))
    shortfall = circuit.relu(value.scaled(-1, plus=low))
    return _affine([value, excess, shortfall], [1, -1, 1], 0)


def _affine(values: list[Value], coefficients: Iterable[float], constant: float) -> Value:
    terms = (value.scaled(float(c)) for value, c in zip(values, coefficients, strict=True))
    return total([*terms, Value((), float(constant))])
