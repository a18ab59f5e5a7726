"""The arrays of a model's summary as DataFrames."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ._errors import InputError
from ._types import Json

if TYPE_CHECKING:
    from pandas import DataFrame


def _make_axis_index(document: Json, label: str, length: int, names: Any) -> Any:
    import pandas as pd

    if label == "channel":
        names = document["data"].get("channel_names")
    return pd.Index(names if names and len(names) == length else range(length), name=label)


def make_summary_frame(document: Json, name: str) -> "DataFrame":
    """`document` is that of a selection or a fit."""
    import pandas as pd

    displays = document["summary"].get("display", {})
    if name not in displays:
        raise InputError(f"the summary has no array called {name!r}, but {list(displays)}")
    display, rows = displays[name], document["summary"][name]
    labels = display.get("dims", ["row"])
    index = _make_axis_index(document, labels[0], len(rows), display.get("row_labels"))
    if "columns" in display and len(labels) == 2:
        if index.name in display["columns"]:
            index = index.rename(None)
        frame = pd.DataFrame(rows, index, display["columns"], dtype=float)
        for column, words in display.get("column_labels", {}).items():
            frame[column] = frame[column].map(dict(enumerate(words)))
        return frame
    values = np.array(rows, dtype=np.float64)
    if values.ndim > 2:
        raise InputError(f"{name} has {values.ndim} axes; read it as result['summary'][{name!r}]")
    if values.ndim == 1:
        return pd.DataFrame({name: values}, index)
    return pd.DataFrame(values, index, _make_axis_index(document, labels[1], values.shape[1], None))
