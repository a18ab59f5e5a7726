"""Times a whole GPFA selection against Elephant's GPFA under cross-validation."""

from __future__ import annotations

import contextlib
import io
import resource
import time
from pathlib import Path

import numpy as np
import peers
from families import Array, Sample
from gpfa_families import draw_counts
from program import print_table, run_latdim, save_sample

MAX_DIM = 6
FOLD_COUNT = 5


def make_workload() -> Sample:
    """Counts of 3 dimensions: 50 units, and 100 trials of 20 bins."""
    random = np.random.default_rng(0)
    return draw_counts(random, 0.4 * random.standard_normal((50, 3)), (0.2, 2), 100, 20)


def score_elephant_fold(train: Array, test: Array, dim: int) -> float:
    """The functions behind `GPFA.fit` and `GPFA.score`, so that binning is not timed."""
    from elephant.gpfa import gpfa_core

    def convert_trials(trials: Array) -> Array:
        records = [(len(trial), trial.T) for trial in trials]
        return np.array(records, dtype=[("T", int), ("y", object)])

    with contextlib.redirect_stdout(io.StringIO()):
        params, _ = gpfa_core.fit(convert_trials(train), x_dim=dim)
    return float(gpfa_core.exact_inference_with_ll(convert_trials(test), params)[1])


def run_elephant_selection(y: Array) -> tuple[int, float]:
    """The dimension with the best held-out likelihood, and the CPU seconds that it took."""
    start_time = time.process_time()
    folds = np.arange(len(y)) % FOLD_COUNT
    scores = {
        dim: sum(score_elephant_fold(y[folds != k], y[folds == k], dim) for k in range(FOLD_COUNT))
        for dim in range(1, MAX_DIM + 1)
    }
    return max(scores, key=scores.__getitem__), time.process_time() - start_time


def run_own_selection(file: Path, *arguments: str) -> tuple[int, float]:
    def get_child_seconds() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    start_time = get_child_seconds()
    result = run_latdim(
        "select", file, "--model=gpfa", f"--dims=1:{MAX_DIM}", "--threads=1", *arguments
    )
    return result["selected"]["dim"], get_child_seconds() - start_time


def time_gpfa_selections(directory: Path) -> None:
    sample = make_workload()
    file = save_sample(sample, directory)
    gaussian = ["--transform=sqrt", "--set=observations=gaussian"]
    results = {
        "Square roots, `cv`": run_own_selection(file, *gaussian, "--by=cv"),
        "Square roots, `edge`": run_own_selection(file, *gaussian),
        "Poisson, `cv`": run_own_selection(file, "--by=cv"),
        "Poisson, `edge`": run_own_selection(file),
    }
    peer_seconds = None
    if peers.is_installed("elephant"):
        results["Elephant"] = run_elephant_selection(np.sqrt(sample.y))
        peer_seconds = results["Elephant"][1]
    else:
        print("elephant is not installed, so it is skipped.\n")
    rows = [
        [
            name,
            str(dim),
            f"{seconds:.3g} s",
            f"{peer_seconds / seconds:.0f}x" if peer_seconds else "",
        ]
        for name, (dim, seconds) in results.items()
    ]
    print_table(["GPFA selection", "Dimension", "CPU time", "Ratio"], rows)
