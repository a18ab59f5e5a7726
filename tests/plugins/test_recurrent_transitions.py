import sys

import numpy as np
import pytest
from paths import ROOT
from scipy import special
from systems import make_rotation

sys.path.append(str(ROOT / "drivers" / "bench"))
from hmm_families import RECURRENT_FAMILIES, RECURRENT_HMM_FAMILIES

RECURRENT = "--set=transitions=recurrent"


def make_oscillator(noise_variance):
    shared = {"x0": [0, 1], "P0": np.eye(2), "Q": 0.05 * np.eye(2), "C": np.eye(2)}
    shared["R"] = noise_variance * np.eye(2)
    return {
        "initial_probs": [0.5, 0.5],
        "transition_matrix": [[0.7, 0.3], [0.4, 0.6]],
        "recurrent_weights": np.array([[-1.0, 0.2], [1.5, 0]]),
        "recurrent_offsets": np.array([0.3, 0]),
        "states": [shared | {"A": make_rotation(0.97, angle)} for angle in (0.1, 0.7)],
    }


def test_simulated_states_follow_the_softmax(latdim):
    params = make_oscillator(1)
    trial = latdim("simulate", latdim.save_model(params, "slds"), "--steps=5000")["trials"][0]
    x, path = np.array(trial["states"]), np.array(trial["state_path"], dtype=int)
    logits = np.log(params["transition_matrix"])[path[:-1]] + params["recurrent_offsets"]
    expected = special.softmax(logits + x[:-1] @ params["recurrent_weights"].T, axis=1)[:, 1]
    for steps in np.array_split(np.argsort(expected), 5):
        assert path[1:][steps].mean() == pytest.approx(expected[steps].mean(), abs=0.05)


def test_directly_observed_latents_have_the_likelihood_of_the_hmm(latdim):
    params = make_oscillator(1e-8)
    model = latdim.save_model(params, "slds")
    y = np.array(latdim("simulate", model, "--steps=100")["trials"][0]["observations"])
    states = [{"d": [0, 0], "A": state["A"], "R": state["Q"]} for state in params["states"]]
    conditional = latdim("infer", latdim.save_model(params | {"states": states}, "hmm"), y)
    first_step = -np.log(2 * np.pi) - np.sum((y[0] - [0, 1]) ** 2) / 2
    assert latdim("infer", model, y)["log_likelihood"] == pytest.approx(
        conditional["log_likelihood"] + first_step, abs=0.01
    )


@pytest.mark.parametrize("family", ["oscillator", "oval track"])
def test_slds_recovers_the_dimension_and_the_states(latdim, family):
    sample = RECURRENT_FAMILIES[family](np.random.default_rng(0))
    result = latdim("select", sample.y, "--model=slds", RECURRENT, "--save-model=m.json")
    selected = result["selected"]
    assert (selected["dim"], selected["states"]) == (2, sample.states)
    candidate = next(
        c
        for c in result["candidates"]
        if all(c[key] == selected[key] for key in ("dim", "states", "options"))
    )
    # The saved model is in the canonical basis, which the recurrent weights must follow.
    assert latdim("infer", "m.json", sample.y)["log_likelihood"] == pytest.approx(
        candidate["log_likelihood"], abs=0.05
    )
    standardized = (sample.y[0] - sample.y[0].mean(axis=0)) / sample.y[0].std(axis=0)
    principal_shares = np.linalg.eigvalsh(np.cov(standardized.T))[::-1] / sample.y.shape[2]
    assert result["summary"]["variance_explained"] == pytest.approx(principal_shares[:2], abs=0.04)


@pytest.mark.parametrize("family", RECURRENT_HMM_FAMILIES)
def test_hmm_recovers_the_states(latdim, family):
    sample = RECURRENT_HMM_FAMILIES[family](np.random.default_rng(0))
    result = latdim("select", sample.y, "--model=hmm", "--set=noise=autoregressive", RECURRENT)
    assert result["selected"]["states"] == sample.states
