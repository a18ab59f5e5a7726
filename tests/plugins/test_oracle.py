"""Agreement with values from independent implementations."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

PLAIN_EM = ["--plain-em", "--starts", 1, "--tol", 0, "--max-iter"]


def get_trial_arrays(trials, keys="y"):
    return [np.hstack([np.array(trial[key], dtype=float) for key in keys]) for trial in trials]


@pytest.mark.parametrize(
    ("name", "keys", "flags"),
    [
        ("gaussian_lds", "y", []),
        ("gaussian_lds_inputs_missing", "yuv", ["--state-inputs", "5:6", "--obs-inputs", "7:9"]),
    ],
)
def test_smoother(latdim, oracle, name, keys, flags):
    case = oracle(name)
    files = get_trial_arrays(case["trials"], keys)
    result = latdim("infer", latdim.save_model(case["params"]), *files, *flags)
    assert result["log_likelihood"] == pytest.approx(case["expected"]["log_likelihood"], abs=1e-8)
    for actual, expected in zip(result["trials"], case["expected"]["trials"], strict=True):
        for key, values in expected.items():
            assert_allclose(actual[key], values, rtol=0, atol=1e-8)


@pytest.mark.parametrize("name", ["all_parameters", "fixed_offsets", "three_trials"])
def test_em_steps(latdim, oracle, name):
    start = latdim.save_model(oracle("gaussian_lds_em_step")["initial_params"])
    case = oracle("gaussian_lds_em_step")["cases"][name]
    fixed_options = ["--set", "fixed=b,d"] if name == "fixed_offsets" else []
    command = ["fit", *get_trial_arrays(case["trials"]), "--from", start, *fixed_options]
    result = latdim(*command, *PLAIN_EM, 10)
    assert_allclose(result["trace"], case["log_likelihood_trace"], rtol=0, atol=1e-8)
    assert result["log_likelihood"] == pytest.approx(case["log_likelihood_trace"][-1], abs=1e-8)
    latdim(*command, "--save-model", "stepped.json", *PLAIN_EM, 1)
    for key, values in case["params_after_one_step"].items():
        assert_allclose(latdim.read_params("stepped.json")[key], values, rtol=0, atol=1e-8)


def test_ppca_at_every_size(latdim, oracle):
    case = oracle("ppca")
    y, sizes = np.array(case["y"]), case["expected"]["per_k"]
    result = latdim("select", y, "--model", "ppca", "--dims", "0:9", "--save-model", "best.json")
    expected = [size["max_log_likelihood"] for size in sizes]
    actual = [candidate["log_likelihood"] for candidate in result["candidates"]]
    assert_allclose(actual, expected, rtol=0, atol=1e-8)
    assert result["selected"]["dim"] == 3
    assert result["candidates"][3]["parameters"] == 10 * 3 - 3 + 1 + 10
    assert latdim.read_params("best.json")["sigma2"] == pytest.approx(sizes[3]["sigma2"], abs=1e-8)
    assert_allclose(latdim.read_params("best.json")["mean"], case["expected"]["mean"], atol=1e-8)
    assert latdim("infer", "best.json", y)["log_likelihood"] == pytest.approx(expected[3], abs=1e-8)


@pytest.mark.parametrize("flags", [[], ["--plain-em"]])
def test_ppca_by_em_reaches_the_closed_form(latdim, oracle, flags):
    case = oracle("ppca")
    options = ["--model", "ppca", "--dim", 3, "--set", "method=em", "--tol", 1e-9, *flags]
    result = latdim("fit", np.array(case["y"]), *options)
    best = case["expected"]["per_k"][3]["max_log_likelihood"]
    assert result["log_likelihood"] == pytest.approx(best, abs=1e-6)
    assert result["iterations"] > 5
    assert np.diff(result["trace"]).min() > -1e-8
