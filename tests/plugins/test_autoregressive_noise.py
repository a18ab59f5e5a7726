"""Gaussian observations with noise=autoregressive, against a dense joint Gaussian."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from paths import BUILD, ROOT
from scipy import linalg, stats
from systems import make_rotation

AUTOREGRESSIVE = ["--model=gaussian-lds", "--set=noise=autoregressive"]


def make_system(channel_count):
    """Stationary, with two latents of unit variance."""
    random = np.random.default_rng(0)
    return {
        "x0": np.zeros(2),
        "P0": np.eye(2),
        "A": make_rotation(0.9, 0.4),
        "Q": 0.19 * np.eye(2),
        "C": random.standard_normal((channel_count, 2)),
        "d": random.standard_normal(channel_count),
        "R": random.uniform(0.3, 1, channel_count),
        "noise_autocorrelation": np.linspace(-0.5, 0.9, channel_count),
    }


def compute_dense_covariances(params, step_count):
    """Cov(x), Cov(x, y) and Cov(y) over all steps."""
    lagged = [np.linalg.matrix_power(params["A"], lag) for lag in range(step_count)]
    steps = range(step_count)
    states = np.block(
        [[lagged[i - j] if i >= j else lagged[j - i].T for j in steps] for i in steps]
    )
    loadings = np.kron(np.eye(step_count), params["C"])
    outputs = loadings @ states @ loadings.T
    channel_count = len(params["R"])
    for c, coefficient in enumerate(params["noise_autocorrelation"]):
        noise = linalg.toeplitz(coefficient ** np.arange(step_count)) / (1 - coefficient**2)
        outputs[c::channel_count, c::channel_count] += params["R"][c] * noise
    return states, states @ loadings.T, outputs


@pytest.mark.parametrize("has_gaps", [False, True])
def test_inference_matches_a_dense_joint_gaussian(latdim, has_gaps):
    step_count = 150  # Long enough to be smoothed in chunks.
    random = np.random.default_rng(1)
    params = make_system(3) | {"D": random.standard_normal((3, 1))}
    y, v = random.standard_normal((step_count, 3)), random.standard_normal((step_count, 1))
    if has_gaps:
        y[:6, 0] = y[20:23] = y[40:42, 1] = y[50::7, 2] = y[-1, 0] = np.nan
    observed = ~np.isnan(y).ravel()
    errors = (y - params["d"] - v @ params["D"].T).ravel()[observed]
    states, cross, outputs = compute_dense_covariances(params, step_count)
    outputs, cross = outputs[np.ix_(observed, observed)], cross[:, observed]
    gain = np.linalg.solve(outputs, cross.T).T
    covariance = states - gain @ cross.T

    result = latdim("infer", latdim.save_model(params), np.hstack([y, v]), "--obs-inputs", 4)
    trial = result["trials"][0]
    expected = stats.multivariate_normal(cov=outputs).logpdf(errors)
    assert result["log_likelihood"] == pytest.approx(expected, abs=1e-8)
    entropy = stats.multivariate_normal(cov=covariance).entropy()
    assert result["entropy"] == pytest.approx(entropy, abs=1e-8)
    assert result["joint_log_likelihood"] == pytest.approx(
        expected - entropy + step_count, abs=1e-7
    )
    assert_allclose(np.ravel(trial["smoothed_means"]), gain @ errors, atol=1e-9)
    blocks = covariance.reshape(step_count, 2, step_count, 2).transpose(0, 2, 1, 3)
    steps = np.arange(step_count)
    assert_allclose(trial["smoothed_covariances"], blocks[steps, steps], atol=1e-9)
    assert_allclose(trial["lag_one_covariances"], blocks[steps[1:], steps[:-1]], atol=1e-9)


def test_forecast_matches_a_dense_joint_gaussian(latdim):
    params = make_system(3)
    y = np.random.default_rng(1).standard_normal((20, 3))
    outputs = compute_dense_covariances(params, 24)[2]
    gain = np.linalg.solve(outputs[:60, :60], outputs[:60, 60:]).T
    means = (gain @ (y - params["d"]).ravel()).reshape(4, 3) + params["d"]
    deviations = np.sqrt(np.diag(outputs[60:, 60:] - gain @ outputs[:60, 60:])).reshape(4, 3)
    trial = latdim("infer", latdim.save_model(params), y, "--forecast", 4)["trials"][0]
    assert_allclose(trial["forecast"], means, atol=1e-9)
    assert_allclose(trial["forecast_upper"], means + stats.norm.ppf(0.975) * deviations, atol=1e-9)


def test_simulation_has_the_dense_covariance(latdim):
    params = make_system(3)
    latdim.read_output(
        "simulate", latdim.save_model(params), "--steps", 3, "--trials", 20000, "--out", "y.npy"
    )
    y = np.load(latdim.directory / "y.npy").reshape(20000, 9)
    expected = compute_dense_covariances(params, 3)[2]
    scale = np.sqrt(np.outer(np.diag(expected), np.diag(expected)))
    assert_allclose(np.cov(y.T) / scale, expected / scale, atol=0.04)


@pytest.mark.parametrize("missing_fraction", [0, 0.02])
def test_selection_recovers_the_model_and_saves_it(latdim, missing_fraction):
    params = make_system(8)
    latdim.read_output("simulate", latdim.save_model(params), "--steps", 800, "--out", "y.npy")
    y = np.load(latdim.directory / "y.npy")
    y[np.random.default_rng(0).random(y.shape) < missing_fraction] = np.nan
    result = latdim("select", y, *AUTOREGRESSIVE, "--dims=0:3", "--save-model", "m.json")
    assert result["selected"]["dim"] == 2
    assert result["summary"]["whiteness"]["white"]
    saved = latdim.read_params("m.json")
    assert_allclose(saved["noise_autocorrelation"], params["noise_autocorrelation"], atol=0.15)
    fitted = result["candidates"][2]["log_likelihood"]
    assert latdim("infer", "m.json", y)["log_likelihood"] == pytest.approx(fitted, abs=1e-4)


def test_one_factor_under_autoregressive_noise(latdim):
    assert latdim.select_dim(ROOT / "tests" / "plugins" / "ar_errors.csv", *AUTOREGRESSIVE) == 1


def test_conformance(latdim):
    file = min((BUILD / "lib" / "latdim" / "plugins").glob("gaussian-lds.*so"), key=str)
    checks = latdim("plugins", "check", file, "--set=noise=autoregressive")["checks"]
    assert [check for check in checks if check["status"] == "failed"] == []


def test_a_unit_root_is_rejected(latdim):
    model = latdim.save_model(make_system(3) | {"noise_autocorrelation": 1})
    assert "noise_autocorrelation has the entry 1" in latdim.read_input_error(
        "infer", model, np.eye(3)
    )
