import numpy as np
import pytest
from systems import make_rotation

SLDS = ["--model", "slds"]


def make_switching_system(angles=(0.1, 0.7), counts=False, channels=6):
    shared = {
        "x0": np.zeros(2),
        "P0": np.eye(2),
        "b": np.zeros(2),
        "Q": 0.1 * np.eye(2),
        "d": np.full(channels, 1.5),
    }
    shared["C"] = (0.5 if counts else 1) * np.random.default_rng(0).standard_normal((channels, 2))
    if not counts:
        shared["R"] = 0.1 * np.eye(channels)
    states = len(angles)
    return {
        "initial_probs": np.full(states, 1 / states),
        "transition_matrix": 0.96 * np.eye(states) + 0.04 / states,
        "states": [shared | {"A": make_rotation(0.95, angle)} for angle in angles],
    }


def simulate_trials(latdim, params, steps=300, trials=3):
    drawn = latdim(
        "simulate", latdim.save_model(params, "slds"), "--steps", steps, "--trials", trials
    )["trials"]
    return (np.array([trial[name] for trial in drawn]) for name in ("observations", "state_path"))


def get_selected_size(result):
    return result["selected"]["dim"], result["selected"]["states"]


def test_oracle(latdim, oracle):
    case = oracle("slds_exact")
    expected = case["expected"]
    result = latdim("infer", latdim.save_model(case["params"], "slds"), np.array([case["y"]]))
    trial = result["trials"][0]
    assert result["elbo"] < expected["log_likelihood"]
    assert result["log_likelihood"] == pytest.approx(expected["log_likelihood"], abs=1e-3)
    assert trial["state_path"] == expected["map_path"]
    np.testing.assert_allclose(trial["state_marginals"], expected["state_marginals"], atol=0.02)
    deviations = np.sqrt(np.diagonal(expected["smoothed_covariances"], axis1=1, axis2=2))
    assert (
        np.abs(np.subtract(trial["smoothed_means"], expected["smoothed_means"])) < 0.25 * deviations
    ).all()


@pytest.mark.parametrize("states", [1, 3])
@pytest.mark.parametrize("full", [False, True])
def test_identical_states_equal_the_linear_model(latdim, states, full):
    random = np.random.default_rng(2)
    params = make_switching_system([0.3] * states, channels=4)
    plain = params["states"][0] | {
        "B": random.normal(0, 1, (2, 2)),
        "D": random.normal(0, 1, (4, 2)),
    }
    plain["R"] = plain["R"] + 0.2 * full
    params["states"] = [plain] * states
    y = random.standard_normal((2, 70, 6)) + 1
    y[..., :4][random.random((2, 70, 4)) < 0.3] = np.nan
    actual, expected = (
        latdim("infer", model, y, "--inputs", "5:6")
        for model in (latdim.save_model(params, "slds"), latdim.save_model(plain))
    )
    for name in ("log_likelihood", "elbo"):
        assert actual[name] == pytest.approx(expected["log_likelihood"], abs=1e-8)
    for name in ("smoothed_means", "smoothed_covariances", "lag_one_covariances", "imputed"):
        np.testing.assert_allclose(
            actual["trials"][1][name], expected["trials"][1][name], atol=1e-8
        )


@pytest.mark.parametrize("state_noise", [0.1, 1e-3, 1e-6])
def test_long_trials_equal_the_linear_model_however_long_the_memory(latdim, state_noise):
    params = make_switching_system([0.3] * 2, channels=3)
    plain = params["states"][0] | {"A": make_rotation(0.9995, 0.3), "Q": state_noise * np.eye(2)}
    params["states"] = [plain] * 2
    y, _ = simulate_trials(latdim, params, 3000, 1)
    y[0, 700:800] = np.nan
    actual, expected = (
        latdim("infer", model, y)
        for model in (latdim.save_model(params, "slds"), latdim.save_model(plain))
    )
    assert actual["elbo"] == pytest.approx(expected["log_likelihood"], abs=1e-3)
    for name in ("smoothed_means", "smoothed_covariances", "lag_one_covariances"):
        np.testing.assert_allclose(
            actual["trials"][0][name], expected["trials"][0][name], atol=1e-6
        )


