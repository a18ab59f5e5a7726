import itertools
import json

import numpy as np
import pytest
from paths import BUILD, ROOT
from scipy import special, stats

HMM = "--model=hmm"
ANSWERS = ROOT / "tests" / "data" / "answers"
CHANNEL_COUNT = 3
# The family, whether R is full, and the number of lags.
EMISSIONS = [
    ("gaussian", False, 0),
    ("gaussian", True, 0),
    ("gaussian", False, 2),
    ("student", False, 0),
    ("student", True, 0),
    ("student", True, 1),
    ("poisson", False, 0),
    ("poisson", False, 1),
    ("negative-binomial", False, 0),
    ("bernoulli", False, 0),
]


def make_params(family="gaussian", is_full=False, lags=0, is_recurrent=False, states=2):
    random = np.random.default_rng(1)
    params = {
        "observations": family,
        "initial_probs": random.dirichlet(np.full(states, 5)),
        "transition_matrix": 0.85 * np.eye(states) + 0.15 * random.dirichlet([5] * states, states),
        "states": [],
    }
    if is_recurrent:
        params["recurrent_weights"] = random.normal(0, 0.4, (states, CHANNEL_COUNT))
        params["recurrent_offsets"] = random.normal(0, 0.2, states)
    for k in range(states):
        state = {"d": 1.5 * np.cos(np.pi * (k + np.arange(CHANNEL_COUNT))) + 0.3 * k}
        if lags:
            state["A"] = random.normal(0, 0.15, (CHANNEL_COUNT, lags * CHANNEL_COUNT))
        if family in ("gaussian", "student"):
            state["R"] = np.diag(random.uniform(0.3, 1, CHANNEL_COUNT)) + 0.4 * is_full
        if family == "student":
            state["dof"] = 4 + k if is_full else random.uniform(3, 8, CHANNEL_COUNT)
        if family == "negative-binomial":
            state["dispersion"] = [0.2, 0.4, 0.6]
        params["states"].append(state)
    return params


def simulate_trials(latdim, params, steps, trials=1):
    model = latdim.save_model(params, "hmm")
    drawn = latdim("simulate", model, "--steps", steps, "--trials", trials)["trials"]
    return np.array([trial["observations"] for trial in drawn], dtype=float)


def compute_log_density(family, state, mean, y):
    seen = ~np.isnan(y)
    if not seen.any():
        return 0
    if family == "poisson":
        return stats.poisson.logpmf(y, np.exp(mean))[seen].sum()
    if family == "bernoulli":
        return stats.bernoulli.logpmf(y, special.expit(mean))[seen].sum()
    if family == "negative-binomial":
        size = 1 / np.array(state["dispersion"])
        return stats.nbinom.logpmf(y, size, size / (size + np.exp(mean)))[seen].sum()
    covariance = state["R"][np.ix_(seen, seen)]
    if family == "gaussian":
        return stats.multivariate_normal.logpdf(y[seen], mean[seen], covariance)
    if np.isscalar(state["dof"]):
        return stats.multivariate_t.logpdf(y[seen], mean[seen], covariance, state["dof"])
    return stats.t.logpdf(y, state["dof"], mean, np.sqrt(np.diag(state["R"])))[seen].sum()


def enumerate_paths(params, y, lags):
    """Every state sequence, and its joint log-probability with `y`."""
    family, states = params["observations"], len(params["states"])
    positions = y.copy() if family in ("gaussian", "student") else np.log1p(y)
    densities = np.zeros((len(y), states))
    for t, (k, state) in itertools.product(range(lags, len(y)), enumerate(params["states"])):
        mean = state["d"] + (state["A"] @ positions[t - lags : t][::-1].ravel() if lags else 0)
        if not np.isnan(mean).any():
            densities[t, k] = compute_log_density(family, state, mean, y[t])
    for t in range(1, len(y)):
        positions[t] = np.where(np.isnan(positions[t]), positions[t - 1], positions[t])
    logits = np.log(params["transition_matrix"]) + np.zeros((len(y), 1, 1))
    if "recurrent_weights" in params:
        logits += (positions @ params["recurrent_weights"].T + params["recurrent_offsets"])[:, None]
    transitions = special.log_softmax(logits, axis=2)
    paths = np.array(list(itertools.product(range(states), repeat=len(y))))
    steps = np.arange(len(y))
    return paths, (
        np.log(params["initial_probs"])[paths[:, 0]]
        + transitions[steps[:-1], paths[:, :-1], paths[:, 1:]].sum(axis=1)
        + densities[steps, paths].sum(axis=1)
    )


