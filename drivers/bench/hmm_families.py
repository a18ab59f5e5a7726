"""Simulated hidden Markov models and recurrent switching systems with a known number of states."""

from __future__ import annotations

import numpy as np
from families import Array, Family, Random, Sample
from switching_families import draw_rotation, draw_sticky_path


def simulate_levels(random: Random, separation: float, dof: float | None = None) -> Sample:
    """2 to 6 levels on 1 to 5 channels. In each channel, neighbours are `separation` apart."""
    states, channels = int(random.integers(2, 7)), int(random.integers(1, 6))
    path = draw_sticky_path(random, states, 15, 1, 1000)
    means = separation * np.column_stack([random.permutation(states) for _ in range(channels)])
    shape = (*path.shape, channels)
    noise = random.standard_normal(shape) if dof is None else random.standard_t(dof, shape)
    return Sample(means[path] + noise, 0, states, path)


def simulate_separated_levels(random: Random) -> Sample:
    return simulate_levels(random, float(random.choice([4, 6, 10, 30, 100, 1000])))


def simulate_heavy_tailed_levels(random: Random) -> Sample:
    return simulate_levels(random, float(random.choice([6, 10, 100])), 3)


def simulate_overlapping_levels(random: Random) -> Sample:
    return simulate_levels(random, 0.7)


def simulate_variance_states(random: Random) -> Sample:
    """Zero means, and standard deviations that grow 2.5 times from one state to the next."""
    states, channels = int(random.integers(2, 5)), int(random.integers(1, 6))
    path = draw_sticky_path(random, states, 40, 1, 2000)
    noise = random.standard_normal((*path.shape, channels))
    return Sample(2.5 ** path[..., None] * noise, 0, states, path)


def simulate_rate_states(random: Random) -> Sample:
    """15 units, whose counts are overdispersed in half of the data sets."""
    states = int(random.integers(2, 7))
    path = draw_sticky_path(random, states, 20, 6, 200)
    rates = np.exp(0.7 * random.standard_normal((states, 15)))[path]
    if random.random() < 0.5:
        rates *= random.gamma(2, 0.5, rates.shape)
    return Sample(random.poisson(rates).astype(float), 0, states, path)


def simulate_autoregressive_states(random: Random) -> Sample:
    states = int(random.integers(2, 5))
    path = draw_sticky_path(random, states, 50, 1, 2000)
    a = np.array([draw_rotation(random, 2, 0.15 + 0.7 * state) for state in range(states)])
    y = random.standard_normal((*path.shape, 2))
    for t in range(1, path.shape[1]):
        y[0, t] += a[path[0, t]] @ y[0, t - 1]
    return Sample(y, 0, states, path)


def simulate_recurrent_latents(
    random: Random, dynamics: Array, logit_weights: Array, noise: float, steps: int
) -> Sample:
    """`dynamics` has each state's [A, b], and `logit_weights` its weights on [x, 1]."""
    x, path = np.zeros((steps, 2)), np.zeros(steps, dtype=np.int64)
    position = np.array([0.0, 1.0, 1.0])
    for t in range(steps):
        path[t] = np.argmax(logit_weights @ position + random.gumbel(size=len(dynamics)))
        position[:2] = x[t] = dynamics[path[t]] @ position + noise * random.standard_normal(2)
    return Sample(x[None], 2, len(dynamics), path[None])


def make_orbit(angle: float, centre: tuple[float, float], modulus: float = 1) -> Array:
    """[A, b] of a rotation by `angle` about `centre`."""
    cos, sin = np.cos(angle), np.sin(angle)
    a = modulus * np.array([[cos, -sin], [sin, cos]])
    return np.column_stack([a, centre - a @ centre])


def simulate_oscillator_latents(random: Random, slow_angle: float = 0.15) -> Sample:
    """A damped rotation that is faster where the first coordinate is positive."""
    dynamics = np.array([make_orbit(angle, (0, 0), 0.99) for angle in (slow_angle, 0.5)])
    return simulate_recurrent_latents(
        random, dynamics, np.array([[-3.0, 0, 0], [3.0, 0, 0]]), 0.15, 1500
    )


def simulate_oval_latents(random: Random, steps: int = 3000) -> Sample:
    """Two turns and two straights, after Linderman et al. (AISTATS 2017)."""
    turns = [make_orbit(-np.pi / 24, (centre, 0)) for centre in (2, -2)]
    straights = [np.column_stack([np.eye(2), (speed, 0)]) for speed in (0.1, -0.25)]
    logit_weights = np.array([[100.0, 0, -200], [-100, 0, -200], [0, 10, 0], [0, -10, 0]])
    return simulate_recurrent_latents(
        random, np.array(turns + straights), logit_weights, 0.01, steps
    )


def observe_latents(random: Random, latents: Sample, channels: int, noise: float) -> Sample:
    y = latents.y @ random.standard_normal((2, channels))
    return Sample(y + noise * random.standard_normal(y.shape), 2, latents.states, latents.path)


def simulate_oscillator(random: Random) -> Sample:
    return observe_latents(random, simulate_oscillator_latents(random), 6, 0.2)


def simulate_faint_oscillator(random: Random) -> Sample:
    return observe_latents(random, simulate_oscillator_latents(random, 0.44), 4, 0.7)


def simulate_oval_track(random: Random, steps: int = 3000) -> Sample:
    return observe_latents(random, simulate_oval_latents(random, steps), 10, 0.1)


def drop_dimension(latents: Sample) -> Sample:
    """Latents that are observed directly are a hidden Markov model with one lag."""
    return Sample(latents.y, 0, latents.states, latents.path)


LEVEL_FAMILIES: dict[str, Family] = {
    "separated levels": simulate_separated_levels,
    "heavy-tailed levels": simulate_heavy_tailed_levels,
}
HMM_FAMILIES: dict[str, Family] = LEVEL_FAMILIES | {
    "variances alone": simulate_variance_states,
    "firing rates": simulate_rate_states,
    "overlapping levels": simulate_overlapping_levels,
}
AUTOREGRESSIVE_HMM_FAMILIES: dict[str, Family] = {"rotations": simulate_autoregressive_states}
RECURRENT_HMM_FAMILIES: dict[str, Family] = {
    "observed oscillator": lambda random: drop_dimension(simulate_oscillator_latents(random)),
    "observed oval track": lambda random: drop_dimension(simulate_oval_latents(random)),
}
RECURRENT_FAMILIES: dict[str, Family] = {
    "oscillator": simulate_oscillator,
    "oval track": simulate_oval_track,
    "faint oscillator": simulate_faint_oscillator,
}


def make_hmm_workload() -> Sample:
    """For timing: 20 overlapping states, 10 channels and one trial of 100,000 steps."""
    random = np.random.default_rng(0)
    path = draw_sticky_path(random, 20, 20, 1, 100_000)
    means = random.standard_normal((20, 10))[path]
    return Sample(means + random.standard_normal(means.shape), 0, 20, path)
