"""Results that are one of the command line's JSON documents."""

import functools
import html
import io
import json
import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._data import READING_OPTIONS
from ._errors import InputError
from ._model import Model
from ._options import Options, make_absolute_paths
from ._plant import Plant
from ._summary import make_summary_frame
from ._types import Data, Json, PathLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from pandas import DataFrame


class Result:
    """`result[key]` reads the document, whose keys docs/results.md lists."""

    _format: ClassVar[str]
    _output_kind: ClassVar[_core.OutputKind]
    _default_kind: ClassVar[str] = ""
    _data: Data = None
    """The argument of the call, for the figures against time. It is not pickled."""

    def __init__(
        self, source: _core.CommandResult | str, options: Options | None = None, data: Data = None
    ) -> None:
        """A CommandResult is converted to JSON on demand, since reading `dim` does not need it."""
        self._result = None if isinstance(source, str) else source
        options = options or {}
        self._data = data
        self._read_options = {
            key: options[key] for key in options.keys() & {*READING_OPTIONS, "labels", "seed"}
        }
        self._plugin_options = {
            "plugin_path": make_absolute_paths(options.get("plugin_path")),
            "plugins": options.get("plugins", ()),
        }
        if isinstance(source, str):
            self._json = source

    @functools.cached_property
    def _json(self) -> str:
        return self._result.dump_document() if self._result else ""

    @functools.cached_property
    def _model(self) -> Model | None:
        text = self._result and self._result.dump_model()
        return Model._parse_json(text, self._plugin_options) if text else None

    def __getstate__(self) -> Json:
        return {"_result": None, "_json": self._json, "_model": self._model}

    @functools.cached_property
    def _document(self) -> Json:
        return self.to_dict()

    def __getitem__(self, key: str) -> Any:
        return self._document[key]

    def to_dict(self) -> Json:
        return dict(json.loads(self._json))

    def save(self, path: PathLike) -> None:
        """Writes the file that `--json` would. A model has its own `save`.

        Parameters
        ----------
        path
            The JSON file. It replaces only an earlier result of this kind.
        """
        _core.write_document(os.fspath(path), self._json, self._output_kind)

    def to_text(self, *, full: bool = False) -> str:
        """The text that the command prints.

        Parameters
        ----------
        full
            Include every candidate, criterion and table, as `--full` does.
        """
        return _core.format_document(self._json, full).rstrip()

    def _describe_figures(self, data: Data) -> Json:
        if data is None or self._model is None:
            return dict(json.loads(_core.describe_figures(self._json)))
        options = self._read_options if data is self._data else {}
        return self._model._describe_figures(self._json, data, options)

    def list_figures(self) -> dict[str, str]:
        """The title of each figure that `plot` can draw, by its `kind`."""
        figures = self._describe_figures(self._data)
        return {kind: figure["title"] for kind, figure in figures.items()}

    def plot(
        self,
        kind: str | None = None,
        *,
        ax: "Axes | Sequence[Axes] | None" = None,
        data: Data = None,
    ) -> "Figure":
        """Draws one of the report's figures with matplotlib, and returns the matplotlib figure.

        Parameters
        ----------
        kind
            A key of `list_figures()`, which is also the name of the file from `figures=`
            (default: a fit's convergence, or else the figure that a report leads with).
        ax
            The axes to draw in, which are divided if the figure has several panels, or one axes for
            each panel (default: a new figure).
        data
            The data for a figure against time (default: the data that was fitted, as it is now).
        """
        from ._plots import draw_figure

        figures = self._describe_figures(None)
        if kind is None and self._default_kind in figures:
            kind = self._default_kind
        if kind not in figures and (kind is not None or not figures):
            figures = self._describe_figures(self._data if data is None else data)
        if (name := kind or next(iter(figures), None)) not in figures:
            hint = (
                "; a figure against time needs data=" if self._data is None and self._model else ""
            )
            raise InputError(f"there is no figure of kind={kind!r}, but {list(figures)}{hint}")
        return draw_figure(figures[name], ax)

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"


