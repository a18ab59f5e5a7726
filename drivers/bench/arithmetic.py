"""The floating-point operations that one iteration needs, and the machine's best rate for them."""

from __future__ import annotations

import functools
import timeit

import numpy as np
from families import Array


@functools.cache
def measure_peak_flops() -> float:
    """Operations a second in NumPy's product of large matrices, on every core."""
    size = 2000
    a = np.random.default_rng(0).random((size, size))
    return 2 * size**3 / min(timeit.repeat(lambda: a @ a, number=1, repeat=5))


def format_peak_share(operations: float, seconds: float) -> str:
    return f"{operations / seconds / measure_peak_flops():.0%}"


def count_steps_and_channels(y: Array) -> tuple[int, int]:
    return y.size // y.shape[-1], y.shape[-1]


def count_pairs(size: int) -> int:
    return size * (size + 1) // 2


def count_gaussian_flops(y: Array, dim: int) -> float:
    """Two products with the data, two recursions, the states' moments, and inverting R."""
    steps, channels = count_steps_and_channels(y)
    return steps * (4 * channels * dim + 8 * dim**2) + channels**3


def count_ppca_flops(y: Array) -> float:
    """The covariance and its eigenvalues."""
    steps, channels = count_steps_and_channels(y)
    return steps * channels**2 + 4 / 3 * channels**3


def count_poisson_flops(y: Array, dim: int) -> float:
    """Rates, evidence, slope and curvature as products with the pairs, and one smoothing."""
    steps, channels = count_steps_and_channels(y)
    return steps * (8 * channels * count_pairs(dim + 1) + 10 * dim**3)


def count_markov_flops(states: int, terms: int) -> int:
    """For each step: two passes and the transition counts, then scoring and summing its terms."""
    return 6 * states**2 + 4 * states * terms


def count_switching_flops(y: Array, dim: int, states: int) -> float:
    """The chain, blending the dynamics, one smoothing, and the emissions' products."""
    steps, channels = count_steps_and_channels(y)
    terms = count_pairs(2 * dim + 1)
    return steps * (
        count_markov_flops(states, terms) + 2 * states * terms + 10 * dim**3 + 6 * channels * dim
    )


def count_allocentric_flops(y: Array, dim: int, states: int) -> float:
    """A turn and a step, and any pose with its three lags, which is also smoothed."""
    steps, channels = count_steps_and_channels(y)
    terms = count_pairs(2) + count_pairs(3) + (count_pairs(4 * dim + 1) if dim else 0)
    smoothing = 2 * states * terms + 4 * dim * (4 * dim) ** 2 + 2 * channels * count_pairs(dim + 3)
    return steps * (count_markov_flops(states, terms) + (smoothing if dim else 0))
