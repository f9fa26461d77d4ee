import numpy as np
import pandas as pd
import pytest

from monge.neural import LightSB, two_sample_test

ROWS = np.random.default_rng(0).normal(size=(40, 2))
CALLS = [
    lambda x, y: LightSB(n_rounds=5, random_state=0).fit(x, y),
    lambda x, y: two_sample_test(x, y, n_steps=2, n_permutations=9, random_state=0),
]


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("names", [["u", "v"], ["450", "530"], [0, 1]])
def test_swapped_columns_are_refused_and_bare_ones_go_with_any(call, names):
    table = pd.DataFrame(ROWS, columns=names)
    call(table, pd.DataFrame(ROWS))
    with pytest.raises(ValueError, match="has the columns"):
        call(table, table[names[::-1]])


@pytest.mark.parametrize("call", CALLS)
def test_names_that_are_numbers_count_as_names(call):
    with pytest.raises(ValueError, match="has the columns"):
        call(pd.DataFrame(ROWS, columns=[450, 530]), pd.DataFrame(ROWS, columns=["CD3", "CD4"]))
