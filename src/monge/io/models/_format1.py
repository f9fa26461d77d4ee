"""Format 1, which stored every attribute under its class's import path, read as format 2."""

from __future__ import annotations

from typing import Any

from monge._base.saving import stored_name

# The classes that it named by a private module. The path of a public one is its tag.
_MOVED = {
    "analysis._bridge_model.Units": "analysis.Units",
    "analysis._learners.FittedLearner": "analysis.FittedLearner",
    "analysis._learners.Learner": "analysis.Learner",
    "analysis._preparation.Preparation": "analysis.Preparation",
    "analysis._reader.Reader": "analysis.Reader",
    "graphs._neighbors.Neighborhoods": "graphs.Neighborhoods",
    "layers._arithmetic.network.Guard": "layers.Guard",
    "layers._arithmetic.network.ReLUAttentionBlock": "layers.ReLUAttentionBlock",
    "layers._transport.forms.Balanced": "layers.BalancedForm",
    "layers._transport.forms.Descent": "layers.DescentForm",
    "layers._transport.transformer._Schedule": "layers.Schedule",
    "neural._bridge.data.Frame": "neural.BridgeFrame",
    "neural._bridge.mixture.Mixture": "neural.Mixture",
    "neural._bridge.networks.ImageDrift": "neural.ImageDrift",
    "neural._bridge.networks.ImagePotential": "neural.ImagePotential",
    "neural._bridge.networks.VectorDrift": "neural.VectorDrift",
    "neural._bridge.networks.VectorPotential": "neural.VectorPotential",
    "neural._bridge.training.Progress": "neural.BridgeProgress",
    "neural._two_sample.kernels.DensityContrast": "neural.DensityContrast",
    "neural._two_sample.network.ModuleScore": "neural.ModuleScore",
    "neural._two_sample.network.ReLUScore": "neural.ReLUScore",
    "neural._two_sample.samples.Scaler": "neural.Scaler",
    "neural._two_sample.tangent.TangentExpansion": "neural.TangentExpansion",
    "tables._columns.Column": "tables.Column",
    "tables._rows.Rule": "tables.Rule",
    "tables._states.Side": "tables.Side",
}


def as_format_2(node: dict[str, Any]) -> dict[str, Any]:
    """A hook for `json.loads`. A class in format 1 is at version 1, so its upgrades do the rest."""
    match node:
        case {"class": str(path), "state": dict(state)} if path.startswith("monge."):
            return node | {"class": _tag(path)} | _first_version(state)
        case {"network": str(path), "parameters": list(weights), "state": dict(state)}:
            node = node | {"weights": weights, "parameters": {}}
            if path.startswith("monge."):
                return node | {"network": _tag(path)} | _first_version(state)
    return node


def _tag(path: str) -> str:
    within = path.removeprefix("monge.")
    return f"monge.{_MOVED.get(within, within)}"


def _first_version(state: dict[str, Any]) -> dict[str, Any]:
    return {"version": 1, "state": {stored_name(name): value for name, value in state.items()}}
