"""The tables, figures and plants of results."""

import inspect
import pickle
from pathlib import Path

import latdim
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import signal
from systems import simulate_recording


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def table():
    columns = ["a", "b", "$c^$", "d"]
    return pd.DataFrame(simulate_recording(80, dim=2, channels=4), columns=columns)


@pytest.fixture(scope="module")
def model(table):
    return latdim.fit(table, 2, model="ppca").model


def test_loadings_poles_and_modes(table):
    fit = latdim.fit(table, 2, model="gaussian-lds")
    assert list(fit.loadings.index) == list(table.columns)
    np.testing.assert_array_equal(fit.loadings, fit["summary"]["loadings"])
    expected = np.linalg.eigvals(fit.model.params["A"])
    np.testing.assert_allclose(np.sort_complex(fit.poles), np.sort_complex(expected))
    assert fit.modes.frequency.max() == pytest.approx(
        np.angle(expected).max() / 2 / np.pi, rel=0.05
    )
    assert fit.modes.kind.map(type).eq(str).all()
    with pytest.raises(AttributeError, match="ppca has no poles"):
        _ = latdim.fit(table, 2, model="ppca").poles


def test_every_figure_of_the_report_is_drawn(table):
    selection = latdim.select(table, model="gaussian-lds", dims=(1, 3), starts=1, figures="figures")
    kinds = selection.list_figures()
    assert kinds.keys() == {file.stem for file in Path("figures").iterdir()}
    for kind in kinds:
        figure, axes = plt.subplots()
        assert selection.plot(kind, ax=axes) is figure
        assert axes.has_data()
        figure.draw_without_rendering()
        plt.close(figure)
    with pytest.raises(latdim.InputError, match=r"no figure of kind='pole', but.*'poles'"):
        selection.plot("pole")


def test_a_figure_shows_the_results_values(table):
    fit = latdim.fit(table, 2, model="gaussian-lds")
    points = [line for line in fit.plot("poles").axes[0].lines if line.get_marker() == "o"]
    drawn = np.concatenate([line.get_xydata() @ [1, 1j] for line in points])
    np.testing.assert_allclose(np.sort_complex(drawn), np.sort_complex(fit.poles))

    copy = pickle.loads(pickle.dumps(fit))
    with pytest.raises(latdim.InputError, match="needs data="):
        copy.plot("latent_paths")
    _, panels = plt.subplots(2)
    copy.plot("latent_paths", ax=panels, data=table)
    expected = fit.model.infer(table).smoothed_means[:, 1]
    np.testing.assert_allclose(panels[1].lines[-1].get_ydata(), expected)
    with pytest.raises(latdim.InputError, match="ax has 3 axes; expected 1, or 2"):
        fit.plot("latent_paths", ax=plt.subplots(3)[1])


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(80),
        pd.Index([f"pupil {number}" for number in range(80, 0, -1)], name="id"),
        pd.period_range("2000-01", periods=80, freq="M", name="month"),
        pd.date_range("2020", periods=80, freq="h", tz="Europe/Oslo"),
    ],
)
def test_frames_keep_the_index(table, model, index):
    indexed = table.set_axis(index)
    pd.testing.assert_frame_equal(model.infer(indexed).to_frame("imputed"), indexed)
    assert (
        model.infer(indexed, rows=(11, 50), transform="diff").to_frame().index.equals(index[11:50])
    )


def test_frames_follow_sorted_and_inserted_rows(table, model):
    dated = table.set_axis(pd.date_range("2020", periods=80)).drop(pd.Timestamp("2020-01-10"))
    frame = model.infer(dated[::-1]).to_frame("imputed")
    assert len(frame) == 80
    np.testing.assert_allclose(frame.loc[dated.index], dated)


def test_frames_have_the_trial_labels(table, model):
    inference = model.infer([table[:30], table[30:]], labels=["left", "right"])
    frame = inference.to_frame()
    assert inference.trial_labels == ["left", "right"]
    assert list(frame.index[[0, -1]]) == [(0, 0, "left"), (1, 79, "right")]
    arrays = model.infer(table.to_numpy().reshape(2, 40, 4)).to_frame()
    assert (arrays.index.names, arrays.index[-1]) == (["trial", "step"], (1, 39))


@pytest.mark.parametrize("delays", [{}, {"B_delay": [2, 0], "D_delay": [2, 1]}])
def test_a_converted_model_simulates_as_latdim_does(delays):
    random = np.random.default_rng(0)
    B, C, D = random.standard_normal((3, 2, 2))
    params = {"A": [[0.5, 0.3], [-0.3, 0.5]], "B": B, "C": C, "D": D, "x0": [0, 0]} | delays
    model = latdim.Model(
        "gaussian-lds", params | dict.fromkeys(["P0", "Q", "R"], 1e-12 * np.eye(2))
    )
    inputs = np.r_[np.zeros((3, 2)), random.standard_normal((30, 2))]
    expected = model.simulate(len(inputs), state_inputs=inputs, obs_inputs=inputs).observations
    np.testing.assert_allclose(signal.dlsim(model.to_scipy(), inputs)[1], expected, atol=1e-4)


@pytest.mark.parametrize("file", ["plant.json", "plant.npz", "plant.mat"])
def test_a_plant_has_the_true_response(file):
    random = np.random.default_rng(0)
    u = random.standard_normal(400)
    numerator, denominator = [0, 0, 0, 1], [1, -0.7, 0, 0]
    y = signal.lfilter(numerator, denominator, u) + 0.02 * random.standard_normal(len(u))
    table = pd.DataFrame({"u": u, "y": y})
    options = {"inputs": "u", "input_delay": 1, "sample_rate": 10, "dims": (1, 2)}
    selection = latdim.select(table[:300], validate=table[300:], save_plant=file, **options)
    assert "validation" in selection["summary"]
    expected = signal.lfilter(numerator, denominator, np.eye(20)[0])
    for system in (selection.plant.to_scipy(), latdim.load(file).to_scipy()):
        assert system.dt == pytest.approx(0.1)
        np.testing.assert_allclose(signal.dimpulse(system, n=20)[1][0][:, 0], expected, atol=0.02)


def test_a_model_without_inputs_is_no_plant(model):
    with pytest.raises(latdim.InputError, match="this ppca model has no matrices"):
        model.to_scipy()


def test_every_public_parameter_is_documented():
    public = [getattr(latdim, name) for name in latdim.__all__]
    methods = [
        method
        for owner in public
        if isinstance(owner, type) and owner is not latdim.ModelPlugin
        for name, method in inspect.getmembers(owner, inspect.isfunction)
        if not name.startswith("_") and method.__module__.startswith("latdim")
    ]
    for function in [*filter(inspect.isfunction, public), *methods, latdim.Model]:
        lines = [line.strip() for line in (function.__doc__ or "").splitlines()]
        assert inspect.signature(function).parameters.keys() - {"self"} <= set(lines), function
