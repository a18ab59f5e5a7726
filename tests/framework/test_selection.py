import numpy as np
import pytest
from systems import (
    add_gaps,
    make_rotation,
    make_system,
    run_kalman_filter,
    simulate_recording,
    simulate_system,
)

DIAGONAL = ["--set", "noise=diagonal"]


def get_picks(result):
    return {name: (pick["dim"], pick["options"]) for name, pick in result["picks"].items()}


def get_likelihoods(result, noise):
    own = [c for c in result["candidates"] if c["options"]["noise"] == noise]
    return np.array([candidate["log_likelihood"] for candidate in own])


def simulate_trials(count, steps, seed=0, **shape):
    params = make_system(seed=seed, **shape)
    return np.array([simulate_system(params, steps, 100 * seed + trial) for trial in range(count)])


def test_default_finds_the_truth_and_says_how_sure(latdim):
    result = latdim("select", simulate_recording())
    assert result["selected"]["criterion"] == "edge"
    assert result["selected"]["dim"] == 3
    assert result["selected"]["options"] == {"noise": "diagonal"}
    assert not result["selected"]["at_limit"]
    assert set(result["picks"]) == {"edge", "aic", "bic", "fia", "mme", "mdl"}
    scores = {}
    for candidate in sorted(result["candidates"], key=lambda c: -c["scores"]["edge"]):
        scores[candidate["dim"]] = candidate["scores"]["edge"]
    for runner in result["runners_up"]:
        assert runner["margin"] == pytest.approx(scores[runner["dim"]] - scores[3])
    gains = get_likelihoods(result, "diagonal") - get_likelihoods(result, "diagonal")[0]
    assert result["sufficient"]["dim"] == np.argmax(gains >= 0.95 * gains.max())
    assert result["summary"]["whiteness"]["white"]
    y = simulate_recording()
    assert sum(result["summary"]["variance_explained"]) == pytest.approx(
        np.mean(1 - 0.5 / y.var(axis=0)), abs=0.03
    )


def test_scores_follow_their_formulas(latdim):
    y = simulate_recording()
    criteria = ["--criteria", "aic,bic,fia,mme,mdl,mdl-printed"]
    result = latdim("select", y, "--dims", 3, *DIAGONAL, *criteria, "--save-model", "m.json")
    (candidate,) = result["candidates"]
    params = latdim.read_params("m.json")
    n, k, fit = len(y), 6 * 3 + 9 - 3 + 6 + 6, run_kalman_filter(params, y)[0]
    assert (candidate["parameters"], candidate["log_likelihood"]) == (k, pytest.approx(fit))
    spread = np.linalg.solve(np.eye(9) - np.kron(params["A"], params["A"]), params["Q"].ravel())
    outputs = params["C"] @ spread.reshape(3, 3) @ params["C"].T + params["R"]
    lyapunov, lattice = np.linalg.slogdet(outputs)[1] / 2, np.log(2 * n**2 / (2 * np.pi) ** 2)
    states = np.array(latdim("infer", "m.json", y)["trials"][0]["smoothed_means"])
    residuals, variances = y - states @ params["C"].T - params["d"], np.diag(params["R"])
    conditional = -(residuals**2 / variances + np.log(2 * np.pi * variances)).sum() / 2
    volume = candidate["quantities"]["fisher_log_volume"]
    expected = {
        "aic": -2 * fit + 2 * k,
        "bic": -2 * fit + k * np.log(n),
        "fia": -fit + k / 2 * np.log(n / (2 * np.pi)) + volume,
        "mme": -fit + k / 2 * (1 + np.log(n / 12)),
        "mdl": -fit + lyapunov + k / 4 * lattice,
        "mdl-printed": -conditional + lyapunov + 3 / 2 * lattice,
    }
    assert {name: candidate["scores"][name] for name in expected} == pytest.approx(expected)


def test_correlated_noise_gets_the_full_form(latdim):
    params = make_system(dim=2, channels=6)
    mixing = 0.5 * np.random.default_rng(1).standard_normal((6, 6))
    params["R"] = mixing @ mixing.T + 0.2 * np.eye(6)
    selected = latdim("select", simulate_system(params, 800))["selected"]
    assert (selected["dim"], selected["options"]["noise"]) == (2, "full")


@pytest.mark.parametrize("seed", range(4))
def test_white_noise_has_no_dimensions(latdim, seed):
    assert latdim.select_dim(np.random.default_rng(seed).standard_normal((300, 1 + 2 * seed))) == 0


def test_more_dimensions_than_channels(latdim):
    params = {**make_system(dim=4, channels=1, noise=0.05), "C": np.ones((1, 4))}
    assert latdim.select_dim(simulate_system(params, 3000)) == 4


