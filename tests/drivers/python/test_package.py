import inspect
import json
import os
import pickle
import signal
import subprocess
import sys
import threading
import tracemalloc
from pathlib import Path

import latdim
import numpy as np
import pandas as pd
import pytest
from latdim.estimator import LatentDimension
from paths import PROGRAM, TEST_PLUGINS
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from systems import add_gaps, make_system, run_kalman_filter, simulate_recording, simulate_system

# With no tolerance, the search never gets beyond its first, early-stopped fits.
UNBOUNDED_SEARCH = dict(model="gaussian-lds", dims=(0, 3), tol=0, max_iter=10**9, threads=1)


def drop_run_info(result):
    return {key: value for key, value in result.to_dict().items() if key != "run"}


def save_array(name, values):
    np.save(name, values)
    return name + ".npy"


ARRAYS = {
    "plain": simulate_recording(200),
    "one channel": simulate_recording(200)[:, 0],
    "trials": simulate_recording(300).reshape(3, 100, 6),
    "padded trials": np.pad(simulate_recording(300).reshape(3, 100, 6), ((0, 0), (0, 3), (0, 0))),
    "missing codes": np.where(np.arange(200)[:, None] % 40 == 7, -999, simulate_recording(200)),
    "gaps": add_gaps(simulate_recording(200), 0.1),
    "column-major float32": np.asfortranarray(simulate_recording(200), np.float32),
    "time column": np.column_stack([np.arange(200) * 0.01, simulate_recording(200)]),
    "counts": np.random.default_rng(0)
    .poisson(np.exp(simulate_recording(200) / 3 - 0.5))
    .astype(float),
}


@pytest.mark.parametrize("name", ARRAYS)
def test_array_result_matches_the_command_line(run_command, name):
    selection = latdim.select(ARRAYS[name], dims=(1, 2), criteria=["aic", "bic"], seed=3)
    flags = ["--dims", "1:2", "--criteria", "aic,bic", "--seed", 3, "--save-model", "m.json"]
    assert drop_run_info(selection) == run_command("select", save_array("y", ARRAYS[name]), *flags)
    assert selection.model.to_dict() == json.loads(Path("m.json").read_text())


def test_select_with_default_options():
    assert latdim.select(simulate_recording()).dim == 3


def test_ragged_masked_and_tabular_data(run_command):
    y = add_gaps(simulate_recording(300), 0.05)
    files = [save_array("a", y[:120]), save_array("b", y[120:])]
    masked = np.ma.array(np.nan_to_num(y, nan=1e9), mask=np.isnan(y))
    expected = run_command("select", *files, "--dims", "2:3")
    assert drop_run_info(latdim.select([masked[:120], masked[120:]], dims=range(2, 4))) == expected
    assert drop_run_info(latdim.select([Path(file) for file in files], dims="2:3")) == expected

    table = pd.DataFrame(y, columns=list("abcdef"), index=pd.date_range("2020", periods=300))
    table = table.assign(trial=np.arange(300) >= 120, note="text")
    selection = latdim.select(table, dims=(2, 3))
    assert selection["candidates"] == expected["candidates"]
    imputed = selection.model.infer(table[table.columns[::-1]]).to_frame("imputed")
    assert list(imputed.columns) == list("abcdef")
    assert np.allclose(imputed.to_numpy()[~np.isnan(y)], y[~np.isnan(y)])


TABLE = pd.DataFrame(add_gaps(simulate_recording(120), 0.05), columns=list("abcdef"))
TABLES = {
    "numbers": TABLE,
    "time column that restarts": TABLE.assign(time=np.arange(120) % 60 * 0.5),
    "numbered names": TABLE.set_axis(range(6), axis=1),
    "row names": TABLE.reset_index(names="Unnamed: 0"),
    "strings": TABLE.assign(subject=np.repeat(["ann", "bob"], 60)),
}


@pytest.mark.parametrize("name", TABLES)
def test_dataframe_matches_its_csv_file(run_command, name):
    TABLES[name].to_csv("y.csv", index=False)
    expected = run_command("fit", "y.csv", "--header", "--dim", 1, "--max-iter", 3)
    assert drop_run_info(latdim.fit(TABLES[name], 1, max_iter=3)) == expected


def test_array_is_not_copied():
    y = np.tile(simulate_recording(1000), (200, 1))
    y.flags.writeable = False
    tracemalloc.start()
    selection = latdim.select(y, model="ppca", dims=(1, 2))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert selection["data"]["steps"] == len(y)
    assert peak < y.nbytes / 20


