"""Entropic neural optimal transport."""

from __future__ import annotations

import math
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import nn

from monge._base.checks import as_count, as_generator, as_number, check_choice
from monge._base.saving import saved
from monge.neural._bridge.base import Bridge
from monge.neural._bridge.data import Frame, Side
from monge.neural._bridge.networks import ImageDrift, ImagePotential, VectorDrift, VectorPotential
from monge.neural._bridge.paths import Chain, Field
from monge.neural._bridge.saddle import Rules, SaddleTrainer, potential_at
from monge.neural._bridge.training import Progress, torch_generator
from monge.transport._device import as_device

_MOST_FEATURES = 2048
_TRAININGS = ("regression", "backpropagation")
_FOR_VECTORS = {"n_time_steps": 24, "batch_size": 256, "width": 64, "learning_rate": 5e-3}
_FOR_IMAGES = {"n_time_steps": 4, "batch_size": 32, "width": 16, "learning_rate": 1e-3}


@saved("neural.ENOT", "energy_curve_")
class ENOT(Bridge):
    """A Schrödinger bridge whose drift is a neural network (Gushchin et al., 2023).

    Among the processes dX = f(X, t) dt + √diffusion dW that carry the source at t = 0 to the
    target at t = 1, it learns the one of least energy ½ E ∫ |f|² dt. Its two ends are coupled as
    by `monge.solve` with `epsilon = 2 * diffusion`.

    Parameters
    ----------
    diffusion : "scale" or float
        In squared units of the data; "scale" takes the mean variance of a coordinate. More gives
        a start more varied ends, and 0 gives a deterministic map.
    training : "regression" or "backpropagation"
        How the drift learns: by regression on the potential's gradient, or as in the paper by
        differentiating through the whole path. They have the same optimum.
    n_rounds, n_drift_updates : int
        A round updates the drift `n_drift_updates` times, and the potential once.
    n_time_steps, batch_size, width : int, optional
        Euler steps in a path, paths in an update, and the width of the default networks. By
        default 24, 256 and 64 for vectors, and 4, 32 and 16 for images.
    learning_rate : float, optional
        The peak of a cosine schedule: by default 0.005 for vectors and 0.001 for images.
    prior_drift : callable, optional
        A known velocity `prior_drift(x, t)` that costs no energy, on tensors in the data's units,
        with t of shape (n,). To be saved with the model it must be a `torch.nn.Module`.
    drift_network, potential_network : torch.nn.Module, optional
        Called as `drift_network(x, t)` for the shape of x, and `potential_network(x)` for (n,).
        They see float32 data in standard units, images as (n, channels, height, width). Copies
        are trained, in evaluation mode, so dropout has no effect.
    device : str or torch.device
    random_state : int, RandomState or Generator, optional

    Attributes
    ----------
    diffusion_ : float
    energy_curve_ : array of shape (n_rounds,)
        The energy of each round's paths, in squared units of the data.
    mismatch_ : float, or None in a checkpoint
        The sliced Wasserstein distance from 1,000 ends to 1,000 training targets, in standard
        deviations of a coordinate. A perfect fit scores about 0.05.
    """

    _curve_name = "energy_curve_"

    def __init__(
        self,
        diffusion: float | str = "scale",
        *,
        training: str = "regression",
        n_rounds: int = 800,
        n_drift_updates: int = 2,
        n_time_steps: int | None = None,
        batch_size: int | None = None,
        width: int | None = None,
        learning_rate: float | None = None,
        prior_drift: Field | None = None,
        drift_network: nn.Module | None = None,
        potential_network: nn.Module | None = None,
        device: str | torch.device = "cpu",
        random_state: Any = None,
    ) -> None:
        self.diffusion = diffusion
        self.training = training
        self.n_rounds = n_rounds
        self.n_drift_updates = n_drift_updates
        self.n_time_steps = n_time_steps
        self.batch_size = batch_size
        self.width = width
        self.learning_rate = learning_rate
        self.prior_drift = prior_drift
        self.drift_network = drift_network
        self.potential_network = potential_network
        self.device = device
        self.random_state = random_state

    def duality_gap(self, x: ArrayLike, *, n_paths: int = 64, random_state: Any = None) -> float:
        """How much a better drift could still gain against the learned potential.

        It is estimated from `n_paths` paths out of each source point in x, in squared units of the
        data, and includes the price of taking finite steps. Divided by the diffusion it is a
        Kullback-Leibler divergence between paths. It is no certificate: it reads low if a few
        paths dominate, and leaves out the error of the potential itself.
        """
        (points, _, device), frame = self._prepare(x), self._frame
        if frame.noise == 0:
            raise ValueError("the duality gap can be estimated only with diffusion above 0")
        as_count(n_paths, "n_paths", at_least=2)
        networks, gains = deepcopy(self._networks).to(device), []
        chain = self._process(networks, frame, device)
        rng = self._rng if random_state is None else as_generator(random_state)
        generator, starts = torch_generator(rng, device), np.arange(len(points)).repeat(n_paths)
        with torch.no_grad():
            for rows in self._chunks(len(starts)):
                walk = chain.walk(frame.enter(points[starts[rows]], 0, device), generator)
                paid = walk.energies() + (walk.drifts * walk.kicks).sum(dim=(0, 2))
                won = potential_at(networks["mean_potential"], walk.states[-1], frame)
                gains.append(won - paid)
        logs = torch.cat(gains).cpu().double().view(-1, n_paths) / frame.noise
        gap = (logs.logsumexp(dim=1) - math.log(n_paths) - logs.mean(dim=1)).mean().item()
        if not math.isfinite(gap):
            raise ValueError("x lies too far from the source: the result overflows")
        return gap * frame.diffusion

    def _begin(self, source: Side, target: Side, rng: np.random.Generator) -> Progress:
        if self.prior_drift is not None and not callable(self.prior_drift):
            raise TypeError("prior_drift must be a function of x and t")
        frame = Frame.around(source, target, self.diffusion, moving=self.prior_drift is None)
        shape, width = frame.network_shape, self._count("width", frame)
        networks = nn.ModuleDict()
        for name, given, for_vectors, for_images in (
            ("drift", self.drift_network, VectorDrift, ImageDrift),
            ("potential", self.potential_network, VectorPotential, ImagePotential),
        ):
            if given is None and len(shape) == 1:
                if shape[0] > _MOST_FEATURES:
                    raise ValueError(
                        f"the default networks take up to {_MOST_FEATURES:,} features, not"
                        f" {shape[0]:,}; reduce them, as by PCA, or give networks of your own"
                    )
                given = for_vectors(shape[0], width, rng)
            elif given is None:
                given = for_images(shape, width, rng)
            elif not isinstance(given, nn.Module):
                raise TypeError(f"{name}_network must be a torch.nn.Module")
            networks[name], networks[f"mean_{name}"] = deepcopy(given), deepcopy(given)
        networks["coming_potential"] = deepcopy(networks["potential"])
        return Progress(frame, networks.float().eval(), rng)

    def _trainer(self, progress: Progress, sides: tuple[Side, Side]) -> SaddleTrainer:
        check_choice(self.training, "training", _TRAININGS)
        frame, device = progress.frame, as_device(self.device)
        rules = Rules(
            self.training == "regression",
            as_count(self.n_rounds, "n_rounds"),
            as_count(self.n_drift_updates, "n_drift_updates"),
            self._count("batch_size", frame),
            as_number(self._setting("learning_rate", frame), "learning_rate"),
        )
        chain = self._chain(progress.networks["drift"], frame, device)
        return SaddleTrainer(progress, sides, device, chain, rules)

    def _process(self, networks: nn.ModuleDict, frame: Frame, device: torch.device) -> Chain:
        return self._chain(networks["mean_drift"], frame, device)

    def _chain(self, network: nn.Module, frame: Frame, device: torch.device) -> Chain:
        prior = self.prior_drift
        if isinstance(prior, nn.Module):
            prior = deepcopy(prior).to(device).eval()
        return Chain(network, frame, self._count("n_time_steps", frame), prior)

    def _setting(self, name: str, frame: Frame) -> Any:
        defaults = _FOR_VECTORS if len(frame.network_shape) == 1 else _FOR_IMAGES
        return defaults[name] if getattr(self, name) is None else getattr(self, name)

    def _count(self, name: str, frame: Frame) -> int:
        return as_count(self._setting(name, frame), name)
