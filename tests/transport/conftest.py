import pytest

from monge import _core


@pytest.fixture(params=_core.instruction_sets())
def instruction_set(request):
    """Runs a test once with each build of the kernels that this processor can run."""
    _core.use_instruction_set(request.param)
    yield request.param
    _core.use_instruction_set(_core.instruction_sets()[-1])
