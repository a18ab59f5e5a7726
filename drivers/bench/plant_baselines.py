"""ARX and N4SID estimates of a plant, in NumPy, and the fit of a simulation."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float64]
StateSpace = tuple[Matrix, Matrix, Matrix, Matrix]


def compute_simulation_fit(system: StateSpace, u: Matrix, y: Matrix) -> float:
    """100 (1 - |error| / |y - mean|), averaged over outputs, from the best initial state."""
    a, b, c, d = system
    state, power = np.zeros(len(a)), np.eye(len(a))
    forced, free = np.empty_like(y), np.empty((*y.shape, len(a)))
    with np.errstate(all="ignore"):
        for t in range(len(y)):
            forced[t], free[t] = c @ state + d @ u[t], c @ power
            state, power = a @ state + b @ u[t], a @ power
    if not np.abs(forced).max() < 1e100 or not np.abs(free).max(initial=0) < 1e100:
        return -np.inf
    deviation = np.linalg.norm(y - y.mean(axis=0), axis=0)
    design = (free / deviation[:, None]).reshape(y.size, len(a))
    initial = np.linalg.lstsq(design, ((y - forced) / deviation).ravel())[0]
    error = np.linalg.norm(y - forced - free @ initial, axis=0)
    return float(100 * np.mean(1 - error / deviation))


def stack_lags(series: Matrix, lags: range, first: int, last: int) -> Matrix:
    return np.hstack([series[first - k : last - k] for k in lags])


def estimate_arx(u: Matrix, y: Matrix, poles: int, input_lags: range) -> StateSpace:
    """In observer form, with max(poles, the last input lag) states for each output."""
    (steps, m), p = u.shape, y.shape[1]
    depth = max(poles, input_lags[-1])
    regressors = np.hstack(
        [stack_lags(y, range(1, poles + 1), depth, steps), stack_lags(u, input_lags, depth, steps)]
    )
    weights = np.linalg.lstsq(regressors, y[depth:])[0]
    on_outputs, on_inputs = np.zeros((depth, p, p)), np.zeros((depth + 1, p, m))
    on_outputs[:poles] = weights[: poles * p].reshape(poles, p, p).transpose(0, 2, 1)
    on_inputs[input_lags] = weights[poles * p :].reshape(-1, m, p).transpose(0, 2, 1)
    a = np.eye(depth * p, k=p)
    a[:, :p] = on_outputs.reshape(-1, p)
    b = (on_inputs[1:] + on_outputs @ on_inputs[0]).reshape(-1, m)
    return a, b, np.eye(p, depth * p), on_inputs[0]


def estimate_n4sid(u: Matrix, y: Matrix, order: int, horizon: int) -> StateSpace:
    """States from the oblique projection of future outputs on the past, then least squares."""
    first, last = horizon, len(u) - horizon + 1
    past = stack_lags(np.hstack([u, y]), range(1, horizon + 1), first, last)
    future_u, future_y = (stack_lags(s, range(0, -horizon, -1), first, last) for s in (u, y))
    weights = np.linalg.lstsq(np.hstack([past, future_u]), future_y)[0]
    projection = past @ weights[: past.shape[1]]
    states = np.linalg.svd(projection, full_matrices=False)[0][:, :order] * len(past) ** 0.5
    joint = np.linalg.lstsq(
        np.hstack([states[:-1], u[first : last - 1]]), np.hstack([states[1:], y[first : last - 1]])
    )[0].T
    return (
        joint[:order, :order],
        joint[:order, order:],
        joint[order:, :order],
        joint[order:, order:],
    )


def list_baselines(
    u: Matrix, y: Matrix, order: int, delay: int
) -> Iterator[tuple[str, StateSpace]]:
    """Every ARX structure with at most `order` states besides `delay`, and N4SID at 5 horizons."""
    depth = order // y.shape[1]
    for first, last in product(range(depth + delay + 1), repeat=2):
        if depth > 0 and first <= last:
            yield "ARX", estimate_arx(u, y, depth, range(first, last + 1))
    for horizon in (5, 10, 15, 20, 30):
        if horizon * y.shape[1] > order:
            yield "N4SID", estimate_n4sid(u, y, order, horizon)
