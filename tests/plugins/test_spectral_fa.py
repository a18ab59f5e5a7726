"""spectral-fa and the criteria that read its quantities, against NumPy and known answers."""

import json

import numpy as np
import pytest
from paths import ROOT
from scipy import fft, signal, stats

ANSWERS = ROOT / "tests" / "data" / "answers"
MODEL = "--model=spectral-fa"


def simulate_recording(seed, dim=2, step_count=600, channel_count=12):
    """Oscillating signals, under AR(1) noise with a different pole in each channel."""
    random = np.random.default_rng(seed)
    latents = np.zeros((step_count, dim))
    for k in range(dim):
        denominator = [1, -2 * 0.95 * np.cos(0.3 + 0.25 * k), 0.95**2]
        series = signal.lfilter([1], denominator, random.standard_normal(step_count + 100))[100:]
        latents[:, k] = series / series.std()
    poles = random.uniform(0.3, 0.8, channel_count)
    noise = [signal.lfilter([1], [1, -pole], random.standard_normal(step_count)) for pole in poles]
    return latents @ random.standard_normal((dim, channel_count)) + 0.5 * np.column_stack(noise)


def simulate_table(seed, dim=3, row_count=400, channel_count=12):
    random = np.random.default_rng(seed)
    loadings = random.standard_normal((dim, channel_count))
    noise = random.standard_normal((row_count, channel_count))
    return random.standard_normal((row_count, dim)) @ loadings + noise


def get_band_covariances(params):
    bands = zip(params["F"], params["psi"].T, strict=True)
    return [params["C"] @ latent @ params["C"].T + np.diag(psi) for latent, psi in bands]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("ar_errors.csv", 1),
        ("daily_monthly.csv", 1),
        ("dff.csv", 3),
        ("five_items.csv", 2),
        ("late_start.csv", 1),
        ("lowpass.csv", 3),
        ("ppca_units.csv", 2),
        ("rank48.npy", 48),
        ("returns_heavy.csv", 4),
        ("temperatures.csv", 1),
        ("twin_units.csv", 3),
        ("uneven_noise.csv", 5),
        ("walks.csv", 0),
        ("wide_zscored.csv", 3),
        ("yesno.csv", 2),
        ("zero_eigs.csv", 3),
    ],
)
def test_known_answers_need_no_options(latdim, name, expected):
    selected = latdim("select", ANSWERS / name)["selected"]
    assert (selected["dim"], selected["at_limit"]) == (expected, False)


@pytest.mark.parametrize("name", ["holzinger.csv", "yields.csv"])
def test_real_tables_have_three_factors(latdim, real_data, name):
    assert latdim.select_dim(real_data / "known" / name) == 3


def test_exact_rank_is_reported_as_exact(latdim):
    assert latdim("select", ANSWERS / "zero_eigs.csv", MODEL)["summary"]["exact"]


def test_near_copies_are_named(latdim):
    notes = " ".join(
        latdim("select", ANSWERS / "twin_units.csv", MODEL, "--skip-checks=all")["notes"]
    )
    assert "y21 (of y1)" in notes
    assert "y22 (of y2)" in notes


def test_sum_of_channels_is_not_a_signal(latdim):
    y = simulate_table(0)
    assert latdim.select_dim(np.column_stack([y, y.sum(1), y[:, :3].sum(1)]), MODEL) == 3


def test_average_reference_is_not_a_signal(latdim):
    y = simulate_recording(1, channel_count=16)
    assert latdim.select_dim(y - y.mean(1, keepdims=True), MODEL) == 2


def test_nonlinear_link_is_not_a_signal(latdim):
    random = np.random.default_rng(2)
    rates = np.exp(1.5 + 0.5 * random.standard_normal((3000, 2)) @ random.standard_normal((2, 30)))
    result = latdim("select", random.poisson(rates).astype(float), MODEL)
    assert result["selected"]["dim"] == 2
    assert result["summary"]["derived_dims"] > 0


def test_weak_signal_counts_beside_a_strong_one(latdim):
    random = np.random.default_rng(3)
    latents = random.standard_normal((2000, 2)) * [10, 0.4]
    y = latents @ random.standard_normal((2, 20)) + random.standard_normal((2000, 20))
    assert latdim.select_dim(y, MODEL) == 2


def test_ragged_trials_with_gaps(latdim, tmp_path):
    y = simulate_recording(4, step_count=1500)
    random = np.random.default_rng(4)
    y[random.random(y.shape) < 0.05] = np.nan
    y[:400, :4] = np.nan
    trials = np.searchsorted([1, 8, 139, 500, 1009], np.arange(len(y)), side="right")
    header = ",".join(["trial", *(f"y{c}" for c in range(y.shape[1]))])
    file = tmp_path / "ragged.csv"
    np.savetxt(file, np.column_stack([trials, y]), "%.8g", ",", header=header, comments="")
    assert latdim.select_dim(file, MODEL, "--trial-column=trial") == 2