def test_inputs_may_be_arrays(run_command):
    u = np.random.default_rng(0).standard_normal((300, 2))
    y = simulate_system({**make_system(2), "B": np.eye(2)}, 300, inputs=u)
    result = latdim.fit(y, 2, state_inputs=u)
    flags = ["--dim", 2, "--inputs-file", save_array("u", u), "--state-inputs", "1:2"]
    assert drop_run_info(result) == run_command("fit", save_array("y", y), *flags)
    assert result.model.score(y, inputs=u) == pytest.approx(result.log_likelihood)
    quiet, driven = (result.model.simulate(300, inputs=k * u).observations for k in (0, 10))
    assert driven.std() > 5 * quiet.std()


def test_a_hand_written_model_against_numpy():
    params, y = make_system(), add_gaps(simulate_recording(50), 0.2)
    model = latdim.Model("gaussian-lds", params)
    log_likelihood, means, _ = run_kalman_filter(params, y)
    inference = model.infer([y, y[:20]], forecast=4)
    assert model.score(y) == pytest.approx(log_likelihood)
    assert np.allclose(inference.by_trial("filtered_means")[1], means[:20])
    assert inference.forecast.shape == (2, 4, 6)
    assert (model.dim, model.name) == (3, "gaussian-lds")
    assert np.array_equal(model.params["A"], params["A"])
    assert [len(trial) for trial in model.simulate([5, 7]).by_trial()] == [5, 7]
    assert latdim.fit(simulate_recording(), start=model).log_likelihood > model.score(
        simulate_recording()
    )


def test_saved_files_are_interchangeable_with_the_command_line(run_command):
    file = save_array("y", simulate_recording(200))
    selection = latdim.select(file, dims=(2, 4), transform="zscore", report="r.html")
    selection.save("s.json")
    selection.model.save("m.json")
    assert repr(latdim.load("s.json")) == repr(selection)
    assert "latdim.select(data, dims=(2, 4)" in Path("r.html").read_text()
    model = latdim.load("m.json")
    inferred = run_command("infer", "m.json", file)["trials"][0]["smoothed_means"]
    assert np.array_equal(model.infer(simulate_recording(200)).smoothed_means, inferred)
    drawn = run_command("simulate", "m.json", "--steps", 9, "--seed", 5)["trials"][0][
        "observations"
    ]
    assert np.array_equal(model.simulate(9, seed=5).observations, drawn)
    with pytest.raises(latdim.InputError, match="overwrite"):
        latdim.select(file, json=file)


def test_compare_matches_the_command_line(run_command):
    data = {"=a.npy": simulate_recording(200, dim=2), "b.npy": simulate_recording(200)}
    for name, y in data.items():
        np.save(name, y)
    options = {"dims": (1, 4), "model": ["ppca", "gaussian-lds"], "fractions": [50]}
    expected = run_command(
        "compare", *data, "--dims", "1:4", "--model", "ppca,gaussian-lds", "--fractions", 50
    )
    assert drop_run_info(latdim.compare(data, **options)) == expected
    assert drop_run_info(latdim.compare(".", **options))["agreement"] == expected["agreement"]

    data |= {"b.npy": {"data": data["b.npy"], "true_dim": 3}, "bad": np.full((50, 2), np.inf)}
    comparison = latdim.compare(data, dims=(1, 4), columns="1:5")
    assert [(s["dataset"], s.dim) for s in comparison.selections] == [("=a.npy", 2), ("b.npy", 3)]
    assert [failure["dataset"] for failure in comparison.failures] == ["bad"]
    assert "/" not in comparison.failures[0]["error"]
    assert comparison["hit_rates"][0]["hits"] == 1
    assert list(comparison.to_frame()["dataset"]) == list(data)


def test_labels_give_a_selection_for_each_condition():
    trials = [simulate_system(make_system(dim), 100, seed) for seed in range(4) for dim in (3, 2)]
    comparison = latdim.select(trials, labels="AB" * 4, conditions="each", dims=(1, 4))
    assert [(s["condition"], s.dim) for s in comparison.selections] == [("A", 3), ("B", 2)]


