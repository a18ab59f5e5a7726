# Generated from drivers/python/templates/_model_methods.py.in by ./dev generate.
"""The methods of Model that have a keyword for each option in the schema."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from numpy.typing import ArrayLike

from ._arrays import Inference, Simulation
from ._options import Options, collect_options
from ._types import Columns, Data, Names, PathLike, Paths, SizeRange


class ModelMethods(ABC):
    @abstractmethod
    def _run_infer(self, data: Data, options: Options) -> Inference: ...
    @abstractmethod
    def _run_score(self, data: Data, options: Options) -> float: ...
    @abstractmethod
    def _run_simulate(self, steps: Any, trials: int, options: Options) -> Simulation: ...

    def infer(
        self,
        data: Data,
        *,
        covariances: bool = True,
        path: ArrayLike | PathLike | None = None,
        forecast: int = 0,
        level: float = 0.95,
        json: PathLike | None = None,
        out: PathLike | None = None,
        what: Names | None = None,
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
    ) -> Inference:
        """Computes the latent states, imputed values and forecasts.

        The data is prepared as the model's training data was.

        Parameters
        ----------
        data
            An array, a masked array, a DataFrame or a path, or a list of those as trials.
        covariances
            False omits the arrays of shape steps x dim x dim.
        path
            Latent states at which to compute the joint likelihood (default: the smoothed means).
        forecast
            The steps to predict after each trial.
        level
            The coverage of the intervals (default: 0.95).
        json
            Write the result as JSON.
        out
            Write arrays to .npy, .npz or .csv, or everything to .json.
        what
            The arrays to write (default: smoothed_means, state_path or forecast).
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
            Whether a blank row is skipped, is a missing step, or starts a trial. One of: skip,
            missing, trial.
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
        return self._run_infer(data, collect_options(ModelMethods.infer, locals()))

    def score(
        self,
        data: Data,
        *,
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
    ) -> float:
        """Computes the log-likelihood of all the data, in nats.

        Parameters
        ----------
        data
            An array, a masked array, a DataFrame or a path, or a list of those as trials.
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
            Whether a blank row is skipped, is a missing step, or starts a trial. One of: skip,
            missing, trial.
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
        return self._run_score(data, collect_options(ModelMethods.score, locals()))

    def simulate(
        self,
        steps: int | Sequence[int],
        trials: int = 1,
        *,
        inputs: ArrayLike | None = None,
        state_inputs: ArrayLike | None = None,
        obs_inputs: ArrayLike | None = None,
        inputs_file: PathLike | None = None,
        state_inputs_file: PathLike | None = None,
        obs_inputs_file: PathLike | None = None,
        json: PathLike | None = None,
        out: PathLike | None = None,
        what: Names | None = None,
        seed: int = 1,
        threads: int = 0,
        plugin_path: Paths | None = None,
    ) -> Simulation:
        """Draws data from the model.

        Parameters
        ----------
        steps
            The steps in each trial, or a list for unequal trials.
        trials
            The number of trials of that length.
        inputs
            Inputs to both the state and the observations, with a row for each step.
        state_inputs
            Inputs to the state only.
        obs_inputs
            Inputs to the observations only.
        inputs_file
            Inputs, with a row for each step.
        state_inputs_file
            Inputs to the state only.
        obs_inputs_file
            Inputs to the observations only.
        json
            Write the result as JSON.
        out
            Write arrays to .npy, .npz or .csv, or everything to .json.
        what
            The arrays to write (default: observations).
        seed
            The seed of all random choices (default: 1).
        threads
            The number of threads (default: every core).
        plugin_path
            Also load the plugins in this directory.
        """
        return self._run_simulate(steps, trials, collect_options(ModelMethods.simulate, locals()))
