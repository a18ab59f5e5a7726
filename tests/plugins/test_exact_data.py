"""Data without noise gives the smallest system that reproduces it."""

import numpy as np
import pytest
from paths import ROOT
from scipy import signal
from systems import add_gaps, make_rotation, simulate_recording

ANSWERS = ROOT / "tests" / "data" / "answers"


def select_exactly(latdim, dim, *arguments):
    result = latdim("select", *arguments, "--save-model", "m.json")
    assert (result["selected"]["dim"], result["selected"]["at_limit"]) == (dim, False)
    assert result["summary"]["exact"]
    return result


def list_poles(result):
    return np.sort_complex([p["real"] + 1j * p["imaginary"] for p in result["summary"]["poles"]])


def simulate_plant(seed, order, steps=400):
    random = np.random.default_rng(seed)
    pairs = random.uniform(0.6, 0.97, order // 2) * np.exp(1j * random.uniform(0.2, 2, order // 2))
    poles = np.sort_complex([*pairs, *pairs.conj(), *[0.8] * (order % 2)])
    u = random.standard_normal(steps)
    y = signal.lfilter([0, *random.uniform(0.5, 1, order)], np.poly(poles).real, u)
    return np.column_stack([u, y + 20]), poles


def test_a_free_decay(latdim):
    result = select_exactly(latdim, 6, ANSWERS / "free_decay.csv")
    frequencies = np.unique(np.abs(np.angle(list_poles(result))).round(9)) / (2 * np.pi)
    assert frequencies == pytest.approx([0.04, 0.11, 0.166], abs=1e-3)


@pytest.mark.parametrize("name", ["noise_free", "sine_input"])
def test_a_plant_without_noise(latdim, name):
    result = select_exactly(latdim, 2, ANSWERS / f"{name}.csv", "--inputs", "u")
    assert list_poles(result) == pytest.approx(np.sort_complex(np.roots([1, -1.5, 0.7])), abs=1e-7)
    params = latdim.read_params("m.json")
    assert (params["C"] @ params["B"]).item() == pytest.approx(1, abs=1e-6)
    assert "The fit is exact" in latdim.read_output("select", ANSWERS / f"{name}.csv", "--inputs=u")


def test_five_rows_are_refused_or_give_the_growth(latdim):
    done = latdim.run("select", ANSWERS / "five_rows.csv")
    if done.returncode == 2:
        assert "5 rows" in done.stderr
        assert "too few" in done.stderr
    else:
        result = latdim("select", ANSWERS / "five_rows.csv")
        assert list_poles(result) == pytest.approx([1.5], abs=1e-2)


@pytest.mark.parametrize("number_format", ["%.17g", "%.6g", "%.4f"])
@pytest.mark.parametrize("order", [1, 3, 6])
def test_rounding_in_the_file_adds_no_dimension(latdim, order, number_format):
    table, poles = simulate_plant(order, order)
    np.savetxt(latdim.directory / "y.csv", table, number_format, ",")
    result = select_exactly(latdim, order, "y.csv", "--inputs", 1)
    assert list_poles(result) == pytest.approx(poles, abs=5e-3)


def test_an_exact_model_applies_from_any_row(latdim):
    table, _ = simulate_plant(0, 4, steps=800)
    select_exactly(latdim, 4, table[:400], "--inputs", 1)
    own = latdim("infer", "m.json", table[:400])["log_likelihood"]
    assert latdim("infer", "m.json", table[400:])["log_likelihood"] == pytest.approx(own, rel=0.01)
    assert latdim("fit", table, "--inputs", 1, "--dim", 6)["summary"]["exact"]


def test_trials_gaps_and_single_precision(latdim):
    random = np.random.default_rng(0)
    powers = [np.linalg.matrix_power(make_rotation(0.98, 0.3), t) for t in range(150)]
    trials = np.array([[power @ x0 for power in powers] for x0 in random.standard_normal((3, 2))])
    select_exactly(latdim, 2, trials.astype(np.float32))
    select_exactly(latdim, 2, add_gaps(trials, 0.03))


def test_sines_and_a_ramp(latdim):
    t = np.arange(300)
    select_exactly(latdim, 4, (np.sin(0.2 * t) + 0.5 * np.cos(0.75 * t))[:, None])
    select_exactly(latdim, 3, (np.sin(0.2 * t) + 0.01 * t)[:, None])


def test_one_exact_channel_among_noisy_ones(latdim):
    y = np.column_stack([simulate_recording(300, dim=2, channels=3), np.sin(0.3 * np.arange(300))])
    result = latdim("select", y, "--model", "gaussian-lds")
    assert (result["selected"]["dim"], result["selected"]["at_limit"]) == (4, False)
    assert "exact" not in result["summary"]
