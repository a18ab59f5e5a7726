"""Numerically difficult inputs. Each must give the right answer under default settings."""

import numpy as np
import pytest
from systems import (
    add_gaps,
    compute_log_density,
    make_rotation,
    make_system,
    run_kalman_filter,
    simulate_recording,
    simulate_system,
)

LDS = ["--model", "gaussian-lds"]


def check_selection(latdim, dim, *trials, flags=()):
    """Asserts that `dim` is selected, and that the saved model has the reported likelihood."""
    result = latdim("select", *trials, *flags, "--save-model", "m.json")
    selected = result["selected"]
    assert (selected["dim"], selected["at_limit"]) == (dim, False)
    (best,) = (
        candidate
        for candidate in result["candidates"]
        if (candidate["dim"], candidate["options"]) == (dim, selected["options"])
    )
    again = latdim("infer", "m.json", *trials, *[f for f in flags if f == "--no-transpose"])
    assert again["log_likelihood"] == pytest.approx(best["log_likelihood"], abs=1e-3)
    return result


def test_many_channels(latdim):
    check_selection(latdim, 3, simulate_recording(1000, channels=80))


def test_a_size_far_above_the_truth(latdim):
    y = simulate_recording(500, dim=2)
    check_selection(latdim, 2, y, flags=["--dims", "0:14", "--set", "noise=diagonal"])
    result = latdim("fit", y, "--dim", 20, "--save-model", "m.json")
    expected = run_kalman_filter(latdim.read_params("m.json"), y)[0]
    assert result["log_likelihood"] == pytest.approx(expected, abs=1e-4)
    assert expected > run_kalman_filter(make_system(dim=2), y)[0]


def test_more_channels_than_steps(latdim):
    y = simulate_recording(60, dim=2, channels=150)[None]
    check_selection(latdim, 2, y)
    assert "Full noise was not tried" in check_selection(latdim, 2, y, flags=LDS)["notes"][0]
    assert latdim.select_dim(y, "--model", "ppca") == 2


def test_piecewise_constant_signals(latdim):
    random = np.random.default_rng(0)
    levels = np.repeat(random.standard_normal((12, 2)), 50, axis=0)
    mixed = levels @ random.standard_normal((2, 5))
    check_selection(latdim, 2, mixed + 0.1 * random.standard_normal(mixed.shape))
    check_selection(latdim, 2, levels)
    check_selection(latdim, 2, mixed)
    jumps = random.standard_normal((600, 3)) * (random.random((600, 3)) < 0.015)
    check_selection(latdim, 3, np.cumsum(jumps, axis=0))


def test_trends(latdim):
    random = np.random.default_rng(0)
    walks = np.cumsum(random.standard_normal((600, 2)) + np.array([3.0, 0]), axis=0)
    check_selection(
        latdim, 2, walks @ random.standard_normal((2, 5)) + random.standard_normal((600, 5))
    )


@pytest.mark.parametrize("modulus", [1.01, 1.03])
def test_unstable_plants_get_unstable_fits(latdim, modulus):
    y = simulate_system({**make_system(dim=2, channels=4), "A": make_rotation(modulus, 0.3)}, 400)
    poles = check_selection(latdim, 2, y)["summary"]["poles"]
    assert poles[0]["modulus"] == pytest.approx(modulus, abs=2e-3)
    stable_fit = latdim("fit", y, "--dim", 2, "--set", "stable=true", "--save-model", "m.json")
    assert stable_fit["summary"]["poles"][0]["modulus"] < 1
    expected = run_kalman_filter(latdim.read_params("m.json"), y)[0]
    assert stable_fit["log_likelihood"] == pytest.approx(expected, abs=1e-2)


def test_a_start_far_from_equilibrium(latdim):
    check_selection(
        latdim, 2, simulate_system({**make_system(dim=2), "x0": np.array([40.0, -30.0])}, 400)
    )


def test_a_decaying_transient_is_not_stationary(latdim):
    params = {
        **make_system(dim=2, noise=0.01),
        "A": make_rotation(0.99, 0.3),
        "Q": 1e-30 * np.eye(2),
    }
    result = check_selection(
        latdim, 2, simulate_system({**params, "x0": np.array([1.0, 1.0])}, 500)
    )
    assert result["model_options"]["initial"] == "estimated"


def test_cross_validation_of_a_trend_with_a_channel_that_stops(latdim):
    random = np.random.default_rng(0)
    y = simulate_recording(600, dim=2) + np.outer(np.arange(600), 0.2 * random.standard_normal(6))
    y[90:, 0] = np.nan
    flags = ["--by", "cv", "--dims", "0:3", "--set", "noise=diagonal"]
    result = latdim("select", y, *flags)
    assert result["selected"]["dim"] == 3
    assert result["candidates"][3]["scores"]["cv"] < -result["candidates"][3]["log_likelihood"]


