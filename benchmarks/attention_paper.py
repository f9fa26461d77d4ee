"""Compares the layer of ESPFormer's authors with monge's, and prints Markdown tables.

    ESPFORMER=... MONGE_DATA=... python benchmarks/attention_paper.py [TABLE ...] [--results FILE]

ESPFORMER is a checkout of github.com/Anon4142/ESPFormer, which needs einops and POT. The models
follow its MNIST and TweetEval experiments, made small enough for one core.
"""

from __future__ import annotations

import os
import runpy
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from _harness import data_folder, print_header, print_row
from _results import Results, run_tables
from attention_tasks import Task, load, train
from sklearn.feature_extraction.text import CountVectorizer
from torch import Tensor, nn

from monge.layers import esp_attention

N_SEEDS, WORDS, VOCABULARY = 3, 16, 2000
# From the query, key, value and padding to the heads' output.
Mixer = Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]


@cache
def authors_layer() -> nn.Module:
    if "ESPFORMER" not in os.environ:
        raise SystemExit("Set ESPFORMER to a checkout of the authors' code.")
    source = Path(os.environ["ESPFORMER"]) / "attentions" / "esp.py"
    return runpy.run_path(str(source))["Esp"](d_in=None, temperature=10)


def authors(query: Tensor, key: Tensor, value: Tensor, padding: Tensor) -> Tensor:
    """Their layer takes true for real tokens, although their text model gives it the opposite."""
    scale = query.shape[3] ** -0.5
    return authors_layer()(query * scale, key * scale, ~padding) @ value


def with_their_settings(query: Tensor, key: Tensor, value: Tensor, padding: Tensor) -> Tensor:
    scale = query.shape[3] ** -0.5
    return esp_attention(
        query * scale,
        key * scale,
        value,
        key_padding_mask=padding,
        sharpness=10,
        sort_temperature=1e-3,
        sort_power=2,
        slice_cost="euclidean_sum",
    )


def with_defaults(query: Tensor, key: Tensor, value: Tensor, padding: Tensor) -> Tensor:
    scale = query.shape[3] ** -0.25
    return esp_attention(query * scale, key * scale, value, key_padding_mask=padding)


def softmax(query: Tensor, key: Tensor, value: Tensor, padding: Tensor) -> Tensor:
    return nn.functional.scaled_dot_product_attention(query, key, value, ~padding[:, None, None])


MIXERS: dict[str, Mixer] = {
    "Softmax": softmax,
    "Plain averaging": lambda query, *rest: softmax(torch.zeros_like(query), *rest),
    "The authors' ESP": authors,
    "monge, their settings": with_their_settings,
    "monge, defaults": with_defaults,
}


class Attention(nn.Module):
    def __init__(self, mixer: Mixer, width: int, heads: int, head_width: int) -> None:
        super().__init__()
        self.mixer, self.shape = mixer, (3, heads, head_width)
        self.project = nn.Linear(width, 3 * heads * head_width, bias=False)
        self.merge = nn.Linear(heads * head_width, width)

    def forward(self, x: Tensor, padding: Tensor) -> Tensor:
        heads = self.project(x).unflatten(2, self.shape).permute(2, 0, 3, 1, 4)
        return self.merge(self.mixer(*heads, padding).transpose(1, 2).flatten(2))


class PatchClassifier(nn.Module):
    """One head of attention and nothing else, over a class token and four patches of 14 by 14."""

    def __init__(self, mixer: Mixer) -> None:
        super().__init__()
        self.embed, self.places = nn.Linear(196, 128), nn.Parameter(torch.randn(5, 128))
        self.norm, self.attention = nn.LayerNorm(128), Attention(mixer, 128, 1, 64)
        self.read = nn.Sequential(nn.LayerNorm(128), nn.Linear(128, 10))

    def forward(self, patches: Tensor) -> Tensor:
        x = nn.functional.pad(self.embed(patches), (0, 0, 1, 0)) + self.places
        x = x + self.attention(self.norm(x), torch.zeros(x.shape[:2], dtype=torch.bool))
        return self.read(x[:, 0])


