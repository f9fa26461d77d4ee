"""The data, the small models and the training loop that every attention layer is given alike."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
import torch
from _harness import data_folder
from sklearn.model_selection import train_test_split
from torch import Tensor, nn

from monge.io import read_cloud

WIDTH, HEADS = 32, 4
POINTS = 32  # drawn afresh from a cloud each time that it is seen
TEST_DRAWS = 10
STEPS = {"digits": 400, "shapes": 100, "teeth": 150}

# Makes an attention layer from its width and its number of heads; None is the control.
Attention = Callable[[int, int], nn.Module | None]


@dataclass
class Task:
    model: nn.Module
    length: int
    steps: int
    learning_rate: float
    batch_loss: Callable[[], Tensor]
    score: Callable[[], float]


class Classifier(nn.Module):
    """One pre-norm transformer block and a linear head on the tokens' mean."""

    def __init__(self, features: int, places: int, classes: int, attention: Attention) -> None:
        super().__init__()
        self.embed = nn.Sequential(nn.Linear(features, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH))
        self.places = nn.Parameter(0.1 * torch.randn(places, WIDTH))
        self.norm = nn.LayerNorm(WIDTH)
        self.feed = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 2 * WIDTH), nn.ReLU(), nn.Linear(2 * WIDTH, WIDTH)
        )
        self.read = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, classes))
        self.attention = attention(WIDTH, HEADS)  # last, so that the rest starts alike

    def forward(self, tokens: Tensor) -> Tensor:
        x = self.embed(tokens) + self.places
        if self.attention is not None:
            normed = self.norm(x)
            x = x + self.attention(normed, normed, normed, need_weights=False)[0]
        x = x + self.feed(x)
        return self.read(x.mean(1))


@cache
def load(name: str) -> tuple[Tensor, Tensor]:
    """Tokens and labels: 16 patches of each digit, or 512 points of each centred, scaled cloud."""
    folder = data_folder() / name
    if name == "digits":
        digits = np.load(folder / "mnist_5k.npz")
        images = torch.tensor(digits["images"]) / 255
        patches = images.view(-1, 4, 7, 4, 7).transpose(2, 3).reshape(-1, 16, 49)
        return patches, torch.tensor(digits["labels"]).long()
    table = pd.read_csv(folder / "labels.csv")
    target = "genus" if name == "teeth" else "category"
    table = table[table[target].map(table[target].value_counts()) >= 3]
    generator, clouds = np.random.default_rng(0), []
    for file in table["file"]:
        points = read_cloud(folder / file).points
        points = points - points.mean(0)
        clouds.append(generator.permutation(points / points.std())[:512])
    return torch.tensor(np.stack(clouds)).float(), torch.tensor(pd.factorize(table[target])[0])


def classification(name: str, share: float, attention: Attention, seed: int) -> Task:
    """The seed picks the split, the starting weights and the batches. Scores in percent."""
    tokens, labels = load(name)
    is_cloud = name != "digits"
    train, test = train_test_split(
        np.arange(len(labels)), test_size=0.3, stratify=labels, random_state=seed
    )
    train = torch.tensor(train[: round(share * len(train))])
    test = torch.tensor(test).repeat(TEST_DRAWS if is_cloud else 1)
    batches = torch.Generator().manual_seed(seed)

    def seen(items: Tensor, generator: torch.Generator) -> Tensor:
        if not is_cloud:
            return tokens[items]
        chosen = torch.rand(len(items), tokens.shape[1], generator=generator).topk(POINTS).indices
        return tokens[items[:, None], chosen]

    def batch_loss() -> Tensor:
        items = train[torch.randint(len(train), (16 if is_cloud else 32,), generator=batches)]
        return nn.functional.cross_entropy(model(seen(items, batches)), labels[items])

    def score() -> float:
        guesses = model(seen(test, torch.Generator().manual_seed(0))).argmax(1)
        return 100 * (guesses == labels[test]).float().mean().item()

    torch.manual_seed(seed)
    sizes = tokens.shape[2], 1 if is_cloud else 16, int(labels.max()) + 1
    model = Classifier(*sizes, attention)
    return Task(model, POINTS if is_cloud else 16, STEPS[name], 5e-3, batch_loss, score)


def retrieval(attention: Attention, seed: int, length: int = 16) -> Task:
    """Each query must fetch the value of its partner among the shuffled keys.

    A key is its query under an unknown rotation, plus noise that shrinks with the gaps between
    ranks. Scores by mean squared error, where predicting zero scores 1. The model is one head of
    width 8, and the control a linear map.
    """
    batches = torch.Generator().manual_seed(seed)
    rotation = torch.linalg.qr(torch.randn(8, 8, generator=batches)).Q

    def error(size: int, generator: torch.Generator) -> Tensor:
        queries, noise, wanted = torch.randn(3, size, length, 8, generator=generator)
        if layer is None:
            return (model(queries) - wanted).square().mean()
        order = torch.rand(size, length, 1, generator=generator).argsort(1)
        keys = (queries @ rotation + 0.16 / length * noise).take_along_dim(order, 1)
        fetched, _ = layer(queries, keys, wanted.take_along_dim(order, 1), need_weights=False)
        return (fetched - wanted).square().mean()

    torch.manual_seed(seed)
    layer = attention(8, 1)
    model = nn.Linear(8, 8) if layer is None else layer
    return Task(
        model,
        length,
        300,
        2e-2,
        lambda: error(1024 // length, batches),
        lambda: error(1000, torch.Generator().manual_seed(1_000_000)).item(),
    )


def train(task: Task, after_step: Callable[[], None]) -> None:
    optimizer = torch.optim.Adam(task.model.parameters(), task.learning_rate, fused=True)
    rates = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, task.steps)
    for _ in range(task.steps):
        optimizer.zero_grad()
        task.batch_loss().backward()
        nn.utils.clip_grad_norm_(task.model.parameters(), 1, foreach=True)
        optimizer.step()
        rates.step()
        after_step()
    task.model.eval()
