import pytest
import torch

from monge.layers import SortingTransformer, TransportTransformer
from monge.neural import score_sorter, train_sorter


@pytest.mark.slow
def test_a_schedule_learned_on_lists_of_7_sorts_longer_ones():
    model = TransportTransformer(1, 20, epsilon=0.002, anneal_from=0.05, learn_schedule=True)
    assert score_sorter(model, length=9, n_lists=100, random_state=1).accuracy[-1] < 0.9
    train_sorter(model, length=7, n_steps=120, batch_size=32, random_state=0)
    nine, fourteen = (score_sorter(model, length=n, n_lists=200, random_state=1) for n in (9, 14))
    assert nine.accuracy[-1] >= 0.99
    assert fourteen.accuracy[-1] >= 0.97
    assert nine.accuracy[0] < nine.accuracy[10] < nine.accuracy[20]
    assert nine.effective_rank[-1] > 8


@pytest.mark.slow
@pytest.mark.parametrize("prompt", ["raw", "engineered", "learned"])
def test_free_weights_learn_with_every_prompt(prompt):
    torch.manual_seed(0)
    model = SortingTransformer(3, prompt=prompt)
    train_sorter(model, length=3, n_steps=80, batch_size=32, learning_rate=0.03, random_state=0)
    score = score_sorter(model, length=3, n_lists=200, random_state=1)
    assert score.accuracy.shape == score.effective_rank.shape == (3,)
    assert score.accuracy[-1] > 0.6  # chance is 1/3
    lists = torch.rand(2, 4, 5)
    torch.testing.assert_close(model(lists).weights[1, 2], model(lists[1, 2]).weights)


def test_a_frozen_model_cannot_be_trained():
    with pytest.raises(ValueError, match="no trainable"):
        train_sorter(TransportTransformer(1, 2, epsilon=0.1))


@pytest.mark.parametrize("options", [{"prompt": "none"}, {"width": 11}, {"depth": 0}])
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        SortingTransformer(**options)