def test_nearly_singular_noise_with_gaps_matches_the_dense_gaussian(latdim):
    random = np.random.default_rng(3)
    rotation = np.linalg.qr(random.standard_normal((4, 4)))[0]
    params = make_switching_system([0.3] * 2, channels=4)
    state = params["states"][0] | {"A": np.zeros((2, 2)), "Q": np.eye(2)}
    state["R"] = rotation * [1, 0.1, 0.01, 1e-9] @ rotation.T
    params["states"] = [state] * 2
    covariance = state["C"] @ state["C"].T + state["R"]
    y = random.multivariate_normal(state["d"], covariance, 60)
    y[random.random(y.shape) < 0.4] = np.nan
    expected = 0
    for errors in y - state["d"]:
        seen = ~np.isnan(errors)
        marginal = covariance[np.ix_(seen, seen)]
        expected -= errors[seen] @ np.linalg.solve(marginal, errors[seen]) / 2
        expected -= np.linalg.slogdet(2 * np.pi * marginal)[1] / 2
    actual = latdim("infer", latdim.save_model(params, "slds"), y)["log_likelihood"]
    assert actual == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("states", [1, 2])
def test_identical_poisson_states_equal_the_linear_model(latdim, states):
    params = make_switching_system([0.3] * states, counts=True)
    y, _ = simulate_trials(latdim, params, 80, 2)
    actual = latdim("infer", latdim.save_model(params, "slds"), y)["log_likelihood"]
    expected = latdim("infer", latdim.save_model(params["states"][0], "poisson-lds"), y)[
        "log_likelihood"
    ]
    assert actual == pytest.approx(expected, abs=1e-8 if states == 1 else 0.01)


def test_one_state_is_fitted_as_the_linear_model(latdim):
    y, _ = simulate_trials(latdim, make_switching_system([0.3]))
    actual, expected = (
        latdim("fit", y, *SLDS, "--dim", 2, "--states", 1),
        latdim("fit", y, "--dim", 2),
    )
    assert actual["log_likelihood"] == pytest.approx(expected["log_likelihood"], abs=1e-8)
    assert actual["parameters"] == expected["parameters"]


@pytest.mark.parametrize(
    "settings",
    [
        ["noise=diagonal", "stickiness=50"],
        ["noise=full"],
        ["noise=full", "emissions=per-state"],
        ["noise=isotropic", "initial=free"],
    ],
)
def test_the_bound_is_monotone(latdim, settings):
    y, _ = simulate_trials(latdim, make_switching_system(), 150)
    random = np.random.default_rng(0)
    y[random.random(y.shape) < 0.1] = np.nan
    y = np.dstack([y, random.standard_normal((3, 150, 1))])
    command = [
        "fit",
        y,
        *SLDS,
        "--inputs",
        7,
        "--dim",
        2,
        "--states",
        3,
        *(f"--set={s}" for s in settings),
    ]
    for speed in (["--plain-em"], []):
        trace = latdim(*command, *speed, "--starts", 1, "--tol", 0, "--max-iter", 30)["trace"]
        assert np.diff(trace).min() > -1e-6


def test_selection_finds_the_size_and_the_states(latdim):
    y, path = simulate_trials(latdim, make_switching_system())
    result = latdim("select", y, *SLDS, "--save-model", "m.json")
    assert get_selected_size(result) == (2, 2)
    assert result["likelihood"]["estimate"]
    assert not result["not_applicable"]
    fitted = {
        (c["dim"], c["states"]): c
        for c in result["candidates"]
        if c["options"]["noise"] == "diagonal"
    }
    assert len(fitted) < 20
    assert sum(fitted[2, 2]["quantities"]["state_occupancy"]) == pytest.approx(1)
    inferred = latdim("infer", "m.json", y)
    assert inferred["log_likelihood"] == pytest.approx(fitted[2, 2]["log_likelihood"], abs=1e-6)
    agreement = np.mean(np.array([trial["state_path"] for trial in inferred["trials"]]) == path)
    assert max(agreement, 1 - agreement) > 0.9


