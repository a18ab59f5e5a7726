import json
import subprocess
import sys

import matplotlib
import pytest

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run_command():
    """Runs the package's own command, and returns its JSON without the `run` key."""

    def run_json(*arguments):
        argv = [sys.executable, "-B", "-m", "latdim", *map(str, arguments), "--json", "-"]
        document = json.loads(subprocess.run(argv, capture_output=True, check=False).stdout)
        document.pop("run", None)
        return document

    return run_json
