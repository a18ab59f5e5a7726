"""Times the Poisson, switching and allocentric models beside ssm and jax-moseq."""

from __future__ import annotations

import itertools
import json
import math
from dataclasses import replace
from pathlib import Path

import arithmetic
import numpy as np
import peers
from behaviour_families import KEYPOINT_ARGUMENTS, simulate_keypoints, simulate_motion
from count_families import make_count_workload
from families import Sample
from numpy.typing import ArrayLike
from program import format_measurement, print_table, run_latdim, save_sample, time_iteration
from switching_families import make_switching_workload

SSM_ITERATIONS = 100
POISSON = ["--model=poisson-lds"]
SLDS = ["--model=slds", "--set=noise=diagonal"]


def measure_iteration_row(
    name: str, arguments: list[object], peer: float, operations: float
) -> list[str]:
    single_thread, all_threads = (time_iteration([*arguments, "--threads", n], 2) for n in (1, 0))
    return [
        name,
        *(format_measurement(1e3 * s, " ms", ".4g") for s in (single_thread, all_threads, peer)),
        format_measurement(peer / all_threads, "x", ".0f"),
        arithmetic.format_peak_share(operations, all_threads),
    ]


def time_against_ssm(
    name: str, sample: Sample, model: list[str], operations: float, directory: Path
) -> None:
    peer = math.nan
    if peers.is_installed("ssm"):
        peer = peers.fit_ssm(sample.y, sample.dim, sample.states, model == POISSON, 2)[2]
    size = ["--dim", sample.dim, "--states", sample.states]
    row = measure_iteration_row(
        name, [save_sample(sample, directory), *model, *size], peer, operations
    )
    print_table(["One iteration", "1 thread", "All threads", "ssm", "Ratio", "Of rate"], [row])


def time_poisson(directory: Path) -> None:
    sample = make_count_workload()
    operations = arithmetic.count_poisson_flops(sample.y, sample.dim)
    time_against_ssm("Poisson LDS", sample, POISSON, operations, directory)


def time_slds(directory: Path) -> None:
    sample = make_switching_workload()
    operations = arithmetic.count_switching_flops(sample.y, sample.dim, sample.states)
    time_against_ssm("Switching LDS", sample, SLDS, operations, directory)


def compute_state_accuracy(path: ArrayLike, sample: Sample) -> float:
    """The share of steps in their true state, under the best numbering of the states."""
    found = np.asarray(path, dtype=int)
    orders = itertools.permutations(range(sample.states))
    return max(float(np.mean(np.array(order)[found] == sample.path)) for order in orders)


def compare_fits(directory: Path) -> None:
    """Both fit the true size. One estimator scores both Poisson fits on 20 further trials."""
    if not peers.is_installed("ssm"):
        return
    ours, theirs = directory / "ours.json", directory / "theirs.json"
    counts = make_count_workload(70)
    training, held_out = (replace(counts, y=part) for part in np.split(counts.y, [50]))
    run_latdim(
        "fit", save_sample(training, directory), *POISSON, "--dim", counts.dim, "--save-model", ours
    )
    model, _, count_seconds = peers.fit_ssm(training.y, counts.dim, 1, True, SSM_ITERATIONS)
    params = peers.convert_ssm_poisson_params(model)
    theirs.write_text(
        json.dumps({"format": "latdim-model/1", "model": "poisson-lds", "params": params})
    )
    scores = [
        run_latdim("infer", file, save_sample(held_out, directory))["log_likelihood"]
        for file in (ours, theirs)
    ]

    sample = make_switching_workload()
    file = save_sample(sample, directory)
    run_latdim(
        "fit", file, *SLDS, "--dim", sample.dim, "--states", sample.states, "--save-model", ours
    )
    model, posterior, seconds = peers.fit_ssm(
        sample.y, sample.dim, sample.states, False, SSM_ITERATIONS
    )
    paths = [
        [trial["state_path"] for trial in run_latdim("infer", ours, file)["trials"]],
        list(map(model.most_likely_states, posterior.mean_continuous_states, sample.y)),
    ]
    rows = [
        ["Poisson LDS, held-out log-likelihood", *(f"{score:.1f}" for score in scores)],
        [
            "Switching LDS, steps in their true state",
            *(f"{compute_state_accuracy(path, sample):.1%}" for path in paths),
        ],
    ]
    print_table(["Quality", "latdim", "ssm"], rows)
    print(f"Over those fits, ssm's iterations took {count_seconds:.3g} s and {seconds:.3g} s.\n")


def time_allocentric(directory: Path) -> None:
    random = np.random.default_rng(0)
    cases = {
        "allo-dynamics": (
            simulate_motion(random, 20, (1, 100_000), 25, 4),
            ["--trial-column=trial"],
        ),
        "allo-keypoint-slds": (
            simulate_keypoints(random, (4, 20), (1, 10_000), 0.2, 0.05),
            KEYPOINT_ARGUMENTS,
        ),
    }
    rows = []
    for name, (sample, flags) in cases.items():
        peer = math.nan
        if peers.is_installed("jax_moseq"):
            peer = peers.time_moseq_sweep(sample.y, sample.dim, sample.states)
        size = ["--dim", sample.dim, "--states", sample.states, "--set=stickiness=1e4"]
        arguments = [save_sample(sample, directory), "--model", name, *flags, *size]
        operations = arithmetic.count_allocentric_flops(sample.y, sample.dim, sample.states)
        rows.append(measure_iteration_row(name, arguments, peer, operations))
    print_table(["One iteration", "1 thread", "All threads", "jax-moseq", "Ratio", "Of rate"], rows)


TIMINGS = {
    "poisson": time_poisson,
    "slds": time_slds,
    "quality": compare_fits,
    "allocentric": time_allocentric,
}