def test_a_failed_fold_does_not_affect_other_criteria(latdim):
    y = simulate_recording(600, dim=2)
    y[:300] = np.nan
    result = latdim("select", y, "--dims", "1:3", "--criteria", "cv", "--set", "folds=2")
    assert result["selected"]["dim"] == 2
    assert "every fold" in result["not_applicable"]["cv"]


def test_trending_columns_are_not_time_stamps(latdim):
    y = simulate_recording(200, dim=2, channels=3) + np.outer(np.arange(200), [100, 30, -50])
    np.savetxt(latdim.directory / "y.csv", y, delimiter=",")
    assert latdim("inspect", "y.csv")["data"]["channels"] == 3


def test_a_numerically_unusable_state_noise_is_rejected(latdim):
    model = latdim.save_model({**make_system(), "Q": 1e-18 * np.eye(3)})
    assert "numerically unusable" in latdim.read_input_error("infer", model, simulate_recording())


def test_channel_scales_spanning_twelve_decades(latdim):
    check_selection(latdim, 3, simulate_recording() * np.array([1e-6, 1e6, 1, 1e6, 1e-6, 1e3]))


def test_two_fifths_missing(latdim):
    y = add_gaps(simulate_recording(600), 0.4)
    check_selection(latdim, 3, y)
    wide = add_gaps(simulate_recording(300, channels=15), 0.4)
    check_selection(latdim, 3, wide, flags=["--model", "ppca"])


def test_one_point_and_a_long_gap(latdim):
    y = simulate_recording(5600, dim=2)
    y[1:5000] = np.nan
    best = check_selection(latdim, 2, y)["candidates"][2]["log_likelihood"]
    assert best == pytest.approx(run_kalman_filter(latdim.read_params("m.json"), y)[0])


def test_a_long_gap_hides_no_shared_signal(latdim):
    y = simulate_recording(3000, dim=2, channels=12)
    y[200:2600] = np.nan
    check_selection(latdim, 2, y, flags=["--model", "spectral-fa"])
    (trial,) = latdim("infer", "m.json", y)["trials"]
    assert np.shape(trial["imputed"]) == y.shape
    assert np.isfinite(trial["imputed"]).all()


def test_trials_of_length_one(latdim):
    params = make_system(dim=2, channels=8)
    check_selection(latdim, 2, np.array([simulate_system(params, 1, seed) for seed in range(400)]))


def test_ragged_trials(latdim):
    lengths = [1, 2, 150, 7, 1, 60, 33, 200, 3]
    check_selection(
        latdim,
        3,
        *(
            simulate_system(make_system(), steps, steps + i)[None]
            for i, steps in enumerate(lengths)
        ),
    )


def test_constant_and_empty_channels_are_excluded(latdim):
    y = np.insert(simulate_recording(), [1, 4], [7.5, np.nan], axis=1)
    data = check_selection(latdim, 3, y)["data"]
    assert (data["channels"], data["missing"]) == (6, 0)
    reasons = {column["name"]: column["reason"] for column in data["set_aside"]}
    assert reasons == {"2": "constant", "6": "empty"}


@pytest.mark.parametrize("model", ["gaussian-lds", "ppca"])
@pytest.mark.parametrize("relation", ["repeat", "rescaled", "sum", "rounded", "average reference"])
def test_linear_dependence_does_not_change_the_selection(latdim, model, relation):
    y = simulate_recording(800, channels=9)
    dependent = {
        "repeat": np.column_stack([y, y[:, 2]]),
        "rescaled": np.column_stack([y, 1000 * y[:, 2] + 5]),
        "rounded": np.column_stack([y, y[:, 0] - y[:, 1]]).round(4),
        "sum": np.column_stack([y, y[:, 2] + y[:, 4]]),
        "average reference": (y - y.mean(axis=1, keepdims=True)).astype(np.float32),
    }[relation]
    for seed in range(2):
        order = np.random.default_rng(seed).permutation(dependent.shape[1])
        check_selection(latdim, 3, dependent[:, order], flags=["--model", model])


def test_a_channel_without_noise_is_valid(latdim):
    params = make_system(dim=2, channels=4)
    params["R"][0, 0] = 1e-14
    check_selection(latdim, 2, simulate_system(params, 500))


def test_small_noise_with_gaps_is_not_reported_as_unbounded(latdim):
    check_selection(latdim, 2, add_gaps(simulate_recording(dim=2, noise=1e-9), 0.05))


def test_a_large_model_whose_determinants_overflow(latdim):
    random = np.random.default_rng(0)
    loadings, y = 100 * random.standard_normal((90, 80)), 100 * random.standard_normal((3, 90))
    model = latdim.save_model({"W": loadings, "mean": np.zeros(90), "sigma2": 1}, "ppca")
    expected = sum(compute_log_density(row, 0, loadings @ loadings.T + np.eye(90)) for row in y)
    assert latdim("infer", model, y[None])["log_likelihood"] == pytest.approx(expected, rel=1e-8)
