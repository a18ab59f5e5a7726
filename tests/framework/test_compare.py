import csv
import json
import os
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest
from paths import BUILD
from scipy.signal import lfilter
from systems import make_system, simulate_recording, simulate_system

FAST_OPTIONS = ["--dims", "0:4", "--set", "noise=diagonal"]


def remove_run_info(result):
    return {key: value for key, value in result.items() if key != "run"}


def write_manifest(latdim, entries, name="study.json"):
    (latdim.directory / name).write_text(json.dumps({"datasets": entries}))
    return name


def write_labelled_table(latdim, trials):
    """`trials` is a list of (label, rows)."""
    lines = ["trial,task,a,b,c,d,e,f"]
    for number, (label, rows) in enumerate(trials):
        lines += [f"{number},{label}," + ",".join(map(str, row)) for row in rows]
    (latdim.directory / "trials.csv").write_text("\n".join(lines))
    return ["trials.csv", "--trial-column", "trial", "--label-column", "task"]


def test_each_result_equals_that_of_select(latdim):
    files = [latdim.save_argument(simulate_recording(dim=dim, seed=dim)) for dim in (2, 3)]
    comparison = latdim("compare", *files, *FAST_OPTIONS)
    assert remove_run_info(comparison) == remove_run_info(
        latdim("compare", *files, *FAST_OPTIONS, "--threads", 1)
    )
    assert remove_run_info(comparison) == remove_run_info(
        latdim("compare", *files, *FAST_OPTIONS, "--memory", 1)
    )
    for file, result in zip(files, comparison["results"], strict=True):
        assert result.pop("dataset") == file
        assert len(result.pop("data_hash")) == 32
        assert result == remove_run_info(latdim("select", file, *FAST_OPTIONS))


def test_a_bad_data_set_fails_only_its_own_entry(latdim):
    (latdim.directory / "ragged.csv").write_text("a,b\n1,2\n3,4\n5,6\n7,8,9\n1,2\n")
    arguments = [
        "absent.csv",
        simulate_recording(),
        "ragged.csv",
        *FAST_OPTIONS,
        "--csv",
        "t.csv",
        "--json",
        "-",
    ]
    process = latdim.run("compare", *arguments, "--report", "r.html")
    first, good, last = json.loads(process.stdout)["results"]
    assert process.returncode == 1
    assert "absent.csv" in first["error"]
    assert good["selected"]["dim"] == 3
    assert "line 5" in last["error"]
    rows = list(csv.DictReader((latdim.directory / "t.csv").open()))
    assert [(row["bic_dim"], bool(row["error"])) for row in rows] == [
        ("", True),
        ("3", False),
        ("", True),
    ]
    assert "line 5" in (latdim.directory / "r.html").read_text()


def test_a_manifest_gives_options_and_truths(latdim):
    (latdim.directory / "study").mkdir()
    np.save(latdim.directory / "study" / "a.npy", simulate_recording(dim=2).T)
    np.save(latdim.directory / "study" / "b.npy", simulate_recording(dim=3))
    np.save(latdim.directory / "study" / "c.npy", simulate_system(make_system(), 400, 1))
    entries = [
        {"data": "a.npy", "true_dim": 2, "options": {"transpose": True, "columns": [1, "3:6"]}},
        {"name": "capped", "data": "b.npy", "true_dim": 3, "options": {"dims": "0:1"}},
        {"name": "two", "data": ["b.npy", "c.npy"], "options": {"set": {"noise": "isotropic"}}},
    ]
    comparison = latdim("compare", write_manifest(latdim, entries, "study/m.json"), *FAST_OPTIONS)
    first, capped, two = comparison["results"]
    assert (first["dataset"], first["data"]["channels"], first["truth"]) == ("a.npy", 5, {"dim": 2})
    assert (capped["selected"]["dim"], capped["selected"]["at_limit"]) == (1, True)
    assert (two["data"]["trials"], two["model_options"]["noise"]) == (2, "isotropic")
    bic = next(rate for rate in comparison["hit_rates"] if rate["criterion"] == "bic")
    assert [bic[key] for key in ("known", "hits", "too_small", "too_large")] == [2, 1, 1, 0]

    agreement = comparison["agreement"]
    i, j = map(agreement["criteria"].index, ("bic", "edge"))
    same = sum(r["picks"]["bic"]["dim"] == r["picks"]["edge"]["dim"] for r in (first, two))
    assert (agreement["same"][i][j], agreement["compared"][i][j]) == (same, 2)


