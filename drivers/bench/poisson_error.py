"""How far each estimate of the Poisson likelihood is from importance sampling, by dimension."""

from __future__ import annotations

import tempfile
from pathlib import Path

import numpy as np
from count_families import simulate_spikes
from program import print_table, run_latdim, save_sample

ESTIMATES = ["laplace_log_likelihood", "elbo", "log_likelihood"]


def main() -> None:
    random = np.random.default_rng(0)
    sample = simulate_spikes(random, 0.4 * random.standard_normal((40, 4)), (0.02, 0.2), 30, 100)
    rows = []
    with tempfile.TemporaryDirectory() as name:
        data, model = save_sample(sample, Path(name)), Path(name) / "model.json"
        for dim in range(1, 8):
            run_latdim("fit", data, "--model=poisson-lds", "--dim", dim, "--save-model", model)
            result = run_latdim("infer", model, data, "--set=particles=1000")
            errors = [result[key] - result["sampled_log_likelihood"] for key in ESTIMATES]
            errors.append(result["sampled_standard_error"])
            rows.append([str(dim), *(f"{error:.1f}" for error in errors)])
    print_table(["Dimension", "Laplace", "Bound", "Corrected", "Standard error"], rows)


if __name__ == "__main__":
    main()
