"""Times latdim beside whichever peers are installed. docs/benchmarks.md gives the method."""

from __future__ import annotations

import argparse
import math
import tempfile
from collections.abc import Callable
from pathlib import Path

import arithmetic
import features
import numpy as np
import peers
import real_recordings
import speed_beyond_gaussian
import speed_hidden_markov
import whole_selection
from families import Sample, make_workload
from gpfa_selection import time_gpfa_selections
from program import (
    REPEAT_COUNT,
    format_measurement,
    print_table,
    run_latdim,
    save_sample,
    time_iteration,
)
from whole_selection import GAUSSIAN

FULL_NOISE = ["--set", "noise=full"]


def time_gaussian_iteration(file: Path, dim: int, threads: int) -> float:
    return time_iteration([file, "--dim", dim, *FULL_NOISE, "--threads", threads])


def time_iterations(directory: Path) -> None:
    rows = []
    for name, shape in GAUSSIAN.items():
        y = make_workload(*shape).y
        single_thread, all_threads = (
            time_gaussian_iteration(save_sample(Sample(y, 0), directory), shape[0], n)
            for n in (1, 0)
        )
        peer = (
            peers.time_dynamax_iteration(y, shape[0]) if peers.is_installed("dynamax") else math.nan
        )
        times = [
            format_measurement(1e3 * seconds, " ms")
            for seconds in (single_thread, all_threads, peer)
        ]
        share = arithmetic.format_peak_share(
            arithmetic.count_gaussian_flops(y, shape[0]), all_threads
        )
        rows.append([name, *times, format_measurement(peer / all_threads, "x", ".0f"), share])
    print_table(["One iteration", "1 thread", "All threads", "dynamax", "Ratio", "Of rate"], rows)


def time_gaps(directory: Path) -> None:
    rows = []
    for name in ("G-neural", "G-long"):
        dim = GAUSSIAN[name][0]
        y = make_workload(*GAUSSIAN[name]).y
        timings: dict[str, list[float]] = {"one iteration": [], "whole fit": []}
        for share in (0, 0.01):
            with_gaps = np.where(np.random.default_rng(0).random(y.shape) < share, np.nan, y)
            file = save_sample(Sample(with_gaps, dim), directory)
            timings["one iteration"].append(time_gaussian_iteration(file, dim, 0))
            fits = [run_latdim("fit", file, "--dim", dim, *FULL_NOISE) for _ in range(3)]
            timings["whole fit"].append(min(fit["wall_seconds"] for fit in fits))
        for job, (complete, gaps) in timings.items():
            times = [
                format_measurement(1e3 * seconds, " ms", ".1f") for seconds in (complete, gaps)
            ]
            rows.append([f"{name}, {job}", *times, format_measurement(gaps / complete, "x", ".1f")])
    print_table(["With gaps", "Complete", "1% missing", "Ratio"], rows)


def time_ppca(directory: Path) -> None:
    random = np.random.default_rng(0)
    y = random.standard_normal((20_000, 20)) @ random.standard_normal((20, 500))
    y += random.standard_normal(y.shape)
    command = [
        "select",
        save_sample(Sample(y, 0), directory),
        "--model",
        "ppca",
        "--dims",
        "0:499",
        "--threads",
    ]
    single_thread, all_threads = (
        min(run_latdim(*command, n)["wall_seconds"] for _ in range(REPEAT_COUNT)) for n in (1, 0)
    )
    peer = peers.run_sklearn_mle(y)[1] if peers.is_installed("sklearn") else math.nan
    times = [format_measurement(seconds, " s") for seconds in (single_thread, all_threads, peer)]
    share = arithmetic.format_peak_share(arithmetic.count_ppca_flops(y), all_threads)
    rows = [["PPCA, every size", *times, format_measurement(peer / all_threads, "x", ".0f"), share]]
    print_table(["Whole run", "1 thread", "All threads", "scikit-learn", "Ratio", "Of rate"], rows)


def main() -> None:
    timings: dict[str, Callable[[Path], None]] = {
        "default": real_recordings.time_default_selections,
        "lds": lambda _: real_recordings.time_lds_selections(arguments.baseline),
        "selections": whole_selection.time_against_dynamax,
        "scale": whole_selection.time_strategies_and_scale,
        "features": features.time_features,
        "critical-path": features.measure_critical_paths,
        "iterations": time_iterations,
        "gaps": time_gaps,
        "ppca": time_ppca,
        "gpfa": time_gpfa_selections,
        "hmm": speed_hidden_markov.time_hmm,
        "recurrent": speed_hidden_markov.time_recurrent,
        **speed_beyond_gaussian.TIMINGS,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=timings, action="append")
    parser.add_argument("--baseline", type=Path, help="another build's program, for the part lds")
    arguments: argparse.Namespace = parser.parse_args()
    for package in ("dynamax", "hmmlearn", "sklearn", "ssm", "jax_moseq"):
        if not peers.is_installed(package):
            print(f"{package} is not installed, so it is skipped.\n")
    print(f"Matrix products run at {arithmetic.measure_peak_flops() / 1e9:.0f} Gflop/s.\n")
    with tempfile.TemporaryDirectory() as name:
        for part in arguments.only or timings:
            timings[part](Path(name))


if __name__ == "__main__":
    main()
