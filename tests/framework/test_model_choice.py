"""Which model and quantity `--model auto` reports."""

import numpy as np
import pytest
from paths import ROOT
from scipy import signal

ANSWERS = ROOT / "tests" / "data" / "answers"


def simulate_rotation(random, step_count):
    innovations = random.standard_normal((step_count, 2)) @ [1, 1j]
    state = signal.lfilter([np.sqrt(1 - 0.9**2)], [1, -0.9 * np.exp(0.6j)], innovations)
    return np.column_stack([state.real, state.imag])


def simulate_channels(seed, channel_count, step_count=1000):
    random = np.random.default_rng(seed)
    shared = simulate_rotation(random, step_count) @ random.standard_normal((2, channel_count))
    return shared, random.standard_normal(shared.shape)


def describe_choice(result):
    return result["model"], result["selected"]["quantity"], result["selected"]["dim"]


def test_white_noise_on_a_linear_system_gives_its_state_order(latdim):
    shared, noise = simulate_channels(6, 8)
    assert describe_choice(latdim("select", shared + noise)) == ("gaussian-lds", "state-order", 2)


def test_noise_with_memory_gives_the_shared_signals(latdim):
    shared, noise = simulate_channels(1, 12)
    result = latdim("select", shared + signal.lfilter([0.7], [1, -0.7], noise, axis=0))
    assert describe_choice(result) == ("spectral-fa", "shared-signals", 2)
    assert "memory of their own" in result["model_reason"]


def test_one_channel_gives_the_state_order(latdim):
    shared, noise = simulate_channels(2, 1)
    result = latdim("select", shared / shared.std() + 0.4 * noise)
    assert describe_choice(result) == ("gaussian-lds", "state-order", 2)
    assert "1 channel is too few" in result["model_reason"]


def test_full_noise_covariance_is_not_counted_as_signals(latdim):
    shared, noise = simulate_channels(3, 10)
    correlated = noise @ (0.4 * np.random.default_rng(3).standard_normal((10, 10))) + 0.5 * noise
    assert describe_choice(latdim("select", shared + correlated))[1:] == ("state-order", 2)


def test_one_sine_is_one_signal_with_its_state_order_beside_it(latdim):
    result = latdim("select", ANSWERS / "temperatures.csv")
    assert describe_choice(result) == ("spectral-fa", "shared-signals", 1)
    assert (result["alternative"]["quantity"], result["alternative"]["dim"]) == ("state-order", 2)


def test_unordered_rows_give_the_shared_signals(latdim):
    result = latdim("select", ANSWERS / "five_items.csv")
    assert describe_choice(result) == ("spectral-fa", "shared-signals", 2)
    assert "no order in time" in result["model_reason"]


@pytest.mark.parametrize(
    ("setting", "expected"), [("noise=diagonal", "gaussian-lds"), ("rows=time", "spectral-fa")]
)
def test_an_option_selects_the_model_that_has_it(latdim, setting, expected):
    shared, noise = simulate_channels(4, 12, 300)
    assert latdim("select", shared + noise, "--set", setting)["model"] == expected


def test_inputs_give_the_state_order(latdim):
    shared, noise = simulate_channels(5, 12, 300)
    result = latdim("select", shared + noise, "--inputs=1", "--dims=0:3")
    assert result["model"] == "gaussian-lds"


def test_real_table_has_three_factors_in_any_row_order(latdim, real_data):
    rows = np.loadtxt(real_data / "known" / "holzinger.csv", delimiter=",", skiprows=1)
    for table in (rows, np.random.default_rng(0).permutation(rows)):
        assert describe_choice(latdim("select", table))[1:] == ("shared-signals", 3)
