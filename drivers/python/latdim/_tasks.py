"""The implementation of each command. _functions.py gives them their public signatures."""

import dataclasses
import functools
import json
import os
import re
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

from . import _core
from ._cluster import Cluster
from ._comparison import compare_locally, compare_on_cluster, list_entries, list_input_paths
from ._data import READING_OPTIONS, is_path
from ._model import Model
from ._options import Options, format_invocation, make_absolute_paths, normalize_ranges
from ._plant import read_plant_arrays
from ._plugins import extract_plugins, register_plugins
from ._results import Comparison, Fit, Selection
from ._runner import create_data_task, create_task, run_in_thread
from ._serialization import dump_pickle
from ._types import Data, Json, ModelArgument, PathLike, Paths


def _run_for_document(task: _core.Task) -> Json:
    return dict(json.loads(run_in_thread(task, task.run_command).dump_document()))


def run_select(data: Data, options: Options) -> Selection | Comparison:
    executor, progress = options.pop("executor", None), options.pop("progress", None)
    options = extract_plugins(options)
    task = create_data_task("select", data, options)

    def wrap_result(result: _core.CommandResult) -> Selection | Comparison:
        return (Selection if result.get_selected_size() else Comparison)(result, options, data)

    with nullcontext() if executor is None else Cluster(executor) as cluster:
        run_batch = None
        if cluster:
            paths = make_absolute_paths(options.get("plugin_path"))
            models = [own for own in options["plugins"] if own.name == options.get("model")]
            run_batch = functools.partial(cluster.run_batch, task, paths, dump_pickle(models))
        result = run_in_thread(
            task,
            lambda: task.run_command(run_batch),
            progress,
            handle_partial=lambda partial: print(wrap_result(partial)),
        )
    return wrap_result(result)


def run_fit(data: Data, dim: int | None, options: Options) -> Fit:
    start, progress = options.pop("start", None), options.pop("progress", None)
    options["dim"] = dim
    options = extract_plugins(options if start is None else start._add_plugin_paths(options))
    if start is None:
        task = create_data_task("fit", data, options)
    else:
        task = start._create_task("fit", data, options)
    result = run_in_thread(task, task.run_command, progress)
    return Fit(result, options, data)


def run_compare(data: Any, options: Options) -> Comparison:
    executor, progress = options.pop("executor", None), options.pop("progress", None)
    options = extract_plugins(options)
    invocation = format_invocation("compare", options)
    options = normalize_ranges(options)
    # These decide how each data set is passed to the library, so they go with it.
    read_options = {key: options.pop(key) for key in READING_OPTIONS.intersection(options)}
    task = create_task("compare", options, invocation)
    entries = [
        entry | {"options": read_options | extract_plugins(entry["options"], options)}
        for entry in list_entries(task, data)
    ]
    task.check_outputs(list_input_paths(entries))

    def wrap_result(comparison: _core.Comparison) -> Comparison:
        return Comparison(task.finish_comparison(comparison))

    if executor is not None:
        return wrap_result(compare_on_cluster(executor, entries, options, progress))
    return wrap_result(
        compare_locally(entries, options, progress, lambda partial: print(wrap_result(partial)))
    )


def run_rank(models: Sequence[Model], data: Data, options: Options) -> Json:
    plugin_paths = dict.fromkeys(path for model in models for path in model._plugin_paths)
    sources = {source.name: source for model in models for source in model._plugins}
    options = {"plugin_path": list(plugin_paths), "plugins": list(sources.values())} | options
    task = create_data_task("rank", data, options, models[0]._preparation if models else None)
    for index, model in enumerate(models):
        task.add_model(model._json, str(index))
    ranking = _run_for_document(task)
    scores = [entry | {"source": int(entry["source"])} for entry in ranking["models"]]
    return ranking | {"best": int(ranking["best"]), "models": scores}


def run_inspect(data: Data, options: Options) -> Json:
    return dict(_run_for_document(create_data_task("inspect", data, options))["data"])


def run_check_plugin(file: Any, data: Data, options: Options) -> Json:
    if not is_path(file):
        paths = make_absolute_paths(options.get("plugin_path"))
        options["plugins"] = register_plugins([file], paths)
        file = options["plugins"][0].name
    if data is None:
        task = create_task("plugins check", normalize_ranges(options), plugin_file=os.fspath(file))
    else:
        task = create_data_task("plugins check", data, options, plugin_file=os.fspath(file))
    return _run_for_document(task)


def create_plugin(
    name: PathLike, *, criterion: bool = False, python: bool = False, plugin_path: Paths = ()
) -> None:
    """Writes a working plugin to start from.

    Parameters
    ----------
    name
        The new directory, whose last part is the plugin's name.
    criterion
        Write a criterion, not a model.
    python
        Write a Python package, not a C++ project.
    plugin_path
        Also load the plugins in these directories, whose names are then taken.
    """
    options = {"criterion": criterion, "python": python, "plugin_path": plugin_path}
    create_task("plugins new", options, plugin_file=os.fspath(name)).run_command()


def plugins(plugin_path: Paths = ()) -> Json:
    """The `models` and `criteria` with their options, and the `problems` of files not loaded.

    Parameters
    ----------
    plugin_path
        Also load the plugins in these directories.
    """
    options = {"plugin_path": make_absolute_paths(plugin_path)}
    return _run_for_document(create_task("plugins list", options))


def load(path: PathLike, *, model: ModelArgument = None, plugin_path: Paths = ()) -> Any:
    """The Model, Selection, Fit or Comparison in a file that Python or the command wrote.

    Parameters
    ----------
    path
        The JSON file, or the .npz or .mat file of `save_plant`, which gives a Plant.
    model
        The ModelPlugin class or the estimator that fitted a saved model, unless it is installed.
        An estimator is saved as a pickle, so give one only for a file that you trust.
    plugin_path
        Also load the plugins in these directories.
    """
    if os.fspath(path).lower().endswith((".npz", ".mat")):
        return read_plant_arrays(os.fspath(path))
    text = _core.read_document(os.fspath(path))
    document = json.loads(text)
    file_format = document.get("format") if isinstance(document, dict) else None
    for result_type in (Selection, Fit, Comparison):
        if file_format == result_type._format:
            return result_type(text)
    options = extract_plugins({"model": model, "plugin_path": plugin_path})
    saved_name = str(document.get("model")) if file_format else ""
    # The file has the numeric suffix that its model got if the name was already taken.
    options["plugins"] = [
        dataclasses.replace(source, name=saved_name)
        if re.fullmatch(re.escape(source.name) + r"-\d+", saved_name)
        else source
        for source in options["plugins"]
    ]
    return Model._parse_json(text, options, os.fspath(path))
