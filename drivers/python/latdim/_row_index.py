"""The index of a frame that has a row for each step."""

import dataclasses
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._data import format_trial_name
from ._types import Data


@dataclasses.dataclass(frozen=True)
class StepLabels:
    """The labels of the trials and rows. A list is empty if the data has none."""

    trial_labels: list[str]
    trial_ids: list[str]
    row_label_name: str
    row_labels: list[str]
    source_rows: list[int]
    """Each step's position in the concatenated input, or -1 for a step that was inserted."""


def list_input_indexes(data: Data) -> list[Any]:
    """The index of each part of `data`, or none unless all parts are DataFrames or Series."""
    pandas = sys.modules.get("pandas")
    parts = data if isinstance(data, list | tuple) else [data]
    if pandas is None or not all(isinstance(p, pandas.DataFrame | pandas.Series) for p in parts):
        return []
    return [part.index for part in parts]


def _make_row_level(labels: StepLabels, input_indexes: Sequence[Any]) -> Any:
    """The input's own label for each step, or None."""
    import pandas as pd

    rows = np.array(labels.source_rows, dtype=np.int64)
    has_row_labels = len(labels.row_labels) > 0
    if input_indexes and len(rows) > 0:
        index = (
            input_indexes[0].append(input_indexes[1:]) if input_indexes[1:] else input_indexes[0]
        )
        if np.array_equal(rows, np.arange(len(index))):
            return index
        return pd.Index(pd.Series(index).reindex(rows), name=index.name)
    return pd.Index(labels.row_labels, name=labels.row_label_name) if has_row_labels else None


def make_step_index(
    lengths: list[int], labels: StepLabels, input_indexes: Sequence[Any], is_over_input: bool
) -> Any:
    """`lengths` are the rows of each trial. They are the input's steps only if `is_over_input`."""
    import pandas as pd

    def repeat_for_steps(values: Any, name: str) -> Any:
        return pd.Index(values, name=name).repeat(lengths)

    rows = _make_row_level(labels, input_indexes) if is_over_input else None
    # One DataFrame's index identifies its rows by itself, as do the dates of one trial.
    if rows is not None and (len(input_indexes) == 1 or len(lengths) == 1):
        levels = [rows]
    else:
        steps = pd.Index(np.concatenate([np.arange(length) for length in lengths]), name="step")
        levels = [repeat_for_steps(range(len(lengths)), "trial"), steps if rows is None else rows]
        # Trials in memory have placeholder names, which would only repeat the level `trial`.
        if labels.trial_ids and labels.trial_ids != list(
            map(format_trial_name, range(len(lengths)))
        ):
            levels.append(repeat_for_steps(labels.trial_ids, "trial_id"))
    if labels.trial_labels:
        levels.append(repeat_for_steps(labels.trial_labels, "condition"))
    return levels[0] if len(levels) == 1 else pd.MultiIndex.from_arrays(levels)
