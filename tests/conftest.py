import itertools
import json
import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from paths import PROGRAM, ROOT

# A shell starts a background job with SIGINT ignored, and the interrupt tests need it delivered.
signal.signal(signal.SIGINT, signal.default_int_handler)


class Latdim:
    """The command, run in a temporary directory. An array among the arguments becomes a file."""

    def __init__(self, directory):
        self.directory = directory
        self.file_counter = itertools.count()

    def save_argument(self, value):
        if not isinstance(value, np.ndarray):
            return str(value)
        path = self.directory / f"array{next(self.file_counter)}.npy"
        np.save(path, value)
        return str(path)

    def save_model(self, params, name="gaussian-lds"):
        path = self.directory / f"model{next(self.file_counter)}.json"
        document = {"format": "latdim-model/1", "model": name, "params": params}
        path.write_text(json.dumps(document, default=lambda array: array.tolist()))
        return path

    def read_params(self, name):
        saved = json.loads((self.directory / name).read_text())["params"]
        return {key: np.array(value) for key, value in saved.items()}

    def build_command(self, *arguments):
        return [PROGRAM, *map(self.save_argument, arguments)]

    def run(self, *arguments):
        command = self.build_command(*arguments)
        return subprocess.run(
            command, cwd=self.directory, capture_output=True, text=True, check=False
        )

    def read_output(self, *arguments):
        done = self.run(*arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def __call__(self, *arguments):
        return json.loads(self.read_output(*arguments, "--json", "-"))

    def select_dim(self, *arguments):
        return self("select", *arguments)["selected"]["dim"]

    def read_input_error(self, *arguments):
        done = self.run(*arguments)
        assert (done.returncode, done.stdout) == (2, ""), done.stderr
        return done.stderr


@pytest.fixture
def latdim(tmp_path):
    return Latdim(tmp_path)


@pytest.fixture
def oracle():
    return lambda name: json.loads((ROOT / "tests" / "oracle" / f"{name}.json").read_text())


@pytest.fixture
def real_data():
    if "LATDIM_REAL_DATA" not in os.environ:
        pytest.skip("LATDIM_REAL_DATA names no directory of public data sets")
    return Path(os.environ["LATDIM_REAL_DATA"])
