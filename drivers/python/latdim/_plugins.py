"""Gives the host the Python plugins of a task: those found, and the objects in its options."""

import inspect
import itertools
import json
import os
from collections.abc import Iterable, Sequence
from typing import Any

from . import _core
from ._abi import ExportedPlugin, format_failure
from ._criterion_export import export_criterion
from ._discovery import (
    PluginSource,
    find_check_target,
    find_plugins,
    get_default_name,
    is_model_class,
)
from ._errors import InputError
from ._estimator_model import create_estimator_model, is_estimator
from ._fingerprint import compute_fingerprint
from ._model_export import export_model
from ._options import PLUGIN_OPTIONS, Options, dump_json, make_absolute_paths


def _is_model(value: object) -> bool:
    return is_model_class(value) or is_estimator(value)


def _get_source_file(source: PluginSource) -> str:
    value = source.value
    try:
        return inspect.getfile(value if hasattr(value, "__name__") else type(value))
    except (TypeError, OSError):
        return f"the Python object {source.name}"


def _export_source(source: PluginSource, is_resumable: bool, file: str = "") -> ExportedPlugin:
    if source.error:
        return ExportedPlugin(file, source.error)
    value, file = source.value, file or _get_source_file(source)
    overrides = {"name": source.name} | ({"version": source.version} if source.version else {})
    if is_resumable:
        overrides["fingerprint"] = compute_fingerprint(value)
    if is_model_class(value):
        return export_model(value, overrides, file)
    if is_estimator(value):
        estimator = value() if isinstance(value, type) else value
        return export_model(create_estimator_model(estimator), overrides, file)
    return export_criterion(value, overrides, file)


def _export_found_source(
    source: PluginSource, is_resumable: bool, file: str = ""
) -> ExportedPlugin:
    """A faulty plugin that was only found must not stop a task that does not use it."""
    try:
        return _export_source(source, is_resumable, file)
    except Exception as error:
        return ExportedPlugin(file, f"{source.name} is unusable: {format_failure(error)}")


def export_plugins(
    given: Sequence[PluginSource],
    encoded_paths: Sequence[bytes],
    is_resumable: bool = False,
    check_target: bytes = b"",
) -> list[ExportedPlugin]:
    """With a `check_target`, returns only that plugin, with the target as its file."""
    paths = [os.fsdecode(path) for path in encoded_paths]
    if target := os.fsdecode(check_target):
        source = given[0] if given else find_check_target(target, paths)
        return [_export_found_source(source, False, target)] if source else []
    names = {source.name for source in given}
    found = [source for source in find_plugins(paths) if source.name not in names]
    return [_export_source(source, is_resumable) for source in given] + [
        _export_found_source(source, is_resumable) for source in found
    ]


def _list_native_names(plugin_paths: list[str]) -> set[str]:
    task = _core.Task()
    task.configure("plugins list", dump_json({"plugin_path": plugin_paths}), "")
    listing = json.loads(task.run_command().dump_document())
    return {plugin["name"] for plugin in listing["models"] + listing["criteria"]}


def register_plugin(value: Any, sources: list[PluginSource], plugin_paths: list[str]) -> str:
    """Adds `value` to `sources` unless it is there, and returns its name."""
    if not _is_model(value) and (isinstance(value, type) or not callable(value)):
        raise InputError(f"{value!r} is not a ModelPlugin class, an estimator or a function")
    found = find_plugins(plugin_paths)
    known = next((source for source in sources + found if source.value is value), None)
    if known is None:
        used = _list_native_names(plugin_paths) | {source.name for source in sources + found}
        base = get_default_name(value)
        names = itertools.chain([base], (f"{base}-{number}" for number in itertools.count(2)))
        known = PluginSource(next(name for name in names if name not in used), value)
    if all(source.name != known.name for source in sources):
        sources.append(known)
    return known.name


def register_plugins(values: Iterable[Any], plugin_paths: list[str]) -> list[PluginSource]:
    sources: list[PluginSource] = []
    for value in values:
        register_plugin(value, sources, plugin_paths)
    return sources


def extract_plugins(options: Options, shared: Options | None = None) -> Options:
    """Replaces each plugin object in `options` by its name, and lists them under "plugins".

    With `shared`, they are added to the list of those options.
    """
    owner = options if shared is None else shared
    sources = owner.get("plugins", [])
    if shared is None:
        sources = list(sources)
    paths = make_absolute_paths(owner.get("plugin_path"))

    def get_name(key: str, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [get_name(key, item) for item in value]
        if value is None or isinstance(value, str | int | float):
            return value
        name = register_plugin(value, sources, paths)
        if _is_model(value) != (key == "model"):
            expected = "a ModelPlugin class or an estimator" if key == "model" else "a function"
            raise InputError(f"{key} takes a name or {expected}, not {value!r}")
        return name

    names = {key: get_name(key, options[key]) for key in PLUGIN_OPTIONS if key in options}
    return options | names | ({"plugins": sources} if shared is None else {})
