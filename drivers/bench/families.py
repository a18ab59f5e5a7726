"""Simulated data sets whose true dimension is known."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Random = np.random.Generator


@dataclass(frozen=True)
class Sample:
    y: Array  # trials x steps x channels
    dim: int
    states: int = 1
    path: NDArray[np.int64] | None = None  # The true state of each step.
    columns: tuple[str, ...] = ()  # Names, where the model needs them.


def draw_dynamics(random: Random, dim: int) -> Array:
    """Rotations at angles spread over 0.1 to 2.3 rad, and a real pole if `dim` is odd."""
    a = np.zeros((dim, dim))
    pairs = dim // 2
    for pair in range(pairs):
        angle = 0.1 + 2.2 * (pair + random.uniform(0.2, 0.8)) / pairs
        cos, sin = np.cos(angle), np.sin(angle)
        block = slice(2 * pair, 2 * pair + 2)
        a[block, block] = random.uniform(0.7, 0.98) * np.array([[cos, -sin], [sin, cos]])
    if dim % 2:
        a[-1, -1] = random.uniform(0.7, 0.98)
    return a


def simulate_latents(random: Random, a: Array, trials: int, steps: int) -> Array:
    """Stationary paths of unit variance."""
    dim = len(a)
    x = random.standard_normal((trials, steps, dim))
    x[:, 1:] *= np.sqrt(np.diag(np.eye(dim) - a @ a.T))
    for t in range(1, steps):
        x[:, t] += x[:, t - 1] @ a.T
    return x


def simulate_lds(random: Random, c: Array, r: Array, trials: int, steps: int) -> Sample:
    channels, dim = c.shape
    x = simulate_latents(random, draw_dynamics(random, dim), trials, steps)
    noise = random.standard_normal((trials, steps, channels)) @ np.linalg.cholesky(r).T
    return Sample(x @ c.T + noise, dim)


def draw_true_dim(random: Random) -> int:
    return int(random.integers(2, 7))


def draw_diagonal_noise(random: Random, channels: int) -> Array:
    return np.diag(random.uniform(0.5, 2, channels))


def draw_correlated_noise(random: Random, channels: int) -> Array:
    b = 0.3 * random.standard_normal((channels, channels))
    return np.asarray(b @ b.T + 0.3 * np.eye(channels))


def simulate_scalar(random: Random) -> Sample:
    dim = draw_true_dim(random)
    c = random.choice([-1.0, 1.0], (1, dim)) * random.uniform(0.5, 1, (1, dim))
    return simulate_lds(random, c, 0.2 * np.eye(1), 1, 2000)


def simulate_few_channels(random: Random) -> Sample:
    return simulate_lds(
        random, random.standard_normal((3, draw_true_dim(random))), np.eye(3), 1, 400
    )


def simulate_short(random: Random) -> Sample:
    c = 0.6 * random.standard_normal((8, draw_true_dim(random)))
    return simulate_lds(random, c, draw_diagonal_noise(random, 8), 1, 120)


def simulate_weak_population(random: Random) -> Sample:
    dim = draw_true_dim(random)
    c = random.standard_normal((50, dim)) * np.geomspace(0.5, 0.09, dim)
    return simulate_lds(random, c, draw_diagonal_noise(random, 50), 20, 50)


def simulate_correlated_noise(random: Random) -> Sample:
    c = 0.5 * random.standard_normal((10, draw_true_dim(random)))
    return simulate_lds(random, c, draw_correlated_noise(random, 10), 1, 1000)


def simulate_white_noise(random: Random) -> Sample:
    """At the shapes of the other families, with correlated channels in one of five."""
    shapes = [(1, 2000, 1), (1, 400, 3), (1, 120, 8), (20, 50, 50), (1, 1000, 10)]
    trials, steps, channels = shapes[random.integers(len(shapes))]
    noise = draw_correlated_noise if channels == 10 else draw_diagonal_noise
    return simulate_lds(random, np.zeros((channels, 0)), noise(random, channels), trials, steps)


def simulate_independent_steps(random: Random) -> Sample:
    """For PPCA: the weakest component lies within a few times the limit of detection."""
    shapes = [(60, 10), (200, 10), (100, 30), (1000, 30), (300, 100), (2000, 100)]
    steps, channels = shapes[random.integers(len(shapes))]
    dim = draw_true_dim(random)
    limit = np.sqrt(channels / steps)
    variances = limit * np.geomspace(20, random.uniform(1.5, 5), dim)
    directions = np.linalg.qr(random.standard_normal((channels, dim)))[0]
    signal = random.standard_normal((steps, dim)) * np.sqrt(variances) @ directions.T
    return Sample((signal + random.standard_normal((steps, channels)))[None], dim)


Family = Callable[[Random], Sample]

GAUSSIAN_FAMILIES: dict[str, Family] = {
    "scalar": simulate_scalar,
    "few channels": simulate_few_channels,
    "short": simulate_short,
    "weak population": simulate_weak_population,
    "correlated noise": simulate_correlated_noise,
}


def make_workload(dim: int, channels: int, trials: int, steps: int, seed: int = 0) -> Sample:
    """A data set for timing, with correlated noise."""
    random = np.random.default_rng([seed, dim, channels])
    b = random.standard_normal((channels, channels)) / np.sqrt(channels)
    r = 0.5 * b @ b.T + 0.5 * np.eye(channels)
    return simulate_lds(random, random.standard_normal((channels, dim)), r, trials, steps)
