"""The data sets of a comparison, and their selections in this process or on a cluster."""

import functools
import json
import os
import pickle
import time
from collections.abc import Callable, Mapping
from typing import Any

from . import _core
from ._cluster import Cluster, iterate_completed
from ._data import is_path, prepare_input
from ._errors import InputError
from ._options import Options, dump_json, make_absolute_paths
from ._runner import ProgressBar, create_task, logger, run_in_thread
from ._serialization import dump_pickle
from ._types import Data, Json, Progress


def list_entries(task: _core.Task, data: Any) -> list[Json]:
    """Entries as in a manifest, except that their `data` may be in memory."""
    if isinstance(data, Mapping):
        items = [(str(name), item) for name, item in data.items()]
    elif is_path(data) or isinstance(data, list | tuple):
        items = [("", item) for item in ([data] if is_path(data) else data)]
    else:
        raise InputError("compare takes a dict or a list of data sets, or a path")
    entries: list[Json] = []
    for number, (name, item) in enumerate(items, 1):
        if is_path(item) and not name:
            list_path = functools.partial(task.list_entries, os.fspath(item))
            entries += json.loads(run_in_thread(task, list_path))
            continue
        entry = dict(item) if isinstance(item, Mapping) else {"data": item}
        if "data" not in entry:
            raise InputError(f"data set {name or number} has no `data`")
        name = name or (os.fspath(entry["data"]) if is_path(entry["data"]) else str(number))
        entries.append({"name": name, "options": {}} | entry)
    if not entries:
        raise InputError("there are no data sets to compare")
    return entries


def list_input_paths(entries: list[Json]) -> list[str]:
    paths: list[Data] = []
    for entry in entries:
        for value in (entry["data"], entry["options"].get("inputs_file")):
            paths += filter(is_path, value if isinstance(value, list | tuple) else [value])
    return [os.fspath(path) for path in paths]


def compare_locally(
    entries: list[Json],
    options: Options,
    progress: Progress = False,
    handle_partial: Callable[[_core.Comparison], object] | None = None,
) -> _core.Comparison:
    task = create_task("compare", options)
    items = []
    for entry in entries:
        data_input, entry_options = prepare_input(entry["data"], entry["options"])
        items.append((data_input, dump_json(entry | {"data": None, "options": entry_options})))
    return run_in_thread(task, lambda: task.compare_entries(items), progress, handle_partial)


def _compare_on_worker(entry: Json, options: Options, pickled_plugins: bytes) -> _core.Comparison:
    return compare_locally([entry], options | {"plugins": pickle.loads(pickled_plugins)})


def _resolve_paths(data: Data) -> Data:
    if isinstance(data, list | tuple):
        return [_resolve_paths(item) for item in data]
    return os.path.abspath(data) if is_path(data) else data


def _resolve_entry_paths(entry: Json) -> Json:
    inputs_file = {"inputs_file": _resolve_paths(entry["options"].get("inputs_file"))}
    return entry | {
        "data": _resolve_paths(entry["data"]),
        "options": entry["options"] | inputs_file,
    }


def compare_on_cluster(
    executor: Any, entries: list[Json], options: Options, progress: Progress
) -> _core.Comparison:
    """Each data set is one task, so it is sent to one worker."""
    names = [entry["name"] for entry in entries]
    if len(set(names)) < len(names):
        raise InputError(f"two data sets are called '{max(names, key=names.count)}'")
    options = {"threads": 1} | options
    options["plugin_path"] = make_absolute_paths(options.get("plugin_path"))
    options["resume"] = _resolve_paths(options.get("resume"))
    pickled_plugins = dump_pickle(options.pop("plugins"))
    start_time = time.monotonic()
    parts: dict[int, _core.Comparison] = {}
    bar = ProgressBar(progress)
    with Cluster(executor) as cluster:
        cluster.callback(bar.clear)
        futures = [
            cluster.executor.submit(
                _compare_on_worker,
                _resolve_entry_paths(entry),
                # A worker writes no report, but computes the previews for one.
                options if index < _core.MAX_PREVIEWS else options | {"report": None},
                pickled_plugins,
            )
            for index, entry in enumerate(entries)
        ]
        for index, future in iterate_completed(
            futures, lambda: bar.update(len(parts), len(names), "data sets")
        ):
            try:
                parts[index] = future.result()
            except InputError:
                raise
            except Exception as error:
                logger.warning("%s: %r", names[index], error)
                parts[index] = _core.Comparison()
                parts[index].add_failure(names[index], f"its worker failed: {error!r}")
    comparison = _core.Comparison()
    for index in sorted(parts):
        comparison.extend(parts[index])
    comparison.set_run_info(time.monotonic() - start_time, int(options["threads"]))
    return comparison
