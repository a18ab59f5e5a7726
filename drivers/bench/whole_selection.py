"""Times whole Gaussian selections: against dynamax, by strategy, and at ten times the length."""

from __future__ import annotations

import math
from pathlib import Path

import numpy as np
import peers
from families import make_workload
from program import Document, format_measurement, print_table, run_latdim, save_sample

# dim, channels, trials, steps
GAUSSIAN = {
    "G-small": (4, 8, 1, 1000),
    "G-neural": (10, 100, 100, 100),
    "G-long": (6, 12, 1, 100_000),
}
# dynamax would take hours on the full workloads.
REDUCED = {
    "G-small": GAUSSIAN["G-small"],
    "G-neural, 20 trials": (10, 100, 20, 100),
    "G-long, 10,000 steps": (6, 12, 1, 10_000),
}
SPARE_DIM_COUNT = 2


def run_selection(file: Path, *flags: object) -> Document:
    return run_latdim("select", file, "--model=gaussian-lds", "--set=noise=full", *flags)


def time_against_dynamax(directory: Path) -> None:
    rows = []
    for name, shape in REDUCED.items():
        sample = make_workload(*shape)
        file = save_sample(sample, directory)
        dims = range(1, sample.dim + SPARE_DIM_COUNT + 1)
        single_thread, all_threads = (
            run_selection(file, f"--dims=1:{dims[-1]}", "--threads", n) for n in (1, 0)
        )
        seconds, lead = math.nan, math.nan
        if peers.is_installed("dynamax"):
            fits = np.array([peers.run_dynamax_to_convergence(sample.y, dim) for dim in dims])
            seconds = fits[:, 0].sum()
            lead = all_threads["candidates"][sample.dim - 1]["log_likelihood"]
            lead -= fits[sample.dim - 1, 1]
        times = [single_thread["wall_seconds"], all_threads["wall_seconds"], seconds]
        ratio = format_measurement(seconds / all_threads["wall_seconds"], "x", ".0f")
        cells = [format_measurement(time, " s") for time in times]
        rows.append([name, *cells, ratio, format_measurement(lead, " nats", ".1f")])
    print_table(["Whole selection", "1 thread", "All threads", "dynamax", "Ratio", "Lead"], rows)


def time_strategies_and_scale(directory: Path) -> None:
    rows = []
    for name, (dim, channels, trials, steps) in GAUSSIAN.items():
        file = save_sample(make_workload(dim, channels, trials, steps), directory)
        flags = [["--threads=1"], ["--threads=0"], ["--threads=1", "--strategy=annihilate"]]
        times = [run_selection(file, *own)["wall_seconds"] for own in flags]
        longer = (10 * trials, steps) if trials > 1 else (1, 10 * steps)
        file = save_sample(make_workload(dim, channels, *longer), directory)
        times.append(run_selection(file, "--threads=1")["wall_seconds"])
        rows.append([name, *(format_measurement(time, " s") for time in times)])
    print_table(["Sweep", "1 thread", "All threads", "Annihilation", "Ten times the data"], rows)
