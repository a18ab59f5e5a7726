"""Models and criteria that are written in Python."""

import json
import os
import runpy
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import latdim
import numpy as np
import pytest
from distributed import Client
from latdim._fingerprint import compute_fingerprint
from paths import PROGRAM, ROOT
from scipy.stats import multivariate_normal

EXAMPLE = ROOT / "drivers/examples/python_model"
FactorAnalysis = runpy.run_path(EXAMPLE / "latdim_factor_analysis.py")["FactorAnalysis"]
QUICK = {"dims": (1, 3), "starts": 1, "tol": 0.1}


@pytest.fixture(scope="module")
def y():
    random = np.random.default_rng(0)
    factors = random.standard_normal((300, 2)) @ random.standard_normal((2, 7))
    return factors + random.uniform(0.5, 1, 7) * random.standard_normal((300, 7))


def list_likelihoods(selection):
    return [candidate["log_likelihood"] for candidate in selection["candidates"]]


class Extended(FactorAnalysis):
    """It has the methods for warm starts, acceleration, quantities and a summary."""

    def adapt_parameters(self, candidate, params, explore):
        assert candidate.dim != params["W"].shape[1]
        added = np.full((self.data.channels, candidate.dim), 0.1 * explore)
        return params | {"W": np.hstack([params["W"], added])[:, : candidate.dim]}

    def pack_parameters(self, params):
        return np.r_[np.log(params["noise"]), params["W"].ravel()]

    def unpack_parameters(self, vector, params):
        noise, W = np.split(vector, [self.data.channels])
        return params | {"noise": np.exp(noise), "W": W.reshape(params["W"].shape)}

    def compute_quantities(self, params, names):
        return {name: params["noise"].sum() for name in names if name == "noise_total"}

    def summarize_fit(self, params, request):
        return {"loadings": params["W"], "headline": "A headline"}


class WithGradient(Extended):
    def compute_gradient(self, params):
        y = self.data.values - params["mean"]
        precision = np.linalg.inv(params["W"] @ params["W"].T + np.diag(params["noise"]))
        slope = (precision @ y.T @ y @ precision - len(y) * precision) / 2
        gradient = np.r_[np.diag(slope) * params["noise"], 2 * (slope @ params["W"]).ravel()]
        return self.compute_log_likelihood(params), gradient

    def apply_preconditioner(self, params, vector):
        return vector / self.data.steps


def test_a_class_reaches_the_built_in_likelihood(y):
    expected = latdim.fit(y, 2, model="fa", tol=1e-6)
    iteration_counts = []
    for model in (FactorAnalysis, Extended, WithGradient):
        fit = latdim.fit(y, 2, model=model, tol=1e-6, starts=1)
        assert fit.log_likelihood == pytest.approx(expected.log_likelihood, abs=1e-3)
        assert fit["parameters"] == expected["parameters"]
        iteration_counts.append(fit["iterations"])
    assert max(iteration_counts[1:]) < iteration_counts[0]


def test_a_model_is_saved_inferred_and_simulated(y):
    selection = latdim.select(y, model=Extended, save_model="m.json", report="page.html", **QUICK)
    assert selection.dim == 2
    assert "A headline" in repr(selection)
    model = latdim.load("m.json", model=Extended)
    W, mean, noise = (model.params[key] for key in ("W", "mean", "noise"))
    covariance = W @ W.T + np.diag(noise)
    inference = model.infer([y[:100], y[100:]])
    assert inference.log_likelihood == pytest.approx(
        multivariate_normal(mean, covariance).logpdf(y).sum()
    )
    assert [part.shape for part in inference.by_trial()] == [(100, 2), (200, 2)]
    drawn = model.simulate(10_000, 2).observations
    np.testing.assert_allclose(np.cov(drawn.T), covariance, atol=0.2)
    resumed = latdim.fit(y, start=model)
    assert resumed.log_likelihood >= inference.log_likelihood
    with pytest.raises(latdim.InputError, match="has 1 channels, but the model has 7"):
        model.score(y[:, 0])


def test_annihilation_and_cross_validation_apply(y):
    selection = latdim.select(y, model=Extended, strategy="annihilate", by="cv", **QUICK)
    assert selection["path"][0]["dim"] == 3
    assert {"cv", "bic", "aic"} <= selection.picks.keys()
    assert selection.picks["bic"]["dim"] == 2


