"""Loadings, rotations and the scree plot of every factor model, against NumPy and SciPy."""

import numpy as np
import pytest
from scipy import linalg, optimize, signal

MODELS = ["spectral-fa", "fa", "ppca", "gaussian-lds"]
GROUPS = np.repeat(np.eye(3), [5, 4, 3], axis=0)


def simulate_groups(row_count=600, pole=0.0, seed=0):
    """Three factors with correlations of 0.3, each of which drives one group of channels."""
    random = np.random.default_rng(seed)
    factors = random.multivariate_normal(np.zeros(3), 0.7 * np.eye(3) + 0.3, row_count)
    factors = signal.lfilter([np.sqrt(1 - pole**2)], [1, -pole], factors, axis=0)
    return 0.8 * factors @ GROUPS.T + 0.6 * random.standard_normal((row_count, len(GROUPS)))


def fit_summary(latdim, y, model, *flags):
    summary = latdim("fit", y, "--model", model, "--dim", 3, *flags)["summary"]
    return summary, np.array(summary["loadings"])


def sort_and_orient(loadings):
    loadings = loadings[:, np.argsort(np.abs(loadings[[0, 5, 9]]).argmax(axis=0))]
    return loadings * np.sign(loadings.sum(axis=0))


def rotate_by_varimax(loadings):
    def apply_angles(angles):
        generator = np.zeros((3, 3))
        generator[np.triu_indices(3, 1)] = angles
        return loadings @ linalg.expm(generator - generator.T)

    def compute_criterion(angles):
        squares = apply_angles(angles) ** 2
        return -(squares / squares.sum(axis=1, keepdims=True)).var(axis=0).sum()

    return apply_angles(optimize.minimize(compute_criterion, [0.3, 0.2, 0.1], tol=1e-10).x)


def rotate_by_quartimin(loadings):
    def apply_axes(entries):
        axes = entries.reshape(3, 3)
        return loadings @ np.linalg.inv(axes / np.linalg.norm(axes, axis=0)).T

    def compute_criterion(entries):
        squares = apply_axes(entries) ** 2
        return np.triu(squares.T @ squares, 1).sum()

    return apply_axes(optimize.minimize(compute_criterion, np.eye(3).ravel(), tol=1e-10).x)


@pytest.mark.parametrize("model", MODELS)
def test_rotations_match_a_general_purpose_optimizer(latdim, model):
    y = simulate_groups(pole=0.7)
    unrotated, varimax, oblimin = (
        fit_summary(latdim, y, model, "--set", f"rotation={name}")
        for name in ("none", "varimax", "oblimin")
    )
    expected = rotate_by_varimax(unrotated[1])
    np.testing.assert_allclose(sort_and_orient(varimax[1]), sort_and_orient(expected), atol=1e-4)
    expected = rotate_by_quartimin(expected)
    np.testing.assert_allclose(sort_and_orient(oblimin[1]), sort_and_orient(expected), atol=1e-4)
    # The largest group comes first, with positive loadings.
    np.testing.assert_allclose(oblimin[1], 0.8 * GROUPS, atol=0.15)
    for summary, _ in (varimax, oblimin):
        np.testing.assert_allclose(summary["communalities"], (unrotated[1] ** 2).sum(axis=1))
        assert sum(summary["factor_variance"]) == pytest.approx(np.mean(summary["communalities"]))


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("rotation", ["auto", "varimax", "oblimin"])
def test_inferred_factors_are_those_of_the_loadings(latdim, model, rotation):
    y = simulate_groups(pole=0.7) * (1 if model == "ppca" else np.geomspace(0.1, 10, 12))
    flags = ["--model", model, "--dim", 3, "--set", f"rotation={rotation}"]
    result = latdim("fit", y, *flags, "--save-model", "m.json")
    inferred = latdim("infer", "m.json", y)
    assert inferred["log_likelihood"] == pytest.approx(result["log_likelihood"])
    means = np.array(inferred["trials"][0]["smoothed_means"])
    covariance = np.cov(means.T, bias=True)
    covariance += np.mean(inferred["trials"][0]["smoothed_covariances"], axis=0)
    correlations = result["summary"].get("factor_correlations", np.eye(3))
    np.testing.assert_allclose(covariance, correlations, atol=0.05)
    standardized = (y - y.mean(axis=0)) / y.std(axis=0)
    coefficients = np.linalg.solve(covariance, means.T @ standardized / len(y)).T
    np.testing.assert_allclose(coefficients, result["summary"]["loadings"], atol=0.05)


