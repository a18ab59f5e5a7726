"""Factor analysis, against SciPy's multivariate normal and a general-purpose optimizer."""

import numpy as np
import pytest
from scipy import optimize, stats
from systems import add_gaps

FA = ["--model", "fa"]


def simulate_factors(row_count, channel_count, dim, seed=0):
    """The channels have unequal noise and very different scales."""
    random = np.random.default_rng(seed)
    signal = random.standard_normal((row_count, dim)) @ random.standard_normal((dim, channel_count))
    noise = random.uniform(0.3, 1.5, channel_count) * random.standard_normal(signal.shape)
    return (signal + noise + 3) * np.geomspace(0.01, 100, channel_count)


def test_likelihood_and_factor_scores_with_gaps(latdim):
    y = add_gaps(simulate_factors(80, 6, 2), 0.2)
    result = latdim("fit", y, *FA, "--dim", 2, "--save-model", "m.json")
    params = latdim.read_params("m.json")
    covariance = params["W"] @ params["W"].T + np.diag(params["noise_variances"])
    expected, scores = 0.0, []
    for errors, observed in zip(y - params["mean"], ~np.isnan(y), strict=True):
        marginal = covariance[np.ix_(observed, observed)]
        weighted = np.linalg.solve(marginal, errors[observed])
        expected -= (np.linalg.slogdet(2 * np.pi * marginal)[1] + errors[observed] @ weighted) / 2
        scores.append(params["W"][observed].T @ weighted)
    assert result["log_likelihood"] == pytest.approx(expected)
    assert result["parameters"] == 6 * 2 - 1 + 6 + 6
    inferred = latdim("infer", "m.json", y)["trials"][0]["smoothed_means"]
    np.testing.assert_allclose(inferred, scores, atol=1e-6)


def test_fit_reaches_the_maximum_of_the_profile_likelihood(latdim):
    y = stats.zscore(simulate_factors(300, 7, 2))
    correlation = y.T @ y / len(y)

    def compute_deviance(log_noise):
        scale = np.exp(-log_noise / 2)
        values = np.linalg.eigvalsh(correlation * np.outer(scale, scale))
        return log_noise.sum() + values[:-2].sum() + (np.log(values[-2:]) + 1).sum()

    deviance = optimize.minimize(compute_deviance, np.full(7, -1.0)).fun
    expected = -len(y) * (7 * np.log(2 * np.pi) + deviance) / 2
    result = latdim("fit", y, *FA, "--dim", 2, "--tol", 1e-6)
    assert result["log_likelihood"] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("missing_fraction", [0, 0.2])
def test_selection_is_invariant_to_row_order(latdim, missing_fraction):
    y = add_gaps(simulate_factors(400, 10, 3), missing_fraction)
    first, second = (latdim("select", rows, *FA) for rows in (y, y[::-1]))
    assert first["selected"]["dim"] == second["selected"]["dim"] == 3
    assert first["candidates"][3]["log_likelihood"] == pytest.approx(
        second["candidates"][3]["log_likelihood"], abs=0.01
    )


def test_a_heywood_case_is_a_valid_fit(latdim):
    random = np.random.default_rng(0)
    y = random.standard_normal((300, 1)) + random.standard_normal((300, 5)) * [0, 1, 1, 1, 1]
    result = latdim("fit", y, *FA, "--dim", 1, "--tol", 1e-6, "--save-model", "m.json")
    assert latdim.read_params("m.json")["noise_variances"][0] < 0.05
    # With no noise on channel 0, the model is a regression of the other channels on it.
    centred = y - y.mean(axis=0)
    slopes = centred[:, 0] @ centred[:, 1:] / (centred[:, 0] @ centred[:, 0])
    centred[:, 1:] -= np.outer(centred[:, 0], slopes)
    boundary = stats.norm.logpdf(centred, scale=centred.std(axis=0)).sum()
    assert boundary - 1e-3 < result["log_likelihood"] < boundary + 3


def test_sizes_stop_at_the_ledermann_bound(latdim):
    y = simulate_factors(200, 6, 3)
    assert latdim("fit", y, *FA, "--dim", 3)["parameters"] == 6 + 21
    assert "3" in latdim.read_input_error("fit", y, *FA, "--dim", 4)


def test_holzinger_has_three_factors(latdim, real_data):
    y = np.loadtxt(real_data / "known" / "holzinger.csv", delimiter=",", skiprows=1)
    for seed in range(3):
        assert latdim.select_dim(np.random.default_rng(seed).permutation(y), *FA) == 3
