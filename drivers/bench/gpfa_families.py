"""Simulated data with smooth latents, each of which has its own time scale."""

from __future__ import annotations

import numpy as np
from families import Array, Family, Random, Sample, draw_true_dim


def simulate_smooth_latents(random: Random, time_scales: Array, trials: int, steps: int) -> Array:
    """Squared-exponential processes of unit variance, by circulant embedding."""
    period = 2 * (steps + int(8 * time_scales.max(initial=0)))
    lags = np.minimum(np.arange(period), period - np.arange(period))[:, None]
    spectra = np.fft.rfft(0.999 * np.exp(-0.5 * (lags / time_scales) ** 2), axis=0).real + 0.001
    white = np.fft.rfft(random.standard_normal((trials, period, len(time_scales))), axis=1)
    return np.fft.irfft(white * np.sqrt(spectra), period, axis=1)[:, :steps]


def simulate_signal(
    random: Random, c: Array, time_scales: tuple[float, float], trials: int, steps: int
) -> Array:
    """The time scales are log-uniform between `time_scales`, in steps."""
    drawn = np.exp(random.uniform(np.log(time_scales[0]), np.log(time_scales[1]), c.shape[1]))
    return simulate_smooth_latents(random, drawn, trials, steps) @ c.T


def add_noise(random: Random, signal: Array, dim: int) -> Sample:
    deviations = np.sqrt(random.uniform(0.5, 2, signal.shape[-1]))
    return Sample(signal + deviations * random.standard_normal(signal.shape), dim)


def draw_counts(
    random: Random, c: Array, rates: tuple[float, float], trials: int, steps: int
) -> Sample:
    offsets = random.uniform(np.log(rates[0]), np.log(rates[1]), len(c)) - (c**2).sum(axis=1) / 2
    log_rates = simulate_signal(random, c, (2, 10), trials, steps) + offsets
    return Sample(random.poisson(np.exp(log_rates)).astype(float), c.shape[1])


def simulate_short_trials(random: Random) -> Sample:
    c = 0.6 * random.standard_normal((20, draw_true_dim(random)))
    return add_noise(random, simulate_signal(random, c, (2, 10), 50, 30), c.shape[1])


def simulate_long_trial(random: Random) -> Sample:
    c = 0.6 * random.standard_normal((12, draw_true_dim(random)))
    return add_noise(random, simulate_signal(random, c, (2, 30), 1, 1000), c.shape[1])


def simulate_weak_latents(random: Random) -> Sample:
    """The weakest latent has 0.6% of the variance of the noise."""
    dim = draw_true_dim(random)
    c = random.standard_normal((20, dim)) * np.geomspace(0.085, 0.6, dim)
    return add_noise(random, simulate_signal(random, c, (2, 10), 50, 30), dim)


def simulate_noise(random: Random) -> Sample:
    trials, steps, channels = [(50, 30, 20), (1, 1000, 12), (20, 20, 5)][random.integers(3)]
    return add_noise(random, np.zeros((trials, steps, channels)), 0)


def simulate_spike_counts(random: Random) -> Sample:
    c = 0.35 * random.standard_normal((30, draw_true_dim(random)))
    return draw_counts(random, c, (0.2, 2), 40, 25)


def simulate_sparse_counts(random: Random) -> Sample:
    c = 0.35 * random.standard_normal((30, draw_true_dim(random)))
    return draw_counts(random, c, (0.03, 0.3), 40, 25)


GPFA_FAMILIES: dict[str, Family] = {
    "short trials": simulate_short_trials,
    "one long trial": simulate_long_trial,
    "spike counts": simulate_spike_counts,
    "noise alone": simulate_noise,
    "weak latents": simulate_weak_latents,
    "sparse counts": simulate_sparse_counts,
}
