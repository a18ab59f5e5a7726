"""A corrupt model, manifest or resume directory gives a result, or an error that names the file.

LATDIM_DAMAGED_CASES=FIRST:LAST runs other seeds, or more of them.
"""

import json
import os
import shutil
import subprocess

import numpy as np
import pytest
from mutation import corrupt_bytes, corrupt_document
from paths import PROGRAM
from systems import simulate_recording

FIRST, LAST = map(int, os.environ.get("LATDIM_DAMAGED_CASES", "0:239").split(":"))
SEEDS = range(FIRST, LAST + 1)
STEPS = 96
# Far above what any case needs: these only turn a hang or a huge allocation into a failure.
TIMEOUT_SECONDS = 120
MAX_KILOBYTES = 2_000_000

FITS = [
    "y.csv --dim 2 --inputs u --input-delay 1 --transform diff,zscore --set noise=full",
    "y.csv --dim 1 --ignore-columns u --label-column kind --conditions residual --knots 2",
    "y.csv --dim 2 --model ppca --columns a:c --rows 2:90 --where kind=A --sample-rate 10",
    "n.csv --dim 2 --model poisson-lds --inputs u --sample-rate 100 --bin 20ms",
    "y.csv --dim 2 --model slds --states 2 --inputs u --set emissions=per-state",
    "n.csv --dim 1 --model slds --states 2 --ignore-columns u --set observations=poisson",
    "pose.csv --model allo-dynamics --states 2 --front nose --back tail --sample-rate 30",
    "pose.csv --dim 1 --model allo-keypoint-slds --states 2 --front nose --back tail",
]
MANIFEST = {
    "datasets": [
        "n.csv",
        {
            "name": "driven",
            "data": ["y.csv"],
            "true_dim": 1,
            "true_states": 1,
            "options": {"inputs_file": "u.csv", "input_delay": 1, "dims": "0:1", "seed": 2},
        },
        {
            "data": "y.csv",
            "options": {
                "model": ["gaussian-lds"],
                "criteria": ["bic", "cv"],
                "set": {"folds": 2, "fixed.R": 0.5, "prior.Q": {"scale": 0.1, "dof": 6}},
                "dims": "1",
                "tol": 0.1,
                "columns": ["a", "b"],
                "transform": ["zscore"],
                "header": True,
                "skip_lines": 0,
                "sample_rate": 10,
                "conditions": "residual",
                "knots": 2,
            },
        },
    ]
}
SELECT = "select y.csv --dims 0:2 --max-iter 5 --criteria bic --json -"


