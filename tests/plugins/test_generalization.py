"""A selected model scores on fresh data about as it did on its own, from any starting row."""

import numpy as np
import pytest
from paths import ROOT
from scipy import signal

STEPS = 500


def simulate_case(seed):
    """Twice STEPS rows of a plant, or of a drifting system without inputs, and its flags."""
    random = np.random.default_rng(seed)
    count = 2 * STEPS
    pair = random.uniform(0.7, 0.98) * np.exp(1j * random.uniform(0.05, 0.8))
    denominator = np.poly([pair, pair.conjugate(), random.uniform(0.3, 0.95)]).real
    noise = signal.lfilter([1, 0.7], [1, -0.8], random.standard_normal(count))
    noise_level = 10 ** random.uniform(-3.5, -1)
    if seed % 3 == 2:
        trend = np.cumsum(random.uniform(0, 2) + random.standard_normal(count))
        y = np.outer(trend, [1, -0.5]) + random.standard_normal((count, 2))
        return y, []
    u = np.repeat(random.standard_normal(count), random.choice([1, 5, 40]))[:count]
    y = signal.lfilter([0, *random.standard_normal(3)], denominator, u)
    return np.column_stack([u, y / y.std() + noise_level * noise]), ["--inputs", 1]


def score_rows(latdim, table, first, last):
    return latdim("infer", "m.json", table[first:last])["log_likelihood"] / (last - first)


@pytest.mark.parametrize("seed", range(12))
def test_fresh_data_scores_like_the_fitted_data(latdim, seed):
    table, flags = simulate_case(seed)
    latdim("select", table[:STEPS], *flags, "--save-model", "m.json")
    own = score_rows(latdim, table, 0, STEPS)
    for first in (1, 137, STEPS):
        assert score_rows(latdim, table, first, first + STEPS) == pytest.approx(own, abs=0.25)


@pytest.mark.parametrize("name", ["dryer", "ballbeam", "robot_arm"])
def test_real_plants_score_from_any_row(latdim, real_data, name):
    table = np.loadtxt(real_data / "daisy" / f"{name}.dat")
    latdim("select", table[:STEPS], "--inputs", 1, "--save-model", "m.json")
    own = score_rows(latdim, table, 0, STEPS)
    assert score_rows(latdim, table, 1, STEPS) == pytest.approx(own, abs=0.05)
    assert score_rows(latdim, table, STEPS, 2 * STEPS) == pytest.approx(own, abs=0.5)


def test_a_plant_under_feedback_scores_from_any_row(latdim, real_data):
    table = np.loadtxt(real_data / "daisy" / "CD_player_arm.dat")
    latdim("fit", table[:1024], "--inputs", "1:2", "--dim", 10, "--save-model", "m.json")
    own = score_rows(latdim, table, 0, 1024)
    assert score_rows(latdim, table, 1024, 2048) == pytest.approx(own, abs=0.5)


def test_series_that_start_late_explain_no_more_than_their_variance(latdim):
    result = latdim("select", ROOT / "tests" / "data" / "answers" / "late_start.csv")
    assert result["summary"]["variance_explained"] == [pytest.approx(0.985, abs=0.015)]
