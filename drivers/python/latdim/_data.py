"""Conversion of Python's data to the input that the library takes.

Data is passed to the readers in memory, and is read exactly as the command line would read it from
a file.
"""

import os
import sys
from typing import Any

import numpy as np

from . import _core
from ._errors import InputError
from ._options import Options, normalize_ranges
from ._types import Data, Floats

INPUT_OPTIONS = ("inputs", "state_inputs", "obs_inputs")
READING_OPTIONS = frozenset(_core.list_reading_options())


def is_path(data: Data) -> bool:
    return isinstance(data, str | os.PathLike)


def _is_table(data: Data) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, pandas.DataFrame)


def _is_array(data: Data) -> bool:
    return hasattr(data, "__array__") and np.ndim(data) > 0


def _is_list_of(data: Data, predicate: Any) -> bool:
    return isinstance(data, list | tuple) and len(data) > 0 and all(map(predicate, data))


def convert_to_floats(data: Data, name: str = "the array") -> Floats:
    """Makes no copy if `data` is float64 in C order. A masked entry becomes NaN."""
    try:
        values = np.asanyarray(data)
        if values.dtype.kind not in "biufO":
            raise TypeError(f"it holds {values.dtype}")
        if isinstance(values, np.ma.MaskedArray):
            values = np.ma.filled(values.astype(np.float64), np.nan)
        return np.ascontiguousarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be real numbers of one shape: {error}") from error


def stack_rows(data: Data, name: str) -> Floats:
    """Returns steps x columns, with any trials concatenated."""
    if _is_list_of(data, _is_array):
        return np.concatenate([stack_rows(trial, name) for trial in data])
    values = convert_to_floats(data, name)
    return values[:, None] if values.ndim == 1 else values.reshape(-1, values.shape[-1])


def _split_trials(data: Data) -> list[Data]:
    if not _is_list_of(data, lambda trial: is_path(trial) or _is_array(trial)):
        return [data]
    shapes = {np.shape(trial) for trial in data}
    if len(data) > 1 and len(shapes) == 1 and len(shapes.pop()) == 1:
        raise InputError(
            "a list of 1-D arrays of one length could be rows or trials; give numpy.array(rows), "
            "or each trial as a column, trial[:, None]"
        )
    return list(data)


def format_trial_name(index: int) -> str:
    return f"trial {index + 1}"


def prepare_input(
    data: Data, options: Options, preparation: Options | None = None
) -> tuple[_core.DataInput, Options]:
    """Returns the input for `data`, and the options with which to read it."""
    options = normalize_ranges(options)
    labels = [str(label) for label in options.pop("labels", [])]
    if labels and options.get("conditions") == "residual":
        raise InputError("conditions='residual' takes its labels from label_column")
    data_input = _core.DataInput()
    data_input.trial_labels = labels
    trials: list[Data] = [
        t if is_path(t) or _is_table(t) else convert_to_floats(t) for t in _split_trials(data)
    ]
    if arrays := {
        key: options.pop(key) for key in INPUT_OPTIONS if _is_numeric_input(options.get(key))
    }:
        options |= _register_inputs(data_input, arrays, preparation or {})
    if (held_out := options.get("validate")) is not None and _is_array(held_out):
        options["validate"] = "the validation data"
        _register_data(data_input, options["validate"], held_out)
    paths = []
    for index, trial in enumerate(trials):
        type_name = "the DataFrame" if _is_table(trial) else "the array"
        name = type_name if len(trials) == 1 else format_trial_name(index)
        paths.append(os.fspath(trial) if is_path(trial) else name)
        if not is_path(trial):
            _register_data(data_input, name, trial)
    data_input.paths = paths
    return data_input, options


def _register_data(data_input: _core.DataInput, name: str, data: Data) -> None:
    if _is_table(data):
        _register_table(data_input, name, data)
    else:
        data_input.register_array(name, convert_to_floats(data), [])


def _is_numeric_input(value: object) -> bool:
    """Whether an option holds input values, as opposed to column names."""
    return (_is_array(value) and np.asarray(value).dtype.kind in "biuf") or _is_list_of(
        value, _is_array
    )


def _is_deeplabcut(table: Any) -> bool:
    return bool(table.index.nlevels == 1 and table.columns.names[-2:] == ["bodyparts", "coords"])


def _register_table(data_input: _core.DataInput, name: str, table: Any) -> None:
    if _is_deeplabcut(table):
        # With this header the text is DeepLabCut's own CSV file.
        frames = table.astype("float64").rename_axis(index=None)
        data_input.register_csv(name, frames.to_csv(na_rep="NaN"))
        return
    if table.index.nlevels > 1 or table.columns.nlevels > 1:
        raise InputError(
            "the DataFrame has a MultiIndex; use reset_index(), give each column one name, and "
            "name any column of trials with trial_column"
        )
    if table.index.dtype.kind == "M" and "timestamp" not in table.columns:
        table = table.rename_axis("timestamp").reset_index()
    names = [str(column) for column in table.columns]
    kinds = [dtype.kind for dtype in table.dtypes]
    # Only the text reader handles strings, dates, and the index column of a saved table.
    if set(kinds) <= set("biuf") and {"", "Unnamed: 0"}.isdisjoint(names):
        data_input.register_array(
            name, convert_to_floats(table.to_numpy(np.float64, na_value=np.nan)), names
        )
        return
    # Without this, float32 would be rounded to other doubles, and booleans written as strings.
    float64_columns = {
        column: "float64" for column, dtype in table.dtypes.items() if dtype.kind in "fb"
    }
    data_input.register_csv(name, table.astype(float64_columns).to_csv(index=False, na_rep="NaN"))


def _register_inputs(data_input: _core.DataInput, arrays: Options, preparation: Options) -> Options:
    blocks = {key: stack_rows(value, key) for key, value in arrays.items()}
    if len({len(block) for block in blocks.values()}) > 1:
        raise InputError(f"{' and '.join(blocks)} differ in their number of rows")
    data_input.register_array("the inputs", np.hstack(list(blocks.values())), [])
    options: Options = {"inputs_file": "the inputs"}
    if list(blocks) == ["inputs"] and preparation.get("inputs_from_elsewhere"):
        return options
    first = 1
    for key, block in blocks.items():
        options[key] = f"{first}:{first + block.shape[1] - 1}"
        first += block.shape[1]
    return options
