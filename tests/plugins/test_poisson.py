import json
import math

import numpy as np
import pytest
from systems import make_rotation

POISSON = ["--model", "poisson-lds"]
compute_log_factorial = np.vectorize(lambda count: math.lgamma(count + 1))


def make_population(units=12, offset=0.5, seed=0):
    return {
        "x0": np.zeros(2),
        "P0": np.eye(2),
        "A": make_rotation(0.9, 0.4),
        "b": np.zeros(2),
        "Q": 0.19 * np.eye(2),
        "C": 0.45 * np.random.default_rng(seed).standard_normal((units, 2)),
        "d": np.full(units, offset),
    }


def simulate_spikes(latdim, params, steps=60, trials=10):
    model = latdim.save_model(params, "poisson-lds")
    latdim.read_output(
        "simulate", model, "--steps", steps, "--trials", trials, "--out", "spikes.npy"
    )
    return np.load(latdim.directory / "spikes.npy").reshape(trials, steps, -1)


@pytest.mark.parametrize("name", ["d1", "d2"])
def test_oracle(latdim, oracle, name):
    case = oracle("poisson_lds")["cases"][name]
    expected = case["expected"]
    result = latdim(
        "infer", latdim.save_model(case["params"], "poisson-lds"), np.array([case["y"]], float)
    )
    for actual, reference in [
        ("smoothed_means", "map_path"),
        ("smoothed_covariances", "laplace_covariances"),
        ("lag_one_covariances", "laplace_lag_one_covariances"),
    ]:
        np.testing.assert_allclose(result["trials"][0][actual], expected[reference], atol=1e-9)
    truth = expected["true_log_marginal"]
    assert result["laplace_log_likelihood"] == pytest.approx(
        expected["laplace_log_marginal"], abs=1e-9
    )
    assert result["joint_log_likelihood"] == pytest.approx(expected["log_joint_at_map"], abs=1e-9)
    assert result["elbo"] < truth
    assert result["log_likelihood"] == pytest.approx(truth, abs=5e-4)
    assert (
        abs(result["sampled_log_likelihood"] - truth) < 3 * result["sampled_standard_error"] < 0.01
    )
    np.testing.assert_allclose(
        result["trials"][0]["posterior_means"], expected["true_posterior_means"], atol=2e-3
    )


@pytest.mark.parametrize("loading", [2, 3, 5])
def test_very_uncertain_rates_match_quadrature(latdim, loading):
    params = {"x0": [0], "P0": [[1]], "A": [[0]], "b": [0], "Q": [[1]], "C": [[loading]]}
    model = latdim.save_model(params | {"d": [-loading]}, "poisson-lds")
    x = np.linspace(-8, 8, 20_001)
    density = np.exp(-(x**2) / 2 - np.exp(loading * (x - 1))) / np.sqrt(2 * np.pi)
    expected = np.log(density.sum() * (x[1] - x[0]))
    result = latdim("infer", model, np.zeros((1, 5, 1)), "--set=particles=8")
    assert result["log_likelihood"] / 5 == pytest.approx(expected, abs=0.04)


def test_inputs_and_gaps_match_a_dense_newton_solution(latdim):
    random = np.random.default_rng(1)
    steps = 150  # Long enough to be smoothed in chunks.
    params = make_population(3) | {
        "B": random.normal(0, 0.3, (2, 1)),
        "D": random.normal(0, 0.3, (3, 1)),
    }
    u = random.standard_normal((steps, 1)) + 1
    y = random.poisson(2, (steps, 3)).astype(float)
    y[random.random(y.shape) < 0.2] = np.nan
    y[40:50] = np.nan
    observed, counts = ~np.isnan(y).ravel(), np.nan_to_num(y).ravel()

    noise = np.eye(2 * steps) - np.kron(np.eye(steps, k=-1), params["A"])
    variances = np.r_[1, 1, np.full(2 * steps - 2, 0.19)]
    drive = np.r_[0, 0, (u[:-1] @ params["B"].T).ravel()]
    loadings = np.kron(np.eye(steps), params["C"])
    x = np.zeros(2 * steps)
    for _ in range(30):
        log_rates = loadings @ x + (params["d"] + u @ params["D"].T).ravel()
        rates = observed * np.exp(log_rates)
        errors = noise @ x - drive
        hessian = noise.T / variances @ noise + loadings.T * rates @ loadings
        x += np.linalg.solve(
            hessian, loadings.T @ (counts - rates) - noise.T @ (errors / variances)
        )
    joint = counts @ log_rates - rates.sum() - compute_log_factorial(counts).sum()
    joint -= (errors**2 / variances + np.log(2 * np.pi * variances)).sum() / 2

    data = [latdim.save_model(params, "poisson-lds"), np.hstack([y, u]), "--inputs", 4]
    result = latdim("infer", *data, "--path", x.reshape(steps, 2))
    np.testing.assert_allclose(np.ravel(result["trials"][0]["smoothed_means"]), x, atol=1e-8)
    assert result["joint_log_likelihood"] == pytest.approx(joint, abs=1e-8)
    laplace = joint - np.linalg.slogdet(hessian / (2 * np.pi))[1] / 2
    assert result["laplace_log_likelihood"] == pytest.approx(laplace, abs=1e-8)
    assert result["log_likelihood"] == pytest.approx(result["sampled_log_likelihood"], abs=0.05)


