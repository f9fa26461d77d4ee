import pickle
from pathlib import Path

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score
from torch import nn

from monge import Cloud, ConvergenceError
from monge.datasets import make_labelled_clouds
from monge.io import load_model, save_model
from monge.neural import DeepSetLOTClassifier, DeepSetLOTEmbedding, DeepSetsClassifier

QUICK = DeepSetLOTEmbedding(standardize=True, width=8, n_steps=4, n_matchings=1, random_state=0)
RNG = np.random.default_rng(0)
LABELS = np.array(["left", "up", "wide"] * 3)
FORMS = {"left": ([-4, 0], 1), "up": ([0, 4], 1), "wide": ([0, 0], 4)}
CLOUDS = [RNG.normal(*FORMS[label], (30 + i, 2)) for i, label in enumerate(LABELS)]
LOT = DeepSetLOTClassifier(
    pooling="linear", embedding=QUICK, n_points=64, n_steps=30, random_state=0
)
SETS = DeepSetsClassifier(n_steps=30, random_state=0)
EACH = pytest.mark.parametrize(
    "classifier", [LOT, clone(LOT).set_params(pooling="nonlinear"), SETS], ids=["W", "phi", "sets"]
)


@pytest.fixture(scope="module")
def maps():
    return clone(QUICK).fit(CLOUDS).maps(CLOUDS)


@pytest.mark.slow
@EACH
def test_new_clouds_are_labelled_alike_in_any_order_company_and_units(classifier, tmp_path):
    fitted, new = clone(classifier).fit(CLOUDS[:6], LABELS[:6]), CLOUDS[6:]
    logits = fitted.decision_function(new)
    assert_array_equal(fitted.predict(iter(new)), LABELS[6:])
    assert_allclose(fitted.predict_proba(new), torch.tensor(logits).softmax(dim=1))
    assert_array_equal(fitted.decision_function([cloud[::-1] for cloud in new]), logits)
    assert_allclose(fitted.decision_function(new[1:2]), logits[1:2], atol=1e-4)
    save_model(pickle.loads(pickle.dumps(fitted)), tmp_path / "model.safetensors")
    assert_array_equal(load_model(tmp_path / "model.safetensors").decision_function(new), logits)
    rescaled = [(cloud + 100) * [1e-8, 1e8] for cloud in CLOUDS]
    again = clone(classifier).fit(rescaled[:6], LABELS[:6])
    assert_allclose(again.decision_function(rescaled[6:]), logits, atol=0.01)


def test_saved_classifiers_keep_opening():
    classifiers, logits = load_model(Path(__file__).with_name("classifiers.safetensors"))
    for classifier, expected in zip(classifiers, logits, strict=True):
        assert_allclose(classifier.decision_function(CLOUDS[6:]), expected, atol=0.01)


@pytest.mark.slow
@pytest.mark.parametrize(("difference", "shapes"), [("proportions", True), ("marker_shift", False)])
def test_shifts_are_removed_only_where_they_are_a_nuisance(difference, shapes):
    clouds, labels = make_labelled_clouds(32, 300, difference=difference, random_state=0)
    maps = clone(QUICK).set_params(n_steps=40).fit(clouds).maps(clouds)
    for classifier, X in ((DeepSetLOTClassifier(), maps), (DeepSetsClassifier(), clouds)):
        classifier.set_params(n_steps=40, random_state=0).fit(X[:16], labels[:16])
        assert classifier.normalize_ is shapes
        assert roc_auc_score(labels[16:], classifier.decision_function(X[16:])) > 0.85


def test_linear_pooling_is_the_weighted_integral_of_the_map_less_the_mean_map(maps):
    fitted = clone(LOT).set_params(normalize=False, head=nn.Linear(11, 3)).fit(maps, LABELS)
    images = np.array([one(fitted.reference_) for one in maps]) / fitted.scale_
    with torch.no_grad():
        fields = fitted.network_(torch.tensor(fitted.reference_).float()).reshape(64, 2, 8)
        fitted.head_.weight.copy_(torch.eye(3, 11))
        fitted.head_.bias.zero_()
    integrals = np.einsum("kdr,ikd->ir", fields, images - images.mean(axis=0)) / 64
    assert_allclose(fitted.decision_function(maps), integrals[:, :3] / integrals.std(), atol=1e-4)


