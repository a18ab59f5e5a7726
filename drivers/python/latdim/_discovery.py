"""Finds the Python plugins that are installed, or that a directory or a file holds."""

import dataclasses
import functools
import importlib
import os
import re
import sys
import tomllib
from collections.abc import Callable, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

from ._abi import format_failure
from ._authoring import ModelPlugin
from ._errors import InputError

ENTRY_POINT_GROUP = "latdim.plugins"


@dataclasses.dataclass(frozen=True)
class PluginSource:
    """A class, function or estimator with its name in the host, or else why it failed to load."""

    name: str
    value: Any = None
    version: str = ""
    error: str = ""


def is_model_class(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, ModelPlugin)


def get_default_name(value: Any) -> str:
    if is_model_class(value):
        return str(value.name or value.description.get("name") or value.__name__)
    name = getattr(value, "__name__", type(value).__name__)
    description = getattr(value, "description", None)
    if isinstance(description, dict):
        name = description.get("name", name)
    return "custom" if name == "<lambda>" else str(name)


def _load_source(name: str, location: str, version: str, load: Callable[[], Any]) -> PluginSource:
    try:
        value = load()
    except (Exception, SystemExit) as error:
        return PluginSource(name, error=f"{location} cannot be imported: {format_failure(error)}")
    # An estimator is excluded: its saved models hold pickles, which a file must not have loaded
    # by naming it.
    if is_model_class(value) or (callable(value) and not isinstance(value, type)):
        return PluginSource(name or get_default_name(value), value, version)
    return PluginSource(name, error=f"{location} is neither a ModelPlugin class nor a function")


def _load_entry_point(entry_point: metadata.EntryPoint, version: str) -> PluginSource:
    return _load_source(entry_point.name, entry_point.value, version, entry_point.load)


def _get_modification_time(directory: str) -> int:
    try:
        return os.stat(directory).st_mtime_ns
    except OSError:
        return 0


@functools.lru_cache(maxsize=1)
def _list_entry_points(_state: object) -> list[tuple[metadata.EntryPoint, str]]:
    """Scanning takes milliseconds, so it is repeated only for a new `_state` of `sys.path`."""
    importlib.invalidate_caches()
    entry_points = metadata.entry_points(group=ENTRY_POINT_GROUP)
    return [(entry, entry.dist.version if entry.dist else "") for entry in entry_points]


def _add_import_directory(directory: Path) -> None:
    if (text := os.path.abspath(directory)) not in sys.path:
        sys.path.insert(0, text)


def _load_project(directory: Path) -> list[PluginSource]:
    """The plugins that a package's pyproject.toml declares, with no installation."""
    file = directory / "pyproject.toml"
    if not os.path.isfile(file):
        return []
    try:
        project = tomllib.loads(file.read_text(encoding="utf-8")).get("project", {})
        entries = dict(project.get("entry-points", {}).get(ENTRY_POINT_GROUP, {}))
    except (OSError, ValueError, TypeError, AttributeError) as error:
        return [PluginSource(str(file), error=f"{file}: {error}")]
    for root in (directory, directory / "src"):
        if entries and root.is_dir():
            _add_import_directory(root)
    return [
        _load_entry_point(
            metadata.EntryPoint(name, str(value), ENTRY_POINT_GROUP), project.get("version", "")
        )
        for name, value in entries.items()
    ]


def find_plugins(plugin_paths: Sequence[str]) -> list[PluginSource]:
    """A package in `plugin_paths` or LATDIM_PLUGIN_PATH replaces an installed plugin's name."""
    directories = [*plugin_paths, *os.environ.get("LATDIM_PLUGIN_PATH", "").split(":")]
    sources = [source for path in directories if path for source in _load_project(Path(path))]
    sources = list({(source.name, id(source.value)): source for source in sources}.values())
    names = {source.name for source in sources}
    state = tuple((path, _get_modification_time(path)) for path in sys.path)
    return sources + [
        _load_entry_point(entry_point, version)
        for entry_point, version in _list_entry_points(state)
        if entry_point.name not in names
    ]


def _import_file(file: Path, name: str) -> Any:
    """The object `name` of the module, or else the one plugin that the module defines."""
    _add_import_directory(file.parent)
    module = importlib.import_module(file.stem)
    if not file.samefile(origin := module.__file__ or os.devnull):
        raise ImportError(f"the module name {file.stem} belongs to {origin}; rename the file")
    if name:
        return getattr(module, name)
    own = {
        key: value
        for key, value in vars(module).items()
        if getattr(value, "__module__", "") == file.stem and not key.startswith("_")
    }
    described = [key for key, value in own.items() if hasattr(value, "description")]
    if len(names := described or [key for key, value in own.items() if callable(value)]) != 1:
        raise ImportError(f"it defines {names or 'no plugin'}; name one as {file}:NAME")
    return own[names[0]]


def find_check_target(target: str, plugin_paths: Sequence[str]) -> PluginSource | None:
    """The plugin that `plugins check` names, or None if `target` is not a Python plugin."""
    if (match := re.fullmatch(r"(.*\.py)(?::(\w+))?", target)) and os.path.isfile(match[1]):
        return _load_source("", target, "", lambda: _import_file(Path(match[1]), match[2]))
    if os.path.isfile(target):
        return None
    sources = _load_project(Path(target))
    if len(sources) > 1:
        raise InputError(
            f"{target} has the plugins {', '.join(source.name for source in sources)}; check one "
            f"by its name, with --plugin-path {target}"
        )
    sources = sources or [source for source in find_plugins(plugin_paths) if source.name == target]
    return sources[0] if sources else None
