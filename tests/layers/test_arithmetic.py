import math
import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from monge.layers import compile_arithmetic
from monge.layers._arithmetic.network import Interaction, ReLUAttentionBlock, Term

EIGHT = dict.fromkeys("abcdefgh", (-1.5, 1.5))


def draw(model, n=20):
    low, high = model.ranges.numpy().T
    return np.vstack([low, high, np.random.default_rng(0).uniform(low, high, (n, len(low)))])


def plain_transformer(model, x):
    """The architecture written out in NumPy, using nothing but the prompt and the matrices."""
    H = model.prompt(x).numpy()
    for block in model.blocks:
        heads = zip(*(weights.numpy() for weights in block.dense_weights()), strict=True)
        H = H + sum(V @ H @ np.maximum((K @ H).T @ (Q @ H), 0) for Q, K, V in heads)
    return H[tuple(model.outputs.tolist())]


def check(model, function):
    x = draw(model)
    expected = [function(*row) for row in x]
    for computed in (model(x), model(x, dense=True), [plain_transformer(model, row) for row in x]):
        np.testing.assert_allclose(computed, expected, rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("n_tokens", [8, 64, 512])
def test_a_head_writes_one_entry_and_nothing_else(n_tokens):
    t = torch.arange(n_tokens, dtype=torch.float64)
    data = torch.tensor(np.random.default_rng(0).uniform(1, 7, (2, n_tokens)))
    state = torch.cat([data, torch.stack([t, t * t, t**0])])
    target, source = n_tokens - 2, n_tokens - 1
    head = Interaction(Term((0, target), 0.7, 0.1), Term((1, source), 1.3, -0.2), 1, rectified=True)
    expected = state.clone()
    expected[1, target] += (0.7 * data[0, target] + 0.1) * (1.3 * data[1, source] - 0.2)
    after = ReLUAttentionBlock([head], largest_entry=7)(state, dense=True)
    assert (after != state).sum() == 1
    torch.testing.assert_close(after, expected, rtol=1e-15, atol=0)


@pytest.mark.parametrize(
    ("expression", "function", "n_blocks"),
    [
        ("a+b+c+d+e+f+g+h", lambda *x: sum(x), 1),
        ("2*a - b/4 + 3", lambda a, b, *_: 2 * a - b / 4 + 3, 1),
        ("a*b", lambda a, b, *_: a * b, 1),
        ("a*b*c*d*e*f*g*h", lambda *x: math.prod(x), 3),
        ("a**16", lambda a, *_: a**16, 4),
        ("a**7", lambda a, *_: a**7, 4),  # one block copies a
        ("relu(a - b) + abs(c)", lambda a, b, c, *_: max(a - b, 0) + abs(c), 3),
        ("a", lambda a, *_: a, 0),
        ("a - a + 2**-1", lambda *_: 0.5, 1),
    ],
)
def test_operations_and_their_depth(expression, function, n_blocks):
    model = compile_arithmetic(expression, EIGHT)
    check(model, function)
    assert len(model.blocks) == n_blocks


@pytest.mark.parametrize("divisor", [(0.1, 1), (-50, -2), (1e-6, 1e5), (3, 3)])
def test_division(divisor):
    model = compile_arithmetic("u / v + v**-2", {"u": (-10, 10), "v": divisor})
    check(model, lambda u, v: u / v + v**-2)


@pytest.mark.parametrize("divisor", [(1e-8, 3), (1e-12, 0.1), (-0.7, -1e-10)])
def test_a_wide_divisor_keeps_its_digits_at_both_ends(divisor):
    model = compile_arithmetic("1 / x", {"x": divisor})
    ends = torch.tensor(divisor, dtype=torch.float64)[:, None]
    np.testing.assert_allclose(model(ends), 1 / ends[:, 0], rtol=1e-13)
    np.testing.assert_allclose(model(ends.float()), 1 / ends[:, 0], rtol=1e-7)
    np.testing.assert_allclose(model.float()(ends), 1 / ends[:, 0], rtol=1e-5)


@pytest.mark.parametrize(("k", "tol"), [(4, 0.05), (6, 1e-5)])
def test_a_short_division_has_the_predicted_error(k, tol):
    model = compile_arithmetic("1 / x", {"x": (0.1, 1)}, tol=tol)
    assert len(model.blocks) <= k + 1
    assert 1 - 0.1 * model([0.1]).item() == pytest.approx((0.9 / 1.1) ** 2**k, rel=1e-8)


def test_a_large_bystander_does_not_open_the_gates():
    ranges = {"x": (0.1, 1), "big": (-1e9, 1e9)}
    check(compile_arithmetic("1 / x", ranges), lambda x, _: 1 / x)


def test_a_tiny_factor_keeps_its_digits():
    model = compile_arithmetic("x * y", {"x": (0, 1), "y": (0, 1)})
    assert model([0.3, 1e-30], dense=True).item() == 0.3 * 1e-30


def combine(parts):
    def binary(template, operation):
        return st.builds(
            lambda p, q: (template.format(p[0], q[0]), lambda v: operation(p[1](v), q[1](v))),
            parts,
            parts,
        )

    return st.one_of(
        binary("({} + {})", lambda p, q: p + q),
        binary("({} - {})", lambda p, q: p - q),
        binary("({} * {})", lambda p, q: p * q),
        binary("({} / (1 + {}**2))", lambda p, q: p / (1 + q**2)),
        binary("({} * relu(-{}))", lambda p, q: p * max(-q, 0)),
    )


LEAVES = [("x", lambda v: v[0]), ("y", lambda v: v[1]), ("0.5", lambda _: Fraction(1, 2))]


@pytest.mark.slow
@settings(max_examples=60)
@given(st.recursive(st.sampled_from(LEAVES), combine, max_leaves=10))
def test_random_expressions_agree_with_exact_fractions(pair):
    text, function = pair
    model = compile_arithmetic(text, {"x": (-1, 1), "y": (-0.5, 1.5)})
    x = draw(model, n=3)
    expected = [float(function([Fraction(entry) for entry in row])) for row in x]
    np.testing.assert_allclose(model(x), expected, atol=1e-11)
    np.testing.assert_allclose(model(x, dense=True), expected, atol=1e-11)


@pytest.mark.parametrize("dense", [False, True])
def test_gradients_are_right_even_at_zero(dense):
    model = compile_arithmetic("x * y / (2 + x)", {"x": (-1, 1), "y": (-4, 4)})
    x = torch.tensor([0.0, 3.0], dtype=torch.float64, requires_grad=True)
    model(x, dense=dense).backward()
    assert x.grad.tolist() == pytest.approx([1.5, 0])


def test_float32_works_directly_but_not_through_the_gates():
    model = compile_arithmetic("1 / x", {"x": (0.1, 0.3)})
    ends = torch.tensor([[0.1], [0.3]])
    assert model(ends).tolist() == pytest.approx([10, 1 / 0.3], rel=1e-6)
    assert model.float()(ends).tolist() == pytest.approx([10, 1 / 0.3], rel=1e-5)
    with pytest.raises(TypeError, match="float64"):
        model(ends, dense=True)
    with pytest.raises(TypeError, match="float32 or float64"):
        model.half()(ends)


def test_a_rounded_end_stands_for_the_end_and_nothing_beyond_it_passes():
    model = compile_arithmetic("1 / (x - 1000)", {"x": (1000.00001, 1001)})
    assert model(torch.tensor([1000.00001])).item() == pytest.approx(1e5, rel=1e-7)
    for beyond in (np.nextafter([1001.0], 2000), np.nextafter(np.float32([1001]), 2000)):
        with pytest.raises(ValueError, match="outside"):
            model(beyond)
    with pytest.raises(ValueError, match="outside"):
        compile_arithmetic("1 / x", {"x": (1e-50, 1e-45)})(torch.zeros(1))


def test_a_data_frame_is_read_by_name_also_after_pickling():
    model = pickle.loads(pickle.dumps(compile_arithmetic("x / y", {"x": (1, 4), "y": (1, 4)})))
    assert model(pd.DataFrame({"y": [4.0], "x": [1.0]})).item() == pytest.approx(0.25)


@pytest.mark.parametrize(
    ("x", "message"),
    [([[0.5, 1], [0.5, 2.001]], "y = 2.001"), ([np.nan, 1], "NaN"), ([0.5], "shape")],
)
def test_input_outside_the_ranges_is_refused(x, message):
    with pytest.raises(ValueError, match=message):
        compile_arithmetic("x / y", {"x": (0, 1), "y": (1, 2)})(x)


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("1 / x", "includes 0"),
        ("x / 0", "includes 0"),
        ("1 / (x**2 + 1e-20)", "fold apart"),
        ("x + z", "'z'"),
        ("x ** 0.5", "exponent"),
        ("2 ** x", "exponent"),
        ("9 ** 9 ** 9", "exponent"),
        ("(9 * x) ** 1000", "overflow"),
        ("x + 9 ** 1000", "overflow"),
        ("1e999 * x", "overflow"),
        ("x ^ 2", "only numbers"),
        ("print(x)", "only numbers"),
        ("x.real", "only numbers"),
        ("x +", "cannot be read"),
        pytest.param("-" * 9000 + "x", "too deeply", id="deep"),
        pytest.param("x+" * 6000 + "x", "longer", id="long"),
    ],
)
def test_what_cannot_be_compiled_is_refused(expression, message):
    with pytest.raises(ValueError, match=message):
        compile_arithmetic(expression, {"x": (-1, 1)})


@pytest.mark.parametrize("ranges", [{}, {"x": (1, 0)}, {"x": (0, np.inf)}, {"x": 1}])
def test_bad_ranges_are_named(ranges):
    with pytest.raises(ValueError, match="ranges"):
        compile_arithmetic("x", ranges)
