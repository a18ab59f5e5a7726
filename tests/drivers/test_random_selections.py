"""Small selections with random models, shapes, options, gaps and scales.

LATDIM_RANDOM_CASES=FIRST:LAST,... runs other seeds, or more of them.
"""

import itertools
import json
import os
import re

import numpy as np
import pytest

# Seeds from this one on draw from MORE_OPTIONS.
SECOND_SERIES = 10_000
RANGES = os.environ.get("LATDIM_RANDOM_CASES", "0:47,10000:10023")
SEEDS = {
    seed
    for first, last in (map(int, part.split(":")) for part in RANGES.split(","))
    for seed in range(first, last + 1)
}
# Rare cases: too few values, a trial of one step, diverging rates, nearly noiseless switching.
REGRESSION_SEEDS = {384, 817, 945, 2234, 2834, 2679}
# Nearly degenerate fits with gaps.
REGRESSION_SEEDS |= {329, 2853, 4254, 4283, 7488, 8130, 8238, 9356, 9846}
# Rounding in nearly noiseless channels, unstable states in a gap, and overshooting Newton steps.
REGRESSION_SEEDS |= {1830, 10242, 10340, 10346, 10704, 10776, 11365, 12572, 13538, 14006, 14882}
# Floors on P0, Q and R, a nearly singular R with gaps, and rates with huge posterior variances.
REGRESSION_SEEDS |= {1609, 2396, 4710, 5571, 9777, 12164, 17150}
OPTIONS = {
    "gaussian-lds": {
        "noise": ["diagonal", "full", "isotropic"],
        "initial": ["estimated", "free"],
        "stable": ["true"],
    },
    "ppca": {"method": ["em"]},
    "poisson-lds": {
        "posterior": ["laplace"],
        "initial": ["estimated", "free"],
        "newton_max_iter": [2],
    },
    "slds": {"emissions": ["per-state"], "stickiness": [1e3], "initial": ["estimated", "free"]},
    "allo-dynamics": {"stickiness": [0, 1e9]},
    "allo-keypoint-slds": {"location": ["blind"], "loadings": ["pca"], "dof": [2]},
}
MORE_OPTIONS = {
    "gpfa": {"observations": ["poisson"]},
    "hmm": {"observations": ["student", "poisson"], "lags": [1], "transitions": ["recurrent"]},
    "slds": {"transitions": ["recurrent"], "emissions": ["per-state"]},
    "fa": {},
    "auto": {},
    "gaussian-lds": {"observations": ["student"], "delay": [3]},
}