def run_command(directory, line):
    # A sanitizer reserves terabytes of address space, and limits allocations by itself.
    limit = "" if os.environ.get("LATDIM_SANITIZE") else f"ulimit -v {MAX_KILOBYTES}; "
    return subprocess.run(
        ["bash", "-c", f'{limit}exec "$0" {line} --threads 1', PROGRAM],
        cwd=directory,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=TIMEOUT_SECONDS,
    )


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    """Small data sets, a model from each of FITS, and the resume directory of SELECT."""
    directory = tmp_path_factory.mktemp("corrupt")
    random = np.random.default_rng(0)
    y, u = simulate_recording(STEPS, dim=2, channels=3), random.standard_normal(STEPS)
    y[5, 1] = np.nan
    trials = np.arange(STEPS) // 24
    counts = random.poisson(np.exp(np.nan_to_num(y) / 2))
    for name, values in (("y.csv", y), ("n.csv", counts)):
        rows = zip(trials, ("AB"[trial // 2] for trial in trials), *values.T, u, strict=True)
        lines = ["trial,kind,a,b,c,u", *(",".join(map(str, row)) for row in rows)]
        (directory / name).write_text("\n".join(lines) + "\n")
    np.savetxt(directory / "u.csv", u)
    pose = np.tile(y[:, [0, 2]].cumsum(axis=0), 3) + np.array([5, 0, 0, 2, -5, 0])
    pose += 0.3 * random.standard_normal(pose.shape)
    header = "nose_x,nose_y,hip_x,hip_y,tail_x,tail_y"
    np.savetxt(directory / "pose.csv", pose, delimiter=",", header=header, comments="")
    lines = [f"fit {fit} --max-iter 10 --save-model {n}.json" for n, fit in enumerate(FITS)]
    for line in [*lines, f"{SELECT} --resume work --save-model selected.json"]:
        process = run_command(directory, line)
        assert process.returncode == 0, process.stderr
    return directory


def get_model_command(seed):
    data = FITS[seed % len(FITS)].split()[0]
    has_inputs = "--inputs u" in FITS[seed % len(FITS)]
    return [
        f"infer corrupt.json {data}",
        f"simulate corrupt.json --steps {STEPS}" + " --inputs-file u.csv" * has_inputs,
        f"fit {data} --from corrupt.json --max-iter 3",
    ][seed // len(FITS) % 3] + " --json -"


def contains_null(node):
    """JSON writes a number that is not finite as null."""
    if isinstance(node, dict):
        return any(map(contains_null, node.values()))
    return any(map(contains_null, node)) if isinstance(node, list) else node is None


def check_message(message):
    assert "json.exception" not in message
    assert len(message) < 2000


@pytest.mark.parametrize("seed", range(3 * len(FITS)))
def test_valid_model_is_accepted(directory, seed):
    shutil.copy(directory / f"{seed % len(FITS)}.json", directory / "corrupt.json")
    process = run_command(directory, get_model_command(seed))
    assert process.returncode == 0, process.stderr


@pytest.mark.parametrize("seed", SEEDS)
def test_corrupt_model_is_used_or_named_in_the_error(directory, seed):
    model = json.loads((directory / f"{seed % len(FITS)}.json").read_text())
    (directory / "corrupt.json").write_bytes(corrupt_document(model, np.random.default_rng(seed)))
    process = run_command(directory, get_model_command(seed))
    assert process.returncode in (0, 2), process.stderr
    if process.returncode == 2:
        assert "corrupt.json" in process.stderr
        check_message(process.stderr)
        return
    result = json.loads(process.stdout)
    assert not contains_null([result.get(key, 0) for key in ("log_likelihood", "trace", "trials")])


@pytest.mark.parametrize("seed", SEEDS[::4])
def test_corrupt_manifest_is_used_or_named_in_the_error(directory, seed):
    (directory / "study.json").write_bytes(corrupt_document(MANIFEST, np.random.default_rng(seed)))
    process = run_command(directory, "compare study.json --dims 0:1 --max-iter 3 --json -")
    assert process.returncode in (0, 1, 2), process.stderr
    if process.returncode == 2:
        assert "study.json" in process.stderr
        check_message(process.stderr)
        return
    # A data set that fails is reported in its entry, and the others finish.
    results = json.loads(process.stdout)["results"]
    assert any("error" in result for result in results) == (process.returncode == 1)
    for result in results:
        check_message(result.get("error", ""))
        assert not contains_null([fit["scores"] for fit in result.get("candidates", [])])


def test_valid_manifest_is_accepted(directory):
    (directory / "study.json").write_text(json.dumps(MANIFEST))
    process = run_command(directory, "compare study.json --dims 0:1 --max-iter 3")
    assert process.returncode == 0, process.stdout + process.stderr


@pytest.mark.parametrize("seed", SEEDS[::40])
def test_corrupt_resume_files_are_recomputed(directory, seed):
    random = np.random.default_rng(seed)
    files = sorted((directory / "work").iterdir())
    assert len(files) > 3
    for file in random.choice(files, 3, replace=False):
        file.write_bytes(corrupt_bytes(file.read_bytes(), random))
    resumed, fresh = (
        json.loads(run_command(directory, SELECT + end).stdout) for end in (" --resume work", "")
    )
    assert resumed["candidates"] == fresh["candidates"]
