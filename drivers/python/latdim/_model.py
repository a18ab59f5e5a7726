import functools
import html
import json
import os
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from . import _core
from ._arrays import Inference, Simulation
from ._data import INPUT_OPTIONS, is_path, stack_rows
from ._discovery import PluginSource
from ._estimator_model import is_estimator, restore_estimator
from ._model_methods import ModelMethods
from ._options import Options, dump_json, make_absolute_paths
from ._plant import extract_plant
from ._plugins import extract_plugins
from ._runner import create_data_task, create_task, run_in_thread
from ._types import Data, Json, ModelArgument, PathLike, Paths

DEFAULT_SOURCE = "the model"


def _convert_lists_to_arrays(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _convert_lists_to_arrays(item) for key, item in value.items()}
    if not isinstance(value, list):
        return value
    try:
        array = np.array(value, dtype=np.float64)
    except (TypeError, ValueError):
        return [_convert_lists_to_arrays(item) for item in value]
    array.flags.writeable = False
    return array


class Model(ModelMethods):
    """A fitted or hand-written model. It is immutable: create another to change a parameter.

    Parameters
    ----------
    name
        The model's name, or its ModelPlugin class.
    params
        The parameters, as arrays or nested lists, in the data's own units.
    plugin_path
        Also load the plugins in these directories.
    """

    _plugins: Sequence[PluginSource] = ()

    def __init__(
        self, name: ModelArgument, params: Mapping[str, Any], *, plugin_path: Paths = ()
    ) -> None:
        options = extract_plugins({"model": name, "plugin_path": plugin_path})
        document = {"format": "latdim-model/1", "model": options["model"], "params": dict(params)}
        self._json = dump_json(document)
        self._plugin_paths, self._plugins = make_absolute_paths(plugin_path), options["plugins"]
        self._size = self._validate_parameters(DEFAULT_SOURCE)

    @classmethod
    def _parse_json(cls, text: str, options: Options, source: str = "") -> Self:
        """`options` locate the plugin. With a `source` to name in errors, it validates at once."""
        model = cls.__new__(cls)
        model._json, model._plugin_paths = text, make_absolute_paths(options.get("plugin_path"))
        model._plugins = [own for own in options.get("plugins", ()) if own.name == model.name]
        if source:
            model._size = model._validate_parameters(source)
        return model

    def _validate_parameters(self, source: str) -> tuple[int, int]:
        task = create_task("infer", self._add_plugin_paths({}))
        task.add_model(self._json, source)
        return task.validate_model()

    def _add_plugin_paths(self, options: Options) -> Options:
        return {"plugin_path": self._plugin_paths, "plugins": self._plugins} | options

    def _create_task(self, command: str, data: Data, options: Options) -> _core.Task:
        task = create_data_task(command, data, self._add_plugin_paths(options), self._preparation)
        task.add_model(self._json, DEFAULT_SOURCE)
        return task

    @functools.cached_property
    def _size(self) -> tuple[int, int]:
        return self._validate_parameters(DEFAULT_SOURCE)

    @functools.cached_property
    def _preparation(self) -> Json:
        return dict(self.to_dict().get("preparation", {}))

    @property
    def name(self) -> str:
        return str(self.to_dict()["model"])

    @property
    def dim(self) -> int:
        return self._size[0]

    @property
    def states(self) -> int:
        return self._size[1]

    @property
    def params(self) -> dict[str, Any]:
        """Read-only NumPy arrays, in the data's own units."""
        return dict(_convert_lists_to_arrays(self.to_dict()["params"]))

    @property
    def estimator(self) -> Any:
        """The fitted copy of the estimator that was given as `model=`."""
        if not any(is_estimator(source.value) for source in self._plugins):
            raise AttributeError(f"the model {self.name} was not fitted from an estimator")
        return restore_estimator(self.to_dict()["params"])

    def to_control(self) -> Any:
        """A linear model's response to its inputs, as a discrete-time `control.StateSpace`.

        It omits the noise and the offsets, and has a further state for each step of an input's
        delay. Without a known time step, `dt` is 1.
        """
        return extract_plant(self.to_dict()).to_control()

    def to_scipy(self) -> Any:
        """The same as `to_control`, as a discrete-time `scipy.signal.StateSpace`."""
        return extract_plant(self.to_dict()).to_scipy()

    def to_dict(self) -> Json:
        return dict(json.loads(self._json))

    def save(self, path: PathLike) -> None:
        """Writes the file that `--save-model` would.

        Parameters
        ----------
        path
            The JSON file. It replaces only another saved model.
        """
        _core.write_document(os.fspath(path), self._json, _core.OutputKind.MODEL)

    def _run_infer(self, data: Data, options: Options) -> Inference:
        covariances = options.pop("covariances", True)
        latent_path = None if is_path(options.get("path")) else options.pop("path", None)
        task = self._create_task("infer", data, options)
        if not covariances:
            task.omit_covariances()
        if latent_path is not None:
            task.set_latent_path(stack_rows(latent_path, "the path"))
        return Inference(run_in_thread(task, task.run_command).take_arrays(True), data)

    def _describe_figures(self, document: str, data: Data, options: Options) -> Json:
        task = self._create_task("inspect", data, options)
        return dict(json.loads(run_in_thread(task, lambda: task.describe_figures(document))))

    def _run_score(self, data: Data, options: Options) -> float:
        task = self._create_task("inspect", data, options)
        return run_in_thread(task, task.score_data)

    def _run_simulate(self, steps: Any, trials: int, options: Options) -> Simulation:
        inputs = {name: options.pop(name) for name in INPUT_OPTIONS if name in options}
        if np.ndim(steps) == 0:
            options |= {"steps": steps, "trials": trials}
        else:
            options["steps"] = np.tile(steps, max(int(trials), 0))
        task = create_task("simulate", self._add_plugin_paths(options))
        task.add_model(self._json, DEFAULT_SOURCE)
        for name, values in inputs.items():
            task.set_input_array(name, stack_rows(values, name))
        return Simulation(run_in_thread(task, task.run_command).take_arrays(False))

    def __repr__(self) -> str:
        return f"<latdim.Model {self.name}, dim={self.dim}, states={self.states}>"

    def _repr_html_(self) -> str:
        lines = (f"  {name}: {getattr(value, 'shape', '')}" for name, value in self.params.items())
        return "<pre>" + html.escape("\n".join([repr(self), *lines])) + "</pre>"
