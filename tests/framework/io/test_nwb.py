"""NWB files as pynwb itself writes them."""

from datetime import UTC, datetime

import numpy as np
import pynwb
import pytest

TRIALS = [(1.0, 2.0, "left"), (3.5, 4.25, "right"), (6.0, 7.5, "left")]


@pytest.mark.parametrize("with_trials", [False, True])
def test_units_are_binned_as_numpy_bins_them(latdim, with_trials):
    random = np.random.default_rng(0)
    units = [np.sort(np.r_[0.01, random.uniform(0, 8, count), 7.99]) for count in (300, 150, 500)]
    session = pynwb.NWBFile("three units", "test", datetime(2020, 1, 1, tzinfo=UTC))
    for times in units:
        session.add_unit(spike_times=times)
    if with_trials:
        session.add_trial_column("condition", "the side reached to")
        for start, stop, condition in TRIALS:
            session.add_trial(start_time=start, stop_time=stop, condition=condition)
    with pynwb.NWBHDF5IO(latdim.directory / "session.nwb", "w") as file:
        file.write(session)

    assert "--bin" in latdim.read_input_error("select", "session.nwb")
    fit = latdim("fit", "session.nwb", "--bin=250ms", "--dim=0", "--save-model", "m.json")
    assert fit["model"] == "poisson-lds"
    assert fit["data"].get("labels") == ({"left": 2, "right": 1} if with_trials else None)
    spans = TRIALS if with_trials else [(0, 8, "")]
    for (start, stop, _), trial in zip(
        spans, latdim("infer", "m.json", "session.nwb")["trials"], strict=True
    ):
        edges = np.arange(start, stop + 0.1, 0.25)
        assert np.array_equal(
            trial["imputed"], np.transpose([np.histogram(times, edges)[0] for times in units])
        )