@pytest.mark.parametrize("is_recurrent", [False, True])
@pytest.mark.parametrize(("family", "is_full", "lags"), EMISSIONS)
def test_inference_matches_enumeration(latdim, family, is_full, lags, is_recurrent):
    params = make_params(family, is_full, lags, is_recurrent, states=3)
    y = simulate_trials(latdim, params, 8, 2)
    y[0, 4, 1] = y[1, 3] = y[1, 7, :2] = np.nan
    result = latdim("infer", latdim.save_model(params, "hmm"), y, "--skip-checks=all")
    log_likelihood = 0
    for trial, values in zip(result["trials"], y, strict=True):
        paths, joint = enumerate_paths(params, values, lags)
        log_likelihood += special.logsumexp(joint)
        marginals = np.einsum("n,ntk->tk", special.softmax(joint), np.eye(3)[paths])
        np.testing.assert_allclose(trial["state_marginals"], marginals, atol=1e-7)
        assert trial["state_path"] == paths[joint.argmax()].tolist()
    assert result["log_likelihood"] == pytest.approx(log_likelihood, abs=1e-6)


@pytest.mark.parametrize("is_recurrent", [False, True])
@pytest.mark.parametrize(("family", "is_full", "lags"), EMISSIONS)
def test_em_with_gaps_is_monotone_and_exceeds_the_true_likelihood(
    latdim, family, is_full, lags, is_recurrent
):
    params = make_params(family, is_full, lags, is_recurrent)
    y = simulate_trials(latdim, params, 250, 2)
    y[np.random.default_rng(0).random(y.shape) < 0.05] = y[1, 200:] = np.nan
    options = [f"--set=observations={family}", f"--set=lags={lags}"]
    options += [f"--set=noise={'full' if is_full else 'diagonal'}"] * ("R" in params["states"][0])
    options += ["--set=transitions=recurrent"] * is_recurrent
    fit = latdim("fit", y, HMM, "--states=2", "--plain-em", "--save-model=m.json", *options)
    assert np.diff(fit["trace"]).min() > -1e-7
    true = latdim("infer", latdim.save_model(params, "hmm"), y)["log_likelihood"]
    assert 0 < fit["log_likelihood"] - true < fit["parameters"] + 5
    assert latdim("infer", "m.json", y)["log_likelihood"] == pytest.approx(fit["log_likelihood"])


def test_imputation_and_forecast_match_closed_forms(latdim):
    params = make_params(is_full=True)
    y = simulate_trials(latdim, params, 30)
    y[0, 10, 0] = np.nan
    result = latdim("infer", latdim.save_model(params, "hmm"), y, "--forecast=3")
    trial = result["trials"][0]
    marginals = np.array(trial["state_marginals"])
    conditional_means = [
        s["d"][0] + s["R"][0, 1:] @ np.linalg.solve(s["R"][1:, 1:], y[0, 10, 1:] - s["d"][1:])
        for s in params["states"]
    ]
    assert trial["imputed"][10][0] == pytest.approx(marginals[10] @ conditional_means)
    future = marginals[-1] @ np.linalg.matrix_power(params["transition_matrix"], 3)
    means = np.array([state["d"] for state in params["states"]])
    deviations = np.sqrt([np.diag(state["R"]) for state in params["states"]])
    np.testing.assert_allclose(trial["forecast"][2], future @ means)
    for name, probability in (("forecast_lower", 0.025), ("forecast_upper", 0.975)):
        actual = future @ stats.norm.cdf(trial[name][2], means, deviations)
        np.testing.assert_allclose(actual, probability, atol=0.01)


def test_a_cycle_of_twelve_states_is_charged_only_for_its_transitions(latdim):
    result = latdim("select", ANSWERS / "cycle12.csv", HMM)
    assert result["selected"]["states"] == 12
    selected = next(c for c in result["candidates"] if c["states"] == 12)
    assert selected["log_likelihood"] > -870
    assert selected["parameters"] == 2 * 12 + 1


