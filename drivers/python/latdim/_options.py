"""Keyword arguments as the JSON object that the option schema takes."""

import json
import os
from collections.abc import Callable
from typing import Any

import numpy as np

from ._errors import InputError
from ._types import Paths

Options = dict[str, Any]

PLUGIN_OPTIONS = ("model", "by", "criteria")
RANGE_OPTIONS = ("dims", "states", "rows")


def collect_options(function: Callable[..., Any], arguments: Options) -> Options:
    """The keyword-only `arguments` of `function` that are neither None nor their default."""
    return {
        name: value
        for name, default in (function.__kwdefaults__ or {}).items()
        if (value := arguments[name]) is not None
        and not (type(value) is type(default) and value == default)
    }


def _encode_value(value: object) -> object:
    if isinstance(value, range) and value.step == 1:
        return f"{value.start}:{value.stop - 1}"
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "__array__"):
        return np.asarray(value).tolist()
    raise InputError(f"{value!r} cannot be the value of an option or a parameter")


def dump_json(value: object) -> str:
    try:
        return json.dumps(value, default=_encode_value, allow_nan=False)
    except InputError:
        raise
    except ValueError as error:
        raise InputError("an option or a parameter is NaN or infinite") from error


def normalize_ranges(options: Options) -> Options:
    """Converts a pair such as `dims=(1, 12)` to "1:12", and drops the options that are None."""
    return {
        key: ":".join(str(bound).removesuffix(".0") for bound in value)
        if key in RANGE_OPTIONS and isinstance(value, tuple)
        else value
        for key, value in options.items()
        if value is not None
    }


def make_absolute_paths(paths: Paths | None) -> list[str]:
    """Absolute paths stay valid in another process, and after a change of working directory."""
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths or []
    return [os.path.abspath(path) for path in listed]


def format_invocation(function_name: str, options: Options) -> str:
    """The call that a report shows as the way to repeat the run."""
    if not options.get("report"):
        return ""
    objects = {source.name: source.value for source in options.get("plugins", [])}

    def format_value(key: str, value: Any) -> str:
        if key in PLUGIN_OPTIONS and isinstance(value, list):
            return f"[{', '.join(format_value(key, item) for item in value)}]"
        if key in PLUGIN_OPTIONS and value in objects:
            return str(getattr(objects[value], "__name__", objects[value]))
        return "..." if hasattr(value, "shape") and np.ndim(value) else repr(value)

    arguments = (
        f"{key}={format_value(key, value)}" for key, value in options.items() if key != "plugins"
    )
    return f"latdim.{function_name}(data, {', '.join(arguments)})"
