import json
import resource
import subprocess
from pathlib import Path

import numpy as np
import pytest
from paths import PROGRAM
from systems import simulate_recording

pytestmark = pytest.mark.skipif(
    b"san.so" in Path(PROGRAM).read_bytes(), reason="sanitizers cannot run under a memory limit"
)


def run_with_memory_limit(latdim, megabytes, *arguments):
    def set_limit():
        resource.setrlimit(resource.RLIMIT_DATA, (megabytes * 10**6,) * 2)

    command = latdim.build_command(*arguments, "--json=-")
    return subprocess.run(
        command, preexec_fn=set_limit, capture_output=True, text=True, check=False
    )


def draw_noise(steps, channels):
    return np.random.default_rng(0).standard_normal((steps, channels))


@pytest.mark.parametrize("command", [["select"], ["fit", "--dim=2"]])
def test_data_that_exceeds_the_limit_is_refused_with_an_estimate(latdim, command):
    done = run_with_memory_limit(
        latdim, 150, *command, "--model=gaussian-lds", draw_noise(500_000, 12)
    )
    assert done.returncode == 2
    assert "even the smallest fit needs about 126 MB of memory" in done.stderr
    assert "ulimit -d" in done.stderr


def test_a_size_that_cannot_fit_is_refused_before_any_is_fitted(latdim):
    counts = np.random.default_rng(0).poisson(0.5, (50_000, 20)).astype(float)
    done = run_with_memory_limit(
        latdim, 300, "select", counts, "--model=poisson-lds", "--dims=0:18"
    )
    assert done.returncode == 2
    assert "fitting 18 dimensions needs about" in done.stderr
    assert "ask for fewer dimensions" in done.stderr


def test_a_sufficient_limit_changes_no_result(latdim):
    done = run_with_memory_limit(latdim, 150, "select", simulate_recording())
    assert (
        json.loads(done.stdout)["candidates"]
        == latdim("select", simulate_recording())["candidates"]
    )


def test_many_channels_with_diagonal_noise_need_no_square_matrix(latdim):
    done = run_with_memory_limit(
        latdim, 250, "fit", draw_noise(100, 8000)[None], "--dim=1", "--max-iter=5"
    )
    assert done.returncode == 0, done.stderr
