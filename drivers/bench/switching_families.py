"""Simulated switching systems whose true dimension and number of states are known."""

from __future__ import annotations

import numpy as np
from families import Array, Family, Random, Sample, draw_diagonal_noise, simulate_lds
from numpy.typing import NDArray


def draw_sticky_path(
    random: Random, states: int, mean_dwell_time: float, trials: int, steps: int
) -> NDArray[np.int64]:
    """A state lasts `mean_dwell_time` steps on average, and is followed by any other."""
    moves = (random.random((trials, steps)) < 1 / mean_dwell_time) * random.integers(
        1, max(states, 2), (trials, steps)
    )
    return np.asarray((random.integers(states, size=(trials, 1)) + moves.cumsum(axis=1)) % states)


def draw_rotation(random: Random, dim: int, angle: float) -> Array:
    """A rotation by about `angle` in random planes, which shrinks by 0.85 to 0.97."""
    a = np.eye(dim)
    for first in range(0, dim - 1, 2):
        turn = angle * random.uniform(0.8, 1.2)
        a[first : first + 2, first : first + 2] = [
            [np.cos(turn), -np.sin(turn)],
            [np.sin(turn), np.cos(turn)],
        ]
    basis = np.linalg.qr(random.standard_normal((dim, dim)))[0]
    return np.asarray(random.uniform(0.85, 0.97) * basis @ a @ basis.T)


def simulate_switching_latents(
    random: Random, dim: int, states: int, path: NDArray[np.int64], spread: float
) -> Array:
    """Each state rotates at its own rate, about a centre that is `spread` from the origin."""
    a = np.array([draw_rotation(random, dim, 0.15 + 0.4 * state) for state in range(states)])
    centres = spread * random.standard_normal((states, dim, 1))
    x = random.standard_normal((*path.shape, dim, 1))
    x[:, 1:] *= np.sqrt(1 - np.linalg.norm(a, 2, axis=(1, 2)) ** 2)[path[:, 1:], None, None]
    for t in range(1, path.shape[1]):
        centre = centres[path[:, t]]
        x[:, t] += centre + a[path[:, t]] @ (x[:, t - 1] - centre)
    return x[..., 0]


def draw_size(random: Random) -> tuple[int, int]:
    return int(random.integers(2, 5)), int(random.integers(2, 5))


def simulate_switching(
    random: Random,
    size: tuple[int, int],
    shape: tuple[int, int, int],
    mean_dwell_time: float,
    loading: float,
    spread: float,
) -> Sample:
    (dim, states), (trials, steps, channels) = size, shape
    path = draw_sticky_path(random, states, mean_dwell_time, trials, steps)
    x = simulate_switching_latents(random, dim, states, path, spread)
    noise = random.standard_normal(shape) @ np.sqrt(draw_diagonal_noise(random, channels))
    return Sample(
        x @ (loading * random.standard_normal((dim, channels))) + noise, dim, states, path
    )


def simulate_distinct_states(random: Random) -> Sample:
    return simulate_switching(random, draw_size(random), (4, 400, 10), 40, 1.5, 1)


def simulate_distinct_dynamics(random: Random) -> Sample:
    return simulate_switching(random, draw_size(random), (1, 2000, 8), 50, 1.5, 0)


def simulate_single_state(random: Random) -> Sample:
    c = random.standard_normal((8, draw_size(random)[0]))
    return simulate_lds(random, c, draw_diagonal_noise(random, 8), 2, 500)


def simulate_switching_spikes(random: Random) -> Sample:
    dim, states = draw_size(random)
    path = draw_sticky_path(random, states, 50, 6, 300)
    x = simulate_switching_latents(random, dim, states, path, 0.7)
    rates = np.exp(x @ (0.3 * random.standard_normal((dim, 25))) + random.uniform(0, 1, 25))
    return Sample(random.poisson(rates).astype(float), dim, states, path)


def simulate_short_noisy_states(random: Random) -> Sample:
    return simulate_switching(random, draw_size(random), (2, 300, 6), 15, 0.8, 0.5)


SWITCHING_FAMILIES: dict[str, Family] = {
    "distinct states": simulate_distinct_states,
    "dynamics alone": simulate_distinct_dynamics,
    "no switching": simulate_single_state,
    "brief and noisy": simulate_short_noisy_states,
}


def make_switching_workload() -> Sample:
    """For timing: 4 dimensions, 3 states, 20 channels and 10 trials of 500 steps."""
    return simulate_switching(np.random.default_rng(0), (4, 3), (10, 500, 20), 40, 1, 1)
