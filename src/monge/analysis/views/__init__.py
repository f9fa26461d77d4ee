"""Ways to describe a cloud as a vector. A new one is a file here, and a line in `VIEWS`."""

from monge.analysis.views._baselines import MomentView, SlicedView
from monge.analysis.views._lot import LotView
from monge.analysis.views._populations import PopulationView
from monge.analysis.views._view import View
from monge.analysis.views._warp import WarpView

VIEWS: dict[str, type[View]] = {
    "lot": LotView,
    "sliced": SlicedView,
    "moments": MomentView,
    "populations": PopulationView,
    "warp": WarpView,
}
