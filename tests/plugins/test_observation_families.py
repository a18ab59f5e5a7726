"""Student-t, negative-binomial and Bernoulli observations, against SciPy and quadrature."""

import json

import numpy as np
import pytest
from paths import BUILD
from scipy import special, stats
from systems import rotation, with_gaps

FAMILIES = ["student", "negative-binomial", "bernoulli"]
pytestmark = pytest.mark.parametrize("family", FAMILIES)


def make_system(family, dim, channel_count):
    """Stationary, with unit state variance."""
    random = np.random.default_rng(0)
    a = rotation(0.9, 0.4)[:dim, :dim]
    scale = 0.5 if family == "negative-binomial" else 1
    params = {
        "observations": family,
        "x0": np.zeros(dim),
        "P0": np.eye(dim),
        "A": a,
        "Q": np.eye(dim) - a @ a.T,
        "C": scale * random.standard_normal((channel_count, dim)),
        "d": random.uniform(-0.5, 1, channel_count),
    }
    if family == "student":
        params["R"] = random.uniform(0.3, 1, channel_count)
        params["dof"] = random.uniform(3, 6, channel_count)
    if family == "negative-binomial":
        params["dispersion"] = random.uniform(0.2, 1, channel_count)
    return params


def make_switching_system(params, angles):
    state = {key: value for key, value in params.items() if key != "observations"}
    return {
        "observations": params["observations"],
        "initial_probs": np.full(2, 0.5),
        "transition_matrix": 0.96 * np.eye(2) + 0.02,
        "states": [state | {"A": rotation(0.9, angle)} for angle in angles],
    }


def get_distribution(params, predictor):
    if params["observations"] == "student":
        return stats.t(params["dof"], predictor, np.sqrt(params["R"]))
    if params["observations"] == "bernoulli":
        return stats.bernoulli(special.expit(predictor))
    dispersion = params["dispersion"]
    return stats.nbinom(1 / dispersion, 1 / (1 + dispersion * np.exp(predictor)))


def compute_log_densities(params, predictor, y):
    """Summed over the last axis, with NaN for a missing entry."""
    distribution = get_distribution(params, predictor)
    is_real = params["observations"] == "student"
    values = (distribution.logpdf if is_real else distribution.logpmf)(np.nan_to_num(y))
    return np.where(np.isnan(y), 0, values).sum(axis=-1)


def run_grid_smoother(params, y):
    """The exact log-likelihood and posterior means of a one-dimensional model, by quadrature."""
    grid, spacing = np.linspace(-7, 7, 561, retstep=True)
    transitions = spacing * stats.norm.pdf(
        grid, params["A"][0, 0] * grid[:, None], np.sqrt(params["Q"][0, 0])
    )
    predictor = np.outer(grid, params["C"]) + params["d"]
    likelihoods = np.exp(compute_log_densities(params, predictor, y[:, None]))
    predicted, filtered, log_likelihood = spacing * stats.norm.pdf(grid), [], 0.0
    for likelihood in likelihoods:
        log_likelihood += np.log(predicted @ likelihood)
        filtered.append(predicted * likelihood / (predicted @ likelihood))
        predicted = filtered[-1] @ transitions
    backward, means = np.ones_like(grid), []
    for forward, likelihood in zip(filtered[::-1], likelihoods[::-1], strict=True):
        means.append(forward * backward @ grid / (forward @ backward))
        backward = transitions @ (backward * likelihood)
        backward /= backward.max()
    return log_likelihood, np.array(means[::-1])


def simulate_trials(latdim, params, step_count, trial_count=1, model="gaussian-lds"):
    command = ["simulate", latdim.model(params, model), "--steps", step_count]
    trials = latdim(*command, "--trials", trial_count)["trials"]
    return tuple(np.array([trial[name] for trial in trials]) for name in ("observations", "states"))


def test_joint_likelihood_matches_scipy(latdim, family):
    params = make_system(family, 1, 5)
    if family == "negative-binomial":
        params["d"][0] = 6  # Large counts take a different code path.
    (y,), (x,) = simulate_trials(latdim, params, 50)
    y = with_gaps(y, 0.2)
    result = latdim("infer", latdim.model(params), y, "--path", x, "--set=particles=8")
    expected = compute_log_densities(params, x @ params["C"].T + params["d"], y).sum()
    expected += stats.norm.logpdf(x[0, 0])
    expected += stats.norm.logpdf(x[1:], params["A"] * x[:-1], np.sqrt(params["Q"])).sum()
    assert result["joint_log_likelihood"] == pytest.approx(expected, abs=1e-7)


def test_likelihood_and_posterior_match_quadrature(latdim, family):
    params = make_system(family, 1, 8)
    y = with_gaps(simulate_trials(latdim, params, 100)[0][0], 0.1)
    expected, means = run_grid_smoother(params, y)
    result = latdim("infer", latdim.model(params), y, "--set=particles=8000")
    assert result["elbo"] < expected
    # The correction must remove most of the bound's error.
    assert abs(result["log_likelihood"] - expected) < 0.3 * (expected - result["elbo"])
    error = result["sampled_standard_error"]
    assert abs(result["sampled_log_likelihood"] - expected) < 4 * error < 1
    name = "smoothed_means" if family == "student" else "posterior_means"
    assert np.abs(np.ravel(result["trials"][0][name]) - means).mean() < 0.03