def test_results_pickle_plot_and_render_html():
    y = simulate_recording(200)
    selection = latdim.select(y, model="gaussian-lds", dims=(1, 4))
    results = [
        (selection, 8),
        (latdim.fit(y, 2, max_iter=3, tol=0), 4),
        (latdim.compare({"<b>": y}, dims=(1, 2)), 1),
        (selection.model.infer(y), 200),
        (selection.model.simulate(10, 2), 20),
    ]
    for result, rows in results:
        copy = pickle.loads(pickle.dumps(result))
        pd.testing.assert_frame_equal(copy.to_frame(), result.to_frame())
        assert len(copy.to_frame()) == rows
        assert any(axes.get_xlabel() for axes in copy.plot().axes)
        assert "<pre>" in copy._repr_html_()
        assert "<b>" not in copy._repr_html_()
    assert pickle.loads(pickle.dumps(selection)).model.score(y) == selection.model.score(y)
    frame = selection.to_frame()
    assert frame.loc[frame["edge"].idxmin(), "dim"] == selection.dim


def test_plugin_path_loads_a_third_party_model():
    directory = TEST_PLUGINS / "broken"
    assert "broken" in [model["name"] for model in latdim.plugins(directory)["models"]]
    selection = latdim.select(
        simulate_recording(), model="broken", plugin_path=directory, set={"fault": "nan"}
    )
    assert selection.to_frame()["error"].notna().tolist() == [False, False, False, True]
    assert selection.model.params["W"].shape == (6, selection.dim)
    assert selection.model.infer(simulate_recording()).smoothed_means.shape == (400, selection.dim)
    with pytest.raises(latdim.InputError, match="broken declares no latent path"):
        latdim.rank([selection.model] * 2, simulate_recording())


@pytest.mark.parametrize(
    ("data", "options", "expected"),
    [
        (simulate_recording(60), {"max_iter": 2.5}, "max_iter takes a whole number"),
        (
            simulate_recording(60),
            {"model": "gaussian-lds", "set": {"noise": "ful"}},
            "Did you mean 'full'",
        ),
        (simulate_recording(60), {"dims": (5, 2)}, "rising range"),
        (simulate_recording(60), {"tol": float("nan")}, "NaN"),
        (simulate_recording(60), {"inputs": np.ones((59, 1))}, "59"),
        (simulate_recording(60).T, {}, "^the array: the orientation is ambiguous"),
        (list(simulate_recording(60)), {}, "rows or trials"),
        (simulate_recording(60) * 1j, {}, "complex"),
        ([[1, 2], [3]], {}, "one shape"),
        ([], {}, "empty"),
        ("absent.csv", {}, "absent.csv"),
    ],
)
def test_invalid_input_raises_value_error(data, options, expected):
    with pytest.raises(ValueError, match=expected) as caught:
        latdim.select(data, **options)
    assert type(pickle.loads(pickle.dumps(caught.value))) is latdim.InputError


def test_invalid_parameter_is_named():
    with pytest.raises(latdim.InvalidParameter, match="not positive definite") as caught:
        latdim.Model("gaussian-lds", {**make_system(), "Q": -np.eye(3)})
    assert caught.value.parameter == "Q"