def simulate_signal(random, shape):
    """Noise, a slow or wandering mixture, or one that jumps, at some ratio to the noise."""
    x = random.standard_normal((*shape[:2], 2))
    pole = random.choice([0, 0.9, 1])
    for t in range(1, shape[1]):
        x[:, t] = pole * x[:, t - 1] + 0.4 * x[:, t]
    x[:, shape[1] // 2 :] += random.choice([0, 3])
    return x @ random.standard_normal((2, shape[2])) + random.choice(
        [0.01, 0.3, 3]
    ) * random.standard_normal(shape)


def create_random_case(latdim, seed):
    random = np.random.default_rng(seed)
    options = OPTIONS if seed < SECOND_SERIES else MORE_OPTIONS
    model = list(options)[seed % len(options)]
    trials, steps = int(random.choice([1, 1, 3, 12])), int(random.choice([2, 5, 30, 120]))
    flags = [
        f"--set={key}={random.choice(values)}"
        for key, values in options[model].items()
        if random.random() < 0.3
    ]
    channels = {"allo-dynamics": 3, "allo-keypoint-slds": 2 * random.integers(2, 6)}.get(
        model, random.integers(1, 8)
    )
    y = simulate_signal(random, (trials, steps, channels))
    names = [f"c{c}" for c in range(channels)]
    scale = 10.0 ** random.integers(-6, 7)
    has_counts = model == "poisson-lds" or "--set=observations=poisson" in flags
    if has_counts or (model == "slds" and random.random() < 0.4):
        y = random.poisson(np.exp(np.clip(0.5 * y, -4, 4) + random.choice([-3, 0, 6]))).astype(
            float
        )
        flags += ["--set=observations=poisson"] * (model == "slds")
    elif model == "allo-dynamics":
        y, names = y.cumsum(axis=1) * [scale, scale, 0.1], ["x", "y", "heading_rad"]
    elif model == "allo-keypoint-slds":
        y = scale * (y + 10 * random.standard_normal(channels))
        names = [f"p{c // 2}_{'xy'[c % 2]}" for c in range(channels)]
        flags += ["--front=p0", "--back=p1"]
    else:
        y = scale * (y + random.choice([0, 1e3]))
    if random.random() < 0.2:
        y[:, steps // 3 : 2 * steps // 3] = y[:, steps // 3, None]
    y[random.random(y.shape) < random.choice([0, 0, 0.05, 0.4])] = np.nan
    if random.random() < 0.2:
        y[0, steps // 4 : steps // 2] = np.nan
    if model.endswith("lds") and not model.startswith("allo") and random.random() < 0.25:
        y, names = np.dstack([y, random.standard_normal((trials, steps, 1))]), [*names, "u"]
        flags.append("--inputs=u")
    rows = np.column_stack([np.repeat(np.arange(trials), steps), np.concatenate(y)])
    np.savetxt(
        latdim.directory / "y.csv",
        rows[: len(rows) - random.integers(steps) * (trials > 1)],
        delimiter=",",
        header=",".join(["trial", *names]),
        comments="",
    )
    flags += ["--dims=0:3"] * (model not in ("allo-dynamics", "hmm"))
    flags += ["--states=1:3"] * (model in ("slds", "hmm") or "allo" in model)
    flags += ["--strategy=annihilate"] * (random.random() < 0.3)
    flags += ["--criteria=cv,fia", "--set=folds=2"] * (random.random() < 0.08)
    flags += ["--bootstrap=2"] * (random.random() < 0.03)
    if model in ("gaussian-lds", "poisson-lds") and random.random() < 0.1:
        flags.append('--set=prior.Q={"scale": 0.1, "dof": 6}')
    return ["y.csv", "--trial-column=trial", "--model", model, "--max-iter=200", *flags]


@pytest.mark.parametrize("seed", sorted(SEEDS | REGRESSION_SEEDS))
def test_random_selection_is_rejected_or_its_saved_model_reproduces_the_likelihood(latdim, seed):
    case = create_random_case(latdim, seed)
    process = latdim.run("select", *case, "--json=-", "--save-model=m.json")
    assert process.returncode in (0, 2), process.stderr
    if process.returncode == 2:
        assert process.stderr.startswith("latdim: ")
        return
    result = json.loads(process.stdout)
    scored = [c for c in result["candidates"] if "error" not in c]
    assert all(np.isfinite([c["log_likelihood"], *c["scores"].values()]).all() for c in scored)
    if result["likelihood"]["measure"] == "mass":
        assert max(c["log_likelihood"] for c in scored) <= 0
    options = result["model_options"]
    is_exact_em = "observations" not in options and "auto" not in case
    if result["model"] in ("gaussian-lds", "ppca") and is_exact_em:
        fit_arguments = [
            f for f in case if not re.match("--(dims|strategy|criteria|boot|set=folds)", f)
        ]
        noise = [f"--set=noise={options['noise']}"] if "noise" in options else []
        refit = latdim.run(
            "fit", *fit_arguments, *noise, f"--dim={result['selected']['dim']}", "--json=-"
        )
        assert refit.returncode == 0 or "unbounded" in refit.stderr, refit.stderr
        trace = np.array(json.loads(refit.stdout)["trace"] if refit.stdout else [])
        assert (np.diff(trace) >= -1e-3 - 1e-6 * np.abs(trace[1:])).all()
    is_nested = is_exact_em and not (options.get("stable") or "prior.Q" in options)
    if result["model"] == "gaussian-lds" and is_nested:
        for smaller, larger in itertools.pairwise(scored):
            if smaller["options"] == larger["options"]:
                assert larger["log_likelihood"] >= smaller["log_likelihood"] - 1e-6 * abs(
                    smaller["log_likelihood"]
                )
    picked = next(
        c
        for c in scored
        if all(c[key] == result["selected"][key] for key in ("dim", "states", "options"))
    )
    assert picked["stopped"] != "roughly converged"
    inference = latdim(
        "infer", "m.json", "y.csv", *["--set=particles=8"] * (result["model"] == "poisson-lds")
    )
    if options.get("posterior") == "laplace":
        inference["log_likelihood"] = inference["laplace_log_likelihood"]
    assert inference["log_likelihood"] == pytest.approx(
        picked["log_likelihood"], rel=1e-4, abs=0.05
    )
