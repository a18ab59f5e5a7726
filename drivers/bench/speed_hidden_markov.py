"""Times one EM iteration of hmm and of recurrent slds, in CPU seconds, beside their peers."""

from __future__ import annotations

import math
import resource
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import peers
from families import Array
from hmm_families import make_hmm_workload, simulate_oval_track
from program import format_measurement, print_table, run_latdim, save_sample

ITERATION_COUNT = 100
PEER_REPEAT_COUNT = 3


def measure_own_iteration(arguments: list[object]) -> float:
    """The difference between a long and a short run of plain EM on one thread."""

    def measure_run(iterations: int) -> float:
        def get_child_seconds() -> float:
            return float(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]))

        flags = ["--plain-em", "--starts=1", "--tol=0", "--threads=1", f"--max-iter={iterations}"]
        start_seconds = get_child_seconds()
        run_latdim("fit", *arguments, *flags)
        return get_child_seconds() - start_seconds

    return (measure_run(2 + ITERATION_COUNT) - measure_run(2)) / ITERATION_COUNT


def measure_peer_iteration(run_iteration: Callable[[], object]) -> float:
    """The fastest call after the first, which initializes or compiles."""
    run_iteration()
    seconds = []
    for _ in range(PEER_REPEAT_COUNT):
        start_seconds = time.process_time()
        run_iteration()
        seconds.append(time.process_time() - start_seconds)
    return min(seconds)


def measure_hmmlearn(y: Array, states: int, noise: str) -> float:
    """With scaled recursions, which are faster than its default."""
    from hmmlearn.hmm import GaussianHMM

    form = "diag" if noise == "diagonal" else "full"
    model = GaussianHMM(states, form, n_iter=1, implementation="scaling", random_state=0)
    model.fit(y[:5000]).init_params = ""
    return measure_peer_iteration(lambda: model.fit(y))


def measure_dynamax(y: Array, states: int, noise: str) -> float:
    import jax

    jax.config.update("jax_enable_x64", True)
    from dynamax.hidden_markov_model import DiagonalGaussianHMM, GaussianHMM

    model = (DiagonalGaussianHMM if noise == "diagonal" else GaussianHMM)(states, y.shape[1])
    params, properties = model.initialize(
        jax.random.PRNGKey(0), method="kmeans", emissions=y[:5000]
    )
    state = model.initialize_m_step_state(params, properties)

    def iterate(old: object, emissions: Array) -> object:
        statistics, _ = jax.vmap(lambda trial: model.e_step(old, trial, None))(emissions)
        return model.m_step(old, properties, statistics, state)[0]

    compiled, emissions = jax.jit(iterate), jax.numpy.asarray(y[None])
    return measure_peer_iteration(lambda: jax.block_until_ready(compiled(params, emissions)))


def measure_recurrent_ssm(y: Array, dim: int, states: int) -> float:
    import ssm

    np.random.seed(0)
    model = ssm.SLDS(y.shape[1], states, dim, transitions="recurrent", emissions="gaussian")
    method = {"method": "laplace_em", "verbose": 0, "num_iters": 1}
    _, posterior = model.fit(y, variational_posterior="structured_meanfield", **method)
    return measure_peer_iteration(
        lambda: model.fit(y, variational_posterior=posterior, initialize=False, **method)
    )


def format_iteration_row(name: str, own: float, others: list[float]) -> list[str]:
    fastest = min((seconds for seconds in others if not math.isnan(seconds)), default=math.nan)
    times = [format_measurement(1e3 * seconds, " ms", ".4g") for seconds in (own, *others)]
    return [name, *times, format_measurement(fastest / own, "x", ".1f")]


def time_hmm(directory: Path) -> None:
    sample = make_hmm_workload()
    arguments = [save_sample(sample, directory), "--model=hmm", "--set=observations=gaussian"]
    measurements = {"hmmlearn": measure_hmmlearn, "dynamax": measure_dynamax}
    rows = [
        format_iteration_row(
            f"{noise} noise",
            measure_own_iteration([*arguments, "--states", sample.states, f"--set=noise={noise}"]),
            [
                measure(sample.y[0], sample.states, noise) if peers.is_installed(name) else math.nan
                for name, measure in measurements.items()
            ],
        )
        for noise in ("diagonal", "full")
    ]
    print_table(["hmm, CPU time of one iteration", "latdim", *measurements, "Ratio"], rows)


def time_recurrent(directory: Path) -> None:
    sample = simulate_oval_track(np.random.default_rng(0), 10_000)
    model = ["--model=slds", "--set=transitions=recurrent", "--set=noise=diagonal"]
    own = measure_own_iteration(
        [save_sample(sample, directory), *model, "--dim", sample.dim, "--states", sample.states]
    )
    peer = math.nan
    if peers.is_installed("ssm"):
        peer = measure_recurrent_ssm(sample.y[0], sample.dim, sample.states)
    print_table(
        ["Recurrent slds, CPU time of one iteration", "latdim", "ssm", "Ratio"],
        [format_iteration_row("oval track", own, [peer])],
    )