def test_the_view_has_the_trials_channels_and_inputs(y):
    views = []

    class Recorder(FactorAnalysis):
        description = {"inputs": True, "options": [{"name": "gain", "default": 1}]}  # noqa: RUF012

        def __init__(self, data, options):
            super().__init__(data, options)
            views.append((data, options))

    with_constant = np.c_[np.ones(len(y)), y]
    inputs = np.sin(np.arange(len(y)))[:, None]
    trials = [with_constant[:100], with_constant[100:]]
    latdim.fit(trials, 1, model=Recorder, state_inputs=inputs, set={"gain": 3}, max_iter=1)
    data, options = views[0]
    assert np.array_equal(data.trials[1], y[100:])
    assert np.array_equal(data.side["state_inputs"], inputs)
    assert options == {"gain": 3}


def test_a_function_is_a_criterion(y):
    def bic(candidate):
        return -2 * candidate.log_likelihood + candidate.parameters * np.log(candidate.steps)

    selection = latdim.select(
        y, model="ppca", by=lambda c: -c.log_likelihood + 3 * c.parameters, criteria=[bic, "bic"]
    )
    frame = selection.to_frame()
    np.testing.assert_allclose(frame.custom, 3 * frame.parameters - frame.log_likelihood)
    np.testing.assert_allclose(frame["bic-2"], frame.bic)
    assert selection.dim == frame.dim[frame.custom.idxmin()]


def test_a_criterion_gets_quantities_and_options(y):
    @latdim.describe_criterion(needs=["noise_total"], options=[{"name": "cost", "default": 0.0}])
    def score_noise(candidate, cost):
        return candidate.quantities["noise_total"] + cost * candidate.dim

    picks = [
        latdim.select(y, model=Extended, by=score_noise, set={"cost": cost}, **QUICK).dim
        for cost in (0, 100)
    ]
    assert picks == [3, 1]


def test_an_exception_fails_its_candidate_and_keeps_its_traceback(y, caplog):
    class Faulty(FactorAnalysis):
        def run_em_step(self, params):
            if params["W"].shape[1] == 3:
                raise ZeroDivisionError("three\n\nfactors")
            return super().run_em_step(params)

    selection = latdim.select(y, model=Faulty, **QUICK)
    failed = selection["candidates"][2]
    assert selection.dim == 2
    assert failed["error"].startswith("ZeroDivisionError: three factors (in run_em_step, test_")
    assert "\n    raise ZeroDivisionError" in failed["traceback"]
    assert caplog.text.count("Traceback (most recent call last)") == 1
    assert "Traceback" not in repr(selection)
    with pytest.raises(latdim.InputError, match=r"(?s)AttributeError.*Traceback"):
        latdim.select(y, model="ppca", by=lambda c: c.likelihood)


@pytest.mark.parametrize("stop", ["signal", "timeout"])
def test_an_endless_step_is_interrupted(y, stop, capsys):
    class Endless(FactorAnalysis):
        def run_em_step(self, params):
            if params["W"].shape[1] == 6 and stop == "signal":
                os.kill(os.getpid(), signal.SIGINT)
            while params["W"].shape[1] == 6:
                time.sleep(0.01)
            return super().run_em_step(params)

        def get_search_space(self):
            return {"dim": (0, 6), "starts": 1}

        def count_parameters(self, candidate):
            # With no penalty, the search goes on to the largest dimension.
            return 0

    options = {"model": Endless, "max_iter": 3, "by": "bic"}
    if stop == "timeout":
        assert latdim.select(y, timeout=1, **options).partial == "timeout"
        return
    with pytest.raises(KeyboardInterrupt):
        latdim.select(y, **options)
    assert "Endless" in capsys.readouterr().out


def test_ctrl_c_starts_no_further_fit(y):
    started = []

    class Interrupting(FactorAnalysis):
        def initialize_parameters(self, candidate, rng):
            started.append(candidate)
            os.kill(os.getpid(), signal.SIGINT)
            for _ in range(500):
                time.sleep(0.01)
            return super().initialize_parameters(candidate, rng)

    with pytest.raises(KeyboardInterrupt):
        latdim.select(y, model=Interrupting, threads=1, **QUICK)
    assert len(started) == 1


def test_results_do_not_depend_on_threads_or_workers(y):
    expected = list_likelihoods(latdim.select(y, model=FactorAnalysis, threads=1, **QUICK))
    assert list_likelihoods(latdim.select(y, model=FactorAnalysis, threads=4, **QUICK)) == expected
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        remote = latdim.select(y, model=FactorAnalysis, executor=executor, **QUICK)
    assert list_likelihoods(remote) == expected


