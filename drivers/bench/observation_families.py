"""Simulated data sets with Student-t, negative-binomial and Bernoulli observations."""

from __future__ import annotations

import numpy as np
from families import Array, Family, Random, Sample, draw_dynamics, simulate_latents


def simulate_predictors(random: Random, loadings: Array, trials: int, steps: int) -> Array:
    dynamics = draw_dynamics(random, loadings.shape[1])
    return simulate_latents(random, dynamics, trials, steps) @ loadings.T


def draw_dim(random: Random) -> int:
    return int(random.integers(2, 6))


def simulate_student(random: Random) -> Sample:
    """1500 steps of 14 to 24 channels, whose noise has 3 degrees of freedom."""
    dim, channels = draw_dim(random), int(random.integers(14, 25))
    y = simulate_predictors(random, 0.5 * random.standard_normal((channels, dim)), 1, 1500)
    return Sample(
        y + np.sqrt(random.uniform(0.5, 2, channels)) * random.standard_t(3, y.shape), dim
    )


def simulate_negative_binomial(random: Random) -> Sample:
    """40 units with base rates of 0.2 to 1.5 and shapes of 0.7 to 3, in 30 trials of 100 bins."""
    dim = draw_dim(random)
    loadings = 0.6 / np.sqrt(dim) * random.standard_normal((40, dim))
    rates = random.uniform(0.2, 1.5, 40) * np.exp(simulate_predictors(random, loadings, 30, 100))
    shapes = random.uniform(0.7, 3, 40)
    return Sample(random.negative_binomial(shapes, shapes / (shapes + rates)).astype(float), dim)


def simulate_bernoulli(random: Random) -> Sample:
    """30 channels with base logits of -2 to 0.5, in 20 trials of 100 steps."""
    dim = draw_dim(random)
    loadings = random.standard_normal((30, dim)) / np.sqrt(dim)
    logits = random.uniform(-2, 0.5, 30) + simulate_predictors(random, loadings, 20, 100)
    return Sample((random.logistic(size=logits.shape) < logits).astype(float), dim)


# Each key is the value of the option `observations` that suits its data sets.
OBSERVATION_FAMILIES: dict[str, Family] = {
    "student": simulate_student,
    "negative-binomial": simulate_negative_binomial,
    "bernoulli": simulate_bernoulli,
}
