"""Real channels with a known number of planted signals. LATDIM_REAL_DATA names their directory."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
from families import Array, Family, Random, Sample
from messy_families import simulate_rotations

CHANNEL_COUNT = 30

SPIKE_SAMPLES_PER_BIN = 1500  # 50 ms at 30 kHz.


def get_data_directory() -> Path | None:
    directory = os.environ.get("LATDIM_REAL_DATA")
    return Path(directory) if directory else None


@cache
def read_calcium(directory: Path) -> Array:
    traces = np.load(directory / "calcium" / "F.npy").T.astype(float)
    return np.asarray(traces[:, traces.std(0) > 0])


@cache
def read_spike_counts(directory: Path) -> Array:
    """The units with at least 0.05 spikes a bin."""
    bins = (
        np.load(directory / "spikes" / "phy" / "spike_times.npy").ravel() // SPIKE_SAMPLES_PER_BIN
    )
    units = np.load(directory / "spikes" / "phy" / "spike_clusters.npy").ravel()
    counts = np.zeros((int(bins.max()) + 1, int(units.max()) + 1))
    np.add.at(counts, (bins.astype(int), units), 1)
    return np.asarray(counts[:, counts.mean(0) >= 0.05])


@cache
def read_macro_levels(directory: Path) -> Array:
    """The series without gaps, but for the last two months."""
    table = np.genfromtxt(directory / "macro" / "fred_md.csv", delimiter=",", skip_header=2)[
        :-2, 1:
    ]
    return np.asarray(table[:, np.isfinite(table).all(0)])


def read_macro_changes(directory: Path) -> Array:
    return np.diff(read_macro_levels(directory), axis=0)


@cache
def read_eeg(directory: Path) -> Array:
    """An EDF file of 16 channels, in records of 256 samples."""
    samples = np.fromfile(directory / "eeg" / "eeg.edf", "<i2", offset=256 * (16 + 1))
    return samples.reshape(-1, 16, 256).transpose(0, 2, 1).reshape(-1, 16).astype(float)


def draw_shifted_channels(random: Random, recording: Array) -> Array:
    """Each channel is shifted circularly by a different amount, so that they share nothing."""
    step_count, available_count = recording.shape
    count = min(CHANNEL_COUNT, available_count)
    channels = random.choice(available_count, count, replace=False)
    shifts = (np.arange(count) + random.uniform(0.3, 0.7, count)) * step_count / count
    columns = [
        np.roll(recording[:, c], int(shift)) for c, shift in zip(channels, shifts, strict=True)
    ]
    return np.column_stack(columns)


def make_planted_family(read_recording: Callable[[Path], Array], directory: Path) -> Family:
    def simulate_sample(random: Random) -> Sample:
        values = draw_shifted_channels(random, read_recording(directory))
        dim = int(random.choice([0, 2, 4]))
        if dim == 0:
            return Sample(values[None], 0)
        loadings = random.standard_normal((dim, values.shape[1])) / np.sqrt(dim)
        signals = simulate_rotations(random, dim, 1, len(values)) @ loadings
        if read_recording is read_spike_counts:
            retained = random.binomial(values.astype(int), 1 / (1 + np.exp(-1.5 * signals)))
            return Sample(retained.astype(float), dim)
        return Sample(values + 0.5 * values.std(0) * signals, dim)

    return simulate_sample


def list_planted_families() -> dict[str, Family]:
    """Empty if LATDIM_REAL_DATA is not set."""
    directory = get_data_directory()
    readers: dict[str, Callable[[Path], Array]] = {
        "calcium traces": read_calcium,
        "spike counts": read_spike_counts,
        "macroeconomic levels": read_macro_levels,
        "macroeconomic changes": read_macro_changes,
        "EEG": read_eeg,
    }
    if directory is None:
        return {}
    return {name: make_planted_family(read, directory) for name, read in readers.items()}
