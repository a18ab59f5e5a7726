"""Simulated spike counts whose true dimension is known."""

from __future__ import annotations

import numpy as np
from families import Array, Family, Random, Sample, draw_dynamics, draw_true_dim, simulate_latents


def simulate_spikes(
    random: Random, c: Array, rates: tuple[float, float], trials: int, steps: int
) -> Sample:
    """Each unit's mean count in a bin is log-uniform between `rates`."""
    units, dim = c.shape
    x = simulate_latents(random, draw_dynamics(random, dim), trials, steps)
    offsets = random.uniform(np.log(rates[0]), np.log(rates[1]), units) - (c**2).sum(axis=1) / 2
    return Sample(random.poisson(np.exp(x @ c.T + offsets)).astype(float), dim)


def simulate_high_rates(random: Random) -> Sample:
    return simulate_spikes(
        random, 0.3 * random.standard_normal((20, draw_true_dim(random))), (1, 10), 10, 50
    )


def simulate_low_rates(random: Random) -> Sample:
    c = 0.4 * random.standard_normal((40, draw_true_dim(random)))
    return simulate_spikes(random, c, (0.02, 0.2), 30, 100)


def simulate_few_units(random: Random) -> Sample:
    return simulate_spikes(
        random, 0.35 * random.standard_normal((6, draw_true_dim(random))), (0.5, 3), 1, 1500
    )


def simulate_weak_dimensions(random: Random) -> Sample:
    dim = draw_true_dim(random)
    c = random.standard_normal((40, dim)) * np.geomspace(0.5, 0.12, dim)
    return simulate_spikes(random, c, (0.1, 1), 20, 50)


def simulate_independent_units(random: Random) -> Sample:
    """At the shapes and rates of the other families."""
    shapes = [(20, (1, 10), 10, 50), (40, (0.02, 0.2), 30, 100), (6, (0.5, 3), 1, 1500)]
    units, rates, trials, steps = shapes[random.integers(len(shapes))]
    return simulate_spikes(random, np.zeros((units, 0)), rates, trials, steps)


COUNT_FAMILIES: dict[str, Family] = {
    "high rates": simulate_high_rates,
    "low rates": simulate_low_rates,
    "few units": simulate_few_units,
    "faint dimensions": simulate_weak_dimensions,
    "independent units": simulate_independent_units,
}


def make_count_workload(trials: int = 50) -> Sample:
    """For timing: 5 dimensions, 100 units and trials of 200 steps."""
    random = np.random.default_rng(0)
    return simulate_spikes(random, 0.3 * random.standard_normal((100, 5)), (0.1, 1), trials, 200)
