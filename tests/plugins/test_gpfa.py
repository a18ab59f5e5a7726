import math

import numpy as np
import pytest

GPFA = ["--model", "gpfa"]
compute_log_factorial = np.vectorize(lambda count: math.lgamma(count + 1))


def make_params(time_scales, channel_count=5, seed=0, **overrides):
    random = np.random.default_rng(seed)
    params = {
        "time_scales": np.array(time_scales, float),
        "C": random.standard_normal((channel_count, len(time_scales))),
        "d": random.standard_normal(channel_count),
        "R": random.uniform(0.3, 1, channel_count),
    }
    return params | overrides


def make_count_params(time_scales, channel_count, family="poisson", **overrides):
    params = make_params(time_scales, channel_count, observations=family, **overrides)
    del params["R"]
    return params | {"C": 0.5 * params["C"], "d": 0.3 * params["d"]}


def compute_latent_covariance(time_scales, step_count):
    """Of all latents at all steps, with the latent's index varying fastest."""
    lags = np.subtract.outer(np.arange(step_count), np.arange(step_count))
    return sum(
        np.kron(0.999 * np.exp(-0.5 * (lags / scale) ** 2) + 0.001 * (lags == 0), np.diag(unit))
        for scale, unit in zip(time_scales, np.eye(len(time_scales)), strict=True)
    )


def condition_dense_gaussian(params, y):
    """The log-likelihood of one trial, and the mean and covariance of each step's latents."""
    step_count, dim = len(y), len(params["time_scales"])
    prior = compute_latent_covariance(params["time_scales"], step_count)
    observed = ~np.isnan(y).ravel()
    loadings = np.kron(np.eye(step_count), params["C"])[observed]
    covariance = loadings @ prior @ loadings.T + np.diag(np.tile(params["R"], step_count)[observed])
    residuals = (y - params["d"]).ravel()[observed]
    solved = np.linalg.solve(covariance, np.column_stack([residuals, loadings @ prior]))
    log_det = np.linalg.slogdet(2 * np.pi * covariance)[1]
    posterior = (prior - prior @ loadings.T @ solved[:, 1:]).reshape(step_count, dim, -1, dim)
    means = (solved[:, 1:].T @ residuals).reshape(step_count, dim)
    return -(log_det + residuals @ solved[:, 0]) / 2, means, np.einsum("titj->tij", posterior)


def simulate_trials(latdim, params, step_count, trial_count=1):
    model = latdim.save_model(params, "gpfa")
    latdim.read_output(
        "simulate", model, "--steps", step_count, "--trials", trial_count, "--out", "simulated.npy"
    )
    return np.load(latdim.directory / "simulated.npy").reshape(trial_count, step_count, -1)


def save_trials(latdim, trials):
    rows = np.vstack([np.column_stack([np.full(len(y), k), y]) for k, y in enumerate(trials)])
    header = ",".join(["trial", *(f"y{c}" for c in range(rows.shape[1] - 1))])
    np.savetxt(latdim.directory / "trials.csv", rows, delimiter=",", header=header, comments="")
    return ["trials.csv", "--trial-column", "trial"]


@pytest.mark.parametrize("missing_fraction", [0, 0.15])
@pytest.mark.parametrize(
    ("time_scales", "lengths"),
    [
        ([2, 5], [20, 20, 1, 7, 20]),
        ([0.1, 0.8, 1.6], [150, 33]),
        ([1.7, 12, 3000], [201]),
        ([4.3], [190, 190]),
    ],
)
def test_posterior_matches_a_dense_gaussian(latdim, time_scales, lengths, missing_fraction):
    params = make_params(time_scales, 4)
    y = simulate_trials(latdim, params, max(lengths), len(lengths))
    y[np.random.default_rng(1).random(y.shape) < missing_fraction] = np.nan
    trials = [trial[:length] for trial, length in zip(y, lengths, strict=True)]
    result = latdim("infer", latdim.save_model(params, "gpfa"), *save_trials(latdim, trials))
    total = 0
    for trial, actual in zip(trials, result["trials"], strict=True):
        log_likelihood, means, covariances = condition_dense_gaussian(params, trial)
        total += log_likelihood
        np.testing.assert_allclose(actual["smoothed_means"], means, atol=2e-4)
        np.testing.assert_allclose(actual["smoothed_covariances"], covariances, atol=2e-5)
        imputed = np.where(np.isnan(trial), means @ params["C"].T + params["d"], trial)
        np.testing.assert_allclose(actual["imputed"], imputed, atol=3e-4)
    assert result["log_likelihood"] == pytest.approx(total, abs=1e-3)


