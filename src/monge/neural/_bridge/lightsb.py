"""The light Schrödinger bridge."""

from __future__ import annotations

import math
from typing import Any, cast

import numpy as np
import torch
from torch import nn

from monge._base.checks import as_count, as_number, check_choice
from monge._base.saving import saved
from monge.neural._bridge.base import Bridge
from monge.neural._bridge.data import Frame, Side
from monge.neural._bridge.mixture import Mixture
from monge.neural._bridge.training import Progress, Trainer, normal_like
from monge.transport._device import as_device

_COVARIANCE_TYPES = ("full", "diag")
_MOST_COVARIANCE_ENTRIES = 50_000_000
_BLUR = 0.01


@saved("neural.LightSB", "loss_curve_")
class LightSB(Bridge):
    """A Schrödinger bridge whose potential is a Gaussian mixture (Korotin et al., 2024).

    It solves the problem of `ENOT` with no adversary and no simulation: training minimises the
    Kullback-Leibler divergence from the true plan, and a sample takes one draw.

    Parameters
    ----------
    diffusion : "scale" or float
        Positive, in squared units of the data; "scale" takes the mean variance of a coordinate.
    n_components : int, optional
        By default one for every 10 d target points, but at most 50 and at most 800 / d.
    covariance_type : "full" or "diag"
        Diagonal covariances cost d times less, and fit correlated coordinates badly.
    n_rounds, batch_size : int
        Steps of Adam, and the points of each sample in a step.
    learning_rate : float
        The peak of a cosine schedule.
    device : str or torch.device
    random_state : int, RandomState or Generator, optional

    Attributes
    ----------
    diffusion_ : float
    loss_curve_ : array of shape (n_rounds,)
        The divergence on each batch, up to a constant.
    mismatch_ : float, or None in a checkpoint
        As for `ENOT`.
    """

    _curve_name = "loss_curve_"

    def __init__(
        self,
        diffusion: float | str = "scale",
        *,
        n_components: int | None = None,
        covariance_type: str = "full",
        n_rounds: int = 800,
        batch_size: int = 256,
        learning_rate: float = 0.02,
        device: str | torch.device = "cpu",
        random_state: Any = None,
    ) -> None:
        self.diffusion = diffusion
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.n_rounds = n_rounds
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.device = device
        self.random_state = random_state

    def _begin(self, source: Side, target: Side, rng: np.random.Generator) -> Progress:
        frame = Frame.around(source, target, self.diffusion, moving=True)
        if frame.noise == 0:
            raise ValueError("diffusion must be positive for LightSB; ENOT takes 0")
        check_choice(self.covariance_type, "covariance_type", _COVARIANCE_TYPES)
        dim, full = len(frame.start), self.covariance_type == "full"
        count = self.n_components
        if count is None:
            count = max(1, int(min(50, 800 / dim, target.size / (10 * dim))))
        if as_count(count, "n_components") * dim**2 > _MOST_COVARIANCE_ENTRIES and full:
            raise ValueError(
                f"full covariances in {dim:,} dimensions need too much memory;"
                " use covariance_type='diag'"
            )
        means = frame.enter(target.draw(count, rng), 1, torch.device("cpu"))
        spread0, spread1 = (
            max(math.sqrt(s.moments()[1]) / frame.scale, 0.1) for s in (source, target)
        )
        # Each component starts with a quarter of the slope that round Gaussians would need.
        slope = spread1**2 / (frame.noise + math.hypot(frame.noise, 2 * spread0 * spread1)) / 2
        mixture = Mixture(means * (spread0 / spread1), means, slope, frame.noise, full=full)
        return Progress(frame, nn.ModuleDict({"mixture": mixture}), rng)

    def _trainer(self, progress: Progress, sides: tuple[Side, Side]) -> Trainer:
        trainer = _MixtureTrainer(
            progress,
            sides,
            as_device(self.device),
            as_count(self.n_rounds, "n_rounds"),
            as_count(self.batch_size, "batch_size"),
        )
        rate = as_number(self.learning_rate, "learning_rate")
        trainer.add_optimizer("mixture", rate, (0.9, 0.99))
        return trainer

    def _process(self, networks: nn.ModuleDict, frame: Frame, device: torch.device) -> Mixture:
        return cast(Mixture, networks["mixture"])


class _MixtureTrainer(Trainer):
    def __init__(
        self,
        progress: Progress,
        sides: tuple[Side, Side],
        device: torch.device,
        n_rounds: int,
        batch_size: int,
    ) -> None:
        super().__init__(progress, sides, device, n_rounds)
        self.batch_size = batch_size
        # A prior worth d points draws each component to the common shape, so that none collapses
        # onto a few points of a small sample.
        self._prior_weight = len(progress.frame.start) / sides[1].size

    def play_round(self) -> float:
        mixture = cast(Mixture, self.networks["mixture"])
        starts, targets = self.draw(0, self.batch_size), self.draw(1, self.batch_size)
        # Repeated values, such as zero counts, would otherwise have an unbounded likelihood.
        loss = mixture.loss(starts, targets + _BLUR * normal_like(targets, self.generator))
        self.descend("mixture", loss + self._prior_weight * mixture.irregularity())
        return loss.item()
