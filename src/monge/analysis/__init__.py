"""What the commands compute. They are its interface; only the saved models are public."""

from monge.analysis._model import AnalysisModel
from monge.workflows._bridge_model import BridgeModel

__all__ = ["AnalysisModel", "BridgeModel"]