class TweetClassifier(nn.Module):
    """One post-norm block of width 32, where theirs has six of 256, and max pooling."""

    def __init__(self, mixer: Mixer) -> None:
        super().__init__()
        self.embed, self.places = nn.Embedding(VOCABULARY + 1, 32), nn.Embedding(WORDS, 32)
        self.attention = Attention(mixer, 32, 2, 16)
        self.feed = nn.Sequential(nn.Linear(32, 128), nn.ReLU(), nn.Linear(128, 32))
        self.norms, self.drop = nn.ModuleList([nn.LayerNorm(32), nn.LayerNorm(32)]), nn.Dropout(0.1)
        self.read = nn.Linear(32, 4)

    def forward(self, words: Tensor) -> Tensor:
        x, padding = self.embed(words) + self.places.weight, words == 0
        x = self.norms[0](x + self.drop(self.attention(x, padding)))
        x = self.norms[1](x + self.drop(self.feed(x)))
        return self.read(x.masked_fill(padding[..., None], -torch.inf).amax(1))


Split = tuple[Tensor, Tensor]


@cache
def digits() -> list[Split]:
    """4,000 images to train on and 1,000 to test."""
    small, labels = load("digits")
    patches = small.view(-1, 2, 2, 2, 2, 49).transpose(2, 3).reshape(-1, 4, 196)
    order = torch.randperm(len(labels), generator=torch.Generator().manual_seed(0))
    return [((patches[rows] - 0.1307) / 0.3081, labels[rows]) for rows in order.split(4000)]


@cache
def tweets() -> list[Split]:
    """The first words of each tweet that are common in the training set; 0 is padding."""
    folder = data_folder() / "text"
    tables = [pd.read_csv(folder / f"tweeteval_emotion_{s}.csv.gz") for s in ("train", "test")]
    counter = CountVectorizer(max_features=VOCABULARY - 1).fit(tables[0].text)
    split, known = counter.build_analyzer(), counter.vocabulary_

    def encode(text: str) -> list[int]:
        words = [known[word] + 1 for word in split(text) if word in known] or [VOCABULARY]
        return (words + [0] * WORDS)[:WORDS]

    return [(torch.tensor(list(map(encode, t.text))), torch.tensor(list(t.label))) for t in tables]


# The data, the model, the batch size, the steps and the learning rate.
SET_UPS = {
    "MNIST": (digits, PatchClassifier, 100, 200, 2e-3),
    "TweetEval": (tweets, TweetClassifier, 32, 300, 2e-2),
}


def run(name: str, mixer: Mixer, seed: int) -> dict[str, float]:
    read, classifier, batch_size, steps, rate = SET_UPS[name]
    (inputs, labels), (test_inputs, test_labels) = read()
    torch.manual_seed(seed)
    model = classifier(mixer)

    def batch_loss() -> Tensor:
        rows = torch.randint(len(labels), (batch_size,))
        return nn.functional.cross_entropy(model(inputs[rows]), labels[rows])

    def score() -> float:
        guesses = torch.cat([model(part).argmax(1) for part in test_inputs.split(batch_size)])
        return 100 * (guesses == test_labels).float().mean().item()

    task = Task(model, inputs.shape[1], steps, rate, batch_loss, score)
    train(task, lambda: None)
    with torch.no_grad():
        return {"accuracy": task.score()}


def agreement(_: Results) -> None:
    """The largest gap over the largest entry, on equal inputs in float64."""
    print_header("Heads, tokens, width", "Padded", "Output", "Gradients")
    torch.manual_seed(0)
    for heads, length, width, n_padded in ((1, 5, 64, 0), (1, 50, 64, 0), (8, 20, 32, 6)):
        tokens = torch.randn(3, 2, heads, length, width, dtype=torch.float64, requires_grad=True)
        padding = torch.arange(length) >= torch.tensor([[length], [length - n_padded]])
        outputs = [
            mixer(*tokens, padding) * ~padding[:, None, :, None]
            for mixer in (authors, with_their_settings)
        ]
        probe = torch.randn_like(outputs[0])
        gradients = [torch.autograd.grad(output, tokens, probe)[0] for output in outputs]
        gaps = ((a - b).abs().max() / a.abs().max() for a, b in (outputs, gradients))
        print_row(f"{heads}, {length}, {width}", n_padded, *(f"{gap:.0e}" for gap in gaps))


def accuracy(results: Results) -> None:
    print_header("Attention", *SET_UPS)
    for label, mixer in MIXERS.items():
        cells = []
        for name in SET_UPS:
            scores = results.runs(f"{name}, {label}", partial(run, name, mixer), N_SEEDS).accuracy
            cells.append(f"{scores.mean():.1f} ± {scores.std() / np.sqrt(len(scores)):.1f}")
        print_row(label, *cells)


if __name__ == "__main__":
    torch.set_num_threads(1)
    run_tables("attention_paper", agreement, accuracy)
