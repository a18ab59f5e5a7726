"""How many latent dimensions do my data have? `latdim.select(y).dim`."""

from . import _core
from ._arrays import Inference, Simulation
from ._authoring import Candidate, DataView, FittedCandidate, ModelPlugin, describe_criterion
from ._errors import Error, InputError, InvalidParameter, OutOfMemory
from ._functions import check_plugin, compare, fit, inspect, rank, select
from ._model import Model
from ._plant import Plant
from ._results import Comparison, Fit, Selection
from ._tasks import create_plugin, load, plugins
from ._types import Json

__version__ = _core.VERSION

__all__ = [
    "Candidate",
    "Comparison",
    "DataView",
    "Error",
    "Fit",
    "FittedCandidate",
    "Inference",
    "InputError",
    "InvalidParameter",
    "Json",
    "Model",
    "ModelPlugin",
    "OutOfMemory",
    "Plant",
    "Selection",
    "Simulation",
    "check_plugin",
    "compare",
    "create_plugin",
    "describe_criterion",
    "fit",
    "inspect",
    "load",
    "plugins",
    "rank",
    "select",
]