@pytest.mark.parametrize(
    ("entry", "expected_message"),
    [
        ({"data": "a.npy", "truedim": 2}, "Did you mean 'true_dim'"),
        ({"data": "a.npy", "true_dim": 2.5}, "whole number"),
        ({"data": "a.npy", "options": {"colums": "1"}}, "Did you mean 'columns'"),
        ({"data": "a.npy", "options": {"dims": "3:1"}}, "rising range"),
        ({"data": "a.npy", "options": {"transpose": "perhaps"}}, "true or false"),
        ({"data": "a.npy", "options": {"json": "x.json"}}, "no option 'json'"),
        ({"name": "a"}, "`data` must be"),
    ],
)
def test_a_manifest_error_names_the_entry(latdim, entry, expected_message):
    message = latdim.read_input_error("compare", write_manifest(latdim, ["b.npy", entry]))
    assert "study.json, data set 2" in message
    assert expected_message in message


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["--model", "ppca,gausian-lds"], "Did you mean 'gaussian-lds'"),
        (["--set", "noize=full"], "Did you mean 'noise'"),
        (["--by", "bicc"], "Did you mean 'bic'"),
        (["--fractions", "0,50"], "percentages"),
        (["--fractions", "0.2,0.5"], "not shares"),
        (["--csv", "nowhere/t.csv"], "no directory"),
        (["--csv", "t.out", "--json", "t.out"], "two outputs"),
        (["--report", "data.npy"], ".html"),
        (["--resume", "nowhere/work"], "cannot keep work"),
    ],
)
def test_invalid_options_are_rejected_before_fitting(latdim, arguments, expected_message):
    assert expected_message in latdim.read_input_error(
        "compare", simulate_recording(60), *arguments
    )


def test_a_directory_gives_a_data_set_for_each_file_and_none_is_overwritten(latdim):
    (latdim.directory / "all").mkdir()
    for name in ("b.csv", "a.csv"):
        np.savetxt(latdim.directory / "all" / name, simulate_recording(100), delimiter=",")
    (latdim.directory / "all" / "README.md").write_text("notes")
    process = latdim.run("compare", "all", "--model", "ppca", "--json", "-")
    assert [r["dataset"] for r in json.loads(process.stdout)["results"]] == [
        "all/a.csv",
        "all/b.csv",
    ]
    assert "README.md" in process.stderr
    assert "overwrite" in latdim.read_input_error("compare", "all", "--csv", "all/a.csv")
    manifest = write_manifest(latdim, ["all/b.csv"])
    assert "overwrite" in latdim.read_input_error("compare", manifest, "--csv", "all/b.csv")
    assert "overwrite" in latdim.read_input_error("compare", manifest, "--json", manifest)


def test_models_are_ranked_only_on_the_same_data(latdim):
    y = simulate_recording()
    referenced = y - y.mean(axis=1, keepdims=True)
    comparison = latdim("compare", y, referenced, "--model", "ppca,gaussian-lds", *FAST_OPTIONS)
    ppca, lds = comparison["results"][:2]
    rankings = {ranking["criterion"]: ranking for ranking in comparison["rankings"]}
    assert len(comparison["rankings"]) == 2
    assert set(rankings) == {"aic", "bic"}
    best = [min(c["scores"]["bic"] for c in r["candidates"]) for r in (lds, ppca)]
    first_model, second_model = rankings["bic"]["models"]
    assert (first_model["model"], first_model["behind"]) == ("gaussian-lds", 0)
    assert second_model["behind"] == pytest.approx((best[1] - best[0]) / 2)
    assert [pair["dataset"] for pair in comparison["not_ranked"]] == [
        comparison["results"][2]["dataset"]
    ]


