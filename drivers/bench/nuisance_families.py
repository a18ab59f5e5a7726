"""Further effects of instruments and preprocessing, on the recordings of messy_families.py.

The rules of spectral-fa were developed on NUISANCE_FAMILIES, and not on HELD_OUT_FAMILIES.
"""

from __future__ import annotations

import numpy as np
from families import Array, Family, Random
from messy_families import (
    Population,
    Sensors,
    add_private_memory,
    draw_counts,
    emit_poisson,
    make_neuron_family,
    make_sensor_family,
    simulate_autoregressions,
    simulate_rotations,
    simulate_sensors,
    simulate_white_signals,
)
from scipy import ndimage, signal


def quantize_values(_: Random, sensors: Sensors) -> Array:
    return np.asarray(0.37 * np.round(sensors.values / (1.5 * sensors.values.std((0, 1)))))


def clip_values(_: Random, sensors: Sensors) -> Array:
    limits = 1.2 * sensors.values.std((0, 1))
    return np.asarray(np.clip(sensors.values, -limits, limits))


def remove_intervals(random: Random, sensors: Sensors) -> Array:
    """Three groups of channels each lose a fifth of the steps, and 5% of entries are missing."""
    values = add_private_memory(random, sensors)
    length = values.shape[1] // 5
    for _ in range(3):
        first = random.integers(values.shape[1] - length)
        values[:, first : first + length, random.random(sensors.channel_count) < 0.3] = np.nan
    return np.where(random.random(values.shape) < 0.05, np.nan, values)


def apply_high_pass(_: Random, sensors: Sensors) -> Array:
    return np.asarray(signal.lfilter(*signal.butter(2, 0.03, "high"), sensors.values, axis=1))


def apply_steep_low_pass(_: Random, sensors: Sensors) -> Array:
    sections = signal.butter(6, 0.3, output="sos")
    return np.asarray(signal.sosfiltfilt(sections, sensors.values, axis=1))


def subtract_average(random: Random, sensors: Sensors) -> Array:
    values = add_private_memory(random, sensors)
    return np.asarray(values - values.mean(2, keepdims=True))


def drift_gains(random: Random, sensors: Sensors) -> Array:
    poles = np.full(sensors.channel_count, 0.998)
    return sensors.values * np.exp(
        0.3 * simulate_autoregressions(random, poles, sensors.shared.shape)
    )


def delay_channels(random: Random, sensors: Sensors) -> Array:
    delays = random.integers(0, 3, sensors.channel_count)
    columns = [np.roll(sensors.values[..., c], delay, 1) for c, delay in enumerate(delays)]
    return np.stack(columns, axis=-1)[:, 2:]


def add_steps(random: Random, sensors: Sensors) -> Array:
    shape = sensors.shared.shape
    jumps = (random.random(shape) < 3 / shape[1]) * random.normal(0, 5, shape)
    return np.asarray(sensors.values + jumps.cumsum(1))


def add_trial_offsets(random: Random, sensors: Sensors) -> Array:
    return sensors.values + random.normal(0, 2, (len(sensors.shared), 1, sensors.channel_count))


def simulate_unequal_signals(random: Random, dim: int, trial_count: int, step_count: int) -> Array:
    scales = random.permutation(np.geomspace(3, 0.4, dim))
    return np.asarray(scales * simulate_rotations(random, dim, trial_count, step_count))


def add_crosstalk(_: Random, sensors: Sensors) -> Array:
    """Each channel picks up 15% of its two neighbours."""
    return np.asarray(ndimage.convolve1d(sensors.values, [0.15, 1, 0.15], axis=2, mode="constant"))


def saturate_signals(_: Random, sensors: Sensors) -> Array:
    return np.asarray(2 * np.tanh(sensors.shared) + 0.5 * sensors.noise)


def filter_channels_unequally(random: Random, sensors: Sensors) -> Array:
    poles = random.uniform(0, 0.6, sensors.channel_count)
    columns = [
        signal.lfilter([1], [1, -pole], sensors.values[..., c]) for c, pole in enumerate(poles)
    ]
    return np.stack(columns, axis=-1)


def threshold_items(random: Random, sensors: Sensors) -> Array:
    thresholds = random.uniform(-1, 1, sensors.channel_count)
    return (sensors.shared + 0.6 * sensors.noise > thresholds).astype(float)


def emit_zero_inflated(random: Random, population: Population) -> Array:
    counts = emit_poisson(random, population)
    return counts * (random.random(counts.shape) > 0.3)


def apply_notch(_: Random, sensors: Sensors) -> Array:
    return np.asarray(signal.filtfilt(*signal.iirnotch(0.4, 5), sensors.values, axis=1))