def test_a_class_and_a_lambda_run_on_dask(y):
    options = QUICK | {"model": FactorAnalysis, "by": lambda c: 3 * c.parameters - c.log_likelihood}
    expected = latdim.select(y, **options)["candidates"]
    with Client(n_workers=1, processes=False, dashboard_address=None) as client:
        assert latdim.select(y, executor=client, **options)["candidates"] == expected
        comparison = latdim.compare({"y": y}, executor=client, **options)
    assert comparison.selections[0]["candidates"] == expected


def test_resuming_notices_a_changed_model(y, caplog):
    def select_with_offset(offset):
        class Shifted(FactorAnalysis):
            def compute_log_likelihood(self, params):
                return super().compute_log_likelihood(params) + offset

        caplog.clear()
        selection = latdim.select(y, model=Shifted, resume="work", **QUICK)
        return np.array(list_likelihoods(selection)), "finished fits from" in caplog.text

    (first, _), (again, was_resumed), (changed, was_changed_resumed) = map(
        select_with_offset, (0, 0, 5)
    )
    assert (was_resumed, was_changed_resumed) == (True, False)
    assert np.array_equal(first, again)
    np.testing.assert_allclose(changed, first + 5)


@pytest.mark.parametrize(
    ("old", "new"), [("2", "3"), ("value * ", "value + "), ("np.sin", "np.cos"), ("0.5", "0.6")]
)
def test_the_fingerprint_follows_the_code(old, new):
    source = (
        "import numpy as np\nSETTINGS = {'scale': 2}\n"
        "def scale(value): return value * SETTINGS['scale']\n"
        "def score(c, weight=0.5): return weight * scale(np.sin(c.dim))\n"
    )

    def hash_source(text):
        namespace = {"__name__": "notebook"}
        exec(text, namespace)
        return compute_fingerprint(namespace["score"])

    assert (
        hash_source(source) == hash_source("\n" + source) != hash_source(source.replace(old, new))
    )


def test_the_suite_finds_a_wrong_count():
    Path("miscounted.py").write_text(
        (EXAMPLE / "latdim_factor_analysis.py").read_text().replace("(dim + 2)", "(dim + 1)")
    )
    process = subprocess.run([PROGRAM, "plugins", "check", "miscounted.py"], capture_output=True)
    failed = [line for line in process.stdout.decode().splitlines() if line.startswith("FAILED")]
    assert (process.returncode, len(failed)) == (1, 1)
    assert "`count` gives 23 at dim 2, states 1, but the likelihood changes in 31" in failed[0]


def test_a_function_is_checked():
    assert latdim.check_plugin(lambda c: c.parameters - c.log_likelihood)["passed"]
    assert not latdim.check_plugin(lambda c: c.log_likelihood)["passed"]


def test_an_installed_package_is_a_plugin(y, run_command, monkeypatch):
    latdim.create_plugin("my-model", python=True)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "--no-index", "--target", "site", "./my-model"], check=True)
    latdim.create_plugin("my-rule", python=True, criterion=True)
    Path("site/broken-1.dist-info").mkdir()
    Path("site/broken-1.dist-info/METADATA").write_text("Name: broken\nVersion: 1\n")
    Path("site/broken-1.dist-info/entry_points.txt").write_text("[latdim.plugins]\nb = absent:B\n")
    monkeypatch.setenv("PYTHONPATH", os.path.abspath("site"), prepend=os.pathsep)

    listing = json.loads(subprocess.check_output([PROGRAM, "plugins", "list", "--json", "-"]))
    assert "my-model" in [model["name"] for model in listing["models"]]
    assert "absent:B cannot be imported" in listing["problems"][0]
    np.save("y.npy", y)
    arguments = ["select", "y.npy", "--model", "my-model", "--dims", "1:3", "--starts", "1"]
    arguments += ["--by", "my-rule", "--plugin-path", "my-rule", "--resume", "work"]
    assert run_command(*arguments)["selected"]["dim"] == 2
    assert b"finished fits" in subprocess.run([PROGRAM, *arguments], capture_output=True).stderr
    module = Path("site/latdim_my_model.py")
    module.write_text(module.read_text().replace("1e-6", "1e-05"))
    process = subprocess.run([PROGRAM, *arguments], capture_output=True, check=True)
    assert b"finished fits" not in process.stderr
