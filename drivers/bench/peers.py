"""Timings of other packages, through their public interfaces. Each is imported only when used."""

from __future__ import annotations

import importlib.util
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from families import Array

TOLERANCE = 1e-6  # Of the change in one iteration, as a share of the log-likelihood.


def is_installed(package: str) -> bool:
    return importlib.util.find_spec(package) is not None


def create_dynamax_model(dim: int, channels: int) -> tuple[Any, Any, Any]:
    """The model, and the parameters that it starts from with their properties."""
    import jax

    jax.config.update("jax_enable_x64", True)
    from dynamax.linear_gaussian_ssm import LinearGaussianSSM

    # It warns that R may change with time whenever there are as many steps as channels.
    warnings.filterwarnings("ignore", "Emission covariance has shape")
    model = LinearGaussianSSM(dim, channels)
    params, properties = model.initialize(jax.random.PRNGKey(0))
    return model, params, properties


def compile_dynamax_em(y: Array, dim: int) -> Callable[[], float]:
    """A function that runs one compiled EM iteration and gives the log-likelihood before it."""
    import jax

    model, params, properties = create_dynamax_model(dim, y.shape[-1])
    emissions = jax.numpy.asarray(y)

    def iterate(old: Any) -> tuple[Any, Any]:
        statistics, likelihoods = jax.vmap(lambda trial: model.e_step(old, trial, None))(emissions)
        new, _ = model.m_step(old, properties, statistics, None)
        if len(y) > 1:  # Its update of P0 over several trials gives NaN.
            new = new._replace(initial=new.initial._replace(cov=old.initial.cov))
        return new, likelihoods.sum()

    compiled = jax.jit(iterate)

    def step() -> float:
        nonlocal params
        params, likelihood = compiled(params)
        return float(likelihood)

    return step


def time_dynamax_iteration(y: Array, dim: int, batches: int = 5) -> float:
    """The fastest of several batches, without compilation."""
    step = compile_dynamax_em(y, dim)
    step()
    means = []
    for _ in range(batches):
        start_time = time.perf_counter()
        count = 0
        while time.perf_counter() - start_time < 0.4:
            step()
            count += 1
        means.append((time.perf_counter() - start_time) / count)
    return min(means)


def run_dynamax_to_convergence(y: Array, dim: int) -> tuple[float, float]:
    """The seconds without compilation, and the log-likelihood once it gains under TOLERANCE."""
    step = compile_dynamax_em(y, dim)
    last = step()
    start_time = time.perf_counter()
    while (likelihood := step()) - last >= TOLERANCE * abs(last):
        last = likelihood
    return time.perf_counter() - start_time, float(np.nanmax([last, likelihood]))


def time_sklearn_factors(y: Array) -> float:
    """The seconds of 5-fold cross-validation over 1 to 15 factors of `y`, on one thread."""
    from sklearn.decomposition import FactorAnalysis
    from sklearn.model_selection import cross_val_score
    from threadpoolctl import threadpool_limits

    standardized = (y - y.mean(0)) / y.std(0)
    start_time = time.perf_counter()
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for dim in range(1, 16):
            cross_val_score(FactorAnalysis(dim), standardized, cv=5)
    return time.perf_counter() - start_time


def run_sklearn_mle(y: Array) -> tuple[int, float]:
    """The dimension that Minka's evidence picks, and the seconds it took."""
    from sklearn.decomposition import PCA

    start_time = time.perf_counter()
    dim = int(PCA(n_components="mle").fit(y).n_components_)
    return dim, time.perf_counter() - start_time


def fit_ssm(
    y: Array, dim: int, states: int, counts: bool, iterations: int
) -> tuple[Any, Any, float]:
    """The model, its posterior, and the seconds of an iteration after the first, which compiles."""
    import ssm

    np.random.seed(0)
    trials = [trial.astype(int) if counts else trial for trial in y]
    emissions = (
        {"emissions": "poisson", "emission_kwargs": {"link": "log"}}
        if counts
        else {"emissions": "gaussian"}
    )
    model = (
        ssm.LDS(y.shape[-1], dim, **emissions)
        if states == 1
        else ssm.SLDS(y.shape[-1], states, dim, **emissions)
    )
    method = {"method": "laplace_em", "verbose": 0}
    _, posterior = model.fit(
        trials, variational_posterior="structured_meanfield", num_iters=1, **method
    )
    start_time = time.perf_counter()
    model.fit(
        trials, variational_posterior=posterior, num_iters=iterations, initialize=False, **method
    )
    return model, posterior, (time.perf_counter() - start_time) / iterations


def convert_ssm_poisson_params(model: Any) -> dict[str, Any]:
    dynamics, emissions = model.dynamics, model.emissions
    names = ["x0", "P0", "A", "b", "Q", "C", "d"]
    values = [
        dynamics.mu_init,
        dynamics.Sigmas_init,
        dynamics.As,
        dynamics.bs,
        dynamics.Sigmas,
        emissions.Cs,
        emissions.ds,
    ]
    return {name: value[0].tolist() for name, value in zip(names, values, strict=True)}


def time_moseq_sweep(y: Array, dim: int, states: int) -> float:
    """Of the keypoint model or, with no `dim`, of the dynamics alone. Compilation is left out."""
    import jax

    jax.config.update("jax_enable_x64", True)
    from jax_moseq.models import allo_dynamics, allo_keypoint_slds

    values = jax.numpy.asarray(y)
    data = {"mask": jax.numpy.ones(y.shape[:2])}
    prior = {
        f"{name}0_{part}": value
        for part in "hv"
        for name, value in [("alpha", 10), ("beta", 0.1), ("lambda", 1)]
    }
    settings: dict[str, Any] = {
        "trans_hypparams": {"num_states": states, "gamma": 1e3, "alpha": 5.7, "kappa": 1e4},
        "allo_hypparams": {**prior, "num_states": states},
    }
    if dim == 0:
        data |= {"v": values[..., :2], "h": values[..., 2]}
    else:
        data["Y"] = values.reshape(*y.shape[:2], -1, 2)
        settings |= {
            "ar_hypparams": {"latent_dim": dim, "nlags": 3, "S_0_scale": 0.01, "K_0_scale": 10.0},
            "obs_hypparams": {"sigmasq_0": 0.1, "sigmasq_C": 0.1, "nu_sigma": 1e5, "nu_s": 5},
            "cen_hypparams": {"sigmasq_loc": 0.5},
            "anterior_idxs": jax.numpy.array([0]),
            "posterior_idxs": jax.numpy.array([data["Y"].shape[2] - 1]),
        }
    package = allo_keypoint_slds if dim else allo_dynamics
    model = package.init_model(data, **settings)
    seconds = []
    for _ in range(5):
        start_time = time.perf_counter()
        model = jax.block_until_ready(package.resample_model(data, **model))
        seconds.append(time.perf_counter() - start_time)
    return min(seconds)
