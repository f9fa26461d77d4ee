"""ENOT's game: the potential tells ends from targets, and the drift pays energy to fool it."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from monge.neural._bridge.data import Frame, Side
from monge.neural._bridge.paths import Chain, Walk
from monge.neural._bridge.training import Progress, Trainer
from monge.neural._networks import one_score_a_row

_TIMES_PER_PATH = 3
_AVERAGED_SHARE = 0.05
# The drift must keep up with the potential, so the potential learns more slowly.
_POTENTIAL_RATE = 0.6
_FORESIGHT = 5.0  # in rounds
_BETAS = (0.5, 0.99)


@dataclass(frozen=True)
class Rules:
    regression: bool
    n_rounds: int
    n_drift_updates: int
    batch_size: int
    learning_rate: float


class SaddleTrainer(Trainer):
    """max over β, min over f, of ½ E ∫ |f|² dt + E β(Y) - E β(X₁)."""

    def __init__(
        self,
        progress: Progress,
        sides: tuple[Side, Side],
        device: torch.device,
        chain: Chain,
        rules: Rules,
    ) -> None:
        super().__init__(progress, sides, device, rules.n_rounds)
        self.chain, self.rules = chain, rules
        self.add_optimizer("drift", rules.learning_rate, _BETAS)
        self.add_optimizer("potential", _POTENTIAL_RATE * rules.learning_rate, _BETAS)
        frame = progress.frame
        shift = (frame.end - frame.start) / frame.scale
        self._frame_velocity = torch.tensor(shift, dtype=torch.float32, device=device)

    def play_round(self) -> float:
        walk = self._regress() if self.rules.regression else self._backpropagate()
        self._average()
        return walk.energies(self._frame_velocity).mean().item() * self.chain.frame.scale**2

    def _backpropagate(self) -> Walk:
        """The paper's round. The whole path is kept, since cutting it short biases the drift."""
        ends = []
        for _ in range(self.rules.n_drift_updates):
            starts = self.draw(0, self.rules.batch_size)
            walk = self.chain.walk(starts, self.generator, through_drift=True)
            self.descend("drift", (walk.energies() - self._reward(walk.states[-1])).mean())
            ends.append(walk.states[-1].detach())
        self._judge(torch.cat(ends))
        return walk

    def _regress(self) -> Walk:
        """The best drift is E[∂β(X₁)/∂X | X], the derivative taken along the prior alone."""
        has_prior, size = self.chain.prior is not None, self.rules.batch_size
        walk = self.chain.walk(self.draw(0, size).requires_grad_(has_prior), self.generator)
        ends = walk.states[-1].requires_grad_()
        self._judge(ends.detach())
        wrt = walk.states[1:] if has_prior else [ends]
        pulls = torch.stack(torch.autograd.grad(self._reward(ends).sum(), wrt))

        # Simulating costs most, so all the updates share these paths, each at other times.
        n_steps, states = self.chain.n_steps, torch.stack(walk.states).detach()
        times = ends.new_tensor(self.chain.times)
        per_path = max(1, min(_TIMES_PER_PATH, n_steps // 4))
        rows = torch.arange(size, device=self.device).repeat(per_path)
        for _ in range(self.rules.n_drift_updates):
            first = torch.randint(n_steps, (size,), generator=self.generator, device=self.device)
            when = torch.cat([first + k * n_steps // per_path for k in range(per_path)]) % n_steps
            drifts = self.chain.drift(states[when, rows], times[when])
            errors = (drifts - pulls[when if has_prior else 0, rows]).square().sum(dim=1)
            weights = walk.durations[when]
            self.descend("drift", errors @ weights / weights.sum())
        return walk

    def _judge(self, ends: Tensor) -> None:
        both = torch.cat([ends, self.draw(1, len(ends))])
        scores = potential_at(self.networks["potential"], both, self.chain.frame)
        latest = list(self.networks["potential"].parameters())
        before = [weight.detach().clone() for weight in latest]
        self.descend("potential", scores[: len(ends)].mean() - scores[len(ends) :].mean())
        # The drift lags, which makes the game swing. Facing the potential's forecast damps that.
        ahead = self.networks["coming_potential"].parameters()
        with torch.no_grad():
            for coming, old, new in zip(ahead, before, latest, strict=True):
                torch.lerp(old, new, 1 + _FORESIGHT, out=coming)

    def _reward(self, x: Tensor) -> Tensor:
        return potential_at(self.networks["coming_potential"], x, self.chain.frame)

    @torch.no_grad()
    def _average(self) -> None:
        """The players circle the saddle point, and their running means lie closer to it."""
        memory = 1 + min(len(self.progress.curve) / 4, _AVERAGED_SHARE * self.n_rounds)
        for name in ("drift", "potential"):
            means, latest = (self.networks[key].parameters() for key in (f"mean_{name}", name))
            for mean, weight in zip(means, latest, strict=True):
                mean.lerp_(weight, 1 / memory)


def potential_at(network: nn.Module, x: Tensor, frame: Frame) -> Tensor:
    return one_score_a_row(network, x.unflatten(1, frame.network_shape), "potential_network")
