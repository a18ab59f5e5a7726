"""An output replaces only an earlier output of its kind, and a failed write changes nothing."""

import json
import os
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from paths import PROGRAM
from systems import make_system, simulate_recording

FAST = "--model ppca --dims 1:2"
# Each command, with {} for the path of its output, and the extension of that output.
WRITERS = {
    "select --json": (f"select --json {{}} b.csv {FAST}", ".json"),
    "select --save-model": (f"select --save-model {{}} b.csv {FAST}", ".json"),
    "select --report": (f"select --report {{}} b.csv {FAST}", ".html"),
    "fit --json": ("fit --json {} b.csv --model ppca --dim 1", ".json"),
    "compare --json": (f"compare --json {{}} b.csv {FAST}", ".json"),
    "compare --csv": (f"compare --csv {{}} b.csv {FAST}", ".csv"),
    "inspect --json": ("inspect --json {} b.csv", ".json"),
    "infer --json": ("infer model.json --json {} b.csv", ".json"),
    "infer --out": ("infer model.json --what imputed --out {} b.csv", ".csv"),
    "simulate --out": ("simulate model.json --steps 50 --out {}", ".csv"),
    "plugins list --json": ("plugins list --json {}", ".json"),
}
NO_XATTR_SOURCE = """
#include <errno.h>
int setxattr() { errno = ENOTSUP; return -1; }
long getxattr() { errno = ENOTSUP; return -1; }
"""


@pytest.fixture(autouse=True)
def create_inputs(latdim, monkeypatch):
    monkeypatch.chdir(latdim.directory)
    for seed, name in enumerate(("a.csv", "b.csv")):
        np.savetxt(name, simulate_recording(60, seed), delimiter=",")
    np.save("a.npy", simulate_recording(60))
    latdim.save_model(make_system()).rename("model.json")


@pytest.fixture(scope="module")
def no_xattr_library(tmp_path_factory):
    path = tmp_path_factory.mktemp("preload") / "no_xattr.so"
    command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", path]
    subprocess.run(command, input=NO_XATTR_SOURCE, text=True, check=True)
    return path


@pytest.fixture(params=["extended attributes", "no extended attributes"])
def file_system(request, no_xattr_library, monkeypatch):
    if request.param == "no extended attributes":
        if os.environ.get("LATDIM_SANITIZE"):
            pytest.skip("a sanitizer's runtime must be the first library")
        monkeypatch.setenv("LD_PRELOAD", str(no_xattr_library))


def get_arguments(writer, path):
    return WRITERS[writer][0].format(path).split()


def assert_rejected(latdim, writer, path):
    content = (latdim.directory / path).read_bytes()
    message = latdim.read_input_error(*get_arguments(writer, path))
    assert f"{writer.split()[-1]}: cannot write {path}: that would overwrite" in message
    assert (latdim.directory / path).read_bytes() == content


def run_shell(script):
    return subprocess.run(["bash", "-c", script, PROGRAM], capture_output=True, text=True)


@pytest.mark.parametrize("writer", WRITERS)
def test_recordings_and_hand_written_models_are_never_replaced(latdim, writer):
    shutil.copy("model.json", "hand_written.json")
    for path in ("a.csv", "a.npy", "hand_written.json"):
        assert_rejected(latdim, writer, path)


@pytest.mark.usefixtures("file_system")
def test_output_replaces_only_its_own_kind(latdim):
    paths = {name: f"out{i}{extension}" for i, (name, (_, extension)) in enumerate(WRITERS.items())}
    for writer, path in [*paths.items()] * 2:
        latdim.read_output(*get_arguments(writer, path))
    for writer, path in paths.items():
        for other in paths.values():
            if other != path and other.endswith(WRITERS[writer][1]):
                assert_rejected(latdim, writer, other)


@pytest.mark.usefixtures("file_system")
@pytest.mark.parametrize("path", ["y.csv", "y.npy"])
def test_simulated_recording_is_plain_and_protected(latdim, path):
    for _ in range(2):
        latdim.read_output(*get_arguments("simulate --out", path))
    if path == "y.csv":
        values = np.loadtxt(path, delimiter=",", skiprows=1)
        assert np.allclose(pd.read_csv(path), values, rtol=1e-12, atol=0)
    else:
        values = np.load(path)
    assert values.shape == (50, 6)
    assert_rejected(latdim, "infer --out", path)


