"""Exact ranks, unequal noise, sparse series and event markers, on data with known answers."""

import numpy as np
import pytest
from paths import ROOT
from systems import add_gaps, make_system, simulate_recording

ANSWERS = ROOT / "tests" / "data" / "answers"


@pytest.mark.parametrize("model", ["auto", "ppca", "fa"])
@pytest.mark.parametrize(("name", "rank"), [("zero_eigs.csv", 3), ("rank48.npy", 48)])
def test_exact_rank(latdim, model, name, rank):
    result = latdim("select", ANSWERS / name, "--model", model, "--save-model", "m.json")
    assert (result["selected"]["dim"], result["selected"]["at_limit"]) == (rank, False)
    assert result["data"]["set_aside"] == []
    assert "The fit is exact" in result["summary"]["headline"]
    np.testing.assert_allclose(result["summary"]["communalities"], 1, atol=1e-5)
    assert np.isfinite(latdim("infer", "m.json", ANSWERS / name)["log_likelihood"])


@pytest.mark.parametrize("model", ["ppca", "fa"])
@pytest.mark.parametrize(
    ("shape", "rank", "missing_fraction"),
    [((30, 80), 4, 0), ((200, 8), 6, 0.03), ((90, 20), 18, 0)],
)
def test_exact_rank_of_wide_incomplete_or_flat_data(latdim, model, shape, rank, missing_fraction):
    random = np.random.default_rng(rank)
    mixing = np.linalg.qr(random.standard_normal((shape[1], rank)))[0]
    y = add_gaps(random.standard_normal((shape[0], rank)) @ mixing.T, missing_fraction)
    result = latdim("select", y, "--model", model, "--no-transpose")
    assert (result["selected"]["dim"], result["summary"]["exact"]) == (rank, True)


def test_a_channel_in_large_units_is_not_an_exact_fit(latdim):
    y = np.random.default_rng(0).standard_normal((100, 6)) * [1e6, 1, 1, 1, 1, 1]
    assert not latdim("select", y, "--model", "ppca")["summary"]["exact"]


@pytest.mark.parametrize(
    ("name", "dim"), [("ppca_units.csv", 2), ("uneven_noise.csv", 5), ("wide_zscored.csv", 3)]
)
def test_ppca_reports_unequal_noise(latdim, name, dim):
    text = " ".join(latdim.read_output("select", ANSWERS / name, "--model", "ppca").split())
    assert "noise variances differ" in text
    assert "--model fa" in text
    assert latdim.select_dim(ANSWERS / name, "--model", "fa") == dim


@pytest.mark.parametrize(
    ("shape", "dim", "missing_fraction"),
    [((300, 5), 2, 0), ((40, 100), 3, 0), ((60, 12), 4, 0), ((200, 10), 3, 0.2)],
)
def test_ppca_accepts_equal_noise(latdim, shape, dim, missing_fraction):
    random = np.random.default_rng(dim)
    y = random.standard_normal((shape[0], dim)) @ random.standard_normal((dim, shape[1]))
    y = add_gaps(y + 0.5 * random.standard_normal(shape), missing_fraction)
    assert latdim("select", y, "--model", "ppca", "--no-transpose")["summary"]["equal_noise"]


def test_one_sine_is_one_signal_with_a_state_order_of_two(latdim):
    result = latdim("select", ANSWERS / "temperatures.csv")
    assert (result["selected"]["dim"], result["alternative"]["dim"]) == (1, 2)


def test_near_copies_are_named_by_default(latdim):
    result = latdim("select", ANSWERS / "twin_units.csv")
    assert result["selected"]["dim"] == 3
    assert [column["name"] for column in result["data"]["set_aside"]] == ["y21", "y22"]


def test_a_monthly_series_is_kept_among_daily_ones(latdim):
    result = latdim("select", ANSWERS / "daily_monthly.csv", "--save-model", "m.json")
    assert (result["selected"]["dim"], result["data"]["channel_names"][-1]) == (1, "monthly")
    imputed = latdim("infer", "m.json", ANSWERS / "daily_monthly.csv")["trials"][0]["imputed"]
    assert np.corrcoef(np.mean(imputed, axis=1), np.array(imputed)[:, -1])[0, 1] > 0.8


@pytest.mark.parametrize("model", ["auto", "gaussian-lds", "fa"])
@pytest.mark.parametrize("value_count", [8, 16])
def test_a_sparse_series_is_imputed_and_adds_no_dimension(latdim, model, value_count):
    y = simulate_recording(400, seed=16, dim=2, channels=8)
    if model == "fa":  # It assumes independent rows.
        y = np.random.default_rng(1).standard_normal((400, 2)) @ make_system(2, 8)["C"].T
        y += 0.7 * np.random.default_rng(2).standard_normal(y.shape)
    truth = y.sum(axis=1)
    sparse = np.full(len(y), np.nan)
    rows = slice(0, None, len(y) // value_count)
    sparse[rows] = truth[rows] + 0.5 * np.random.default_rng(0).standard_normal(value_count)
    y = np.column_stack([y, sparse])
    selected = latdim("select", y, "--model", model, "--save-model", "m.json")["selected"]
    assert (selected["dim"], selected["at_limit"]) == (2, False)
    imputed = np.array(latdim("infer", "m.json", y)["trials"][0]["imputed"])
    assert np.corrcoef(imputed[:, -1], truth)[0, 1] > 0.6


@pytest.mark.parametrize("epochs", [[(200, 400)], [(40, 60), (150, 175), (300, 312)]])
def test_an_event_marker_adds_no_dimension(latdim, epochs):
    marker = np.zeros(400)
    for first, end in epochs:
        marker[first:end] = 1
    result = latdim("select", np.column_stack([simulate_recording(400, dim=2), marker]))
    assert result["selected"]["dim"] == 2
    assert "event marker" in result["data"]["set_aside"][0]["reason"]


def test_bursts_add_no_dimension(latdim):
    random = np.random.default_rng(0)
    rates = 0.3 * np.exp(0.4 * simulate_recording(2000, dim=2, channels=20, noise=1e-6))
    onsets = random.poisson(rates)
    spikes = onsets + random.poisson(2 * onsets) + random.poisson(np.roll(onsets, 1, axis=0))
    assert latdim.select_dim(spikes) == 2
