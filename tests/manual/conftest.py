import pytest
import torch

from monge import neural

TOY = {"n_rounds": 3, "n_steps": 3}


@pytest.fixture(autouse=True)
def at_toy_size(monkeypatch, tmp_path):
    """Networks train for a few steps, in an empty folder and without a screen."""
    for name in (
        "ENOT",
        "LightSB",
        "DeepSetLOTClassifier",
        "DeepSetLOTEmbedding",
        "ReLUAttentionRegressor",
    ):
        kind = getattr(neural, name)

        def fit(self, *data, whole=kind.fit, **options):
            self.set_params(**{key: TOY[key] for key in TOY.keys() & self.get_params().keys()})
            if "checkpoint_every" in options:
                options["checkpoint_every"] = 1
            return whole(self, *data, **options)

        monkeypatch.setattr(kind, "fit", fit)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    with torch.enable_grad(), torch.random.fork_rng():
        yield