def test_many_more_channels_than_steps(latdim):
    y = simulate_recording(5, dim=3, step_count=120, channel_count=900)
    assert latdim.select_dim(y[None], MODEL) == 3


def test_unordered_rows_give_the_same_result_in_any_order(latdim):
    y = simulate_table(6)
    shuffled = np.random.default_rng(6).permutation(y)
    first, second = (latdim("select", rows, MODEL)["summary"] for rows in (y, shuffled))
    assert not first["rows_ordered"]
    for key in ("test_gains", "loadings"):
        np.testing.assert_allclose(first[key], second[key], rtol=1e-5, atol=1e-8)


def test_result_does_not_depend_on_units_or_threads(latdim):
    y = simulate_recording(7, dim=3, step_count=2000, channel_count=110)
    expected = latdim("select", y, MODEL, "--threads=1")["summary"]
    assert latdim("select", y, MODEL, "--threads=3")["summary"] == expected
    rescaled = latdim("select", y * np.geomspace(1e-6, 1e6, 110) + 5, MODEL)["summary"]
    np.testing.assert_allclose(rescaled["shared_variance"], expected["shared_variance"], rtol=1e-3)


def test_gapless_decay_reports_the_shared_variance_dimension(latdim):
    random = np.random.default_rng(8)
    variances = 8 * 0.75 ** np.arange(30)
    directions = np.linalg.qr(random.standard_normal((80, 30)))[0]
    latents = random.standard_normal((4000, 30)) * np.sqrt(variances)
    y = latents @ directions.T + 0.5 * random.standard_normal((4000, 80))
    result = latdim("select", y, MODEL)
    summary, dim = result["summary"], result["selected"]["dim"]
    assert not summary["has_gap"]
    assert abs(dim - (np.searchsorted(variances.cumsum(), 0.95 * variances.sum()) + 1)) <= 1
    expected_ratio = variances.sum() ** 2 / (variances**2).sum()
    assert summary["participation_ratio"] == pytest.approx(expected_ratio, rel=0.15)
    assert latdim.select_dim(y, MODEL, f"--dims=0:{4 * dim}") == dim
    assert abs(latdim.select_dim(y[:2000], MODEL) - latdim.select_dim(y[2000:], MODEL)) <= 1


def test_independent_channels_rarely_share_a_signal(latdim):
    random = np.random.default_rng(9)
    noise = random.standard_normal((30, 300, 15))
    dims = [latdim.select_dim(y, MODEL) for y in [*noise[:15], *noise[15:].cumsum(1)]]
    assert np.count_nonzero(dims) <= 2


@pytest.mark.parametrize("step_count", [100, 600])
def test_likelihood_is_that_of_independent_dct_coefficients(latdim, step_count):
    y = simulate_recording(10, step_count=step_count)
    fit = latdim("fit", y, MODEL, "--dim=2", "--save-model=model.json")
    params = latdim.read_params("model.json")
    coefficients = fft.dct(y - params["mean"], axis=0, norm="ortho")
    frequencies = np.arange(step_count) / step_count
    bands = np.searchsorted(params["band_edges"], frequencies, side="right") - 1
    expected = sum(
        stats.multivariate_normal(cov=covariance).logpdf(coefficients[bands == band]).sum()
        for band, covariance in enumerate(get_band_covariances(params))
    )
    assert bands.max() > 0
    assert fit["log_likelihood"] == pytest.approx(expected, rel=1e-9)
    assert latdim("infer", "model.json", y)["log_likelihood"] == pytest.approx(expected, rel=1e-9)


def test_gaps_in_a_table_are_marginalised_and_imputed_exactly(latdim):
    y = simulate_table(11, row_count=200)
    y[np.random.default_rng(11).random(y.shape) < 0.1] = np.nan
    latdim("fit", y, MODEL, "--dim=3", "--save-model=model.json")
    params = latdim.read_params("model.json")
    (covariance,) = get_band_covariances(params)
    expected_log_likelihood, expected_rows = 0, y.copy()
    for row in expected_rows:
        seen = ~np.isnan(row)
        block, centered = covariance[np.ix_(seen, seen)], (row - params["mean"])[seen]
        expected_log_likelihood += stats.multivariate_normal(cov=block).logpdf(centered)
        row[:] = params["mean"] + covariance[:, seen] @ np.linalg.solve(block, centered)
    result = latdim("infer", "model.json", y)
    assert result["log_likelihood"] == pytest.approx(expected_log_likelihood, rel=1e-9)
    np.testing.assert_allclose(result["trials"][0]["imputed"], expected_rows, atol=1e-6)


