import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from pages import PAGES, find_code_blocks, find_commands
from scipy.signal import lfilter
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from systems import simulate_recording


@pytest.mark.usefixtures("example_directory")
def test_the_python_examples_run():
    random = np.random.default_rng(0)
    y = simulate_recording(100, dim=1, channels=3)
    u = random.standard_normal(len(y))
    names = {
        "y": y,
        "u": u,
        "response": lfilter([0, 1], [1, -0.7], u) + 0.1 * random.standard_normal(len(u)),
        "target": y[:, 0],
        "counts": random.poisson(1, (4, 20, 3)),
        "conditions": "abab",
        "rest": y,
        "task": simulate_recording(60, dim=1, channels=18),
        **{tool.__name__: tool for tool in (Ridge, make_pipeline, StandardScaler)},
    }
    for code in find_code_blocks(PAGES["python.md"], "python"):
        if "SLURMCluster" not in code:
            exec(code, names)
    assert names["pipeline"][1].n_components_ == 1


@pytest.mark.usefixtures("example_directory")
def test_the_plugin_tutorial_runs(monkeypatch, capsys):
    page = PAGES["python-plugins.md"]
    blocks = [code for code in find_code_blocks(page, "python") if "dynamax" not in code]
    Path("clusters.py").write_text(blocks[0])
    for command in find_commands(page):
        argv = [sys.executable, "-m", *shlex.split(command)]
        output = subprocess.check_output(argv, text=True)
        assert "check" not in argv or "as measured" in output
    monkeypatch.syspath_prepend(Path.cwd())
    exec("".join(blocks), {})
    assert capsys.readouterr().out == "3\n"