@pytest.mark.parametrize(("redraw", "n_draws"), [(True, 5), (False, 1)])
def test_reference_points_are_redrawn_at_every_step(redraw, n_draws, maps):
    draws = set()

    def note(module, inputs):
        if module.training:
            draws.add(inputs[0].numpy().tobytes())

    network = nn.Linear(2, 4)
    network.register_forward_pre_hook(note)
    clone(LOT).set_params(network=network, redraw=redraw, n_steps=5).fit(maps, LABELS)
    assert len(draws) == n_draws


@pytest.mark.slow
def test_maps_stand_in_for_their_clouds_and_serve_every_fold(maps):
    from_maps, from_clouds = clone(LOT).fit(maps, LABELS), clone(LOT).fit(CLOUDS, LABELS)
    assert_array_equal(from_maps.predict_proba(maps), from_clouds.predict_proba(CLOUDS))
    assert cross_val_score(LOT, maps, LABELS, cv=3).mean() == 1
    with pytest.raises(TypeError, match="X must be maps"):
        from_maps.predict(CLOUDS)


def test_a_rare_class_among_many_clouds_is_found():
    rng = np.random.default_rng(1)
    labels = np.arange(140) % 20 == 0
    clouds = [rng.normal(2 * label, 1, (20, 1)) for label in labels]
    fitted = clone(SETS).fit(clouds[:100], labels[:100])
    assert_array_equal(fitted.predict(clouds[100:]), labels[100:])


def test_own_networks_are_copied_and_repeat(maps):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        network = nn.Sequential(nn.Linear(4, 5), nn.Dropout(0.1), nn.Tanh()).double()
        head = nn.Linear(5 + 3, 3)
    weight, stream = network[0].weight.clone(), torch.get_rng_state()
    options = {"pooling": "nonlinear", "network": network, "head": head, "learning_rate": 0.1}
    with torch.no_grad():
        first, second = (clone(LOT).set_params(**options).fit(maps, LABELS) for _ in range(2))
    assert_array_equal(first.predict_proba(maps), second.predict_proba(maps))
    assert first.score(maps, LABELS) == 1
    assert torch.equal(network[0].weight, weight)
    assert torch.equal(torch.get_rng_state(), stream)


@EACH
def test_equal_clouds_give_even_odds_and_other_coordinates_are_refused(classifier):
    same = [Cloud(np.ones((3, 2)), feature_names="uv")] * 4
    fitted = clone(classifier).fit(same, [0, 1, 0, 1])
    assert_allclose(fitted.predict_proba(same), 0.5, atol=0.05)
    with pytest.raises(ValueError, match="has the features"):
        fitted.predict([Cloud(np.ones((3, 2)), feature_names="vu")])
    with pytest.raises(ValueError, match="no finite score"):
        fitted.predict([np.full((3, 2), 1e60)])


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (LABELS[:4], {}, "y has 4 labels, but X has 9"),
        (["a"] * 9, {}, "y needs 2 classes"),
        ([None, *LABELS[1:]], {}, "missing label"),
        (np.linspace(0, 1, 9), {}, "continuous"),
        (LABELS, {"learning_rate": 1e30}, "diverged"),
        (LABELS, {"learning_rate": 1e30, "n_steps": 1}, "diverged"),
        (LABELS, {"pooling": "max"}, "pooling must be"),
        (LABELS, {"normalize": "yes"}, "normalize must be"),
        (LABELS, {"embedding": "lot"}, "embedding must be"),
        (LABELS, {"network": len}, "network must be a torch"),
        (LABELS, {"network": nn.Linear(5, 4)}, "network must turn rows of 2 numbers"),
        (LABELS, {"network": nn.Linear(2, 3)}, "a multiple of 2"),
        (LABELS, {"head": nn.Linear(11, 2)}, "head must give 3 logits"),
        (LABELS, {"device": "abacus"}, "device 'abacus'"),
    ],
)
def test_bad_arguments_are_named_and_leave_no_model(y, options, message, maps):
    classifier = clone(LOT).set_params(**options)
    kind = ConvergenceError if message == "diverged" else (ValueError, TypeError)
    with pytest.raises(kind, match=message):
        classifier.fit(maps, y)
    with pytest.raises(NotFittedError):
        classifier.predict(maps)
