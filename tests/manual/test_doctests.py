"""The examples in the docstrings give what they show."""

import doctest
import importlib
from pathlib import Path

import pytest

import monge
from tests.manual.public import PUBLIC

SOURCE = Path(monge.__file__).parent
MODULES = [
    ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(SOURCE.rglob("*.py"))
    if ">>> " in path.read_text("utf-8")
]
EXAMPLES = [
    example
    for module in MODULES
    for example in doctest.DocTestFinder().find(importlib.import_module(module))
    if example.examples
]
MAIN = """
    analyze solve solve_matrix solve_gromov wasserstein sinkhorn_divergence Cloud io.read_cloud
    clouds.LOTEmbedding clouds.TemplateWarp clouds.PopulationEmbedding particles.forecast
    graphs.AutoClassifier graphs.BeckmannEmbedding tables.OTClean cluster.LINSCAN
    manifold.ManifoldRegressor losses.transport_loss layers.ESPAttention layers.TransportTransformer
    neural.DeepSetLOTClassifier neural.TimeCourse neural.two_sample_test
"""


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_an_example_gives_what_it_shows(example):
    report = []
    outcome = doctest.DocTestRunner(verbose=False).run(example, out=report.append)
    assert outcome.attempted == len(example.examples)
    assert not outcome.failed, "".join(report)


def test_the_main_names_have_an_example():
    found = {example.docstring for example in EXAMPLES}
    assert [name for name in MAIN.split() if PUBLIC[f"monge.{name}"].__doc__ not in found] == []