def test_smoother_and_forecast_match_a_dense_gaussian(latdim):
    loadings, pole, step_count, horizon = np.array([1.0, -0.5, 2.0]), 0.8, 12, 3
    psi = np.array([[3.0, 1.0], [1.0, 1.0], [0.5, 1.5]])
    params = {
        "C": loadings[:, None],
        "mean": np.zeros(3),
        "band_edges": [0, 0.5, 1],
        "F": np.ones((2, 1, 1)),
        "psi": psi,
        "autocovariances": (pole ** np.arange(3)).reshape(3, 1, 1),
    }
    y = np.random.default_rng(12).standard_normal((step_count, 3))
    model = latdim.save_model(params, "spectral-fa")
    result = latdim("infer", model, y, f"--forecast={horizon}")["trials"][0]

    times = np.arange(step_count + horizon)
    lags = np.abs(times[:, None] - times)
    covariance = np.kron(pole**lags, np.outer(loadings, loadings))
    for channel, (low, high) in enumerate(psi):
        variance = (low + high) / 2
        covariance[channel::3, channel::3] += variance * ((low - high) / np.pi / variance) ** lags
    weights = np.linalg.solve(covariance[: y.size, : y.size], y.ravel())
    expected_latents = np.kron(pole**lags, loadings)[:step_count, : y.size] @ weights
    np.testing.assert_allclose(np.ravel(result["smoothed_means"]), expected_latents, atol=1e-8)
    expected_forecast = covariance[y.size :, : y.size] @ weights
    np.testing.assert_allclose(np.ravel(result["forecast"]), expected_forecast, atol=1e-8)


def test_imputation_intervals_cover_hidden_values(latdim):
    y = simulate_recording(13, step_count=1500)
    hidden = np.random.default_rng(13).random(y.shape) < 0.05
    with_gaps = np.where(hidden, np.nan, y)
    latdim("select", with_gaps, MODEL, "--save-model=model.json")
    trial = latdim("infer", "model.json", with_gaps)["trials"][0]
    assert np.std((trial["imputed"] - y)[hidden]) < 0.6
    assert 0.9 < ((trial["imputed_lower"] < y) & (y < trial["imputed_upper"]))[hidden].mean() < 0.99


def test_other_tasks_and_criteria_find_the_count(latdim, tmp_path):
    y = simulate_recording(14)
    arguments = ["--save-model=model.json", "--report=report.html", "--bootstrap=4"]
    result = latdim("select", y, MODEL, *arguments)
    assert [result["picks"][name]["dim"] for name in ("signals", "bic", "mme", "mdl")] == [2] * 4
    assert result["bootstrap"]["picks"][0]["dim"] == 2
    assert "There is no plot" not in (tmp_path / "report.html").read_text()
    assert latdim.select_dim(y, MODEL, "--strategy=annihilate") == 2
    assert latdim.select_dim(y, MODEL, "--by=cv", "--dims=0:2") == 2
    latdim.read_output("simulate", "model.json", "--steps=1009", "--out=simulated.npy")
    assert latdim.select_dim("simulated.npy", MODEL) == 2


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("band_edges", [0, 2], "must ascend from 0 to 1"),
        ("psi", [[-1.0]] * 12, "holds -1"),
        ("F", [[[-1.0]]], "has the eigenvalue -1"),
        ("excluded_channels", [12], "from 0 to 11"),
    ],
)
def test_invalid_parameters_are_named(latdim, tmp_path, name, value, message):
    y = simulate_table(15)
    latdim("fit", y, MODEL, "--dim=1", "--save-model=model.json")
    params = json.loads((tmp_path / "model.json").read_text())["params"] | {name: value}
    error = latdim.read_input_error("infer", latdim.save_model(params, "spectral-fa"), y)
    assert f"parameter {name}" in error
    assert message in error


def list_scores(result, criterion):
    return np.array([candidate["scores"][criterion] for candidate in result["candidates"]])


def test_bai_ng_is_icp2(latdim):
    y = simulate_table(16, channel_count=30)
    result = latdim("select", y, MODEL, "--by=bai-ng", "--dims=0:6")
    (n, p), singular_values = y.shape, np.linalg.svd(stats.zscore(y), compute_uv=False)
    residuals = [(singular_values[k:] ** 2).sum() / (n * p) for k in range(7)]
    expected = np.log(residuals) + np.arange(7) * (n + p) / (n * p) * np.log(min(n, p))
    np.testing.assert_allclose(list_scores(result, "bai-ng"), expected, atol=1e-9)
    assert result["selected"]["dim"] == 3


@pytest.mark.parametrize("shape", [(200, 12), (30, 50)])
def test_parallel_analysis_matches_simulated_data(latdim, shape):
    y = simulate_table(17, 3, *shape)
    result = latdim("select", y[None], MODEL, "--by=parallel", "--dims=0:5", "--set=draws=1000")
    noise = np.random.default_rng(17).standard_normal((1000, *shape))
    eigenvalues = np.linalg.eigvalsh([np.corrcoef(rows.T) for rows in [y, *noise]])[:, ::-1]
    excess = (eigenvalues[0] - np.percentile(eigenvalues[1:], 95, axis=0))[:5]
    np.testing.assert_allclose(-np.diff(list_scores(result, "parallel")), excess, atol=0.08)
    assert result["selected"]["dim"] == np.argmax(excess <= 0)
