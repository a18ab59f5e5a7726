"""An installed prefix, moved after installing, and used with nothing from the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from paths import BUILD, ROOT
from scipy.io import savemat
from systems import simulate_recording

# Users build plugins and programs with Debian 12's own tools, and run them on its C++ runtime.
USER_COMPILER = shutil.which("/usr/bin/g++-12") or "c++"
USER_CMAKE = shutil.which("/usr/bin/cmake") or "cmake"
DEBIAN_RUNTIME = [
    Path("/usr/lib/x86_64-linux-gnu", name) for name in ("libstdc++.so.6.0.30", "libgcc_s.so.1")
]
HAS_DEBIAN_RUNTIME = all(path.exists() for path in DEBIAN_RUNTIME)
PRELOAD = f"LD_PRELOAD={':'.join(map(str, DEBIAN_RUNTIME))}" if HAS_DEBIAN_RUNTIME else ""
MAX_SYMBOL_VERSIONS = {"GLIBCXX": (3, 4, 30), "CXXABI": (1, 3, 13), "GCC": (12, 0, 0)}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    directory = tmp_path_factory.mktemp("installed")
    subprocess.run(["cmake", "--install", BUILD, "--prefix", directory / "first"], check=True)
    return (directory / "first").rename(directory / "moved here")


@pytest.fixture
def shell(prefix, tmp_path):
    path = f"{prefix / 'bin'}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path, "PREFIX": str(prefix), "CMAKE_GENERATOR": "Ninja"}

    def run_script(script):
        command = ["bash", "-euc", script]
        process = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert process.returncode == 0, process.stdout + process.stderr
        return process.stdout

    return run_script


def test_prefix_is_relocatable(prefix, shell):
    plugins = json.loads(shell("latdim plugins list --json -"))
    assert all(p["file"].startswith(str(prefix)) for p in plugins["models"] + plugins["criteria"])
    for module in ("archives.so", "containers.so", "netcdf.so"):
        assert (prefix / "lib" / "latdim" / "readers" / module).exists()
    for file in (prefix / "lib" / "cmake" / "latdim").iterdir():
        assert str(ROOT) not in file.read_text()


def test_binaries_need_no_symbol_newer_than_debian_12(prefix):
    binaries = [prefix / "bin" / "latdim", *prefix.rglob("*.so"), *BUILD.glob("python/*/*.so")]
    assert len(binaries) > 10
    for binary in binaries:
        headers = subprocess.check_output(["objdump", "-p", binary], text=True)
        versions = re.findall(r" (GLIBCXX|CXXABI|GCC)_([\d.]+)$", headers, re.MULTILINE)
        for name, version in versions:
            assert tuple(map(int, version.split("."))) <= MAX_SYMBOL_VERSIONS[name], binary


@pytest.mark.skipif(not HAS_DEBIAN_RUNTIME, reason="Debian 12's libstdc++ is not installed")
def test_program_and_package_run_on_the_debian_12_runtime(shell, tmp_path):
    savemat(tmp_path / "y.mat", {"y": simulate_recording()})
    assert shell(f"{PRELOAD} latdim select y.mat").startswith("Latent dimension: 3")
    assert "absent.csv" in shell(f"{PRELOAD} latdim select absent.csv 2>&1 || [ $? = 2 ]")
    if any(BUILD.glob("python/*/*.so")):
        script = "import latdim; print(latdim.select('y.mat').dim); latdim.select('absent.csv')"
        output = shell(f'{PRELOAD} {sys.executable} -Buc "{script}" 2>&1 || [ $? = 1 ]')
        assert re.fullmatch(r"3\nTraceback.*InputError: .*absent.csv.*", output, re.DOTALL)


def test_public_headers_compile_as_cpp20(prefix, shell, tmp_path):
    headers = sorted((prefix / "include").rglob("*.h*"))
    assert {"model.hpp", "tasks.hpp"} <= {header.name for header in headers}
    (tmp_path / "all.cpp").write_text("".join(f'#include "{header}"\n' for header in headers))
    flags = '-std=c++20 -pedantic-errors -Wall -Wextra -Werror -I"$PREFIX"/include'
    shell(f"{USER_COMPILER} {flags} -isystem /usr/include/eigen3 -fsyntax-only all.cpp")


def test_the_examples_build_against_the_package(shell, tmp_path):
    np.save(tmp_path / "y.npy", simulate_recording(channels=8))
    examples = '"$PREFIX"/share/doc/latdim/drivers/examples'
    shell(f"CXX={USER_COMPILER} {USER_CMAKE} -S {examples} -B b && {USER_CMAKE} --build b")
    assert re.search(r"100% tests passed.* out of 5\n", shell("ctest --test-dir b"))
    program = f"{PRELOAD} b/select_and_smooth/select_and_smooth"
    for _ in range(2):
        assert shell(f"{program} y.npy x.csv").startswith("dimension 3,")
    assert np.loadtxt(tmp_path / "x.csv", delimiter=",", skiprows=1).shape == (400, 3)
    # These exceptions are thrown in the library and caught in the program.
    assert "absent.csv" in shell(f"{program} absent.csv x.csv 2>&1 || [ $? = 1 ]")
    shell("echo 1,2 > recording.csv")
    assert "overwrite" in shell(f"{program} y.npy recording.csv 2>&1 || [ $? = 1 ]")

    flags = "--plugin-path b/factor_analysis --plugin-path b/hannan_quinn --by hannan-quinn"
    result = json.loads(shell(f"latdim select y.npy --model factor-analysis {flags} --json -"))
    assert result["selected"]["dim"] == 3
    for fit in result["candidates"]:
        expected = -2 * fit["log_likelihood"] + 2 * fit["parameters"] * np.log(np.log(400))
        assert fit["scores"]["hannan-quinn"] == pytest.approx(expected, rel=1e-12)


def test_plugin_templates_support_every_host_feature(shell, tmp_path):
    shell("latdim plugins new test && latdim plugins new my-rule --criterion")
    shell("""
        for name in test my-rule; do (cmake -S $name -B $name/b && cmake --build $name/b) & done
        wait
        ctest --test-dir test/b --no-tests=error && ctest --test-dir my-rule/b --no-tests=error""")
    select = "LATDIM_PLUGIN_PATH=test/b:my-rule/b latdim select test/b/two_factors.csv --model test"
    flags = (
        "--by my-rule --criteria cv,mdl --strategy annihilate --save-model m.json --report r.html"
    )
    result = json.loads(shell(f"{select} {flags} --json -"))
    assert (result["selected"]["dim"], list(result["not_applicable"])) == (2, ["mdl"])
    for plot in ("Latent paths", "Annihilation path", "Data and generated sequences"):
        assert f"<title>{plot}</title>" in (tmp_path / "r.html").read_text()
    infer = "latdim infer m.json test/b/two_factors.csv --plugin-path test/b --json -"
    fitted = result["candidates"][2]["log_likelihood"]
    assert json.loads(shell(infer))["log_likelihood"] == pytest.approx(fitted)


def test_plugins_new_rejects_an_existing_directory_or_name(latdim):
    (latdim.directory / "mine").mkdir()
    assert "exists already" in latdim.read_input_error("plugins", "new", "mine")
    assert "already called 'ppca'" in latdim.read_input_error("plugins", "new", "ppca")
    assert "letters, digits" in latdim.read_input_error("plugins", "new", 'a"b')
    assert [path.name for path in latdim.directory.rglob("*")] == ["mine"]


def test_the_manual_page_has_every_flag(prefix, shell):
    manual = (prefix / "share" / "man" / "man1" / "latdim.1").read_text().replace("\\-", "-")
    for command in ("select", "compare", "simulate", "plugins check"):
        flags = shell(f"latdim __complete {command} --").split()
        assert [flag for flag in flags if flag not in manual] == ["--help"]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("sel", "select"),
        ("plugins ch", "check"),
        ("select y.csv --stra", "--strategy"),
        ("compare --model ppca,gau", "ppca,gaussian-lds"),
        ("select --set fol", "folds="),
        ("select --strategy an", "annihilate"),
        ("select y.c", ""),
    ],
)
def test_bash_completion(shell, line, expected):
    script = f"""
        source "$PREFIX"/share/bash-completion/completions/latdim
        COMP_WORDS=(latdim {line}); COMP_CWORD={len(line.split())}
        _latdim latdim && echo "${{COMPREPLY[@]}}" """
    assert shell(script).strip() == expected


def test_missing_libraries_are_named_with_the_command_that_installs_them(tmp_path):
    hidden = [f"-DCMAKE_FIND_ROOT_PATH={tmp_path}", "-DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY"]
    command = ["cmake", "-S", ROOT, "-B", tmp_path / "build", "-G", "Ninja", *hidden]
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.returncode == 1
    assert re.search(r"sudo apt install libarchive-dev .*libhdf5-dev .*zlib1g-dev", process.stderr)
