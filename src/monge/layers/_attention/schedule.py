"""Annealing from soft to hard sorting."""

from __future__ import annotations

from torch import nn

from monge._base.checks import as_count, as_number
from monge.layers._attention.huggingface.functions import ESPFunction
from monge.layers._attention.huggingface.swap import swapped_function
from monge.layers._attention.layer import ESPAttention


class SortTemperatureSchedule:
    """Lowers the sort temperature geometrically from `start` to `end`, and then to 0.

    Call `step()` after each optimiser step. A model's `state_dict` leaves the temperature out, so
    save the schedule's own to resume training. `monge.io.save_model` keeps it with the layer.

    Parameters
    ----------
    model : nn.Module or callable
        A model with ESP attention, or what `register_esp_attention` returned.
    n_steps : int
        From this call of `step()` on, sorting is hard.
    start, end : float
        Ranks lie closer in a longer sequence, so `end` should be at most 0.5 over the number of
        tokens. Square both for `sort_power=2`.

    Attributes
    ----------
    temperature : float
        The temperature that the layers have now.

    Examples
    --------
    >>> from monge.layers import ESPAttention, SortTemperatureSchedule
    >>> layer = ESPAttention(8, 2)
    >>> schedule = SortTemperatureSchedule(layer, n_steps=3, end=0.01)
    >>> for _ in range(3):
    ...     schedule.step()
    ...     print(round(layer.sort_temperature, 6))
    0.1
    0.01
    0.0
    """

    def __init__(
        self,
        model: nn.Module | ESPFunction,
        n_steps: int,
        *,
        start: float = 1,
        end: float = 1e-3,
    ) -> None:
        parts: list[object] = [model]
        if isinstance(model, nn.Module):
            parts = [swapped_function(module) or module for module in model.modules()]
        self._layers = [part for part in parts if isinstance(part, ESPAttention | ESPFunction)]
        if not self._layers:
            raise ValueError(
                "model has no ESPAttention; call swap_attention first, "
                "or pass what register_esp_attention returned"
            )
        self._n_steps = as_count(n_steps, "n_steps")
        self._start, self._end = as_number(start, "start"), as_number(end, "end")
        if self._end > self._start:
            raise ValueError(f"end ({end}) must not exceed start ({start})")
        self._move_to(0)

    @property
    def temperature(self) -> float:
        if self._steps_taken >= self._n_steps:
            return 0.0
        progress = self._steps_taken / max(self._n_steps - 1, 1)
        return self._start * (self._end / self._start) ** progress

    def step(self) -> None:
        """Give the layers the next temperature."""
        self._move_to(self._steps_taken + 1)

    def state_dict(self) -> dict[str, int]:
        """How far the schedule has come, for a checkpoint."""
        return {"steps_taken": self._steps_taken}

    def load_state_dict(self, state_dict: dict[str, int]) -> None:
        """Go on from what `state_dict` returned, and set the layers' temperature."""
        self._move_to(state_dict["steps_taken"])

    def _move_to(self, steps_taken: int) -> None:
        self._steps_taken = steps_taken
        for layer in self._layers:
            layer.sort_temperature = self.temperature