@pytest.mark.parametrize(
    "settings",
    [
        [],
        ["initial=free"],
        ["fixed.b=0", "fixed.Q=0.2"],
        ['prior.Q={"scale": 1, "dof": 20}', 'prior.observation={"precision": 5}'],
    ],
)
def test_em_is_monotone_and_acceleration_ends_higher(latdim, settings):
    y = simulate_spikes(latdim, make_population())
    y[np.random.default_rng(0).random(y.shape) < 0.1] = np.nan
    command = ["fit", y, *POISSON, "--dim", 2, "--starts", 1, *(f"--set={s}" for s in settings)]
    trace = latdim(*command, "--plain-em", "--tol", 0, "--max-iter", 40)["trace"]
    assert len(trace) == 41
    assert np.diff(trace).min() > -1e-6
    assert latdim(*command, "--tol", 1e-4)["trace"][-1] > trace[-1] - 1e-3


def test_a_fit_is_a_maximum_of_the_bound(latdim):
    y = simulate_spikes(latdim, make_population(5), trials=4)
    latdim("fit", y, *POISSON, "--dim", 2, "--tol", 1e-7, "--save-model", "m.json")
    params = latdim.read_params("m.json")

    def compute_bound(perturbed):
        return latdim("infer", latdim.save_model(perturbed, "poisson-lds"), y, "--set=particles=1")[
            "elbo"
        ]

    for name in ("C", "d"):
        perturbation = 1e-4 * np.random.default_rng(0).standard_normal(params[name].shape)
        ahead, behind = (
            compute_bound(params | {name: params[name] + sign * perturbation}) for sign in (1, -1)
        )
        assert abs(ahead - behind) < 2e-5
        assert max(ahead, behind) < compute_bound(params)


def test_fixed_groups_are_kept_and_a_strong_prior_dominates(latdim):
    y = simulate_spikes(latdim, make_population())
    prior = 'prior.observation={"mean": 0.25, "precision": 1e9}'
    latdim(
        "fit",
        y,
        *POISSON,
        "--dim",
        2,
        "--set=fixed.A=0.8",
        "--set",
        prior,
        "--save-model",
        "m.json",
    )
    params = latdim.read_params("m.json")
    assert np.array_equal(params["A"], 0.8 * np.eye(2))
    np.testing.assert_allclose(params["C"], 0.25 * np.eye(12, 2), atol=1e-4)


def test_every_criterion_scores_sparse_counts(latdim):
    y = simulate_spikes(latdim, make_population(20, -0.7), trials=15)
    criteria = "aic,bic,fia,mme,mdl,mdl-printed,cv"
    assert latdim.select_dim(y) == 2
    assert latdim("fit", y, "--dim", 1)["model"] == "poisson-lds"
    result = latdim(
        "select", y, *POISSON, "--dims", "0:3", "--criteria", criteria, "--save-model", "m.json"
    )
    assert result["selected"]["dim"] == 2
    assert result["likelihood"]["measure"] == "mass"
    assert not result["not_applicable"]
    bits = [c["quantities"]["co_smoothing_bits_per_spike"] for c in result["candidates"]]
    assert bits[0] < 1e-9 < bits[1] < bits[2]
    again = latdim("infer", "m.json", y)["log_likelihood"]
    assert again == pytest.approx(result["candidates"][2]["log_likelihood"], abs=1e-4)


@pytest.mark.parametrize(
    "options", [["--strategy=annihilate"], ["--set=posterior=laplace", "--dims=0:3"]]
)
def test_other_options_select_the_same_size(latdim, options):
    assert latdim.select_dim(simulate_spikes(latdim, make_population()), *POISSON, *options) == 2


def test_fit_is_invariant_to_thread_count_and_unit_order(latdim):
    y = simulate_spikes(latdim, make_population(40), 100, 12)
    fits = [
        latdim("fit", data, *POISSON, "--dim", 2, "--threads", n)
        for data, n in [(y, 1), (y, 2), (y[..., ::-1], 2)]
    ]
    assert fits[0]["trace"] == fits[1]["trace"]
    assert fits[2]["log_likelihood"] == pytest.approx(fits[0]["log_likelihood"], abs=0.01)


