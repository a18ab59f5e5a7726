"""Simulated recordings with a known number of shared signals, and a nuisance of real ones."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from families import Array, Family, Random, Sample, simulate_latents
from scipy import ndimage, signal

SENSOR_STEPS = 1500
UNIT_COUNT = 40


def draw_signal_count(random: Random) -> int:
    return int(random.integers(2, 6))


def simulate_rotations(random: Random, dim: int, trial_count: int, step_count: int) -> Array:
    """Damped rotations of unit variance, and a real pole if `dim` is odd."""
    dynamics = np.diag(random.uniform(0.85, 0.98, dim))
    for first in range(0, dim - 1, 2):
        angle = random.uniform(0.1, 0.9)
        rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        dynamics[first : first + 2, first : first + 2] = dynamics[first, first] * rotation
    return simulate_latents(random, dynamics, trial_count, step_count)


def simulate_autoregressions(random: Random, poles: Array, shape: tuple[int, ...]) -> Array:
    """Independent AR(1) channels of unit variance, as trials x steps x channels."""
    return simulate_latents(random, np.diag(poles), shape[0], shape[1])


def simulate_smooth_signals(random: Random, dim: int, trial_count: int, step_count: int) -> Array:
    padding = 32
    noise = random.standard_normal((dim, trial_count, step_count + 2 * padding))
    smooth = [ndimage.gaussian_filter1d(series, random.uniform(2, 8)) for series in noise]
    signals = np.stack(smooth, axis=-1)[:, padding:-padding]
    return np.asarray(signals / signals.std((0, 1)))


SignalGenerator = Callable[[Random, int, int, int], Array]


@dataclass(frozen=True)
class Sensors:
    """The parts of a recording before a nuisance is applied, as trials x steps x channels."""

    dim: int
    shared: Array
    noise: Array
    noise_scales: Array

    @property
    def values(self) -> Array:
        return self.shared + self.noise

    @property
    def channel_count(self) -> int:
        return len(self.noise_scales)


def simulate_sensors(
    random: Random,
    simulate_signals: SignalGenerator = simulate_rotations,
    trial_count: int = 1,
    step_count: int = SENSOR_STEPS,
    channel_range: tuple[int, int] = (14, 24),
) -> Sensors:
    dim = draw_signal_count(random)
    channel_count = int(random.integers(channel_range[0], channel_range[1] + 1))
    loadings = 0.5 * random.standard_normal((dim, channel_count))
    shared = simulate_signals(random, dim, trial_count, step_count) @ loadings
    noise_scales = np.sqrt(random.uniform(0.5, 2, channel_count))
    return Sensors(dim, shared, noise_scales * random.standard_normal(shared.shape), noise_scales)


Nuisance = Callable[[Random, Sensors], Array]


def keep_values(_: Random, sensors: Sensors) -> Array:
    return sensors.values


def make_sensor_family(
    nuisance: Nuisance = keep_values, simulate: Callable[[Random], Sensors] = simulate_sensors
) -> Family:
    def simulate_sample(random: Random) -> Sample:
        sensors = simulate(random)
        return Sample(nuisance(random, sensors), sensors.dim)

    return simulate_sample


def add_heavy_tails(random: Random, sensors: Sensors) -> Array:
    return sensors.shared + sensors.noise_scales * random.standard_t(3, sensors.shared.shape)


def add_outliers(random: Random, sensors: Sensors) -> Array:
    values = sensors.values
    sizes = random.choice([-1, 1], values.shape) * random.uniform(8, 30, values.shape)
    return np.asarray(values + (random.random(values.shape) < 0.005) * sizes * values.std((0, 1)))


def add_private_memory(random: Random, sensors: Sensors) -> Array:
    poles = random.uniform(0.2, 0.9, sensors.channel_count)
    noise = simulate_autoregressions(random, poles, sensors.shared.shape)
    return sensors.shared + sensors.noise_scales * noise


def add_private_drift(random: Random, sensors: Sensors) -> Array:
    values = sensors.values
    walks = random.standard_normal(values.shape).cumsum(1) / np.sqrt(values.shape[1])
    return np.asarray(values + 2 * values.std((0, 1)) * walks)


def apply_low_pass(random: Random, sensors: Sensors) -> Array:
    filtered = signal.filtfilt(*signal.butter(4, 0.4), sensors.values, axis=1)
    return np.asarray(filtered + 0.01 * random.standard_normal(filtered.shape))


def modulate_noise(random: Random, sensors: Sensors) -> Array:
    volatility = simulate_autoregressions(random, np.array([0.98]), sensors.shared.shape)
    return sensors.shared + sensors.noise * np.exp(0.6 * volatility)


def simulate_white_signals(random: Random, dim: int, trial_count: int, step_count: int) -> Array:
    return random.standard_normal((trial_count, step_count, dim))


@dataclass(frozen=True)
class Population:
    dim: int
    modulation: Array  # The shared part of the log-rates, as trials x bins x units.
    base_rates: Array

    def compute_rates(self, private_modulation: Array | float = 0.0) -> Array:
        return self.base_rates * np.exp(self.modulation + private_modulation)

    def compute_linear_rates(self) -> Array:
        return self.base_rates * np.maximum(1 + 0.7 * self.modulation, 0)


Emission = Callable[[Random, Population], Array]


def make_neuron_family(
    emit: Emission, trial_count: int = 30, simulate_signals: SignalGenerator = simulate_rotations
) -> Family:
    def simulate_sample(random: Random) -> Sample:
        dim = draw_signal_count(random)
        loadings = 0.6 / np.sqrt(dim) * random.standard_normal((dim, UNIT_COUNT))
        modulation = simulate_signals(random, dim, trial_count, 3000 // trial_count) @ loadings
        population = Population(dim, modulation, random.uniform(0.2, 1.5, UNIT_COUNT))
        return Sample(emit(random, population), dim)

    return simulate_sample


def draw_counts(random: Random, rates: Array) -> Array:
    return random.poisson(rates).astype(float)


def emit_poisson(random: Random, population: Population) -> Array:
    return draw_counts(random, population.compute_rates())


def emit_overdispersed(random: Random, population: Population) -> Array:
    shapes = random.uniform(0.7, 3, UNIT_COUNT)
    return draw_counts(random, random.gamma(shapes, population.compute_rates() / shapes))


def emit_bursts(random: Random, population: Population) -> Array:
    poles = random.uniform(0.3, 0.8, UNIT_COUNT)
    bursts = simulate_autoregressions(random, poles, population.modulation.shape)
    return draw_counts(
        random, population.compute_rates(random.uniform(0.2, 0.8, UNIT_COUNT) * bursts)
    )


def emit_drifting(random: Random, population: Population) -> Array:
    drift = simulate_autoregressions(
        random, np.full(UNIT_COUNT, 0.995), population.modulation.shape
    )
    return draw_counts(random, population.compute_rates(0.3 * drift))


def emit_softplus(random: Random, population: Population) -> Array:
    return draw_counts(random, np.logaddexp(0, 2 * population.modulation + 0.5))


def emit_calcium(random: Random, population: Population) -> Array:
    counts = draw_counts(random, population.compute_linear_rates())
    traces = signal.lfilter([1], [1, -0.85], counts, axis=1)
    return np.asarray(traces + 0.5 * random.standard_normal(traces.shape))


def emit_smoothed_counts(random: Random, population: Population) -> Array:
    counts = draw_counts(random, population.compute_linear_rates())
    return np.asarray(ndimage.gaussian_filter1d(counts, 2, axis=1))


MESSY_FAMILIES: dict[str, Family] = {
    "heavy tails": make_sensor_family(add_heavy_tails),
    "outliers": make_sensor_family(add_outliers),
    "own memory": make_sensor_family(add_private_memory),
    "own drift": make_sensor_family(add_private_drift),
    "low-passed": make_sensor_family(apply_low_pass),
    "smooth latents": make_sensor_family(
        simulate=lambda random: simulate_sensors(random, simulate_smooth_signals)
    ),
    "changing noise": make_sensor_family(modulate_noise),
    "independent rows": make_sensor_family(
        simulate=lambda random: simulate_sensors(random, simulate_white_signals)
    ),
    "overdispersed": make_neuron_family(emit_overdispersed),
    "bursting": make_neuron_family(emit_bursts),
    "drifting units": make_neuron_family(emit_drifting, 1),
    "softplus": make_neuron_family(emit_softplus),
    "smooth rates": make_neuron_family(emit_poisson, 30, simulate_smooth_signals),
    "calcium": make_neuron_family(emit_calcium, 1),
    "smoothed spikes": make_neuron_family(emit_smoothed_counts),
}


def make_null_family(simulate_noise: Callable[[Random, tuple[int, int, int]], Array]) -> Family:
    def simulate_sample(random: Random) -> Sample:
        shapes = [(1, 200, 20), (1, 1500, 8), (1, 1500, 24), (30, 100, 40), (1, 300, 100)]
        return Sample(simulate_noise(random, shapes[random.integers(len(shapes))]), 0)

    return simulate_sample


NULL_FAMILIES: dict[str, Family] = {
    "independent white noise": make_null_family(
        lambda random, shape: random.standard_normal(shape)
    ),
    "independent random walks": make_null_family(
        lambda random, shape: random.standard_normal(shape).cumsum(1)
    ),
    "independent AR(1) noise": make_null_family(
        lambda random, shape: simulate_autoregressions(
            random, random.uniform(0, 0.99, shape[2]), shape
        )
    ),
    "independent counts": make_null_family(
        lambda random, shape: draw_counts(random, np.ones(shape) * np.geomspace(0.03, 3, shape[2]))
    ),
}
