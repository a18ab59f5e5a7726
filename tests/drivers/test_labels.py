"""Conditions, trial identifiers and row labels, in the outputs of infer and in figures."""

import xml.etree.ElementTree as ET

import numpy as np
import pandas as pd
import pytest
from systems import simulate_recording

CHANNELS = ["a", "b", "c", "d", "e", "f"]
LDS = ["--model", "gaussian-lds", "--set", "noise=diagonal"]


def make_table(step_count):
    return pd.DataFrame(simulate_recording(step_count, dim=2, channels=6), columns=CHANNELS)


def fit_table(latdim, table, *arguments):
    table.to_csv(latdim.directory / "data.csv", index=False)
    latdim.read_output("fit", "data.csv", "--dim", 2, "--save-model", "m.json", *LDS, *arguments)


def infer_csv(latdim, *arguments):
    latdim.read_output("infer", "m.json", "data.csv", "--out", "out.csv", *arguments)
    return pd.read_csv(latdim.directory / "out.csv", dtype=str, keep_default_na=False)


def render_figures(latdim, table, *arguments):
    """The texts of each figure, by its name."""
    table.to_csv(latdim.directory / "data.csv", index=False)
    latdim.read_output("select", "data.csv", "--dims", "2:2", "--figures", "figures", *arguments)
    return {
        path.stem: [text.strip() for text in ET.parse(path).getroot().itertext()]
        for path in (latdim.directory / "figures").glob("*.svg")
    }


def make_labelled_trials():
    """The second trial is too short to have a difference."""
    lengths = [30, 1, 20, 30]
    return make_table(sum(lengths)).assign(
        trial=np.repeat([17, 4, 23, 8], lengths),
        cue=np.repeat(["left", "none", "=1+1", "größer, später"], lengths),
    )


def test_trial_labels_reach_every_format(latdim):
    fit_table(latdim, make_labelled_trials(), "--label-column", "cue", "--transform", "diff")
    conditions, ids = ["left", "=1+1", "größer, später"], ["17", "23", "8"]
    trials = latdim("infer", "m.json", "data.csv")["trials"]
    assert [trial["condition"] for trial in trials] == conditions
    assert [trial["trial_id"] for trial in trials] == ids

    table = infer_csv(latdim)
    assert list(table.columns[:4]) == ["trial", "trial_id", "condition", "smoothed_means_1"]
    assert table.groupby(list(table.columns[:3])).size().to_dict() == {
        ("1", "17", "left"): 29,
        ("2", "23", "'=1+1"): 19,
        ("3", "8", "größer, später"): 29,
    }
    assert list(infer_csv(latdim, "--forecast", 2).trial_id) == list(np.repeat(ids, 2))

    names = "smoothed_means,imputed"
    latdim.read_output("infer", "m.json", "data.csv", "--what", names, "--out", "out.npz")
    archive = np.load(latdim.directory / "out.npz")
    assert archive["conditions"].tolist() == conditions
    assert archive["trial_ids"].tolist() == ids
    assert archive["channel_names"].tolist() == CHANNELS
    assert archive["trial_lengths"].tolist() == [29, 19, 29]
    assert archive["imputed"].shape == (77, 6)
    expected = np.concatenate([trial["smoothed_means"] for trial in trials])
    np.testing.assert_array_equal(archive["smoothed_means"], expected)


def test_dates_follow_their_rows_through_sorting_gaps_and_differences(latdim):
    dates = list(pd.date_range("2001-01-01", periods=80, freq="MS").strftime("%Y-%m-%d"))
    table = make_table(80).assign(month=dates)
    fit_table(latdim, table.drop(index=40).iloc[::-1], "--transform", "diff")
    expected = [*dates[1:40], "", *dates[41:]]
    imputed = infer_csv(latdim, "--what", "imputed")
    assert list(imputed.month) == expected
    assert float(imputed.a[0]) == pytest.approx(table.a[1] - table.a[0])
    result = latdim("infer", "m.json", "data.csv")
    assert (result["row_label_name"], result["trials"][0]["row_labels"]) == ("month", expected)


@pytest.mark.parametrize(
    ("columns", "arguments", "name", "expected"),
    [
        ({"pupil": [f"p{i}" for i in range(60)]}, [], "pupil", ["p0", "p1"]),
        ({"time": np.arange(60) / 4 - 1}, [], "time", ["-1", "-0.75"]),
        ({"time": np.arange(60) / 4}, ["--sample-rate", 4, "--bin", "0.5s"], "time", ["0", "0.5"]),
        (
            {"year": 1990 + np.arange(60) // 12, "month": 1 + np.arange(60) % 12},
            [],
            "date",
            ["1990-01-01", "1990-02-01"],
        ),
    ],
)
def test_kinds_of_row_labels(latdim, columns, arguments, name, expected):
    fit_table(latdim, pd.concat([pd.DataFrame(columns), make_table(60)], axis=1), *arguments)
    table = infer_csv(latdim)
    assert list(table.columns) == [name, "smoothed_means_1", "smoothed_means_2"]
    assert list(table[name][:2]) == expected


def test_unlabelled_data_gets_no_label_columns(latdim):
    fit_table(latdim, make_table(60).assign(trial=np.repeat([1, 2], 30), phase=["x", "y"] * 30))
    assert list(infer_csv(latdim).columns) == ["trial", "smoothed_means_1", "smoothed_means_2"]


@pytest.mark.parametrize("model", ["gaussian-lds", "gpfa", "spectral-fa"])
def test_trajectories_are_drawn_by_condition(latdim, model):
    table = make_table(240).assign(
        trial=np.repeat(np.arange(12), 20), cue=np.repeat(["left", "<right>"] * 6, 20)
    )
    arguments = ["--model", model, "--label-column", "cue", "--sample-rate", 50]
    figures = render_figures(latdim, table, *arguments)
    assert {"left", "<right>", "Time in trial (s)"} <= set(figures["trajectories"])
    assert {"left", "Dimension 1", "Dimension 2"} <= set(figures["trajectory_planes"])


@pytest.mark.parametrize(
    ("frequency", "expected"),
    [("MS", {"2005", "2010", "Date"}), ("D", {"Mar 2001"}), ("min", {"01:00"})],
)
def test_time_axes_show_dates(latdim, frequency, expected):
    table = make_table(180).assign(when=pd.date_range("2001-01-01", periods=180, freq=frequency))
    assert expected <= set(render_figures(latdim, table, "--model", "fa")["latent_paths"])


def test_rows_that_are_not_time_are_not_drawn_as_a_series(latdim):
    table = make_table(200).sample(frac=1, random_state=0)
    figures = render_figures(latdim, table, "--model", "spectral-fa")
    assert {"Factor 1", "Factor 2"} <= set(figures["factor_scores"])
    assert not [name for name, texts in figures.items() if "Step" in texts]