class ModelResult(Result, ABC):
    @property
    def model(self) -> Model:
        if self._model is None:
            raise InputError("this result holds no parameters; select or fit gives the model")
        return self._model

    @property
    def notes(self) -> list[str]:
        return [*self["data"]["notes"], *self["notes"]]

    @property
    def methods(self) -> str:
        """A paragraph for a paper's methods section. `result["references"]` has its sources."""
        return str(self._get_part(self._document, "methods"))

    def _get_part(self, parts: Json, name: str) -> Any:
        if name not in parts:
            raise AttributeError(f"this result of the model {self['model']} has no {name}")
        return parts[name]

    def _get_summary_frame(self, name: str) -> "DataFrame":
        self._get_part(self["summary"], name)
        return make_summary_frame(self._document, name)

    @property
    def loadings(self) -> "DataFrame":
        """Channels x dimensions, with the channels' names as the index."""
        return self._get_summary_frame("loadings")

    @property
    def modes(self) -> "DataFrame":
        """A row for each mode of the dynamics, with its `frequency` and `damping_ratio`."""
        return self._get_summary_frame("modes")

    @property
    def poles(self) -> NDArray[np.complex128]:
        """The eigenvalues of the dynamics, in discrete time. `to_frame("poles")` has more."""
        rows = self._get_part(self["summary"], "poles")
        return np.array([complex(row["real"], row["imaginary"]) for row in rows], np.complex128)

    @property
    def plant(self) -> Plant:
        """The model from the inputs to the outputs alone, at its own order."""
        delay = self["data"].get("preparation", {}).get("input_delay", 0)
        return Plant._parse_summary(self._get_part(self["summary"], "plant"), delay)

    @abstractmethod
    def _make_default_frame(self) -> "DataFrame": ...

    def to_frame(self, name: str | None = None) -> "DataFrame":
        """A selection's candidates with their scores, or a fit's objective at each iteration.

        Parameters
        ----------
        name
            Return this array of the summary instead, such as "communalities".
        """
        if name is None:
            return self._make_default_frame()
        return make_summary_frame(self._document, name)


class Selection(ModelResult):
    _format, _output_kind = "latdim-selection/1", _core.OutputKind.SELECTION

    @functools.cached_property
    def _selected_size(self) -> tuple[int, int, bool]:
        if self._result and (answer := self._result.get_selected_size()):
            return answer
        return self["selected"]["dim"], self["selected"]["states"], self["selected"]["at_limit"]

    @property
    def dim(self) -> int:
        """The deciding criterion's pick. Where `at_limit`, it is only a lower bound."""
        return self._selected_size[0]

    @property
    def states(self) -> int:
        return self._selected_size[1]

    @property
    def at_limit(self) -> bool:
        return self._selected_size[2]

    @property
    def quantity(self) -> str | None:
        """What `dim` counts, such as "shared-signals" or "state-order", if the model says."""
        return self["selected"].get("quantity") or None

    @property
    def partial(self) -> str | None:
        """None after a complete search, and otherwise "timeout" or "interrupted"."""
        return self._document.get("partial") or None

    @property
    def criterion(self) -> str:
        return str(self["selected"]["criterion"])

    @property
    def picks(self) -> dict[str, Json]:
        """Each criterion's `dim`, `states`, `options` and `at_limit`."""
        return dict(self["picks"])

    def _make_default_frame(self) -> "DataFrame":
        import pandas as pd

        columns = ("log_likelihood", "parameters", "converged")
        return pd.DataFrame(
            {axis: candidate[axis] for axis in self["axes"]}
            | candidate["options"]
            | {key: candidate[key] for key in columns}
            | {name: candidate["scores"].get(name) for name in self.picks}
            | {"error": candidate.get("error")}
            for candidate in self["candidates"]
        )

    def _repr_html_(self) -> str:
        answer, whole = map(html.escape, (repr(self).split("\n\n")[0], self.to_text(full=True)))
        return (
            f"<pre>{answer}</pre>{_core.render_criteria_svg(self._json)}"
            f"<details><summary>Candidates and summary</summary><pre>{whole}</pre></details>"
        )


class Fit(ModelResult):
    _format, _output_kind = "latdim-fit/1", _core.OutputKind.FIT
    _default_kind = "convergence"

    @property
    def log_likelihood(self) -> float:
        return float(self["log_likelihood"])

    @property
    def converged(self) -> bool:
        return bool(self["converged"])

    def _make_default_frame(self) -> "DataFrame":
        import pandas as pd

        return pd.DataFrame({"objective": self["trace"]}).rename_axis("iteration")


class Comparison(Result):
    _format, _output_kind = "latdim-comparison/1", _core.OutputKind.COMPARISON

    @property
    def selections(self) -> list[Selection]:
        """The selections that finished. Each has its `["dataset"]`, but no model."""
        return [
            Selection(json.dumps(result)) for result in self["results"] if "error" not in result
        ]

    def _describe_figures(self, data: Data) -> Json:
        """A single selection has nothing to be compared with, so it shows its own figures."""
        figures = super()._describe_figures(None)
        if figures or not self.selections:
            return figures
        return self.selections[0]._describe_figures(None)

    @property
    def failures(self) -> list[Json]:
        """Each with its `dataset` and `error`."""
        return [result for result in self["results"] if "error" in result]

    def to_frame(self) -> "DataFrame":
        """The table that `--csv` writes."""
        import pandas as pd

        frame = pd.read_csv(io.StringIO(_core.format_comparison_csv(self._json)))
        # The CSV escapes text that a spreadsheet would run as a formula, so restore the original.
        for key in {"dataset", "condition", "error", "data_hash"}.intersection(frame.columns):
            frame[key] = [result.get(key) for result in self["results"]]
        return frame