def test_fractions_are_seeded_stratified_and_scored_at_the_reference(latdim):
    trials = [
        ("left" if i < 5 else "right", simulate_system(make_system(), 30, i)) for i in range(20)
    ]
    arguments = [*write_labelled_table(latdim, trials), *FAST_OPTIONS, "--fractions", "60,20"]
    comparison = latdim("compare", *arguments)
    parts = comparison["results"]
    assert [(part["fraction"], part["data"]["labels"]) for part in parts] == [
        (20, {"left": 1, "right": 3}),
        (60, {"left": 3, "right": 9}),
        (100, {"left": 5, "right": 15}),
    ]
    scores = [candidate["scores"]["bic"] for candidate in parts[0]["candidates"]]
    reference = scores[parts[2]["picks"]["bic"]["dim"]]
    point = comparison["trends"][0]["picks"]["bic"][0]
    assert point["dim"] == np.argmin(scores)
    assert point["normalised"] == pytest.approx((reference - min(scores)) / np.ptp(scores))
    assert latdim("compare", *arguments)["results"] == parts
    assert (
        latdim("compare", *arguments, "--seed", 2)["results"][0]["data_hash"]
        != parts[0]["data_hash"]
    )
    single = latdim("compare", simulate_recording(), *FAST_OPTIONS, "--fractions", "25")["results"]
    assert [part["data"]["steps"] for part in single] == [100, 400]


def test_files_are_written_when_stdout_is_a_closed_pipe(latdim):
    name = os.fsdecode(b"caf\xe9.npy")
    np.save(latdim.directory / name, simulate_recording(100))
    outputs = ["--json", "c.json", "--csv", "c.csv", "--report", "c.html"]
    read_end, write_end = os.pipe()
    os.close(read_end)
    subprocess.run(
        latdim.build_command("compare", name, *FAST_OPTIONS, *outputs),
        cwd=latdim.directory,
        stdout=write_end,
    )
    os.close(write_end)
    for file in outputs[1::2]:
        assert "caf\ufffd.npy" in (latdim.directory / file).read_text()


def test_csv_escapes_names_that_look_like_formulas(latdim):
    names = ["=1+1", '@x,"y"', "-2"]
    file = latdim.save_argument(simulate_recording(100))
    manifest = write_manifest(latdim, [{"name": name, "data": file} for name in names])
    latdim.read_output("compare", manifest, "--model", "ppca", "--csv", "t.csv")
    rows = csv.DictReader((latdim.directory / "t.csv").open())
    assert [row["dataset"] for row in rows] == ["'" + name for name in names]


def test_each_condition_has_its_own_selection(latdim):
    trials = [
        (f"in {dim}", simulate_system(make_system(dim), 100, i)) for i in range(4) for dim in (3, 2)
    ]
    arguments = [
        "select",
        *write_labelled_table(latdim, trials),
        *FAST_OPTIONS,
        "--conditions",
        "each",
    ]
    results = latdim(*arguments)["results"]
    assert [(r["condition"], r["selected"]["dim"]) for r in results] == [("in 3", 3), ("in 2", 2)]
    alone = latdim(*arguments[:-2], "--where", "task=in 2")
    assert results[1]["candidates"] == alone["candidates"]
    assert "Conditions: each" in latdim.read_output(*arguments)
    assert "Agreement" in latdim.read_output(*arguments)
    only_bounds = [word.replace("0:4", "0:1") for word in arguments]
    assert "Agreement" not in latdim.read_output(*only_bounds)
    assert "--where" in latdim.read_input_error(*arguments, "--save-model", "m.json")
    assert "label" in latdim.read_input_error(
        "select", simulate_recording(60), "--conditions", "each"
    )


def test_other_bin_widths_are_checked(latdim):
    arguments = [
        "select",
        latdim.save_argument(simulate_recording(1200)),
        *FAST_OPTIONS,
        "--sample-rate",
        100,
        "--bin",
    ]
    checked = latdim(*arguments, "20ms", "--check-bins")
    assert [(pick["bin"], pick["dim"]) for pick in checked.pop("bin_check")] == [
        (width, latdim(*arguments, width)["selected"]["dim"]) for width in ("10ms", "20ms", "40ms")
    ]
    assert remove_run_info(checked) == remove_run_info(latdim(*arguments, "20ms"))
    assert "none at 5ms" in latdim.read_output(*arguments, "10ms", "--check-bins")
    assert "--bin" in latdim.read_input_error("select", simulate_recording(60), "--check-bins")


