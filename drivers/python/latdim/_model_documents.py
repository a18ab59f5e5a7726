"""Converts between what the C ABI carries and what a ModelPlugin takes and returns."""

import dataclasses
import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from ._abi import Reply, View, encode_json
from ._authoring import Candidate, DataView
from ._errors import InvalidParameter
from ._types import Floats, Json

CANDIDATE_KEY = "candidate"
EMPTY_SHAPES_KEY = "empty_shapes"
"""Nested lists lose the axes of an array that follow one of length 0."""


def parse_view(view: View) -> DataView:
    """Copies the rows and channels of `view`, which the host may free before Python does."""
    segments = [tuple(segment) for segment in view.segments[: view.segment_count]]
    rows = np.concatenate([np.arange(first, first + length) for first, length in segments])

    def copy_rows(pointer: Any, width: int, columns: Any) -> Floats:
        if len(columns) == 0:
            return np.empty((len(rows), 0))
        whole = np.ctypeslib.as_array(pointer, (int(rows.max()) + 1, width))
        values: Floats = whole[np.ix_(rows, columns)]
        values.flags.writeable = False
        return values

    side = (pointer.contents for pointer in view.side[: view.side_count])
    about = json.loads(view.about)
    return DataView(
        copy_rows(view.values, view.row_stride, view.channels[: view.channel_count]),
        [length for _, length in segments],
        {
            array.name.decode(): copy_rows(array.values, array.shape[1], range(array.shape[1]))
            for array in side
        },
        about["kind"],
        about["channel_names"],
        about["time_step"],
    )


def parse_candidate(document: Json) -> Candidate:
    return Candidate(document["dim"], document.get("states", 1), document.get("options", {}))


def _restore_arrays(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _restore_arrays(item) for key, item in value.items()}
    if not isinstance(value, list):
        return value
    try:
        if (array := np.array(value)).dtype.kind in "biuf":
            return array
    except ValueError:
        pass
    return [_restore_arrays(item) for item in value]


def parse_parameters(text: bytes) -> tuple[Json, Json | None]:
    """Returns the parameters, and the candidate that was saved with them, if any."""
    document = json.loads(text)
    if not isinstance(document, dict):
        raise InvalidParameter("params must be a JSON object", "params")
    candidate = document.pop(CANDIDATE_KEY, None)
    empty = {name: np.empty(shape) for name, shape in document.pop(EMPTY_SHAPES_KEY, {}).items()}
    return _restore_arrays(document) | empty, candidate


def encode_parameters(params: Json, candidate: Candidate, channel_count: int) -> bytes:
    if reserved := {CANDIDATE_KEY, EMPTY_SHAPES_KEY}.intersection(params):
        raise ValueError(f"the parameter name {reserved.pop()!r} is reserved")
    added: Json = {CANDIDATE_KEY: dataclasses.asdict(candidate) | {"channels": channel_count}}
    for name, value in params.items():
        if 0 in getattr(value, "shape", ())[:-1]:
            added.setdefault(EMPTY_SHAPES_KEY, {})[name] = value.shape
    try:
        return encode_json(dict(params) | added)
    except ValueError as error:
        raise ValueError("a parameter is NaN or infinite") from error


def wrap_number(key: str, answer: Any) -> Json:
    """`answer` is a dict of the ABI's keys, or the value of `key` alone. NaN becomes null."""
    document = dict(answer) if isinstance(answer, Mapping) else {key: answer}
    if key in document:
        value = float(document[key])
        document[key] = value if np.isfinite(value) else None
    return document


def _label_array(name: str, shape: tuple[int, ...], step_count: int | None) -> Json:
    """The `dims` and `kind` of an array that the model did not describe."""
    if name == "loadings" and len(shape) == 2:
        return {"dims": ["channel", "dim"], "kind": "loadings"}
    if name.startswith("forecast") and len(shape) == 3:
        return {"dims": ["trial", "ahead", "channel"], "kind": "series"}
    if shape[0] != step_count:
        dims = [f"axis_{axis}" for axis in range(len(shape))]
        return {"dims": dims, "kind": "series" if len(shape) == 1 else "table"}
    label = "state" if name.startswith("state_") else "dim"
    if name.startswith(("observations", "imputed")):
        label = "channel"
    kind = "states" if name == "state_path" else "series"
    return {"dims": ["step"] + [label] * (len(shape) - 1), "kind": kind}


def send_answer(reply: Reply, answer: Json, step_count: int | None = None) -> None:
    """Sends the arrays of `answer`, each alone or as a pair with its labels, and the other keys.

    An array with `step_count` rows is one over steps.
    """
    facts = {}
    for name, value in answer.items():
        is_pair = isinstance(value, tuple) and len(value) == 2 and isinstance(value[1], dict)
        values, about = value if is_pair else (value, {})
        if is_pair or len(getattr(values, "shape", ())) > 0:
            reply.send_array(name, values, _label_array(name, np.shape(values), step_count) | about)
        else:
            facts[name] = value
    reply.send_json(facts)