def test_keyboard_interrupt_cancels_a_fit():
    def send_interrupt(done, total):
        if total:
            os.kill(os.getpid(), signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        latdim.fit(simulate_recording(), 3, tol=0, max_iter=10**9, progress=send_interrupt)
    for thread in threading.enumerate():
        if thread.name == "latdim":
            thread.join(60)
            assert not thread.is_alive()


def test_interrupted_selection_prints_its_partial_result(capsys):
    # Before the first fit finishes there is no result, so a slow machine needs a later signal.
    for delay in (1, 4, 16, 64):
        threading.Timer(delay, os.kill, (os.getpid(), signal.SIGINT)).start()
        with pytest.raises(KeyboardInterrupt):
            latdim.select(simulate_recording(), json="s.json", **UNBOUNDED_SEARCH)
        if text := capsys.readouterr().out:
            break
    assert text.startswith("Latent dimension:")
    assert latdim.load("s.json").partial == "interrupted"


def test_selection_exposes_quantity_and_partial():
    complete = latdim.select(
        simulate_recording(), model="gaussian-lds", dims=(2.0, 4.0), max_iter=2000.0
    )
    assert (complete.dim, complete.quantity, complete.partial) == (3, "state-order", None)
    assert latdim.select(simulate_recording(), timeout=1, **UNBOUNDED_SEARCH).partial == "timeout"


@pytest.mark.parametrize(
    ("function", "command", "excluded"),
    [
        (latdim.select, "select", ""),
        (latdim.compare, "compare", ""),
        (latdim.fit, "fit", "from"),
        (latdim.rank, "rank", ""),
        (latdim.inspect, "inspect", "seed threads set plugin_path"),
        (latdim.check_plugin, "plugins check", ""),
        (latdim.Model.infer, "infer", ""),
        (latdim.Model.simulate, "simulate", "set"),
    ],
)
def test_each_flag_is_a_typed_and_documented_keyword(function, command, excluded):
    flags = subprocess.check_output([PROGRAM, "__complete", *command.split(), "--"], text=True)
    names = {flag[2:].replace("-", "_") for flag in flags.split()}
    parameters = inspect.signature(function).parameters
    # These choose what the command prints. Results have `to_text(full=True)` and `methods`.
    assert names - parameters.keys() - {"full", "methods"} == {"help", *excluded.split()}
    documented = [line.strip() for line in function.__doc__.splitlines()]
    for name in parameters.keys() - {"self"}:
        assert parameters[name].kind != inspect.Parameter.VAR_KEYWORD
        assert parameters[name].annotation is not inspect.Parameter.empty
        assert name in documented


def test_inspect_and_check_bins_match_the_command_line(run_command):
    file = save_array("y", np.random.default_rng(0).poisson(0.3, (400, 4)).astype(float))
    assert latdim.inspect(np.load(file)) == run_command("inspect", file)["data"]
    options = {"model": "ppca", "bin": "20ms", "sample_rate": 100, "check_bins": True}
    flags = ["--model=ppca", "--bin=20ms", "--sample-rate=100", "--check-bins"]
    bin_check = latdim.select(file, **options)["bin_check"]
    assert [entry["bin"] for entry in bin_check] == ["10ms", "20ms", "40ms"]
    assert bin_check == run_command("select", file, *flags)["bin_check"]


def test_plugins_are_created_and_checked():
    latdim.create_plugin("my-rule", criterion=True)
    assert Path("my-rule", "criterion.cpp").exists()
    result = latdim.check_plugin(latdim.plugins()["criteria"][0]["file"])
    assert result["passed"]
    assert len(result["checks"]) > 1


def test_outputs_replace_only_their_own_earlier_files():
    y = simulate_recording(100)
    selection = latdim.select(y, model="ppca")
    model = selection.model
    writers = {
        "s.json": selection.save,
        "m.json": model.save,
        "r.html": lambda path: latdim.select(y, model="ppca", report=path),
        "t.csv": lambda path: latdim.compare([y], model="ppca", csv=path),
        "x.csv": lambda path: model.infer(y, out=path),
        "y.csv": lambda path: model.simulate(5, out=path),
    }
    Path("recording.csv").write_text("a,b\n1,2\n")
    for name, write_file in [*writers.items()] * 2:
        write_file(name)
    for name, write_file in writers.items():
        for other in {"recording.csv", *writers} - {name}:
            content = Path(other).read_bytes()
            with pytest.raises(latdim.InputError, match=f"{other}: that would overwrite"):
                write_file(other)
            assert Path(other).read_bytes() == content
    with pytest.raises(latdim.InputError, match=r"must end in \.json"):
        model.save("m.mat")


def test_allocation_failure_raises_memory_error():
    script = (
        "import latdim, resource; resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))\n"
        "model = latdim.Model('ppca', {'W': [[1]] * 4, 'mean': [0] * 4, 'sigma2': 1})\n"
        "try: model.simulate(10**8)\n"
        "except MemoryError as error: print(error)"
    )
    message = subprocess.check_output([sys.executable, "-B", "-c", script], text=True)
    assert "out of memory while simulating" in message


def test_progress_bar_is_drawn_and_cleared(capsys, monkeypatch):
    monkeypatch.setattr("latdim._runner.BAR_DELAY_SECONDS", 0)
    latdim.fit(simulate_recording(), 2, starts=1, set={"noise": "full"}, progress=True)
    assert "#] 1/1 fits" in (drawn := capsys.readouterr().err)
    assert drawn.endswith(" \r")
    latdim.fit(simulate_recording(), 2)
    assert not capsys.readouterr().err


def test_optional_dependencies_are_not_imported():
    script = (
        "import latdim, numpy, sys; latdim.select(numpy.random.rand(50, 2)); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-B", "-c", script], text=True).split()
    assert not {"pandas", "matplotlib", "sklearn", "dask", "distributed"}.intersection(loaded)


def test_the_estimator_works_in_a_pipeline():
    simulation = latdim.Model("gaussian-lds", make_system()).simulate(600)
    x, target = simulation.observations, simulation.states[:, 0]
    pipeline = make_pipeline(StandardScaler(), LatentDimension(), LinearRegression())
    assert pipeline.fit(x[:400], target[:400]).score(x[400:], target[400:]) > 0.7
    assert pipeline[1].n_components_ == 3
    assert pipeline[:2].score(x) > make_pipeline(StandardScaler(), LatentDimension(1)).fit(x).score(
        x
    )
