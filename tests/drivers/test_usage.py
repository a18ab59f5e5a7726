import json
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from systems import make_system, simulate_recording

LDS = ["--model", "gaussian-lds"]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--dimz", "1:3"], "Did you mean '--dims'"),
        (["--model", "gausian-lds"], "Did you mean 'gaussian-lds'"),
        (["--criteria", "aic,bicc"], "Did you mean 'bic'"),
        (["--set", "noize=full"], "Did you mean 'noise'"),
        (["--set", "noise=ful"], "Did you mean 'full'"),
        (["--set", "stable=maybe"], "true or false"),
        (["--set", "prior.Q=3"], "scale"),
        (["--set", "fixed=C"], "--from"),
        (["--strategy", "anihilate"], "Did you mean 'annihilate'"),
        (["--dims", "5:2"], "rising range"),
        (["--dims", "500:501"], "not feasible"),
        (["--states", "1:3"], "no `states` axis"),
        (["--tol", "-1"], "--tol"),
        (["--tol", "nan"], "--tol takes a finite number, not 'nan'"),
        (["--max-iter", "2.5"], "--max-iter takes a whole number"),
        (["--seed", "-1"], "--seed takes a whole number, 0 or more, not '-1'"),
        (["--timeout", "-1"], "--timeout"),
        (["--by", "aic", "--by", "bic"], "--by"),
        (["--model", "ppca", "--inputs", 1], "takes no inputs"),
        (["--plugin-path", "nowhere"], "not a directory"),
        (["--save-model", "nowhere/m.json"], "nowhere"),
    ],
)
def test_invalid_option_is_named_in_the_error(latdim, arguments, expected):
    model = [] if "--model" in arguments else LDS
    assert expected in latdim.read_input_error("select", simulate_recording(60), *model, *arguments)


def test_invalid_data_is_named_in_the_error(latdim):
    assert "absent.csv" in latdim.read_input_error("select", "absent.csv")
    assert "empty or constant" in latdim.read_input_error("select", np.full((50, 2), 2.5))
    assert "Did you mean 'select'" in latdim.read_input_error("selct", "x.csv")


def test_invalid_model_is_named_in_the_error(latdim):
    model = latdim.save_model({**make_system(), "Q": -np.eye(3)})
    message = latdim.read_input_error("infer", model, simulate_recording(20))
    assert f"{model}: parameter Q is not positive definite" in message
    assert "has 6 channels" in latdim.read_input_error(
        "infer", latdim.save_model(make_system()), simulate_recording(20)[:, :4]
    )
    model.write_text('{"format": "latdim-model/1",\n "model": }')
    assert "line 2" in latdim.read_input_error("simulate", model, "--steps", 5, "--out", "y.npy")


def test_infer_accepts_only_inference_options(latdim):
    infer = ["infer", latdim.save_model(make_system()), simulate_recording(20)]
    assert "no effect on infer" in latdim.read_input_error(*infer, "--set", "noise=full")
    params = {name: value for name, value in make_system().items() if name != "R"}
    infer = ["infer", latdim.save_model(params, "poisson-lds"), np.ones((20, 6))]
    few, many = (latdim(*infer, "--set", f"particles={n}") for n in (16, 16_000))
    assert many["sampled_standard_error"] < few["sampled_standard_error"] / 5


def test_integer_options_accept_floating_point_notation(latdim):
    arguments = ["select", latdim.save_argument(simulate_recording(60)), "--model", "gaussian-lds"]
    expected = latdim(*arguments, "--dims", "1:2", "--max-iter", 20, "--seed", 3)
    result = latdim(*arguments, "--dims", "1.0:2.0", "--max-iter", "2e1", "--seed", "3.0")
    assert (result["candidates"], result["seed"]) == (expected["candidates"], 3)


def test_the_later_of_two_opposite_switches_applies(latdim):
    np.savetxt(latdim.directory / "y.csv", simulate_recording(60), delimiter=",")
    for flags, steps in ((["--no-header", "--header"], 59), (["--header", "--no-header"], 60)):
        assert latdim("inspect", "y.csv", *flags)["data"]["steps"] == steps


