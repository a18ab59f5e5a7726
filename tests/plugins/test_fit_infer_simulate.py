"""Fitting, inference and simulation with a model of known size."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from systems import (
    add_gaps,
    compute_log_density,
    make_rotation,
    make_system,
    run_kalman_filter,
    simulate_recording,
    simulate_system,
)


def test_filtering_joint_likelihood_and_entropy(latdim):
    params = make_system(dim=2, channels=3)
    y = add_gaps(simulate_system(params, 15), 0.2)
    result = latdim("infer", latdim.save_model(params), y)
    trial = {key: np.array(value) for key, value in result["trials"][0].items()}
    marginal, means, covariances = run_kalman_filter(params, y)
    assert result["log_likelihood"] == result["elbo"] == pytest.approx(marginal)
    assert_allclose(trial["filtered_means"], means, atol=1e-10)
    assert_allclose(trial["filtered_covariances"], covariances, atol=1e-10)

    x, covariances = trial["smoothed_means"], trial["smoothed_covariances"]
    joint = compute_log_density(x[0], params["x0"], params["P0"])
    entropy = np.linalg.slogdet(2 * np.pi * np.e * covariances[0])[1] / 2
    for t, lagged in enumerate(trial["lag_one_covariances"]):
        joint += compute_log_density(x[t + 1], params["A"] @ x[t], params["Q"])
        given_last = covariances[t + 1] - lagged @ np.linalg.solve(covariances[t], lagged.T)
        entropy += np.linalg.slogdet(2 * np.pi * np.e * given_last)[1] / 2
    predicted = x @ params["C"].T + params["d"]
    joint -= np.nansum((y - predicted) ** 2 / 0.5 + np.log(2 * np.pi * 0.5)) / 2
    assert (result["joint_log_likelihood"], result["entropy"]) == pytest.approx((joint, entropy))
    at_path = latdim("infer", latdim.save_model(params), y, "--path", x)
    assert at_path["joint_log_likelihood"] == pytest.approx(joint)

    gaps = np.isnan(y)
    deviations = np.sqrt(np.einsum("ci,tij,cj->tc", params["C"], covariances, params["C"]) + 0.5)
    assert_allclose(trial["imputed"], np.where(gaps, predicted, y), atol=1e-10)
    assert_allclose(trial["imputed_upper"] - trial["imputed"], 1.959964 * deviations * gaps, 1e-6)


def test_a_forecast_is_the_imputation_of_empty_rows(latdim):
    model, y = latdim.save_model(make_system()), simulate_recording(50)
    forecast = latdim("infer", model, y, "--forecast", 6, "--level", 0.8)["trials"][0]
    padded = np.vstack([y, np.full((6, 6), np.nan)])
    imputed = latdim("infer", model, padded, "--level", 0.8)["trials"][0]
    for end in ("", "_lower", "_upper"):
        assert_allclose(forecast[f"forecast{end}"], imputed[f"imputed{end}"][50:], atol=1e-9)


def test_infer_writes_npy_and_csv(latdim):
    command = [
        "infer",
        latdim.save_model(make_system()),
        latdim.save_argument(simulate_recording(40).reshape(2, 20, 6)),
    ]
    expected = np.array([trial["smoothed_means"] for trial in latdim(*command)["trials"]])
    latdim.read_output(*command, "--out", "x.npy")
    latdim.read_output(*command, "--out", "x.csv")
    assert_allclose(np.load(latdim.directory / "x.npy"), expected)
    table = np.loadtxt(latdim.directory / "x.csv", delimiter=",", skiprows=1)
    assert_allclose(table, np.column_stack([np.repeat([1, 2], 20), expected.reshape(40, 3)]))


def test_ppca_with_gaps_has_the_exact_likelihood(latdim):
    y = add_gaps(simulate_recording(80, dim=2), 0.2)
    result = latdim("fit", y, "--model", "ppca", "--dim", 2, "--save-model", "m.json")
    params = latdim.read_params("m.json")
    covariance = params["W"] @ params["W"].T + params["sigma2"] * np.eye(6)
    expected = sum(
        compute_log_density(row[seen], params["mean"][seen], covariance[np.ix_(seen, seen)])
        for row, seen in zip(y, ~np.isnan(y), strict=True)
    )
    assert result["log_likelihood"] == pytest.approx(expected)


def test_fits_from_different_starts_share_a_basis(latdim):
    y = latdim.save_argument(simulate_recording(1000))
    options = ["--set", "noise=diagonal", "--tol", 1e-7, "--sample-rate", 50]
    result = latdim("fit", y, "--dim", 3, *options, "--save-model", "a.json")
    latdim(
        "select", y, "--dims", "3:5", "--strategy", "annihilate", *options, "--save-model", "b.json"
    )
    for key, values in latdim.read_params("a.json").items():
        assert_allclose(latdim.read_params("b.json")[key], values, atol=2e-3)
    shares = result["summary"]["variance_explained"]
    assert shares == sorted(shares, reverse=True)
    slowest = result["summary"]["poles"][0]
    assert slowest["frequency"] == pytest.approx(0.4 / (2 * np.pi) * 50, rel=0.1)
    assert slowest["time_constant"] == pytest.approx(-1 / 50 / np.log(0.93), rel=0.3)


@pytest.mark.parametrize("noise", ["full", "diagonal", "isotropic"])
def test_a_resumed_fit_continues_the_trace(latdim, noise):
    y = latdim.save_argument(simulate_recording())
    plain = ["--plain-em", "--starts", 1, "--tol", 0, "--max-iter"]
    start = ["fit", y, "--dim", 3, "--set", f"noise={noise}"]
    whole = latdim(*start, *plain, 8)
    latdim(*start, "--save-model", "half.json", *plain, 4)
    resumed = latdim("fit", y, "--from", "half.json", *plain, 4)
    assert resumed["trace"] == pytest.approx(whole["trace"][4:], abs=1e-6)
    assert (resumed["options"], resumed["parameters"]) == (whole["options"], whole["parameters"])


def test_a_resumed_stationary_fit_can_fix_b_and_p0(latdim):
    y = latdim.save_argument(simulate_recording())
    first = latdim("fit", y, "--dim", 3, "--save-model", "a.json")
    second = latdim("fit", y, "--from", "a.json", "--set", "fixed=b,P0", "--save-model", "b.json")
    assert [fit["model_options"]["initial"] for fit in (first, second)] == ["stationary", "free"]
    assert second["log_likelihood"] >= first["log_likelihood"]
    assert (latdim.read_params("a.json")["P0"] == latdim.read_params("b.json")["P0"]).all()


def test_map_fit_of_a_model_without_states_has_its_closed_form(latdim):
    y = 3 * simulate_recording(30, channels=2) + 10
    priors = {
        "prior.R": {"scale": [[2, 0.5], [0.5, 1]], "dof": 5},
        "prior.observation": {"mean": [[1], [2]], "precision": 4},
    }
    flags = [word for key in priors for word in ("--set", f"{key}={json.dumps(priors[key])}")]
    result = latdim("fit", y, "--dim", 0, "--set", "noise=full", *flags, "--save-model", "m.json")
    mean = (y.sum(axis=0) + 4 * np.array([1, 2])) / 34
    deviation = mean - np.array([1, 2])
    scatter = (
        (y - mean).T @ (y - mean) + 4 * np.outer(deviation, deviation) + priors["prior.R"]["scale"]
    )
    noise = scatter / (30 + 5 + 2 + 1 + 1)
    assert_allclose(latdim.read_params("m.json")["d"], mean, rtol=1e-5)
    assert_allclose(latdim.read_params("m.json")["R"], noise, rtol=1e-4)
    unpenalised = sum(compute_log_density(row, mean, noise) for row in y)
    assert result["log_likelihood"] == pytest.approx(unpenalised, abs=1e-2)


def test_fixed_groups_are_kept_and_not_counted(latdim):
    params = {**make_system(dim=2, channels=2, noise=0.1), "C": np.eye(2), "d": np.zeros(2)}
    fixed_options = ["--set", "fixed.C=1", "--set", "fixed.d=0", "--set", "fixed.R=0.1"]
    result = latdim(
        "fit", simulate_system(params, 3000), "--dim", 2, *fixed_options, "--save-model", "m.json"
    )
    fitted = latdim.read_params("m.json")
    for key in ("C", "d", "R"):
        assert (fitted[key] == params[key]).all()
    assert_allclose(fitted["A"], params["A"], atol=0.03)
    assert result["parameters"] == 4 + 2 + 3 + 2


def simulate_driven_plant(delay=0):
    """A plant of order 2, whose output also carries a slow disturbance."""
    params = make_system(dim=3, channels=1, noise=0.01)
    params["A"][:2, :2] = make_rotation(0.8, 0.5)
    params.update(B=np.array([[1.0], [0], [0]]), C=np.array([[0.3, 1, 0.4]]))
    params["Q"] = np.diag([1e-4, 1e-4, 0.3])
    u = np.random.default_rng(5).standard_normal((1500 + delay, 1)) + 4
    return params, np.column_stack([u[delay:], simulate_system(params, 1500, inputs=u)])


def test_inputs_give_the_input_output_order(latdim):
    params, table = simulate_driven_plant()
    result = latdim("select", table, "--inputs", 1, "--save-model", "m.json")
    assert (result["selected"]["dim"], result["summary"]["input_output"]["order"]) == (3, 2)
    assert (result["data"]["channels"], result["data"]["state_inputs"]) == (1, 1)
    fitted = latdim.read_params("m.json")
    for lag in range(6):
        actual, expected = (
            m["C"] @ np.linalg.matrix_power(m["A"], lag) @ m["B"] for m in (fitted, params)
        )
        assert_allclose(actual, expected, atol=0.04)
    assert_allclose(fitted["D"], 0, atol=0.03)


def test_a_known_delay_adds_no_dimensions(latdim):
    table = simulate_driven_plant(delay=0)[1]
    table[:-2, 0] = table[2:, 0]
    assert latdim.select_dim(table[:-2], "--state-inputs", 1, "--input-delay", 2) == 3
    assert latdim.select_dim(table[:-2], "--state-inputs", 1) == 3
    assert latdim.select_dim(table[:-2], "--state-inputs", 1, "--set", "delay=1") > 3


def test_simulation_has_the_models_moments(latdim):
    params = make_system(dim=2, channels=3)
    latdim.read_output(
        "simulate", latdim.save_model(params), "--steps", 2, "--trials", 20000, "--out", "y.npy"
    )
    y = np.load(latdim.directory / "y.npy")
    assert y.shape == (20000, 2, 3)
    covariance = np.cov(y.reshape(20000, 6).T)
    assert_allclose(y.mean(axis=(0, 1)), params["d"], atol=0.04)
    assert_allclose(covariance[3:, 3:], params["C"] @ params["C"].T + params["R"], atol=0.05)
    assert_allclose(covariance[3:, :3], params["C"] @ params["A"] @ params["C"].T, atol=0.05)


def test_simulation_takes_inputs_and_unequal_trials(latdim):
    tiny_covariance = 1e-20 * np.eye(2)
    params = {
        **make_system(dim=2, channels=2),
        "P0": tiny_covariance,
        "Q": tiny_covariance,
        "R": tiny_covariance,
    }
    params.update(B=np.array([[1.0], [2.0]]), D=np.array([[3.0], [0.0]]))
    u = np.random.default_rng(0).standard_normal((12, 1))
    latdim.read_output(
        "simulate",
        latdim.save_model(params),
        "--steps",
        "5,7",
        "--inputs-file",
        u,
        "--out",
        "y.csv",
    )
    table = np.loadtxt(latdim.directory / "y.csv", delimiter=",", skiprows=1)
    expected = [simulate_system(params, len(part), inputs=part) for part in (u[:5], u[5:])]
    assert_allclose(table[:, 1:], np.vstack(expected) + u @ params["D"].T, atol=1e-8)
    assert latdim("inspect", "y.csv")["data"]["trials"] == 2


def test_infer_repeats_the_preparation_and_matches_channels_by_name(latdim):
    y = np.exp(simulate_recording(200, dim=2, channels=3))
    np.savetxt(latdim.directory / "a.csv", y, delimiter=",", header="p,q,r", comments="")
    np.savetxt(latdim.directory / "b.csv", y[:, ::-1], delimiter=",", header="r,q,p", comments="")
    fit = latdim("fit", "a.csv", "--dim", 2, "--transform", "log,zscore", "--save-model", "m.json")
    inferred = latdim("infer", "m.json", "b.csv")
    assert inferred["log_likelihood"] == pytest.approx(fit["log_likelihood"])
