"""Dead times and anti-alias filters are found, and are not counted as dimensions."""

import numpy as np
import pytest
from paths import ROOT
from scipy import signal
from systems import run_kalman_filter

ANSWERS = ROOT / "tests" / "data" / "answers"


def get_selected_likelihood(result):
    selected = result["selected"]
    return next(
        candidate["log_likelihood"]
        for candidate in result["candidates"]
        if (candidate["dim"], candidate["options"]) == (selected["dim"], selected["options"])
    )


def simulate_lag(u, lag, poles, seed=0):
    denominator = np.poly(poles)
    y = signal.lfilter([*[0] * lag, denominator.sum()], denominator, u)
    return y + 0.01 * np.random.default_rng([seed, 1]).standard_normal(len(u))


def test_a_heater_with_dead_time(latdim):
    arguments = ("select", ANSWERS / "dead_time.csv", "--inputs", "u")
    result = latdim(*arguments, "--save-model", "m.json")
    assert (result["selected"]["dim"], result["summary"]["input_delay"]) == (1, [16])
    assert result["summary"]["input_output"]["order"] == 1
    assert result["summary"]["poles"][0]["real"] == pytest.approx(0.975, abs=2e-3)
    assert "Input delay: 16 steps" in latdim.read_output(*arguments)

    inference = latdim("infer", "m.json", ANSWERS / "dead_time.csv")
    assert inference["log_likelihood"] == pytest.approx(get_selected_likelihood(result), abs=1e-3)
    y = np.loadtxt(ANSWERS / "dead_time.csv", delimiter=",", skiprows=1)[:, 1]
    (trial,) = inference["trials"]
    assert np.ravel(trial["imputed"]) == pytest.approx(y)
    assert np.isnan(np.array(trial["smoothed_means"], float)).ravel().tolist() == [
        t < 15 for t in range(900)
    ]


def test_a_single_step_identifies_a_plant(latdim):
    result = latdim("select", ANSWERS / "step_test.csv", "--inputs", "u")
    summary = result["summary"]
    assert (result["selected"]["dim"], summary["input_output"]["order"]) == (2, 2)
    assert "input_delay" not in summary
    assert 0.98 < sum(summary["variance_explained"]) <= 1


@pytest.mark.parametrize("lag", [1, 4, 25])
@pytest.mark.parametrize("shape", ["white", "steps", "one step"])
def test_the_delay_is_found_for_any_input(latdim, shape, lag):
    random = np.random.default_rng(lag)
    u = {
        "white": random.standard_normal(500),
        "steps": np.repeat(random.standard_normal(10), 50),
        "one step": 1.0 * (np.arange(500) >= 30),
    }[shape]
    result = latdim("select", np.column_stack([u, simulate_lag(u, lag, [0.85])]), "--inputs", 1)
    assert (result["selected"]["dim"], result["summary"].get("input_delay", [1])) == (1, [lag])


def test_each_input_has_its_own_delay_in_simulation_too(latdim):
    u = np.random.default_rng(0).standard_normal((800, 2))
    y = simulate_lag(u[:, 0], 1, [0.8]) + simulate_lag(u[:, 1], 7, [0.8], 1)
    result = latdim("select", np.column_stack([u, y]), "--inputs", "1,2", "--save-model", "m.json")
    assert (result["selected"]["dim"], result["summary"]["input_delay"]) == (1, [0, 7])
    latdim.read_output("simulate", "m.json", "--inputs-file", u, "--out", "drawn.npy")
    assert np.std((np.load(latdim.directory / "drawn.npy").ravel() - y)[100:]) < 0.03


def test_b_and_d_have_their_own_delays(latdim):
    params = {"x0": [0], "P0": [1e-12], "A": [[0]], "Q": [1e-12], "C": [[1]], "R": [1e-12]}
    model = latdim.save_model({**params, "B": [[1]], "D": [[5]], "B_delay": [2], "D_delay": [1]})
    latdim.read_output("simulate", model, "--inputs-file", np.eye(8, 1, -2), "--out", "drawn.npy")
    drawn = np.load(latdim.directory / "drawn.npy").ravel()
    assert drawn == pytest.approx([0, 0, 0, 5, 0, 1, 0, 0], abs=1e-4)


def test_the_delay_can_be_given(latdim):
    u = np.random.default_rng(0).standard_normal(400)
    table = np.column_stack([u, simulate_lag(u, 3, [0.8])])
    assert latdim.select_dim(table, "--inputs", 1, "--set", "delay=1") == 3
    assert latdim.select_dim(table, "--inputs", 1, "--set", "delay=3") == 1


def test_the_gas_furnace(latdim, real_data):
    result = latdim("select", real_data / "known" / "gas_furnace.csv", "--inputs", 1)
    assert result["summary"]["input_delay"] == [3]
    assert result["summary"]["input_output"]["order"] in (1, 2)


def test_modes_behind_an_anti_alias_filter(latdim):
    result = latdim("select", ANSWERS / "modal_decimated.csv", "--save-model", "m.json")
    assert (result["selected"]["dim"], result["summary"]["equalized"]) == (6, True)
    frequencies = sorted(pole["frequency"] for pole in result["summary"]["poles"])[::2]
    assert frequencies == pytest.approx([0.08, 0.22, 0.33], abs=3e-3)

    y = np.loadtxt(ANSWERS / "modal_decimated.csv", delimiter=",", skiprows=1)
    params = latdim.read_params("m.json")
    equalizer = params["equalizer"]
    z = signal.lfilter(equalizer, 1, y, axis=0)[len(equalizer) - 1 :]
    expected = run_kalman_filter(params, z)[0] + z.size * np.log(equalizer[0])
    assert get_selected_likelihood(result) == pytest.approx(expected, abs=1e-3)
    inference = latdim("infer", "m.json", ANSWERS / "modal_decimated.csv")
    assert inference["log_likelihood"] == pytest.approx(expected, abs=1e-3)
    assert np.shape(inference["trials"][0]["smoothed_means"]) == (3000, 6)

    latdim.read_output("simulate", "m.json", "--steps", 3000, "--out", "drawn.npy")
    assert latdim("infer", "m.json", "drawn.npy")["log_likelihood"] == pytest.approx(
        expected, abs=0.03 * z.size
    )


def test_a_smooth_system_is_not_taken_for_a_filter(latdim):
    noise = np.random.default_rng(0).standard_normal((3000, 1))
    pairs = [0.95 * np.exp(0.3j), 0.9 * np.exp(0.7j)]
    y = signal.lfilter([1], np.poly([*pairs, *np.conj(pairs)]).real, noise, axis=0)
    result = latdim("select", y)
    assert result["selected"]["dim"] == 4
    assert "equalized" not in result["summary"]


@pytest.mark.parametrize(
    ("key", "value"), [("B_delay", [-1]), ("B_delay", [1.5]), ("equalizer", [0, 1])]
)
def test_an_invalid_front_end_is_refused(latdim, key, value):
    params = {"x0": [0], "P0": [1], "A": [[0.5]], "Q": [1], "C": [[1]], "R": [1], key: value}
    assert key in latdim.read_input_error("infer", latdim.save_model(params), np.eye(9, 1))