@pytest.mark.parametrize("seed", range(3))
def test_likelihood_never_falls_with_size(latdim, seed):
    result = latdim("select", simulate_recording(150, seed, dim=2, channels=3), "--dims", "0:7")
    diagonal, full = get_likelihoods(result, "diagonal"), get_likelihoods(result, "full")
    assert min(np.diff(diagonal).min(), np.diff(full).min(), (full - diagonal).min()) >= 0


@pytest.mark.parametrize(
    "flags", [[], ["--strategy", "annihilate"], ["--criteria", "cv", "--bootstrap", 2]]
)
def test_threads_change_nothing(latdim, flags):
    y = latdim.save_argument(simulate_trials(12, 500, dim=2))
    command = ["select", y, "--dims", "1:3", *flags, "--threads"]
    one, two = latdim(*command, 1), latdim(*command, 2)
    assert one.pop("run")["threads"] == 1
    assert one == {key: value for key, value in two.items() if key != "run"}


@pytest.mark.parametrize("seed", range(4))
def test_picks_ignore_units_offsets_and_order(latdim, seed):
    y = add_gaps(simulate_trials(6, 60, seed, dim=2 + seed % 2, channels=5), 0.05 * (seed == 3))
    random = np.random.default_rng(seed)
    scales = random.choice([-1, 1], 5) * 10.0 ** random.uniform(-6, 6, 5)
    changed = (y + 100 * random.standard_normal(5)) * scales
    changed = changed[random.permutation(6)][:, :, random.permutation(5)]
    flags = ["--criteria", "aic,bic,fia,mme,mdl,cv", "--dims", "0:4"]
    before, after = latdim("select", y, *flags), latdim("select", changed, *flags)
    assert get_picks(before) == get_picks(after)
    jacobian = (~np.isnan(y)).sum(axis=(0, 1)) @ np.log(np.abs(scales))
    shifted = get_likelihoods(after, "diagonal")[:3] + jacobian
    assert shifted == pytest.approx(get_likelihoods(before, "diagonal")[:3], abs=0.05)


def test_a_pick_at_the_top_is_only_a_lower_bound(latdim):
    y = latdim.save_argument(simulate_recording())
    result = latdim("select", y, "--dims", "1:2")
    assert result["selected"]["at_limit"]
    state_order = latdim("select", y, "--dims", "1:2", "--model=gaussian-lds")
    assert not state_order["summary"]["whiteness"]["white"]
    assert latdim.read_output("select", y, "--dims", "1:2").startswith(
        "Latent dimension: at least 2"
    )


def test_the_range_widens_past_its_first_guess(latdim):
    random = np.random.default_rng(0)
    y = random.standard_normal((2000, 17)) @ random.standard_normal((17, 40))
    y += random.standard_normal(y.shape)
    for flags in (["--model", "ppca"], DIAGONAL):
        selected = latdim("select", y, *flags)["selected"]
        assert (selected["dim"], selected["at_limit"]) == (17, False)


@pytest.mark.parametrize("flags", [[], ["--set", "stable=true"], ["--model", "ppca"]])
def test_annihilation_stops_after_the_turn(latdim, flags):
    y = simulate_recording(600, dim=4, channels=14)
    result = latdim("select", y, "--strategy", "annihilate", "--dims", "0:9", *flags)
    assert result["selected"]["dim"] == 4
    assert [step["dim"] for step in result["path"]] == list(range(9, 0, -1))
    assert 0 in [candidate["dim"] for candidate in result["candidates"]]


def test_only_sizes_far_from_every_pick_are_fitted_roughly(latdim):
    command = ["select", simulate_recording(dim=2), "--dims=0:10", *DIAGONAL]
    result, in_full = latdim(*command), latdim(*command, "--tol=0.01")
    rough = {c["dim"] for c in result["candidates"] if c["stopped"] == "roughly converged"}
    assert rough
    assert min(rough) > result["selected"]["dim"] + 1
    assert latdim.read_output(*command, "--full").count(" rough") == len(rough)
    assert all(c["stopped"] != "roughly converged" for c in in_full["candidates"])
    assert result["selected"] == in_full["selected"]
    assert get_likelihoods(result, "diagonal")[:4] == pytest.approx(
        get_likelihoods(in_full, "diagonal")[:4], abs=0.1
    )


def test_one_dimension_follows_the_slow_rotation_although_a_quarter_turn_is_stronger(latdim):
    params = make_system(dim=4)
    params["A"][2:, 2:] = make_rotation(0.98, np.pi / 2)
    params["Q"] = np.eye(4) - params["A"] @ params["A"].T
    y = simulate_system(params, 1000)
    found = get_likelihoods(latdim("select", y, "--dims=1:5", "--set=noise=full"), "full")
    best = latdim("fit", y, "--dim=1", "--set=noise=full", "--starts=12")["log_likelihood"]
    assert found[0] == pytest.approx(best, abs=0.1)