def bleach_channels(random: Random, sensors: Sensors) -> Array:
    """The gain decays, and the baseline that decays with it is removed by a cubic fit."""
    times = np.linspace(0, 1, sensors.shared.shape[1])
    rates = random.uniform(0.3, 1.5, sensors.channel_count)
    values = (5 + sensors.values[0]) * np.exp(-np.outer(times, rates))
    design = np.vander(times, 4)
    return np.asarray(values - design @ np.linalg.lstsq(design, values)[0])[None]


def add_private_oscillations(random: Random, sensors: Sensors) -> Array:
    times = np.arange(sensors.shared.shape[1])[:, None]
    phases = random.normal(0, 0.1, sensors.shared.shape).cumsum(1)
    frequencies = random.uniform(0.2, 1.5, sensors.channel_count)
    return np.asarray(sensors.values + 2 * np.sin(frequencies * times + phases))


def hold_samples(random: Random, sensors: Sensors) -> Array:
    """A fifth of the values are lost, and the logger repeats the last one."""
    values = sensors.values
    steps = np.arange(values.shape[1])[:, None] * (random.random(values.shape) > 0.2)
    return np.take_along_axis(values, np.maximum.accumulate(steps, axis=1), axis=1)


def add_noise_bursts(random: Random, sensors: Sensors) -> Array:
    onsets = random.random(sensors.shared.shape) < 0.002
    return np.asarray(
        sensors.shared + sensors.noise * (1 + 7 * ndimage.maximum_filter1d(onsets, 30, axis=1))
    )


def exponentiate_values(_: Random, sensors: Sensors) -> Array:
    return np.asarray(np.exp(0.4 * sensors.values))


def apply_median_filter(_: Random, sensors: Sensors) -> Array:
    return np.asarray(ndimage.median_filter(sensors.values, (1, 3, 1)))


def upsample_values(_: Random, sensors: Sensors) -> Array:
    return np.asarray(signal.resample_poly(sensors.values[:, :750], 2, 1, axis=1))


def rate_items(random: Random, sensors: Sensors) -> Array:
    offsets = random.uniform(2, 4, sensors.channel_count)
    return np.asarray(np.clip(np.round(sensors.shared + 0.6 * sensors.noise + offsets), 1, 5))


def emit_intermittent(random: Random, population: Population) -> Array:
    """A third of the units are lost for the end of the recording, and count 0 there."""
    counts = emit_poisson(random, population)
    for unit in np.flatnonzero(random.random(counts.shape[2]) < 1 / 3):
        counts[:, random.integers(counts.shape[1] // 2, counts.shape[1]) :, unit] = 0
    return counts


def emit_high_rates(random: Random, population: Population) -> Array:
    return draw_counts(random, 10 * population.compute_rates())


NUISANCE_FAMILIES: dict[str, Family] = {
    "quantised": make_sensor_family(quantize_values),
    "clipped": make_sensor_family(clip_values),
    "dropouts": make_sensor_family(remove_intervals),
    "high-passed": make_sensor_family(apply_high_pass),
    "steep low-pass": make_sensor_family(apply_steep_low_pass),
    "average reference": make_sensor_family(subtract_average),
    "gain drift": make_sensor_family(drift_gains),
    "delayed channels": make_sensor_family(delay_channels),
    "step artefacts": make_sensor_family(add_steps),
    "trial offsets": make_sensor_family(
        add_trial_offsets, lambda random: simulate_sensors(random, trial_count=30, step_count=50)
    ),
    "unequal strengths": make_sensor_family(
        add_private_memory, lambda random: simulate_sensors(random, simulate_unequal_signals)
    ),
    "crosstalk": make_sensor_family(add_crosstalk),
    "saturating sensors": make_sensor_family(saturate_signals),
    "unequal filters": make_sensor_family(filter_channels_unequally),
    "yes/no items": make_sensor_family(
        threshold_items, lambda random: simulate_sensors(random, simulate_white_signals)
    ),
    "zero inflation": make_neuron_family(emit_zero_inflated),
    "short recording": make_sensor_family(
        add_private_memory, lambda random: simulate_sensors(random, step_count=300)
    ),
}

HELD_OUT_FAMILIES: dict[str, Family] = {
    "notch filter": make_sensor_family(apply_notch),
    "bleaching": make_sensor_family(bleach_channels),
    "own oscillation": make_sensor_family(add_private_oscillations),
    "held samples": make_sensor_family(hold_samples),
    "noise bursts": make_sensor_family(add_noise_bursts),
    "log-normal": make_sensor_family(exponentiate_values),
    "median filter": make_sensor_family(apply_median_filter),
    "upsampled": make_sensor_family(upsample_values),
    "rating items": make_sensor_family(
        rate_items, lambda random: simulate_sensors(random, simulate_white_signals, step_count=500)
    ),
    "lost units": make_neuron_family(emit_intermittent, 1),
    "high rates": make_neuron_family(emit_high_rates),
    "more channels than steps": make_sensor_family(
        add_private_memory,
        lambda random: simulate_sensors(random, step_count=150, channel_range=(200, 300)),
    ),
}
