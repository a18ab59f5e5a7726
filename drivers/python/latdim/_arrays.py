"""Results that are named arrays over the steps of some trials."""

import html
import itertools
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _core
from ._errors import InputError
from ._row_index import StepLabels, list_input_indexes, make_step_index
from ._types import Data, Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from pandas import DataFrame


def _flatten_rows(rows: Floats) -> Floats:
    return rows.reshape(len(rows), math.prod(rows.shape[1:]))


class TrialArrays(Mapping[str, Floats]):
    """Each array is also an attribute. In one over steps, the trials are concatenated."""

    _default_names: tuple[str, ...]

    # The default is for a result that an earlier version pickled.
    _labels = StepLabels([], [], "", [], [])
    _input_indexes: Sequence[Any] = ()

    def __init__(self, exported: "_core.ExportedArrays", data: Data = None) -> None:
        facts, self.trial_offsets, self.channel_names, arrays, labels = exported
        self._labels = StepLabels(**json.loads(labels))
        self._input_indexes = list_input_indexes(data)
        self.facts: dict[str, Any] = json.loads(facts)
        self._arrays = {name: values for name, values, _ in arrays}
        self._metadata = {name: json.loads(text) for name, _, text in arrays}

    def __getitem__(self, name: str) -> Floats:
        return self._arrays[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)

    def __getattr__(self, name: str) -> Floats:
        if name.startswith("_"):
            raise AttributeError(name)
        if name not in self._arrays:
            raise AttributeError(f"the model gave no array called {name!r}, but {list(self)}")
        return self._arrays[name]

    @property
    def trial_labels(self) -> list[str]:
        """The condition of each trial, or an empty list."""
        return self._labels.trial_labels

    def _resolve_name(self, name: str | None) -> str:
        available = (default for default in self._default_names if default in self)
        if (name := name or next(available, self._default_names[0])) not in self:
            raise InputError(f"the model gave no array called {name!r}, but {list(self)}")
        return name

    def _get_first_axis(self, name: str) -> str:
        return str(next(iter(self._metadata[name].get("dims", [])), ""))

    def _get_column_names(self, name: str) -> list[str] | None:
        metadata = self._metadata[name]
        is_over_channels = metadata.get("dims", [])[-1:] == ["channel"]
        names = self.channel_names if is_over_channels else metadata.get("columns")
        shape = self[name].shape[2 if self._get_first_axis(name) == "trial" else 1 :]
        return names if names and len(names) == math.prod(shape) else None

    def by_trial(self, name: str | None = None) -> list[Floats]:
        """A view of one array for each trial.

        Parameters
        ----------
        name
            The array (default: the latent states, or a simulation's observations).
        """
        name = self._resolve_name(name)
        if self._get_first_axis(name) == "trial":
            return list(self[name])
        if self._get_first_axis(name) != "step":
            raise InputError(f"{name} is not divided into trials")
        return [self[name][first:end] for first, end in itertools.pairwise(self.trial_offsets)]

    def to_frame(self, name: str | None = None) -> "DataFrame":
        """One array, with the index and the column names of the input where it has them.

        Otherwise it is indexed by trial and step. Any trial labels are the level `condition`.

        Parameters
        ----------
        name
            The array (default: the latent states, or a simulation's observations).
        """
        import pandas as pd

        name = self._resolve_name(name)
        names = self._get_column_names(name)
        if (axis := self._get_first_axis(name)) not in ("step", "trial"):
            return pd.DataFrame(_flatten_rows(self[name]), columns=names)
        trials = [_flatten_rows(np.atleast_1d(rows)) for rows in self.by_trial(name)]
        lengths = [len(rows) for rows in trials]
        index = make_step_index(lengths, self._labels, self._input_indexes, axis == "step")
        return pd.DataFrame(np.concatenate(trials), index, names)

    def plot(
        self,
        name: str | None = None,
        trial: int = 0,
        *,
        kind: str | None = None,
        ax: "Axes | Sequence[Axes] | None" = None,
    ) -> "Figure":
        """Draws the first columns of one array over one trial, and returns the matplotlib figure.

        Parameters
        ----------
        name
            The array (default: the latent states, or a simulation's observations).
        trial
            The index of the trial.
        kind
            The array, under the keyword that every result's `plot` takes.
        ax
            The axes to draw in, which are divided among the columns, or one axes for each column
            (default: a new figure).
        """
        from ._plots import draw_series

        name = self._resolve_name(kind or name)
        rows = _flatten_rows(self.by_trial(name)[trial])
        return draw_series(name, rows, self._get_column_names(name), ax)

    def __repr__(self) -> str:
        numbers = (
            f"{key}: {value:.4f}" for key, value in self.facts.items() if type(value) is float
        )
        shapes = (f"{name}: {values.shape}" for name, values in self._arrays.items())
        return "\n  ".join([type(self).__name__, *numbers, *shapes])

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"


class Inference(TrialArrays):
    """The posterior: `smoothed_means`, `imputed` and whatever else the model gives."""

    _default_names = ("smoothed_means", "state_path")

    @property
    def log_likelihood(self) -> float:
        return float(self.facts["log_likelihood"])


class Simulation(TrialArrays):
    """Drawn `observations`, and any latent arrays."""

    _default_names = ("observations",)