@pytest.mark.parametrize(
    "prior",
    [
        'Q={"scale": [[0.1, 0], [0, 0.1]], "dof": 6}',
        'dynamics={"precision": [1, 1, 0]}',
        'observation={"precision": [[1, 0, 0], [0, 1, 0], [0, 0, 0]]}',
    ],
)
def test_a_prior_given_as_a_matrix_sets_the_size(latdim, prior):
    assert latdim.select_dim(simulate_recording(), "--set", f"prior.{prior}") == 2


def test_annihilation_finds_its_own_start(latdim):
    result = latdim("select", simulate_recording(), "--strategy", "annihilate")
    assert result["selected"]["dim"] == 3
    assert result["path"][0]["dim"] >= 6


@pytest.mark.parametrize(
    "y", [simulate_recording(1000), simulate_trials(10, 100)], ids=["blocks", "trials"]
)
def test_cross_validation(latdim, y):
    result = latdim("select", y, "--by", "cv", "--dims", "1:3", *DIAGONAL)
    assert result["selected"]["dim"] == 3
    for candidate in result["candidates"]:
        optimism = candidate["scores"]["cv"] + candidate["log_likelihood"]
        assert 0.3 < optimism / candidate["parameters"] < 4
    worse = result["candidates"][1]
    behind = worse["scores"]["cv"] - result["candidates"][2]["scores"]["cv"]
    assert 0 < worse["standard_errors"]["cv"] < behind


def test_each_fold_is_scored_by_a_fit_that_never_saw_it(latdim):
    y = simulate_trials(3, 200, dim=2)
    options = [*DIAGONAL, "--starts", 1, "--plain-em", "--tol", 0, "--max-iter", 3]
    result = latdim("select", y, "--by", "cv", "--dims", 2, "--set", "folds=3", *options)
    expected = 0
    for fold in range(3):
        latdim("fit", np.delete(y, fold, axis=0), "--dim", 2, *options, "--save-model", "m.json")
        expected -= run_kalman_filter(latdim.read_params("m.json"), y[fold])[0]
    assert result["candidates"][0]["scores"]["cv"] == pytest.approx(expected, abs=1e-5)


def test_folds_are_stratified_by_label(latdim):
    # A fold that held both trials of one condition would meet a level that it had never seen.
    random = np.random.default_rng(0)
    lines = ["trial,condition,y"] + [
        f"{trial},{'ab'[trial // 2]},{random.standard_normal() + 50 * (trial // 2)}"
        for trial in range(4)
        for _ in range(30)
    ]
    (latdim.directory / "sorted.csv").write_text("\n".join(lines))
    flags = ["--label-column", "condition", "--by", "cv", "--dims", 0, "--set", "folds=2"]
    for seed in range(8):
        (candidate,) = latdim("select", "sorted.csv", *flags, "--seed", seed)["candidates"]
        assert candidate["scores"]["cv"] + candidate["log_likelihood"] < 5


@pytest.mark.parametrize(
    "y", [simulate_recording(500, 1, dim=2), simulate_trials(12, 50, dim=2)], ids=["one", "many"]
)
def test_bootstrap_counts_picks(latdim, y):
    bootstrap = latdim("select", y, "--bootstrap", 8, *DIAGONAL)["bootstrap"]
    counts = {pick["dim"]: pick["count"] for pick in bootstrap["picks"]}
    assert sum(counts.values()) == 8
    assert counts[2] >= 7


@pytest.mark.parametrize("strategy", ["sweep", "annihilate"])
def test_gestures_have_no_small_order(latdim, real_data, strategy):
    file = real_data / "gesture" / "a1_raw.csv"
    result = latdim(
        "select",
        file,
        "--columns",
        "1:18",
        "--dims",
        "1:12",
        "--strategy",
        strategy,
        "--model=gaussian-lds",
    )
    assert (result["selected"]["dim"], result["selected"]["at_limit"]) == (12, True)
    assert all(candidate["converged"] for candidate in result["candidates"])


def test_large_dimensions_are_cross_validated(latdim):
    y = np.random.default_rng(0).standard_normal((600, 6))
    flags = ["--model=gaussian-lds", "--set=noise=diagonal", "--dims=16:17", "--max-iter=400"]
    result = latdim("select", y, *flags, "--by=cv", "--set=folds=2")
    assert np.isfinite([candidate["scores"]["cv"] for candidate in result["candidates"]]).all()
    assert result["selected"]["dim"] in (16, 17)
