"""The input-to-output model: its order, its files and its validation."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from paths import ROOT
from scipy import io, signal

ANSWERS = ROOT / "tests" / "data" / "answers"
NUMERATOR, DENOMINATOR = [0, 1, 0.5], [1, -1.5, 0.7]


def simulate_plant(seed=0, steps=600, delay=0, noise=0.3):
    """Columns u and y, away from 0, with order 2 and autoregressive noise."""
    random = np.random.default_rng(seed)
    u = random.standard_normal(steps)
    y = signal.lfilter([0] * delay + NUMERATOR, DENOMINATOR, u)
    y += noise * signal.lfilter([1], [1, -0.8], random.standard_normal(steps))
    return np.column_stack([3 * u + 10, 20 * y - 50])


def compute_fit_percent(y, simulated):
    errors = np.linalg.norm(y - simulated, axis=0) / np.linalg.norm(y - y.mean(axis=0), axis=0)
    return 100 * (1 - errors.mean())


def get_poles(plant):
    return np.sort_complex(np.linalg.eigvals(plant["A"]))


@pytest.mark.parametrize(
    ("name", "order"), [("noise_free", 2), ("sine_input", 2), ("step_test", 2), ("dead_time", 1)]
)
def test_order_of_known_plants(latdim, name, order):
    summary = latdim("select", ANSWERS / f"{name}.csv", "--inputs", "u")["summary"]
    assert summary["input_output"]["order"] == order
    assert summary["input_output"]["identified"] == (name != "sine_input")


@pytest.mark.parametrize("missing_fraction", [0, 0.2])
def test_coloured_noise_is_left_out_of_the_plant(latdim, missing_fraction):
    table = simulate_plant()
    table[np.random.default_rng(1).random(len(table)) < missing_fraction, 1] = np.nan
    plant = latdim("fit", table, "--inputs", 1, "--dim", 5)["summary"]["plant"]
    assert_allclose(get_poles(plant), np.sort_complex(np.roots(DENOMINATOR)), atol=0.02)
    response = signal.dimpulse((*(np.array(plant[key]) for key in "ABCD"), 1), n=10)[1][0][:, 0]
    expected = signal.lfilter(NUMERATOR, DENOMINATOR, np.eye(1, 10)[0])
    assert_allclose(response * 3 / 20, expected, atol=0.1)


def test_an_input_without_effect_has_order_zero(latdim):
    table = simulate_plant()
    table[:, 0] = signal.lfilter([1], [1, -0.9], np.random.default_rng(7).standard_normal(600))
    assert latdim("fit", table, "--inputs", 1, "--dim", 3)["summary"]["input_output"]["order"] == 0


def test_an_unstable_plant_under_feedback(latdim):
    random = np.random.default_rng(0)
    table, state = np.zeros((600, 2)), 0.0
    for row in table:
        row[1] = state + 0.05 * random.standard_normal()
        row[0] = random.standard_normal() - 0.7 * row[1]
        state = 1.2 * state + row[0]
    summary = latdim("fit", table, "--inputs", 1, "--dim", 2)["summary"]
    assert not summary["input_output"]["stable"]
    assert_allclose(get_poles(summary["plant"]), [1.2], atol=0.01)


def test_an_integrator_rests_at_its_own_input(latdim):
    random = np.random.default_rng(0)
    u = 5.2 + random.standard_normal(500)
    y = signal.lfilter([0, 1], [1, -1], u - 5) + 0.1 * random.standard_normal(500)
    plant = latdim("fit", np.column_stack([u, y]), "--inputs", 1, "--dim", 1)["summary"]["plant"]
    assert_allclose(get_poles(plant), [1], atol=1e-4)
    assert_allclose(plant["input_offset"], [5], atol=0.01)


@pytest.mark.parametrize("output_count", [2, 12])
def test_several_trials_inputs_and_outputs(latdim, output_count):
    random = np.random.default_rng(0)
    a = np.array([[0.8, 0.4, 0], [-0.4, 0.8, 0], [0, 0, -0.6]])
    b, c = random.standard_normal((3, 2)), random.standard_normal((output_count, 3))
    trials = []
    for u in random.standard_normal((8, 80, 2)):
        system = (a, b, c, np.zeros((output_count, 2)), 1)
        y = signal.dlsim(system, u, x0=3 * random.standard_normal(3))[1]
        trials.append(np.hstack([u, y + 0.2 * random.standard_normal(y.shape)]))
    arguments = ["fit", np.array(trials), "--state-inputs", "1:2", "--dim", 4]
    plant = latdim(*arguments, "--threads", 1)["summary"]["plant"]
    assert_allclose(get_poles(plant), np.sort_complex(np.linalg.eigvals(a)), atol=0.02)
    assert_allclose(np.array(plant["C"]) @ plant["B"], c @ b, atol=0.1)
    assert not np.any(plant["D"])
    assert plant == latdim(*arguments, "--threads", 3)["summary"]["plant"]


@pytest.mark.parametrize("delay", [0, 6])
@pytest.mark.parametrize("extension", ["mat", "npz", "json"])
def test_a_saved_plant_reproduces_its_fit(latdim, extension, delay):
    table, path = simulate_plant(delay=delay), latdim.directory / f"plant.{extension}"
    arguments = ["fit", table, "--inputs", 1, "--dim", 3, "--sample-rate", 4, "--save-plant", path]
    stated = latdim(*arguments)["summary"]["plant"]
    if extension == "json":
        document = json.loads(path.read_text())
        saved = document["params"] | document["plant"]
    else:
        saved = io.loadmat(path) if extension == "mat" else np.load(path)
    keys = ("input_delay", "first_step", "time_step", "input_offset", "output_offset")
    shift, first_step, time_step, input_offset, output_offset = (
        np.ravel(saved[key])[0] for key in keys
    )
    assert (shift, time_step, np.shape(saved["A"])) == (delay, 0.25, (2, 2))
    first = int(first_step) - 1
    system = signal.StateSpace(*(saved[key] for key in "ABCD"), dt=time_step)
    inputs = np.roll(table[:, 0], delay)[first:] - input_offset
    simulated = signal.dlsim(system, inputs, x0=np.ravel(saved["initial_state"]))[1]
    fit = compute_fit_percent(table[first:, 1:], simulated + output_offset)
    assert fit == pytest.approx(stated["fit_percent"], abs=1e-6)
    assert fit > 85


def test_a_saved_plant_is_a_model_file(latdim):
    table = simulate_plant(delay=4)
    for _ in range(2):
        latdim("fit", table, "--inputs", 1, "--dim", 3, "--save-plant", "plant.json")
    latdim("infer", "plant.json", table, "--what", "smoothed_means", "--out", "states.npy")
    assert np.load(latdim.directory / "states.npy").shape == (600, 2)


def test_validation_on_a_share_equals_that_on_a_file(latdim):
    table = simulate_plant()
    options = ["--inputs", 1, "--dim", 3]
    summary = latdim("fit", table, *options, "--validate", "25%")["summary"]
    validation = summary["validation"]
    by_file = latdim("fit", table, *options, "--rows", "1:450", "--validate", table[450:])
    assert validation == by_file["summary"]["validation"]
    plant = summary["plant"]
    system = (*(np.array(plant[key]) for key in "ABCD"), 1)
    forced = signal.dlsim(system, table[450:, 0] - plant["input_offset"])[1]
    free = np.hstack([signal.dlsim(system, np.zeros(150), x0=state)[1] for state in np.eye(2)])
    y = table[450:, 1:] - plant["output_offset"]
    expected = compute_fit_percent(y, forced + free @ np.linalg.lstsq(free, y - forced)[0])
    assert validation["simulation_fit_percent"] == pytest.approx(expected)
    assert validation["prediction_fit_percent"] > expected
    assert validation["steps"] == 150


def test_validation_without_inputs_scores_the_likelihood(latdim):
    y = np.random.default_rng(0).standard_normal((20, 30, 4)) @ np.triu(np.ones((4, 4)))
    arguments = ["select", y, "--model", "ppca", "--validate", "50%", "--save-model", "m.json"]
    validation = latdim(*arguments)["summary"]["validation"]
    expected = latdim("infer", "m.json", y[::2])["log_likelihood"] / 300
    assert validation["log_likelihood_per_step"] == pytest.approx(expected)


def test_plant_figures(latdim):
    latdim("fit", simulate_plant(), "--inputs", 1, "--dim", 3, "--figures", "figures")
    names = {path.stem for path in (latdim.directory / "figures").iterdir()}
    assert names >= {"bode", "step_response", "hankel", "simulation", "input_correlation"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--save-plant", "p.mat"], "--save-plant needs inputs"),
        (["--inputs", 1, "--save-plant", "p.csv"], ".json or .mat or .npz"),
        (["--validate", "100%"], "between 0% and 100%"),
        (["--validate", "0.1%"], "each part needs 3"),
        (["--validate", "0.5"], "a share such as 50%"),
        (["--validate", "absent.csv"], "absent.csv"),
    ],
)
def test_bad_requests_are_rejected(latdim, options, message):
    assert message in latdim.read_input_error("fit", simulate_plant(), "--dim", 1, *options)


@pytest.mark.parametrize(
    ("name", "orders", "min_fit"),
    [("dryer", (3, 4), 84), ("ballbeam", (2, 3), 73.8), ("robot_arm", (4,), 94)],
)
def test_real_plants(latdim, real_data, name, orders, min_fit):
    path = real_data / "daisy" / f"{name}.dat"
    summary = latdim("select", path, "--inputs", 1, "--validate", "50%")["summary"]
    assert summary["plant"]["order"] in orders
    assert summary["validation"]["simulation_fit_percent"] > min_fit
