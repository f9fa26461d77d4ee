"""The interface that ENOT and LightSB share."""

from __future__ import annotations

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import deepcopy
from typing import Any, ClassVar, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted
from torch import Tensor, nn

from monge._base.checks import Floats, as_count, as_finite, as_generator, as_number
from monge._base.progress import track
from monge._base.saving import inherited_state
from monge.neural._bridge.data import Frame, Sample, Side, as_batch
from monge.neural._bridge.paths import Process, states_at
from monge.neural._bridge.training import Progress, Trainer, torch_generator
from monge.neural._bridge.verdict import describe_miss, measure_mismatch
from monge.neural._columns import check_names, column_names
from monge.transport import ConvergenceWarning
from monge.transport._device import as_device

_NUMBERS_AT_ONCE = 2**17
_CHECKED_POINTS = 1000


@inherited_state("diffusion_ mismatch_ _frame _networks _rng _unfinished")
class Bridge(BaseEstimator, ABC):
    """A random process on times 0 to 1 that carries a source distribution to a target."""

    _curve_name: ClassVar[str]
    device: Any
    n_rounds: int
    random_state: Any

    @abstractmethod
    def _begin(self, source: Side, target: Side, rng: np.random.Generator) -> Progress:
        """Untrained networks, and their units."""

    @abstractmethod
    def _trainer(self, progress: Progress, sides: tuple[Side, Side]) -> Trainer: ...

    @abstractmethod
    def _process(self, networks: nn.ModuleDict, frame: Frame, device: torch.device) -> Process: ...

    def fit(
        self,
        source: Sample,
        target: Sample,
        *,
        checkpoint: Callable[[Self], object] | None = None,
        checkpoint_every: int = 100,
    ) -> Self:
        """Learn the bridge between two unpaired samples.

        Parameters
        ----------
        source, target : array, Cloud or sampler
            Vectors (n, d), or images (n, height, width) or (n, channels, height, width). A cloud's
            weights count. A sampler is called as `sampler(n, rng)` for n fresh points.
        checkpoint : callable, optional
            Called with the unfinished model every `checkpoint_every` rounds. Save it there, and
            `resume` can go on from the file.

        Raises
        ------
        ConvergenceError
            If training diverges. If it merely ends far from the target, it warns.
        """
        rng = as_generator(self.random_state).spawn(1)[0]
        sides = Side(source, "source", rng), Side(target, "target", rng)
        return self._train(self._begin(*sides, rng), sides, checkpoint, checkpoint_every)

    def resume(
        self,
        source: Sample,
        target: Sample,
        *,
        checkpoint: Callable[[Self], object] | None = None,
        checkpoint_every: int = 100,
    ) -> Self:
        """Finish the training of a checkpoint. On the same data the result is that of `fit`."""
        check_is_fitted(self, "diffusion_")
        if self._unfinished is None:
            raise ValueError("this model has finished training; only a checkpoint can resume")
        pilot = np.random.default_rng(0)
        sides = Side(source, "source", pilot), Side(target, "target", pilot)
        for side in sides:
            self._check_points(side.points, side.names, side.name)
        return self._train(deepcopy(self._unfinished), sides, checkpoint, checkpoint_every)

    def sample(self, x: ArrayLike, *, random_state: Any = None) -> Floats:
        """An end for each start in x, in the shape of x.

        Each call draws afresh from the model's own stream, unless it is given a `random_state`.
        """
        return self.trajectory(x, times=[1], random_state=random_state)[:, 0]

    def trajectory(
        self, x: ArrayLike, *, times: ArrayLike | None = None, random_state: Any = None
    ) -> Floats:
        """A path from each start in x, of shape (n, len(times), ...).

        `times` rise within [0, 1]; by default they are 0, 0.05, ..., 1. Under one `random_state`
        the paths end at the points that `sample` gives.
        """
        points, process, device = self._prepare(x)
        moments = np.linspace(0, 1, 21) if times is None else as_finite(times, "times")
        if moments.ndim != 1 or not moments.size or np.diff([0, *moments, 1]).min() < 0:
            raise ValueError("times must be a list of numbers that rise within [0, 1]")
        frame, rng = self._frame, self._rng if random_state is None else as_generator(random_state)
        steps, between = torch_generator(rng, device), torch_generator(rng, device)
        paths = np.empty((len(points), len(moments), len(frame.start)), points.dtype)
        with torch.no_grad():
            for rows in self._chunks(len(points)):
                knots = process.knots(frame.enter(points[rows], 0, device), steps)
                states = states_at(moments.tolist(), knots, frame.noise, between)
                paths[rows] = frame.leave(states, moments)
        paths[:, moments == 0] = points.reshape(len(points), 1, -1)
        return _finite(paths).reshape(len(points), len(moments), *points.shape[1:])

    def drift(self, x: ArrayLike, t: float) -> Floats:
        """The learned velocity at the points x and the time t, without any prior drift."""
        (points, process, device), frame = self._prepare(x), self._frame
        if as_number(t, "t", at_least=0) > 1:
            raise ValueError(f"t must be from 0 to 1, not {t}")
        with torch.no_grad():
            chunks = (frame.enter(points[rows], t, device) for rows in self._chunks(len(points)))
            standard = torch.cat([process.drift(chunk, float(t)).cpu() for chunk in chunks])
        velocity = standard.double().numpy() * frame.scale + (frame.end - frame.start)
        return _finite(velocity.astype(points.dtype)).reshape(points.shape)

    def _train(
        self,
        progress: Progress,
        sides: tuple[Side, Side],
        checkpoint: Callable[[Self], object] | None,
        every: int,
    ) -> Self:
        if checkpoint is not None and not callable(checkpoint):
            raise TypeError("checkpoint must be a function, such as lambda m: save_model(m, path)")
        every, trainer = as_count(every, "checkpoint_every"), self._trainer(progress, sides)
        rounds = range(len(progress.curve) + 1, trainer.n_rounds + 1)
        for done in track(rounds, description="Training"):
            trainer.advance()
            if checkpoint is not None and done % every == 0 and done < trainer.n_rounds:
                self._adopt(trainer.snapshot(), mismatch=None)
                checkpoint(self)
        ends, targets = self._try_out(trainer)
        self._adopt(trainer.snapshot(), mismatch=(mismatch := measure_mismatch(ends, targets)))
        if complaint := describe_miss(ends, targets, mismatch, self._frame, sides[1].size):
            warnings.warn(complaint, ConvergenceWarning, stacklevel=3)
        return self

    def _try_out(self, trainer: Trainer) -> tuple[Floats, Floats]:
        """Ends, and as many targets, in standard units."""
        process = self._process(trainer.networks, trainer.progress.frame, trainer.device)
        starts, targets = (trainer.draw(side, _CHECKED_POINTS) for side in (0, 1))
        generator = torch_generator(trainer.progress.rng, trainer.device)
        with torch.no_grad():
            chunks = starts.split(max(1, _NUMBERS_AT_ONCE // starts.shape[1]))
            ends = torch.cat([process.knots(chunk, generator)[-1][1] for chunk in chunks])
        return _doubles(ends), _doubles(targets)

    def _adopt(self, progress: Progress, *, mismatch: float | None) -> None:
        self._frame, self._rng = progress.frame, deepcopy(progress.rng)
        self._unfinished = progress if mismatch is None else None
        self._networks = progress.networks
        self.diffusion_, self.mismatch_ = progress.frame.diffusion, mismatch
        self.n_features_in_ = len(progress.frame.start)
        setattr(self, self._curve_name, np.array(progress.curve))

    def _prepare(self, x: ArrayLike) -> tuple[Floats, Process, torch.device]:
        check_is_fitted(self, "diffusion_")
        points, device = as_batch(x, "x"), as_device(self.device)
        self._check_points(points, column_names(x), "x")
        # The model itself stays on the CPU, so that its pickle opens on any machine.
        networks = self._networks if device.type == "cpu" else deepcopy(self._networks).to(device)
        return points, self._process(networks, self._frame, device), device

    def _check_points(self, points: Floats, names: tuple[str, ...] | None, name: str) -> None:
        check_names(names, self._frame.names, name, "the source")
        if (points.shape[1:] or (1,)) != (self._frame.shape or (1,)):
            shape = ", ".join(map(str, ("n", *(self._frame.shape or (1,)))))
            raise ValueError(f"{name} must have shape ({shape}), not {points.shape}")

    def _chunks(self, n: int) -> list[slice]:
        size = max(1, min(4096, _NUMBERS_AT_ONCE // self.n_features_in_))
        return [slice(first, first + size) for first in range(0, n, size)]


def _doubles(rows: Tensor) -> Floats:
    return rows.cpu().double().numpy()


def _finite(values: Floats) -> Floats:
    if not np.isfinite(values).all():
        raise ValueError("x lies too far from the source: the result overflows")
    return values
