"""The type aliases in the public signatures."""

import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Json = dict[str, Any]
PathLike = str | os.PathLike[str]
Paths = PathLike | Sequence[PathLike]
Names = str | Sequence[str]

Data = Any
"""An array, a masked array, a DataFrame or a path, or a list of those that are trials."""

ModelArgument = Any
"""A model's name, a ModelPlugin class, or an estimator with `n_components`, `fit` and `score`."""

CriterionArgument = str | Callable[..., float]
"""A criterion's name, or a function that scores a FittedCandidate. Lower is better."""

SizeRange = int | str | range | tuple[int, int]
"""One number, a `range`, or a pair or a string such as "0:12" that includes both ends."""

Columns = int | str | Sequence[int | str]
"""Column names, positions from 1, or ranges of positions such as "1:18"."""

Progress = bool | Callable[[int, int], object] | None
"""Whether to draw a progress bar, or a function of the numbers of finished and planned fits."""