def test_forecast_matches_a_dense_gaussian(latdim):
    params = make_params([3, 9])
    y = simulate_trials(latdim, params, 30, 2)
    result = latdim("infer", latdim.save_model(params, "gpfa"), y, "--forecast", 6)
    for trial, actual in zip(y, result["trials"], strict=True):
        extended = np.vstack([trial, np.full((6, 5), np.nan)])
        _, means, covariances = condition_dense_gaussian(params, extended)
        expected = means[30:] @ params["C"].T + params["d"]
        variances = np.einsum("ci,tij,cj->tc", params["C"], covariances[30:], params["C"])
        upper = expected + 1.959964 * np.sqrt(variances + params["R"])
        np.testing.assert_allclose(actual["forecast"], expected, atol=1e-3)
        np.testing.assert_allclose(actual["forecast_upper"], upper, atol=1e-3)


def test_poisson_bound_is_just_below_the_sampled_likelihood(latdim):
    params = make_count_params([2, 6], 8)
    y = simulate_trials(latdim, params, 20)[0]
    bound = latdim("infer", latdim.save_model(params, "gpfa"), y[None])["log_likelihood"]

    prior = compute_latent_covariance(params["time_scales"], 20)
    loadings = np.kron(np.eye(20), params["C"]) @ np.linalg.cholesky(prior)
    offsets, counts, mode = np.tile(params["d"], 20), y.ravel(), np.zeros(40)
    for _ in range(50):
        rates = np.exp(loadings @ mode + offsets)
        precision = np.eye(40) + (loadings.T * rates) @ loadings
        mode += 0.5 * np.linalg.solve(precision, loadings.T @ (counts - rates) - mode)
    root = np.linalg.cholesky(np.linalg.inv(precision))
    draws = np.random.default_rng(0).standard_normal((40_000, 40))
    weights = mode + draws @ root.T
    log_rates = weights @ loadings.T + offsets
    log_ratios = (counts * log_rates - np.exp(log_rates) - compute_log_factorial(counts)).sum(1)
    log_ratios += ((draws**2).sum(1) - (weights**2).sum(1)) / 2 + np.log(np.diag(root)).sum()
    sampled = np.logaddexp.reduce(log_ratios) - np.log(len(draws))
    assert sampled - 0.1 < bound < sampled + 0.005


@pytest.mark.parametrize(("step_count", "trial_count"), [(25, 12), (200, 1)])
@pytest.mark.parametrize("missing_fraction", [0, 0.1])
def test_fit_is_a_maximum_of_the_dense_likelihood(
    latdim, step_count, trial_count, missing_fraction
):
    y = simulate_trials(latdim, make_params([1.2, 6], 4), step_count, trial_count)
    y[np.random.default_rng(1).random(y.shape) < missing_fraction] = np.nan
    result = latdim("fit", y, *GPFA, "--dim", 2, "--tol", 1e-4, "--save-model", "fitted.json")
    fitted = latdim.read_params("fitted.json")

    def compute_likelihood(**changes):
        return sum(condition_dense_gaussian(fitted | changes, trial)[0] for trial in y)

    best = compute_likelihood()
    assert result["log_likelihood"] == pytest.approx(best, abs=2e-3)
    for factors in ([0.99, 1], [1.01, 1], [1, 0.99], [1, 1.01]):
        assert compute_likelihood(time_scales=fitted["time_scales"] * factors) < best
    assert compute_likelihood(C=1.02 * fitted["C"]) < best
    assert compute_likelihood(R=0.98 * fitted["R"]) < best


@pytest.mark.parametrize(
    "params",
    [
        make_params([2, 8], 10),
        make_params([2, 8], 10, observations="student", dof=4),
        make_count_params([2, 8], 20),
        make_count_params([2, 8], 20, "negative-binomial", dispersion=3),
        make_count_params([2, 8], 60, "bernoulli"),
    ],
    ids=lambda params: params.get("observations", "gaussian"),
)
def test_selection_recovers_the_dimension_and_time_scales(latdim, params):
    y = simulate_trials(latdim, params, 30, 40)
    family = f"observations={params.get('observations', 'gaussian')}"
    result = latdim("select", y, *GPFA, "--set", family, "--dims", "1:3")
    assert result["selected"]["dim"] == 2
    np.testing.assert_allclose(sorted(result["summary"]["time_scales"]), [2, 8], rtol=0.25)