def test_simulation_has_the_distribution_of_scipy(latdim, family):
    params = make_system(family, 1, 3)
    (y,), (x,) = simulate_trials(latdim, params, 4000)
    distribution = get_distribution(params, x @ params["C"].T + params["d"])
    # The randomized probability integral transform is uniform for discrete values too.
    uniform = distribution.cdf(y)
    if family != "student":
        uniform -= np.random.default_rng(0).random(y.shape) * distribution.pmf(y)
    assert stats.kstest(uniform.ravel(), "uniform").pvalue > 1e-3


def test_selection_recovers_the_model_and_saves_it(latdim, family):
    params = make_system(family, 2, 12)
    y = with_gaps(simulate_trials(latdim, params, 150, 8)[0], 0.05)
    options = ["--model=gaussian-lds", f"--set=observations={family}", "--set=particles=64"]
    result = latdim("select", y, *options, "--dims=0:3", "--save-model", "m.json")
    assert result["selected"]["dim"] == 2
    assert result["likelihood"]["measure"] == ("density" if family == "student" else "mass")
    fitted = result["candidates"][2]["log_likelihood"]
    inferred = latdim("infer", "m.json", y, "--set=particles=8", "--forecast", 3)
    assert inferred["log_likelihood"] == pytest.approx(fitted, abs=0.01)
    trial = inferred["trials"][0]
    assert np.less(trial["forecast_lower"], trial["forecast_upper"]).all()
    assert np.isfinite(trial["imputed"]).all()
    saved = latdim.params("m.json")
    for name in {"dof", "dispersion"} & params.keys():
        # The Student-t bound biases `dof` upwards, as docs/models.md says.
        lower, upper = (1, 1.5) if name == "dof" else (0.8, 1.25)
        assert lower < np.median(saved[name] / params[name]) < upper
    resumed = latdim("fit", y, "--from", "m.json", "--set=particles=8")
    assert resumed["log_likelihood"] == pytest.approx(fitted, abs=0.5)


def test_both_linear_plugins_are_the_same_model(latdim, family):
    y, _ = simulate_trials(latdim, make_system(family, 2, 6), 200)
    options = ["--dim=1", f"--set=observations={family}", "--set=particles=8", "--max-iter=10"]
    first, second = (
        latdim("fit", y, f"--model={m}-lds", *options) for m in ("gaussian", "poisson")
    )
    assert first["trace"] == second["trace"]


def test_identical_switching_states_equal_the_linear_model(latdim, family):
    params = make_system(family, 2, 6)
    y = with_gaps(simulate_trials(latdim, params, 80, 2)[0], 0.1)
    expected = latdim("infer", latdim.model(params), y, "--set=particles=8")
    actual = latdim("infer", latdim.model(make_switching_system(params, [0.4, 0.4]), "slds"), y)
    assert actual["log_likelihood"] == pytest.approx(expected["log_likelihood"], abs=0.05)
    for name in {"imputed", "rates"} & expected["trials"][1].keys():
        np.testing.assert_allclose(
            actual["trials"][1][name], expected["trials"][1][name], atol=0.02
        )


@pytest.mark.parametrize("emissions", ["shared", "per-state"])
def test_switching_selection_finds_the_states(latdim, family, emissions):
    params = make_switching_system(make_system(family, 2, 16), [0.1, 1.2])
    if emissions == "per-state":
        params["states"][1]["d"] = params["states"][1]["d"] + np.linspace(-2, 2, 16)
    y, _ = simulate_trials(latdim, params, 300, 3, "slds")
    options = ["--model=slds", f"--set=observations={family}", f"--set=emissions={emissions}"]
    result = latdim("select", y, *options, "--dims=2", "--states=1:3", "--save-model", "m.json")
    assert result["selected"]["states"] == 2
    assert json.loads((latdim.folder / "m.json").read_text())["params"]["observations"] == family
    assert latdim("infer", "m.json", y)["log_likelihood"] == pytest.approx(
        result["candidates"][1]["log_likelihood"], abs=0.05
    )


@pytest.mark.parametrize("plugin", ["gaussian-lds", "slds"])
def test_conformance(latdim, family, plugin):
    file = min((BUILD / "lib" / "latdim" / "plugins").glob(f"{plugin}.*so"), key=str)
    checks = latdim("plugins", "check", file, f"--set=observations={family}", "--timeout=600")[
        "checks"
    ]
    assert [check for check in checks if check["status"] == "failed"] == []


def test_invalid_options_and_parameters_are_rejected(latdim, family):
    params = make_system(family, 1, 4)
    (y,), _ = simulate_trials(latdim, params, 60)
    command = ["fit", "--dim=1", "--model=gaussian-lds", f"--set=observations={family}"]
    assert f"noise=full cannot be used with observations={family}" in latdim.refusal(
        *command, y, "--set=noise=full"
    )
    for name in {"dof", "dispersion"} & params.keys():
        message = latdim.refusal("infer", latdim.model(params | {name: -1}), y)
        assert f"parameter {name} has the entry -1" in message
    if family != "student":
        y[6, 2] = 2 if family == "bernoulli" else 0.5
        assert f"channel '3' is {y[6, 2]:g} at step 7 of trial 1" in latdim.refusal(*command, y)
