"""How the losses behave as parts of a PyTorch program."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from torch.autograd import grad
from torch.testing import assert_close

from monge import Solution, solve_batch
from monge.losses import _batches, matrix_transport_loss, sliced_loss, transport_loss

LOSSES = {
    "exact": transport_loss,
    "debiased": lambda x, y: transport_loss(x, y, epsilon=0.5, rho=2, debias=True),
    "matrix": lambda x, y: matrix_transport_loss(x @ y.mT, epsilon=0.5),
    "function": lambda x, y: transport_loss(x, y, cost=lambda x, y: -x @ y.mT),
    "sliced": sliced_loss,
}


@pytest.mark.parametrize("name", LOSSES)
@pytest.mark.parametrize("second", [0, 1])
def test_a_second_derivative_is_refused(draw, name, second):
    clouds = draw((5, 2), (4, 2))
    loss = LOSSES[name](*clouds)
    (slope,) = grad(loss, clouds[0], create_graph=True)
    with pytest.raises(RuntimeError, match="no second derivative"):
        grad(loss + slope.square().sum(), clouds[second])


def test_function_transforms_give_the_gradient_or_refuse(draw):
    x, y = draw((5, 2), (4, 2))
    assert_close(torch.func.grad(transport_loss)(x, y), grad(transport_loss(x, y), x)[0])
    with pytest.raises(NotImplementedError):
        torch.func.jvp(transport_loss, (x, y), (x, y))


def test_only_the_wanted_gradients_are_computed(draw, monkeypatch):
    x, y = draw((5, 2), (4, 2))
    products, apply = [], Solution.apply

    def counted(solution, v, *, transpose):
        products.append(transpose)
        return apply(solution, v, transpose=transpose)

    monkeypatch.setattr(Solution, "apply", counted)
    with torch.no_grad():
        assert not transport_loss(x, y, epsilon=1).requires_grad
    with torch.inference_mode():
        transport_loss(x, y, epsilon=1)
    assert products == []
    transport_loss(x, y.detach(), epsilon=1).backward()
    assert products == [False]


def test_the_engine_reads_the_tensors_own_memory(draw, monkeypatch):
    x, y, cost, s = draw((2, 5, 3), (4, 3), (5, 4), (3, 5))
    seen = []

    def watched(problems, **options):
        seen.append(problems)
        return solve_batch(problems, **options)

    monkeypatch.setattr(_batches, "solve_batch", watched)
    transport_loss(x, y)
    matrix_transport_loss(cost, s.softmax(1))
    matrix_transport_loss(cost.expand(3, 5, 4), s.softmax(1))
    addresses = [[side.ctypes.data for side in problem._points] for problem in seen[0]]
    assert addresses == [[cloud.data_ptr(), y.data_ptr()] for cloud in x]
    addresses = [problem._costs.values.ctypes.data for problem in seen[1] + seen[2]]
    assert addresses == [cost.data_ptr()] * 6


def saved_bytes(call):
    sizes = []
    with torch.autograd.graph.saved_tensors_hooks(lambda t: sizes.append(t.nbytes), lambda t: t):
        call()
    return sum(sizes)


@pytest.mark.parametrize("cost", ["sqeuclidean", "euclidean"])
def test_memory_is_linear_and_does_not_grow_with_the_iterations(draw, cost):
    x, y = draw((100, 2), (100, 2))
    easy, hard = (
        saved_bytes(lambda e=epsilon: transport_loss(x, y, cost=cost, epsilon=e))
        for epsilon in (5, 0.005)
    )
    assert 0 < easy == hard <= 3 * (x.nbytes + y.nbytes)


@pytest.mark.parametrize("epsilon", [0, 1])
def test_a_shared_matrix_keeps_no_plan_for_each_problem(draw, epsilon):
    cost, s = draw((200, 200), (8, 200))
    a = s.softmax(1)
    assert saved_bytes(lambda: matrix_transport_loss(cost, a, epsilon=epsilon)) < 2 * cost.nbytes


def test_strided_tensors_and_changes_to_the_result_are_fine(draw):
    x, y = draw((2, 5), (8, 2))
    loss = transport_loss(x.T, y[::2])
    loss *= 2
    expected = 2 * transport_loss(x.T.contiguous(), y[::2].contiguous())
    assert_close(grad(loss, (x, y)), grad(expected, (x, y)))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("name", ["exact", "debiased", "matrix", "function"])
def test_results_return_to_the_device(draw, name):
    x, y = draw((5, 2), (4, 2))
    there = x.cuda()
    loss, expected = LOSSES[name](there, y.cuda()), LOSSES[name](x, y)
    assert_close((loss, grad(loss, there)[0]), (expected.cuda(), grad(expected, x)[0].cuda()))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::DeprecationWarning:torch")
@pytest.mark.parametrize("name", LOSSES)
def test_compiles_as_one_graph_for_any_size(draw, name):
    def step(x, y):
        return LOSSES[name](2 * x, y).square().sum()

    torch.compiler.reset()
    compiled = torch.compile(step, fullgraph=True, backend="aot_eager")
    for clouds in (draw((3, 5, 2), (4, 2)), draw((3, 7, 2), (6, 2))):
        results = []
        for function in (step, compiled):
            with torch.random.fork_rng():
                loss = function(*clouds)
            results.append((loss, grad(loss, clouds)))
        assert_close(*results)
    with pytest.raises(RuntimeError, match=r"double backward|create_graph=False"):
        (slope,) = grad(compiled(*clouds), clouds[0], create_graph=True)
        (slope.square().sum() + clouds[0].sum()).backward()


def test_the_manuals_examples_work():
    page = (Path(__file__).parents[2] / "docs" / "losses.md").read_text(encoding="utf-8")
    names = {}
    with torch.random.fork_rng():
        torch.manual_seed(0)
        exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert names["loss"] < 0.05


@pytest.mark.slow
def test_without_pytorch_the_import_says_what_to_install():
    program = "import sys; sys.modules['torch'] = None; import monge.losses"
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert 'pip install ".[torch]"' in result.stderr
