"""Modal analysis, and the test that prediction errors are white."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import signal

RATE = 20
FREQUENCIES, DAMPING_RATIOS = [1.0, 3.0], [0.03, 0.002]
SHAPES = np.array([[0.4, 0.8, 1.0], [1.0, 0.3, -0.7]])


def simulate_structure(harmonic_amplitude, steps=6000):
    random = np.random.default_rng(0)
    y = 0.3 * random.standard_normal((steps, 3))
    for frequency, ratio, shape in zip(FREQUENCIES, DAMPING_RATIOS, SHAPES, strict=True):
        pole = np.exp(2 * np.pi * frequency / RATE * (-ratio + 1j * np.sqrt(1 - ratio**2)))
        noise = random.standard_normal(2 * steps)
        motion = signal.lfilter([1], np.poly([pole, pole.conjugate()]).real, noise)[steps:]
        y += np.outer(motion / motion.std(), shape)
    sine = harmonic_amplitude * np.sin(2 * np.pi * 2.2 * np.arange(steps) / RATE)
    return y + np.outer(sine, [1, 0.5, 0.5])


def get_columns(summary, name):
    columns = summary["display"][name]["columns"]
    return {column: np.array([row[column] for row in summary[name]]) for column in columns}


def get_layers(summary, name):
    """The x and y of each labelled layer of a plot with one panel."""
    table = get_columns(summary, name)
    return {
        layer["label"]: [table[axis][table["layer"] == layer["where"]["layer"]] for axis in "xy"]
        for layer in summary["display"][name]["plot"]["panels"][0]["layers"]
        if "label" in layer
    }


def test_modes_shapes_and_a_harmonic(latdim):
    summary = latdim("fit", simulate_structure(0.7), "--dim", 6, "--sample-rate", RATE)["summary"]
    modes = get_columns(summary, "modes")
    assert_allclose(modes["frequency"], [1, 2.2, 3], rtol=0.01)
    assert_allclose(modes["damping_ratio"][::2], DAMPING_RATIOS, rtol=0.5)
    assert list(modes["kind"]) == [0, 1, 0]
    assert_allclose(np.array(summary["mode_shapes"]).T[::2], SHAPES, atol=0.03)
    stable_frequencies = get_layers(summary, "stabilisation")["stable pole"][0]
    for frequency in modes["frequency"]:
        assert np.sum(np.abs(stable_frequencies / frequency - 1) < 0.01) >= 6


@pytest.mark.parametrize("dim", [2, 4])
def test_the_whiteness_plot_agrees_with_the_test(latdim, dim):
    summary = latdim("fit", simulate_structure(0), "--dim", dim)["summary"]
    layers = get_layers(summary, "residual_correlation")
    is_below_limit = layers["all lags"][1][0] < layers["limit for white noise"][1][0]
    assert is_below_limit == summary["whiteness"]["white"] == (dim == 4)


def test_predictable_share_of_autoregressive_noise(latdim):
    noise = np.random.default_rng(0).standard_normal((20_000, 2))
    summary = latdim("fit", signal.lfilter([1], [1, -0.2], noise, axis=0), "--dim", 0)["summary"]
    assert summary["whiteness"]["predictable_share"] == pytest.approx(0.2**2, abs=0.006)


def test_shear_frame(latdim, real_data):
    path = real_data / "known" / "shearframe.npy"
    summary = latdim("fit", path, "--dim", 10, "--sample-rate", 12)["summary"]
    modes = get_columns(summary, "modes")
    assert_allclose(modes["frequency"], [0.181, 0.525, 0.820, 1.043, 1.184], rtol=0.01)
    assert not modes["kind"].any()