def test_silent_rare_and_huge_units(latdim):
    params = make_population(10)
    params["d"][:4] = 8.5
    y = simulate_spikes(latdim, params)
    y[..., 7:] = 0
    y[3, 5, 8], y[3, 5, 9] = 1, 8
    result = latdim("select", y, *POISSON)
    assert result["selected"]["dim"] == 2
    assert [column["name"] for column in result["data"]["set_aside"]] == ["8"]
    assert all(np.isfinite(c["log_likelihood"]) for c in result["candidates"])
    kept = np.delete(y, 7, axis=2)
    rates = kept.mean(axis=(0, 1))
    independent = (kept * np.log(rates) - rates - compute_log_factorial(kept)).sum()
    assert result["candidates"][0]["log_likelihood"] == pytest.approx(independent, rel=1e-10)


def test_an_artefact_is_taken_as_missing(latdim):
    y = simulate_spikes(latdim, make_population(offset=-0.5))
    corrupted, masked = y.copy(), y.copy()
    corrupted[3, 5], masked[3, 5] = 5000, np.nan
    corrupted[7, 9, 2], masked[7, 9, 2] = 9000, np.nan
    result = latdim("select", corrupted, "--dims", "1:3", "--save-model", "m.json")
    assert result["candidates"] == latdim("select", masked, "--dims", "1:3")["candidates"]
    assert result["selected"]["dim"] == 2
    assert "13 artefacts" in " ".join(result["data"]["notes"])
    assert "9000 in '3' at step 10 of trial 8" in " ".join(result["data"]["notes"])
    assert latdim("infer", "m.json", corrupted)["data"]["missing"] == 13

    latdim("fit", corrupted, "--dim", 0, "--keep-artefacts", "--save-model", "m.json")
    assert latdim("infer", "m.json", corrupted)["data"]["missing"] == 0


def test_a_long_tail_is_not_an_artefact(latdim):
    y = np.random.default_rng(0).poisson(np.exp(2 * np.random.default_rng(1).normal(size=(999, 8))))
    assert y.max() > 1000
    assert latdim("fit", y, *POISSON, "--dim", 0)["data"]["missing"] == 0


@pytest.mark.parametrize("value", [-1, 0.5])
def test_an_invalid_count_is_reported_with_its_position(latdim, value):
    y = simulate_spikes(latdim, make_population())
    y[2, 6, 4] = value
    message = latdim.read_input_error("select", y, *POISSON)
    assert f"channel '5' is {value} at step 7 of trial 3" in message


def test_conditions_pooled_and_around_their_time_courses(latdim):
    random = np.random.default_rng(0)
    course = np.linspace(0, 1, 12)[:, None]
    tuning = random.normal(0, 0.8, (3, 1, 10))
    rows = ["trial,condition," + ",".join(f"u{unit}" for unit in range(10))]
    for trial in range(60):
        for counts in random.poisson(np.exp(1 + course * tuning[trial % 3])):
            rows.append(",".join([str(trial), "abc"[trial % 3], *map(str, counts)]))
    (latdim.directory / "tuned.csv").write_text("\n".join(rows))
    data = ["tuned.csv", *POISSON, "--trial-column=trial", "--label-column=condition", "--dims=0:2"]
    pooled = latdim("select", *data)
    assert pooled["selected"]["dim"] == 2
    assert "pooled" in " ".join(pooled["data"]["notes"])
    residual = latdim(
        "select", *data, "--conditions=residual", "--knots=3", "--save-model", "m.json"
    )
    assert residual["selected"]["dim"] == 0
    assert "around the mean time course" in " ".join(residual["data"]["notes"])
    again = latdim("infer", "m.json", "tuned.csv")["log_likelihood"]
    assert again == pytest.approx(residual["candidates"][0]["log_likelihood"], abs=1e-6)

    drawn = latdim("simulate", "m.json", "--steps", 12, "--trials", 600)
    assert drawn["conditions"][:4] == list("abca")
    means = np.reshape([t["observations"] for t in drawn["trials"]], (200, 3, 12, 10)).mean(axis=0)
    rates = np.array([t["rates"] for t in latdim("infer", "m.json", "tuned.csv")["trials"][:3]])
    assert (abs(means - rates) < 5 * np.sqrt(rates / 200)).all()


def test_a_long_forecast_reaches_the_stationary_rate(latdim):
    params = make_population()
    y = simulate_spikes(latdim, params, trials=1)
    result = latdim("infer", latdim.save_model(params, "poisson-lds"), y, "--forecast", 200)
    rates = np.exp(params["d"] + (params["C"] ** 2).sum(axis=1) / 2)
    np.testing.assert_allclose(result["trials"][0]["forecast"][-1], rates, rtol=1e-6)


def test_reaching_and_phy_are_fitted(latdim, real_data):
    for data in [["reaching.mat", "--sample-rate=1000"], ["phy", "--sample-rate=30000"]]:
        result = latdim("fit", real_data / "spikes" / data[0], data[1], "--bin=20ms", "--dim=2")
        summary = result["summary"]
        gap = abs(summary["sampled_log_likelihood"] - result["log_likelihood"])
        assert gap < 4 * summary["sampled_standard_error"] + 1, json.dumps(summary)