@pytest.mark.usefixtures("file_system")
@pytest.mark.parametrize("writer", ["simulate --out", "infer --out", "select --save-model"])
def test_modified_output_is_not_replaced(latdim, writer):
    path = latdim.directory / f"out{WRITERS[writer][1]}"
    latdim.read_output(*get_arguments(writer, path.name))
    head, _, tail = path.read_text().rpartition("1")
    path.write_text(f"{head}2{tail}")
    assert_rejected(latdim, writer, path.name)
    path.unlink()
    latdim.read_output(*get_arguments(writer, path.name))


@pytest.mark.parametrize("writer", WRITERS)
def test_output_without_a_provenance_record_is_identified_by_its_content(latdim, writer):
    template, extension = WRITERS[writer]
    template = template.replace("--what imputed", "")
    latdim.read_output(*template.format(f"original{extension}").split())
    shutil.copyfile(f"original{extension}", f"copy{extension}")
    latdim.read_output(*template.format(f"copy{extension}").split())


def test_file_on_standard_input_is_not_replaced(latdim):
    latdim.read_output(*get_arguments("infer --out", "x.csv"))
    for command in ("select - --json a.csv < a.csv", "infer model.json - --out x.csv < x.csv"):
        process = run_shell(f'"$0" {command}')
        assert (process.returncode, "overwrite the input" in process.stderr) == (2, True)


@pytest.mark.parametrize("operands", ["sessions", "sessions/*"])
def test_compare_skips_its_own_outputs(latdim, operands):
    os.mkdir("sessions")
    shutil.copy("a.csv", "sessions")
    outputs = "--csv sessions/picks.csv --json sessions/all.json --report sessions/r.html"
    for _ in range(2):
        process = run_shell(f'"$0" compare {operands} {FAST} {outputs}')
        assert process.returncode == 0, process.stderr
        assert list(pd.read_csv("sessions/picks.csv")["dataset"]) == ["sessions/a.csv"]


def test_empty_file_and_device_are_writable(latdim):
    (latdim.directory / "tmp.Xy3kP0aQzz").touch()
    for path in ("tmp.Xy3kP0aQzz", "tmp.Xy3kP0aQzz", "/dev/null"):
        latdim.read_output(*get_arguments("inspect --json", path))
    assert json.loads((latdim.directory / "tmp.Xy3kP0aQzz").read_text())["data"]["steps"] == 60
    latdim.read_output("select", "b.csv", *FAST.split(), "--json=/dev/null", "--report=/dev/null")
    latdim.read_output(*get_arguments("simulate --out", "/dev/null"))


@pytest.mark.parametrize(
    ("writer", "path"),
    [("select --save-model", "x.mat"), ("select --json", "x.CSV"), ("compare --csv", "x.xlsx")],
)
def test_extension_must_match_the_content(latdim, writer, path):
    assert f"must end in {WRITERS[writer][1]}" in latdim.read_input_error(
        *get_arguments(writer, path)
    )
    assert not os.path.exists(path)


def test_resume_rejects_a_file(latdim):
    assert "--resume takes a directory" in latdim.read_input_error(
        "compare", "--resume", "a.csv", "b.csv"
    )


def test_failed_write_keeps_the_old_file_and_leaves_no_other(latdim):
    latdim.read_output(*get_arguments("simulate --out", "y.csv"))
    expected = {path: path.read_bytes() for path in latdim.directory.iterdir()}
    process = run_shell('ulimit -f 8; "$0" simulate model.json --steps 5000 --out y.csv')
    assert process.returncode == 1
    assert "y.csv" in process.stderr
    assert "file size limit of 8192" in process.stderr
    assert {path: path.read_bytes() for path in latdim.directory.iterdir()} == expected
    process = latdim.run(*get_arguments("inspect --json", "/dev/full"))
    assert (process.returncode, "No space left on device" in process.stderr) == (1, True)


@pytest.mark.skipif(bool(os.environ.get("LATDIM_SANITIZE")), reason="it needs ulimit -v")
def test_out_of_memory_names_the_size_and_the_limit():
    process = run_shell('ulimit -v 1000000; "$0" simulate model.json --steps 20000000 --out y.npy')
    assert process.returncode in (1, 2)
    assert "20000000" in process.stderr
    assert "ulimit -v" in process.stderr
