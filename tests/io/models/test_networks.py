import pytest

from monge.io import FileFormatError, load_model, save_model

torch = pytest.importorskip("torch")
nn = torch.nn


class Twice(nn.Module):
    def __init__(self, gain):
        super().__init__()
        self.gain, self.first, self.second = gain, nn.Linear(3, 3), nn.Linear(3, 3, bias=False)
        self.second.weight = self.first.weight
        self.first.bias.requires_grad = False
        self.register_buffer("shift", torch.ones(3), persistent=False)

    def forward(self, x):
        return self.gain * self.second(self.first(x).tanh()) + self.shift


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.safetensors"


def test_standard_layers_open_by_themselves(path):
    network = nn.Sequential(
        nn.Conv2d(1, 4, 3, padding=1), nn.BatchNorm2d(4), nn.GELU(), nn.Dropout(), nn.Flatten()
    )
    images = torch.randn(5, 1, 4, 4)
    network(images)  # moves the running means
    save_model([network.eval(), torch.arange(3), torch.device("cpu"), torch.float64], path)
    loaded, *rest = load_model(path)
    assert torch.equal(loaded(images), network(images))
    assert repr(loaded) == repr(network)
    assert repr(rest) == "[tensor([0, 1, 2]), device(type='cpu'), torch.float64]"


def test_a_class_of_the_users_opens_only_when_given(path):
    network, x = nn.Sequential(Twice(2.5)), torch.randn(4, 3)
    save_model(network, path)
    with pytest.raises(FileFormatError, match=r"networks=\[Twice\]"):
        load_model(path)
    loaded = load_model(path, networks=[Twice])
    assert torch.equal(loaded(x), network(x))
    assert loaded[0].second.weight is loaded[0].first.weight
    assert [p.requires_grad for p in loaded.parameters()] == [True, False]
    assert list(loaded.state_dict()) == list(network.state_dict())


def test_what_would_be_lost_is_refused(path):
    hooked, holding = nn.Linear(2, 2), nn.Sequential(Twice(torch.sin))
    hooked.register_forward_hook(lambda *_: None)
    with pytest.raises(TypeError, match="hooks"):
        save_model(hooked, path)
    with pytest.raises(TypeError, match=r"model\.0\.gain cannot be saved"):
        save_model(holding, path)
    with pytest.raises(TypeError, match=r"model\.weight cannot be saved"):
        save_model(nn.Linear(2, 2).bfloat16(), path)
