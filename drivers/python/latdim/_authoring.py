"""The types with which users write models and criteria. docs/python-plugins.md is the guide."""

import dataclasses
import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

import numpy as np

from ._types import Floats, Json

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclasses.dataclass(frozen=True)
class Candidate:
    """One point of a search: a dimension, a number of states, and any options that vary."""

    dim: int = 0
    states: int = 1
    options: Json = dataclasses.field(default_factory=dict)


@dataclasses.dataclass(frozen=True, kw_only=True)
class FittedCandidate(Candidate):
    """The argument of a criterion.

    Attributes
    ----------
    log_likelihood
        At the fitted parameters, in nats.
    parameters
        The number of identifiable parameters.
    quantities
        The model's values of those that the criterion `needs` or `uses`.
    steps, trials, channels
        The shape of the data. `steps` counts those at which any channel is observed.
    """

    log_likelihood: float
    parameters: float
    quantities: Json
    steps: int
    trials: int
    channels: int


@dataclasses.dataclass(frozen=True)
class DataView:
    """The part of a data set that a model may see. Its arrays are read-only.

    Attributes
    ----------
    values
        Steps x channels, with the trials concatenated. NaN is a missing entry.
    trial_lengths
        The number of steps in each trial.
    side
        Further arrays with a row for each step, such as `state_inputs` and `obs_inputs`.
    kind
        What the values are, such as "real" or "counts".
    channel_names
        A name for each channel.
    time_step
        The seconds between steps, if they are known.
    """

    values: Floats
    trial_lengths: list[int]
    side: dict[str, Floats]
    kind: str
    channel_names: list[str]
    time_step: float | None

    @property
    def steps(self) -> int:
        return len(self.values)

    @property
    def channels(self) -> int:
        return int(self.values.shape[1])

    @property
    def trials(self) -> list[Floats]:
        """The rows of `values` for each trial."""
        offsets = itertools.accumulate(self.trial_lengths, initial=0)
        return [self.values[first:end] for first, end in itertools.pairwise(offsets)]


class ModelPlugin(ABC):
    """The base class of a model. An instance is the model with one view of the data.

    Parameters are a dict of arrays and numbers. Several threads call one instance at once, so it
    must not change after `__init__`. Each of these optional methods enables a feature:

    run_em_step(params) -> (updated params, objective at `params`)
        The host's EM loop. Without it, `initialize_parameters` returns the finished fit.
    adapt_parameters(candidate, params, explore) -> params
        Warm starts from a fit to a neighbouring candidate.
    pack_parameters(params) -> vector, and unpack_parameters(vector, params) -> params
        Acceleration by SQUAREM.
    compute_gradient(params) -> (objective, gradient), and apply_preconditioner(params, vector)
        With the vector, acceleration by L-BFGS.
    compute_quantities(params, names) -> dict
        The criteria that need more than the likelihood and the parameter count.
    summarize_fit(params, request) -> dict
        The summary of the selected fit, such as its `loadings`.
    infer_posterior(params, request) -> dict
        The arrays of `infer`, such as `smoothed_means`.
    simulate_data(params, layout, rng) -> dict, a static method
        The `observations` of `simulate`, and any latent arrays.
    identify_candidate(params) -> Candidate, a static method
        Hand-written parameters, which lack the `candidate` that latdim otherwise saves with them.

    Attributes
    ----------
    name
        The name in results (default: that of the entry point, or else of the class).
    axes
        Those of "dim" and "states" that the model has.
    allows_missing
        Whether `data.values` may hold NaN. Otherwise such data is rejected.
    description
        Further keys of the plugin's description, such as `version` and `options`.
    data
        The view of the data.
    options
        The value of each option in `description`.
    """

    name: ClassVar[str] = ""
    axes: ClassVar[tuple[str, ...]] = ("dim",)
    allows_missing: ClassVar[bool] = False
    description: ClassVar[Json] = {}

    def __init__(self, data: DataView, options: Json) -> None:
        self.data = data
        self.options = options

    @abstractmethod
    def get_search_space(self) -> Json:
        """The smallest and largest value of each axis, as in `{"dim": (0, 5), "starts": 3}`."""

    @abstractmethod
    def count_parameters(self, candidate: Candidate) -> float | Json:
        """The number of identifiable parameters of `candidate`."""

    @abstractmethod
    def initialize_parameters(self, candidate: Candidate, rng: np.random.Generator) -> Json:
        """A starting point for `candidate`, which is random only through `rng`."""

    @abstractmethod
    def compute_log_likelihood(self, params: Json) -> float | Json:
        """The log-likelihood of all of `self.data`, in nats, with all constants."""


def describe_criterion(**description: Any) -> Callable[[Function], Function]:
    """Returns a decorator for a function that scores a FittedCandidate. Lower is better.

    Parameters
    ----------
    description
        Keys of the plugin's description: its `name`; `per_nat`, the units of score in one nat
        (default: 1); the quantities that it `needs`; and its `options`, which the function gets as
        keyword arguments.
    """

    def attach_description(function: Function) -> Function:
        vars(function)["description"] = description
        return function

    return attach_description