@pytest.mark.parametrize("arguments", [["--strategy", "annihilate"], ["--by", "cv"]])
def test_other_searches_find_the_dimension(latdim, arguments):
    y = simulate_trials(latdim, make_params([2, 4, 9], 12), 20, 40)
    assert latdim.select_dim(y, *GPFA, "--dims", "0:5", *arguments) == 3


def test_counts_default_to_poisson_and_are_co_smoothed(latdim):
    y = simulate_trials(latdim, make_count_params([4], 12), 20, 20)
    arguments = ["--dims", "0:1", "--by", "cv", "--save-model", "fitted.json"]
    assert "Co-smoothing" in latdim.read_output("select", y, *GPFA, *arguments)
    assert latdim.read_params("fitted.json")["observations"] == "poisson"


def test_orthonormal_latents_are_the_singular_coordinates(latdim):
    y = simulate_trials(latdim, make_params([2, 4, 9], 8), 20, 30)
    summary = latdim("fit", y, *GPFA, "--dim", 3, "--save-model", "fitted.json")["summary"]
    fitted = latdim.read_params("fitted.json")
    deviations = np.sqrt((fitted["C"] ** 2).sum(axis=1) + fitted["R"])
    np.testing.assert_allclose(summary["loadings"], fitted["C"] / deviations[:, None], atol=1e-9)
    np.testing.assert_allclose(summary["time_scales"], fitted["time_scales"], atol=1e-9)
    left, singular_values, _ = np.linalg.svd(fitted["C"], full_matrices=False)
    basis = np.array(summary["orthonormal_loadings"])
    np.testing.assert_allclose(np.abs(basis.T @ left), np.eye(3), atol=1e-8)
    shares = singular_values**2 / (singular_values**2).sum()
    np.testing.assert_allclose(summary["shared_variance"], shares, atol=1e-9)
    trial = latdim("infer", "fitted.json", y)["trials"][0]
    np.testing.assert_allclose(
        trial["orthonormal_means"] @ basis.T, trial["smoothed_means"] @ fitted["C"].T, atol=1e-8
    )


def test_observation_inputs_are_recovered(latdim):
    y = simulate_trials(latdim, make_params([5], 4), 600)[0]
    inputs = np.random.default_rng(2).normal(3, 2, (600, 1))
    weights = np.array([[1.0], [-2.0], [0.0], [0.5]])
    data = np.hstack([y + inputs @ weights.T, inputs])
    latdim("fit", data, *GPFA, "--dim", 1, "--obs-inputs", 5, "--save-model", "fitted.json")
    np.testing.assert_allclose(latdim.read_params("fitted.json")["D"], weights, atol=0.06)


def test_one_trial_of_100000_steps(latdim):
    y = simulate_trials(latdim, make_params([30], 3), 100_000)
    result = latdim("fit", y, *GPFA, "--dim", 1, "--starts", 1)
    assert result["summary"]["time_scales"] == pytest.approx([30], rel=0.03)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"time_scales": [2, -1]}, "time_scales has the entry -1"),
        ({"time_scales": [2]}, "C"),
        ({"A": np.eye(2)}, "A"),
        ({"R": np.eye(5) + 0.1}, "must be diagonal"),
    ],
)
def test_invalid_parameters_are_named(latdim, changes, message):
    model = latdim.save_model(make_params([2, 5]) | changes, "gpfa")
    assert message in latdim.read_input_error("simulate", model, "--steps", 5, "--json", "-")


def test_fit_agrees_with_elephant_on_reaching_data(latdim, real_data):
    """The expected values are those of Elephant 1.2.1 after its 500 iterations."""
    arguments = ["--bin", "20ms", "--sample-rate", 1000, "--transform", "sqrt", "--dim", 4]
    result = latdim("fit", real_data / "spikes" / "reaching.mat", *GPFA, *arguments)
    time_scales = sorted(result["summary"]["time_scales"])
    assert 0 < result["log_likelihood"] - -77727.526 < 1
    np.testing.assert_allclose(time_scales[:2], [0.08328, 0.12119], rtol=0.005)
    # These exceed a trial's 0.4 s, so the likelihood is nearly flat in them.
    np.testing.assert_allclose(time_scales[2:], [1.142, 1.186], rtol=0.2)