def test_poisson_latents_are_rotated_without_changing_the_likelihood(latdim):
    random = np.random.default_rng(0)
    latents = signal.lfilter([0.4], [1, -0.9], random.standard_normal((500, 3)), axis=0)
    y = random.poisson(np.exp(0.8 * latents @ GROUPS.T))
    flags = ["--model", "poisson-lds", "--dim", 3, "--set", "rotation=oblimin"]
    result = latdim("fit", y, *flags, "--save-model", "m.json")
    loadings = np.array(result["summary"]["loadings"])
    np.testing.assert_array_equal(sort_and_orient(loadings) > 0.3, GROUPS)
    np.testing.assert_array_equal(latdim.read_params("m.json")["C"].argmax(1), loadings.argmax(1))
    inferred = latdim("infer", "m.json", y, "--set", "particles=1")
    assert inferred["log_likelihood"] == pytest.approx(result["log_likelihood"], abs=0.1)


def test_correlated_factors_are_simulated_and_resumed(latdim):
    y = simulate_groups()
    flags = ["--set", "rotation=oblimin", "--save-model", "m.json"]
    summary, loadings = fit_summary(latdim, y, "fa", *flags)
    trial = latdim("simulate", "m.json", "--steps", 4000)["trials"][0]
    correlations = np.corrcoef(np.transpose(trial["states"]))
    np.testing.assert_allclose(correlations, summary["factor_correlations"], atol=0.06)
    resumed = latdim("fit", y, "--from", "m.json")["summary"]
    np.testing.assert_allclose(resumed["loadings"], loadings, atol=0.01)


@pytest.mark.parametrize("model", ["auto", "fa"])
def test_default_rotates_groups_but_not_a_general_factor(latdim, model):
    summary = latdim("select", simulate_groups(), "--model", model)["summary"]
    assert summary["rotation"] == "varimax"
    np.testing.assert_array_equal(np.array(summary["loadings"]) > 0.5, GROUPS)
    random = np.random.default_rng(0)
    curves = np.polynomial.legendre.legvander(np.linspace(-1, 1, 10), 2) * [1, 0.4, 0.15]
    y = random.standard_normal((300, 3)) @ curves.T + 0.03 * random.standard_normal((300, 10))
    loadings = np.array(latdim("select", y, "--model", model)["summary"]["loadings"])
    assert (np.diff(np.sign(loadings), axis=0) != 0).sum(axis=0).tolist() == [0, 1, 2]


def test_a_table_sorted_by_group_is_not_a_time_series(latdim):
    y = simulate_groups(400)
    y[:120, :5] += 0.7
    y[250:, 9:] += 0.8
    assert latdim("select", y)["model_options"]["rows"] == "unordered"
    assert latdim("select", y, "--sample-rate", 10)["model_options"]["rows"] == "time"
    assert latdim("select", simulate_groups(400, pole=0.35))["summary"]["rows_ordered"]


@pytest.mark.parametrize("shape", [(300, 12), (20, 40)])
def test_scree_plot_has_the_eigenvalues_and_their_thresholds(latdim, shape):
    random = np.random.default_rng(0)
    y = random.standard_normal(shape) + random.standard_normal((shape[0], 1))
    rows = latdim("fit", y, "--model", "ppca", "--dim", 1, "--no-transpose")["summary"]["scree"]

    def compute_eigenvalues(values):
        return np.linalg.eigvalsh(np.corrcoef(values.T))[::-1][: len(rows)]

    np.testing.assert_allclose([row["eigenvalue"] for row in rows], compute_eigenvalues(y))
    draws = [compute_eigenvalues(random.standard_normal(shape)) for _ in range(300)]
    expected = np.percentile(draws, 95, axis=0)
    np.testing.assert_allclose([row["threshold"] for row in rows], expected, rtol=0.06, atol=0.03)


def test_real_tables_have_their_known_factors(latdim, real_data):
    summary = latdim("select", real_data / "known" / "holzinger.csv")["summary"]
    assert not summary["rows_ordered"]
    assert np.argmax(summary["loadings"], axis=1).tolist() == [1, 1, 1, 0, 0, 0, 2, 2, 2]
    loadings = latdim("select", real_data / "known" / "yields.csv")["summary"]["loadings"]
    assert (np.diff(np.sign(loadings), axis=0) != 0).sum(axis=0).tolist() == [0, 1, 2]