def test_each_selection_has_its_own_timeout_and_a_partial_one_is_not_stored(latdim):
    files = [latdim.save_argument(simulate_recording(seed=seed)) for seed in (1, 2)]
    arguments = ["compare", *files, *FAST_OPTIONS, "--resume", "work"]
    partial = latdim(*arguments, "--timeout", 1e-9, "--csv", "t.csv")
    assert [result["partial"] for result in partial["results"]] == ["timeout"] * 2
    rows = csv.DictReader((latdim.directory / "t.csv").open())
    assert [row["partial"] for row in rows] == ["timeout"] * 2
    assert latdim(*arguments)["results"] == latdim(*arguments[:-2])["results"]
    assert "Took 2 finished selections" in latdim.run(*arguments).stderr


@pytest.mark.parametrize("command", ["select", "compare"])
@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_run_resumes_to_the_same_result(latdim, command, signal_number):
    files = [latdim.save_argument(simulate_recording(300, seed)) for seed in (1, 2)]
    arguments = [command, *files, "--dims", "0:7", "--criteria", "bic,cv", "--set", "folds=2"]
    arguments += ["--model", "gaussian-lds"]
    store = latdim.directory / "work"
    resumable = [*arguments, "--resume", store, "--json", "out.json"]
    with subprocess.Popen(
        latdim.build_command(*resumable, "--threads", 1), cwd=latdim.directory
    ) as run:
        while run.poll() is None and len(list(store.glob("*.done"))) < 5:
            time.sleep(0.001)
        run.send_signal(signal_number)
    assert run.returncode in (130, -signal_number)
    if signal_number == signal.SIGKILL:
        assert not (latdim.directory / "out.json").exists()
    else:
        output = json.loads((latdim.directory / "out.json").read_text())
        assert "interrupted" in [
            result.get("partial") for result in output.get("results", [output])
        ]
    inodes = {file: file.stat().st_ino for file in store.glob("*.done")}

    assert f"Took {len(inodes)} finished fits" in latdim.run(*resumable).stderr
    resumed = json.loads((latdim.directory / "out.json").read_text())
    assert remove_run_info(resumed) == remove_run_info(latdim(*arguments))
    assert {file: file.stat().st_ino for file in inodes} == inodes


@pytest.mark.parametrize("command", ["select", "compare"])
def test_changed_data_or_options_invalidate_the_resume_store(latdim, command):
    y = simulate_recording(150)
    file = latdim.save_argument(y)

    def assert_resume_matches(*options):
        arguments = [command, file, "--dims", "1:3", *options]
        assert remove_run_info(latdim(*arguments, "--resume", "work")) == remove_run_info(
            latdim(*arguments)
        )

    assert_resume_matches()
    for options in (
        ["--tol", 5],
        ["--set", "noise=isotropic"],
        ["--seed", 2],
        ["--by", "aic"],
        ["--rows", "2:"],
        ["--criteria", "mdl-printed"],
    ):
        assert_resume_matches(*options)
    y[70, 2] += 1e-3
    np.save(file, y)
    assert_resume_matches()
    for number, entry in enumerate((latdim.directory / "work").iterdir()):
        content = entry.read_bytes()
        entry.write_bytes(content[:40] if number % 2 else content[:-3] + b"\x7f" + content[-2:])
    assert_resume_matches()


def test_a_changed_library_of_models_invalidates_the_resume_store(latdim, tmp_path):
    for directory in ("bin", "lib"):
        shutil.copytree(BUILD / directory, tmp_path / directory, symlinks=True)
    file = latdim.save_argument(simulate_recording(150))
    command = ["bin/latdim", "select", file, "--model=gaussian-lds", "--dims=0:2", "--resume=work"]

    def reuses_fits():
        return b"finished fits" in subprocess.check_output(
            command, cwd=tmp_path, stderr=subprocess.STDOUT
        )

    assert [reuses_fits(), reuses_fits()] == [False, True]
    for library in tmp_path.glob("lib/latdim/liblatdim-models*.so"):
        library.write_bytes(library.read_bytes() + b"\0")
    assert not reuses_fits()


def test_bursts_add_no_dimension_to_an_automatic_selection_or_its_fractions(latdim):
    random = np.random.default_rng(0)
    latent = lfilter([0.3], [1, -0.95], random.standard_normal(1500))
    rates = np.exp(np.outer(latent, [0.8, -0.7, 0.6]))
    counts = random.poisson(rates * random.gamma(1.5, 1 / 1.5, rates.shape))
    results = latdim("compare", counts, "--fractions=50", "--dims=0:3")["results"]
    assert [
        (result["model_options"]["observations"], result["selected"]["dim"]) for result in results
    ] == [("negative-binomial", 1)] * 2
