# Generated from drivers/python/templates/_functions.py.in by ./dev generate.
"""The public functions, with a keyword for each option in the schema."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, overload

from numpy.typing import ArrayLike

from . import _tasks
from ._model import Model
from ._options import collect_options
from ._results import Comparison, Fit, Selection
from ._types import (
    Columns,
    CriterionArgument,
    Data,
    Json,
    ModelArgument,
    Names,
    PathLike,
    Paths,
    Progress,
    SizeRange,
)


@overload
def select(
    data: Data,
    *,
    conditions: Literal["each"],
    model: ModelArgument = "auto",
    dims: SizeRange | None = None,
    states: SizeRange | None = None,
    criteria: CriterionArgument | Sequence[CriterionArgument] | None = None,
    by: CriterionArgument | None = None,
    strategy: str = "sweep",
    bootstrap: int = 0,
    timeout: float | None = None,
    check_bins: bool = False,
    resume: PathLike | None = None,
    validate: PathLike | ArrayLike | None = None,
    json: PathLike | None = None,
    save_model: PathLike | None = None,
    save_plant: PathLike | None = None,
    report: PathLike | None = None,
    figures: PathLike | None = None,
    max_iter: int = 3000,
    tol: float | None = None,
    starts: int | None = None,
    plain_em: bool = False,
    columns: Columns | None = None,
    ignore_columns: Columns | None = None,
    inputs: Columns | ArrayLike | None = None,
    state_inputs: Columns | ArrayLike | None = None,
    obs_inputs: Columns | ArrayLike | None = None,
    inputs_file: Paths | None = None,
    inputs_var: str | None = None,
    trial_column: int | str | None = None,
    label_column: int | str | None = None,
    channel_column: int | str | None = None,
    split_at_gaps: bool = False,
    keep_order: bool = False,
    repeated_times: str | None = None,
    skip_checks: Names | None = None,
    rows: SizeRange | None = None,
    where: Names | None = None,
    transform: Names | None = None,
    input_delay: int | None = None,
    sample_rate: float | None = None,
    bin: str | None = None,
    units: Names | None = None,
    keep_artefacts: bool = False,
    min_confidence: float | None = None,
    front: Names | None = None,
    back: Names | None = None,
    heading_unit: str | None = None,
    knots: int | None = None,
    var: str | None = None,
    transpose: bool | None = None,
    no_transpose: bool | None = None,
    axes: str | None = None,
    header: bool | None = None,
    no_header: bool | None = None,
    skip_lines: int = 0,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    missing: str | float | Sequence[str | float] | None = None,
    blank_rows: str | None = None,
    seed: int = 1,
    threads: int = 0,
    set: Mapping[str, Any] | None = None,
    plugin_path: Paths | None = None,
    labels: Iterable[object] | None = None,
    progress: Progress = None,
    executor: Any = None,
) -> Comparison: ...
@overload
def select(
    data: Data,
    *,
    conditions: Literal["pooled", "residual"] | None = None,
    model: ModelArgument = "auto",
    dims: SizeRange | None = None,
    states: SizeRange | None = None,
    criteria: CriterionArgument | Sequence[CriterionArgument] | None = None,
    by: CriterionArgument | None = None,
    strategy: str = "sweep",
    bootstrap: int = 0,
    timeout: float | None = None,
    check_bins: bool = False,
    resume: PathLike | None = None,
    validate: PathLike | ArrayLike | None = None,
    json: PathLike | None = None,
    save_model: PathLike | None = None,
    save_plant: PathLike | None = None,
    report: PathLike | None = None,
    figures: PathLike | None = None,
    max_iter: int = 3000,
    tol: float | None = None,
    starts: int | None = None,
    plain_em: bool = False,
    columns: Columns | None = None,
    ignore_columns: Columns | None = None,
    inputs: Columns | ArrayLike | None = None,
    state_inputs: Columns | ArrayLike | None = None,
    obs_inputs: Columns | ArrayLike | None = None,
    inputs_file: Paths | None = None,
    inputs_var: str | None = None,
    trial_column: int | str | None = None,
    label_column: int | str | None = None,
    channel_column: int | str | None = None,
    split_at_gaps: bool = False,
    keep_order: bool = False,
    repeated_times: str | None = None,
    skip_checks: Names | None = None,
    rows: SizeRange | None = None,
    where: Names | None = None,
    transform: Names | None = None,
    input_delay: int | None = None,
    sample_rate: float | None = None,
    bin: str | None = None,
    units: Names | None = None,
    keep_artefacts: bool = False,
    min_confidence: float | None = None,
    front: Names | None = None,
    back: Names | None = None,
    heading_unit: str | None = None,
    knots: int | None = None,
    var: str | None = None,
    transpose: bool | None = None,
    no_transpose: bool | None = None,
    axes: str | None = None,
    header: bool | None = None,
    no_header: bool | None = None,
    skip_lines: int = 0,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    missing: str | float | Sequence[str | float] | None = None,
    blank_rows: str | None = None,
    seed: int = 1,
    threads: int = 0,
    set: Mapping[str, Any] | None = None,
    plugin_path: Paths | None = None,
    labels: Iterable[object] | None = None,
    progress: Progress = None,
    executor: Any = None,
) -> Selection: ...
def select(
    data: Data,
    *,
    model: ModelArgument = "auto",
    dims: SizeRange | None = None,
    states: SizeRange | None = None,
    criteria: CriterionArgument | Sequence[CriterionArgument] | None = None,
    by: CriterionArgument | None = None,
    strategy: str = "sweep",
    bootstrap: int = 0,
    timeout: float | None = None,
    check_bins: bool = False,
    resume: PathLike | None = None,
    validate: PathLike | ArrayLike | None = None,
    json: PathLike | None = None,
    save_model: PathLike | None = None,
    save_plant: PathLike | None = None,
    report: PathLike | None = None,
    figures: PathLike | None = None,
    max_iter: int = 3000,
    tol: float | None = None,
    starts: int | None = None,
    plain_em: bool = False,
    columns: Columns | None = None,
    ignore_columns: Columns | None = None,
    inputs: Columns | ArrayLike | None = None,
    state_inputs: Columns | ArrayLike | None = None,
    obs_inputs: Columns | ArrayLike | None = None,
    inputs_file: Paths | None = None,
    inputs_var: str | None = None,
    trial_column: int | str | None = None,
    label_column: int | str | None = None,
    channel_column: int | str | None = None,
    split_at_gaps: bool = False,
    keep_order: bool = False,
    repeated_times: str | None = None,
    skip_checks: Names | None = None,
    rows: SizeRange | None = None,
    where: Names | None = None,
    transform: Names | None = None,
    input_delay: int | None = None,
    sample_rate: float | None = None,
    bin: str | None = None,
    units: Names | None = None,
    keep_artefacts: bool = False,
    min_confidence: float | None = None,
    front: Names | None = None,
    back: Names | None = None,
    heading_unit: str | None = None,
    conditions: str | None = None,
    knots: int | None = None,
    var: str | None = None,
    transpose: bool | None = None,
    no_transpose: bool | None = None,
    axes: str | None = None,
    header: bool | None = None,
    no_header: bool | None = None,
    skip_lines: int = 0,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    missing: str | float | Sequence[str | float] | None = None,
    blank_rows: str | None = None,
    seed: int = 1,
    threads: int = 0,
    set: Mapping[str, Any] | None = None,
    plugin_path: Paths | None = None,
    labels: Iterable[object] | None = None,
    progress: Progress = None,
    executor: Any = None,
) -> Selection | Comparison:
    """Chooses the latent dimension of one data set, whose rows are time.

    On Ctrl-C it prints the best answer so far, and raises KeyboardInterrupt. With
    `conditions="each"` it returns a Comparison.

    Parameters
    ----------
    data
        An array, a masked array, a DataFrame or a path, or a list of those as trials.
    model
        The model; auto lets select choose it, and gives fit a state-space model (default: auto).
        Besides a name, it takes a ModelPlugin class, or an estimator with n_components, fit and
        score.
    dims
        The dimensions to try (default: from 0 until larger ones score worse).
    states
        The numbers of states to try, for switching models.
    criteria
        The criteria to show (default: all but those that run only when named, such as cv). Each is
        a name or a function.
    by
        The criterion that decides (default: the model's own). Besides a name, it takes a function
        that scores a FittedCandidate; lower is better.
    strategy
        How to search over the dimensions (default: sweep). One of: sweep, annihilate.
    bootstrap
        Repeat the selection on this many resamples.
    timeout
        Stop a selection after this time, and give the best answer so far.
    check_bins
        Repeat the selection at half and double the bin width.
    resume
        Store finished fits in this directory, and run only the others.
    validate
        Score the model on this file, or on a share such as 50% that is left out of the fit. It also
        takes an array or a DataFrame with the same columns as the data.
    json
        Write the result as JSON.
    save_model
        Write the fitted model as JSON.
    save_plant
        Write the input-to-output model alone, as .json, .mat or .npz.
    report
        Write an HTML page of plots that works offline.
    figures
        Write each plot to this directory as SVG, at a journal's column width.
    max_iter
        The iteration limit for each start (default: 3000).
    tol
        Stop when ten iterations gain less than this (default: 0.01; more for switching models).
    starts
        The number of starting points for each candidate (default: the model's own).
    plain_em
        Use EM with no acceleration.
    columns
        The channels to model, such as 1:18 or x,y,z.
    ignore_columns
        The columns to exclude.
    inputs
        Inputs to both the state and the observations.
    state_inputs
        Inputs to the state only.
    obs_inputs
        Inputs to the observations only.
    inputs_file
        Read the inputs from this file.
    inputs_var
        Read the inputs from this array.
    trial_column
        A new value in this column starts a new trial.
    label_column
        The column with each trial's condition.
    channel_column
        In a long table, the column that names each row's channel.
    split_at_gaps
        A gap in the time column starts a new trial.
    keep_order
        Do not sort the rows by time.
    repeated_times
        Which of the rows that share a time to use. One of: first, last, keep.
    skip_checks
        Do not run these checks on the data, or all.
    rows
        Keep these rows of each file.
    where
        Keep the rows with these labels; != drops them.
    transform
        Apply codes, diff, log, log1p, sqrt or zscore, in order.
    input_delay
        Inputs act this many steps later.
    sample_rate
        Samples or frames per second.
    bin
        Count spikes in bins of this width, such as 20ms.
    units
        The sorted units to keep: good, mua or all (default: good).
    keep_artefacts
        Keep the few counts that are far above all others.
    min_confidence
        Keypoints with a lower confidence are missing.
    front
        The body parts at the front of the animal.
    back
        The body parts at the back of the animal.
    heading_unit
        The unit of a table's heading column. One of: radians, degrees.
    conditions
        Pool the conditions, select on each, or model the residuals around each one's mean time
        course (default: pooled). One of: pooled, each, residual.
    knots
        The number of knots in each mean time course (default: 10).
    var
        The array, series or sheet to read from the file.
    transpose
        Time runs along the columns.
    no_transpose
        Time runs down the rows.
    axes
        The axes of a 3-D array, such as channels,time,trials.
    header
        The first row holds names.
    no_header
        The first row holds data.
    skip_lines
        Skip this many lines at the start.
    separator
        The field separator: comma, semicolon, tab, space or pipe.
    decimal
        The decimal mark. One of: point, comma.
    encoding
        The text encoding, such as windows-1252 (default: UTF-8).
    missing
        A word or number that marks a missing entry.
    blank_rows
        Whether a blank row is skipped, is a missing step, or starts a trial. One of: skip, missing,
        trial.
    seed
        The seed of all random choices (default: 1).
    threads
        The number of threads (default: every core).
    set
        Options of the model and the criteria.
    plugin_path
        Also load the plugins in this directory.
    labels
        A condition for each trial.
    progress
        Whether to draw a progress bar, or a function of the numbers of finished and planned fits
        (default: a bar in terminals and notebooks).
    executor
        A Dask client or a concurrent.futures executor to run the work.
    """
    return _tasks.run_select(data, collect_options(select, locals()))


def fit(
    data: Data,
    dim: int | None = None,
    *,
    start: Model | None = None,
    model: ModelArgument = "auto",
    states: int | None = None,
    validate: PathLike | ArrayLike | None = None,
    json: PathLike | None = None,
    save_model: PathLike | None = None,
    save_plant: PathLike | None = None,
    figures: PathLike | None = None,
    max_iter: int = 3000,
    tol: float | None = None,
    starts: int | None = None,
    plain_em: bool = False,
    columns: Columns | None = None,
    ignore_columns: Columns | None = None,
    inputs: Columns | ArrayLike | None = None,
    state_inputs: Columns | ArrayLike | None = None,
    obs_inputs: Columns | ArrayLike | None = None,
    inputs_file: Paths | None = None,
    inputs_var: str | None = None,
    trial_column: int | str | None = None,
    label_column: int | str | None = None,
    channel_column: int | str | None = None,
    split_at_gaps: bool = False,
    keep_order: bool = False,
    repeated_times: str | None = None,
    skip_checks: Names | None = None,
    rows: SizeRange | None = None,
    where: Names | None = None,
    transform: Names | None = None,
    input_delay: int | None = None,
    sample_rate: float | None = None,
    bin: str | None = None,
    units: Names | None = None,
    keep_artefacts: bool = False,
    min_confidence: float | None = None,
    front: Names | None = None,
    back: Names | None = None,
    heading_unit: str | None = None,
    conditions: str | None = None,
    knots: int | None = None,
    var: str | None = None,
    transpose: bool | None = None,
    no_transpose: bool | None = None,
    axes: str | None = None,
    header: bool | None = None,
    no_header: bool | None = None,
    skip_lines: int = 0,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    missing: str | float | Sequence[str | float] | None = None,
    blank_rows: str | None = None,
    seed: int = 1,
    threads: int = 0,
    set: Mapping[str, Any] | None = None,
    plugin_path: Paths | None = None,
    labels: Iterable[object] | None = None,
    progress: Progress = None,
) -> Fit:
    """Fits a model of one dimension.

    Parameters
    ----------
    data
        An array, a masked array, a DataFrame or a path, or a list of those as trials.
    dim
        The latent dimension. It is required unless `start` is given.
    start
        The model to continue from.
    model
        The model; auto lets select choose it, and gives fit a state-space model (default: auto).
        Besides a name, it takes a ModelPlugin class, or an estimator with n_components, fit and
        score.
    states
        The number of states, for switching models.
    validate
        Score the model on this file, or on a share such as 50% that is left out of the fit. It also
        takes an array or a DataFrame with the same columns as the data.
    json
        Write the result as JSON.
    save_model
        Write the fitted model as JSON.
    save_plant
        Write the input-to-output model alone, as .json, .mat or .npz.
    figures
        Write each plot to this directory as SVG, at a journal's column width.
    max_iter
        The iteration limit for each start (default: 3000).
    tol
        Stop when ten iterations gain less than this (default: 0.01; more for switching models).
    starts
        The number of starting points for each candidate (default: the model's own).
    plain_em
        Use EM with no acceleration.
    columns
        The channels to model, such as 1:18 or x,y,z.
    ignore_columns
        The columns to exclude.
    inputs
        Inputs to both the state and the observations.
    state_inputs
        Inputs to the state only.
    obs_inputs
        Inputs to the observations only.
    inputs_file
        Read the inputs from this file.
    inputs_var
        Read the inputs from this array.
    trial_column
        A new value in this column starts a new trial.
    label_column
        The column with each trial's condition.
    channel_column
        In a long table, the column that names each row's channel.
    split_at_gaps
        A gap in the time column starts a new trial.
    keep_order
        Do not sort the rows by time.
    repeated_times
        Which of the rows that share a time to use. One of: first, last, keep.
    skip_checks
        Do not run these checks on the data, or all.
    rows
        Keep these rows of each file.
    where
        Keep the rows with these labels; != drops them.
    transform
        Apply codes, diff, log, log1p, sqrt or zscore, in order.
    input_delay
        Inputs act this many steps later.
    sample_rate
        Samples or frames per second.
    bin
        Count spikes in bins of this width, such as 20ms.
    units
        The sorted units to keep: good, mua or all (default: good).
    keep_artefacts
        Keep the few counts that are far above all others.
    min_confidence
        Keypoints with a lower confidence are missing.
    front
        The body parts at the front of the animal.
    back
        The body parts at the back of the animal.
    heading_unit
        The unit of a table's heading column. One of: radians, degrees.
    conditions
        Pool the conditions, select on each, or model the residuals around each one's mean time
        course (default: pooled). One of: pooled, each, residual.
    knots
        The number of knots in each mean time course (default: 10).
    var
        The array, series or sheet to read from the file.
    transpose
        Time runs along the columns.
    no_transpose
        Time runs down the rows.
    axes
        The axes of a 3-D array, such as channels,time,trials.
    header
        The first row holds names.
    no_header
        The first row holds data.
    skip_lines
        Skip this many lines at the start.
    separator
        The field separator: comma, semicolon, tab, space or pipe.
    decimal
        The decimal mark. One of: point, comma.
    encoding
        The text encoding, such as windows-1252 (default: UTF-8).
    missing
        A word or number that marks a missing entry.
    blank_rows
        Whether a blank row is skipped, is a missing step, or starts a trial. One of: skip, missing,
        trial.
    seed
        The seed of all random choices (default: 1).
    threads
        The number of threads (default: every core).
    set
        Options of the model and the criteria.
    plugin_path
        Also load the plugins in this directory.
    labels
        A condition for each trial.
    progress
        Whether to draw a progress bar, or a function of the numbers of finished and planned fits
        (default: a bar in terminals and notebooks).
    """
    return _tasks.run_fit(data, dim, collect_options(fit, locals()))


def compare(
    data: Any,
    *,
    model: ModelArgument = "auto",
    dims: SizeRange | None = None,
    states: SizeRange | None = None,
    criteria: CriterionArgument | Sequence[CriterionArgument] | None = None,
    by: CriterionArgument | None = None,
    strategy: str = "sweep",
    bootstrap: int = 0,
    timeout: float | None = None,
    fractions: float | Sequence[float] | None = None,
    memory: int | str | None = None,
    resume: PathLike | None = None,
    json: PathLike | None = None,
    report: PathLike | None = None,
    figures: PathLike | None = None,
    csv: PathLike | None = None,
    max_iter: int = 3000,
    tol: float | None = None,
    starts: int | None = None,
    plain_em: bool = False,
    columns: Columns | None = None,
    ignore_columns: Columns | None = None,
    inputs: Columns | ArrayLike | None = None,
    state_inputs: Columns | ArrayLike | None = None,
    obs_inputs: Columns | ArrayLike | None = None,
    inputs_file: Paths | None = None,
    inputs_var: str | None = None,
    trial_column: int | str | None = None,
    label_column: int | str | None = None,
    channel_column: int | str | None = None,
    split_at_gaps: bool = False,
    keep_order: bool = False,
    repeated_times: str | None = None,
    skip_checks: Names | None = None,
    rows: SizeRange | None = None,
    where: Names | None = None,
    transform: Names | None = None,
    input_delay: int | None = None,
    sample_rate: float | None = None,
    bin: str | None = None,
    units: Names | None = None,
    keep_artefacts: bool = False,
    min_confidence: float | None = None,
    front: Names | None = None,
    back: Names | None = None,
    heading_unit: str | None = None,
    conditions: str | None = None,
    knots: int | None = None,
    var: str | None = None,
    transpose: bool | None = None,
    no_transpose: bool | None = None,
    axes: str | None = None,
    header: bool | None = None,
    no_header: bool | None = None,
    skip_lines: int = 0,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    missing: str | float | Sequence[str | float] | None = None,
    blank_rows: str | None = None,
    seed: int = 1,
    threads: int = 0,
    set: Mapping[str, Any] | None = None,
    plugin_path: Paths | None = None,
    progress: Progress = None,
    executor: Any = None,
) -> Comparison:
    """Selects on many data sets, and compares the criteria and the models.

    A data set that fails is listed in the result's `failures`.

    Parameters
    ----------
    data
        A dict of data sets by name, a list of them, or the path of a directory or a manifest. A
        data set may be a manifest's entry, such as `{"data": y, "true_dim": 3, "options": {...}}`.
    model
        The models; auto chooses one from the data (default: auto). Besides a name, it takes a
        ModelPlugin class, or an estimator with n_components, fit and score.
    dims
        The dimensions to try (default: from 0 until larger ones score worse).
    states
        The numbers of states to try, for switching models.
    criteria
        The criteria to show (default: all but those that run only when named, such as cv). Each is
        a name or a function.
    by
        The criterion that decides (default: the model's own). Besides a name, it takes a function
        that scores a FittedCandidate; lower is better.
    strategy
        How to search over the dimensions (default: sweep). One of: sweep, annihilate.
    bootstrap
        Repeat the selection on this many resamples.
    timeout
        Stop a selection after this time, and give the best answer so far.
    fractions
        Also select on these percentages of each data set.
    memory
        The budget for data sets in progress, such as 4GB (default: half of the available memory).
    resume
        Store finished fits in this directory, and run only the others.
    json
        Write the result as JSON.
    report
        Write an HTML page of plots that works offline.
    figures
        Write each plot to this directory as SVG, at a journal's column width.
    csv
        Write the table of picks.
    max_iter
        The iteration limit for each start (default: 3000).
    tol
        Stop when ten iterations gain less than this (default: 0.01; more for switching models).
    starts
        The number of starting points for each candidate (default: the model's own).
    plain_em
        Use EM with no acceleration.
    columns
        The channels to model, such as 1:18 or x,y,z.
    ignore_columns
        The columns to exclude.
    inputs
        Inputs to both the state and the observations.
    state_inputs
        Inputs to the state only.
    obs_inputs
        Inputs to the observations only.
    inputs_file
        Read the inputs from this file.
    inputs_var
        Read the inputs from this array.
    trial_column
        A new value in this column starts a new trial.
    label_column
        The column with each trial's condition.
    channel_column
        In a long table, the column that names each row's channel.
    split_at_gaps
        A gap in the time column starts a new trial.
    keep_order
        Do not sort the rows by time.
    repeated_times
        Which of the rows that share a time to use. One of: first, last, keep.
    skip_checks
        Do not run these checks on the data, or all.
    rows
        Keep these rows of each file.
    where
        Keep the rows with these labels; != drops them.
    transform
        Apply codes, diff, log, log1p, sqrt or zscore, in order.
    input_delay
        Inputs act this many steps later.
    sample_rate
        Samples or frames per second.
    bin
        Count spikes in bins of this width, such as 20ms.
    units
        The sorted units to keep: good, mua or all (default: good).
    keep_artefacts
        Keep the few counts that are far above all others.
    min_confidence
        Keypoints with a lower confidence are missing.
    front
        The body parts at the front of the animal.
    back
        The body parts at the back of the animal.
    heading_unit
        The unit of a table's heading column. One of: radians, degrees.
    conditions
        Pool the conditions, select on each, or model the residuals around each one's mean time
        course (default: pooled). One of: pooled, each, residual.
    knots
        The number of knots in each mean time course (default: 10).
    var
        The array, series or sheet to read from the file.
    transpose
        Time runs along the columns.
    no_transpose
        Time runs down the rows.
    axes
        The axes of a 3-D array, such as channels,time,trials.
    header
        The first row holds names.
    no_header
        The first row holds data.
    skip_lines
        Skip this many lines at the start.
    separator
        The field separator: comma, semicolon, tab, space or pipe.
    decimal
        The decimal mark. One of: point, comma.
    encoding
        The text encoding, such as windows-1252 (default: UTF-8).
    missing
        A word or number that marks a missing entry.
    blank_rows
        Whether a blank row is skipped, is a missing step, or starts a trial. One of: skip, missing,
        trial.
    seed
        The seed of all random choices (default: 1).
    threads
        The number of threads (default: every core).
    set
        Options of the model and the criteria.
    plugin_path
        Also load the plugins in this directory.
    progress
        Whether to draw a progress bar, or a function of the numbers of finished and planned fits
        (default: a bar in terminals and notebooks).
    executor
        A Dask client or a concurrent.futures executor to run the work.
    """
    return _tasks.run_compare(data, collect_options(compare, locals()))


def rank(
    models: Sequence[Model],
    data: Data,
    *,
    json: PathLike | None = None,
    columns: Columns | None = None,
    ignore_columns: Columns | None = None,
    inputs: Columns | ArrayLike | None = None,
    state_inputs: Columns | ArrayLike | None = None,
    obs_inputs: Columns | ArrayLike | None = None,
    inputs_file: Paths | None = None,
    inputs_var: str | None = None,
    trial_column: int | str | None = None,
    label_column: int | str | None = None,
    channel_column: int | str | None = None,
    split_at_gaps: bool = False,
    keep_order: bool = False,
    repeated_times: str | None = None,
    skip_checks: Names | None = None,
    rows: SizeRange | None = None,
    where: Names | None = None,
    transform: Names | None = None,
    input_delay: int | None = None,
    sample_rate: float | None = None,
    bin: str | None = None,
    units: Names | None = None,
    keep_artefacts: bool = False,
    min_confidence: float | None = None,
    front: Names | None = None,
    back: Names | None = None,
    heading_unit: str | None = None,
    conditions: str | None = None,
    knots: int | None = None,
    var: str | None = None,
    transpose: bool | None = None,
    no_transpose: bool | None = None,
    axes: str | None = None,
    header: bool | None = None,
    no_header: bool | None = None,
    skip_lines: int = 0,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    missing: str | float | Sequence[str | float] | None = None,
    blank_rows: str | None = None,
    seed: int = 1,
    threads: int = 0,
    set: Mapping[str, Any] | None = None,
    plugin_path: Paths | None = None,
    labels: Iterable[object] | None = None,
) -> Json:
    """Ranks fits of one dimension by expected marginal likelihood.

    In the returned dict, `best` and each `source` are indices into `models`.

    Parameters
    ----------
    models
        The fits to rank.
    data
        An array, a masked array, a DataFrame or a path, or a list of those as trials.
    json
        Write the result as JSON.
    columns
        The channels to model, such as 1:18 or x,y,z.
    ignore_columns
        The columns to exclude.
    inputs
        Inputs to both the state and the observations.
    state_inputs
        Inputs to the state only.
    obs_inputs
        Inputs to the observations only.
    inputs_file
        Read the inputs from this file.
    inputs_var
        Read the inputs from this array.
    trial_column
        A new value in this column starts a new trial.
    label_column
        The column with each trial's condition.
    channel_column
        In a long table, the column that names each row's channel.
    split_at_gaps
        A gap in the time column starts a new trial.
    keep_order
        Do not sort the rows by time.
    repeated_times
        Which of the rows that share a time to use. One of: first, last, keep.
    skip_checks
        Do not run these checks on the data, or all.
    rows
        Keep these rows of each file.
    where
        Keep the rows with these labels; != drops them.
    transform
        Apply codes, diff, log, log1p, sqrt or zscore, in order.
    input_delay
        Inputs act this many steps later.
    sample_rate
        Samples or frames per second.
    bin
        Count spikes in bins of this width, such as 20ms.
    units
        The sorted units to keep: good, mua or all (default: good).
    keep_artefacts
        Keep the few counts that are far above all others.
    min_confidence
        Keypoints with a lower confidence are missing.
    front
        The body parts at the front of the animal.
    back
        The body parts at the back of the animal.
    heading_unit
        The unit of a table's heading column. One of: radians, degrees.
    conditions
        Pool the conditions, select on each, or model the residuals around each one's mean time
        course (default: pooled). One of: pooled, each, residual.
    knots
        The number of knots in each mean time course (default: 10).
    var
        The array, series or sheet to read from the file.
    transpose
        Time runs along the columns.
    no_transpose
        Time runs down the rows.
    axes
        The axes of a 3-D array, such as channels,time,trials.
    header
        The first row holds names.
    no_header
        The first row holds data.
    skip_lines
        Skip this many lines at the start.
    separator
        The field separator: comma, semicolon, tab, space or pipe.
    decimal
        The decimal mark. One of: point, comma.
    encoding
        The text encoding, such as windows-1252 (default: UTF-8).
    missing
        A word or number that marks a missing entry.
    blank_rows
        Whether a blank row is skipped, is a missing step, or starts a trial. One of: skip, missing,
        trial.
    seed
        The seed of all random choices (default: 1).
    threads
        The number of threads (default: every core).
    set
        Options of the model and the criteria.
    plugin_path
        Also load the plugins in this directory.
    labels
        A condition for each trial.
    """
    return _tasks.run_rank(models, data, collect_options(rank, locals()))


def inspect(
    data: Data,
    *,
    json: PathLike | None = None,
    columns: Columns | None = None,
    ignore_columns: Columns | None = None,
    inputs: Columns | ArrayLike | None = None,
    state_inputs: Columns | ArrayLike | None = None,
    obs_inputs: Columns | ArrayLike | None = None,
    inputs_file: Paths | None = None,
    inputs_var: str | None = None,
    trial_column: int | str | None = None,
    label_column: int | str | None = None,
    channel_column: int | str | None = None,
    split_at_gaps: bool = False,
    keep_order: bool = False,
    repeated_times: str | None = None,
    skip_checks: Names | None = None,
    rows: SizeRange | None = None,
    where: Names | None = None,
    transform: Names | None = None,
    input_delay: int | None = None,
    sample_rate: float | None = None,
    bin: str | None = None,
    units: Names | None = None,
    keep_artefacts: bool = False,
    min_confidence: float | None = None,
    front: Names | None = None,
    back: Names | None = None,
    heading_unit: str | None = None,
    conditions: str | None = None,
    knots: int | None = None,
    var: str | None = None,
    transpose: bool | None = None,
    no_transpose: bool | None = None,
    axes: str | None = None,
    header: bool | None = None,
    no_header: bool | None = None,
    skip_lines: int = 0,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    missing: str | float | Sequence[str | float] | None = None,
    blank_rows: str | None = None,
    labels: Iterable[object] | None = None,
) -> Json:
    """Describes how the data would be read: its `trials`, `steps`, `channels` and more.

    Parameters
    ----------
    data
        An array, a masked array, a DataFrame or a path, or a list of those as trials.
    json
        Write the result as JSON.
    columns
        The channels to model, such as 1:18 or x,y,z.
    ignore_columns
        The columns to exclude.
    inputs
        Inputs to both the state and the observations.
    state_inputs
        Inputs to the state only.
    obs_inputs
        Inputs to the observations only.
    inputs_file
        Read the inputs from this file.
    inputs_var
        Read the inputs from this array.
    trial_column
        A new value in this column starts a new trial.
    label_column
        The column with each trial's condition.
    channel_column
        In a long table, the column that names each row's channel.
    split_at_gaps
        A gap in the time column starts a new trial.
    keep_order
        Do not sort the rows by time.
    repeated_times
        Which of the rows that share a time to use. One of: first, last, keep.
    skip_checks
        Do not run these checks on the data, or all.
    rows
        Keep these rows of each file.
    where
        Keep the rows with these labels; != drops them.
    transform
        Apply codes, diff, log, log1p, sqrt or zscore, in order.
    input_delay
        Inputs act this many steps later.
    sample_rate
        Samples or frames per second.
    bin
        Count spikes in bins of this width, such as 20ms.
    units
        The sorted units to keep: good, mua or all (default: good).
    keep_artefacts
        Keep the few counts that are far above all others.
    min_confidence
        Keypoints with a lower confidence are missing.
    front
        The body parts at the front of the animal.
    back
        The body parts at the back of the animal.
    heading_unit
        The unit of a table's heading column. One of: radians, degrees.
    conditions
        Pool the conditions, select on each, or model the residuals around each one's mean time
        course (default: pooled). One of: pooled, each, residual.
    knots
        The number of knots in each mean time course (default: 10).
    var
        The array, series or sheet to read from the file.
    transpose
        Time runs along the columns.
    no_transpose
        Time runs down the rows.
    axes
        The axes of a 3-D array, such as channels,time,trials.
    header
        The first row holds names.
    no_header
        The first row holds data.
    skip_lines
        Skip this many lines at the start.
    separator
        The field separator: comma, semicolon, tab, space or pipe.
    decimal
        The decimal mark. One of: point, comma.
    encoding
        The text encoding, such as windows-1252 (default: UTF-8).
    missing
        A word or number that marks a missing entry.
    blank_rows
        Whether a blank row is skipped, is a missing step, or starts a trial. One of: skip, missing,
        trial.
    labels
        A condition for each trial.
    """
    return _tasks.run_inspect(data, collect_options(inspect, locals()))


def check_plugin(
    file: PathLike | ModelArgument | CriterionArgument,
    data: Data = None,
    *,
    timeout: float = 120.0,
    json: PathLike | None = None,
    columns: Columns | None = None,
    ignore_columns: Columns | None = None,
    inputs: Columns | ArrayLike | None = None,
    state_inputs: Columns | ArrayLike | None = None,
    obs_inputs: Columns | ArrayLike | None = None,
    inputs_file: Paths | None = None,
    inputs_var: str | None = None,
    trial_column: int | str | None = None,
    label_column: int | str | None = None,
    channel_column: int | str | None = None,
    split_at_gaps: bool = False,
    keep_order: bool = False,
    repeated_times: str | None = None,
    skip_checks: Names | None = None,
    rows: SizeRange | None = None,
    where: Names | None = None,
    transform: Names | None = None,
    input_delay: int | None = None,
    sample_rate: float | None = None,
    bin: str | None = None,
    units: Names | None = None,
    keep_artefacts: bool = False,
    min_confidence: float | None = None,
    front: Names | None = None,
    back: Names | None = None,
    heading_unit: str | None = None,
    conditions: str | None = None,
    knots: int | None = None,
    var: str | None = None,
    transpose: bool | None = None,
    no_transpose: bool | None = None,
    axes: str | None = None,
    header: bool | None = None,
    no_header: bool | None = None,
    skip_lines: int = 0,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    missing: str | float | Sequence[str | float] | None = None,
    blank_rows: str | None = None,
    seed: int = 1,
    threads: int = 0,
    set: Mapping[str, Any] | None = None,
    plugin_path: Paths | None = None,
) -> Json:
    """Runs the conformance suite on a plugin, and returns its `checks` and whether it `passed`.

    Each check runs in a forked process, so run no other latdim call at the same time.

    Parameters
    ----------
    file
        The plugin's .so file. For a Python plugin, its class, function, directory, .py file or
        name.
    data
        The data to check a model on (default: a built-in sample).
    timeout
        The time after which a check counts as hung (default: 120).
    json
        Write the result as JSON.
    columns
        The channels to model, such as 1:18 or x,y,z.
    ignore_columns
        The columns to exclude.
    inputs
        Inputs to both the state and the observations.
    state_inputs
        Inputs to the state only.
    obs_inputs
        Inputs to the observations only.
    inputs_file
        Read the inputs from this file.
    inputs_var
        Read the inputs from this array.
    trial_column
        A new value in this column starts a new trial.
    label_column
        The column with each trial's condition.
    channel_column
        In a long table, the column that names each row's channel.
    split_at_gaps
        A gap in the time column starts a new trial.
    keep_order
        Do not sort the rows by time.
    repeated_times
        Which of the rows that share a time to use. One of: first, last, keep.
    skip_checks
        Do not run these checks on the data, or all.
    rows
        Keep these rows of each file.
    where
        Keep the rows with these labels; != drops them.
    transform
        Apply codes, diff, log, log1p, sqrt or zscore, in order.
    input_delay
        Inputs act this many steps later.
    sample_rate
        Samples or frames per second.
    bin
        Count spikes in bins of this width, such as 20ms.
    units
        The sorted units to keep: good, mua or all (default: good).
    keep_artefacts
        Keep the few counts that are far above all others.
    min_confidence
        Keypoints with a lower confidence are missing.
    front
        The body parts at the front of the animal.
    back
        The body parts at the back of the animal.
    heading_unit
        The unit of a table's heading column. One of: radians, degrees.
    conditions
        Pool the conditions, select on each, or model the residuals around each one's mean time
        course (default: pooled). One of: pooled, each, residual.
    knots
        The number of knots in each mean time course (default: 10).
    var
        The array, series or sheet to read from the file.
    transpose
        Time runs along the columns.
    no_transpose
        Time runs down the rows.
    axes
        The axes of a 3-D array, such as channels,time,trials.
    header
        The first row holds names.
    no_header
        The first row holds data.
    skip_lines
        Skip this many lines at the start.
    separator
        The field separator: comma, semicolon, tab, space or pipe.
    decimal
        The decimal mark. One of: point, comma.
    encoding
        The text encoding, such as windows-1252 (default: UTF-8).
    missing
        A word or number that marks a missing entry.
    blank_rows
        Whether a blank row is skipped, is a missing step, or starts a trial. One of: skip, missing,
        trial.
    seed
        The seed of all random choices (default: 1).
    threads
        The number of threads (default: every core).
    set
        Options of the model and the criteria.
    plugin_path
        Also load the plugins in this directory.
    """
    return _tasks.run_check_plugin(file, data, collect_options(check_plugin, locals()))
