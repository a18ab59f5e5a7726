"""A linear model from inputs to outputs, and its conversion for control libraries."""

import dataclasses
from typing import Any, Self

import numpy as np

from ._errors import InputError
from ._types import Floats, Json


@dataclasses.dataclass(frozen=True, eq=False)
class Plant:
    """x(t+1) = A x(t) + B u(t) and y(t) = C x(t) + D u(t), for deviations from an operating point.

    Attributes
    ----------
    A, B, C, D
        The matrices, without the delays.
    input_delay
        The steps by which each input is delayed before it enters those equations.
    time_step
        The seconds between steps, or None if they are not known.
    input_names, output_names
        The names of the columns of the data, or their positions.
    """

    A: Floats
    B: Floats
    C: Floats
    D: Floats
    input_delay: list[int]
    time_step: float | None
    input_names: list[str]
    output_names: list[str]

    @property
    def order(self) -> int:
        return len(self.A)

    @classmethod
    def _parse_summary(cls, plant: Json, shared_delay: int) -> Self:
        inputs, outputs = plant["input_names"], plant["output_names"]
        n, m, p = plant["order"], len(inputs), len(outputs)
        shapes = {"A": (n, n), "B": (n, m), "C": (p, n), "D": (p, m)}
        A, B, C, D = (np.reshape(plant[key], shape).astype(float) for key, shape in shapes.items())
        delays = [int(delay) + shared_delay for delay in plant["input_delay"]]
        return cls(A, B, C, D, delays, plant["time_step"], inputs, outputs)

    def _list_distinct_inputs(self) -> list[str]:
        return list(dict.fromkeys(self.input_names))

    def _realize_delays(self) -> tuple[Floats, Floats, Floats, Floats]:
        """The matrices with a further state for each step of each input's delay."""
        order = self.order
        total = order + sum(self.input_delay)
        # The rows are the next states and the outputs, and the columns the states and the inputs.
        system = np.zeros((total + len(self.C), total + len(self.input_delay)))
        rows = np.r_[:order, total : len(system)]
        system[rows, :order] = np.vstack([self.A, self.C])
        next_state = order
        for index, delay in enumerate(self.input_delay):
            source = total + index
            for state in range(next_state, next_state + delay):
                system[state, source] = 1
                source = state
            system[rows, source] = np.r_[self.B[:, index], self.D[:, index]]
            next_state += delay
        # An input that acts at two delays has a column for each, which are added.
        is_named = np.array(self.input_names)[:, None] == np.array(self._list_distinct_inputs())
        system = np.hstack([system[:, :total], system[:, total:] @ is_named])
        upper, lower = system[:total], system[total:]
        return upper[:, :total], upper[:, total:], lower[:, :total], lower[:, total:]

    def to_control(self) -> Any:
        """A discrete-time `control.StateSpace`, with a further state for each step of delay."""
        import control

        # python-control does not allow a dot in the name of a signal.
        inputs, outputs = (
            [name.replace(".", "_") for name in names]
            for names in (self._list_distinct_inputs(), self.output_names)
        )
        matrices = self._realize_delays()
        return control.ss(*matrices, self.time_step or 1, inputs=inputs, outputs=outputs)

    def to_scipy(self) -> Any:
        """A discrete-time `scipy.signal.StateSpace`, with the same states as `to_control`."""
        from scipy import signal

        return signal.StateSpace(*self._realize_delays(), dt=self.time_step or 1)


def _number_columns(count: int) -> list[str]:
    return [str(index + 1) for index in range(count)]


def read_plant_arrays(path: str) -> Plant:
    """Reads the .npz or .mat file of `save_plant`, which has no names."""
    try:
        if path.lower().endswith(".npz"):
            with np.load(path) as archive:
                arrays = dict(archive)
        else:
            from scipy.io import loadmat

            arrays = loadmat(path)
        A, B, C, D = (arrays[key] for key in "ABCD")
        delays = [int(delay) for delay in arrays["input_delay"].flat]
        names = _number_columns(len(delays)), _number_columns(len(D))
        return Plant(A, B, C, D, delays, float(arrays["time_step"].item()), *names)
    except ImportError:
        raise
    except Exception as error:
        raise InputError(f"{path} is not a plant that save_plant wrote: {error!r}") from error


def extract_plant(model: Json) -> Plant:
    """The deterministic part of a saved linear model."""
    params, preparation = model["params"], model.get("preparation", {})
    if not {"A", "C"} <= params.keys() or not any(np.size(params.get(key, [])) for key in "BD"):
        raise InputError(f"this {model['model']} model has no matrices A, C and B or D for inputs")
    if (family := params.get("observations", "gaussian")) not in ("gaussian", "student") or (
        "R" not in params
    ):
        raise InputError(f"the outputs of this {model['model']} model ({family}) are not linear")
    order, output_count = len(params["A"]), len(params["C"])
    # A column of B and one of D belong to one input if they have the same name and delay.
    columns: dict[tuple[str, int], Floats] = {}
    for key, names_key, rows in (
        ("B", "state_inputs", slice(order)),
        ("D", "obs_inputs", slice(order, None)),
    ):
        if np.size(params.get(key, [])) == 0:
            continue
        matrix = np.array(params[key], dtype=np.float64).T
        names = list(preparation.get(names_key, []))
        if len(names) != len(matrix):
            names = _number_columns(len(matrix))
        delays = params.get(f"{key}_delay", [0] * len(matrix))
        for name, delay, values in zip(names, delays, matrix, strict=True):
            columns.setdefault((name, int(delay)), np.zeros(order + output_count))[rows] = values
    B, D = np.split(np.column_stack(list(columns.values())), [order])
    return Plant(
        np.reshape(params["A"], (order, order)).astype(float),
        B,
        np.reshape(params["C"], (output_count, order)).astype(float),
        D,
        [delay + preparation.get("input_delay", 0) for _, delay in columns],
        model.get("time_step"),
        [name for name, _ in columns],
        model.get("channels", {}).get("names") or _number_columns(output_count),
    )