@pytest.mark.parametrize("model", ["hmm", "slds"])
def test_three_levels_are_three_states(latdim, model):
    file = ANSWERS / "hmm_means.csv"
    selected = latdim("select", file, "--model", model, "--save-model=m.json")["selected"]
    assert (selected.get("dim", 0), selected["states"]) == (0, 3)
    result = latdim("infer", "m.json", file)
    assert result["log_likelihood"] > -1495
    usage = np.bincount(np.array(result["trials"][0]["state_path"], dtype=int)) / 900
    np.testing.assert_allclose(usage, [0.48, 0.31, 0.21], atol=0.01)


def draw_path(random, states, steps, switch_probability=0.05):
    moves = (random.random(steps) < switch_probability) * random.integers(1, states, steps)
    return moves.cumsum() % states


@pytest.mark.parametrize("model", ["hmm", "slds"])
@pytest.mark.parametrize("nuisance", ["none", "heavy tails", "repeated rows"])
def test_nuisance_earns_no_states(latdim, model, nuisance):
    random = np.random.default_rng(3)
    noise = random.standard_t(3 if nuisance == "heavy tails" else 1e9, (600, 2))
    y = 10 * np.array([[0, 1], [1, 3], [2, 0], [3, 2]])[draw_path(random, 4, 600)] + noise
    if nuisance == "repeated rows":
        y[100:140], y[400:406] = y[100], y[400]
    selected = latdim("select", y, "--model", model)["selected"]
    assert (selected.get("dim", 0), selected["states"]) == (0, 4)


@pytest.mark.parametrize("flag", ["--by=edge", "--strategy=annihilate", "--by=cv"])
def test_states_that_differ_only_in_variance(latdim, flag):
    random = np.random.default_rng(0)
    y = 4.0 ** draw_path(random, 3, 900, 0.03)[:, None] * random.standard_normal((900, 2))
    result = latdim("select", y, HMM, "--states=1:5", "--set=noise=diagonal", flag)
    assert result["selected"]["states"] == 3
    deviations = np.sort(result["summary"]["state_deviations"], axis=1)
    np.testing.assert_allclose(deviations, [[1, 4, 16]] * 2, rtol=0.2)


@pytest.mark.parametrize("family", ["poisson", "negative-binomial", "bernoulli"])
def test_the_default_family_suits_the_counts(latdim, family):
    y = simulate_trials(latdim, make_params(family), 800)
    result = latdim("select", y, HMM)
    assert (result["model_options"]["observations"], result["selected"]["states"]) == (family, 2)


def test_inputs_are_regressed_in_each_state(latdim):
    random = np.random.default_rng(0)
    inputs = 50 + 10 * random.standard_normal(600)
    y = np.array([0.5, -0.5])[draw_path(random, 2, 600)] * (inputs - 50)
    data = np.column_stack([y + random.standard_normal(600), inputs])
    latdim("select", data, HMM, "--inputs=2", "--save-model=m.json")
    states = json.loads((latdim.directory / "m.json").read_text())["params"]["states"]
    assert sorted(state["D"][0][0] for state in states) == pytest.approx([-0.5, 0.5], abs=0.03)


@pytest.mark.parametrize(
    "setting",
    ["observations=auto", "observations=student", "observations=negative-binomial", "lags=1"],
)
def test_conformance(latdim, setting):
    file = min((BUILD / "lib" / "latdim" / "plugins").glob("hmm.*so"), key=str)
    checks = latdim("plugins", "check", file, f"--set={setting}", "--timeout=600")["checks"]
    assert [check for check in checks if check["status"] == "failed"] == []


def test_invalid_options_and_parameters_are_rejected(latdim):
    params = make_params()
    y = simulate_trials(latdim, params, 30)
    assert "lags=20" in latdim.read_input_error("select", y, HMM, "--set=lags=20")
    model = latdim.save_model(params, "hmm")
    assert "3 channels" in latdim.read_input_error("infer", model, y[..., :2])
    params["states"][1]["A"] = np.zeros((3, 4))
    message = latdim.read_input_error("infer", latdim.save_model(params, "hmm"), y)
    assert "in states[1], parameter A has 4 columns" in message
