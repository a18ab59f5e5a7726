"""Presents a Python function to the host as a criterion."""

import json
import math
from collections.abc import Callable
from ctypes import c_char_p

from ._abi import ExportedPlugin, Reply, create_callback, get_help
from ._authoring import FittedCandidate
from ._types import Json

TABLE_KEYS = ("steps", "trials", "channels")
ROW_KEYS = ("dim", "states", "options", "log_likelihood", "parameters", "quantities")


def export_criterion(function: Callable[..., float], overrides: Json, file: str) -> ExportedPlugin:
    """`overrides` are the keys of the description that the function does not decide."""

    def score_table(table_text: bytes, options_text: bytes, reply: Reply) -> None:
        table, options = json.loads(table_text), json.loads(options_text)
        shape = {key: table[key] for key in TABLE_KEYS}
        candidates = (
            FittedCandidate(**shape, **{key: row[key] for key in ROW_KEYS if key in row})
            for row in table["candidates"]
        )
        scores = [float(function(candidate, **options)) for candidate in candidates]
        reply.send_json({"scores": [score if math.isfinite(score) else None for score in scores]})

    plugin = ExportedPlugin(file)
    defaults = {"help": get_help(function), "only_when_named": True}
    plugin.create_entry(
        defaults | getattr(function, "description", {}) | overrides,
        criterion=plugin.create_table(create_callback(score_table, c_char_p, c_char_p)),
    )
    return plugin