@pytest.mark.parametrize(
    "options",
    [
        ["--seed=7"],
        ["--strategy=annihilate", "--dims=1:3", "--states=1:4"],
        ["--by=cv", "--dims=2", "--states=1:2"],
    ],
)
def test_other_options_select_the_same_size(latdim, options):
    y, _ = simulate_trials(latdim, make_switching_system())
    assert get_selected_size(latdim("select", y, *SLDS, "--set=noise=diagonal", *options)) == (2, 2)


def test_data_that_does_not_switch_has_one_state(latdim):
    y, _ = simulate_trials(latdim, make_switching_system([0.3]))
    assert get_selected_size(latdim("select", y, *SLDS)) == (2, 1)


def test_switching_counts(latdim):
    y, _ = simulate_trials(latdim, make_switching_system(counts=True, channels=12))
    result = latdim(
        "select",
        y,
        *SLDS,
        "--set=observations=poisson",
        "--dims=2",
        "--states=1:3",
        "--criteria=cv",
        "--set=folds=3",
    )
    assert get_selected_size(result) == (2, 2)
    assert result["candidates"][1]["quantities"]["co_smoothing_bits_per_spike"] > 0.1


@pytest.mark.parametrize("seed", range(3))
def test_large_counts_score_below_the_saturated_model(latdim, seed):
    random = np.random.default_rng(seed)
    y = random.poisson(np.exp(7 + np.clip(1.5 * random.standard_normal((3, 30, 4)), -4, 4)))
    y = np.where(random.random(y.shape) < 0.4, np.nan, y)
    options = ["--set=observations=poisson", "--set=emissions=per-state", "--max-iter=200"]
    result = latdim("select", y, *SLDS, *options, "--dims=2:3", "--states=2:3")
    # By Stirling's formula, no rate gives a count y a higher probability than 1 / sqrt(2 pi y).
    saturated = -np.nansum(np.log(2 * np.pi * y)) / 2
    assert max(c["log_likelihood"] for c in result["candidates"]) < saturated


def test_states_that_differ_only_in_their_emissions(latdim):
    params = make_switching_system([0.3, 0.3])
    params["states"][1] |= {"d": np.linspace(-2, 3, 6), "R": 0.5 * np.eye(6)}
    y, _ = simulate_trials(latdim, params)
    options = ["--set=emissions=per-state", "--set=noise=diagonal", "--dims=1:3", "--states=1:3"]
    assert get_selected_size(latdim("select", y, *SLDS, *options)) == (2, 2)


@pytest.mark.parametrize("emissions", ["shared", "per-state"])
def test_far_too_many_states_stay_finite(latdim, emissions):
    y, _ = simulate_trials(latdim, make_switching_system(), 300, 1)
    y[0, 100:140] = y[0, 100]
    result = latdim(
        "fit",
        y,
        *SLDS,
        "--dim",
        3,
        "--states",
        12,
        f"--set=emissions={emissions}",
        "--set=noise=diagonal",
    )
    assert abs(result["log_likelihood"]) < 10 * y.size


def test_fit_is_invariant_to_thread_count(latdim):
    y, _ = simulate_trials(latdim, make_switching_system(), 1500, 5)
    one, two = (latdim("fit", y, *SLDS, "--dim", 2, "--states", 2, "--threads", n) for n in (1, 2))
    assert one["trace"] == two["trace"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda p: p.update(initial_probs=[0.7, 0.7]), "initial_probs is not a probability vector"),
        (lambda p: p.update(transition_matrix=[[1, 0], [1.2, -0.2]]), "transition_matrix (row 2)"),
        (lambda p: p.update(transition_matrix=[[1]]), "transition_matrix has the wrong shape"),
        (
            lambda p: p["states"][1].update(Q=-np.eye(2)),
            "in states[1], parameter Q is not positive definite",
        ),
        (lambda p: p["states"][1].pop("R"), "in states[1], parameter R is missing"),
        (lambda p: p["states"][1].update(B=np.ones((2, 1))), "states[1] differs"),
    ],
)
def test_an_invalid_parameter_is_reported_by_name(latdim, change, message):
    params = make_switching_system()
    change(params)
    assert message in latdim.read_input_error(
        "infer", latdim.save_model(params, "slds"), np.ones((20, 6))
    )