def test_text_output_starts_with_the_dimension_and_marks_each_pick(latdim):
    arguments = [*LDS, "--dims", "1:5", "--full"]
    lines = latdim.read_output("select", simulate_recording(), *arguments).splitlines()
    assert lines[0].startswith("Latent dimension: 3 ")
    assert sum(line.count("0*") for line in lines) == 6
    assert "Data: 1 trial, 400 steps, 6 channels" in lines


def test_infeasible_size_is_reported_as_failed(latdim):
    result = latdim("select", simulate_recording(100), "--model", "ppca", "--dims", "4:6")
    assert [c["log_likelihood"] is None for c in result["candidates"]] == [False, False, True]
    assert "0 to 5" in result["candidates"][2]["error"]


def test_invalid_plugin_file_is_skipped_with_a_warning(latdim):
    (latdim.directory / "junk.so").write_text("not a library")
    process = latdim.run("select", simulate_recording(), "--plugin-path", ".", "--dims", "2:4")
    assert process.returncode == 0
    assert "junk.so is not a plugin" in process.stderr


def test_duplicate_plugin_name_error_lists_both_files(latdim):
    original = latdim("plugins", "list")["criteria"][0]["file"]
    shutil.copy(original, latdim.directory / "twin.so")
    message = latdim.read_input_error("plugins", "list", "--plugin-path", ".")
    assert original in message
    assert "twin.so" in message


def test_widest_supported_instruction_set_is_loaded(latdim, monkeypatch):
    built = latdim("plugins", "list")
    if "x86-64-v3" not in built["models"][0]["file"]:
        pytest.skip("this CPU runs only the baseline")
    directory = Path(built["criteria"][0]["file"]).parents[3] / "tests" / "plugins"
    for name in ("toy.so", "toy.x86-64-v3.so"):
        shutil.copy(directory / "toy.so", latdim.directory / name)
    command = ["plugins", "list", "--plugin-path", "."]
    assert latdim(*command)["models"][-1]["file"].endswith("toy.x86-64-v3.so")
    monkeypatch.setenv("LATDIM_INSTRUCTION_SET", "baseline")
    assert latdim(*command)["models"][-1]["file"].endswith("toy.so")


def test_interrupted_fit_writes_no_output(latdim):
    flags = ["--dim", 3, "--tol", 0, "--max-iter", 10**9, "--json", "out.json"]
    with subprocess.Popen(
        latdim.build_command("fit", simulate_recording(), *flags), cwd=latdim.directory
    ) as process:
        time.sleep(0.5)
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=60) in (130, -signal.SIGINT)
    assert not (latdim.directory / "out.json").exists()


# With no tolerance, the search never gets beyond its first, early-stopped fits.
UNBOUNDED_SEARCH = [*LDS, "--dims", "0:3", "--tol", 0, "--max-iter", 10**9, "--threads", 1]


def test_timeout_gives_a_partial_result_with_status_0(latdim):
    result = latdim("select", simulate_recording(), *UNBOUNDED_SEARCH, "--timeout", 1)
    assert result["partial"] == "timeout"


def test_interrupted_selection_prints_and_writes_its_partial_result(latdim):
    outputs = ["--json", "out.json", "--save-model", "m.json", "--report", "r.html"]
    command = latdim.build_command("select", simulate_recording(), *UNBOUNDED_SEARCH, *outputs)
    # Before the first fit finishes there is no result, so a slow machine needs a later signal.
    for delay in (1, 4, 16, 64):
        with subprocess.Popen(
            command, cwd=latdim.directory, stdout=subprocess.PIPE, text=True
        ) as process:
            time.sleep(delay)
            process.send_signal(signal.SIGINT)
            if text := process.communicate()[0]:
                break
    assert (process.returncode, text[:17]) == (130, "Latent dimension:")
    assert json.loads((latdim.directory / "out.json").read_text())["partial"] == "interrupted"
    assert all((latdim.directory / name).exists() for name in ("m.json", "r.html"))
